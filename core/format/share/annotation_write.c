#include "core/format/share/annotation_write.h"

#include <inttypes.h>

#include "core/format/report/writers.h"
#include "core/profile/query/hot_lines.h"

#define HOT_ROWS 20
#define CONTEXT_ROWS 2
#define AMOUNT_WIDTH 10
#define WEIGHT_WIDTH (16 + AMOUNT_WIDTH)
#define MNEMONIC_WIDTH 9

/* A line or an instruction. */
struct listed_row {
	const struct spot_weight *weight;
	bool starts_run; /* it does not directly follow the row before it */
	bool is_shown;
};

struct annotation_table {
	const struct snapshot *snapshot;
	const struct annotation *annotation;
	struct column column; /* with the annotation's exponent */
	VEC(struct listed_row) rows;
	FILE *out;
};

char *qualified_function_name(const struct function *function)
{
	return *function->library_label
		       ? xasprintf("%s (%s)", function->name, function->library_label)
		       : xstrdup(function->name);
}

static void list_lines(struct annotation_table *table)
{
	const annotated_lines *lines = &table->annotation->lines;

	vec_each(line, lines) {
		bool follows = line > lines->items && line->text &&
			       line->number == line[-1].number + 1 &&
			       same_text(line->file, line[-1].file);

		vec_push(&table->rows, (struct listed_row){&line->weight, !follows});
	}
}

static void list_instructions(struct annotation_table *table)
{
	uint64_t next = 0;

	vec_each(instruction, &table->annotation->instructions) {
		vec_push(&table->rows, (struct listed_row){&instruction->weight,
							   instruction->code.offset != next});
		next = instruction->code.offset + instruction->code.size;
	}
}

static int heavier_row(const void *left, const void *right)
{
	const struct listed_row *const *a = left, *const *b = right;

	return COMPARE((*b)->weight->total, (*a)->weight->total) ?: COMPARE(*a, *b);
}

static void show_with_context(const struct annotation_table *table, struct listed_row *hot)
{
	const struct listed_row *last = &vec_last(&table->rows);

	hot->is_shown = true;
	for (struct listed_row *row = hot;
	     hot - row < CONTEXT_ROWS && row > table->rows.items && !row->starts_run; row--)
		row[-1].is_shown = true;
	for (struct listed_row *row = hot;
	     row - hot < CONTEXT_ROWS && row < last && !row[1].starts_run; row++)
		row[1].is_shown = true;
}

static void choose_rows(struct annotation_table *table)
{
	autovec VEC(struct listed_row *) sampled = {0};

	vec_each(row, &table->rows)
		if (row->weight->total)
			vec_push(&sampled, row);
	vec_sort(&sampled, heavier_row);
	sampled.count = MIN(sampled.count, row_limit(table->snapshot, HOT_ROWS));
	vec_each(row, &sampled)
		show_with_context(table, *row);
}

/* Whether something is left out between this row and the one that is shown before it. */
static bool follows_gap(const struct annotation_table *table, size_t position)
{
	return table->rows.items[position].starts_run || !position ||
	       !table->rows.items[position - 1].is_shown;
}

static void write_share(const struct annotation_table *table, uint64_t weight)
{
	double share = percent_of(weight, table->annotation->total);

	if (weight && share >= 0.05)
		fprintf(table->out, " %6.1f%%", share);
	else
		fprintf(table->out, " %7s", weight ? "<0.1%" : "-");
}

static void write_weight(const struct annotation_table *table, const struct spot_weight *weight)
{
	if (!weight || !weight->total) {
		fprintf(table->out, "%*s", WEIGHT_WIDTH + 1, "");
		return;
	}
	write_share(table, weight->self);
	write_share(table, weight->total);
	fputc(' ', table->out);
	write_amount(&table->column, weight->total, AMOUNT_WIDTH, table->out);
}

static void write_titles(const struct annotation_table *table, const char *rest)
{
	fprintf(table->out, "\n %7s %7s %*s  %s\n", "SELF", "TOTAL", AMOUNT_WIDTH,
		amount_title(&table->column), rest);
}

static void write_gap(const struct annotation_table *table)
{
	write_weight(table, NULL);
	fputs("  ...\n", table->out);
}

/* Ends a row with what it calls, unless that is `named` in it already. */
static void end_row(const struct annotation_table *table, const struct spot_weight *weight,
		    const char *named)
{
	function_id id = spot_callee(weight);
	const struct function *callee = id ? snapshot_find(table->snapshot, id) : NULL;

	if (callee && !strstr(named, callee->name))
		fprintf(table->out, "  -> %s", callee->name);
	fputc('\n', table->out);
}

/* Only a sampled line repeats its file's name, so that it stands out and can be quoted. */
static void write_line(const struct annotation_table *table, const struct annotated_line *line,
		       int digits)
{
	const char *name = path_basename(line->file), *text = line->text ?: "";
	int width = (int)strlen(name) + 1 + digits;
	autofree char *place = line->weight.total ? xasprintf("%s:%u", name, line->number)
						  : xasprintf("%u", line->number);

	write_weight(table, &line->weight);
	fprintf(table->out, "  %*s%s%s", width, place, *text ? "  " : "", text);
	end_row(table, &line->weight, text);
}

static void write_lines(const struct annotation_table *table)
{
	const annotated_lines *lines = &table->annotation->lines;
	const char *file = NULL;
	uint32_t highest = 0;

	vec_each(line, lines)
		highest = MAX(highest, line->number);
	for (size_t i = 0; i < table->rows.count; i++) {
		const struct annotated_line *line = &lines->items[i];

		if (!table->rows.items[i].is_shown || (!line->text && !line->weight.total))
			continue;
		if (!same_text(file, line->file))
			write_titles(table, line->file);
		else if (line->text && follows_gap(table, i))
			write_gap(table);
		file = line->file;
		write_line(table, line, snprintf(NULL, 0, "%u", highest));
	}
}

static void write_source_of(const struct annotation_table *table, const struct annotated_line *line)
{
	const char *text = line->text ? line->text + strspn(line->text, " ") : "";

	write_weight(table, NULL);
	fprintf(table->out, "  %s:%u%s%s\n", path_basename(line->file), line->number,
		*text ? "  " : "", text);
}

static void write_instruction(const struct annotation_table *table,
			      const struct annotated_instruction *instruction)
{
	const struct instruction *code = &instruction->code;
	const char *operands = instruction->target_name ?: code->operands;

	write_weight(table, &instruction->weight);
	fprintf(table->out, "  %8" PRIx64 "  %-*s%s%s", code->address,
		*operands ? MNEMONIC_WIDTH : 0, code->mnemonic, *operands ? " " : "", operands);
	end_row(table, &instruction->weight, operands);
}

static void write_instructions(const struct annotation_table *table)
{
	const struct annotation *annotation = table->annotation;
	const struct annotated_line *previous = NULL;
	const char *library = NULL;

	for (size_t i = 0; i < table->rows.count; i++) {
		const struct annotated_instruction *instruction =
			&annotation->instructions.items[i];

		if (!table->rows.items[i].is_shown)
			continue;

		const struct annotated_line *line = annotation_line_of(annotation, instruction);

		if (!same_text(library, instruction->library))
			write_titles(table, instruction->library);
		else if (follows_gap(table, i))
			write_gap(table);
		if (line && (line != previous || follows_gap(table, i)))
			write_source_of(table, line);
		library = instruction->library;
		previous = line;
		write_instruction(table, instruction);
	}
}

/* Accounts for the weight that no row has shown. */
static void write_rest(const struct annotation_table *table, const char *noun)
{
	struct spot_weight hidden = {0};
	struct spot_weight unplaced = {table->annotation->self, table->annotation->total};
	size_t count = 0;

	vec_each(row, &table->rows) {
		unplaced.self -= MIN(unplaced.self, row->weight->self);
		unplaced.total -= MIN(unplaced.total, row->weight->total);
		if (row->is_shown || !row->weight->total)
			continue;
		hidden.self += row->weight->self;
		hidden.total += row->weight->total;
		count++;
	}
	if (count) {
		write_weight(table, &hidden);
		fprintf(table->out, "  in %zu more %s%s; a higher --limit shows them\n", count,
			noun, plural(count));
	}
	if (unplaced.total && table->rows.count) {
		write_weight(table, &unplaced);
		fprintf(table->out, "  at no known %s\n", noun);
	}
}

static void write_function(const struct snapshot *snapshot, const struct function *function,
			   FILE *out)
{
	autofree char *name = qualified_function_name(function);
	const struct column *column = &snapshot->columns[0];

	fprintf(out, "\n%s%s\n", name, function->always_inlined ? ", inlined" : "");
	fprintf(out, "%.1f%% of all %s (%s) with what it calls, ",
		snapshot_share(snapshot, 0, function->total[0]), column->event.name,
		figure_weight(column, function->total[0]).text);
	if (function->self[0])
		fprintf(out, "%.1f%% (%s) in itself\n",
			snapshot_share(snapshot, 0, function->self[0]),
			figure_weight(column, function->self[0]).text);
	else
		fputs("none in itself\n", out);
}

void write_annotation(const struct snapshot *snapshot, const struct annotation *annotation,
		      bool assembly, FILE *out)
{
	const struct function *function = snapshot_find(snapshot, annotation->function);
	struct annotation_table table = {snapshot, annotation, snapshot->columns[0], .out = out};

	assembly =
		annotation->instructions.count && (assembly || !annotation_has_source(annotation));
	table.column.exponent = annotation->exponent;
	write_heading(snapshot, out);
	if (function)
		write_function(snapshot, function, out);
	if (annotation->self && leaves_have_no_line(snapshot, 0))
		fputs("Note: whole calls are charged to the function's entry; for its hot lines, "
		      "use -e cpu\n",
		      out);
	if (annotation->warning)
		fprintf(out, "Note: %s\n", annotation->warning);
	(assembly ? list_instructions : list_lines)(&table);
	choose_rows(&table);
	if (table.rows.count)
		fputs("The shares below are of this function's total.\n", out);
	(assembly ? write_instructions : write_lines)(&table);
	write_rest(&table, assembly ? "instruction" : "line");
	vec_free(&table.rows);
}
