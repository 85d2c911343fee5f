#include "unwind/arch/code.h"

#if defined(__x86_64__)

#include <ucontext.h>

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define PROLOGUE_REACH 64
#define THREAD_START_REACH 40

#define has_bytes(code, skip, literal)                                                             \
	((code)->after >= (skip) + sizeof(literal) - 1 &&                                          \
	 memcmp((code)->at + (skip), literal, sizeof(literal) - 1) == 0)

static int32_t load_i32(const uint8_t *bytes)
{
	int32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static size_t landing_pad_size(const struct code *code)
{
	return has_bytes(code, 0, ENDBR64) ? 4 : 0;
}

/* The length of an instruction with one opcode byte and this ModRM operand, of `room` bytes. */
static size_t length_with_operand(const uint8_t *operand, size_t room)
{
	unsigned mode = operand[0] >> 6, base = operand[0] & 7;
	bool indexed = mode != 3 && base == 4;

	if (indexed && room > 1)
		base = operand[1] & 7;
	if (mode == 2 || (mode == 0 && base == 5))
		return 6 + indexed;
	return 2 + indexed + (mode == 1);
}

/* Opcode 0xff is a call or a jump, depending on the reg field of its ModRM byte. */
static bool follows_indirect(const struct code *code, unsigned operation)
{
	for (size_t length = 2; length <= MIN(code->before, 7); length++) {
		const uint8_t *start = code->at - length;

		if (start[0] == 0xff && (start[1] >> 3 & 7) == operation &&
		    length_with_operand(start + 1, length - 1) == length)
			return true;
	}
	return false;
}

bool arch_follows_call(const struct code *code, uint64_t *target)
{
	bool direct = code->before >= 5 && code->at[-5] == 0xe8;

	*target = direct ? code->address + (uint64_t)load_i32(code->at - 4) : 0;
	return direct || follows_indirect(code, 2);
}

bool arch_follows_indirect_jump(const struct code *code)
{
	return follows_indirect(code, 4);
}

#define follows_bytes(code, literal)                                                               \
	((code)->before >= sizeof(literal) - 1 &&                                                  \
	 memcmp((code)->at - (sizeof(literal) - 1), literal, sizeof(literal) - 1) == 0)

static bool follows_padding(const struct code *code)
{
	return follows_bytes(code, "\x90") || follows_bytes(code, "\xcc") ||
	       follows_bytes(code, "\x0f\x1f\0") || follows_bytes(code, "\x0f\x1f\x40\0") ||
	       follows_bytes(code, "\x0f\x1f\x44\0\0") ||
	       follows_bytes(code, "\x0f\x1f\x80\0\0\0\0") ||
	       follows_bytes(code, "\x0f\x1f\x84\0\0\0\0\0") ||
	       follows_bytes(code, "\0\0\0\0\0\0\0\0");
}

bool arch_follows_break(const struct code *code)
{
	uint64_t target;

	if (code->before < 5)
		return true;
	return follows_bytes(code, "\xc3") || follows_bytes(code, "\xf4") || /* ret, hlt */
	       follows_bytes(code, "\x0f\x0b") ||			     /* ud2 */
	       code->at[-2] == 0xeb || code->at[-5] == 0xe9 ||		     /* jmp */
	       follows_padding(code) || arch_follows_indirect_jump(code) ||
	       arch_follows_call(code, &target);
}

bool arch_is_stub(const struct code *code)
{
	size_t skip = landing_pad_size(code);

	/* mold first loads the stub's number into r11. */
	if (has_bytes(code, skip, "\x41\xbb"))
		skip += 6;
	return has_bytes(code, skip, "\xff\x25") || has_bytes(code, skip, "\xf2\xff\x25");
}

bool arch_is_inside_stub(const struct code *code, int32_t *pushed)
{
	*pushed = 0;
	return arch_is_stub(code);
}

bool arch_next_jump(const struct code *code, size_t size, size_t *from, struct jump *jump)
{
	size = MIN(size, code->after);
	for (size_t at = *from; at + 2 <= size; at++) {
		const uint8_t *bytes = code->at + at;
		uint64_t target = code->address + at;

		if (bytes[0] == 0xeb)
			target += 2 + (uint64_t)(int8_t)bytes[1];
		else if (bytes[0] == 0xe9 && at + 5 <= size)
			target += 5 + (uint64_t)load_i32(bytes + 1);
		else if (bytes[0] == 0x0f && bytes[1] >> 4 == 8 && at + 6 <= size)
			target += 6 + (uint64_t)load_i32(bytes + 2);
		else if (bytes[0] == 0xff && (bytes[1] >> 3 & 7) == 4)
			target = 0;
		else
			continue;
		*jump = (struct jump){code->address + at, target};
		*from = at + 1;
		return true;
	}
	return false;
}

bool arch_builds_frame(const struct code *code)
{
	return has_bytes(code, landing_pad_size(code), "\x55"); /* push %rbp */
}

bool arch_is_outside_frame(const struct code *code)
{
	return arch_builds_frame(code) || has_bytes(code, 0, "\xc3") || /* ret */
	       has_bytes(code, 0, "\x48\x89\xe5");			/* mov %rsp,%rbp */
}

uint32_t arch_locals_size(const struct code *code)
{
	for (size_t at = 0; at < PROLOGUE_REACH && at + 7 <= code->after; at++) {
		if (has_bytes(code, at, "\x48\x83\xec")) /* sub $byte,%rsp */
			return code->at[at + 3];
		if (has_bytes(code, at, "\x48\x81\xec")) /* sub $long,%rsp */
			return (uint32_t)load_i32(code->at + at + 3);
	}
	return 0;
}

bool arch_is_sigreturn(const struct code *code)
{
	return has_bytes(code, 0, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"); /* mov $15,%rax; syscall */
}

bool arch_is_thread_start(const struct code *code)
{
	size_t before = MIN(code->before, THREAD_START_REACH),
	       after = MIN(code->after, THREAD_START_REACH);

	/* mov $60,%al or mov $60,%eax; syscall */
	return memmem(code->at - before, before, "\x0f\x05", 2) &&
	       (memmem(code->at, after, "\xb0\x3c\x0f\x05", 4) ||
		memmem(code->at, after, "\xb8\x3c\0\0\0\x0f\x05", 7));
}

uint32_t arch_signal_slot(unsigned number)
{
	static const uint8_t slots[ARCH_REG_COUNT] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};

	return offsetof(ucontext_t, uc_mcontext.gregs) + slots[number] * sizeof(greg_t);
}

#endif
