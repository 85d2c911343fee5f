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

void active_filter_describe(const struct ui *ui, enum chip chip, struct buffer *label)
{
	const struct query *query = &ui->filters.query;
	const struct folding *folding = &query->folding;

	switch (chip) {
	case CHIP_ZOOM:
		return add_zoom(&ui->filters, label);
	case CHIP_FILTER:
		return add_pattern(label, "filter", ui->filters.filter);
	case CHIP_PIDS:
	case CHIP_TIDS:
		return add_tasks(ui, chip == CHIP_TIDS, label);
	case CHIP_COMM:
		return add_pattern(label, "comm", query->comm);
	case CHIP_DSO:
		return add_pattern(label, "dso", query->dso);
	case CHIP_CAPTURE:
		return add_pattern(label, "capture", query->capture);
	case CHIP_FOCUS:
		return add_pattern(label, "focus", query->focus);
	case CHIP_SPAN:
		return add_span(query, label);
	case CHIP_HIDDEN:
		return add_hidden(folding, label);
	case CHIP_OWN_CODE:
		return buffer_add_text(label, folding->own_code ? "own code" : "");
	case CHIP_NO_KERNEL:
		return buffer_add_text(label, folding->no_kernel ? "no kernel" : "");
	case CHIP_NO_INLINE:
		return buffer_add_text(label, folding->no_inline ? "no inlines" : "");
	case CHIP_RECURSION:
		return buffer_add_text(label, folding->collapse_recursion ? "no recursion" : "");
	case CHIP_COUNT:
		return;
	}
}

void active_filter_remove(struct filters *filters, enum chip chip)
{
	struct query *query = &filters->query;
	char **patterns[CHIP_COUNT] = {
		[CHIP_ZOOM] = &filters->zoom_name,    [CHIP_FILTER] = &filters->filter,
		[CHIP_COMM] = &query->comm,	      [CHIP_DSO] = &query->dso,
		[CHIP_CAPTURE] = &query->capture,     [CHIP_FOCUS] = &query->focus,
		[CHIP_HIDDEN] = &query->folding.hide,
	};
	size_t *counts[CHIP_COUNT] = {
		[CHIP_ZOOM] = &filters->zoom_path.count,
		[CHIP_PIDS] = &query->pids.count,
		[CHIP_TIDS] = &query->tids.count,
		[CHIP_HIDDEN] = &query->folding.hidden.count,
	};
	bool *flags[CHIP_COUNT] = {
		[CHIP_OWN_CODE] = &query->folding.own_code,
		[CHIP_NO_KERNEL] = &query->folding.no_kernel,
		[CHIP_NO_INLINE] = &query->folding.no_inline,
		[CHIP_RECURSION] = &query->folding.collapse_recursion,
	};

	if (patterns[chip])
		filters_set_pattern(patterns[chip], NULL);
	if (counts[chip])
		*counts[chip] = 0;
	if (flags[chip])
		*flags[chip] = false;
	if (chip == CHIP_ZOOM)
		query->through = 0;
	if (chip == CHIP_SPAN)
		query->window.from = query->window.to = 0;
}
