/* Backtraces as a debugger prints them, heaviest first. */
#include "core/format/report/writers.h"
#include "core/profile/query/grouping.h"

static void write_title(const struct snapshot *snapshot, const struct backtrace *backtrace,
			FILE *out)
{
	const struct column *column = snapshot->columns;
	uint32_t group = backtrace->leaf;

	while (snapshot->nodes.items[group].parent != ROOT_NODE)
		group = snapshot->nodes.items[group].parent;

	const struct function *root = node_function(snapshot, group);

	fprintf(out, "\n%.1f%%", snapshot_share(snapshot, 0, backtrace->weight));
	if (!column->event.is_uncounted)
		fprintf(out, ", %s sample%s", figure_count(backtrace->samples).text,
			plural(backtrace->samples));
	if (column->event.is_uncounted || column->unit != UNIT_EVENTS ||
	    backtrace->weight != backtrace->samples)
		fprintf(out, ", %s", figure_weight(column, backtrace->weight).text);
	if (group != ROOT_NODE && root->is_root && !starts_with(root->name, CUT_PREFIX))
		fprintf(out, ", in %s", root->name);
	fputc('\n', out);
}

static void write_frame(const struct snapshot *snapshot, uint32_t node, uint32_t number, FILE *out)
{
	const struct node *frame = &snapshot->nodes.items[node];
	const struct function *function = node_function(snapshot, node);
	const char *file = snapshot->files.items[frame->file];

	fprintf(out, "  #%-3u %s%s", number, function->name, frame->inlined ? " [inlined]" : "");
	if (file)
		fprintf(out, " at %s", file);
	if (file && frame->line)
		fprintf(out, ":%u", (unsigned)frame->line);
	if (*function->library && !(function->kind == CODE_SCRIPT && file))
		fprintf(out, " from %s", function->library);
	fputc('\n', out);
}

static void write_backtrace(const struct snapshot *snapshot, const struct backtrace *backtrace,
			    FILE *out)
{
	const char *remedy = stack_status_remedy(backtrace->status);
	bool join_pending = backtrace->status == STACK_JOINED;
	uint32_t number = 0;

	write_title(snapshot, backtrace, out);
	for (uint32_t node = backtrace->leaf;
	     node != ROOT_NODE && !node_function(snapshot, node)->is_root;
	     node = snapshot->nodes.items[node].parent) {
		if (join_pending && node == backtrace->joined) {
			fprintf(out, "  [joined here] %s\n", remedy);
			join_pending = false;
		}
		write_frame(snapshot, node, number++, out);
	}
	/* The query may have folded every joined frame away. */
	if (join_pending)
		fprintf(out, "  [joined] %s\n", remedy);
	if (stack_is_cut(backtrace->status))
		fprintf(out, "  " CUT_PREFIX "%s] %s\n", stack_status_name(backtrace->status),
			remedy);
}

void write_stacks(const struct snapshot *snapshot, FILE *out)
{
	size_t count = snapshot->backtraces.count,
	       shown = MIN(count, row_limit(snapshot, SIZE_MAX));

	write_heading(snapshot, out);
	for (size_t i = 0; i < shown; i++)
		write_backtrace(snapshot, &snapshot->backtraces.items[i], out);
	if (shown < count)
		fprintf(out, "\nThese are the heaviest %zu of %zu stacks.\n", shown, count);
}
