/* The heaviest stacks, as a debugger would print them: the innermost frame first. */
#include "tui/rows/figures.h"

#define LISTED_STACKS_MAX 200
#define EXPANDED_DEPTH_MAX 500

enum {
	ROW_STACK,
	ROW_FRAME,
	ROW_JOINED_FRAME
};

static void extend_query(struct ui *ui, struct query *query)
{
	(void)ui;
	query->backtraces = LISTED_STACKS_MAX;
}

static void add_frames(struct ui *ui, const struct backtrace *stack, uint64_t key)
{
	const struct snapshot *snapshot = ui->snapshot;
	struct row row = {.kind = ROW_FRAME};

	for (uint32_t at = stack->leaf; at; at = snapshot->nodes.items[at].parent, row.number++) {
		row.function = node_function(snapshot, at);
		if (row.function->is_root && !starts_with(row.function->name, CUT_PREFIX))
			break;
		if (at == stack->joined)
			row.kind = ROW_JOINED_FRAME;
		row.key = hash_combine(key, row.number) | 1;
		row.text = row.function->name;
		row.item = &snapshot->nodes.items[at];
		list_add_child(ui_list(ui), row, false);
	}
}

static void build(struct ui *ui, struct list *list)
{
	const struct snapshot *snapshot = ui->snapshot;

	vec_each(stack, &snapshot->backtraces) {
		struct row row = {
			.key = stack->status, .text = "", .item = stack, .kind = ROW_STACK};

		for (uint32_t at = stack->leaf; at; at = snapshot->nodes.items[at].parent) {
			const struct function *function = node_function(snapshot, at);

			row.key = hash_combine(row.key,
					       function->id + snapshot->nodes.items[at].line);
			row.number += !function->is_root;
			if (function->is_root)
				row.text = function->name;
		}
		row.key = hash_combine(row.key, stack->joined) | 1;
		if (list_add_parent(list, row, row.number <= EXPANDED_DEPTH_MAX))
			add_frames(ui, stack, row.key);
	}
}

static void draw_heading(struct ui *ui, struct pen *pen)
{
	pen_text(pen, STYLE_STRONG, "  TOTAL   STACK");
	if (ui->snapshot->backtraces.count >= LISTED_STACKS_MAX)
		pen_printf(pen, STYLE_QUIET, "  the %d heaviest; F9 saves them all",
			   LISTED_STACKS_MAX);
}

static void draw_stack(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct backtrace *stack = row->item;

	pen_share(pen, snapshot_share(ui->snapshot, 0, stack->weight));
	pen_skip(pen, 1);
	list_draw_guides(ui_list(ui), row, pen);
	if (!row->expanded) {
		draw_function_name(node_function(ui->snapshot, stack->leaf), false, pen);
		pen_text(pen, STYLE_QUIET, " in ");
	}
	pen_searchable(pen, STYLE_ACCENT, row->text);
	if (ui->snapshot->columns->event.is_uncounted)
		pen_printf(pen, STYLE_QUIET, "  %s",
			   figure_weight(ui->snapshot->columns, stack->weight).text);
	else
		pen_printf(pen, STYLE_QUIET, "  %s sample%s", figure_count(stack->samples).text,
			   plural(stack->samples));
	pen_printf(pen, STYLE_QUIET, ", %u deep, ", row->number);
	pen_printf(pen, stack_is_cut(stack->status) ? STYLE_WARM : STYLE_QUIET, "%s%s",
		   stack_is_cut(stack->status) ? "cut: " : "", stack_status_name(stack->status));
}

static void draw_frame(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct node *node = row->item;
	const char *file = ui->snapshot->files.items[node->file];
	autofree char *place =
		file ? xasprintf(" at %s:%u", COLS >= 160 ? file : path_basename(file), node->line)
		     : xstrdup("");

	pen_right(pen, STYLE_FAINT, COLS >= 60 ? SHARE_WIDTH + 3 : 0,
		  row->kind == ROW_JOINED_FRAME ? "joined   " : "");
	pen_printf(pen, STYLE_FAINT, "#%-3u", row->number);
	if (pen_room(pen) >= 50) {
		struct pen library = pen_take_end(pen, COLS >= 100 ? 24 : 14);

		pen_printf(&library, STYLE_LIBRARY, " %s", row->function->library_label);
	}

	int kept = MIN(text_width(place), pen_room(pen) / 2);

	pen->limit -= kept;
	draw_function_name(row->function, node->inlined, pen);
	pen->limit += kept;
	pen_text(pen, STYLE_QUIET, place);
}

static void draw_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	if (row->kind == ROW_STACK)
		draw_stack(ui, row, pen);
	else
		draw_frame(ui, row, pen);
}

static void describe(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct backtrace *stack = row->item;

	if (row->kind != ROW_STACK)
		describe_function(ui, row->function, pen);
	else
		pen_text(pen, STYLE_QUIET, stack_status_remedy(stack->status) ?: "");
}

const struct view stacks_view = {
	.name = "Stacks",
	.flags = VIEW_SHOWS_WAKERS | VIEW_SHOWS_REASONS | VIEW_WAKERS_IN_STACKS |
		 VIEW_REGROUPS_IN_PLACE | VIEW_BY_LINE,
	.extend_query = extend_query,
	.build = build,
	.draw_heading = draw_heading,
	.draw_row = draw_row,
	.describe = describe,
};
