#include "unwind/arch/trampolines.h"

/* Each is a form of _Py_trampoline_func_start, which varies with the version and build flags. */

/* clang-format off */
#if defined(__x86_64__)

#define ENDBR64 {4, {0xf3, 0x0f, 0x1e, 0xfa}}
#define CALL_RCX {2, {0xff, 0xd1}, .in_frame = true, .is_call = true}
#define RET {1, {0xc3}}

#define WITHOUT_FP                                                                                 \
	{4, {0x48, 0x83, 0xec, 0x08}}, /* sub $8,%rsp */                                           \
	CALL_RCX,                                                                                  \
	{4, {0x48, 0x83, 0xc4, 0x08}, .in_frame = true} /* add $8,%rsp */

#define WITH_FP                                                                                    \
	{1, {0x55}}, /* push %rbp */                                                               \
	{3, {0x48, 0x89, 0xe5}, .in_frame = true}, /* mov %rsp,%rbp */                             \
	CALL_RCX,                                                                                  \
	{1, {0x5d}, .in_frame = true} /* pop %rbp */

static const struct trampoline trampolines[] = {
	{false, {ENDBR64, WITHOUT_FP, RET}},
	{false, {WITHOUT_FP, RET}},
	{true, {ENDBR64, WITH_FP, RET}},
	{true, {WITH_FP, RET}},
};

#else

#define WORD(word) 4, {(word) & 0xff, (word) >> 8 & 0xff, (word) >> 16 & 0xff, (word) >> 24}
#define HINT(number) {WORD(0xd503201f | (number) << 5)}
#define RET {WORD(0xd65f03c0)}

#define WITH_FP                                                                                    \
	{WORD(0xa9bf7bfd)}, /* stp x29, x30, [sp, -16]! */                                         \
	{WORD(0x910003fd), .in_frame = true}, /* mov x29, sp */                                    \
	{WORD(0xd63f0060), .in_frame = true, .is_call = true}, /* blr x3 */                        \
	{WORD(0xa8c17bfd), .in_frame = true} /* ldp x29, x30, [sp], 16 */

static const struct trampoline trampolines[] = {
	{true, {HINT(25), WITH_FP, HINT(29), RET}}, /* paciasp, autiasp */
	{true, {HINT(27), WITH_FP, HINT(31), RET}}, /* pacibsp, autibsp */
	{true, {HINT(34), WITH_FP, RET}},           /* bti c */
	{true, {WITH_FP, RET}},
};

#endif
/* clang-format on */

size_t trampoline_size(const struct trampoline *trampoline)
{
	size_t size = 0;

	for (const struct trampoline_instruction *next = trampoline->instructions; next->size;
	     next++)
		size += next->size;
	return size;
}

static bool has_bytes(const struct trampoline *trampoline, const uint8_t *bytes)
{
	for (const struct trampoline_instruction *next = trampoline->instructions; next->size;
	     bytes += next++->size)
		if (memcmp(bytes, next->bytes, next->size) != 0)
			return false;
	return true;
}

const struct trampoline *trampoline_identify(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(trampolines); i++)
		if (trampoline_size(&trampolines[i]) == size && has_bytes(&trampolines[i], bytes))
			return &trampolines[i];
	return NULL;
}
