#include "core/source/identity/identity_watch.h"

#include "core/base/clock.h"
#include "core/model/identity.h"
#include "core/source/perf_event/decode.h"

/* The least time between reads of a sampled process, and the most reads a second of them all. */
#define STEADY_INTERVAL (200 * MILLISECOND)
#define STEADY_RATE 20
#define TITLE_INTERVAL (30 * MILLISECOND)
#define TITLE_RATE 100

/* A command line is read less often the longer it has stayed the same, up to a limit. */
#define UNCHANGED_SHARE 4
#define UNCHANGED_INTERVAL_MAX SECOND

/* The user and the cgroup seldom change, and are read only at every so many steady intervals. */
#define WHOLE_EVERY 10

/* A process this young may be about to set its title or its user. */
#define YOUNG_CHILD (200 * MILLISECOND)

/* A title can change between samples, so a period also reads this many that have no new one. */
#define IDLE_TITLE_READS 32
#define IDLE_STEADY_READS 4
#define IDLE_WHOLE_INTERVAL (60 * SECOND)

/* Titles that are read less often than this get a notice. */
#define STALE_TITLE SECOND
#define STALE_CMDLINE (5 * SECOND) /* for one that is idle, or is not known to change */

#define WAIT_FOR_ANY (2 * MILLISECOND)
#define WAIT_FOR_EACH (100 * MICROSECOND)
#define LONGEST_WAIT (200 * MILLISECOND)

/* Times are those of the records. */
struct identity_entry {
	uint32_t pid;
	uint64_t born;	 /* its last fork or exec; 0 if that was before the run */
	uint64_t exited; /* of its main thread, if that is later, and no sample has followed */
	uint64_t sampled;
	uint64_t period; /* the last in which it was sampled */

	bool is_wanted, is_requested;
	bool is_polled;	  /* it is wanted though it has no new sample */
	bool is_deferred; /* it is to be wanted again in the next period */
	uint64_t changed; /* the first fork, exec or exit that was seen after the request; or 0 */
	uint64_t requested_born; /* `born` at the request */

	uint64_t read, read_whole, first_read; /* when; `read` is 0 if not since it was born */
	uint64_t cmdline_hash;
	bool is_forked, rewrites_title, is_kernel_thread;

	struct record_identity *held; /* read, but not yet sent */
	uint64_t held_from; /* samples after this are nearer to it than to the one before */
};

static struct identity_entry *get_process(struct identity_watch *watch, uint32_t pid)
{
	struct identity_entry *process = map_get_pointer(&watch->processes, pid);

	if (!process) {
		process = xnew(struct identity_entry);
		*process = (struct identity_entry){pid, .period = UINT64_MAX};
		map_put_pointer(&watch->processes, pid, process);
	}
	return process;
}

static void want(struct identity_watch *watch, struct identity_entry *process)
{
	if (!process->is_wanted)
		vec_push(&watch->wanted, process);
	process->is_wanted = true;
}

/* Only the target's processes are read: a command's own ancestors are not. */
static void want_if_unread(struct identity_watch *watch, uint32_t pid)
{
	struct identity_entry *process = map_get_pointer(&watch->processes, pid);

	if (pid && (process ? !process->read : !!thread_table_find(watch->tasks, pid)))
		want(watch, get_process(watch, pid));
}

static void note_change(struct identity_watch *watch, const struct record *record)
{
	struct identity_entry *process = get_process(watch, record->pid);

	if (record->time <= process->born)
		return;
	process->changed = MIN(process->changed ?: UINT64_MAX, record->time);
	if (record->type == RECORD_EXIT) {
		process->exited = MAX(process->exited, record->time);
		watch->has_ended_processes = true;
		return;
	}
	process->born = record->time;
	process->is_forked = record->type == RECORD_FORK;
	process->read = process->read_whole = process->cmdline_hash = 0;
	process->rewrites_title = process->is_kernel_thread = false;

	/* A forked child starts with its parent's identity, and most only go on to exec. */
	if (record->type == RECORD_FORK)
		want_if_unread(watch, record_as(fork, record)->parent_pid);
	else
		want(watch, process);
}

static bool changes_process(const struct record *record)
{
	if (!record->pid || record->pid != record->tid)
		return false;
	return record->type == RECORD_FORK || record->type == RECORD_EXIT ||
	       (record->type == RECORD_COMM && record_as(comm, record)->exec);
}

static uint64_t class_interval(const struct refresh_class *class, uint64_t least, uint64_t rate)
{
	return MAX(least, MAX(class->active, class->active_before) * SECOND / rate);
}

static uint64_t steady_interval(const struct identity_watch *watch)
{
	return class_interval(&watch->steady, STEADY_INTERVAL, STEADY_RATE);
}

static uint64_t title_interval(const struct identity_watch *watch)
{
	return class_interval(&watch->rewriting, TITLE_INTERVAL, TITLE_RATE);
}

static void note_activity(struct identity_watch *watch, const struct record *record)
{
	struct identity_entry *process = map_get_pointer(&watch->processes, record->pid);

	if (!process && (!record->pid || !thread_table_find(watch->tasks, record->tid)))
		return;
	process = process ?: get_process(watch, record->pid);
	process->sampled = MAX(process->sampled, record->time);
	if (!process->is_kernel_thread && process->sampled > process->read)
		want(watch, process);
}

static void look_at(struct identity_watch *watch, const struct ring *ring, uint64_t position,
		    const struct perf_event_header *header)
{
	uint64_t start[16]; /* enough for a sample's ids, and for all of the other types */
	size_t size = MIN(header->size, sizeof(start));
	union side_record record;

	if (header->type == PERF_RECORD_MMAP2)
		return;
	ring_copy(ring, position, start, size);
	if (header->type == PERF_RECORD_SAMPLE)
		record.head = decode_sample_head(&ring_layout, start, size);
	else if (!decode_side_record(&ring_layout, start, size, &record))
		return;
	if (changes_process(&record.head))
		note_change(watch, &record.head);
	else if (record.head.type == RECORD_SAMPLE ||
		 (record.head.type == RECORD_SWITCH && record.context_switch.out))
		note_activity(watch, &record.head);
}

static void look_ahead(struct identity_watch *watch, enum ring_kind kind)
{
	vec_extend(&watch->positions, watch->rings->cpus.count * RING_KIND_COUNT);
	for (size_t cpu = 0; cpu < watch->rings->cpus.count; cpu++) {
		const struct ring *ring = &watch->rings->cpus.items[cpu].rings[kind];
		uint64_t *position = &watch->positions.items[cpu * RING_KIND_COUNT + kind];
		uint64_t head = ring_head(ring);
		struct perf_event_header header;

		for (*position = MAX(*position, ring->tail); *position < head;
		     *position += MAX(header.size, sizeof(header))) {
			ring_copy(ring, *position, &header, sizeof(header));
			look_at(watch, ring, *position, &header);
		}
	}
}

/* The main thread can exit alone, and exec of a set-ID program writes an exit record too. */
static bool has_ended(const struct identity_entry *process)
{
	return process->exited > MAX(process->born, process->sampled);
}

static void report_stale_titles(struct identity_watch *watch, uint64_t interval)
{
	if (!watch->reported_titles)
		notice_info(watch->notices, "titles-read-seldom", interval);
	watch->reported_titles = true;
}

static void report_stale_cmdlines(struct identity_watch *watch, uint64_t interval)
{
	if (!watch->reported_cmdlines)
		notice_info(watch->notices, "cmdlines-read-seldom", interval);
	watch->reported_cmdlines = true;
}

/* Also counts the process as active. */
static bool may_have_title(const struct identity_entry *process)
{
	return process->rewrites_title ||
	       (process->is_forked && process->read < process->born + YOUNG_CHILD);
}

static bool is_due(struct identity_watch *watch, struct identity_entry *process, uint64_t now)
{
	bool has_title = may_have_title(process);

	if (!process->read || process->is_polled)
		return true;
	if (process->period != watch->period)
		(has_title ? &watch->rewriting : &watch->steady)->active++;
	process->period = watch->period;

	uint64_t unchanged = (process->read - process->first_read) / UNCHANGED_SHARE;
	uint64_t interval =
		has_title ? title_interval(watch)
			  : MAX(steady_interval(watch), MIN(unchanged, UNCHANGED_INTERVAL_MAX));
	bool must_wait = now < process->read + interval;

	if (must_wait && !has_title && now > process->read + STALE_CMDLINE)
		report_stale_cmdlines(watch, interval);
	return !must_wait;
}

/* False if it must wait. It stays wanted, as it may have set a title and then blocked for long. */
static bool request(struct identity_watch *watch, struct identity_entry *process, uint64_t now)
{
	uint64_t whole_interval =
		process->is_polled ? IDLE_WHOLE_INTERVAL : WHOLE_EVERY * steady_interval(watch);
	bool is_whole = !process->read_whole || now >= process->read_whole + whole_interval;

	if (has_ended(process) ||
	    (process->read && process->read >= process->sampled && !process->is_polled))
		return true;
	if (process->is_requested || !is_due(watch, process, now))
		return false;
	process->is_polled = false;
	process->is_requested = true;
	process->requested_born = process->born;
	process->changed = 0;
	vec_push(&watch->requests, (struct identity_request){process->pid, is_whole});
	return true;
}

static void note_cmdline(struct identity_entry *process, const char *cmdline)
{
	uint64_t hash = hash_text(0, cmdline);

	if (!process->rewrites_title &&
	    (is_title(cmdline) || (process->cmdline_hash && hash != process->cmdline_hash))) {
		process->rewrites_title = true;
		process->period = UINT64_MAX;
	}
	process->is_kernel_thread = !*cmdline;
	process->cmdline_hash = hash;
}

/* Takes the answer's record, unless it may describe a later program or process. */
static void accept_answer(struct identity_watch *watch, struct identity_request *answer)
{
	struct identity_entry *process = get_process(watch, answer->pid);
	uint64_t time = answer->record->head.time;
	struct figure unused;
	const char *cmdline =
		label_value(identity_labels(answer->record), LABEL_KEY_CMDLINE, &unused);
	bool is_current = process->born == process->requested_born;

	process->is_requested = false;
	if ((!is_current && !process->is_forked) || process->held)
		want(watch, process);
	if ((process->changed && process->changed <= time) || process->held)
		return;
	process->held = take(answer->record);
	process->held->born = process->requested_born;
	process->held_from = is_current && process->read ? process->read / 2 + time / 2 : 0;
	vec_push(&watch->holding, process->pid);
	want_if_unread(watch, process->held->parent_pid);
	if (!is_current)
		return;
	process->first_read = process->read ? process->first_read : time;
	process->read = time;
	process->read_whole = answer->is_whole ? time : process->read_whole;
	if (cmdline)
		note_cmdline(process, cmdline);
}

void identity_watch_begin_drain(struct identity_watch *watch)
{
	autovec identity_requests answers = identity_reader_take(watch->reader);

	/* In this order, so that every record from before the end of a read has been seen. */
	look_ahead(watch, RING_TASKS);
	vec_each(answer, &answers) {
		accept_answer(watch, answer);
		free(answer->record);
	}
}

static bool is_urgent(const struct identity_entry *process)
{
	return !process->read || process->is_requested || process->is_polled ||
	       may_have_title(process);
}

/*
 * Among many active processes, those that are not urgent are looked at once a period, together:
 * a long list and a wake-up for each read would cost more than the reads.
 */
static void request_wanted(struct identity_watch *watch, uint64_t now)
{
	bool has_many_processes = steady_interval(watch) > STALE_CMDLINE;
	bool is_new_period = watch->requested_period != watch->period;
	size_t kept = 0;

	watch->requested_period = watch->period;
	vec_each(process, &watch->wanted) {
		bool can_wait = has_many_processes && !is_urgent(*process);
		bool is_left = (can_wait && !is_new_period) || !request(watch, *process, now);

		(*process)->is_deferred = is_left && can_wait;
		(*process)->is_wanted = is_left && !can_wait;
		if ((*process)->is_wanted)
			watch->wanted.items[kept++] = *process;
	}
	watch->wanted.count = kept;
}

uint64_t identity_watch_request(struct identity_watch *watch)
{
	uint64_t now = clock_now();

	if (watch->has_failed)
		return 0;
	identity_watch_begin_drain(watch);
	look_ahead(watch, RING_SAMPLES);
	request_wanted(watch, now);

	size_t count = watch->requests.count;
	struct error *error = identity_reader_post(watch->reader, &watch->requests);

	watch->has_failed = error;
	notice_from_error(watch->notices, "cmdlines-not-read", error);
	return count ? MIN(WAIT_FOR_ANY + count * WAIT_FOR_EACH, LONGEST_WAIT) : 0;
}

void identity_watch_want(struct identity_watch *watch, const thread_list *threads)
{
	vec_each(thread, threads)
		want(watch, get_process(watch, (*thread)->pid));
}

static void send_held(struct identity_watch *watch, struct identity_entry *process)
{
	autofree struct record_identity *record = take(process->held);

	/* The queue gives it the time of the record before. */
	record->head.time = 0;
	watch->send(watch->context, &record->head, sizeof(*record) + record->labels_size);
}

static void send_if_due(struct identity_watch *watch, uint32_t pid, uint64_t time, bool is_sample)
{
	struct identity_entry *process = map_get_pointer(&watch->processes, pid);

	if (process && process->held && time > process->held->born &&
	    (!is_sample || time >= process->held_from))
		send_held(watch, process);
}

void identity_watch_precede(struct identity_watch *watch, const struct record *record)
{
	if (changes_process(record)) {
		/* It may have reached its ring after the look ahead. */
		note_change(watch, record);
		if (record->type == RECORD_FORK)
			send_if_due(watch, record_as(fork, record)->parent_pid, record->time,
				    false);
		send_if_due(watch, record->pid, record->time, false);
	} else if (watch->holding.count && record->type != RECORD_MMAP) {
		send_if_due(watch, record->pid, record->time, true);
	}
}

void identity_watch_end_drain(struct identity_watch *watch)
{
	vec_each(pid, &watch->holding)
		send_if_due(watch, *pid, UINT64_MAX, false);
	watch->holding.count = 0;
}

void identity_watch_distrust(struct identity_watch *watch)
{
	map_each(slot, &watch->processes) {
		struct identity_entry *process = slot->pointer;

		process->changed = 1;
		process->read = process->read_whole = process->cmdline_hash = 0;
		process->is_kernel_thread = false;
	}
	watch->has_ended_processes = true;
}

static void forget_ended(struct identity_watch *watch)
{
	cleanup(map_free) struct map all = watch->processes;
	cleanup(map_free) struct map running = {0};

	watch->processes = (struct map){0};
	watch->has_ended_processes = false;
	map_each(slot, &watch->tasks->by_tid)
		map_put(&running, ((struct known_thread *)slot->pointer)->pid, true);
	map_each(slot, &all) {
		struct identity_entry *process = slot->pointer;

		if (map_get(&running, process->pid) || process->is_requested || process->is_wanted)
			map_put_pointer(&watch->processes, process->pid, process);
		else
			free(process);
	}
}

static bool is_idle(const struct identity_watch *watch, const struct identity_entry *process)
{
	return !process->is_wanted && !process->is_requested && !process->is_kernel_thread &&
	       !has_ended(process) && thread_table_find(watch->tasks, process->pid);
}

/* Wants the idle processes that were last read young, or never, and the others in rotation. */
static void poll_idle(struct identity_watch *watch, uint64_t period_length)
{
	uint64_t titles = 0, others = 0;

	map_each(slot, &watch->processes) {
		const struct identity_entry *process = slot->pointer;

		if (!process->is_kernel_thread)
			++*(process->rewrites_title ? &titles : &others);
	}

	uint64_t title_periods = titles / IDLE_TITLE_READS + 1;
	uint64_t other_periods = others / IDLE_STEADY_READS + 1;

	if (title_periods * period_length > STALE_CMDLINE)
		report_stale_titles(watch, title_periods * period_length);
	map_each(slot, &watch->processes) {
		struct identity_entry *process = slot->pointer;
		uint64_t periods = process->rewrites_title ? title_periods : other_periods;
		bool was_young = process->born && process->read < process->born + YOUNG_CHILD;

		if ((!was_young && (process->pid + watch->period) % periods) ||
		    !is_idle(watch, process))
			continue;
		process->read_whole = was_young ? 0 : process->read_whole;
		process->is_polled = true;
		want(watch, process);
	}
}

void identity_watch_next_period(struct identity_watch *watch, uint64_t length)
{
	if (title_interval(watch) > STALE_TITLE)
		report_stale_titles(watch, title_interval(watch));
	watch->period++;
	watch->steady = (struct refresh_class){0, watch->steady.active};
	watch->rewriting = (struct refresh_class){0, watch->rewriting.active};
	if (watch->has_ended_processes)
		forget_ended(watch);
	map_each(slot, &watch->processes)
		if (((struct identity_entry *)slot->pointer)->is_deferred)
			want(watch, slot->pointer);
	poll_idle(watch, length);
}

void identity_watch_free(struct identity_watch *watch)
{
	identity_reader_destroy(watch->reader);
	map_each(slot, &watch->processes) {
		free(((struct identity_entry *)slot->pointer)->held);
		free(slot->pointer);
	}
	map_free(&watch->processes);
	vec_free(&watch->positions);
	vec_free(&watch->wanted);
	vec_free(&watch->holding);
	vec_free(&watch->requests);
}
