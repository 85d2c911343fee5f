#include "core/pipeline/stages/capture.h"

#include <errno.h>

#include "core/base/clock.h"
#include "core/base/privilege.h"
#include "core/base/remote_memory.h"
#include "core/base/text.h"
#include "core/source/probe/symbol_search.h"

/* A reading and its sample are microseconds apart, unless the hypervisor comes between. */
#define PAIRING_WINDOW (500 * MICROSECOND)

/* A late reading serves this long, so that there is no system call for each sample. */
#define LATE_READING_LIFE MILLISECOND

#define PATIENCE (2 * SECOND)
#define APPROXIMATE " (approximate)"
#define UNREADABLE "[could not be read]"

/* What one file has of the symbol. */
struct definition {
	bool exists;
	struct found_symbol symbol;
	struct code_layout layout;
};

struct watched_process {
	struct string_location site;
	uint64_t read_at; /* when `late_text` was read */
	char *late_text;
};

struct capture {
	const char *symbol;
	struct string_probe *probe;
	struct notices *notices;
	struct map definitions; /* by the hash of a file's identity */
	struct map processes;	/* by pid; only those that have the symbol */
	bool found, reported_missing, reported_unreadable;
	uint64_t first_tick;

	/* Readings near the time of the sample in hand: those from `oldest` on. */
	VEC(struct string_reading) readings;
	size_t oldest;
};

struct capture *capture_create(const char *symbol, struct string_probe *probe,
			       struct notices *notices)
{
	struct capture *capture = xnew(struct capture);

	*capture = (struct capture){.symbol = symbol, .probe = probe, .notices = notices};
	return capture;
}

static void report_if_missing(struct capture *capture)
{
	if (!capture->found && !capture->reported_missing)
		old_notice(
			capture->notices,
			"--capture: no process of the target has a global named '%s'; it must be a "
			"string or a pointer to one, in a symbol table, and not thread-local",
			capture->symbol);
	capture->reported_missing = true;
}

static void watched_process_destroy(struct watched_process *process)
{
	free(process->late_text);
	free(process);
}

void capture_destroy(struct capture *capture)
{
	if (!capture)
		return;
	report_if_missing(capture);
	map_each(slot, &capture->definitions)
		free(slot->pointer);
	map_each(slot, &capture->processes)
		watched_process_destroy(slot->pointer);
	map_free(&capture->definitions);
	map_free(&capture->processes);
	vec_free(&capture->readings);
	free(capture);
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

static void forget(struct capture *capture, uint32_t pid)
{
	struct watched_process *process = map_get_pointer(&capture->processes, pid);

	if (!process)
		return;
	watched_process_destroy(process);
	map_remove(&capture->processes, pid);
	if (capture->probe)
		string_probe_set(capture->probe, pid, NULL);
}

static void watch(struct capture *capture, uint32_t pid, const struct string_location *site)
{
	struct watched_process *process = xnew(struct watched_process);

	process->site = *site;
	map_put_pointer(&capture->processes, pid, process);
	capture->found = true;
	if (capture->probe) {
		string_probe_set(capture->probe, pid, site);
		string_probe_guess(capture->probe, site);
	}
}

/* The program is mapped before its libraries, so its own copy of a library's variable wins. */
static void on_mmap(struct capture *capture, struct tasks *tasks, const struct record_mmap *record)
{
	const struct process *process = map_get_pointer(&tasks->by_pid, record->head.pid);
	const struct mapping *mapping =
		process ? address_map_find(process->map, record->mapping.start) : NULL;
	uint64_t bias;

	if (!mapping || map_get(&capture->processes, process->pid) ||
	    dso_identity(mapping->dso)->kind != DSO_FILE || dso_identity(mapping->dso)->missing)
		return;

	const struct definition *found =
		definition_in(capture, mapping->dso, record->mapping.inode);

	if (found->exists && code_layout_bias(&found->layout, mapping->start, mapping->end,
					      mapping->offset, &bias)) {
		struct string_location site =
			string_location_of(&found->symbol, &found->layout, bias);

		watch(capture, process->pid, &site);
	}
}

static void on_fork(struct capture *capture, const struct record_fork *fork)
{
	const struct watched_process *parent =
		map_get_pointer(&capture->processes, fork->parent_pid);

	if (fork->head.pid == fork->parent_pid)
		return;
	forget(capture, fork->head.pid);
	if (parent)
		watch(capture, fork->head.pid, &parent->site);
}

/* Keeps the readings that a sample at `time` could have. */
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

static void on_tick(struct capture *capture, uint64_t time)
{
	capture->first_tick = capture->first_tick ?: time;
	if (time > capture->first_tick + PATIENCE)
		report_if_missing(capture);
	if (capture->probe)
		slide_window(capture, time);
}

void capture_observe(struct capture *capture, struct tasks *tasks, const struct record *record)
{
	const struct process *process =
		record->type == RECORD_EXIT ? map_get_pointer(&tasks->by_pid, record->pid) : NULL;

	if (record->type == RECORD_TICK)
		on_tick(capture, record->time);
	else if (record->type == RECORD_MMAP)
		on_mmap(capture, tasks, record_as(mmap, record));
	else if (record->type == RECORD_FORK)
		on_fork(capture, record_as(fork, record));
	else if ((record->type == RECORD_COMM && record_as(comm, record)->exec) ||
		 (process && process->ended))
		forget(capture, record->pid);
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
static bool read_late(uint32_t pid, const struct string_location *site, char *text)
{
	uint64_t address = site->address;

	text[0] = '\0';
	if (site->is_pointer && remote_read(pid, site->address, &address, sizeof(address)) < 0)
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

	if (!process->late_text)
		process->late_text = xcalloc(1, STRING_PROBE_MAX + strlen(APPROXIMATE));
	if (now - process->read_at < LATE_READING_LIFE)
		return process->late_text;
	process->read_at = now;

	/* Either may have exited while the process lives on. */
	if (read_late(sample->tid, &process->site, text) ||
	    read_late(sample->pid, &process->site, text)) {
		stpcpy(stpcpy(process->late_text, text), *text ? APPROXIMATE : "");
		return process->late_text;
	}
	if (remote_read_is_denied(errno) && !capture->reported_unreadable) {
		capture->reported_unreadable = true;
		old_notice(capture->notices,
			   "--capture: the memory of process %u may not be read: %s", sample->pid,
			   memory_read_fix());
	}
	return memcpy(process->late_text, UNREADABLE, sizeof(UNREADABLE));
}

const char *capture_text(struct capture *capture, const struct record_sample *sample)
{
	struct watched_process *process = map_get_pointer(&capture->processes, sample->head.pid);
	const char *text = NULL;

	if (!process || sample->in_interrupt)
		return NULL;
	if (capture->probe)
		text = exact_text(capture, &sample->head, process->site.address);
	if (!text)
		text = late_text(capture, &sample->head, process);
	return *text ? text : NULL;
}
