/*
 * --capture: labels each sample with the string that a global of its process holds or points to.
 * If the sample has no instant reading, the string is read now, and is marked approximate.
 */
#include "core/base/privilege.h"
#include "core/base/remote_memory.h"
#include "core/model/sql_mask.h"
#include "core/pipeline/stages/stage.h"
#include "core/source/live/instant_reads.h"
#include "core/source/live/live.h"
#include "core/source/probe/symbol_search.h"

/* A string that is read late is cached this long, to avoid a system call for each sample. */
#define LATE_READING_CACHE_TIME MILLISECOND

/* Warn if no process has the symbol by then. */
#define TIME_TO_FIND_SYMBOL (2 * SECOND)
#define UNREADABLE "[could not be read]"

/* The symbol in one file. */
struct definition {
	bool exists;
	struct found_symbol symbol;
	struct code_layout layout;
};

/* A process's state, if it has the symbol. */
struct watched_process {
	struct string_plan location;
	uint64_t read_at; /* when `late_text` was read */
	char late_text[READING_TEXT_MAX + sizeof(APPROXIMATE)];
};

struct capture {
	struct stage stage;
	const char *symbol;
	struct instant_reads *reads;
	struct map definitions; /* by dso_key */
	bool found, reported_missing, reported_unreadable;
};

static struct stage *create(struct analysis *analysis)
{
	if (!analysis->live || !analysis->sampling->capture)
		return NULL;

	struct capture *capture = xnew(struct capture);

	capture->symbol = analysis->sampling->capture;
	capture->reads = live_instant_reads(analysis->live);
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
}

static const struct definition *definition_in(struct capture *capture, struct dso *dso,
					      uint64_t inode)
{
	uint64_t key = dso_key(dso, inode);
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
	instant_reads_post(capture->reads, &(struct plan_change){CHANGE_END, process->pid});
}

static void watch(struct capture *capture, struct process *process, struct string_plan location)
{
	struct watched_process *watched = xnew(struct watched_process);

	watched->location = location;
	*stage_slot(&capture->stage, &process->slots) = watched;
	capture->found = true;
	instant_reads_post(capture->reads,
			   &(struct plan_change){CHANGE_STRING, process->pid, {location}});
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
		watch(capture, process, string_plan_of(&found->symbol, &found->layout, bias));
}

static void on_fork(struct stage *stage, struct process *parent, struct process *child)
{
	const struct watched_process *watched = *stage_slot(stage, &parent->slots);

	if (watched)
		watch(container_of(stage, struct capture, stage), child, watched->location);
}

static void on_tick(struct stage *stage)
{
	struct capture *capture = container_of(stage, struct capture, stage);

	if (stage->analysis->time > TIME_TO_FIND_SYMBOL)
		report_if_missing(capture);
}

/* False, with errno set, if the process cannot be read. */
static bool read_late(uint32_t pid, const struct string_plan *location, char *text)
{
	uint64_t address = location->address;

	text[0] = '\0';
	if (location->is_pointer &&
	    remote_read(pid, location->address, &address, sizeof(address)) < 0)
		return false;
	if (!address)
		return true;

	ssize_t size = remote_read(pid, address, text, READING_TEXT_MAX - 1);

	text[MAX(size, 0)] = '\0';
	return true;
}

static const char *late_text(struct capture *capture, const struct record *sample,
			     struct watched_process *process)
{
	char text[READING_TEXT_MAX];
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
	const struct reading *reading = sample_reading(sample->record);

	if (!process || sample->record->in_interrupt)
		return false;

	/* A reading at a wrongly guessed address is of no use. */
	const char *text = reading && reading->string_address == process->location.address
				   ? reading_text(reading)
				   : late_text(capture, &sample->record->head, process);
	char masked[sizeof(process->late_text)];

	if (stage->analysis->sampling->masks_literals) {
		snprintf(masked, sizeof(masked), "%s", text);
		text = sql_mask(masked);
	}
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
