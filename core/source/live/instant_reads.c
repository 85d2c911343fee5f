#include "core/source/live/instant_reads.h"

#include <sys/stat.h>

#include "core/base/clock.h"
#include "core/base/privilege.h"
#include "core/base/remote_memory.h"
#include "core/source/live/instant_events.h"
#include "core/source/probe/symbol_search.h"

/* A record holds 64 KiB, so the kernel shortens the largest copy by its frames and fields. */
#define SURELY_COPIED_MAX (56 * KIB)

void instant_reads_init(struct instant_reads *reads, struct open_events *events,
			struct queue_writer *writer, const struct wakeup *sampler)
{
	*reads = (struct instant_reads){events, writer, sampler};
	pthread_mutex_init(&reads->plans.lock, NULL);
	pthread_mutex_init(&reads->load_lock, NULL);
}

void instant_reads_free(struct instant_reads *reads)
{
	pinned_readers_destroy(reads->readers);
	instant_program_destroy(reads->loaded);
	memory_reader_destroy(reads->blocked_reader);
	error_destroy(reads->load_error);
	reading_match_free(&reads->match);
	buffer_free(&reads->scratch);
	map_each(slot, &reads->plans.by_pid)
		free(slot->pointer);
	map_free(&reads->plans.by_pid);
	vec_each(change, &reads->posted)
		free(change->stacks);
	vec_free(&reads->posted);
	pthread_mutex_destroy(&reads->plans.lock);
	pthread_mutex_destroy(&reads->load_lock);
}

void instant_reads_post(struct instant_reads *reads, const struct plan_change *change)
{
	pthread_mutex_lock(&reads->plans.lock);
	vec_push(&reads->posted, *change);
	pthread_mutex_unlock(&reads->plans.lock);
	if (change->kind < CHANGE_STACKS || change->stacks)
		wakeup_signal(reads->sampler);
}

void instant_reads_next_epoch(struct instant_reads *reads)
{
	reads->plans.epoch++;
}

/* Sends a code copy or a stack page. A page is dropped before samples would be. */
static bool send_copy(void *context, const struct instant_message *message)
{
	struct instant_reads *reads = context;
	const struct queue *queue = reads->writer->queue;
	bool is_page = message->type == INSTANT_STACK_PAGE;
	struct record head = {.type = is_page ? RECORD_STACK_PAGE : RECORD_CODE, .cpu = -1};

	if (is_page && queue_backlog(queue) > queue_capacity(queue) / 2)
		return false;
	buffer_clear(&reads->scratch);
	buffer_add(&reads->scratch, &head, sizeof(head));
	buffer_add(&reads->scratch, message, message->size);
	queue_writer_send(reads->writer, (const void *)reads->scratch.data, reads->scratch.size);
	return true;
}

static void on_message(void *context, const struct instant_message *message)
{
	struct instant_reads *reads = context;

	if (message->type != INSTANT_READING) {
		send_copy(reads, message);
		return;
	}
	reads->largest_reading = MAX(reads->largest_reading, message->size);
	reading_match_add(&reads->match, (const struct reading *)message);
}

static void load_program(struct instant_reads *reads)
{
	HOLD(&reads->load_lock);
	if (reads->loaded || reads->load_error)
		return;

	int nice = thread_raise_priority();

	reads->load_error = instant_program_create(on_message, reads, &reads->loaded);
	thread_set_priority(nice);
}

void instant_reads_post_stacks(struct instant_reads *reads, uint32_t pid,
			       const struct stack_plan *plan)
{
	/* Deep stacks could fill the rings while the sampler waited for the verifier. */
	if (plan && plan->need != STACK_NEED_SLIGHT)
		load_program(reads);
	instant_reads_post(
		reads, &(struct plan_change){CHANGE_STACKS, pid,
					     .stacks = plan ? xmemdup(plan, sizeof(*plan)) : NULL});
}

void instant_reads_start(struct instant_reads *reads)
{
	if (reads->program || reads->why_no_program)
		return;
	load_program(reads);
	reads->program = reads->loaded;
	reads->why_no_program = reads->load_error;
	if (reads->program) {
		instant_events_attach(reads->events, reads->program);
		return;
	}

	/* Each CPU's event serves every process, so all of them would be preempted. */
	reads->cannot_pin = reads->events->machine_wide;
}

/* False if the process has gone, or may not be examined. */
static bool set_namespace(uint32_t pid, struct read_plan *plan)
{
	autofree char *path = xasprintf("/proc/%u/ns/pid", pid);
	struct stat ours, its;

	if (stat("/proc/self/ns/pid", &ours) < 0 || stat(path, &its) < 0)
		return false;
	if (its.st_ino != ours.st_ino) {
		plan->namespace_device = its.st_dev;
		plan->namespace_inode = its.st_ino;
	}
	return true;
}

static void merge_change(const struct plan_change *change, struct read_plan *plan)
{
	struct string_plan string =
		change->kind == CHANGE_STRING ? change->plan.string : plan->string;

	if (change->kind == CHANGE_FRAMES)
		*plan = change->plan;
	plan->string = string;
}

/* On the whole machine, a guess of frames would be tried in every process that has no script. */
static void update_guess(struct instant_reads *reads, const struct plan_change *change)
{
	if (!reads->program || (change->kind == CHANGE_FRAMES && reads->events->machine_wide))
		return;
	merge_change(change, &reads->guess);
	instant_program_set_plan(reads->program, GUESSED_PID, &reads->guess);
}

static bool is_denied(const struct instant_reads *reads, const struct plan_change *change)
{
	uint64_t address = change->plan.python.runtime ?: change->plan.string.address;

	return !reads->program && remote_read(change->pid, address, &(char){0}, 1) < 0 &&
	       remote_read_is_denied(errno);
}

static void set_process(struct instant_reads *reads, uint32_t pid, struct planned_process *process)
{
	struct read_plans *plans = &reads->plans;
	const struct planned_process *old = read_plans_find(plans, pid);

	if (reads->program)
		instant_program_set_plan(reads->program, pid, process ? &process->plan : NULL);
	if (reads->program && ((old && old->stacks.reach) || (process && process->stacks.reach)))
		instant_program_set_stack_plan(
			reads->program, pid, process ? &process->stacks : &(struct stack_plan){0});

	HOLD(&plans->lock);
	free(read_plans_find(plans, pid));
	if (process)
		map_put_pointer(&plans->by_pid, pid, process);
	else
		map_remove(&plans->by_pid, pid);
	plans->version++;
}

static void explain_no_readers(const struct instant_reads *reads)
{
	const struct open_events *events = reads->events;

	if (reads->cannot_pin)
		notice_warning(events->notices, "scripts-need-bpf", reads->why_no_program->message);
	else if (events->call_graph > CALL_GRAPH_DWARF ||
		 events->copy_size < SMALLEST_COPY_FOR_READERS)
		notice_warning(events->notices, "scripts-need-stack-copy",
			       reads->why_no_program->message);
}

static void explain_unread_stacks(const struct instant_reads *reads,
				  const struct planned_process *process)
{
	struct notices *notices = reads->events->notices;

	if (process->is_denied)
		notice_warning(notices, "live-stack-denied", memory_read_fix());
	else if (reads->program && !instant_program_finds_all_stacks(reads->program))
		notice_warning(notices, "deep-stacks-old-kernel");
	else if (!reads->program &&
		 (reads->cannot_pin || reads->events->copy_size < SMALLEST_COPY_FOR_READERS))
		notice_warning(notices, "deep-stacks-need-bpf", reads->why_no_program->message);
}

static void end_stack_plan(struct instant_reads *reads, uint32_t pid)
{
	const struct planned_process *old = read_plans_find(&reads->plans, pid);
	struct planned_process *process = NULL;

	if (old && (old->plan.frames_id || old->plan.string.address)) {
		process = xmemdup(old, sizeof(*old));
		process->stacks.reach = 0;
	}
	if (old)
		set_process(reads, pid, process);
}

static void set_stack_plan(struct instant_reads *reads, const struct plan_change *change)
{
	const struct planned_process *old = read_plans_find(&reads->plans, change->pid);

	if (change->stacks->need != STACK_NEED_SLIGHT)
		instant_reads_start(reads);
	if (!reads->program && !old && change->stacks->need != STACK_NEED_READERS)
		return;

	struct planned_process *process =
		old ? xmemdup(old, sizeof(*old)) : xnew(struct planned_process);

	process->stacks = *change->stacks;
	if (!old)
		process->is_denied = is_denied(reads, change);
	if (change->stacks->need == STACK_NEED_READERS)
		explain_unread_stacks(reads, process);
	set_process(reads, change->pid, process);
	reads->has_new_plans = true;
}

static void apply_change(struct instant_reads *reads, struct plan_change *change)
{
	const struct planned_process *old = read_plans_find(&reads->plans, change->pid);

	if (change->kind == CHANGE_END) {
		set_process(reads, change->pid, NULL);
		return;
	}
	instant_reads_start(reads);
	if (change->plan.v8.function_shared && !reads->program)
		return;
	if (change->kind == CHANGE_FRAMES && !reads->program)
		explain_no_readers(reads);

	bool is_complete =
		change->kind != CHANGE_FRAMES || set_namespace(change->pid, &change->plan);

	struct planned_process *process =
		old ? xmemdup(old, sizeof(*old)) : xnew(struct planned_process);

	merge_change(change, &process->plan);
	process->is_denied = is_denied(reads, change);
	process->since = 0;
	set_process(reads, change->pid, process);
	if (is_complete && !change->plan.v8.function_shared)
		update_guess(reads, change);
	reads->has_new_plans = true;
}

/* Locates the captured symbol now, since the first samples precede the analyser's lookup. */
void instant_reads_expect_string(struct instant_reads *reads, const struct event_context *context)
{
	cleanup(symbol_search_free) struct symbol_search search = {.only_first = true};
	struct code_layout layout;

	instant_reads_start(reads);
	if (!reads->program)
		notice_warning(reads->events->notices, "capture-without-bpf",
			       reads->why_no_program->message);

	/* A child or a library may define it later. The analyser reports it if none does. */
	error_destroy(symbol_search_run(context, context->sampling->capture, &search));
	vec_each(place, &search.places) {
		if (!code_layout_read(place->dso, &layout))
			continue;

		struct plan_change change = {
			CHANGE_STRING,
			place->pid,
			{string_plan_of(&place->symbol, &layout, place->bias)}};

		if (place->pid)
			apply_change(reads, &change);
		else
			update_guess(reads, &change);
	}
}

static struct error *start_readers(struct instant_reads *reads)
{
	/* A preempted thread may move to a CPU that is not sampled. */
	if (reads->events->task_set->some_cpus)
		TRY(open_events_follow_switches(reads->events));
	return pinned_readers_create(reads->events, &reads->plans, reads->sampler, &reads->readers);
}

static void update_readers(struct instant_reads *reads, uint64_t now)
{
	struct open_events *events = reads->events;

	if (!reads->readers && instant_events_need_readers(events, &reads->plans)) {
		struct error *error = start_readers(reads);

		reads->cannot_pin = error;
		notice_from_error(events->notices, "reader-not-started", error);
	}
	if (!reads->readers)
		return;
	instant_events_choose_wakeups(events, &reads->plans, now);
	pinned_readers_update(reads->readers);
}

static void apply_posted(struct instant_reads *reads, struct map *planned)
{
	autovec typeof(reads->posted) changes;

	pthread_mutex_lock(&reads->plans.lock);
	changes = reads->posted;
	memset(&reads->posted, 0, sizeof(reads->posted));
	pthread_mutex_unlock(&reads->plans.lock);
	vec_each(change, &changes) {
		if (change->kind != CHANGE_STACKS)
			apply_change(reads, change);
		else if (change->stacks)
			set_stack_plan(reads, change);
		else
			end_stack_plan(reads, change->pid);
		if (change->kind == CHANGE_FRAMES ||
		    (change->stacks && change->stacks->is_extended))
			map_put(planned, change->pid, true);
		free(change->stacks);
	}
}

/* 0 if no event copies the stack. */
static uint32_t smallest_copy(const struct open_events *events)
{
	uint32_t least = 0;

	vec_each(opened, &events->all) {
		uint32_t size = (*opened)->closed_at ? 0 : (*opened)->attr.sample_stack_user;

		if (size && (!least || size < least))
			least = size;
	}
	return MIN(least, SURELY_COPIED_MAX);
}

void instant_reads_update(struct instant_reads *reads, uint64_t now, struct map *planned)
{
	apply_posted(reads, planned);
	if (reads->program && reads->program_epoch != reads->plans.epoch) {
		reads->program_epoch = reads->plans.epoch;
		instant_program_set_epoch(reads->program, reads->program_epoch);
	}
	if (reads->program)
		instant_program_set_copy_size(reads->program,
					      reads->assumed_copy ?: smallest_copy(reads->events));
	if (reads->why_no_program && !reads->cannot_pin)
		update_readers(reads, now);
	if (reads->has_new_plans) {
		HOLD(&reads->plans.lock);
		reads->has_new_plans = false;
		now = clock_now();
		map_each(slot, &reads->plans.by_pid) {
			struct planned_process *process = slot->pointer;

			process->since = process->since ?: now;
		}
	}
}

void instant_reads_collect(struct instant_reads *reads)
{
	if (reads->program)
		instant_program_drain(reads->program);
	if (reads->readers)
		pinned_readers_drain(reads->readers, on_message, reads);
}

void instant_reads_expire(struct instant_reads *reads, uint64_t drained_to)
{
	reading_match_expire(&reads->match, drained_to);
}

static const struct reading *missing_reading(struct instant_reads *reads,
					     const struct planned_process *process,
					     enum frames_result why)
{
	reads->missing =
		(struct reading){{INSTANT_READING, sizeof(struct reading)},
				 .frames_id = process->plan.frames_id,
				 .frames_result = process->is_denied ? FRAMES_DENIED : why};
	return &reads->missing;
}

const struct reading *instant_reads_of_sample(struct instant_reads *reads,
					      const struct open_event *opened,
					      const struct record *sample)
{
	if (likely(!reads->program && !reads->why_no_program) || opened->part->no_stack)
		return NULL;

	/* The sample may have been written since the last collection. */
	if (reads->program)
		instant_program_drain(reads->program);

	const struct reading *reading = reading_match_find(&reads->match, sample, opened->series);

	/* Only a per-CPU timer surely runs BPF at each overflow: an inherited one may be older. */
	if (!reading && opened->pace.period && !opened->per_task)
		reading = reading_match_find_delayed(&reads->match, sample);

	const struct planned_process *process =
		reading ? NULL : read_plans_find(&reads->plans, sample->pid);

	if (!process || !process->since || sample->time < process->since)
		return reading;
	if (reads->program)
		return missing_reading(reads, process, FRAMES_LOST);
	return missing_reading(reads, process,
			       reads->readers && open_event_can_wake_reader(opened)
				       ? FRAMES_LATE
				       : FRAMES_NO_READER);
}

const struct reading *instant_reads_of_blocked(struct instant_reads *reads, uint32_t pid,
					       uint32_t tid, uint64_t sp, size_t copied)
{
	const struct planned_process *process = read_plans_find(&reads->plans, pid);

	if (!process)
		return NULL;
	if (!reads->blocked_reader)
		reads->blocked_reader = memory_reader_create(send_copy, reads, proc_own_tid);

	const struct reading *reading = memory_reader_read(reads->blocked_reader, &process->plan,
							   reads->plans.epoch, pid, tid);

	if (sp)
		memory_reader_add_stack(reads->blocked_reader, &process->stacks,
					&(struct sampled_stack){sp, copied}, false);
	return reading;
}

bool instant_reads_missed(const struct instant_reads *reads, uint32_t pid,
			  const struct reading *reading)
{
	const struct planned_process *process = read_plans_find(&reads->plans, pid);

	if (!process || process->is_denied)
		return false;
	if (reading && reading->is_stack_skipped)
		return true;
	return (process->plan.python.runtime || process->plan.string.address) &&
	       (!reading || reading->frames_result > FRAMES_INCONSISTENT);
}
