#include "symbols/code/x86_flow.h"
#include "tests/unit/unit.h"

#define AT 0x1000
#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1

static const struct {
	const uint8_t *bytes;
	size_t size;
	enum x86_flow flow;
	uint64_t target;
} instructions[] = {
	{BYTES("\x41\x85\x02")},			     /* test [r10], eax */
	{BYTES("\x89\x84\x24\x00\xc0\xfe\xff")},	     /* mov [rsp - 0x14000], eax */
	{BYTES("\x48\x8b\x05\x01\x02\x03\x04")},	     /* mov rax, [rip + x] */
	{BYTES("\x49\xba\x01\x02\x03\x04\x05\x06\x07\x08")}, /* mov r10, x */
	{BYTES("\x66\x41\x81\xfc\x10\x04")},		     /* cmp r12w, 0x410 */
	{BYTES("\xf6\x42\x0d\x02")},			     /* test byte [rdx + 13], 2 */
	{BYTES("\xf7\xd8")},				     /* neg eax */
	{BYTES("\x66\x0f\x3a\x0b\xc1\x09")},		     /* roundsd */
	{BYTES("\x62\xf1\xfe\x48\x6f\x4c\x0f\x01")},	     /* vmovdqu64 */
	{BYTES("\x75\xfe"), X86_BRANCH, AT},
	{BYTES("\x0f\x87\x10\x00\x00\x00"), X86_BRANCH, AT + 0x16},
	{BYTES("\xe9\xfb\xfe\xff\xff"), X86_JUMP, AT - 0x100},
	{BYTES("\x41\xff\x24\xda"), X86_JUMP},
	{BYTES("\xe8\x00\x00\x00\x00"), X86_CALL, AT + 5},
	{BYTES("\x41\xff\x55\xc8"), X86_CALL},
	{BYTES("\xc2\x10\x00"), X86_RETURN},
	{BYTES("\x0f\x0b"), X86_TRAP},
};

TEST(each_form_has_its_length_and_target)
{
	for (size_t i = 0; i < ARRAY_SIZE(instructions); i++) {
		struct x86_instruction found =
			x86_decode(instructions[i].bytes, instructions[i].size, AT);

		assert_int_equal(found.size, instructions[i].size);
		assert_int_equal(found.flow, instructions[i].flow);
		assert_int_equal(found.target, instructions[i].target);
	}
}

TEST(one_that_is_cut_short_or_unknown_has_no_length)
{
	for (size_t i = 0; i < ARRAY_SIZE(instructions); i++)
		assert_int_equal(
			x86_decode(instructions[i].bytes, instructions[i].size - 1, AT).size, 0);
	assert_int_equal(x86_decode(BYTES("\xd5\x10\x01\xc0"), AT).size, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_form_has_its_length_and_target),
		cmocka_unit_test(one_that_is_cut_short_or_unknown_has_no_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
