#include "core/source/live/blocked_stacks.h"

#include "core/base/clock.h"
#include "core/base/privilege.h"
#include "core/base/remote_memory.h"

#define STACK_SIZE (64 * KIB)

/* A shorter wait is likely to end before its stack is read. */
#define SHORTEST_WAIT (200 * MICROSECOND)

/* Reading threads' states after losses may take a twentieth of the sampler's time. */
#define RECOVERY_COST_RATIO 20

void blocked_stacks_sampled(struct blocked_stacks *stacks, struct known_thread *task,
			    const struct kernel_sample *sample)
{
	size_t count = sample->kernel_chain.size / sizeof(uint64_t);

	task->has_switch_stack = !instant_reads_missed(stacks->reads, task->pid, sample->reading);
	task->has_switch_frames = sample->reading && sample->reading->frame_count;
	if (task->has_switch_frames || !count)
		return;
	vec_reserve(&task->switch_chain, count);
	memcpy(task->switch_chain.items, sample->kernel_chain.data, count * sizeof(uint64_t));
	task->switch_chain.count = count;
}

static void want_stack(struct blocked_stacks *stacks, struct known_thread *task)
{
	task->blocked_since = task->waiting_since;
	if (task->blocked_since && !task->is_pending) {
		vec_push(&stacks->pending, task->tid);
		task->is_pending = true;
	}
}

void blocked_stacks_switched(struct blocked_stacks *stacks, struct known_thread *task,
			     const struct record_switch *record)
{
	task->waiting_since = record->out && !record->preempted ? record->head.time : 0;
	task->blocked_since = task->woken_at = 0;
	task->has_switched = true;
	task->has_lost_switches = record->lost;
	if (!task->waiting_since) {
		task->has_switch_frames = false;
		task->switch_chain.count = 0;
	}
	if (!task->has_switch_stack)
		want_stack(stacks, task);
	task->has_switch_stack = false;
}

void blocked_stacks_read_again(struct blocked_stacks *stacks, const struct map *pids)
{
	if (!pids->count || !stacks->events.count)
		return;
	map_each(slot, &stacks->tasks->by_tid) {
		struct known_thread *task = slot->pointer;

		if (map_get(pids, task->pid) && !task->has_switch_frames)
			want_stack(stacks, task);
	}
}

void blocked_stacks_add_event(struct blocked_stacks *stacks, uint32_t event)
{
	vec_push(&stacks->events, event);
	if (!stacks->bytes)
		stacks->bytes = xmalloc(BLOCKED_BATCH * STACK_SIZE);
}

static void send_switch(struct blocked_stacks *stacks, struct known_thread *task,
			const struct record_switch *record)
{
	queue_writer_send(stacks->writer, &record->head, sizeof(*record));
	blocked_stacks_switched(stacks, task, record);
}

static void read_states(struct blocked_stacks *stacks, const struct task_set *task_set,
			bool only_lost)
{
	cleanup(map_free) struct map members = {0};

	if (task_set->cgroup)
		cgroup_add_members(task_set->cgroup, &members);
	map_each(slot, &stacks->tasks->by_tid) {
		struct known_thread *task = slot->pointer;
		struct record_switch record = {
			.head = {RECORD_SWITCH, -1, task->pid, task->tid, stacks->writer->time}};
		struct proc_thread thread;

		if (!task->sampled || (only_lost && !task->has_lost_switches) ||
		    (task_set->cgroup && !map_get(&members, task->pid)) ||
		    !proc_read_thread(task->pid, task->tid, &thread) || thread.dead)
			continue;
		send_switch(stacks, task, &record);
		record.out = true;
		if (thread.state != 'R')
			send_switch(stacks, task, &record);
	}
}

void blocked_stacks_rescan(struct blocked_stacks *stacks, const struct task_set *task_set)
{
	read_states(stacks, task_set, false);
}

void blocked_stacks_lose_thread(struct blocked_stacks *stacks, struct known_thread *task)
{
	struct record_switch record = {.head = {RECORD_SWITCH, -1, task->pid, task->tid},
				       .lost = true};

	if (!task->has_lost_switches)
		send_switch(stacks, task, &record);
	stacks->has_lost_threads = true;
}

void blocked_stacks_forked(struct blocked_stacks *stacks, const struct known_thread *parent,
			   uint32_t tid)
{
	struct known_thread *child = thread_table_find(stacks->tasks, tid);

	if (!child || !child->sampled || !parent->has_switched)
		return;
	child->has_switched = true;
	if (parent->has_lost_switches)
		blocked_stacks_lose_thread(stacks, child);
}

void blocked_stacks_lose_all(struct blocked_stacks *stacks, uint64_t until)
{
	if (!stacks->events.count)
		return;
	stacks->gap_until = MAX(stacks->gap_until, until);
	map_each(slot, &stacks->tasks->by_tid) {
		struct known_thread *task = slot->pointer;

		if (task->has_switched)
			blocked_stacks_lose_thread(stacks, task);
	}
}

void blocked_stacks_recover(struct blocked_stacks *stacks, const struct task_set *task_set)
{
	if (!stacks->has_lost_threads ||
	    stacks->writer->time <= MAX(stacks->gap_until, stacks->next_recovery))
		return;

	uint64_t start = clock_now();

	stacks->has_lost_threads = false;
	read_states(stacks, task_set, true);
	stacks->next_recovery = start + RECOVERY_COST_RATIO * (clock_now() - start);
}

void blocked_stacks_free(struct blocked_stacks *stacks)
{
	vec_free(&stacks->events);
	vec_free(&stacks->pending);
	free(stacks->bytes);
	for (size_t i = 0; i < BLOCKED_BATCH; i++)
		buffer_free(&stacks->batch[i].reading);
}

/* False if the thread is awake or gone. */
static bool read_stack(struct blocked_stacks *stacks, const struct known_thread *task,
		       struct blocked_stack *stack, uint8_t *bytes)
{
	*stack = (struct blocked_stack){
		.tid = task->tid, .blocked_since = task->blocked_since, .reading = stack->reading};
	buffer_clear(&stack->reading);

	ssize_t size = -1;

	if (blocked_call_read(task->pid, task->tid, &stack->call))
		size = stack->call.sp ? remote_read(task->tid, stack->call.sp, bytes, STACK_SIZE)
				      : 0;
	if (size >= 0) {
		const struct reading *reading = instant_reads_of_blocked(
			stacks->reads, task->pid, task->tid, stack->call.sp, (size_t)size);

		stack->size = (size_t)size;
		if (reading)
			buffer_add(&stack->reading, reading, reading->head.size);
		return true;
	}
	if (!remote_read_is_denied(errno))
		return errno == EFAULT;
	if (!stacks->reported_denial)
		notice_warning(stacks->notices, "blocked-stack-denied", memory_read_fix());
	stacks->reported_denial = true;
	return true;
}

bool blocked_stacks_read(struct blocked_stacks *stacks, uint64_t now)
{
	stacks->batch_count = 0;

	/* Each wait's stack is read only once, so postpone it if the queue might drop it. */
	if (!stacks->pending.count ||
	    queue_backlog(stacks->writer->queue) > queue_capacity(stacks->writer->queue) / 2)
		return false;
	for (size_t i = stacks->pending.count; i-- > 0 && stacks->batch_count < BLOCKED_BATCH;) {
		struct known_thread *task =
			thread_table_find(stacks->tasks, stacks->pending.items[i]);
		size_t at = stacks->batch_count;

		if (task && task->blocked_since + SHORTEST_WAIT > now)
			continue;
		stacks->pending.items[i] = stacks->pending.items[--stacks->pending.count];
		if (!task)
			continue;
		task->is_pending = false;
		if (task->blocked_since &&
		    read_stack(stacks, task, &stacks->batch[at], stacks->bytes + at * STACK_SIZE))
			stacks->batch_count++;
	}
	return stacks->batch_count;
}

static void send_stack(struct blocked_stacks *stacks, const struct known_thread *task,
		       const struct blocked_stack *stack, const uint8_t *bytes)
{
	struct kernel_sample sample = {
		.head = {.type = RECORD_SAMPLE, .cpu = -1, task->pid, task->tid},
		.ip = stack->call.pc,
		.asks_for_stack = true,
		.kernel_chain = reader_over(task->switch_chain.items,
					    task->switch_chain.count * sizeof(uint64_t)),
		.stack = reader_over(bytes, stack->size),
		.reading = stack->reading.size ? (const void *)stack->reading.data : NULL,
	};

	if (stack->call.sp) {
		regs_set(&sample.regs, ARCH_SP, stack->call.sp);
		regs_set(&sample.regs, ARCH_PC, stack->call.pc);
	}
	if (stack->call.has_arguments) {
		regs_set(&sample.regs, ARCH_ARG0, stack->call.arguments[0]);
		regs_set(&sample.regs, ARCH_ARG1, stack->call.arguments[1]);
		regs_set(&sample.regs, ARCH_ARG2, stack->call.arguments[2]);
	}
	vec_each(event, &stacks->events) {
		struct record_sample *record = (void *)queue_writer_reserve(
			stacks->writer, RECORD_SAMPLE, sample_record_size(&sample, NO_LABELS));

		if (!record)
			continue;
		sample_record_store(&sample, NO_LABELS, record);
		record->event = *event;
		record->kind = SAMPLE_BLOCKED;
		record->reason = stack->call.reason;
		queue_writer_commit(stacks->writer, &record->head);
	}
}

void blocked_stacks_send(struct blocked_stacks *stacks)
{
	/* A switch in is recorded before the thread can change its stack, so this is safe. */
	for (size_t i = 0; i < stacks->batch_count; i++) {
		const struct blocked_stack *stack = &stacks->batch[i];
		struct known_thread *task = thread_table_find(stacks->tasks, stack->tid);

		if (task && task->blocked_since == stack->blocked_since) {
			send_stack(stacks, task, stack, stacks->bytes + i * STACK_SIZE);
			task->blocked_since = 0;
		}
	}
	stacks->batch_count = 0;
}
