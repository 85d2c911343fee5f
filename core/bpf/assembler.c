#include "core/bpf/assembler.h"

#include <sys/syscall.h>

void asm_emit(struct assembly *a, int code, int to, int from, int offset, int32_t value)
{
	vec_push(&a->code, (struct bpf_insn){code, to, from, offset, value});
}

void asm_set(struct assembly *a, int to, int32_t value)
{
	asm_emit(a, BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value);
}

void asm_set_wide(struct assembly *a, int to, int kind, uint64_t value)
{
	asm_emit(a, BPF_LD | BPF_DW, to, kind, 0, (int32_t)value);
	asm_emit(a, 0, 0, 0, 0, (int32_t)(value >> 32));
}

void asm_sum(struct assembly *a, int to, int from, int32_t addend)
{
	asm_emit(a, BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0);
	if (addend)
		asm_emit(a, BPF_ALU64 | BPF_ADD, to, 0, 0, addend);
}

void asm_load(struct assembly *a, int to, int base, int offset)
{
	asm_emit(a, BPF_LDX | BPF_MEM | BPF_DW, to, base, offset, 0);
}

void asm_store(struct assembly *a, int base, int offset, int from)
{
	asm_emit(a, BPF_STX | BPF_MEM | BPF_DW, base, from, offset, 0);
}

void asm_call(struct assembly *a, int helper)
{
	asm_emit(a, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

int bpf_command(int command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

int asm_finish(struct assembly *a, const char *name, uint32_t type, uint32_t flags)
{
	union bpf_attr attr;

	asm_emit(a, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);

	autofree struct bpf_insn *code = take(a->code.items);
	bpf_attr_cleared(&attr)->prog_type = type;
	attr.prog_flags = flags;
	attr.insns = (uintptr_t)code;
	attr.insn_cnt = (uint32_t)a->code.count;
	attr.license = (uintptr_t) "Dual MIT/GPL";
	snprintf(attr.prog_name, sizeof(attr.prog_name), "%s", name);
	return bpf_command(BPF_PROG_LOAD, &attr);
}
