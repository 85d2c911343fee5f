/* Libraries, each of which expands into its functions. */
#include "tui/rows/order.h"

static int compare_libraries(const void *left, const void *right, void *ui)
{
	const struct library_row *a = *(const struct library_row *const *)left;
	const struct library_row *b = *(const struct library_row *const *)right;
	const char *a_name = a->label, *b_name = b->label;

	return order_compare(ui, &(struct sortable){a_name, a_name, a->self, a->total},
			     &(struct sortable){b_name, b_name, b->self, b->total});
}

static void add_functions(struct ui *ui, const struct library_row *library)
{
	order_functions(ui);
	vec_each(listed, &ui->cache.sorted) {
		const struct function *function = *listed;
		struct row row = {
			.key = function->id, .text = function->name, .function = function};

		if (strcmp(function->library_label, library->label) == 0)
			list_add_child(ui_list(ui), row, false);
	}
	vec_last(&ui_list(ui)->rows).guides = 0;
}

static void build(struct ui *ui, struct list *list)
{
	const struct query *query = &ui->filters.query;
	struct pattern *filter = query->dso ? pattern_create(query->dso) : NULL;
	autovec VEC(const struct library_row *) libraries = {0};

	vec_each(library, &ui->snapshot->libraries)
		if (!filter ||
		    pattern_matches(filter, query_dso_subject(query, library->library.name,
							      library->identity)))
			vec_push(&libraries, library);
	pattern_destroy(filter);
	if (libraries.count)
		qsort_r(libraries.items, libraries.count, sizeof(*libraries.items),
			compare_libraries, ui);
	vec_each(library, &libraries) {
		const char *name = (*library)->label;
		struct row row = {.key = hash_text(1, (*library)->identity) | 1,
				  .text = *name ? name : "[unknown]",
				  .item = *library};

		if (list_add_parent(list, row, false))
			add_functions(ui, *library);
	}
}

static void draw_heading(struct ui *ui, struct pen *pen)
{
	figures_heading(ui, pen);
	pen_text(pen, STYLE_STRONG, "  LIBRARY");
}

static void draw_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct library_row *library = row->item;
	const struct function *function = row->function;

	figures_draw(ui,
		     library ? (struct weights){library->self, library->total}
			     : (struct weights){function->self, function->total},
		     pen);
	list_draw_guides(ui_list(ui), row, pen);
	if (!library) {
		draw_function_name(function, function->always_inlined, pen);
		return;
	}

	int start = pen->x;

	pen_searchable(pen, STYLE_LIBRARY, row->text);
	pen_skip(pen, MAX(start + 26 - pen->x, 2));
	if (library->library.path && library->library.path[0] == '/' &&
	    text_width(library->library.path) <= pen_room(pen))
		pen_text(pen, STYLE_QUIET, library->library.path);
}

static void describe(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct library_row *library = row->item;

	if (!library) {
		describe_function(ui, row->function, pen);
		return;
	}
	pen_text(pen, STYLE_STRONG, library->library.path ?: row->text);
	if (library->library.build_id)
		pen_printf(pen, STYLE_QUIET, "  build id %s", library->library.build_id);
}

static bool act(struct ui *ui, enum action action)
{
	const struct row *row = ui_selected(ui);
	const struct library_row *library = row ? row->item : NULL;

	if (action != ACTION_ZOOM || !library)
		return false;
	ui_select(ui, ui_list(ui)->cursor);
	filters_set_exact(&filters_change(ui)->query.dso, library_filter_text(library));
	filters_show_functions(ui);
	return true;
}

const struct view libraries_view = {
	.name = "Libraries",
	.flags = VIEW_SELF_COLUMN | VIEW_SORTED,
	.filter = FILTER_LIBRARIES,
	.build = build,
	.draw_heading = draw_heading,
	.draw_row = draw_row,
	.describe = describe,
	.act = act,
};
