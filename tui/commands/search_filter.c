#include "tui/commands/search_filter.h"

bool search_matches(const struct pattern *pattern, const struct row *row)
{
	if (row->function && row->text == row->function->name)
		return function_is_named(pattern, row->function);
	return row->text && pattern_matches(pattern, row->text);
}

bool function_is_named(const struct pattern *pattern, const struct function *function)
{
	return pattern_matches_name(pattern, function->name, function->aliases);
}

/* Expands the path to the heaviest match among the collapsed rows. */
static bool reveal_match(struct ui *ui)
{
	const struct function *best = NULL;

	if (!ui->snapshot || !(ui_view(ui)->flags & VIEW_SEARCH_EXPANDS))
		return false;
	vec_each(function, &ui->snapshot->functions)
		if ((!best || function->total[0] > best->total[0]) &&
		    function_is_named(ui->search, function))
			best = function;
	if (best)
		ui_select_key(ui, ui_view(ui)->reveal(ui, best, 0));
	return best;
}

static bool find_from(struct ui *ui, size_t start, bool forward)
{
	size_t count = ui_list(ui)->rows.count;

	for (size_t i = 0; i < count; i++) {
		size_t at = (forward ? start + i : start + count - i) % count;

		if (search_matches(ui->search, &ui_list(ui)->rows.items[at])) {
			ui_select(ui, at);
			return true;
		}
	}
	return reveal_match(ui);
}

static void search_changed(struct ui *ui, const char *text)
{
	pattern_destroy(take(ui->search));
	if (!*text)
		return;
	ui->search = pattern_create(text);
	if (!find_from(ui, 0, true))
		ui->dialog->warning = "no match in this view";
}

static void search_cancelled(struct ui *ui, uint64_t selected_before)
{
	pattern_destroy(take(ui->search));
	ui_list(ui)->selected = selected_before;
	list_find_selection(ui_list(ui));
}

void search_open(struct ui *ui, enum action action)
{
	static const struct prompt prompt = {{"Search", "Enter keeps, then n and N; Esc cancels"},
					     NULL,
					     search_changed,
					     search_cancelled};

	(void)action;
	pattern_destroy(take(ui->search));
	ui_open_dialog(ui, &prompt, NULL)->value = ui_list(ui)->selected;
}

void search_again(struct ui *ui, enum action action)
{
	bool forward = action == ACTION_NEXT_MATCH;
	size_t cursor = ui_list(ui)->cursor;

	if (!ui->search)
		search_open(ui, action);
	else if (!find_from(ui, forward ? cursor + 1 : cursor + ui_list(ui)->rows.count - 1,
			    forward))
		ui_flash(ui, STYLE_WARM, "No match in this view");
}

static char **filter_of(struct filters *filters, enum filter_target target)
{
	if (target == FILTER_THREADS)
		return &filters->query.comm;
	return target == FILTER_LIBRARIES ? &filters->query.dso : &filters->filter;
}

static void filter_changed(struct ui *ui, const char *text)
{
	enum filter_target target = ui_view(ui)->filter;

	filters_set_pattern(filter_of(&ui->filters, target), text);
	ui->filters.query.comm_or_cmdline |= target == FILTER_THREADS;
	ui_select_key(ui, 0);
	ui->query.changed |= target != FILTER_ROWS;
}

static void filter_cancelled(struct ui *ui, uint64_t value)
{
	(void)value;
	filters_undo(ui, ACTION_UNDO);
}

/* An unchanged filter leaves no undo step. */
static void filter_accepted(struct ui *ui, struct choice choice)
{
	enum filter_target target = ui_view(ui)->filter;

	if (same_text(*filter_of(&ui->filters, target),
		      *filter_of(&vec_last(&ui->undo).filters, target)))
		filter_cancelled(ui, choice.value);
}

/* clang-format off */
#define FILTER_PROMPT(title) \
	{{title, "Enter keeps; Esc cancels"}, filter_accepted, filter_changed, filter_cancelled}
/* clang-format on */

void filter_open(struct ui *ui, enum action action)
{
	static const struct prompt prompts[] = {
		[FILTER_STACKS] = FILTER_PROMPT("Filter stacks by function"),
		[FILTER_ROWS] = FILTER_PROMPT("Filter functions"),
		[FILTER_THREADS] = FILTER_PROMPT("Filter by name or command line"),
		[FILTER_LIBRARIES] = FILTER_PROMPT("Filter libraries"),
	};
	enum filter_target target = ui_view(ui)->filter;

	if (ui->pager || ui->overlay)
		search_open(ui, action);
	else
		ui_open_dialog(ui, &prompts[target], *filter_of(filters_change(ui), target));
}
