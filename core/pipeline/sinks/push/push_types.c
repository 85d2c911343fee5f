#include "core/pipeline/sinks/push/push_types.h"

#include <ctype.h>

#include "core/format/pprof/pprof.h"

#define NAME_LENGTH_MAX 200

static struct push_type usual_type(const struct event_info *event)
{
	static const struct {
		const char *event;
		struct push_type type;
	} types[] = {
		{"wall", {"wall", "wall", "wall"}},
		{"off-cpu", {"offcpu", "offcpu", "offcpu"}},
		{"alloc", {"memory", TYPE_ALLOC_SPACE, "space"}},
		{"heap", {"memory", TYPE_INUSE_SPACE, "space"}},
		{"rss", {"memory", "resident_space", "space"}},
	};

	if (event->unit == UNIT_CPU_TIME)
		return (struct push_type){"process_cpu", "cpu", "cpu"};
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (same_text(event->name, types[i].event))
			return types[i].type;
	return (struct push_type){0};
}

static bool is_new(struct push_types *types, const char *name)
{
	size_t known = types->names.strings.count;

	return string_pool_id(&types->names, name) > known;
}

/* The server refuses a '-', and splits a type's id at each ':'. */
static const char *own_name(struct push_types *types, const char *event)
{
	autofree char *base =
		xasprintf("%s%.*s", isdigit((uint8_t)*event) ? "_" : "", NAME_LENGTH_MAX, event);
	autofree char *name = NULL;

	for (char *at = base; *at; at++)
		if (!isascii(*at) || !isalnum(*at))
			*at = '_';
	name = xstrdup(base);
	for (unsigned number = 2; !is_new(types, name); number++) {
		free(name);
		name = xasprintf("%s_%u", base, number);
	}
	return string_pool_intern(&types->names, name);
}

void push_types_add(struct push_types *types, const struct event_info *event)
{
	struct push_type type = usual_type(event);

	if (!type.name || !is_new(types, type.sample_type))
		type.name = type.sample_type = type.period_type = own_name(types, event->name);
	type.unit = event->unit == UNIT_EVENTS	? "count"
		    : event->unit == UNIT_BYTES ? "bytes"
						: "nanoseconds";
	type.period = event->period;
	vec_push(&types->by_event, type);
}

void push_types_free(struct push_types *types)
{
	vec_free(&types->by_event);
	string_pool_free(&types->names);
}
