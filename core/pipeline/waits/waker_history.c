#include "core/pipeline/waits/waker_history.h"

#include "core/base/search.h"

struct waker *waker_ref(struct waker *waker)
{
	waker->references++;
	return waker;
}

void waker_unref(struct waker *waker)
{
	if (!waker || --waker->references)
		return;
	builder_release_stack(waker->builder, waker->frames);
	free(waker);
}

static bool is_same_waker(const struct waker *a, const struct waker *b)
{
	return a->tid == b->tid && builder_held_stack(a->builder, a->frames) ==
					   builder_held_stack(b->builder, b->frames);
}

void waker_spans_add(waker_spans *spans, struct waker_span span)
{
	struct waker_span *last = spans->count ? &vec_last(spans) : NULL;

	span.from = MAX(span.from, last ? last->to : 0);
	if (span.from >= span.to)
		return;
	if (last && last->to == span.from && is_same_waker(last->waker, span.waker))
		last->to = span.to;
	else
		vec_push(spans, (struct waker_span){span.from, span.to, waker_ref(span.waker)});
}

void waker_spans_divide(const waker_spans *earlier, struct waker_span wait, waker_spans *parts)
{
	size_t first = count_leading(at, earlier->count, earlier->items[at].to <= wait.from);

	for (size_t i = first; i < earlier->count && earlier->items[i].from < wait.to; i++) {
		const struct waker_span *span = &earlier->items[i];

		waker_spans_add(parts, (struct waker_span){wait.from, span->from, wait.waker});
		waker_spans_add(parts, (struct waker_span){MAX(wait.from, span->from),
							   MIN(wait.to, span->to), span->waker});
	}
	waker_spans_add(parts, wait);
}

void waker_spans_trim(waker_spans *spans, size_t kept)
{
	size_t dropped = spans->count - MIN(spans->count, kept);

	if (!dropped)
		return;
	for (size_t i = 0; i < dropped; i++)
		waker_unref(spans->items[i].waker);
	spans->count -= dropped;
	memmove(spans->items, spans->items + dropped, spans->count * sizeof(*spans->items));
}

void waker_spans_free(waker_spans *spans)
{
	waker_spans_trim(spans, 0);
	vec_free(spans);
}
