/* What the loaders of our compiled BPF programs share. */
#pragma once

#include <sys/stat.h>

#define INITIAL_PID_NAMESPACE 0xeffffffcU

/*
 * Puts the compiled NAME.bpf.c between NAME_bpf_start and NAME_bpf_end. They are global, since
 * link-time optimisation may put the bytes and their user in different objects.
 */
#define EMBED_BPF(name)                                                                            \
	extern const char name##_bpf_start[], name##_bpf_end[];                                    \
	__asm__(".pushsection .rodata\n"                                                           \
		".globl " #name "_bpf_start, " #name "_bpf_end\n"                                  \
		".balign 8\n" #name "_bpf_start: .incbin \"" BPF_FOLDER "/" #name                  \
		".bpf.o\"\n" #name "_bpf_end:\n"                                                   \
		".popsection")

/* Samples have the ids of our pid namespace. The result is zeroed for the initial one. */
static inline struct stat own_pid_namespace(void)
{
	struct stat space;

	if (stat("/proc/self/ns/pid", &space) < 0 || space.st_ino == INITIAL_PID_NAMESPACE)
		return (struct stat){0};
	return space;
}
