/*
 * An overlay with one function's lines, each of which expands into its instructions, or with its
 * assembly in order. Jobs on the profile's thread keep the annotation up to date.
 */
#include <inttypes.h>

#include "core/profile/annotate/annotation.h"
#include "tui/commands/navigation.h"
#include "tui/commands/save.h"
#include "tui/rows/figures.h"
#include "tui/views/view_table.h"
#include "tui/widgets/name_fit.h"
#include "tui/widgets/process_rows.h"

#define NUMBER_WIDTH 6
#define MNEMONIC_WIDTH 10
#define NAMES_RETRY (150 * MILLISECOND)

enum {
	ROW_LINE,
	ROW_INSTRUCTION,
	ROW_HEADING /* a file name, a gap, or a source line above its assembly */
};

struct annotated_call {
	function_id function;
	uint64_t selected; /* the row that a call was followed from */
};

struct annotate_state {
	VEC(struct annotated_call) calls; /* the functions entered; the last is on screen */
	struct annotation *shown;	  /* NULL until the first job finishes */
	bool toggled;	     /* the user left the default: source if there is any, else assembly */
	bool select_hottest; /* stays set until the user moves the cursor */
	uint64_t inputs;     /* a hash of the last job's inputs; 0 forces a job */
	uint64_t posted_at;
	bool busy;

	/* While `busy`, the profile's thread owns these. */
	struct annotator *annotator;
	struct query query;
	function_id function;
	struct annotation *result;
};

static struct annotate_state *state_of(const struct ui *ui)
{
	return ui_pane_of(ui, &annotate_view)->state;
}

/* The rows point into the annotation, so they are dropped with it. */
static void set_annotation(struct ui *ui, struct annotation *annotation)
{
	list_clear_rows(&ui_pane_of(ui, &annotate_view)->list);
	annotation_destroy(state_of(ui)->shown);
	state_of(ui)->shown = annotation;
	ui->rows_are_stale = true;
}

static void show_last_call(struct ui *ui)
{
	struct annotate_state *state = state_of(ui);
	struct list *list = ui_list(ui);

	set_annotation(ui, NULL);
	list->selected = vec_last(&state->calls).selected;
	list->cursor = list->top = 0;
	state->select_hottest = !list->selected;
	state->inputs = 0;
	ui_requery(ui);
}

static void enter(struct ui *ui)
{
	const struct function *function = ui_selected_frame(ui);
	struct annotate_state *state = state_of(ui);

	if (!function)
		return;
	ui_select(ui, ui_list(ui)->cursor);
	ui->overlay = ui_pane_of(ui, &annotate_view);
	list_free(&ui->overlay->list);
	if (!state->annotator) /* an earlier job may still be using it */
		state->annotator = annotator_create(ui->options->symfs);
	state->toggled = false;
	vec_push(&state->calls, (struct annotated_call){function->id});
	show_last_call(ui);
}

static void close_view(struct ui *ui)
{
	struct annotate_state *state = state_of(ui);

	/* Switching to a tab selects the annotated function there. */
	if (state->calls.count)
		ui->carried.function = vec_last(&state->calls).function;
	vec_free(&state->calls);
	set_annotation(ui, NULL);
	if (!state->busy)
		annotator_destroy(take(state->annotator));
	ui->overlay = NULL;
	ui_requery(ui);
}

static void run_job(struct profile *profile, void *context)
{
	struct annotate_state *state = context;

	state->result = annotator_run(state->annotator, profile, &state->query, state->function);
	query_free(&state->query);
}

static void finish_job(struct ui *ui, void *context)
{
	struct annotate_state *state = context;
	const char *warning = state->result->warning;
	bool is_new = !state->shown || !same_text(warning, state->shown->warning);

	state->busy = false;
	if (!state->calls.count)
		annotator_destroy(take(state->annotator));
	if (!state->calls.count || state->function != vec_last(&state->calls).function) {
		annotation_destroy(state->result);
		return;
	}

	/* The detail line shows the warning too, but cuts a long one. */
	if (warning && is_new && !state->result->provisional && text_width(warning) > COLS - 2)
		ui_flash(ui, STYLE_WARM, "%s", warning);
	set_annotation(ui, state->result);
}

/* Posts a job if the annotation is out of date. A provisional one is retried for more names. */
static bool update(struct ui *ui)
{
	struct annotate_state *state = state_of(ui);
	bool provisional = state->shown && state->shown->provisional;

	if (state->busy || !ui->snapshot)
		return provisional;

	/* Each job causes a new snapshot, so compare the contents and not the snapshots. */
	uint64_t hash = hash_combine(ui->query.generation, ui->snapshot->columns[0].weight);
	uint64_t inputs = hash_combine(hash, ui->snapshot->nodes.count) | 1;
	uint64_t age = clock_now() - state->posted_at;
	bool is_due = !state->inputs || ui->status.finished || ui->time.paused ||
		      age >= ui->query.refresh / 2;

	if ((inputs != state->inputs && is_due) ||
	    (provisional && !ui->time.paused && age >= NAMES_RETRY)) {
		ui_compose_query(ui, &state->query);
		state->function = vec_last(&state->calls).function;
		state->inputs = inputs;
		state->posted_at = clock_now();
		state->busy = true;
		ui_post_job(ui, (struct profile_job){run_job, state}, finish_job);
	}
	return provisional;
}

/* Whether instructions are listed in address order, and not under their lines. */
static bool shows_assembly(const struct annotate_state *state)
{
	const struct annotation *shown = state->shown;

	if (!shown || !shown->instructions.count)
		return false;
	return !shown->lines.count || state->toggled == annotation_has_source(shown);
}

static const char *direction_label(struct ui *ui)
{
	return shows_assembly(state_of(ui)) ? "Lines" : "Asm";
}

static struct empty_reason explain_empty(struct ui *ui)
{
	const struct annotation *shown = state_of(ui)->shown;

	if (!shown)
		return (struct empty_reason){"Working…", ""};
	return (struct empty_reason){ui->snapshot->columns[0].samples ? "Nothing to annotate"
								      : NULL,
				     shown->warning ?: ""};
}

static uint64_t line_key(const char *file, uint32_t number)
{
	return hash_text(number, file) | 1;
}

static uint64_t instruction_key(const char *library, uint64_t offset)
{
	return hash_text(offset, library) | 1;
}

static const struct spot_weight *weight_of(const struct row *row)
{
	if (row->kind == ROW_LINE)
		return &((const struct annotated_line *)row->item)->weight;
	if (row->kind == ROW_INSTRUCTION)
		return &((const struct annotated_instruction *)row->item)->weight;
	return NULL;
}

static struct row instruction_row(struct list *list,
				  const struct annotated_instruction *instruction)
{
	autofree char *target = name_shorten(instruction->target_name ?: "", MAX(COLS - 56, 30));
	autofree char *text = xasprintf("%-*s %s", MNEMONIC_WIDTH - 1, instruction->code.mnemonic,
					*target ? target : instruction->code.operands);

	return (struct row){.key = instruction_key(instruction->library, instruction->code.offset),
			    .text = arena_strdup(&list->arena, text),
			    .item = instruction,
			    .kind = ROW_INSTRUCTION};
}

static void add_heading(struct list *list, const char *text, const struct annotated_line *line)
{
	list_add(list, (struct row){.key = hash_word(list->rows.count) | 1,
				    .text = arena_strdup(&list->arena, text),
				    .item = line,
				    .kind = ROW_HEADING});
}

static void build_assembly(struct list *list, const struct annotation *annotation)
{
	const struct annotated_line *previous = NULL;
	uint64_t next_offset = annotation->instructions.items[0].code.offset;

	vec_each(instruction, &annotation->instructions) {
		const struct annotated_line *line = annotation_line_of(annotation, instruction);

		if (instruction->code.offset != next_offset)
			add_heading(list, "…", NULL);
		if (line && line != previous && line->text)
			add_heading(list, line->text + strspn(line->text, " "), line);
		previous = line;
		next_offset = instruction->code.offset + instruction->code.size;
		list_add(list, instruction_row(list, instruction));
	}
}

static void add_instructions_of(struct list *list, const struct annotation *annotation,
				const struct annotated_line *line)
{
	vec_each(instruction, &annotation->instructions)
		if (instruction->line == line->number && same_text(instruction->file, line->file))
			list_add_child(list, instruction_row(list, instruction), false);
}

static void build_source(struct list *list, const struct annotation *annotation)
{
	cleanup(map_free) struct map with_code = {0};
	const struct annotated_line *previous = NULL;

	vec_each(instruction, &annotation->instructions)
		map_put(&with_code, line_key(instruction->file, instruction->line), 1);
	vec_each(line, &annotation->lines) {
		struct row row = {.key = line_key(line->file, line->number),
				  .text = line->text ?: path_basename(line->file),
				  .item = line,
				  .kind = ROW_LINE};

		if (!line->text && !line->weight.total)
			continue;
		if (!previous || !same_text(previous->file, line->file))
			add_heading(list, line->file, NULL);
		else if (line->text && line->number != previous->number + 1)
			add_heading(list, "…", NULL);
		previous = line;
		if (!map_get(&with_code, row.key))
			list_add(list, row);
		else if (list_add_parent(list, row, false))
			add_instructions_of(list, annotation, line);
	}
}

static void select_hottest(struct ui *ui)
{
	struct list *list = ui_list(ui);
	size_t best = 0;
	uint64_t greatest = 0;

	vec_each(row, &list->rows) {
		if (weight_of(row) && !row->depth && weight_of(row)->total > greatest) {
			greatest = weight_of(row)->total;
			best = (size_t)(row - list->rows.items);
		}
	}
	ui_select(ui, best);
	list->top = best - MIN(best, (size_t)ui->body.height / 2);
}

static void build(struct ui *ui, struct list *list)
{
	struct annotate_state *state = state_of(ui);

	if (!state->shown)
		return;
	if (shows_assembly(state))
		build_assembly(list, state->shown);
	else
		build_source(list, state->shown);
	if (state->select_hottest && list->rows.count) {
		select_hottest(ui);
		state->select_hottest = state->shown->provisional;
	}
}

static int amount_width(const struct ui *ui)
{
	return ui->snapshot->columns[0].unit == UNIT_BYTES && COLS >= 70 ? 11 : 0;
}

static void draw_heading(struct ui *ui, struct pen *pen)
{
	const struct annotation *annotation = state_of(ui)->shown;
	const struct function *function = snapshot_find(ui->snapshot, annotation->function);
	int width = MAX(COLS - 40 - amount_width(ui), 12);
	autofree char *name =
		function ? function_label(function, width) : name_shorten(annotation->name, width);

	pen_right(pen, STYLE_STRONG, amount_width(ui),
		  snapshot_is_gauge(ui->snapshot) ? "HELD" : "BYTES");
	pen_right(pen, STYLE_STRONG, COLS >= 60 ? SHARE_WIDTH : 0, "SELF");
	pen_right(pen, STYLE_STRONG, SHARE_WIDTH, "TOTAL");
	pen_text(pen, STYLE_QUIET, " of ");
	pen_text(pen, STYLE_ACCENT, name);
	if (function)
		pen_printf(pen, STYLE_QUIET, ", which is %.1f%% of all",
			   snapshot_share(ui->snapshot, 0, function->total[0]));
}

static void draw_weight(const struct ui *ui, const struct spot_weight *weight, struct pen *pen)
{
	uint64_t all = state_of(ui)->shown->total;
	struct pen amount = pen_take(pen, amount_width(ui));
	struct pen self = pen_take(pen, COLS >= 60 ? SHARE_WIDTH : 0);
	struct pen total = pen_take(pen, SHARE_WIDTH + 1),
		   bar = pen_take(pen, COLS >= 100 ? 11 : 0);

	if (!weight || !weight->total)
		return;
	pen_right(&amount, STYLE_QUIET, amount_width(ui), figure_bytes(weight->total).text);
	pen_share(&self, percent_of(weight->self, all));
	pen_share(&total, percent_of(weight->total, all));
	pen_bar(&bar, STYLE_BAR, 10, percent_of(weight->total, all) / 100);
}

static void draw_instruction(const struct row *row, struct pen *pen)
{
	const struct annotated_instruction *instruction = row->item;
	const struct instruction *code = &instruction->code;
	enum style style = instruction->weight.total ? STYLE_PLAIN : STYLE_QUIET;
	bool is_local = code->target && !instruction->target_name;

	pen_skip(pen, row->depth ? NUMBER_WIDTH : 0);
	pen_text(pen, STYLE_FAINT, row->depth ? "│ " : "");
	if (COLS >= 60)
		pen_printf(pen, STYLE_FAINT, "%8" PRIx64 "  ", code->address);
	pen_searchable(pen, instruction->target_name ? STYLE_LIBRARY : style, row->text);
	if (is_local)
		pen_text(pen, STYLE_LIBRARY, code->target <= code->offset ? " ↑" : " ↓");
}

static void draw_row(struct ui *ui, const struct row *row, struct pen *pen)
{
	const struct annotated_line *line = row->item;

	draw_weight(ui, weight_of(row), pen);
	if (row->kind == ROW_INSTRUCTION) {
		draw_instruction(row, pen);
		return;
	}
	if (line)
		pen_printf(pen, STYLE_FAINT, "%*u ", NUMBER_WIDTH - 1, line->number);
	if (row->kind == ROW_HEADING) {
		pen_searchable(pen, line ? STYLE_GOOD : STYLE_LIBRARY, row->text);
		return;
	}
	pen_text(pen, STYLE_FAINT, !row->can_expand ? "  " : row->expanded ? "▾ " : "▸ ");
	pen_searchable(pen, weight_of(row)->total ? STYLE_STRONG : STYLE_QUIET, row->text);
}

/* Prefers the sampled callee, which resolves PLT and indirect calls, to the named target. */
static const struct function *callee_of(const struct ui *ui, const struct row *row)
{
	const struct annotated_instruction *instruction = row->item;
	const struct spot_weight *weight = weight_of(row);

	if (weight && spot_callee(weight))
		return snapshot_find(ui->snapshot, weight->callee);
	if (!weight || row->kind != ROW_INSTRUCTION || !instruction->target_name)
		return NULL;

	const char *name = instruction->target_name;
	size_t length = strlen(name) - (ends_with(name, "@plt") ? 4 : 0);

	vec_each(function, &ui->snapshot->functions)
		if (!function->is_root && strncmp(function->name, name, length) == 0 &&
		    !function->name[length])
			return function;
	return NULL;
}

static void describe(struct ui *ui, const struct row *row, struct pen *pen)
{
	const char *warning = state_of(ui)->shown->warning;
	const struct annotated_instruction *instruction = row->item;
	const struct function *callee = callee_of(ui, row);

	if (row->kind == ROW_INSTRUCTION && instruction->file)
		pen_printf(pen, STYLE_ACCENT, "%s:%u  ", path_basename(instruction->file),
			   instruction->line);
	if (callee) {
		autofree char *name = function_label(callee, COLS / (warning ? 4 : 2));

		pen_text(pen, STYLE_QUIET, "Enter follows ");
		pen_printf(pen, STYLE_STRONG, "%s  ", name);
	}
	if (warning)
		pen_text(pen, STYLE_WARM, warning);
	else if (row->can_expand && !row->expanded)
		pen_text(pen, STYLE_QUIET, "→ shows the line's instructions");
}

static void follow(struct ui *ui, const struct row *row)
{
	const struct annotated_instruction *instruction = row->item;
	const struct function *callee = callee_of(ui, row);
	struct annotate_state *state = state_of(ui);
	bool is_instruction = row->kind == ROW_INSTRUCTION;

	ui_select(ui, ui_list(ui)->cursor);
	if (is_instruction && instruction->code.target && !instruction->target_name) {
		ui_select_key(ui, instruction_key(instruction->library, instruction->code.target));
		state->toggled ^= !shows_assembly(state);
	} else if (callee) {
		vec_last(&state->calls).selected = row->key;
		vec_push(&state->calls, (struct annotated_call){callee->id});
		show_last_call(ui);
	} else if (is_instruction && instruction->target_name) {
		ui_flash(ui, STYLE_WARM, "%s has no samples", instruction->target_name);
	} else if (row->can_expand) {
		navigate_fold(ui, row->expanded ? ACTION_COLLAPSE : ACTION_EXPAND);
	}
}

static bool act(struct ui *ui, enum action action)
{
	struct annotate_state *state = state_of(ui);

	state->select_hottest &= !ui_list(ui)->rows.count;
	if (action == ACTION_UNDO || action == ACTION_ANNOTATE) {
		if (--state->calls.count)
			show_last_call(ui);
		else
			close_view(ui);
	} else if (action == ACTION_SAVE) {
		save_open_with(ui, vec_last(&state->calls).function);
	} else if (action == ACTION_DIRECTION) {
		state->toggled = !state->toggled;
		state->select_hottest = ui->rows_are_stale = true;
	} else if (action == ACTION_EXPAND_HOTTEST && ui_list(ui)->rows.count) {
		select_hottest(ui);
		return false;
	} else if (action == ACTION_ZOOM && ui_list(ui)->rows.count) {
		follow(ui, ui_selected(ui));
	} else {
		return false;
	}
	return true;
}

/* Ignore a zoom on this function: it drops none of its samples, but makes its share 100 %. */
static void extend_query(struct ui *ui, struct query *query)
{
	if (query->through == vec_last(&state_of(ui)->calls).function)
		query->through = 0;
}

const struct view annotate_view = {
	.filter = FILTER_ROWS,
	.state_size = sizeof(struct annotate_state),
	.enter = enter,
	.close = close_view,
	.update = update,
	.extend_query = extend_query,
	.build = build,
	.draw_heading = draw_heading,
	.draw_row = draw_row,
	.describe = describe,
	.act = act,
	.direction_label = direction_label,
	.explain_empty = explain_empty,
};
