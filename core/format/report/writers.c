#include "core/format/report/writers.h"

#include <math.h>

#define NAME_WIDTH 48
#define SMALL_DIVIDED_WEIGHT 10000000000

static int by_name_descending(const void *left, const void *right, void *context)
{
	const struct snapshot *snapshot = context;
	const struct node *nodes = snapshot->nodes.items;
	uint32_t a = ((const struct tree_step *)right)->node;
	uint32_t b = ((const struct tree_step *)left)->node;
	const struct function *first = node_function(snapshot, a);
	const struct function *second = node_function(snapshot, b);

	return strcmp(first->name, second->name) ?: COMPARE(first->id, second->id) 
		?: COMPARE(nodes[a].inlined, nodes[b].inlined) ?: COMPARE((int)nodes[a].line, (int)nodes[b].line);
}

struct tree_step *tree_in_order(const struct snapshot *snapshot)
{
	const struct node *nodes = snapshot->nodes.items;
	struct tree_step *order = xcalloc(snapshot->nodes.count, sizeof(*order)), *next = order;
	autovec VEC(struct tree_step) pending = {0};

	vec_push(&pending, (struct tree_step){ROOT_NODE, 0});
	while (pending.count) {
		struct tree_step step = pending.items[--pending.count];
		size_t first = pending.count;

		*next++ = step;
		for (uint32_t child = nodes[step.node].first_child; child;
		     child = nodes[child].next_sibling)
			vec_push(&pending, (struct tree_step){child, step.depth + 1});
		qsort_r(pending.items + first, pending.count - first, sizeof(step),
			by_name_descending, (void *)snapshot);
	}
	return order;
}

static struct figure figure_exact(enum event_unit unit, uint64_t value)
{
	if (unit == UNIT_EVENTS)
		return figure_count(value);
	return unit == UNIT_BYTES ? figure_bytes(value) : figure_duration(value);
}

static struct figure figure_rounded(const char *prefix, enum event_unit unit, double value)
{
	bool is_time = unit == UNIT_CPU_TIME || unit == UNIT_WAIT_TIME;
	const char *symbol = unit == UNIT_BYTES ? " B" : "";
	struct figure figure;

	snprintf(figure.text, sizeof(figure.text), "%s%.2e%s", prefix,
		 is_time ? value / (double)SECOND : value, is_time ? " s" : symbol);
	return figure;
}

struct figure figure_value(enum event_unit unit, double value)
{
	return value < (double)INT64_MAX ? figure_exact(unit, (uint64_t)(value + 0.5))
					 : figure_rounded("", unit, value);
}

struct figure figure_weight(const struct column *column, uint64_t weight)
{
	if (!column->exponent || !weight)
		return figure_exact(column->unit, weight);

	/* Divided weights are rounded up, so a small sum of them is only a bound. */
	return figure_rounded(weight < SMALL_DIVIDED_WEIGHT ? "<=" : "", column->unit,
			      column_value(column, weight));
}

struct figure figure_rate(enum event_unit unit, double rate)
{
	struct figure figure;

	/* A rare event must not round to nothing. */
	if ((unit == UNIT_EVENTS || unit == UNIT_BYTES) && rate < 9.95)
		snprintf(figure.text, sizeof(figure.text), "%.2g%s/s", rate,
			 unit == UNIT_BYTES ? " B" : "");
	else
		snprintf(figure.text, sizeof(figure.text), "%.28s/s",
			 figure_value(unit, rate).text);
	return figure;
}

static size_t count_characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

void write_amount(const struct column *column, uint64_t weight, int width, FILE *out)
{
	struct figure amount = figure_weight(column, weight);
	const char *text = weight ? amount.text : "-";

	fprintf(out, "%*s", width + (int)(strlen(text) - count_characters(text)), text);
}

static void describe_filter(const char *flag, const char *pattern, struct buffer *line)
{
	if (pattern) {
		autofree char *safe = text_sanitize(xstrdup(pattern));

		buffer_printf(line, ", %s %s", flag, safe);
	}
}

void describe_filters(const struct query *query, struct buffer *line)
{
	if (query->comm && query->comm_or_cmdline && query->no_cmdline)
		buffer_add_text(line,
				", some processes"); /* the pattern may quote a command line */
	else
		describe_filter("--comm", query->comm, line);
	describe_filter("--dso", query->dso, line);
	describe_filter("--focus", query->focus, line);
	describe_filter("--focus", query->filter, line);
	describe_filter("--hide", query->folding.hide, line);
	describe_filter("--ignore", query->ignore, line);
	if (query->ignored.count)
		buffer_printf(line, ", %zu ignored", query->ignored.count);
	if (query->no_idle)
		buffer_add_text(line, ", --no-idle");
	if (query->longer_than)
		buffer_printf(line, ", longer than %s", figure_duration(query->longer_than).text);
}

void describe_run(const struct snapshot *snapshot, struct buffer *line)
{
	buffer_add_text(line, snapshot->facts.title[0] ? snapshot->facts.title : "Profile");
	if (snapshot->to > snapshot->from)
		buffer_printf(line, ", %s", figure_duration(snapshot->to - snapshot->from).text);
	if (snapshot->to > snapshot->from && snapshot->from)
		buffer_printf(line, " from %.1f s", to_seconds(snapshot->from));
	describe_filters(&snapshot->query, line);
}

bool is_part_of_level(const struct snapshot *snapshot, uint32_t column)
{
	const struct column *shown = &snapshot->columns[column];

	return !shown->is_baseline &&
	       (shown->from > shown->event.opened || snapshot->to < snapshot->facts.duration);
}

void describe_level(const struct snapshot *snapshot, uint32_t column, struct buffer *line)
{
	uint64_t from = snapshot->columns[column].from, length = snapshot->query.window.length;

	if (!is_part_of_level(snapshot, column))
		buffer_add_text(line, "held");
	else if (snapshot->to < snapshot->facts.duration)
		buffer_printf(line, "allocated from %.1f to %.1f s and still held",
			      to_seconds(from), to_seconds(snapshot->to));
	else if (length && snapshot->to - from + SLICE_LENGTH > length &&
		 snapshot->to - from < length + SLICE_LENGTH)
		buffer_printf(line, "allocated in the last %g s and still held",
			      to_seconds(length));
	else
		buffer_printf(line, "allocated after %.1f s and still held", to_seconds(from));
}

const char *amount_title(const struct column *column)
{
	if (column->unit == UNIT_CPU_TIME || column->unit == UNIT_WAIT_TIME)
		return "TIME";
	if (column->unit != UNIT_BYTES)
		return "COUNT";
	return column->event.is_gauge ? "HELD" : "BYTES";
}

/* Whether its weight says more than its count of samples. */
static bool has_amount(const struct column *column)
{
	return column->event.is_gauge || column->event.is_uncounted ||
	       column->unit != UNIT_EVENTS || column->weight != column->samples;
}

void describe_event(const struct snapshot *snapshot, uint32_t column, struct buffer *line)
{
	const struct column *shown = &snapshot->columns[column];
	uint64_t open_time = shown->is_baseline ? snapshot->comparison.before.length
						: snapshot_open_time(snapshot, column);

	buffer_add_text(line, shown->event.name ?: "no event");
	if (shown->event.frequency)
		buffer_printf(line, " at %u Hz", shown->event.frequency);
	if (!shown->is_baseline && shown->from > snapshot->from)
		buffer_printf(line, " from %.1f s", to_seconds(shown->from));
	buffer_add_text(line, ": ");
	if (!shown->event.is_uncounted)
		buffer_printf(line, "%s sample%s%s", figure_count(shown->samples).text,
			      plural(shown->samples), has_amount(shown) ? ", " : "");
	if (has_amount(shown))
		buffer_printf(line, "%s %s", figure_weight(shown, shown->weight).text,
			      shown->event.is_gauge ? "" : "in all");
	if (shown->event.is_gauge)
		describe_level(snapshot, column, line);
	if (shown->unit == UNIT_CPU_TIME && open_time)
		buffer_printf(line, ", %.2f cores",
			      column_value(shown, shown->weight) / (double)open_time);
}

void describe_column(const struct snapshot *snapshot, uint32_t column, struct buffer *line)
{
	if (snapshot->columns[column].is_baseline)
		buffer_add_text(line, "baseline, ");
	describe_event(snapshot, column, line);
}

void describe_stacks(const struct snapshot *snapshot, struct buffer *line)
{
	const uint64_t *losses = snapshot->facts.losses;
	const uint64_t *parts = snapshot_status_parts(snapshot);
	uint64_t all = snapshot->columns[0].weight ?: snapshot->columns[0].samples;

	buffer_add_text(line, "stacks: ");
	for (enum stack_status status = 0; status < STACK_STATUS_COUNT; status++) {
		if (!parts[status])
			continue;

		double share = 100.0 * (double)parts[status] / (double)all;

		buffer_printf(line, stack_is_cut(status) ? "%s%.1f%% cut (%s), " : "%s%.1f%% %s, ",
			      share < 0.1 ? "<" : "", MAX(share, 0.1), stack_status_name(status));
	}
	buffer_printf(line, "%s lost", figure_count(losses[LOSS_KERNEL] + losses[LOSS_QUEUE]).text);
	if (losses[LOSS_THROTTLED])
		buffer_printf(line, ", throttled %s times",
			      figure_count(losses[LOSS_THROTTLED]).text);

	double missed = cpu_time_missed(&snapshot->facts.cpu_time);

	if (missed > 0)
		buffer_printf(line, ", %.0f%% of CPU time not sampled", missed);
}

void describe_scripts(const struct snapshot *snapshot, const char *before, struct buffer *line)
{
	const struct script_coverage *scripts = snapshot_script_parts(snapshot);
	uint64_t all = script_samples(scripts);
	const char *separator = "script frames: ";

	if (scripts->samples[SCRIPT_READ] == all)
		return;
	buffer_add_text(line, before);
	for (enum script_status status = SCRIPT_READ; status < SCRIPT_STATUS_COUNT; status++) {
		double share = 100.0 * (double)scripts->samples[status] / (double)all;

		if (!scripts->samples[status])
			continue;
		buffer_printf(line,
			      script_is_missing(status) ? "%s%s%.1f%% missing (%s)"
							: "%s%s%.1f%% %s",
			      separator, share < 0.1 ? "<" : "", MAX(share, 0.1),
			      script_status_name(status));
		separator = ", ";
	}
}

/* Adds lines on what the figures of waits leave out, and on idle threads. */
static void describe_waits(const struct snapshot *snapshot, struct buffer *lines)
{
	const struct wait_summary *waits = &snapshot->waits;

	if (waits->column == NO_COLUMN)
		return;

	double idle = snapshot_share(snapshot, waits->column, waits->of_idle);

	if (snapshot->query.no_idle)
		buffer_printf(lines, "\n%u idle thread%s left out", waits->idle_threads,
			      plural(waits->idle_threads));
	else if (idle >= LARGE_IDLE_SHARE &&
		 waits->of_idle < snapshot->columns[waits->column].weight)
		buffer_printf(
			lines,
			"\n%u idle thread%s: %.1f%% of the time; --no-idle leaves such threads out",
			waits->idle_threads, plural(waits->idle_threads), idle);
	if (snapshot_has_go_waits(snapshot))
		buffer_add_text(lines, "\n" GO_WAITS_NOTE);
}

void write_heading(const struct snapshot *snapshot, FILE *out)
{
	autobuffer struct buffer lines = {0};

	describe_run(snapshot, &lines);
	buffer_add_byte(&lines, '\n');
	for (uint32_t column = 0; column < snapshot->column_count; column++) {
		describe_column(snapshot, column, &lines);
		buffer_add_byte(&lines, '\n');
	}
	describe_stacks(snapshot, &lines);
	describe_scripts(snapshot, "\n", &lines);
	describe_usage(snapshot, &lines);
	describe_waits(snapshot, &lines);
	fprintf(out, "%s\n", buffer_text(&lines));
}

void write_name_and_library(const char *name, const char *library, FILE *out)
{
	size_t width = count_characters(name);

	if (*library)
		fprintf(out, "  %s%*s  %s\n", name, (int)(NAME_WIDTH - MIN(width, NAME_WIDTH)), "",
			library);
	else
		fprintf(out, "  %s\n", name);
}

char *library_and_line(const struct snapshot *snapshot, const char *library, struct hot_line line)
{
	if (!line.file || !snapshot_has_lines(snapshot))
		return xstrdup(library);
	return xasprintf("%-*s  %s:%u", LIBRARY_WIDTH, library, script_file_name(line.file),
			 line.line);
}

char *library_and_line_titles(const struct snapshot *snapshot)
{
	return snapshot_has_lines(snapshot) ? xasprintf("%-*s  HOT LINE", LIBRARY_WIDTH, "LIBRARY")
					    : xstrdup("LIBRARY");
}

void write_function_cells(const struct snapshot *snapshot, const struct function *function,
			  FILE *out)
{
	autofree char *origin = function ? library_and_line(snapshot, function->library_label,
							    function_hot_line(snapshot, function))
					 : library_and_line_titles(snapshot);

	write_name_and_library(function ? function->name : "FUNCTION", origin, out);
}
