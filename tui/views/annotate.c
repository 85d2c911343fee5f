/* One function's lines, each of which expands into its instructions; or its assembly in order. */
#include <inttypes.h>

#include "tui/state/ui.h"
#include "tui/views/annotate_state.h"
#include "tui/widgets/name_fit.h"

#define NUMBER_WIDTH 6
#define MNEMONIC_WIDTH 10

enum {
	ROW_LINE,
	ROW_INSTRUCTION,
	ROW_PLACE
};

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

static struct row instruction_row(struct ui *ui, const struct annotated_instruction *instruction)
{
	autofree char *target = name_shorten(instruction->target_name ?: "", MAX(COLS - 56, 30));
	autofree char *text = xasprintf("%-*s %s", MNEMONIC_WIDTH - 1, instruction->code.mnemonic,
					*target ? target : instruction->code.operands);

	return (struct row){.key = instruction_key(instruction->library, instruction->code.offset),
			    .text = arena_strdup(&ui->row_arena, text),
			    .item = instruction,
			    .kind = ROW_INSTRUCTION};
}

static void add_place(struct ui *ui, const char *text, const struct annotated_line *line)
{
	vec_push(&ui->rows, (struct row){.key = hash_word(ui->rows.count) | 1,
					 .text = arena_strdup(&ui->row_arena, text),
					 .item = line,
					 .kind = ROW_PLACE});
}

static void build_assembly(struct ui *ui, const struct annotation *annotation)
{
	cleanup(map_free) struct map lines = {0};
	const struct annotated_line *previous = NULL;
	uint64_t next_offset = annotation->instructions.items[0].code.offset;

	vec_each(line, &annotation->lines)
		map_put_pointer(&lines, line_key(line->file, line->number), line);
	vec_each(instruction, &annotation->instructions) {
		const struct annotated_line *line =
			map_get_pointer(&lines, line_key(instruction->file, instruction->line));

		if (instruction->code.offset != next_offset)
			add_place(ui, "…", NULL);
		if (line && line != previous && line->text)
			add_place(ui, line->text + strspn(line->text, " "), line);
		previous = line;
		next_offset = instruction->code.offset + instruction->code.size;
		vec_push(&ui->rows, instruction_row(ui, instruction));
	}
}

static void add_instructions_of(struct ui *ui, const struct annotation *annotation,
				const struct annotated_line *line)
{
	vec_each(instruction, &annotation->instructions)
		if (instruction->line == line->number && same_text(instruction->file, line->file))
			list_add_child(ui, instruction_row(ui, instruction), false);
}

static void build_source(struct ui *ui, const struct annotation *annotation)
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
			add_place(ui, line->file, NULL);
		else if (line->text && line->number != previous->number + 1)
			add_place(ui, "…", NULL);
		previous = line;
		if (!map_get(&with_code, row.key))
			vec_push(&ui->rows, row);
		else if (list_add_parent(ui, row, false))
			add_instructions_of(ui, annotation, line);
	}
}

static void select_hottest(struct ui *ui)
{
	struct list *list = ui_list(ui);
	size_t best = 0;
	uint64_t greatest = 0;

	vec_each(row, &ui->rows) {
		if (weight_of(row) && !row->depth && weight_of(row)->total > greatest) {
			greatest = weight_of(row)->total;
			best = (size_t)(row - ui->rows.items);
		}
	}
	list_select(ui, best);
	list->top = best - MIN(best, (size_t)ui->body.height / 2);
}

static void build(struct ui *ui)
{
	struct annotating *annotating = ui->annotating;

	if (!annotating->shown)
		return;
	if (annotating_shows_assembly(annotating))
		build_assembly(ui, annotating->shown);
	else
		build_source(ui, annotating->shown);
	if (annotating->seeks_hottest && ui->rows.count) {
		select_hottest(ui);
		annotating->seeks_hottest = annotating->shown->provisional;
	}
}

static void draw_heading(struct ui *ui, struct pen *pen)
{
	const struct annotation *annotation = ui->annotating->shown;
	const struct function *function = snapshot_find(ui->snapshot, annotation->function);
	autofree char *name = name_shorten(annotation->name, MAX(COLS - 40, 12));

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
	uint64_t all = ui->annotating->shown->total;
	struct pen self = pen_take(pen, COLS >= 60 ? SHARE_WIDTH : 0);
	struct pen total = pen_take(pen, SHARE_WIDTH + 1),
		   bar = pen_take(pen, COLS >= 100 ? 11 : 0);

	if (!weight || !weight->total)
		return;
	pen_share(&self, tasks_share(weight->self, all));
	pen_share(&total, tasks_share(weight->total, all));
	pen_bar(&bar, STYLE_BAR, 10, tasks_share(weight->total, all) / 100);
}

static void draw_number(uint32_t number, struct pen *pen)
{
	pen_printf(pen, STYLE_FAINT, "%*u ", NUMBER_WIDTH - 1, number);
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
	pen_found(pen, instruction->target_name ? STYLE_LIBRARY : style, row->text);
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
		draw_number(line->number, pen);
	if (row->kind == ROW_PLACE) {
		pen_found(pen, line ? STYLE_GOOD : STYLE_LIBRARY, row->text);
		return;
	}
	pen_text(pen, STYLE_FAINT, !row->can_expand ? "  " : row->expanded ? "▾ " : "▸ ");
	pen_found(pen, weight_of(row)->total ? STYLE_STRONG : STYLE_QUIET, row->text);
}

/* What was sampled under it, which sees through a PLT or a pointer; or else what it names. */
static const struct function *callee_of(const struct ui *ui, const struct row *row)
{
	const struct annotated_instruction *instruction = row->item;
	const struct spot_weight *weight = weight_of(row);

	/* A stray interrupt is a callee too, but not one that the user means. */
	if (weight && weight->callee && weight->callee_total >= weight->total / 10)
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
	const char *warning = ui->annotating->shown->warning;
	const struct annotated_instruction *instruction = row->item;
	const struct function *callee = callee_of(ui, row);

	if (row->kind == ROW_INSTRUCTION && instruction->file)
		pen_printf(pen, STYLE_ACCENT, "%s:%u  ", path_basename(instruction->file),
			   instruction->line);
	if (callee) {
		autofree char *name = name_shorten(callee->name, COLS / (warning ? 4 : 2));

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
	bool is_instruction = row->kind == ROW_INSTRUCTION;

	list_select(ui, ui_list(ui)->cursor);
	if (is_instruction && instruction->code.target && !instruction->target_name) {
		ui_list(ui)->selected =
			instruction_key(instruction->library, instruction->code.target);
		ui->annotating->is_turned ^= !annotating_shows_assembly(ui->annotating);
		ui->rows_are_stale = true;
	} else if (callee) {
		annotating_enter(ui, callee->id);
	} else if (is_instruction && instruction->target_name) {
		ui_flash(ui, STYLE_WARM, "%s has no samples", instruction->target_name);
	} else if (row->can_expand) {
		list_fold(ui, row->expanded ? ACTION_COLLAPSE : ACTION_EXPAND);
	}
}

static bool act(struct ui *ui, enum action action)
{
	struct annotating *annotating = ui->annotating;

	annotating->seeks_hottest &= !ui->rows.count;
	if (action == ACTION_UNDO || action == ACTION_ANNOTATE) {
		annotating_leave(ui);
	} else if (action == ACTION_DIRECTION) {
		annotating->is_turned = !annotating->is_turned;
		annotating->seeks_hottest = ui->rows_are_stale = true;
	} else if (action == ACTION_EXPAND_HOTTEST && ui->rows.count) {
		select_hottest(ui);
		return false;
	} else if (action == ACTION_ZOOM && ui->rows.count) {
		follow(ui, ui_selected(ui));
	} else {
		return false;
	}
	return true;
}

/* A zoom on the same function drops none of its samples, and would hide its share of the whole. */
static void extend_query(struct ui *ui, struct query *query)
{
	if (query->through == vec_last(&ui->annotating->trail).function)
		query->through = 0;
}

const struct view annotate_view = {
	.name = "Annotate",
	.filter = FILTER_ROWS,
	.extend_query = extend_query,
	.build = build,
	.draw_heading = draw_heading,
	.draw_row = draw_row,
	.describe = describe,
	.act = act,
};
