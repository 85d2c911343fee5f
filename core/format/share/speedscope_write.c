#include "core/format/share/speedscope_write.h"

#include <math.h>

#include "core/base/string_pool.h"
#include "core/base/vec_map.h"
#include "core/format/io/json_string.h"
#include "core/model/sql_mask.h"
#include "core/model/wait.h"
#include "core/profile/query/grouping.h"
#include "core/profile/query/weighing.h"

/* speedscope recognises its files by this. Nothing is fetched. */
#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

struct spot_rank {
	double self, total;
};

/* A whole function, with its hottest line: a frame for each line would split its rows. */
struct speedscope_frame {
	const char *name, *file;
	uint32_t line;
	struct spot_rank rank; /* of that line */
};

struct speedscope_sample {
	uint32_t stack; /* its id in `stacks` */
	uint64_t time;
	double weight;
};

struct speedscope_thread {
	uint32_t pid, tid;
	const char *comm, *process; /* the latest */
	double weight;
	VEC(struct speedscope_sample) samples;
};

struct speedscope_export {
	const struct query *query; /* only while collecting */
	char *name;
	enum event_unit unit;
	double scale; /* undoes the division of a saved profile's weights */
	VEC(struct speedscope_frame) frames;
	VEC(struct spot_rank) spots;
	VEC(struct speedscope_thread) threads;
	struct map frame_positions, spot_positions, thread_positions;
	struct map latest_samples; /* by thread and stack: a position in its samples, plus one */
	struct string_pool names, stacks;
	struct buffer stack; /* the current one, as its frames' positions with commas between */
};

void speedscope_export_destroy(void *collected)
{
	struct speedscope_export *file = collected;

	vec_each(thread, &file->threads)
		vec_free(&thread->samples);
	vec_free(&file->threads);
	vec_free(&file->frames);
	vec_free(&file->spots);
	map_free(&file->frame_positions);
	map_free(&file->spot_positions);
	map_free(&file->thread_positions);
	map_free(&file->latest_samples);
	string_pool_free(&file->names);
	string_pool_free(&file->stacks);
	buffer_free(&file->stack);
	free(file->name);
	free(file);
}

/* Adds a frame to the current stack. `place` stands for its file until a line is seen. */
static struct speedscope_frame *push_frame(struct speedscope_export *file, function_id id,
					   const char *name, const char *place)
{
	struct speedscope_frame *frame =
		vec_find_or_add(&file->frames, &file->frame_positions, id,
				(struct speedscope_frame){string_pool_intern(&file->names, name),
							  string_pool_intern(&file->names, place)});

	buffer_printf(&file->stack, "%s%td", file->stack.size ? "," : "",
		      frame - file->frames.items);
	return frame;
}

/* Takes ownership of the name. Ignores NULL. */
static void push_mark(struct speedscope_export *file, char *name)
{
	if (name)
		push_frame(file, root_function_id(name), name, NULL);
	free(name);
}

static void count_line(struct speedscope_export *file, struct speedscope_frame *frame,
		       const struct site_info *site, struct spot_rank weight)
{
	uint64_t key =
		hash_text(pair_key((uint32_t)(frame - file->frames.items), site->line), site->file);
	struct spot_rank *rank =
		vec_find_or_add(&file->spots, &file->spot_positions, key, (struct spot_rank){0});

	rank->self += weight.self;
	rank->total += weight.total;
	if ((COMPARE(rank->self, frame->rank.self) ?: COMPARE(rank->total, frame->rank.total)) <= 0)
		return;
	frame->rank = *rank;
	frame->line = site->line;
	if (!same_text(frame->file, site->file))
		frame->file = string_pool_intern(&file->names, site->file);
}

static void push_sites(struct speedscope_export *file, const struct sampled_frame *sampled,
		       bool is_leaf, double weight)
{
	const struct location_info *location = &sampled->location;
	const char *library = location->library.path ?: location->library.name;

	for (uint32_t i = 0; i < location->site_count; i++) {
		const struct site_info *site = &location->sites[i];
		bool is_self = is_leaf && i + 1 == location->site_count;

		if (file->query->masks_literals && starts_with(site->name, CAPTURE_PREFIX)) {
			push_mark(file, sql_mask(xstrdup(site->name)));
			continue;
		}

		struct speedscope_frame *frame =
			push_frame(file, sampled->functions[i], site->name, site->file ?: library);

		if (site->file && site->line)
			count_line(file, frame, site,
				   (struct spot_rank){is_self ? weight : 0, weight});
	}
}

static uint32_t intern_stack(struct speedscope_export *file, const struct sample_group *group,
			     double weight)
{
	buffer_clear(&file->stack);

	/* The other groupings say no more than the thread's name does. */
	if (file->query->by == BY_CPU || file->query->by == BY_LABEL)
		push_mark(file, group_name(file->query, group->labels));
	push_mark(file, cut_name(group->labels));
	for (uint32_t i = 0; i < group->frame_count; i++)
		push_sites(file, &group->frames[i], i + 1 == group->frame_count, weight);
	if (!file->stack.size)
		push_mark(file, xstrdup("[no stack]"));
	return string_pool_id(&file->stacks, file->stack.data);
}

/* Where the input has no ids, a thread is known by its name. */
static struct speedscope_thread *thread_of(struct speedscope_export *file,
					   const struct labels *labels)
{
	struct speedscope_thread *thread = vec_find_or_add(
		&file->threads, &file->thread_positions,
		hash_text(pair_key(labels->pid, labels->tid), labels->tid ? NULL : labels->comm),
		(struct speedscope_thread){labels->pid, labels->tid});

	thread->comm = string_pool_intern(&file->names, labels->comm);
	thread->process = string_pool_intern(&file->names, labels->process ?: labels->comm);
	return thread;
}

/* A sample_visitor. A thread's equal stacks in one slice become one sample. */
static void add_group(void *context, const struct sample_group *group)
{
	struct speedscope_export *file = context;
	struct weigher weigher = weigher_for(file->query, group->labels);
	double weight = file->scale * (double)weigh(weigher, group->samples, group->weight);

	if (weight == 0)
		return;

	struct speedscope_thread *thread = thread_of(file, group->labels);
	uint32_t stack = intern_stack(file, group, weight);
	uint64_t key = pair_key((uint32_t)(thread - file->threads.items), stack);
	uint64_t latest = map_get(&file->latest_samples, key);

	if (!latest || thread->samples.items[latest - 1].time != group->time) {
		vec_push(&thread->samples, (struct speedscope_sample){stack, group->time});
		latest = thread->samples.count;
		map_put(&file->latest_samples, key, latest);
	}
	thread->samples.items[latest - 1].weight += weight;
	thread->weight += weight;
}

static void write_member(const char *before, const char *text, FILE *out)
{
	autofree char *safe = text_sanitize(xstrdup(text));

	fputs(before, out);
	write_json_string(safe, out);
}

static void write_frame(const struct speedscope_frame *frame, FILE *out)
{
	write_member("{\"name\":", frame->name, out);
	if (frame->file && *frame->file)
		write_member(",\"file\":", frame->file, out);
	if (frame->line)
		fprintf(out, ",\"line\":%u", frame->line);
	fputc('}', out);
}

static void add_task_name(const char *name, uint32_t id, struct buffer *text)
{
	buffer_add_text(text, name ?: "");
	if (id)
		buffer_printf(text, "%s%u", name ? "-" : "", id);
}

/* "worker-12 in server-10", or for a main thread "server-10". */
static void name_thread(const struct speedscope_thread *thread, struct buffer *name)
{
	add_task_name(thread->comm, thread->tid ?: thread->pid, name);
	if (thread->pid && thread->tid && thread->pid != thread->tid) {
		buffer_add_text(name, " in ");
		add_task_name(thread->process, thread->pid, name);
	}
	if (!name->size)
		buffer_add_text(name, thread->samples.count ? "all threads" : "no samples");
}

static void write_thread(const struct speedscope_export *file,
			 const struct speedscope_thread *thread, FILE *out)
{
	static const char *const units[] = {[UNIT_EVENTS] = "none",
					    [UNIT_CPU_TIME] = "nanoseconds",
					    [UNIT_WAIT_TIME] = "nanoseconds",
					    [UNIT_BYTES] = "bytes"};
	autobuffer struct buffer name = {0};

	name_thread(thread, &name);
	write_member("{\"type\":\"sampled\",\"name\":", name.data, out);
	fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%.0f,\"samples\":[",
		units[file->unit], thread->weight);
	vec_each(sample, &thread->samples)
		fprintf(out, "%s[%s]", sample > thread->samples.items ? "," : "",
			file->stacks.strings.items[sample->stack - 1]);
	fputs("],\"weights\":[", out);
	vec_each(sample, &thread->samples)
		fprintf(out, "%s%.0f", sample > thread->samples.items ? "," : "", sample->weight);
	fputs("]}", out);
}

void write_speedscope(const void *collected, FILE *out)
{
	const struct speedscope_export *file = collected;

	write_member("{\"$schema\":\"" SCHEMA "\",\"exporter\":\"stacktop\",\"name\":", file->name,
		     out);
	fputs(",\"activeProfileIndex\":0,\"shared\":{\"frames\":[", out);
	vec_each(frame, &file->frames) {
		fputs(frame > file->frames.items ? ",\n" : "\n", out);
		write_frame(frame, out);
	}
	fputs("]},\"profiles\":[", out);
	vec_each(thread, &file->threads) {
		fputs(thread > file->threads.items ? ",\n" : "\n", out);
		write_thread(file, thread, out);
	}
	fputs("]}\n", out);
}

static int heavier_thread(const void *left, const void *right)
{
	const struct speedscope_thread *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->tid, b->tid) ?: strcmp(a->comm ?: "", b->comm ?: "");
}

/* The file's name says it too, for whoever is sent the file. */
static const char *explain_order(const struct profile *profile)
{
	if (!profile_facts(profile)->duration) {
		notice_info(profile_notices(profile), "speedscope-no-order");
		return "in no order of time";
	}
	notice_info(profile_notices(profile), "speedscope-order");
	return "in order to 100 ms";
}

void *speedscope_collect(struct profile *profile, const struct query *query)
{
	struct speedscope_export *file = xnew(struct speedscope_export);
	const char *title = query->no_cmdline ? "" : profile_facts(profile)->title;
	struct event_info event = {"no event"};

	if (query->event < profile_event_count(profile))
		event = weighed_event(query, profile_event(profile, query->event));
	file->query = query;
	file->name = xasprintf("%s%s%s, %s", title, *title ? ": " : "", event.name,
			       explain_order(profile));
	file->unit = event.unit;
	file->scale = pow(10, event.exponent);
	profile_each_sample(profile, query, add_group, file);
	file->query = NULL;
	vec_sort(&file->threads, heavier_thread);

	/* speedscope refuses a file with no profile. */
	if (!file->threads.count)
		vec_push(&file->threads, (struct speedscope_thread){0});
	return file;
}
