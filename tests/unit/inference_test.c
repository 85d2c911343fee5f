/* Frames of x86-64 code in which the nearest return, or the nearest prologue, would mislead. */
#include "tests/unit/unit.h"
#include "unwind/infer/frame_inference.h"

#define START 0x1000
#define NONE (-1)

#define CALL_AWAY "\xe8\0\0\0\x10"
#define PADDING "\xcc\xcc\xcc\xcc\xcc\xcc"

/* The pc is between the two parts. */
#define CODE(before, after) before after, sizeof(before after) - 1, sizeof(before) - 1

static const struct example {
	const char *bytes;
	size_t size, pc;
	bool is_return;
	int frame_size; /* from sp to the CFA, by the first candidate that is no guess */
} examples[] = {
	/* push rbx; sub $16,rsp; call | and then the next function: push rbp; pop rbp; ret */
	{CODE(PADDING "\x53\x48\x83\xec\x10" CALL_AWAY, "\x55\x5d\xc3"), true, 32},
	/* The same with no prologue in sight. */
	{CODE(PADDING CALL_AWAY, "\x55\x5d\xc3"), true, NONE},
	/* push rbx; jmp over; then a block that pushes two arguments for a call | and loops */
	{CODE(PADDING "\x53\x74\x02\xeb\xfe\x50\x50" CALL_AWAY, "\xeb\xfe"), true, 32},
	/* | jz 1f; call; call; jmp 2f; 1: push rax; push rax; call; xor; 2: jz; add $40,rsp; ret */
	{CODE("", "\x74\x0c" CALL_AWAY CALL_AWAY "\xeb\x09\x50\x50" CALL_AWAY
		  "\x31\xc0\x74\x00\x48\x83\xc4\x28\xc3"),
	 false, 48},
	/* | mov $1,ah; mov $1,ch; pop rbx; ret: those share their numbers with rsp and rbp */
	{CODE("", "\xb4\x01\xb5\x01\x5b\xc3"), false, 16},
	/* | mov $64,eax; add rax,rsp; ret */
	{CODE("", "\xb8\x40\0\0\0\x48\x01\xc4\xc3"), false, 72},
	/* | 1: sub $4096,rsp; cmp r11,rsp; jne 1b; add $0x5000,rsp; ret */
	{CODE("", "\x48\x81\xec\0\x10\0\0\x4c\x39\xdc\x75\xf4\x48\x81\xc4\0\x50\0\0\xc3"), false,
	 NONE},
	/* | add rdx,rax; jmp *rax; a case: add $24,rsp; ret */
	{CODE("", "\x48\x01\xd0\xff\xe0\x48\x83\xc4\x18\xc3"), false, 32},
	/* | pop rbx; jmp *rax; another block, which still has the frame: pop rbx; ret */
	{CODE("", "\x5b\xff\xe0\x5b\xc3"), false, 16},
	/* | xchg rbx,rsp, with rsp as the second operand; pop rbp; ret */
	{CODE("", "\x48\x87\xdc\x5d\xc3"), false, NONE},
	/* push rbx | mov rsp,(rdi); mov (rsi),rsp; pop rbp; pop rbx; ret */
	{CODE(PADDING "\x53", "\x48\x89\x27\x48\x8b\x26\x5d\x5b\xc3"), false, 16},
};

static const struct example *current;
static size_t reads;

static struct code read_example(struct code_source *source, uint64_t address)
{
	uint64_t at = address - START;

	(void)source;
	reads++;
	return at < current->size ? (struct code){(const uint8_t *)current->bytes + at, at,
						  current->size - at, address}
				  : (struct code){0};
}

static int frame_size_of(const struct example *example)
{
	struct code_source source = {read_example};
	struct frame_candidates found = {0};

	current = example;
	infer_to_return(&source, START + example->pc, example->is_return, &found);
	infer_from_entry(&source, START + example->pc, example->is_return, &found);
	if (!found.count || found.frames->confidence == FRAME_GUESSED)
		return NONE;
	assert_int_equal(found.frames->cfa.base, ARCH_SP);
	return found.frames->cfa.offset;
}

static void need_x86(void)
{
	if (ARCH_HAS_LINK_REGISTER) {
		print_message("the examples are x86-64 code\n");
		skip();
	}
}

TEST(each_example_has_its_frame_or_none)
{
	need_x86();
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		int size = frame_size_of(&examples[i]);

		if (size != examples[i].frame_size)
			fail_msg("example %zu: %d, not %d", i, size, examples[i].frame_size);
	}
}

/* Each of many returns follows a misaligned call, to a long function that has none. */
TEST(the_work_on_callees_is_bounded)
{
	enum {
		RETURNS = 2000,
		JUMPS = 4000
	};
	static char bytes[2 * JUMPS + 1 + 5 + 3 * RETURNS];
	int32_t distance = -(2 * JUMPS + 1 + 5);
	char *at = bytes;

	need_x86();
	for (int i = 0; i < JUMPS; i++)
		at = mempcpy(at, "\xeb\0", 2); /* jmp next */
	at = mempcpy(at, "\xcc\xe8", 2);
	at = mempcpy(at, &distance, sizeof(distance));
	for (int i = 0; i < RETURNS; i++)
		at = mempcpy(at, "\x74\x01\xc3", 3); /* jz over; ret */
	reads = 0;
	assert_int_equal(
		frame_size_of(&(struct example){bytes, sizeof(bytes), 2 * JUMPS + 6, true}), NONE);
	assert_in_range(reads, 1, 500000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_example_has_its_frame_or_none),
		cmocka_unit_test(the_work_on_callees_is_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
