/*
 * --capture: labels each sample with the string that a global of its process holds or points to.
 * Without a BPF probe the string is read as the sample arrives, and is marked approximate.
 */
#include "core/base/privilege.h"
#include "core/base/remote_memory.h"
#include "core/bpf/string_probe.h"
#include "core/pipeline/stages/stage.h"
#include "core/source/live/live.h"
#include "core/source/probe/symbol_search.h"

/* A reading and its sample are microseconds apart, unless the hypervisor preempts the CPU. */
#define PAIRING_WINDOW (500 * MICROSECOND)

/* A string read without BPF is cached this long, to avoid a system call for each sample. */
#define LATE_READING_CACHE_TIME MILLISECOND

/* Warn if no process has the symbol by then. */
#define TIME_TO_FIND_SYMBOL (2 * SECOND)
#define APPROXIMATE " (approximate)"
#define UNREADABLE "[could not be read]"

/* The symbol in one file. */
struct definition {
	bool exists;
	struct found_symbol symbol;
	struct code_layout layout;
};

/* A process's state, if it has the symbol. */
struct watched_process {
	struct string_location location;
	uint64_t read_at; /* when `late_text` was read */
	char late_text[STRING_PROBE_MAX + sizeof(APPROXIMATE)];
};

struct capture {
	struct stage stage;
	const char *symbol;
	struct string_probe *probe;
	struct map definitions; /* by the hash of a file's identity */
	bool found, reported_missing, reported_unreadable;

	/* Readings near the time of the current sample: those from `oldest` on. */
	VEC(struct string_reading) readings;
	size_t oldest;
};

static struct stage *create(struct analysis *analysis)
{
	if (!analysis->live || !analysis->sampling->capture)
		return NULL;

	struct capture *capture = xnew(struct capture);

	capture->symbol = analysis->sampling->capture;
	capture->probe = live_capture_probe(analysis->live);
	return &capture->stage;
}

static void report_if_missing(struct capture *capture)
{
	if (!capture->found && !capture->reported_missing)
		notice_warning(capture->stage.analysis->notices, "capture-no-symbol",
			       capture->symbol);
	capture->reported_missing = true;
}

static void finish(struct stage *stage)
{
	struct capture *capture = container_of(stage, struct capture, stage);

	report_if_missing(capture);
	map_each(slot, &capture->definitions)
		free(slot->pointer);
	map_free(&capture->definitions);
	vec_free(&capture->readings);
}

static const struct definition *definition_in(struct capture *capture, struct dso *dso,
					      uint64_t inode)
{
	const struct dso_identity *file = dso_identity(dso);
	uint64_t key = hash_bytes(hash_text(file->build_id.size ? 0 : inode, file->path),
				  file->build_id.bytes, file->build_id.size);
	struct definition *definition = map_get_pointer(&capture->definitions, key);

	if (definition)
		return definition;
	definition = xnew(struct definition);
	definition->exists = dso_find_symbol(dso, capture->symbol, &definition->symbol) &&
			     definition->symbol.kind == SYMBOL_DATA &&
			     code_layout_read(dso, &definition->layout);
	map_put_pointer(&capture->definitions, key, definition);
	return definition;
}

static void on_process_end(struct stage *stage, struct process *process, void *state)
{
	struct capture *capture = container_of(stage, struct capture, stage);

	free(state);
	if (capture->probe)
		string_probe_set(capture->probe, process->pid, NULL);
}

static void watch(struct capture *capture, struct process *process, struct string_location location)
{
	struct watched_process *watched = xnew(struct watched_process);

	watched->location = location;
	*stage_slot(&capture->stage, &process->slots) = watched;
	capture->found = true;
	if (capture->probe) {
		string_probe_set(capture->probe, process->pid, &location);
		string_probe_guess(capture->probe, &location);
	}
}

/* The program is mapped before its libraries, so its own copy of a library's variable wins. */
static void on_mmap(struct stage *stage, struct process *process, const struct record_mmap *record)
{
	struct capture *capture = container_of(stage, struct capture, stage);
	const struct mapping *mapping = address_map_find(process->map, record->mapping.start);
	uint64_t bias;

	if (!mapping || *stage_slot(stage, &process->slots) ||
	    dso_identity(mapping->dso)->kind != DSO_FILE || dso_identity(mapping->dso)->missing)
		return;

	const struct definition *found =
		definition_in(capture, mapping->dso, record->mapping.inode);

	if (found->exists && dso_load_bias(mapping->dso, &record->mapping, &bias))
		watch(capture, process, string_location_of(&found->symbol, &found->layout, bias));
}

static void on_fork(struct stage *stage, struct process *parent, struct process *child)
{
	const struct watched_process *watched = *stage_slot(stage, &parent->slots);

	if (watched)
		watch(container_of(stage, struct capture, stage), child, watched->location);
}

/* Keeps the readings that could belong to a sample at `time`. */
static void slide_window(struct capture *capture, uint64_t time)
{
	typeof(capture->readings) *readings = &capture->readings;

	for (;;) {
		while (capture->oldest < readings->count &&
		       readings->items[capture->oldest].time + PAIRING_WINDOW < time)
			capture->oldest++;
		if (capture->oldest > readings->count / 2) {
			readings->count -= capture->oldest;
			memmove(readings->items, readings->items + capture->oldest,
				readings->count * sizeof(*readings->items));
			capture->oldest = 0;
		}
		if (readings->count && vec_last(readings).time > time + PAIRING_WINDOW)
			return;
		vec_reserve(readings, readings->count + 1);
		if (!string_probe_next(capture->probe, &readings->items[readings->count]))
			return;
		readings->count++;
	}
}

static void on_tick(struct stage *stage)
{
	struct capture *capture = container_of(stage, struct capture, stage);

	if (stage->analysis->time > TIME_TO_FIND_SYMBOL)
		report_if_missing(capture);
	if (capture->probe)
		slide_window(capture, stage->analysis->time_zero + stage->analysis->time);
}

/* The thread's nearest reading, unless that failed or was at a wrongly guessed address. */
static const char *exact_text(struct capture *capture, const struct record *sample,
			      uint64_t address)
{
	const struct string_reading *nearest = NULL;
	uint64_t least = PAIRING_WINDOW;

	slide_window(capture, sample->time);
	for (size_t i = capture->oldest; i < capture->readings.count; i++) {
		const struct string_reading *reading = &capture->readings.items[i];
		uint64_t gap = MAX(reading->time, sample->time) - MIN(reading->time, sample->time);

		if (reading->tid == sample->tid && gap < least &&
		    !(reading->precedes && reading->time > sample->time)) {
			nearest = reading;
			least = gap;
		}
	}
	return nearest && nearest->address == address ? nearest->text : NULL;
}

/* False, with errno set, if the process cannot be read. */
static bool read_late(uint32_t pid, const struct string_location *location, char *text)
{
	uint64_t address = location->address;

	text[0] = '\0';
	if (location->is_pointer &&
	    remote_read(pid, location->address, &address, sizeof(address)) < 0)
		return false;
	if (!address)
		return true;

	ssize_t size = remote_read(pid, address, text, STRING_PROBE_MAX - 1);

	text[MAX(size, 0)] = '\0';
	return true;
}

static const char *late_text(struct capture *capture, const struct record *sample,
			     struct watched_process *process)
{
	char text[STRING_PROBE_MAX];
	uint64_t now = clock_now();

	if (now - process->read_at < LATE_READING_CACHE_TIME)
		return process->late_text;
	process->read_at = now;

	/* The thread, or the leader, may have exited while the process runs on. */
	if (read_late(sample->tid, &process->location, text) ||
	    read_late(sample->pid, &process->location, text)) {
		stpcpy(stpcpy(process->late_text, text), *text ? APPROXIMATE : "");
		return process->late_text;
	}
	if (remote_read_is_denied(errno) && !capture->reported_unreadable) {
		capture->reported_unreadable = true;
		notice_warning(capture->stage.analysis->notices, "capture-unreadable", sample->pid,
			       memory_read_fix());
	}
	return memcpy(process->late_text, UNREADABLE, sizeof(UNREADABLE));
}

static bool on_sample(struct stage *stage, const struct stage_sample *sample)
{
	struct capture *capture = container_of(stage, struct capture, stage);
	struct watched_process *process = *stage_slot(stage, &sample->task->process->slots);
	const struct record *head = &sample->record->head;

	if (!process || sample->record->in_interrupt)
		return false;

	const char *text =
		capture->probe ? exact_text(capture, head, process->location.address) : NULL;

	text = text ?: late_text(capture, head, process);
	if (*text)
		label_add_text(&stage->analysis->added_labels, LABEL_KEY_CAPTURE, text);
	return false;
}

const struct stage_type capture_stage = {
	.create = create,
	.sample = on_sample,
	.fork = on_fork,
	.mmap = on_mmap,
	.tick = on_tick,
	.process_end = on_process_end,
	.finish = finish,
};
