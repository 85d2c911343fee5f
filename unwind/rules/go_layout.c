#include "unwind/rules/go_layout.h"

#include "symbols/dso/go_table.h"
#include "unwind/rules/call_check.h"

#define FUNCTIONS_MAX 1000000
#define FUNCTION_SIZE_MAX 1024
#define THREAD_SIZE_MAX 4096

/* Empty if there is none. */
static struct code find_function(struct dso *dso, const char *name)
{
	const struct go_table *table = dso_go_table(dso);
	struct go_frame go;
	uint64_t start;

	for (size_t i = 0; i < FUNCTIONS_MAX && go_table_function(table, i, &start); i++) {
		if (go_table_frame(table, start, &go) && go.writes_sp && same_text(go.name, name)) {
			struct code code = code_at_address(dso, start);

			code.after = MIN(code.after, MIN(go.end - start, FUNCTION_SIZE_MAX));
			return code;
		}
	}
	return (struct code){0};
}

/* The first occurrence of the bytes that has `following` more bytes after it, or NULL. */
static const uint8_t *find_bytes(const struct code *code, const char *bytes, size_t following)
{
	return code->after > following
		       ? memmem(code->at, code->after - following, bytes, strlen(bytes))
		       : NULL;
}

/* The 32-bit displacement of the first instruction that begins with these bytes, or 0. */
static uint32_t find_offset(const struct code *code, const char *opcode)
{
	const uint8_t *found = find_bytes(code, opcode, sizeof(uint32_t));
	uint32_t offset = 0;

	if (found)
		memcpy(&offset, found + strlen(opcode), sizeof(offset));
	return offset < THREAD_SIZE_MAX ? offset : 0;
}

/* After the call: "mov n(%rsp), %rdi; mov stack.hi(%rdi), %rsi". */
static void find_c_call(struct dso *dso, uint64_t bias, struct go_plan *plan)
{
	struct code code = find_function(dso, "runtime.asmcgocall");
	const uint8_t *found = find_bytes(&code, "\x48\x8b\x77\x08", 0);

	if (!found || found - code.at < 5 || memcmp(found - 5, "\x48\x8b\x7c\x24", 4) != 0)
		return;
	plan->c_call = code.address + bias;
	plan->c_call_size = (uint64_t)(found - code.at);
	plan->c_call_goroutine = found[-1];
}

bool go_layout_find(struct dso *dso, uint64_t bias, struct go_plan *plan)
{
	struct code code = find_function(dso, "runtime.nanotime1");

	/* These confirm the offsets that go_stack_read.h takes as fixed. */
	if (ARCH_HAS_LINK_REGISTER ||
	    !find_bytes(&code, "\x49\x8b\x5e\x30", 0) ||	   /* mov g.m(%r14), %rbx */
	    !find_bytes(&code, "\x48\x8b\x13\x48\x8b\x62\x38", 0)) /* m.g0, then its sched.sp */
		return false;

	struct go_plan found = {
		.thread_goroutine = find_offset(&code, "\x4c\x3b\xb3"), /* cmp m.curg(%rbx), %r14 */
		.thread_vdso_sp = find_offset(&code, "\x48\x89\x93"), /* mov %rdx, m.vdsoSP(%rbx) */
	};

	if (!found.thread_goroutine || !found.thread_vdso_sp)
		return false;
	find_c_call(dso, bias, &found);
	*plan = found;
	return true;
}
