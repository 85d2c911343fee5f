/* One line a stack, as flame graph tools take it: "comm;outermost;...;leaf weight". */
#include <inttypes.h>

#include "core/format/folded/folded_script.h"
#include "core/format/report/writers.h"

static const char *suffix(const struct snapshot *snapshot, uint32_t node)
{
	enum code_kind kind = node_function(snapshot, node)->kind;

	if (kind == CODE_KERNEL)
		return "_[k]";
	if (snapshot->nodes.items[node].inlined)
		return "_[i]";
	return kind == CODE_JIT ? "_[j]" : "";
}

static void add_frame(const struct snapshot *snapshot, uint32_t node, struct buffer *line)
{
	const struct function *function = node_function(snapshot, node);
	const struct node *frame = &snapshot->nodes.items[node];
	size_t start = line->size;

	buffer_add_text(line, function->name);
	if (function->kind == CODE_SCRIPT && frame->file && frame->line)
		buffer_printf(line, " (%s:%u)", snapshot->files.items[frame->file],
			      (unsigned)frame->line);
	else if (function->kind == CODE_SCRIPT)
		folded_add_script_file(line, function->library_label, function->file);
	for (char *at = line->data + start; (at = strchr(at, ';'));)
		*at = ':';
	buffer_add_text(line, suffix(snapshot, node));
}

static uint64_t folded_weight(const struct snapshot *snapshot, uint32_t node)
{
	uint64_t weight = node_self(snapshot, node, 0);

	/* Waits are in microseconds, and at least 1 so that none is dropped. */
	if (weight && snapshot->columns[0].unit == UNIT_WAIT_TIME)
		return MAX(weight / MICROSECOND + (weight % MICROSECOND >= MICROSECOND / 2), 1);
	return weight;
}

void write_folded(const struct snapshot *snapshot, FILE *out)
{
	autofree struct tree_step *order = tree_in_order(snapshot);
	autovec VEC(size_t) ends = {0}; /* where the line ends at each depth */
	autobuffer struct buffer line = {0};

	if (folded_weight(snapshot, ROOT_NODE))
		fprintf(out, "[no stack] %" PRIu64 "\n", folded_weight(snapshot, ROOT_NODE));
	for (size_t i = 1; i < snapshot->nodes.count; i++) {
		struct tree_step step = order[i];
		uint64_t weight = folded_weight(snapshot, step.node);

		vec_extend(&ends, step.depth + 1);
		line.size = ends.items[step.depth - 1];
		if (step.depth > 1)
			buffer_add_byte(&line, ';');
		add_frame(snapshot, step.node, &line);
		ends.items[step.depth] = line.size;
		if (weight)
			fprintf(out, "%s %" PRIu64 "\n", line.data, weight);
	}
}
