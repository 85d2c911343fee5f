#include "core/bpf/kernel_lookup.h"

#include <sys/syscall.h>

#include "core/bpf/assembler.h"

/* Defined here because older headers lack them. */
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
struct lookup_context {
	uint64_t address;
	char text[KERNEL_NAME_SIZE];
};

/* Stack offset of a copy of the context: BPF helpers may not write to the original. */
#define COPY (-(int)sizeof(struct lookup_context))
#define TEXT ((int)offsetof(struct lookup_context, text))

/* The verifier accepts a format only from a frozen, read-only map. */
static int create_format_map(void)
{
	union bpf_attr attr;
	uint32_t key = 0;

	bpf_attr_cleared(&attr)->map_type = BPF_MAP_TYPE_ARRAY;
	attr.key_size = sizeof(key);
	attr.value_size = sizeof(format);
	attr.max_entries = 1;
	attr.map_flags = READ_ONLY_FOR_PROGRAMS;

	autoclose int map = bpf_command(BPF_MAP_CREATE, &attr);

	bpf_attr_cleared(&attr)->map_fd = (uint32_t)map;
	attr.key = (uintptr_t)&key;
	attr.value = (uintptr_t)format;
	if (map < 0 || bpf_command(BPF_MAP_UPDATE_ELEM, &attr) != 0)
		return -1;
	bpf_attr_cleared(&attr)->map_fd = (uint32_t)map;
	return bpf_command(COMMAND_MAP_FREEZE, &attr) == 0 ? take_descriptor(&map) : -1;
}

int kernel_lookup_open(void)
{
	autoclose int map = create_format_map();
	struct assembly program = {0}, *a = &program;

	if (map < 0)
		return -1;
	asm_sum(a, R6, R1, 0);
	asm_set(a, R1, 0);
	for (int at = TEXT; at < (int)sizeof(struct lookup_context); at += sizeof(uint64_t))
		asm_store(a, STACK_TOP, COPY + at, R1);
	asm_load(a, R1, R6, 0);
	asm_store(a, STACK_TOP, COPY, R1);

	/* bpf_snprintf(text, sizeof(text), format, &address, sizeof(address)) */
	asm_sum(a, R1, STACK_TOP, COPY + TEXT);
	asm_set(a, R2, KERNEL_NAME_SIZE);
	asm_set_wide(a, R3, ADDRESS_OF_MAP_VALUE, (uint64_t)map);
	asm_sum(a, R4, STACK_TOP, COPY);
	asm_set(a, R5, sizeof(uint64_t));
	asm_call(a, HELPER_SNPRINTF);
	for (int at = TEXT; at < (int)sizeof(struct lookup_context); at += sizeof(uint64_t)) {
		asm_load(a, R1, STACK_TOP, COPY + at);
		asm_store(a, R6, at, R1);
	}
	return asm_finish(a, "stacktop_names", PROGRAM_TYPE_SYSCALL, SLEEPABLE);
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

	/* /proc/kallsyms lists BPF programs under the module [bpf]. */
	bool is_bpf = starts_with(text, "bpf_prog_") && strspn(text + 9, HEX_DIGITS) == 16;

	snprintf(name->module, sizeof(name->module), "%s",
		 starts_with(rest, " [") ? rest + 1
		 : is_bpf		 ? "[bpf]"
					 : "");
	return address < name->end;
}

bool kernel_lookup(int program, uint64_t address, struct kernel_name *name)
{
	struct lookup_context context = {.address = address};
	struct test_run run = {.program = (uint32_t)program,
			       .context = (uintptr_t)&context,
			       .context_size = sizeof(context)};

	return syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) == 0 &&
	       kernel_name_parse(context.text, address, name);
}
