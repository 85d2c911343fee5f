#include "tui/rows/waker_rows.h"

#include "core/profile/query/waits/waker_list.h"

#define WAKERS_MAX 100

/* Apart from the kinds of the views that hold these rows. `item` is always the waker. */
enum {
	ROW_WAKER = 100,
	ROW_CAPTURE,
	ROW_FRAME,
};

bool has_waker_rows(const struct ui *ui, const struct function *function)
{
	const struct wait_summary *waits = &ui->snapshot->waits;

	return ui->filters.query.wakers && waits->wakers && waits->column == 0 &&
	       function->total[waits->waiting];
}

bool is_waker_row(const struct row *row)
{
	return row && row->kind >= ROW_WAKER;
}

static void add_path(struct list *list, const struct waker_row *waker)
{
	struct row row = vec_last(&list->rows);
	uint64_t parent = row.key;

	row.depth++;
	row.is_only_child = true;
	row.can_expand = row.expanded = false;
	if (waker->capture) {
		row.key = hash_text(parent, waker->capture) | 1;
		row.text = waker->capture;
		row.kind = ROW_CAPTURE;
		list_add(list, row);
	}
	row.kind = ROW_FRAME;
	for (row.number = 0; row.number < waker->path->count; row.number++) {
		row.key = hash_combine(parent, row.number) | 1;
		row.text = waker->path->frames[row.number].name;
		list_add(list, row);
	}
}

void add_waker_rows(struct ui *ui, const struct function *function)
{
	struct list *list = ui_list(ui);
	struct row parent = vec_last(&list->rows);
	autovec waker_rows wakers = wakers_of_function(ui->snapshot, function, &list->arena);
	size_t count = MIN(wakers.count, WAKERS_MAX);

	for (size_t i = 0; i < count; i++) {
		struct waker_row *waker = arena_alloc(&list->arena, sizeof(*waker));
		autofree char *title = waker_title(&wakers.items[i]);
		struct row row = {.key = hash_combine(parent.key, wakers.items[i].key) | 1,
				  .text = arena_strdup(&list->arena, title),
				  .item = waker,
				  .kind = ROW_WAKER,
				  .depth = parent.depth + 1,
				  .indent = parent.indent + 1,
				  .guides = parent.guides << 1 | (i + 1 < count)};

		*waker = wakers.items[i];
		if (!waker->path->count && !waker->capture)
			list_add(list, row);
		else if (list_add_parent(list, row, i == 0 && waker->tid))
			add_path(list, waker);
	}
}

static void draw_frame(const struct waker_row *waker, uint32_t depth, struct pen *pen)
{
	const struct waker_frame *frame = &waker->path->frames[depth];

	if (depth && pen_room(pen) > 20)
		pen_text(pen, STYLE_QUIET, "called by ");
	draw_function_name(&(struct function){.name = frame->name, .kind = frame->kind}, false,
			   pen);
}

void draw_waker_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct waker_row *waker = row->item;
	uint64_t weights[COLUMNS_MAX] = {0};

	weights[0] = row->kind == ROW_FRAME ? waker->path_weights[row->number] : waker->weight;
	weights[ui->snapshot->waits.waiting] = weights[0];
	figures_draw(ui,
		     (struct weights){.total = row->kind == ROW_CAPTURE ? NULL : weights,
				      .is_one_column = true},
		     pen);
	list_draw_guides(ui_list(ui), row, pen);
	if (row->kind == ROW_FRAME)
		draw_frame(waker, row->number, pen);
	else if (row->kind == ROW_CAPTURE)
		pen_searchable(pen, STYLE_SCRIPT, row->text);
	else
		pen_searchable(pen, waker->thread ? STYLE_ACCENT : STYLE_QUIET, row->text);
	if (row->kind == ROW_WAKER && !row->expanded && waker->capture)
		pen_printf(pen, STYLE_SCRIPT, " %s", waker->capture);
}

void describe_waker_row(const struct row *row, struct pen *pen)
{
	const struct waker_row *waker = row->item;

	if (!waker->mark) {
		pen_text(pen, STYLE_QUIET,
			 "Waits that have not ended, or came before the wakers started");
		return;
	}
	pen_text(pen, STYLE_STRONG, row->text);
	if (row->kind == ROW_FRAME)
		pen_printf(pen, STYLE_LIBRARY, "  %s", waker->path->frames[row->number].library);
	if (waker->tid)
		pen_printf(pen, STYLE_QUIET, "  Enter shows thread %u", waker->tid);
}

void zoom_to_waker(struct ui *ui)
{
	const struct waker_row *waker = ui_selected(ui)->item;

	if (!waker->tid) {
		ui_flash(ui, STYLE_WARM, "No thread is known for this row");
		return;
	}

	/* The thread may be missing from the rows only because a filter drops it. */
	struct filters *filters = filters_change(ui);

	filters_set_task(filters, 0, waker->tid);
	active_filter_remove(filters, ACTIVE_ZOOM);
	active_filter_remove(filters, ACTIVE_NO_IDLE);
	active_filter_remove(filters, ACTIVE_LONGER_THAN);
	active_filter_remove(filters, ACTIVE_WAKERS);
	ui_select_key(ui, 0);
}
