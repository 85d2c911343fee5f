#include "core/base/search.h"
#include "core/runtime/v8/v8_names.h"

#ifdef HAVE_JANSSON
#include <math.h>

#include "core/format/json/cpuprofile_read.h"

#define NO_PARENT UINT32_MAX

/* Times are in microseconds, and may count from 1970. */
#define MICROSECONDS_MAX 0x1p53

/* V8's own, for a file that does not say how long it is. */
#define USUAL_INTERVAL MILLISECOND

/* Beyond this column a script is minified, and a line does not tell its functions apart. */
#define MINIFIED_COLUMN 500

/* A prime above any count of ticks, so that stepping by it visits each tick once. */
#define TICK_STRIDE UINT64_C(2654435761)

struct line_ticks {
	uint32_t call;
	uint64_t end; /* the ticks of this line and the node's earlier ones */
};

struct v8_node {
	const json_t *json;
	uint32_t parent; /* a position */
	uint32_t call;
	bool is_resolved, is_idle;
	size_t first_line, line_count; /* in `lines` */
	uint64_t next_tick;
};

struct v8_sample {
	double time; /* from startTime */
	uint32_t node, position;
};

struct cpuprofile {
	struct span_log *log;
	VEC(struct v8_node) nodes;
	struct map by_id; /* a position plus one */
	VEC(struct line_ticks) lines;
	VEC(struct v8_sample) samples;
	uint64_t idle_time;
};

static void cpuprofile_free(struct cpuprofile *file)
{
	vec_free(&file->nodes);
	map_free(&file->by_id);
	vec_free(&file->lines);
	vec_free(&file->samples);
}

static struct error *find_node(const struct cpuprofile *file, const json_t *value, uint32_t *node)
{
	uint32_t id = 0;

	TRY(json_as_index(value, UINT32_MAX, &id));
	*node = (uint32_t)map_get(&file->by_id, id) - 1;
	return *node == NO_PARENT ? error_new(": no node has the id %u", id) : NULL;
}

static struct error *list_node(struct cpuprofile *file, const json_t *node)
{
	uint32_t id = 0;

	TRY(json_place(json_as_index(json_object_get(node, "id"), UINT32_MAX, &id), ".id"));
	if (map_get(&file->by_id, id))
		return error_new(".id: an earlier node has the id %u too", id);
	if (!json_is_object(json_object_get(node, "callFrame")))
		return error_new(".callFrame: missing, or not an object");
	vec_push(&file->nodes, (struct v8_node){node, NO_PARENT});
	map_put(&file->by_id, id, file->nodes.count);
	return NULL;
}

static struct error *adopt(struct cpuprofile *file, uint32_t parent, uint32_t child)
{
	uint32_t *known = &file->nodes.items[child].parent;

	if (*known != NO_PARENT && *known != parent)
		return error_new(": nodes[%u] has two parents", child);
	*known = parent;
	return NULL;
}

/* A node lists its children, or if it was taken from a trace, names its parent. */
static struct error *link_node(struct cpuprofile *file, uint32_t node)
{
	const json_t *json = file->nodes.items[node].json;
	const json_t *children = json_object_get(json, "children");
	const json_t *parent = json_object_get(json, "parent");
	uint32_t other = 0;

	for (size_t i = 0; i < json_array_size(children); i++)
		TRY(json_place(find_node(file, json_array_get(children, i), &other)
				       ?: adopt(file, node, other),
			       ".children[%zu]", i));
	if (!json_is_number(parent))
		return NULL;
	return json_place(find_node(file, parent, &other) ?: adopt(file, other, node), ".parent");
}

/* The file counts lines and columns from 0, and has -1 for none. */
static uint32_t position_of(const json_t *call_frame, const char *key)
{
	const json_t *value = json_object_get(call_frame, key);

	return json_is_number(value) && json_number_value(value) >= 0
		       ? json_get_count(call_frame, key) + 1
		       : 0;
}

static const char *name_anonymous(struct arena *arena, uint32_t line, uint32_t column)
{
	autofree char *name = column > MINIFIED_COLUMN
				      ? xasprintf("<anonymous>:%u:%u", line, column)
				      : xasprintf("<anonymous>:%u", line);

	if (line == 1 && column == 1)
		return "<module>";
	return line ? arena_strdup(arena, name) : "<anonymous>";
}

static struct logged_frame frame_of(struct arena *arena, const json_t *call_frame)
{
	const char *name = json_get_text(call_frame, "functionName");
	char *url = arena_strdup(arena, json_get_text(call_frame, "url"));
	uint32_t line = position_of(call_frame, "lineNumber");

	if (!url && same_text(name, "(garbage collector)"))
		return (struct logged_frame){CODE_SCRIPT, COLLECTOR_NAME};
	if (!url && same_text(name, "(program)"))
		return (struct logged_frame){CODE_SCRIPT, "[program]"};
	if (!url && name && starts_with(name, "RegExp: "))
		return (struct logged_frame){CODE_SCRIPT, REGEXP_NAME};
	return (struct logged_frame){
		CODE_SCRIPT,
		name ?: name_anonymous(arena, line, position_of(call_frame, "columnNumber")),
		url || line ? v8_script_path(url) : V8_BUILTIN_PATH, line};
}

static struct error *call_frame(struct span_log *log, struct logged_frame frame, uint32_t *call)
{
	vec_push(&log->frames, frame);
	return json_cause(span_log_call(log, (uint32_t)log->frames.count - 1, call));
}

/* A line above the function's own is of something inlined from elsewhere. */
static struct error *read_line_ticks(struct cpuprofile *file, struct v8_node *node,
				     struct logged_frame frame, uint32_t caller)
{
	const json_t *list = json_object_get(node->json, "positionTicks");
	uint32_t first_line = frame.line;
	uint64_t end = 0;

	node->first_line = file->lines.count;
	for (size_t i = 0; first_line && i < json_array_size(list); i++) {
		uint32_t ticks = json_get_count(json_array_get(list, i), "ticks"), call = caller;

		if (!ticks || end + ticks >= TICK_STRIDE)
			continue;
		frame.line = MAX(json_get_count(json_array_get(list, i), "line"), first_line);
		TRY(call_frame(file->log, frame, &call));
		vec_push(&file->lines, (struct line_ticks){call, end += ticks});
		node->line_count++;
	}
	return NULL;
}

/* Its parent must be resolved. */
static struct error *resolve_node(struct cpuprofile *file, struct v8_node *node)
{
	struct logged_frame frame =
		frame_of(&file->log->arena, json_object_get(node->json, "callFrame"));
	bool is_root = node->parent == NO_PARENT;
	uint32_t caller = is_root ? ROOT_CALL : file->nodes.items[node->parent].call;

	node->is_resolved = true;
	node->is_idle = same_text(frame.name, "(idle)") && !frame.line;
	node->call = caller;
	if (is_root && same_text(frame.name, "(root)"))
		return NULL;
	TRY(call_frame(file->log, frame, &node->call));
	return read_line_ticks(file, node, frame, caller);
}

static struct error *resolve_with_callers(struct cpuprofile *file, uint32_t position)
{
	autovec VEC(struct v8_node *) path = {0};

	for (; position != NO_PARENT && !file->nodes.items[position].is_resolved;
	     position = file->nodes.items[position].parent) {
		if (path.count == file->nodes.count)
			return error_new(": its callers form a cycle");
		vec_push(&path, &file->nodes.items[position]);
	}
	while (path.count)
		TRY(resolve_node(file, path.items[--path.count]));
	return NULL;
}

static struct error *read_nodes(struct cpuprofile *file, const json_t *root)
{
	const json_t *nodes;

	TRY(json_get_list(root, "nodes", &nodes));
	for (size_t i = 0; i < json_array_size(nodes); i++)
		TRY(json_place(list_node(file, json_array_get(nodes, i)), ".nodes[%zu]", i));
	for (uint32_t i = 0; i < file->nodes.count; i++)
		TRY(json_place(link_node(file, i), ".nodes[%u]", i));
	for (uint32_t i = 0; i < file->nodes.count; i++)
		TRY(json_place(resolve_with_callers(file, i), ".nodes[%u]", i));
	return NULL;
}

/* The file has each line's count but not its times, so samples take the lines in a mixed order. */
static uint32_t next_leaf(const struct cpuprofile *file, struct v8_node *node)
{
	if (!node->line_count)
		return node->call;

	const struct line_ticks *lines = &file->lines.items[node->first_line];

	node->next_tick = (node->next_tick + TICK_STRIDE) % lines[node->line_count - 1].end;
	return lines[count_leading(at, node->line_count, lines[at].end <= node->next_tick)].call;
}

static struct error *add_span(struct cpuprofile *file, const struct v8_node *node,
			      struct logged_span span)
{
	if (!node->is_idle)
		return json_cause(span_log_add(file->log, span));
	file->idle_time = add_saturating(file->idle_time, span.weight);
	return NULL;
}

static uint64_t nanoseconds(double microseconds)
{
	return (uint64_t)rint(CLAMP(microseconds * 1e3, 0, 2.0 * (double)TOTAL_WEIGHT_MAX));
}

static int earlier_first(const void *left, const void *right)
{
	const struct v8_sample *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->position, b->position);
}

/* A delta is negative where V8 wrote a sample late. */
static struct error *list_samples(struct cpuprofile *file, const json_t *samples,
				  const json_t *deltas)
{
	double time = 0, delta;

	if (json_array_size(deltas) != json_array_size(samples))
		return error_new(".timeDeltas: it has %zu entries, for %zu samples",
				 json_array_size(deltas), json_array_size(samples));
	for (uint32_t i = 0, node = 0; i < json_array_size(samples); i++) {
		TRY(json_place(find_node(file, json_array_get(samples, i), &node), ".samples[%u]",
			       i));
		TRY(json_place(json_as_number(json_array_get(deltas, i), -MICROSECONDS_MAX,
					      MICROSECONDS_MAX, &delta),
			       ".timeDeltas[%u]", i));
		vec_push(&file->samples, (struct v8_sample){time += delta, node, i});
	}
	vec_sort(&file->samples, earlier_first);
	return NULL;
}

/* A sample lasts until the next, and the last as long as the average, within the profile. */
static struct error *add_samples(struct cpuprofile *file, double length)
{
	const struct v8_sample *first = file->samples.items, *last = &vec_last(&file->samples);
	double zero = fmin(first->time, 0);
	double usual = last > first ? (last->time - first->time) / (double)(last - first)
				    : (double)USUAL_INTERVAL / 1e3;
	double end = last->time + (length > last->time ? fmin(length - last->time, usual) : usual);

	vec_each(sample, &file->samples) {
		struct v8_node *node = &file->nodes.items[sample->node];
		uint64_t start = nanoseconds(sample->time - zero);
		uint64_t next = nanoseconds((sample < last ? sample[1].time : end) - zero);

		TRY(json_place(add_span(file, node,
					(struct logged_span){.call = next_leaf(file, node),
							     .start = start,
							     .samples = 1,
							     .weight = next - start}),
			       ".timeDeltas[%u]", sample->position));
	}
	file->log->duration = MAX(file->log->duration,
				  MIN(nanoseconds(fmax(length, end) - zero), PROFILE_TIME_MAX));
	return NULL;
}

static struct error *add_hits(struct cpuprofile *file, const struct v8_node *node, double interval)
{
	uint64_t hits = json_get_count(node->json, "hitCount"), done = 0;

	for (size_t i = 0; done < hits; i++) {
		const struct line_ticks *line =
			i < node->line_count ? &file->lines.items[node->first_line + i] : NULL;
		uint64_t count = (line ? MIN(line->end, hits) : hits) - done;

		TRY(add_span(
			file, node,
			(struct logged_span){.call = line ? line->call : node->call,
					     .samples = count,
					     .weight = nanoseconds((double)count * interval)}));
		done += count;
	}
	return NULL;
}

/* For a file with no list of samples. Its hits share its length equally. */
static struct error *add_all_hits(struct cpuprofile *file, double length)
{
	double total = 0;

	vec_each(node, &file->nodes) {
		const json_t *hits = json_object_get(node->json, "hitCount");
		uint32_t count = 0;

		if (hits)
			TRY(json_place(json_as_index(hits, INT32_MAX, &count),
				       ".nodes[%zu].hitCount", (size_t)(node - file->nodes.items)));
		total += count;
	}

	/* With no length, only the counts are known. */
	if (length <= 0)
		vec_last(&file->log->threads).event = (struct event_info){"samples"};
	vec_each(node, &file->nodes)
		TRY(json_place(
			add_hits(file, node, length > 0 && total > 0 ? length / total : 1e-3),
			".nodes[%zu].hitCount", (size_t)(node - file->nodes.items)));
	return NULL;
}

static struct error *read_length(const json_t *root, double *length)
{
	const json_t *start_time = json_object_get(root, "startTime");
	const json_t *end_time = json_object_get(root, "endTime");
	double start = 0, end = 0;

	if (start_time && end_time) {
		TRY(json_place(json_as_number(start_time, 0, MICROSECONDS_MAX, &start),
			       ".startTime"));
		TRY(json_place(json_as_number(end_time, 0, MICROSECONDS_MAX, &end), ".endTime"));
	}
	*length = end - start;
	return NULL;
}

struct error *cpuprofile_read(const json_t *root, const char *name, struct span_log *log,
			      struct notices *notices)
{
	cleanup(cpuprofile_free) struct cpuprofile file = {log};
	const json_t *samples = json_object_get(root, "samples");
	const json_t *deltas = json_object_get(root, "timeDeltas");
	bool has_time = json_array_size(samples) > 0;
	double length = 0;

	TRY(read_nodes(&file, root));
	if (!file.nodes.items)
		return error_new(".nodes: empty");
	TRY(read_length(root, &length));
	vec_push(&log->threads,
		 (struct logged_thread){{"cpu", UNIT_CPU_TIME}, {.cpu = -1}, has_time});
	TRY(list_samples(&file, samples, deltas));
	TRY(file.samples.count ? add_samples(&file, length) : add_all_hits(&file, length));
	if (vec_last(&log->threads).event.unit == UNIT_CPU_TIME)
		notice_info(notices, "cpuprofile-by-clock", name,
			    figure_duration(file.idle_time).text);
	return NULL;
}
#endif
