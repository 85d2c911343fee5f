/*
 * bare_entry: _start > outer > leaf, with no C library and no tables. The two functions follow the
 * entry's exit directly, so they seem to be a part of it. rbp holds FRAME_POINTER. x86-64 only.
 */
#define TEXT(value) #value
#define SET_FP(value) "mov $" TEXT(value) ", %ebp\n"

#define FUNCTION(name, code)                                                                       \
	__asm__(".text\n.globl " #name "\n.type " #name ", %function\n" #name ":\n" code "\n"      \
		".size " #name ", . - " #name)

FUNCTION(first, "jmp outer");
FUNCTION(_start, SET_FP(FRAME_POINTER) "call first; xor %edi, %edi; mov $60, %eax; syscall");
FUNCTION(outer, "push %rbx; call leaf; pop %rbx; ret");
FUNCTION(leaf, "mov $900000000, %edi\n1: dec %edi; jnz 1b; ret");
