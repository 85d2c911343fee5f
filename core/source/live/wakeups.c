#include "core/source/live/wakeups.h"

#include "core/base/clock.h"
#include "core/source/event/tracepoint.h"

/* Every tracepoint's data has the id of the running thread here. */
#define COMMON_PID_OFFSET 4

/* The parts' samples of one wake-up are written one after the other. */
#define DUPLICATE_WITHIN MILLISECOND

static uint32_t id_at(struct reader raw, uint32_t offset)
{
	reader_seek(&raw, offset);
	return reader_u32(&raw);
}

static uint32_t woken_id(const struct event *event, const struct kernel_sample *sample)
{
	vec_each(field, &event->tracepoint->fields)
		if (same_text(label_name(field->key), "pid"))
			return id_at(sample->raw, field->offset);
	return 0;
}

static bool has_process(const struct thread_table *tasks, uint32_t pid)
{
	map_each(slot, &tasks->by_tid)
		if (((const struct known_thread *)slot->pointer)->pid == pid)
			return true;
	return false;
}

static void describe_outsider(struct wakeups *wakeups, struct task_follow *follow,
			      const struct record *head)
{
	struct record_comm record = {{RECORD_COMM, -1, head->pid, head->tid}};
	struct proc_thread thread;

	if (map_get(&wakeups->outside_threads, head->tid))
		return;
	if (proc_read_thread(head->pid, head->tid, &thread))
		memcpy(record.comm, thread.comm, COMM_SIZE);
	else
		snprintf(record.comm, COMM_SIZE, "pid %u", head->pid);

	/* As an exec, it replaces whatever the analyser knew of the process. */
	record.exec = !map_get(&wakeups->outside_processes, head->pid) &&
		      !has_process(follow->events->tasks, head->pid);
	record.is_outsider = true;
	map_put(&wakeups->outside_threads, head->tid, head->pid);
	map_put(&wakeups->outside_processes, head->pid, true);
	queue_writer_send(follow->writer, &record.head, sizeof(record));
	if (record.exec)
		follow_send_mappings(follow, head->pid);
}

struct known_thread *wakeups_accept(struct wakeups *wakeups, struct task_follow *follow,
				    const struct open_event *opened,
				    const struct kernel_sample *sample)
{
	const struct thread_table *tasks = follow->events->tasks;
	const struct record *head = &sample->head;
	struct event_payload payload = {sample->raw.data, (uint32_t)sample->raw.size};
	const struct known_thread *waker = thread_table_find(tasks, head->tid);
	bool in_interrupt = event_in_interrupt(opened->event, &payload);
	bool is_known = waker || follows_all(follow) || follow_has_just_exited(follow, head->tid);

	/* The part with no stack is there only to pair the two ids of each thread. */
	if (opened->part->no_stack) {
		if (waker)
			map_put(&wakeups->own_tids, id_at(sample->raw, COMMON_PID_OFFSET),
				head->tid);
		return NULL;
	}

	uint32_t tid = woken_id(opened->event, sample);
	struct known_thread *woken = thread_table_find(
		tasks, wakeups->is_in_namespace ? (uint32_t)map_get(&wakeups->own_tids, tid) : tid);
	bool has_stack = !opened->part->no_user_stack;

	if (!woken || !woken->sampled ||
	    (!has_stack && waker && waker->sampled && !in_interrupt && !follows_all(follow)))
		return NULL;

	/* The analyser uses the last that it gets. */
	if (woken->woken_by == head->tid && head->time < woken->woken_at + DUPLICATE_WITHIN &&
	    (woken->has_waker_stack || !has_stack))
		return NULL;
	woken->woken_by = head->tid;
	woken->woken_at = head->time;
	woken->has_waker_stack = has_stack;
	if (!is_known && head->pid && !in_interrupt)
		describe_outsider(wakeups, follow, head);
	return woken;
}

void wakeups_forget_outsiders(struct wakeups *wakeups, struct task_follow *follow)
{
	const struct thread_table *tasks = follow->events->tasks;
	autovec VEC(uint64_t) ended = {0};

	map_each(slot, &wakeups->outside_threads) {
		struct record exit = {RECORD_EXIT, -1, (uint32_t)slot->value, (uint32_t)slot->key};

		if (!thread_table_find(tasks, exit.tid))
			queue_writer_send(follow->writer, &exit, sizeof(exit));
	}
	map_free(&wakeups->outside_threads);
	map_free(&wakeups->outside_processes);
	map_each(slot, &wakeups->own_tids)
		if (!thread_table_find(tasks, (uint32_t)slot->value))
			vec_push(&ended, slot->key);
	vec_each(id, &ended)
		map_remove(&wakeups->own_tids, *id);
}

void wakeups_free(struct wakeups *wakeups)
{
	map_free(&wakeups->outside_threads);
	map_free(&wakeups->outside_processes);
	map_free(&wakeups->own_tids);
}
