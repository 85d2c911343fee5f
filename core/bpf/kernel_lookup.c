#include "core/bpf/kernel_lookup.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

#include "core/base/vec.h"

/* By number, as older headers lack them. */
#define PROGRAM_TYPE_SYSCALL 31
#define HELPER_SNPRINTF 165
#define COMMAND_MAP_FREEZE 22
#define READ_ONLY_FOR_PROGRAMS (1U << 7)
#define SLEEPABLE (1U << 4)
#define ADDRESS_OF_MAP_VALUE 2

/* bpf_attr for BPF_PROG_TEST_RUN, as far as the context that Linux 5.2 added. */
struct test_run {
	uint32_t program;
	uint32_t unused[9];
	uint32_t context_size, result_size;
	uint64_t context;
};

static const char format[8] = "%pS";

/* The program's context, which the kernel copies in and back. */
struct question {
	uint64_t address;
	char answer[KERNEL_NAME_SIZE];
};

/* Where the program keeps its copy of the question: helpers may not write to the context. */
#define FRAME (-(int)sizeof(struct question))
#define ANSWER ((int)offsetof(struct question, answer))

#define MOVE(to, from)                                                                             \
	{                                                                                          \
		BPF_ALU64 | BPF_MOV | BPF_X, to, from                                              \
	}
#define SET(to, value)                                                                             \
	{                                                                                          \
		BPF_ALU64 | BPF_MOV | BPF_K, to, .imm = (value)                                    \
	}
#define ADD(to, value)                                                                             \
	{                                                                                          \
		BPF_ALU64 | BPF_ADD | BPF_K, to, .imm = (value)                                    \
	}
#define LOAD(to, base, offset)                                                                     \
	{                                                                                          \
		BPF_LDX | BPF_MEM | BPF_DW, to, base, (int16_t)(offset)                            \
	}
#define STORE(base, offset, from)                                                                  \
	{                                                                                          \
		BPF_STX | BPF_MEM | BPF_DW, base, from, (int16_t)(offset)                          \
	}

static int bpf(int command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

/* The kernel wants every unused byte zero, which an initialiser does not promise for a union. */
static union bpf_attr *cleared(union bpf_attr *attr)
{
	return memset(attr, 0, sizeof(*attr));
}

/* The verifier takes a format only from a frozen, read-only map. */
static int create_format_map(void)
{
	union bpf_attr attr;
	uint32_t key = 0;

	cleared(&attr)->map_type = BPF_MAP_TYPE_ARRAY;
	attr.key_size = sizeof(key);
	attr.value_size = sizeof(format);
	attr.max_entries = 1;
	attr.map_flags = READ_ONLY_FOR_PROGRAMS;

	autoclose int map = bpf(BPF_MAP_CREATE, &attr);

	cleared(&attr)->map_fd = (uint32_t)map;
	attr.key = (uintptr_t)&key;
	attr.value = (uintptr_t)format;
	if (map < 0 || bpf(BPF_MAP_UPDATE_ELEM, &attr) != 0)
		return -1;
	cleared(&attr)->map_fd = (uint32_t)map;
	return bpf(COMMAND_MAP_FREEZE, &attr) == 0 ? take_descriptor(&map) : -1;
}

int kernel_lookup_open(void)
{
	autoclose int map = create_format_map();
	autovec VEC(struct bpf_insn) code = {0};
	const struct bpf_insn print[] = {
		MOVE(BPF_REG_6, BPF_REG_1),
		LOAD(BPF_REG_1, BPF_REG_6, 0),
		STORE(BPF_REG_10, FRAME, BPF_REG_1),

		/* bpf_snprintf(answer, sizeof(answer), format, &address, sizeof(address)) */
		MOVE(BPF_REG_1, BPF_REG_10),
		ADD(BPF_REG_1, FRAME + ANSWER),
		SET(BPF_REG_2, KERNEL_NAME_SIZE),
		{BPF_LD | BPF_DW, BPF_REG_3, ADDRESS_OF_MAP_VALUE, .imm = map},
		{0},
		MOVE(BPF_REG_4, BPF_REG_10),
		ADD(BPF_REG_4, FRAME),
		SET(BPF_REG_5, sizeof(uint64_t)),
		{BPF_JMP | BPF_CALL, .imm = HELPER_SNPRINTF},
	};
	union bpf_attr attr;

	if (map < 0)
		return -1;
	for (int at = ANSWER; at < (int)sizeof(struct question); at += sizeof(uint64_t))
		vec_push(&code, (struct bpf_insn){BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10,
						  .off = (int16_t)(FRAME + at)});
	for (size_t i = 0; i < ARRAY_SIZE(print); i++)
		vec_push(&code, print[i]);
	for (int at = ANSWER; at < (int)sizeof(struct question); at += sizeof(uint64_t)) {
		vec_push(&code, (struct bpf_insn)LOAD(BPF_REG_1, BPF_REG_10, FRAME + at));
		vec_push(&code, (struct bpf_insn)STORE(BPF_REG_6, at, BPF_REG_1));
	}
	vec_push(&code, (struct bpf_insn){BPF_JMP | BPF_EXIT});

	cleared(&attr)->prog_type = PROGRAM_TYPE_SYSCALL;
	attr.prog_flags = SLEEPABLE;
	attr.insns = (uintptr_t)code.items;
	attr.insn_cnt = (uint32_t)code.count;
	attr.license = (uintptr_t) "Dual MIT/GPL";
	strcpy(attr.prog_name, "stacktop_names");
	return bpf(BPF_PROG_LOAD, &attr);
}

bool kernel_name_parse(const char *text, uint64_t address, struct kernel_name *name)
{
	const char *plus = strchr(text, '+');
	char *rest;

	if (!plus)
		return false;
	name->start = address - strtoull(plus + 1, &rest, 16);
	if (*rest != '/')
		return false;
	name->end = name->start + strtoull(rest + 1, &rest, 16);
	snprintf(name->name, sizeof(name->name), "%.*s", (int)(plus - text), text);

	/* As /proc/kallsyms has it. */
	bool is_bpf = starts_with(text, "bpf_prog_") && strspn(text + 9, "0123456789abcdef") == 16;

	snprintf(name->module, sizeof(name->module), "%s",
		 starts_with(rest, " [") ? rest + 1
		 : is_bpf		 ? "[bpf]"
					 : "");
	return address < name->end;
}

bool kernel_lookup(int program, uint64_t address, struct kernel_name *name)
{
	struct question question = {.address = address};
	struct test_run run = {.program = (uint32_t)program,
			       .context = (uintptr_t)&question,
			       .context_size = sizeof(question)};

	return syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) == 0 &&
	       kernel_name_parse(question.answer, address, name);
}
