#include "core/format/text/perf_script_events.h"

#include "core/source/perf_data/perf_names.h"

void script_events_free(struct script_events *events)
{
	vec_free(&events->list);
	map_free(&events->by_name);
}

/* perf_event_name keeps ":u" or ":k" by the attribute, which only the modifiers show here. */
static char *shown_name(const char *printed, bool has_payload)
{
	struct perf_attr attr = {.name = printed};

	if (has_payload)
		return xstrdup(printed);

	autofree char *plain = perf_event_name(NULL, &attr);
	const char *modifiers = printed + strlen(printed);

	while (modifiers > printed && !strchr(":/", modifiers[-1]))
		modifiers--;
	if (!ends_with(plain, modifiers)) {
		attr.attr.exclude_user = !strchr(modifiers, 'u');
		attr.attr.exclude_kernel = !strchr(modifiers, 'k');
	}
	return perf_event_name(NULL, &attr);
}

static void add_event(struct script_events *events, struct text_samples *samples,
		      const char *printed, const struct perf_script_head *head)
{
	autofree char *name = *printed ? shown_name(printed, head->has_payload)
				       : xstrdup(head->has_period ? "events" : "samples");
	struct event_info info = {.name = name};
	struct script_event event = {
		.usual_weight = 1,
		.has_periods = head->has_period,
		.is_off_cpu = perf_event_is_off_cpu(&(struct perf_attr){.name = printed}),
	};

	if (head->period && head->period <= INT64_MAX &&
	    (starts_with(name, "cpu-clock") || starts_with(name, "task-clock"))) {
		info.unit = UNIT_CPU_TIME;
		info.period = event.usual_weight = head->period;
		info.frequency = (uint32_t)((SECOND + info.period / 2) / info.period);
	} else if (head->has_period && event.is_off_cpu) {
		info.unit = UNIT_WAIT_TIME;
	}
	if (head->has_payload)
		notice_info(samples->notices, "perf-script-payloads", text_file_name(samples));
	else if (!head->has_period && *printed)
		notice_info(samples->notices, "perf-script-no-period", text_file_name(samples),
			    name);
	event.number = builder_event(samples->builder, &info);
	vec_push(&events->list, event);
}

struct error *script_events_find(struct script_events *events, struct text_samples *samples,
				 const char *line, const struct perf_script_head *head,
				 struct script_event *event)
{
	const char *start = line + head->event.start;
	uint64_t key = hash_bytes(0, start, head->event.length);

	if (!map_get(&events->by_name, key)) {
		autofree char *printed =
			xstrndup(start, MIN(head->event.length, TEXT_EVENT_NAME_MAX));

		TRY(text_check_event_count(samples, events->list.count));
		add_event(events, samples, printed, head);
		map_put(&events->by_name, key, events->list.count);
	}
	*event = events->list.items[map_get(&events->by_name, key) - 1];
	return NULL;
}
