#include "core/profile/query/hot_lines.h"

struct line_tally {
	struct map weights; /* by file and line */
	const struct node *heaviest;
	uint64_t most;
};

static void add_line(struct line_tally *tally, const struct node *node, uint64_t weight)
{
	uint64_t key = pair_key(node->file, node->line);
	uint64_t sum = add_saturating(map_get(&tally->weights, key), weight);

	if (!weight || !node->file || !node->line)
		return;
	map_put(&tally->weights, key, sum);
	if (sum > tally->most || (sum == tally->most && node->line < tally->heaviest->line)) {
		tally->most = sum;
		tally->heaviest = node;
	}
}

static struct hot_line take_heaviest(const struct snapshot *snapshot, struct line_tally *tally)
{
	map_free(&tally->weights);
	if (!tally->heaviest)
		return (struct hot_line){0};
	return (struct hot_line){snapshot->files.items[tally->heaviest->file],
				 tally->heaviest->line};
}

/* Columns have different units, and a baseline has another build's lines, so only one counts. */
static uint32_t first_column_of(const struct snapshot *snapshot, const uint64_t *weights)
{
	for (uint32_t column = 0; column < snapshot->column_count; column++)
		if (weights[column])
			return column;
	return 0;
}

bool leaves_have_no_line(const struct snapshot *snapshot, uint32_t column)
{
	const char *name = snapshot->columns[column].event.name ?: "";

	return starts_with(name, AROUND_PREFIX) || starts_with(name, CALLS_PREFIX);
}

struct hot_line function_hot_line(const struct snapshot *snapshot, const struct function *function)
{
	const struct node *nodes = snapshot->nodes.items;
	uint32_t column = first_column_of(snapshot, function->total);
	struct line_tally tally = {0};

	if (function->self[column] && leaves_have_no_line(snapshot, column))
		return (struct hot_line){0};
	for (uint32_t at = function->first_node; at; at = nodes[at].next_of_function)
		add_line(&tally, &nodes[at],
			 function->self[column] ? node_self(snapshot, at, column)
						: node_total(snapshot, at, column));
	return take_heaviest(snapshot, &tally);
}

struct hot_line branch_hot_line(const struct snapshot *snapshot, const struct branch *branch)
{
	uint32_t column = first_column_of(snapshot, branch->total);
	struct line_tally tally = {0};
	bool skips_leaves = leaves_have_no_line(snapshot, column);

	vec_each(part, &branch->parts)
		if (!skips_leaves || !node_self(snapshot, part->node, column))
			add_line(&tally, &snapshot->nodes.items[part->node],
				 branch_part_total(branch, *part, column));
	return take_heaviest(snapshot, &tally);
}
