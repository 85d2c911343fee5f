#include "tui/state/ui.h"
#include "tui/widgets/name_fit.h"
#include "tui/widgets/process_rows.h"

#define LONGEST_VALUE 32

/* The members of struct filters that make up one filter; NULL for those that it lacks. */
struct filter_fields {
	const char *name;
	char **pattern;
	size_t *count;
	bool *flag;
};

static struct filter_fields fields_of(struct filters *filters, enum active_filter filter)
{
	struct query *query = &filters->query;
	struct folding *folding = &query->folding;
	const struct filter_fields fields[ACTIVE_FILTER_COUNT] = {
		[ACTIVE_ZOOM] = {"zoom", &filters->zoom_name, &filters->zoom_path.count},
		[ACTIVE_FILTER] = {"filter", &filters->filter},
		[ACTIVE_PIDS] = {.count = &query->pids.count},
		[ACTIVE_TIDS] = {.count = &query->tids.count},
		[ACTIVE_COMM] = {"comm", &query->comm},
		[ACTIVE_DSO] = {"dso", &query->dso},
		[ACTIVE_CAPTURE] = {"capture", &query->label_value},
		[ACTIVE_FOCUS] = {"focus", &query->focus},
		[ACTIVE_IGNORED] = {"ignore", &query->ignore, &query->ignored.count},
		[ACTIVE_NO_IDLE] = {"no idle", .flag = &query->no_idle},
		[ACTIVE_WAKERS] = {"wakers", .flag = &query->wakers},
		[ACTIVE_WAIT_FRAMES] = {"wait frames", .flag = &query->wait_frames},
		[ACTIVE_MASKED] = {"masked", .flag = &query->masks_literals},
		[ACTIVE_HIDDEN] = {"hide", &folding->hide, &folding->hidden.count},
		[ACTIVE_OWN_CODE] = {"own code", .flag = &folding->own_code},
		[ACTIVE_NO_KERNEL] = {"no kernel", .flag = &folding->no_kernel},
		[ACTIVE_NO_INLINE] = {"no inlines", .flag = &folding->no_inline},
		[ACTIVE_UNNAMED] = {"unnamed folded", .flag = &folding->unnamed},
		[ACTIVE_RECURSION] = {"no recursion", .flag = &folding->collapse_recursion},
	};

	return fields[filter];
}

static void add_value(struct buffer *label, const char *name, const char *value)
{
	size_t length = text_fit(value, LONGEST_VALUE);

	buffer_printf(label, "%s: %.*s%s", name, (int)length, value, value[length] ? "…" : "");
}

/* Shows a pattern from pattern_exact as its original text, without anchors and escapes. */
static void add_pattern(struct buffer *label, const char *name, const char *pattern)
{
	autobuffer struct buffer plain = {0};

	for (const char *at = pattern + 1; at[0] && at[1]; at++) {
		at += *at == '\\';
		buffer_add_byte(&plain, (uint8_t)*at);
	}

	autofree char *exact = pattern_exact(buffer_text(&plain));

	add_value(label, name, strcmp(exact, pattern) == 0 ? buffer_text(&plain) : pattern);
}

static void add_tasks(const struct ui *ui, bool threads, struct buffer *label)
{
	const struct query *query = &ui->filters.query;
	const uint32_t *ids = threads ? query->tids.items : query->pids.items;
	size_t count = threads ? query->tids.count : query->pids.count;

	if (!count)
		return;
	buffer_printf(label, "%s: %u", threads ? "tid" : "pid", ids[0]);
	if (count > 1) {
		buffer_printf(label, " and %zu more", count - 1);
		return;
	}
	for (size_t i = 0; ui->snapshot && i < ui->snapshot->threads.count; i++) {
		const struct thread_row *thread = &ui->snapshot->threads.items[i];

		if ((threads ? thread->tid : thread->pid) == ids[0]) {
			buffer_printf(label, " %s",
				      threads ? thread_name(thread) : process_name(thread));
			return;
		}
	}
}

static void add_span(struct time_window span, struct buffer *label)
{
	if (span.to)
		buffer_printf(label, "span: %.1f-%.1f s", to_seconds(span.from),
			      to_seconds(span.to));
	else if (span.from)
		buffer_printf(label, "span: from %.1f s", to_seconds(span.from));
}

/* If nothing is read for scripts, removing the label could not bring their frames back. */
static void add_frames(const struct ui *ui, struct buffer *label)
{
	enum frames_mode mode = ui->filters.query.folding.frames;

	if (mode != FRAMES_DEFAULT && !ui->options->no_scripts)
		add_value(label, "frames", frames_mode_name(mode));
}

static bool counts_idle_threads(const struct snapshot *snapshot)
{
	return snapshot && snapshot->waits.idle_threads;
}

char *active_filter_label(struct ui *ui, enum active_filter filter)
{
	struct filter_fields fields = fields_of(&ui->filters, filter);
	struct buffer label = {0};

	if (filter == ACTIVE_ZOOM && ui->filters.query.through) {
		autofree char *name = name_shorten(ui->filters.zoom_name ?: "", LONGEST_VALUE);

		add_value(&label, fields.name, name);
	} else if (filter == ACTIVE_PIDS || filter == ACTIVE_TIDS) {
		add_tasks(ui, filter == ACTIVE_TIDS, &label);
	} else if (filter == ACTIVE_SPAN) {
		add_span(ui->filters.query.window, &label);
	} else if (filter == ACTIVE_LONGER_THAN && ui->filters.query.longer_than) {
		buffer_printf(&label, "longer than %s",
			      figure_duration(ui->filters.query.longer_than).text);
	} else if (filter == ACTIVE_NO_IDLE && ui->filters.query.no_idle &&
		   counts_idle_threads(ui->snapshot)) {
		buffer_printf(&label, "%u idle dropped", ui->snapshot->waits.idle_threads);
	} else if (filter == ACTIVE_FRAMES) {
		add_frames(ui, &label);
	} else if (fields.pattern && *fields.pattern) {
		add_pattern(&label, fields.name, *fields.pattern);
	} else if (fields.flag && *fields.flag) {
		buffer_add_text(&label, fields.name);
	}
	if ((filter == ACTIVE_HIDDEN || filter == ACTIVE_IGNORED) && fields.count && *fields.count)
		buffer_printf(&label, "%s%zu %s", label.size ? ", " : "", *fields.count,
			      filter == ACTIVE_HIDDEN ? "hidden" : "ignored");
	return label.data;
}

void active_filter_remove(struct filters *filters, enum active_filter filter)
{
	struct filter_fields fields = fields_of(filters, filter);

	if (fields.pattern)
		free(take(*fields.pattern));
	if (fields.count)
		*fields.count = 0;
	if (fields.flag)
		*fields.flag = false;
	if (filter == ACTIVE_LONGER_THAN)
		filters->query.longer_than = 0;
	if (filter == ACTIVE_ZOOM)
		filters->query.through = 0;
	if (filter == ACTIVE_FRAMES)
		filters->query.folding.frames = FRAMES_DEFAULT;
	if (filter == ACTIVE_SPAN)
		filters->query.window = (struct time_window){0};
}
