#include "core/profile/query/idle_threads.h"

#include "core/base/vec_map.h"
#include "core/model/wait.h"
#include "core/profile/query/query.h"

/* An idle thread stays under each of these fractions of its time. */
#define RUNNING_MAX 0.02
#define PREEMPTED_MAX 0.2
#define HELD_UP_MAX 0.2

/* It is also held up for less than this in all, which allows for a lock at its start. */
#define HELD_UP_TIME_MAX (25 * MILLISECOND)

enum activity {
	ACTIVITY_NONE, /* not a measure of time */
	ACTIVITY_IDLE,
	ACTIVITY_UNCLEAR, /* as in recv, which waits for a reply or for a request */
	ACTIVITY_HELD_UP,
	ACTIVITY_PREEMPTED,
	ACTIVITY_RUNNING,
	ACTIVITY_ON_CPU, /* by another event than the wait event */
	ACTIVITY_COUNT,
};

struct thread_times {
	uint64_t key;
	double times[ACTIVITY_COUNT];

	/*
	 * The lengths of unclear waits that ended. The run's end ends them too, so the last slice's
	 * are apart.
	 */
	double ended_unclear, ended_in_last;

	/* A thread may start or end within its first and last slices, so those are set apart. */
	const struct slice *first, *last;
	double in_first, in_last;
};

struct label_activity {
	enum activity activity;
	uint32_t thread;
	uint64_t duration;
};

struct idle_search {
	const struct tables *tables;
	const struct dataset *dataset;
	uint32_t event;
	VEC(struct thread_times) threads;
	VEC(struct label_activity) activities;
	struct map thread_positions, activity_positions;
};

static enum activity activity_of_wait(const struct labels *labels)
{
	struct figure digits;
	enum thread_state state = thread_state_in(labels->list);

	if (state == THREAD_RUNNING)
		return ACTIVITY_RUNNING;
	if (state == THREAD_PREEMPTED)
		return ACTIVITY_PREEMPTED;

	/* A server process that has captured text is in the middle of a statement. */
	if (labels->pid == labels->tid &&
	    *(label_value(labels->list, LABEL_KEY_CAPTURE, &digits) ?: ""))
		return ACTIVITY_HELD_UP;
	switch (wait_reason_in(labels->list)) {
	case REASON_CONDITION:
	case REASON_POLL:
	case REASON_SLEEP:
	case REASON_CHILD:
	case REASON_PIPE:
	case REASON_TERMINAL:
		return ACTIVITY_IDLE;
	case REASON_NETWORK:
	case REASON_FUTEX:
	case REASON_OTHER:
		return ACTIVITY_UNCLEAR;
	case REASON_COUNT:
		return labels->status == STACK_NO_USER_STACK ? ACTIVITY_NONE : ACTIVITY_HELD_UP;
	default:
		return ACTIVITY_HELD_UP;
	}
}

static struct label_activity new_activity(struct idle_search *search, const struct labels *labels)
{
	uint64_t key = pair_key(labels->pid, labels->tid);
	const struct thread_times *thread = vec_find_or_add(
		&search->threads, &search->thread_positions, key, (struct thread_times){key});
	struct label_activity found = {.thread = (uint32_t)(thread - search->threads.items),
				       .duration = label_amount(labels->list, LABEL_KEY_DURATION)};

	if (labels->event == search->event)
		found.activity = activity_of_wait(labels);
	else if (labels->event < search->dataset->events.count &&
		 search->dataset->events.items[labels->event].unit == UNIT_CPU_TIME)
		found.activity = ACTIVITY_ON_CPU;
	return found;
}

static void count_entry(struct idle_search *search, const struct slice *slice,
			const struct entry *entry)
{
	const struct labels *labels = &search->tables->labels.items[entry->labels];
	const struct label_activity *found =
		vec_find_or_add(&search->activities, &search->activity_positions, entry->labels,
				new_activity(search, labels));
	struct thread_times *thread = &search->threads.items[found->thread];
	double weight = (double)entry->weight;

	if (found->activity == ACTIVITY_ON_CPU)
		thread->times[ACTIVITY_ON_CPU] += weight;
	if (labels->event != search->event)
		return;
	thread->times[found->activity] += weight;
	if (thread->last != slice) {
		thread->ended_unclear += thread->ended_in_last;
		thread->ended_in_last = thread->in_last = 0;
	}
	if (found->activity == ACTIVITY_UNCLEAR)
		thread->ended_in_last += (double)entry->samples * (double)found->duration;
	thread->first = thread->first ?: slice;
	thread->in_first += thread->first == slice ? weight : 0;
	thread->in_last += weight;
	thread->last = slice;
}

/* off-cpu does not count running time, but that is what its waits leave of the thread's life. */
static double time_between_waits(const struct thread_times *thread, double counted)
{
	if (thread->first == thread->last)
		return 0;
	return (double)(thread->last->start - thread->first->start) -
	       (double)thread->first->length - (counted - thread->in_first - thread->in_last);
}

static bool is_idle(const struct thread_times *thread)
{
	const double *times = thread->times;
	double resting = times[ACTIVITY_IDLE] + times[ACTIVITY_UNCLEAR], all = 0;

	for (enum activity activity = 0; activity <= ACTIVITY_RUNNING; activity++)
		all += times[activity];
	if (!thread->first || resting <= all / 2)
		return false;

	double running = MAX(times[ACTIVITY_RUNNING], times[ACTIVITY_ON_CPU]);
	double held_up = times[ACTIVITY_HELD_UP] + thread->ended_unclear;

	return MAX(running, time_between_waits(thread, all)) < RUNNING_MAX * all &&
	       times[ACTIVITY_PREEMPTED] < PREEMPTED_MAX * all &&
	       held_up < MIN(HELD_UP_MAX * all, (double)HELD_UP_TIME_MAX);
}

void find_idle_threads(const struct tables *tables, const struct dataset *dataset, struct span span,
		       struct map *idle)
{
	struct idle_search search = {tables, dataset};

	while (search.event < dataset->events.count &&
	       !is_wait_event(&dataset->events.items[search.event]))
		search.event++;
	if (search.event == dataset->events.count)
		return;
	for (const struct slice *slice = span.first; slice != span.end; slice++)
		vec_each(entry, &slice->entries)
			count_entry(&search, slice, entry);
	vec_each(thread, &search.threads)
		if (is_idle(thread))
			map_put(idle, thread->key, true);
	vec_free(&search.threads);
	vec_free(&search.activities);
	map_free(&search.thread_positions);
	map_free(&search.activity_positions);
}
