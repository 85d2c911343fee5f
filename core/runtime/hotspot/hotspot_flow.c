#include "core/runtime/hotspot/hotspot_flow.h"

#include "symbols/code/x86_flow.h"

#define INSTRUCTIONS_MAX 1024
#define BRANCHES_MAX 64
#define TRAP_INSTRUCTIONS_MAX 32 /* they save the method's values, and then call */
#define WINDOW_SIZE 256

struct flow_search {
	struct hotspot_process *process;
	const struct code_blob *blob;
	uint64_t goal;
	bool passes_checks;

	bool reached_goal;
	struct next_records found;
	uint64_t starts[BRANCHES_MAX];
	size_t start_count, instructions;

	uint8_t window[WINDOW_SIZE];
	uint64_t window_start, window_end;
};

static void add_start(struct flow_search *search, uint64_t address)
{
	search->reached_goal |= address == search->goal;
	for (size_t i = 0; i < search->start_count; i++)
		if (search->starts[i] == address)
			return;
	if (search->start_count < BRANCHES_MAX)
		search->starts[search->start_count++] = address;
	else
		search->found.may_leave = true;
}

static void add_record(struct next_records *found, struct next_record record)
{
	for (size_t i = 0; i < found->count; i++)
		if (found->records[i].after == record.after)
			return;
	if (found->count < NEXT_RECORDS_MAX)
		found->records[found->count++] = record;
	else
		found->may_leave = true;
}

/* Empty outside the method's own code. */
static struct code code_at(struct flow_search *search, uint64_t pc)
{
	const struct code_blob *blob = search->blob;

	if (pc < blob->code || pc >= blob->stubs || pc >= blob->code_end)
		return (struct code){0};
	if (pc < search->window_start ||
	    MIN(pc + X86_INSTRUCTION_MAX, blob->code_end) > search->window_end) {
		search->window_start = pc;
		search->window_end = MIN(pc + WINDOW_SIZE, blob->code_end);
		hotspot_read_in_blob(search->process, blob, pc, search->window,
				     search->window_end - pc);
	}
	return (struct code){search->window + (pc - search->window_start), 0,
			     search->window_end - pc, pc};
}

/* If the code there only gives the method up to the interpreter, the scope of its check; or 0. */
static uint32_t trap_scope(struct flow_search *search, uint64_t pc)
{
	struct x86_instruction next = {.size = 1};

	for (int i = 0; i < TRAP_INSTRUCTIONS_MAX && next.size && next.flow == X86_NEXT; i++) {
		struct code code = code_at(search, pc);

		next = x86_decode(code.at, code.after, pc);
		pc += next.size;
	}

	const struct code_blob *callee = next.flow == X86_CALL && next.target
						 ? hotspot_blob_at(search->process, next.target)
						 : NULL;

	return callee && callee->kind == BLOB_DEOPTIMIZER
		       ? hotspot_pc_desc(search->process, search->blob, pc).scope
		       : 0;
}

/* A call's PcDesc is at its end, and a poll's at its start. */
static bool ends_at_record(struct flow_search *search, const struct code *code,
			   const struct x86_instruction *instruction)
{
	uint64_t after = code->address + instruction->size;
	struct pc_desc record = {0};

	if (instruction->flow == X86_BRANCH && !search->passes_checks) {
		record.scope = trap_scope(search, instruction->target);
		record.is_exact = record.scope;
	} else if (instruction->flow == X86_CALL) {
		record = hotspot_pc_desc(search->process, search->blob, after);
	} else if (hotspot_may_be_poll(code)) {
		record = hotspot_pc_desc(search->process, search->blob, code->address);
	}
	if (record.is_exact)
		add_record(&search->found,
			   (struct next_record){record.scope, instruction->flow == X86_NEXT,
						code->address, after});
	return record.is_exact;
}

static void follow(struct flow_search *search, uint64_t pc)
{
	for (;;) {
		struct code code = code_at(search, pc);
		struct x86_instruction instruction = x86_decode(code.at, code.after, pc);

		if (!instruction.size || instruction.flow == X86_RETURN ||
		    search->instructions++ > INSTRUCTIONS_MAX) {
			search->found.may_leave = true;
			return;
		}
		if (instruction.flow == X86_TRAP || ends_at_record(search, &code, &instruction))
			return;
		pc += instruction.size;
		if (instruction.flow == X86_BRANCH)
			add_start(search, pc);
		if (instruction.flow == X86_BRANCH || instruction.flow == X86_JUMP) {
			add_start(search, instruction.target);
			return;
		}
		search->reached_goal |= pc == search->goal;
	}
}

struct next_records hotspot_next_records(struct hotspot_process *process,
					 const struct code_blob *blob, uint64_t pc)
{
	struct flow_search search = {process, blob, pc, .starts = {pc}, .start_count = 1};

	for (size_t i = 0; i < search.start_count; i++)
		follow(&search, search.starts[i]);
	search.found.may_repeat = search.reached_goal;
	return search.found;
}

bool hotspot_leads_to(struct hotspot_process *process, const struct code_blob *blob, uint64_t from,
		      uint64_t to)
{
	struct flow_search search = {process, blob, to, .passes_checks = true};

	add_start(&search, from);
	for (size_t i = 0; i < search.start_count && !search.reached_goal; i++)
		follow(&search, search.starts[i]);
	return search.reached_goal;
}
