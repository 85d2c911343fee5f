#include "core/runtime/v8/v8_maglev.h"

#include "symbols/code/x86_flow.h"

#define NO_DEOPT (-1)
#define SEARCH_INSTRUCTIONS_MAX 256

#define SAFEPOINTS_HEADER 16
#define SAFEPOINTS_MAX 65536

/* In the DeoptimizationData: its translations, and entries of three elements after the header. */
#define DATA_TRANSLATIONS 0
#define DATA_AFTER_INLINING 4
#define ENTRY_ELEMENTS 3
#define ENTRY_TRANSLATION 1
#define ENTRY_PC 2
#define DEOPT_EXIT_SIZE 4

#define OPERANDS_MAX 9
#define FIRST_CONTINUATION 2 /* the opcodes before it start an interpreted frame */

struct maglev_safepoint {
	uint64_t pc, trampoline; /* the second replaces the first in a deoptimised frame */
	int64_t deopt;
};

static uint64_t next_number(struct v8_process *process, uint64_t *address, size_t size)
{
	*address += size;
	return target_number(&process->stepped.memory, *address - size, size);
}

/* The table follows the instructions. Its header has the width of each of an entry's numbers. */
static struct maglev_safepoint find_safepoint(struct v8_process *process,
					      const struct v8_code *code, uint64_t pc)
{
	uint64_t at = code->end + process->layout.at.safepoint_count;
	uint64_t count = next_number(process, &at, 4), widths = next_number(process, &at, 4);
	size_t registers = widths >> 1 & 7, offset = widths >> 4 & 7, index = widths >> 7 & 7;

	at = code->end + SAFEPOINTS_HEADER;
	for (count = widths & 1 ? MIN(count, SAFEPOINTS_MAX) : 0; count--; at += 1 + registers) {
		struct maglev_safepoint entry = {code->start + next_number(process, &at, offset)};

		entry.deopt = (int64_t)next_number(process, &at, index) - 1;
		entry.trampoline = code->start + next_number(process, &at, offset) - 1;
		if (entry.pc == pc || entry.trampoline == pc)
			return entry;
	}
	return (struct maglev_safepoint){pc, .deopt = NO_DEOPT};
}

uint64_t v8_maglev_original_pc(struct v8_process *process, const struct v8_code *code, uint64_t pc)
{
	return find_safepoint(process, code, pc).pc;
}

static int32_t entry_member(struct v8_process *process, uint64_t data, uint64_t deopt,
			    unsigned member)
{
	return v8_small_integer(v8_element(process, data,
					   process->layout.at.data_inlining + DATA_AFTER_INLINING +
						   ENTRY_ELEMENTS * deopt + member));
}

/* A check jumps to its exit. The exits are in a row at the end of the code. */
static int64_t deopt_at_exit(struct v8_process *process, const struct v8_code *code, uint64_t data,
			     uint64_t target)
{
	uint64_t first = code->start + (uint32_t)entry_member(process, data, 0, ENTRY_PC);
	uint64_t deopt = (target - first) / DEOPT_EXIT_SIZE;

	return first > code->start && target >= first && target < code->end &&
			       code->start + (uint32_t)entry_member(process, data, deopt,
								    ENTRY_PC) ==
				       target
		       ? (int64_t)deopt
		       : NO_DEOPT;
}

static int64_t next_deopt(struct v8_process *process, const struct v8_code *code, uint64_t data,
			  uint64_t pc)
{
	int64_t deopt = NO_DEOPT;

	for (int i = 0; i < SEARCH_INSTRUCTIONS_MAX && deopt == NO_DEOPT && pc >= code->start &&
			pc < code->end;
	     i++) {
		uint8_t bytes[X86_INSTRUCTION_MAX];

		target_read(&process->stepped.memory, pc, bytes, sizeof(bytes));

		struct x86_instruction next = x86_decode(bytes, sizeof(bytes), pc);

		if (!next.size || next.flow == X86_RETURN || next.flow == X86_TRAP)
			break;
		pc = next.flow == X86_JUMP ? next.target : pc + next.size;
		if (next.flow == X86_CALL)
			deopt = find_safepoint(process, code, pc).deopt;
		else if (next.target)
			deopt = deopt_at_exit(process, code, data, next.target);
	}
	return deopt;
}

/* A translation is a list of operations. It may repeat runs from an earlier one, its basis. */
struct translation {
	const char *operand_counts;
	struct reader own, basis;
	uint64_t repeats_left;
};

struct operation {
	size_t opcode;
	uint64_t operands[OPERANDS_MAX]; /* a sign bit ends all but distances and repeats */
};

static struct operation read_operation(const char *operand_counts, struct reader *reader)
{
	struct operation operation = {reader_u8(reader)};

	for (int i = 0; operation.opcode < strlen(operand_counts) &&
			i < operand_counts[operation.opcode] - '0';
	     i++)
		operation.operands[i] = reader_uleb(reader);
	return operation;
}

/* The last opcode has a count of repeats as its operand. Higher ones are such counts. */
static struct operation next_operation(struct translation *translation)
{
	struct operation repeated =
		read_operation(translation->operand_counts, &translation->basis);
	size_t opcodes = strlen(translation->operand_counts);

	if (!translation->repeats_left) {
		struct operation own =
			read_operation(translation->operand_counts, &translation->own);

		if (own.opcode < opcodes - 1)
			return own;
		translation->repeats_left =
			own.opcode < opcodes ? own.operands[0] : own.opcode - opcodes;
	}
	translation->repeats_left--;
	return repeated;
}

/* Frames come outermost first, each with its offset and its function's index in the literals. */
static const struct script_scope *translated_scope(struct v8_process *process, uint64_t data,
						   struct reader bytes, size_t start)
{
	const struct v8_offsets *at = &process->layout.at;
	struct translation translation = {at->operand_counts, bytes, bytes};
	const struct script_scope *scope = NULL;

	reader_seek(&translation.own, start);

	/* It begins with the distance back to its basis, and its number of frames of all kinds. */
	struct operation begin = read_operation(at->operand_counts, &translation.own);
	uint64_t left = MIN(begin.operands[1] >> 1, INLINED_SCOPES_MAX);

	reader_seek(&translation.basis, start - begin.operands[0]);
	read_operation(at->operand_counts, &translation.basis);
	while (left && !translation.own.failed &&
	       !(translation.repeats_left && translation.basis.failed)) {
		struct operation operation = next_operation(&translation);

		left -= operation.opcode < at->frame_opcodes;
		if (operation.opcode >= FIRST_CONTINUATION)
			continue;

		int32_t offset =
			operation.operands[0] & 1 ? 0 : (int32_t)(operation.operands[0] >> 1);
		struct v8_function *function =
			v8_inlined_function(process, data, (int32_t)(operation.operands[1] >> 1));

		if (!function ||
		    (!scope && function != v8_inlined_function(process, data, OUTERMOST_FUNCTION)))
			return NULL;
		scope = v8_bytecode_scope(process, function, offset, scope);
	}
	return left ? NULL : scope;
}

const struct script_scope *v8_maglev_scope(struct v8_process *process, const struct v8_site *site)
{
	struct v8_code *code = site->code;
	uint64_t data = v8_field(process, code->object, process->layout.at.code_data);
	int64_t deopt = site->is_return ? find_safepoint(process, code, site->pc).deopt : NO_DEOPT;

	if (deopt == NO_DEOPT && site->frame.state == V8_FRAME_BUILT)
		deopt = next_deopt(process, code, data, site->pc);
	if (deopt == NO_DEOPT || !process->layout.at.operand_counts) {
		struct v8_function *function =
			v8_inlined_function(process, data, OUTERMOST_FUNCTION);

		return function ? v8_bytecode_scope(process, function, -1, NULL) : NULL;
	}

	autobuffer struct buffer bytes =
		v8_bytes(process, v8_element(process, data, DATA_TRANSLATIONS));

	return translated_scope(
		process, data, reader_over(bytes.data, bytes.size),
		(uint32_t)entry_member(process, data, (uint64_t)deopt, ENTRY_TRANSLATION));
}
