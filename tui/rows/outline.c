#include "tui/rows/outline.h"

#include "core/profile/query/waits/wait_reasons.h"

/* A chain of single callers or callees expands automatically, up to this depth. */
#define LONGEST_CHAIN 250
#define SMALLEST_UNFOLDED_SHARE 0.1
#define CALLS_COMPARED_MAX 1000

struct pending {
	struct row row;
	bool is_hottest; /* it is on the path that UNFOLD_HOTTEST opens */
};

typedef VEC(struct pending) pending_rows;
typedef VEC(uint64_t) key_path;

struct branch *outline_branch(struct ui *ui, const struct function *function,
			      enum direction direction)
{
	uint64_t key = pair_key((uint32_t)(function - ui->snapshot->functions.items), direction);
	struct branch *branch = map_get_pointer(&ui->cache.branches, key);

	if (!branch) {
		branch = branch_create(ui->snapshot, function, direction);
		map_put_pointer(&ui->cache.branches, key, branch);
	}
	return branch;
}

static void queue_children(const struct pending *parent, struct branch *branch,
			   enum direction direction, pending_rows *queue)
{
	const struct row *above = &parent->row;
	size_t count;
	struct branch *children = branch_children(branch, &count);
	bool same_column = count == 1 && above->indent;

	vec_reserve(queue, queue->count + count);
	for (size_t i = count; i-- > 0;) {
		struct row row = {
			.key = outline_child_key(above->key, children[i].function->id,
						 children[i].line),
			.text = children[i].function->name,
			.function = children[i].function,
			.item = &children[i],
			.kind = direction,
			.number = count == 1 && children[i].total[0] >= branch->total[0] / 2,
			.depth = above->depth + 1,
			.indent = above->indent + !same_column,
			.guides =
				same_column ? above->guides : above->guides << 1 | (i + 1 < count),
			.is_only_child = same_column,
			.can_expand = children[i].has_children,
		};

		vec_push(queue, (struct pending){row, parent->is_hottest && i == 0});
	}
}

static bool starts_hottest(const struct list *list, const struct row *row)
{
	return list->unfolding == UNFOLD_HOTTEST && row->key == list->selected;
}

static bool is_expanded(struct ui *ui, const struct pending *pending, double open_share)
{
	const struct row *row = &pending->row;
	const struct branch *branch = row->item;
	struct list *list = ui_list(ui);
	double share = snapshot_share(ui->snapshot, 0, branch->total[0]);
	bool continues_chain = row->number; /* an only child, with most of the weight */

	if (!row->can_expand)
		return false;
	if (pending->is_hottest || (list_unfolds_all(list) && share >= SMALLEST_UNFOLDED_SHARE))
		list_set_expanded(list, row->key, true);
	return list_is_expanded(
		list, row->key,
		row->depth % LONGEST_CHAIN &&
			(continues_chain || (share >= open_share && !list->all_collapsed)));
}

/* Iterative, since a tree can be as deep as the deepest sampled stack. */
void outline_add_children(struct ui *ui, struct branch *branch, enum direction direction,
			  double open_share)
{
	autovec pending_rows queue = {0};
	struct pending next = {vec_last(&ui_list(ui)->rows)};

	next.is_hottest = starts_hottest(ui_list(ui), &next.row);
	queue_children(&next, branch, direction, &queue);
	while (queue.count) {
		next = queue.items[--queue.count];
		next.is_hottest |= starts_hottest(ui_list(ui), &next.row);
		next.row.expanded = is_expanded(ui, &next, open_share);
		list_add(ui_list(ui), next.row);
		if (next.row.expanded)
			queue_children(&next, (struct branch *)next.row.item, direction, &queue);
	}
}

void outline_draw_name(struct ui *ui, const struct row *row, bool labelled, struct pen *pen)
{
	const struct branch *branch = row->item;
	bool to_callers = row->kind == TO_CALLERS;

	/* A sole caller has the same waits as the row above it. */
	bool is_sole_caller = to_callers && (row->is_only_child || row->number);
	autofree char *reason = is_sole_caller ? NULL : reason_of_branch(ui->snapshot, branch);

	draw_origin(ui, row->function, reason, pen);
	list_draw_guides(ui_list(ui), row, pen);
	if (labelled && pen_room(pen) > 20)
		pen_text(pen, STYLE_QUIET,
			 row->function->is_root ? "in "
			 : !to_callers		? "calls "
			 : branch->inlined	? "inlined in "
						: "called by ");

	autofree char *place = NULL;

	if (branch->line && branch->file &&
	    pen_room(pen) >= 32 + text_width(path_basename(branch->file)))
		place = xasprintf(" at %s:%u", path_basename(branch->file), branch->line);
	else
		place = branch->line ? xasprintf(" line %u", branch->line) : xstrdup("");

	int kept = pen_room(pen) > 20 ? text_width(place) : 0;

	pen->limit -= kept;
	draw_function_name(row->function, branch->inlined && !to_callers, pen);
	pen->limit += kept;
	pen_text(pen, STYLE_QUIET, place);
}

const struct function *outline_root(const struct ui *ui)
{
	function_id zoom = filters_zoomed_function(ui);

	if (zoom)
		return snapshot_find(ui->snapshot, zoom);
	return ui->snapshot->columns[0].samples ? ui->snapshot->functions.items : NULL;
}

struct row outline_root_row(struct ui *ui, const struct function *root)
{
	return (struct row){.key = root->id | 1,
			    .text = root->name,
			    .function = root,
			    .item = outline_branch(ui, root, TO_CALLEES),
			    .kind = TO_CALLEES};
}

/* The keys of the rows from the root down to a node; none if the node is not under the root. */
static void trace_keys(const struct snapshot *snapshot, const struct function *root, uint32_t node,
		       key_path *keys)
{
	size_t length = 0;

	keys->count = 0;
	for (;; node = snapshot->nodes.items[node].parent) {
		vec_push(keys, node_function(snapshot, node)->id);
		if (node_function(snapshot, node) == root)
			length = keys->count;
		if (node == ROOT_NODE)
			break;
	}
	keys->count = length;
	for (size_t i = length; i-- > 0;)
		keys->items[i] = i + 1 == length
					 ? keys->items[i] | 1
					 : outline_child_key(keys->items[i + 1], keys->items[i], 0);
}

uint64_t outline_reveal(struct ui *ui, const struct function *function, uint64_t preferred_key)
{
	const struct function *root = outline_root(ui);
	const struct snapshot *snapshot = ui->snapshot;
	autovec key_path keys = {0};
	uint32_t best = function->first_node, compared = 0;

	for (uint32_t at = best; at; at = snapshot->nodes.items[at].next_of_function) {
		if (node_total(snapshot, at, 0) > node_total(snapshot, best, 0))
			best = at;
		if (compared++ >= CALLS_COMPARED_MAX)
			continue;
		trace_keys(snapshot, root, at, &keys);
		if (keys.count && keys.items[0] == preferred_key) {
			best = at;
			break;
		}
	}
	trace_keys(snapshot, root, best, &keys);
	for (size_t i = 1; i < keys.count; i++)
		list_set_expanded(ui_list(ui), keys.items[i], true);
	return keys.count ? keys.items[0] : 0;
}
