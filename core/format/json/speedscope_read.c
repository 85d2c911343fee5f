#include "core/format/folded/folded_script.h"

#ifdef HAVE_JANSSON
#include <math.h>

#include "core/format/json/speedscope_read.h"
#include "core/runtime/v8/v8_names.h"

/* Of a thread's name that is searched for ids. */
#define NAME_LENGTH_MAX 4096

struct value_unit {
	const char *name, *event;
	enum event_unit unit;
	double scale;
};

/* The format does not say whether its time is on the CPU, so none is shown as cores. */
static const struct value_unit value_units[] = {
	{"none", "samples", UNIT_EVENTS, 1},
	{"bytes", "bytes", UNIT_BYTES, 1},
	{"nanoseconds", "time", UNIT_WAIT_TIME, 1},
	{"microseconds", "time", UNIT_WAIT_TIME, 1e3},
	{"milliseconds", "time", UNIT_WAIT_TIME, 1e6},
	{"seconds", "time", UNIT_WAIT_TIME, 1e9},
};

struct speedscope {
	struct span_log *log;
	bool is_py_spy, is_rbspy; /* these write one entry for each sample */
	bool is_ours;
	bool names_have_ids; /* ours do, unless their source had none */
	bool is_uncounted[UNIT_BYTES + 1];
	bool has_fractions;
	double time_zero; /* in nanoseconds */

	/* Of the current profile. */
	const struct value_unit *unit;
};

static bool is_script(const struct speedscope *file, const struct logged_frame *frame,
		      struct map *programs)
{
	static const char *const suffixes[] = {".rb", ".php", ".lua", ".jsx", ".tsx", NULL};
	static const char *const schemes[] = {"http://", "https://", "webpack:", NULL};

	if (!frame->file)
		return folded_is_script(frame->name, programs);

	autofree char *as_folded = xasprintf(
		"%s (%s)", same_text(frame->name, "<module>") ? frame->name : "f", frame->file);

	if (folded_is_script(as_folded, programs)) {
		folded_split_script(as_folded, programs, &(struct site_info){0});
		return true;
	}
	return file->is_rbspy || ends_with_any(frame->file, suffixes) ||
	       starts_with_any(frame->file, schemes);
}

/* Twice, since a program with no extension is known by its "<module>", which may come last. */
static void find_scripts(struct speedscope *file)
{
	cleanup(map_free) struct map programs = {0};

	for (int pass = 0; pass < 2; pass++)
		vec_each(frame, &file->log->frames)
			if (is_script(file, frame, &programs) &&
			    (frame->file || *frame->name == '['))
				frame->kind = CODE_SCRIPT;
}

/* We write a frame's library in place of a file that is not known, and a cut as a frame. */
static void restore_own_frame(struct logged_frame *frame)
{
	if (frame->kind != CODE_SCRIPT && !frame->line)
		frame->library = take(frame->file);
	if (same_text(frame->library, "[kernel]"))
		frame->kind = CODE_KERNEL;
	if (same_text(frame->library, "[jit]"))
		frame->kind = CODE_JIT;
	frame->cut = cut_parse(frame->name);
}

static struct error *read_frames(struct speedscope *file, const json_t *shared)
{
	const json_t *frames;

	TRY(json_get_list(shared, "frames", &frames));
	for (size_t i = 0; i < json_array_size(frames); i++) {
		const json_t *frame = json_array_get(frames, i);
		char *path = arena_strdup(&file->log->arena, json_get_text(frame, "file"));

		if (!json_is_string(json_object_get(frame, "name")))
			return error_new(".frames[%zu].name: missing, or not text", i);
		vec_push(&file->log->frames,
			 (struct logged_frame){CODE_USER,
					       json_get_text(frame, "name") ?: "[unknown]",
					       path ? v8_script_path(path) : NULL,
					       json_get_count(frame, "line")});
	}
	find_scripts(file);
	if (file->is_ours)
		vec_each(frame, &file->log->frames)
			restore_own_frame(frame);
	return NULL;
}

static const struct value_unit *find_unit(const json_t *profile)
{
	for (size_t i = 0; i < ARRAY_SIZE(value_units); i++)
		if (same_text(value_units[i].name, json_get_text(profile, "unit")))
			return &value_units[i];
	return NULL;
}

/* Threads share a clock, whose zero may be anywhere. */
static double find_time_zero(const json_t *profiles)
{
	double zero = INFINITY;

	for (size_t i = 0; i < json_array_size(profiles); i++) {
		const json_t *profile = json_array_get(profiles, i);
		const struct value_unit *unit = find_unit(profile);
		const json_t *first = json_array_get(json_object_get(profile, "events"), 0);
		double start = json_number_value(json_object_get(profile, "startValue"));

		if (first)
			start = fmin(start, json_number_value(json_object_get(first, "at")));
		if (unit && unit->unit == UNIT_WAIT_TIME)
			zero = fmin(zero, start * unit->scale);
	}
	return zero;
}

/* In the event's unit. */
static struct error *read_value(const struct speedscope *file, const json_t *value,
				bool may_be_negative, double *scaled)
{
	double most = (double)TOTAL_WEIGHT_MAX / file->unit->scale;

	TRY(json_as_number(value, may_be_negative ? -most : 0, most, scaled));
	*scaled *= file->unit->scale;
	return NULL;
}

static uint64_t rounded(double value)
{
	return (uint64_t)rint(fmin(fmax(value, 0), 2.0 * (double)TOTAL_WEIGHT_MAX));
}

static struct error *add_span(struct speedscope *file, uint32_t call, double start, double length)
{
	uint64_t weight = rounded(length);

	file->has_fractions |= file->unit->unit != UNIT_WAIT_TIME && (double)weight != length;
	return json_cause(span_log_add(
		file->log, (struct logged_span){.call = call,
						.start = rounded(start - file->time_zero),
						.samples = weight > 0,
						.weight = weight}));
}

static struct error *enter_frame(struct speedscope *file, const json_t *index, uint32_t *call)
{
	uint32_t frame = 0;

	TRY(json_as_index(index, file->log->frames.count, &frame));
	return json_cause(span_log_call(file->log, frame, call));
}

static struct error *read_stack(struct speedscope *file, const json_t *stack, uint32_t *call)
{
	if (!json_is_array(stack))
		return error_new(": not a list");
	for (size_t i = 0; i < json_array_size(stack); i++)
		TRY(json_place(enter_frame(file, json_array_get(stack, i), call), "[%zu]", i));
	return NULL;
}

static struct error *read_sampled(struct speedscope *file, const json_t *profile, double time)
{
	bool has_samples = file->is_py_spy || file->is_rbspy;
	const json_t *samples, *weights;

	TRY(json_get_list(profile, "samples", &samples));
	TRY(json_get_list(profile, "weights", &weights));
	if (json_array_size(samples) != json_array_size(weights))
		return error_new(": it has %zu samples but %zu weights", json_array_size(samples),
				 json_array_size(weights));
	for (size_t i = 0; i < json_array_size(samples); i++) {
		uint32_t call = ROOT_CALL;
		double weight;

		TRY(json_place(read_stack(file, json_array_get(samples, i), &call), ".samples[%zu]",
			       i));
		TRY(json_place(read_value(file, json_array_get(weights, i), false, &weight),
			       ".weights[%zu]", i));
		file->is_uncounted[file->unit->unit] |=
			!has_samples && (file->unit->unit != UNIT_EVENTS || weight != 1);

		/* Other writers mark idle time with an empty stack. */
		if (call || has_samples || file->unit->unit != UNIT_WAIT_TIME)
			TRY(json_place(add_span(file, call, time, weight), ".weights[%zu]", i));
		time += weight;
	}
	return NULL;
}

static struct error *leave_frame(struct speedscope *file, const json_t *index, uint32_t *call)
{
	const struct logged_call *open = *call ? &file->log->calls.items[*call - 1] : NULL;
	uint32_t frame = 0;

	TRY(json_as_index(index, file->log->frames.count, &frame));
	if (!open || open->frame != frame)
		return error_new(": it closes frame %u, which is not the innermost open one",
				 frame);
	*call = open->parent;
	return NULL;
}

static struct error *read_event(struct speedscope *file, const json_t *event, uint32_t *call,
				double *time)
{
	const char *type = json_get_text(event, "type");
	double at;

	if (!same_text(type, "O") && !same_text(type, "C"))
		return error_new(".type: neither \"O\" nor \"C\"");
	TRY(json_place(read_value(file, json_object_get(event, "at"), true, &at), ".at"));
	if (at < *time)
		return error_new(".at: earlier than the event before it");
	if (*call)
		TRY(add_span(file, *call, *time, at - *time));
	*time = at;
	return json_place((*type == 'O' ? enter_frame
					: leave_frame)(file, json_object_get(event, "frame"), call),
			  ".frame");
}

static struct error *read_evented(struct speedscope *file, const json_t *profile)
{
	uint32_t call = ROOT_CALL;
	double time = -INFINITY, end;
	const json_t *events;

	TRY(json_get_list(profile, "events", &events));
	file->is_uncounted[file->unit->unit] = true;
	for (size_t i = 0; i < json_array_size(events); i++)
		TRY(json_place(read_event(file, json_array_get(events, i), &call, &time),
			       ".events[%zu]", i));
	if (!call)
		return NULL;

	/* What is still open lasts to the end. */
	TRY(json_place(read_value(file, json_object_get(profile, "endValue"), true, &end),
		       ".endValue"));
	return add_span(file, call, time, fmax(end - time, 0));
}

/* Takes a prefix and the number after it off the text. One that is too large for an id is 0. */
static bool take_id(const char **text, const char *prefix, uint32_t *id)
{
	const char *digits = starts_with(*text, prefix) ? *text + strlen(prefix) : "";
	char *end;

	if (*digits < '0' || *digits > '9')
		return false;

	unsigned long long number = strtoull(digits, &end, 0);

	*id = number <= INT32_MAX ? (uint32_t)number : 0;
	*text = end + strspn(end, " ");
	return true;
}

/* Takes "-12" off the end of the name, and returns the number; or 0. */
static uint32_t cut_id(char *name)
{
	char *dash = strrchr(name, '-');
	const char *rest = dash ?: "";
	uint32_t id = 0;

	if (!take_id(&rest, "-", &id) || *rest || !id || dash[1] == '0')
		return 0;
	*dash = '\0';
	return id;
}

static bool all_names_have_ids(const json_t *profiles)
{
	for (size_t i = 0; i < json_array_size(profiles); i++) {
		autofree char *name =
			xstrdup(json_get_text(json_array_get(profiles, i), "name") ?: "");

		/* The idle task is the one that has none. */
		if (!cut_id(name) && !starts_with(name, "swapper"))
			return false;
	}
	return true;
}

/* "worker-12 in server-10", or for a main thread "server-10". */
static void split_own_name(char *name, struct labels *labels)
{
	labels->comm = name;
	labels->pid = labels->tid = cut_id(name);
	for (char *in = name; labels->pid && (in = strstr(in, " in ")); in++) {
		*in = '\0';

		uint32_t tid = cut_id(name);

		if (tid) {
			labels->tid = tid;
			labels->process = in + strlen(" in ");
			return;
		}
		*in = ' ';
	}
}

/* py-spy writes `Process 12 Thread 13 "name"`, and rbspy "rbspy profile - pid 12". */
static struct labels thread_labels(struct speedscope *file, const char *name)
{
	struct labels labels = {.cpu = -1, .comm = name};
	const char *rest = name ?: "";

	if (name && file->names_have_ids)
		split_own_name(arena_strndup(&file->log->arena, name, NAME_LENGTH_MAX), &labels);
	if (file->is_rbspy && take_id(&rest, "rbspy profile - pid ", &labels.pid)) {
		labels.tid = labels.pid;
		labels.comm = "ruby";
	}
	if (file->is_py_spy) {
		take_id(&rest, "Process ", &labels.pid);
		if (take_id(&rest, "Thread ", &labels.tid) && *rest == '"' &&
		    ends_with(rest + 1, "\""))
			labels.comm = strlen(rest) > 2 ? arena_strndup(&file->log->arena, rest + 1,
								       strlen(rest) - 2)
						       : "python";
	}
	if (!labels.tid && !file->names_have_ids)
		labels.tid = (uint32_t)file->log->threads.count + 1;
	return labels;
}

static struct error *read_profile(struct speedscope *file, const json_t *profile)
{
	const char *type = json_get_text(profile, "type");
	const json_t *start_value = json_object_get(profile, "startValue");
	double start = 0;

	if (!same_text(type, "sampled") && !same_text(type, "evented"))
		return error_new(".type: neither \"sampled\" nor \"evented\"");
	file->unit = find_unit(profile);
	if (!file->unit)
		return error_new(".unit: not one of none, bytes, nanoseconds, microseconds, "
				 "milliseconds and seconds");
	if (start_value)
		TRY(json_place(read_value(file, start_value, true, &start), ".startValue"));
	vec_push(&file->log->threads,
		 (struct logged_thread){{file->unit->event, file->unit->unit},
					thread_labels(file, json_get_text(profile, "name")),
					file->unit->unit == UNIT_WAIT_TIME});
	return *type == 's' ? read_sampled(file, profile, start) : read_evented(file, profile);
}

struct error *speedscope_read(const json_t *root, const char *name, struct span_log *log,
			      struct notices *notices)
{
	const char *exporter = json_get_text(root, "exporter") ?: "";
	struct speedscope file = {log, starts_with(exporter, "py-spy"),
				  starts_with(exporter, "rbspy"),
				  starts_with(exporter, "stacktop")};
	const json_t *profiles;

	TRY(json_place(read_frames(&file, json_object_get(root, "shared")), ".shared"));
	TRY(json_get_list(root, "profiles", &profiles));
	file.names_have_ids = file.is_ours && all_names_have_ids(profiles);
	file.time_zero = find_time_zero(profiles);
	for (size_t i = 0; i < json_array_size(profiles); i++)
		TRY(json_place(read_profile(&file, json_array_get(profiles, i)), ".profiles[%zu]",
			       i));
	vec_each(thread, &log->threads)
		thread->event.is_uncounted = file.is_uncounted[thread->event.unit];
	if (file.has_fractions)
		notice_warning(notices, "speedscope-fractions", name);
	if (log->duration && (file.is_py_spy || file.is_rbspy || file.is_ours))
		notice_info(notices, "speedscope-has-only-order", name);
	return NULL;
}
#endif
