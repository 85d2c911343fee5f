#include "unwind/arch/code.h"

#if defined(__aarch64__)

#include <signal.h>
#include <ucontext.h>

#define WIDTH 4
#define SYSTEM_CALL 0xd4000001 /* svc #0 */
#define THREAD_START_REACH 10

/* Returns the instruction `index` places from here, or 0 if that is outside the code. */
static uint32_t instruction(const struct code *code, ptrdiff_t index)
{
	uint32_t word = 0;

	if (index < 0 ? code->before >= (size_t)-index * WIDTH
		      : code->after >= (size_t)(index + 1) * WIDTH)
		memcpy(&word, code->at + index * WIDTH, WIDTH);
	return word;
}

/* The distance in bytes that a branch holds in `bits` bits, from bit `lowest` up. */
static uint64_t displacement(uint32_t word, unsigned lowest, unsigned bits)
{
	return (uint64_t)((int32_t)(word << (32 - lowest - bits)) >> (32 - bits)) * WIDTH;
}

/* bti and paciasp, which may come before a function's first real instruction, and autiasp. */
static bool is_hint(uint32_t word)
{
	return (word & 0xfffff01f) == 0xd503201f;
}

/* stp x29, x30, [sp, ...] */
static bool stores_frame_record(uint32_t word)
{
	return (word & 0xff407fff) == 0xa9007bfd;
}

/* add x29, sp, #n */
static bool sets_frame_pointer(uint32_t word)
{
	return (word & 0xffc003ff) == 0x910003fd;
}

bool arch_follows_call(const struct code *code, uint64_t *target)
{
	uint32_t word = instruction(code, -1);
	bool direct = word >> 26 == 0x25; /* bl */

	*target = direct ? code->address - WIDTH + displacement(word, 0, 26) : 0;
	return direct || (word & 0xfefff000) == 0xd63f0000; /* blr, blraa, blrab */
}

bool arch_follows_indirect_jump(const struct code *code)
{
	return (instruction(code, -1) & 0xfffffc1f) == 0xd61f0000; /* br */
}

bool arch_follows_break(const struct code *code)
{
	uint32_t word = instruction(code, -1);

	return !word || word == 0xd503201f ||	  /* nop */
	       (word >> 26 & 31) == 5 ||	  /* b, bl */
	       word >> 25 == 0x6b ||		  /* br, blr, ret */
	       (word & 0xffe0001f) == 0xd4200000; /* brk */
}

bool arch_is_stub(const struct code *code)
{
	uint32_t word = instruction(code, is_hint(instruction(code, 0)));

	return (word & 0x9f00001f) == 0x90000010; /* adrp x16, ... */
}

/* adrp x16; ldr x17; add x16; br x17. The PLT's first entry pushes x16 and x30 before them. */
bool arch_is_inside_stub(const struct code *code, int32_t *pushed)
{
	for (ptrdiff_t first = -3; first <= 1; first++) {
		if ((instruction(code, first) & 0x9f00001f) == 0x90000010 &&
		    instruction(code, first + 3) == 0xd61f0220) {
			*pushed = first <= 0 && instruction(code, first - 1) == 0xa9bf7bf0 ? 16 : 0;
			return true;
		}
	}
	return false;
}

bool arch_next_jump(const struct code *code, size_t size, size_t *from, struct jump *jump)
{
	for (size_t index = *from / WIDTH; index < MIN(size, code->after) / WIDTH; index++) {
		uint32_t word = instruction(code, (ptrdiff_t)index);
		uint64_t address = code->address + index * WIDTH, target = 0;

		if (word >> 26 == 0x05) /* b */
			target = address + displacement(word, 0, 26);
		else if (word >> 24 == 0x54) /* b.cond */
			target = address + displacement(word, 5, 19);
		else if ((word & 0xfefff000) != 0xd61f0000) /* br, braa, brab */
			continue;
		*jump = (struct jump){address, target};
		*from = (index + 1) * WIDTH;
		return true;
	}
	return false;
}

bool arch_builds_frame(const struct code *code)
{
	for (ptrdiff_t index = 0; index < 4; index++)
		if (stores_frame_record(instruction(code, index)))
			return true;
	return false;
}

bool arch_is_outside_frame(const struct code *code)
{
	uint32_t word = instruction(code, 0);

	return stores_frame_record(word) || sets_frame_pointer(word) ||
	       (word & 0xfffff000) == 0xd65f0000; /* ret, retaa, retab */
}

uint32_t arch_locals_size(const struct code *code)
{
	for (ptrdiff_t index = 0; index < 16; index++) {
		uint32_t word = instruction(code, index);

		if ((word & 0xff8003ff) == 0xd10003ff) /* sub sp, sp, #n {, lsl #12} */
			return (word >> 10 & 0xfff) << (word >> 22 & 1) * 12;
	}
	return 0;
}

bool arch_is_sigreturn(const struct code *code)
{
	/* mov x8, #139 */
	return instruction(code, 0) == 0xd2801168 && instruction(code, 1) == SYSTEM_CALL;
}

bool arch_is_thread_start(const struct code *code)
{
	bool follows_system_call = false, exits = false;

	for (ptrdiff_t index = 0; index < THREAD_START_REACH; index++) {
		follows_system_call |= instruction(code, -1 - index) == SYSTEM_CALL;
		exits |= instruction(code, index) == 0xd2800ba8 && /* mov x8, #93 */
			 instruction(code, index + 1) == SYSTEM_CALL;
	}
	return follows_system_call && exits;
}

uint32_t arch_signal_slot(unsigned number)
{
	/* sp and pc follow x30, as their DWARF numbers do. */
	return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) +
	       number * sizeof(uint64_t);
}

#endif
