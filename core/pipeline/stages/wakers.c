/*
 * --wakers: keeps the stack of whatever woke each thread, until the off-CPU stage charges the wait.
 *
 * A lock is handed from waiter to waiter, so the last waker is seldom the one that held it longest.
 * Each lock therefore has a history, in which the time between two wake-ups belongs to the second
 * waker. Where the lock has no known address, the waker's own recent waits for locks serve instead.
 */
#include "core/pipeline/stages/wakers.h"

#include "core/model/sampling.h"
#include "core/pipeline/waits/wait_classifier.h"
#include "core/source/system/procfs.h"

/* A thread can be woken just before it leaves the CPU. An earlier wake-up is of another wait. */
#define EARLIEST_WAKING (100 * MICROSECOND)

/* Time before the oldest span that is kept goes to the last waker. */
#define SPANS_KEPT ((size_t)256)
#define LOCKS_KEPT 256
#define HISTORY_LIFETIME (60 * SECOND)

#define CAPTURES_KEPT 4

/* A span of time in which a thread was off the CPU, again and again, with one captured text. */
struct captured_span {
	uint64_t from, to;
	char *text;
};

struct woken_thread {
	struct waker *waker; /* since it last left the CPU, or just before; or NULL */
	uint64_t woken_at, left_at;
	bool is_divided;
	waker_spans parts;	/* of the wait that has just ended */
	waker_spans lock_waits; /* its recent ones, as they were divided */

	bool leaves_with_capture;		      /* the first of `captures` */
	struct captured_span captures[CAPTURES_KEPT]; /* the newest first */
};

struct wakers {
	struct stage stage;
	struct map locks, older_locks; /* each lock's history */
	uint64_t aged_at;
	bool is_in_namespace, reported_outsider;
};

static struct stage *create(struct analysis *analysis, const struct record_event *event,
			    uint32_t number)
{
	(void)number;
	if (event->role != ROLE_WAKERS)
		return NULL;
	if (analysis->sampling->longest_waker_delay)
		notice_info(analysis->notices, "wakers-delay-waits",
			    analysis->sampling->longest_waker_delay);

	struct wakers *wakers = xnew(struct wakers);

	wakers->is_in_namespace = !proc_has_machine_ids();
	analysis->wakers = &wakers->stage;
	return analysis->wakers;
}

static struct woken_thread *thread_of(struct stage *stage, struct task *task)
{
	return stage_state(stage, &task->slots, struct woken_thread);
}

static const char *capture_of_sample(const struct analysis *analysis)
{
	struct figure unused;

	return label_value(label_list_in(&analysis->added_labels), LABEL_KEY_CAPTURE, &unused);
}

static void note_capture(struct woken_thread *thread, const char *text, uint64_t time)
{
	struct captured_span *spans = thread->captures;

	thread->leaves_with_capture = text;
	if (!text || same_text(text, spans->text))
		return;
	free(spans[CAPTURES_KEPT - 1].text);
	memmove(spans + 1, spans, (CAPTURES_KEPT - 1) * sizeof(*spans));
	*spans = (struct captured_span){time, time, xstrdup(text)};
}

/* A database frees its locks in COMMIT, which says less than the statement that it was slow in. */
static const char *capture_during(const struct woken_thread *waker, uint64_t from, uint64_t to)
{
	for (size_t i = 0; i < CAPTURES_KEPT; i++) {
		const struct captured_span *span = &waker->captures[i];

		if (span->text && span->to > MAX(from, span->from) + (to - from) / 2)
			return span->text;
	}
	return NULL;
}

static uint32_t push_mark(struct profile_builder *builder, uint32_t stack, const char *prefix,
			  const char *text)
{
	char mark[READING_TEXT_MAX + 64];

	snprintf(mark, sizeof(mark), "%s%s]", prefix, text);
	return builder_push_mark(builder, stack, mark);
}

static uint32_t thread_frames(struct stage *stage, const struct stage_sample *sample,
			      const struct woken_thread *woken, struct waker *waker)
{
	struct analysis *analysis = stage->analysis;
	struct profile_builder *builder = analysis->builder;
	struct labels labels = {0};
	uint32_t own = make_stack(&analysis->maker, sample->task, sample->record, &labels);

	/* Every task outside our pid namespace has the idle task's id. */
	if (!sample->task->tid && container_of(stage, struct wakers, stage)->is_in_namespace)
		labels.comm = "a task outside the pid namespace";

	uint32_t stack = push_mark(builder, EMPTY_STACK, WOKEN_BY_PREFIX, labels.comm);
	const char *capture =
		capture_during(thread_of(stage, sample->task), woken->left_at, analysis->time)
			?: capture_of_sample(analysis);

	waker->tid = sample->task->tid;
	snprintf(waker->name, sizeof(waker->name), "%.48s-%u", labels.comm, waker->tid);
	if (capture)
		stack = push_mark(builder, stack, CAPTURE_PREFIX, capture);

	/* A thread that is exiting has lost its own events, and is sampled like an outsider. */
	bool has_no_copy =
		sample->record->user_count && analysis->sampling->call_graph <= CALL_GRAPH_DWARF;

	waker->lacks_stack = has_no_copy && !sample->task->exited;
	if (has_no_copy)
		labels.status = STACK_NO_USER_STACK;
	if (waker->lacks_stack)
		stack = push_mark(builder, stack, CUT_PREFIX, "not in the target");
	else if (stack_is_cut(labels.status))
		stack = push_mark(builder, stack, CUT_PREFIX, stack_status_name(labels.status));
	return builder_push_frames(builder, stack, own, EMPTY_STACK);
}

static uint32_t interrupt_frames(struct stage *stage, const struct stage_sample *sample,
				 const struct woken_thread *woken, struct waker *waker)
{
	const struct record_sample *record = sample->record;
	struct profile_builder *builder = stage->analysis->builder;
	uint32_t own =
		make_stack(&stage->analysis->maker, sample->task, record, &(struct labels){0});
	struct interrupt_cause cause = classify_interrupt(builder, own);

	if (cause.kind == INTERRUPT_OWN_PACKET && address_map_at(sample->task->process->map, 0)) {
		autofree struct record_sample *as_thread = xmemdup(record, sample_size(record));

		as_thread->in_interrupt = false;
		return thread_frames(stage, &(struct stage_sample){as_thread, sample->task}, woken,
				     waker);
	}
	waker->is_timer = cause.kind == INTERRUPT_TIMER;
	snprintf(waker->name, sizeof(waker->name), waker->is_timer ? "timer" : "interrupt");

	uint32_t mark = push_mark(builder, EMPTY_STACK, WOKEN_BY_PREFIX, waker->name);

	return waker->is_timer ? mark : builder_push_frames(builder, mark, own, cause.interrupted);
}

static void on_waking(struct stage *stage, const struct stage_sample *sample)
{
	struct analysis *analysis = stage->analysis;
	struct task *task = map_get_pointer(&analysis->tasks.by_tid, sample->record->woken_tid);

	if (!task)
		return;

	struct woken_thread *woken = thread_of(stage, task);
	struct waker *waker = waker_ref(xnew(struct waker));
	uint32_t stack = sample->record->in_interrupt
				 ? interrupt_frames(stage, sample, woken, waker)
				 : thread_frames(stage, sample, woken, waker);

	waker->builder = analysis->builder;
	waker->frames = builder_hold_stack(analysis->builder, stack);
	waker_unref(woken->waker);
	woken->waker = waker;
	woken->woken_at = analysis->time;
}

static bool on_sample(struct stage *stage, const struct stage_sample *sample)
{
	enum sample_kind kind = sample->record->kind;

	if (kind == SAMPLE_WAKING)
		on_waking(stage, sample);
	else if (kind == SAMPLE_SWITCHING || kind == SAMPLE_BLOCKED)
		note_capture(thread_of(stage, sample->task), capture_of_sample(stage->analysis),
			     stage->analysis->time);
	return kind == SAMPLE_WAKING;
}

static void on_switch(struct stage *stage, struct task *task, const struct record_switch *record)
{
	struct woken_thread *thread = thread_of(stage, task);
	uint64_t time = stage->analysis->time;

	/* A waker is used at the switch in that follows it, and only there. */
	if (record->lost ||
	    thread->woken_at < (record->out ? time - MIN(time, EARLIEST_WAKING) : 0))
		waker_unref(take(thread->waker));
	if (record->out)
		thread->left_at = time;
	else
		thread->woken_at = 0;
	if (!record->out && thread->leaves_with_capture)
		thread->captures->to = time;
	thread->leaves_with_capture &= record->out;
	thread->is_divided = false;
	waker_spans_trim(&thread->parts, 0);
}

static void free_histories(struct map *locks)
{
	map_each(slot, locks) {
		waker_spans_free(slot->pointer);
		free(slot->pointer);
	}
	map_free(locks);
}

/* Drops the histories of the locks that have not been used since the last call. */
static void age_histories(struct wakers *wakers)
{
	free_histories(&wakers->older_locks);
	wakers->older_locks = wakers->locks;
	wakers->locks = (struct map){0};
	wakers->aged_at = wakers->stage.analysis->time;
}

static void on_tick(struct stage *stage)
{
	struct wakers *wakers = container_of(stage, struct wakers, stage);

	if (stage->analysis->time >= wakers->aged_at + HISTORY_LIFETIME)
		age_histories(wakers);
}

static waker_spans *history_of_lock(struct wakers *wakers, uint64_t lock)
{
	waker_spans *history = map_get_pointer(&wakers->locks, lock);

	if (history)
		return history;
	history = map_get_pointer(&wakers->older_locks, lock) ?: xnew(waker_spans);
	map_remove(&wakers->older_locks, lock);
	if (wakers->locks.count >= LOCKS_KEPT)
		age_histories(wakers);
	map_put_pointer(&wakers->locks, lock, history);
	return history;
}

static void add_to_history(waker_spans *history, const waker_spans *parts)
{
	vec_each(part, parts)
		waker_spans_add(history, *part);
	if (history->count >= 2 * SPANS_KEPT)
		waker_spans_trim(history, SPANS_KEPT);
}

const waker_spans *wakers_divide(struct stage *stage, struct task *task,
				 const struct ended_wait *wait)
{
	struct analysis *analysis = stage->analysis;
	struct wakers *wakers = container_of(stage, struct wakers, stage);
	struct woken_thread *thread = thread_of(stage, task);
	struct waker_span whole = {wait->from, analysis->time, thread->waker};

	/* Both off-cpu and wall may ask. */
	if (!thread->waker || thread->is_divided)
		return &thread->parts;
	thread->is_divided = true;
	if (thread->waker->lacks_stack && !wakers->reported_outsider)
		notice_info(analysis->notices, "waker-outside-target", thread->waker->name);
	wakers->reported_outsider |= thread->waker->lacks_stack;

	struct task *waking = map_get_pointer(&analysis->tasks.by_tid, thread->waker->tid);

	/* A timeout ends one thread's wait, and says nothing about who holds the lock. */
	if (!wait->is_for_lock || !thread->waker->tid) {
		waker_spans_add(&thread->parts, whole);
	} else if (wait->lock) {
		waker_spans *history = history_of_lock(wakers, wait->lock);

		waker_spans_divide(history, whole, &thread->parts);
		add_to_history(history, &thread->parts);
	} else {
		waker_spans_divide(waking ? &thread_of(stage, waking)->lock_waits
					  : &(waker_spans){0},
				   whole, &thread->parts);
		add_to_history(&thread->lock_waits, &thread->parts);
	}
	return &thread->parts;
}

static void on_task_end(struct stage *stage, struct task *task, void *state)
{
	struct woken_thread *thread = state;

	(void)stage;
	(void)task;
	waker_unref(thread->waker);
	waker_spans_free(&thread->parts);
	waker_spans_free(&thread->lock_waits);
	for (size_t i = 0; i < CAPTURES_KEPT; i++)
		free(thread->captures[i].text);
	free(thread);
}

static void finish(struct stage *stage)
{
	struct wakers *wakers = container_of(stage, struct wakers, stage);

	free_histories(&wakers->locks);
	free_histories(&wakers->older_locks);
}

const struct stage_type wakers_stage = {
	.create_for_event = create,
	.sample = on_sample,
	.context_switch = on_switch,
	.tick = on_tick,
	.task_end = on_task_end,
	.finish = finish,
};
