/*
 * What the unwinder needs of this architecture's machine code and calling convention. These
 * functions match a few fixed byte patterns and do not disassemble, so their results are heuristic.
 */
#pragma once

#include "unwind/arch/regs.h"

#if defined(__x86_64__)
#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_HAS_LINK_REGISTER 0
#define ARCH_RETURN_COLUMN ARCH_PC
#define ARCH_CALLEE_SAVED UINT64_C(0xf048) /* rbx, rbp, r12 to r15 */
#define ARCH_RED_ZONE 128
#define ARCH_ARGUMENTS UINT64_C(0x32) /* the first three: rdi, rsi, rdx */
#define ARCH_RESULT 0
#define ARCH_INSTRUCTION_MIN 1
#define ARCH_INSTRUCTION_MAX 15
#else
#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_HAS_LINK_REGISTER 1
#define ARCH_RETURN_COLUMN ARCH_LR
#define ARCH_CALLEE_SAVED UINT64_C(0x3ff80000) /* x19 to x29 */
#define ARCH_RED_ZONE 0
#define ARCH_ARGUMENTS UINT64_C(0x7)
#define ARCH_RESULT 0
#define ARCH_INSTRUCTION_MIN 4
#define ARCH_INSTRUCTION_MAX 4
#endif

/* What a call pushes. */
#define RETURN_ADDRESS_SIZE (ARCH_HAS_LINK_REGISTER ? 0 : 8)

/* The stack pointer is a multiple of this at a call. */
#define STACK_POINTER_ALIGNMENT 16

/* A frame pointer points at two words: the caller's frame pointer, then the return address. */
#define FRAME_RECORD_SIZE 16

/* The bytes around an address. Both sizes are 0 if the code cannot be read. */
struct code {
	const uint8_t *at;
	size_t before, after;
	uint64_t address;
};

/* Removes a pointer authentication code. */
static inline uint64_t arch_strip_return_address(uint64_t address)
{
#if defined(__aarch64__)
	/* xpaclri uses this kernel's address size, and is a no-op on a CPU that does not sign. */
	register uint64_t link __asm__("x30") = address;

	__asm__("hint #7" : "+r"(link));
	address = link & ((UINT64_C(1) << 48) - 1);
#endif
	return address;
}

/* Whether a call ends here. `target` is 0 for an indirect one. */
bool arch_follows_call(const struct code *code, uint64_t *target);

/* Whether a jump through a register ends here, as when a fiber's start-up code fakes a call. */
bool arch_follows_indirect_jump(const struct code *code);

/* Whether what ends here may be the end of a function: a return, a jump, a call or padding. */
bool arch_follows_break(const struct code *code);

/* Whether a PLT stub starts here. */
bool arch_is_stub(const struct code *code);

/* Whether this instruction is part of a stub's jump, and how many bytes the stub has pushed. */
bool arch_is_inside_stub(const struct code *code, int32_t *pushed);

struct jump {
	uint64_t address;
	uint64_t target; /* 0 for an indirect one */
};

/* Finds the next bytes that match a jump, from `*at` up to `size`, and advances `*at`. */
bool arch_next_jump(const struct code *code, size_t size, size_t *at, struct jump *jump);

/* Whether the function that starts here begins by setting the frame pointer. */
bool arch_builds_frame(const struct code *code);

/* Whether this instruction runs only while the frame pointer is still, or again, the caller's. */
bool arch_is_outside_frame(const struct code *code);

/* The stack bytes that the function starting here reserves for locals; 0 if none are found. */
uint32_t arch_locals_size(const struct code *code);

/* Whether the code that a signal handler returns to starts here. */
bool arch_is_sigreturn(const struct code *code);

/* Whether this lies just after one system call and just before `exit`, as in a libc's clone. */
bool arch_is_thread_start(const struct code *code);

/* The offset of a register in the signal frame, from the stack pointer in the sigreturn code. */
uint32_t arch_signal_slot(unsigned number);
