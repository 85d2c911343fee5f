/* The parts of the scope in words, so that no filter is ever at work unseen. */
#include "tui/state/ui.h"
#include "tui/widgets/name_fit.h"

#define LONGEST_VALUE 32

static void add_value(struct buffer *label, const char *name, const char *value)
{
	size_t length = text_fit(value, LONGEST_VALUE);

	buffer_printf(label, "%s: %.*s%s", name, (int)length, value, value[length] ? "…" : "");
}

/* A pattern made by pattern_exact reads better as the text that it was made from. */
static void add_pattern(struct buffer *label, const char *name, const char *pattern)
{
	autobuffer struct buffer plain = {0};

	if (!pattern)
		return;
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

static void add_hidden(const struct folding *folding, struct buffer *label)
{
	add_pattern(label, "hide", folding->hide);
	if (folding->hidden.count)
		buffer_printf(label, "%s%zu hidden", label->size ? ", " : "",
			      folding->hidden.count);
}

static void add_span(const struct query *query, struct buffer *label)
{
	if (query->window.to)
		buffer_printf(label, "span: %.1f-%.1f s", to_seconds(query->window.from),
			      to_seconds(query->window.to));
	else if (query->window.from)
		buffer_printf(label, "span: from %.1f s", to_seconds(query->window.from));
}

static void add_zoom(const struct filters *filters, struct buffer *label)
{
	autofree char *name = name_shorten(filters->zoom_name ?: "", LONGEST_VALUE);

	if (filters->query.through)
		add_value(label, "zoom", name);
}

void active_filter_describe(const struct ui *ui, enum active_filter filter, struct buffer *label)
{
	const struct query *query = &ui->filters.query;
	const struct folding *folding = &query->folding;

	switch (filter) {
	case ACTIVE_ZOOM:
		return add_zoom(&ui->filters, label);
	case ACTIVE_FILTER:
		return add_pattern(label, "filter", ui->filters.filter);
	case ACTIVE_PIDS:
	case ACTIVE_TIDS:
		return add_tasks(ui, filter == ACTIVE_TIDS, label);
	case ACTIVE_COMM:
		return add_pattern(label, "comm", query->comm);
	case ACTIVE_DSO:
		return add_pattern(label, "dso", query->dso);
	case ACTIVE_CAPTURE:
		return add_pattern(label, "capture", query->capture);
	case ACTIVE_FOCUS:
		return add_pattern(label, "focus", query->focus);
	case ACTIVE_SPAN:
		return add_span(query, label);
	case ACTIVE_HIDDEN:
		return add_hidden(folding, label);
	case ACTIVE_OWN_CODE:
		return buffer_add_text(label, folding->own_code ? "own code" : "");
	case ACTIVE_NO_KERNEL:
		return buffer_add_text(label, folding->no_kernel ? "no kernel" : "");
	case ACTIVE_NO_INLINE:
		return buffer_add_text(label, folding->no_inline ? "no inlines" : "");
	case ACTIVE_RECURSION:
		return buffer_add_text(label, folding->collapse_recursion ? "no recursion" : "");
	case ACTIVE_FILTER_COUNT:
		return;
	}
}

void active_filter_remove(struct filters *filters, enum active_filter filter)
{
	struct query *query = &filters->query;
	char **patterns[ACTIVE_FILTER_COUNT] = {
		[ACTIVE_ZOOM] = &filters->zoom_name,	[ACTIVE_FILTER] = &filters->filter,
		[ACTIVE_COMM] = &query->comm,		[ACTIVE_DSO] = &query->dso,
		[ACTIVE_CAPTURE] = &query->capture,	[ACTIVE_FOCUS] = &query->focus,
		[ACTIVE_HIDDEN] = &query->folding.hide,
	};
	size_t *counts[ACTIVE_FILTER_COUNT] = {
		[ACTIVE_ZOOM] = &filters->zoom_path.count,
		[ACTIVE_PIDS] = &query->pids.count,
		[ACTIVE_TIDS] = &query->tids.count,
		[ACTIVE_HIDDEN] = &query->folding.hidden.count,
	};
	bool *flags[ACTIVE_FILTER_COUNT] = {
		[ACTIVE_OWN_CODE] = &query->folding.own_code,
		[ACTIVE_NO_KERNEL] = &query->folding.no_kernel,
		[ACTIVE_NO_INLINE] = &query->folding.no_inline,
		[ACTIVE_RECURSION] = &query->folding.collapse_recursion,
	};

	if (patterns[filter])
		filters_set_pattern(patterns[filter], NULL);
	if (counts[filter])
		*counts[filter] = 0;
	if (flags[filter])
		*flags[filter] = false;
	if (filter == ACTIVE_ZOOM)
		query->through = 0;
	if (filter == ACTIVE_SPAN)
		query->window.from = query->window.to = 0;
}
