#include "unwind/join/joiner.h"

#include "core/base/clock.h"
#include "core/base/map.h"
#include "core/base/privilege.h"
#include "core/base/vec.h"
#include "unwind/join/live_stack.h"

/* A thread gets a caller cache at this depth, so that it is filled before the first cut. */
#define DEEP_STACK (16 * KIB)
#define CALLER_CACHE_EXPIRY (5 * SECOND)
#define FRAMES_PER_THREAD 8192
#define FRAMES_TOTAL 65536

/*
 * Samples arrive late and in bursts, so live reads made only then would miss callers that change
 * between bursts, or in step with them. So a thread with recent cuts is watched: its stack is read
 * at random intervals, which back off while its callers stay the same.
 */
#define WATCHED_MAX 16
#define WATCH_EXPIRY (300 * MILLISECOND)
#define WATCH_PAUSE_MIN (1500 * MICROSECOND)
#define WATCH_PAUSE_MAX (20 * MILLISECOND)
#define WATCH_BACKOFF 32

/*
 * When watching starts, it is not yet known whether the callers change rapidly. Until this many
 * scheduled reads have been made, only established callers are joined.
 */
#define WARM_UP_READS 16

/* A long wait has a single sample, so a few are joined during warm-up if the wait still lasts. */
#define WARM_UP_BLOCKED_JOINS 4

/* Unscheduled reads for one burst, whose samples may be cut at different frames. */
#define READS_PER_BURST 4

struct deep_thread {
	uint32_t tid;
	uint64_t version; /* of the address map that the cached frames are from */
	struct frame_stepper *stepper;
	struct caller_cache *cache;
	uint64_t last_sample;

	struct address_map *map; /* a copy, for reads between samples; NULL before the first */
	struct resume_point resume;
	bool unreadable, watched;
	uint64_t last_cut, last_read, next_read, last_change; /* by clock_now */
	uint64_t burst_end; /* a sample that is newer than this starts a new burst */
	uint32_t burst_reads, warm_up_reads_left, blocked_joins_left;
};

struct joiner {
	bool live;
	struct notices *notices;
	struct map threads;
	uint64_t next_sweep;

	struct deep_thread *watched[WATCHED_MAX];
	size_t watched_count;
	struct trace trace;
	uint8_t window[LIVE_WINDOW_SIZE];
};

struct joiner *joiner_create(const struct trace *template, bool live, struct notices *notices)
{
	struct joiner *joiner = xnew(struct joiner);

	joiner->live = live;
	joiner->notices = notices;
	joiner->trace = *template;
	joiner->trace.frames = xcalloc(template->capacity, sizeof(struct trace_frame));
	return joiner;
}

static void stop_watching(struct joiner *joiner, struct deep_thread *thread)
{
	for (size_t i = 0; i < joiner->watched_count; i++)
		if (joiner->watched[i] == thread)
			joiner->watched[i] = joiner->watched[--joiner->watched_count];
	thread->watched = false;
}

static void forget(struct joiner *joiner, struct deep_thread *thread)
{
	stop_watching(joiner, thread);
	map_remove(&joiner->threads, thread->tid);
	caller_cache_destroy(thread->cache);
	address_map_destroy(thread->map);
	free(thread);
}

/* Forgets the threads with no sample since `time`, and those of `stepper` unless that is NULL. */
static void forget_threads(struct joiner *joiner, uint64_t time,
			   const struct frame_stepper *stepper)
{
	autovec VEC(struct deep_thread *) expired = {0};

	map_each(slot, &joiner->threads) {
		struct deep_thread *thread = slot->pointer;

		if (thread->last_sample < time || (stepper && thread->stepper == stepper))
			vec_push(&expired, thread);
	}
	vec_each(thread, &expired)
		forget(joiner, *thread);
}

void joiner_forget_stepper(struct joiner *joiner, const struct frame_stepper *stepper)
{
	forget_threads(joiner, 0, stepper);
}

void joiner_destroy(struct joiner *joiner)
{
	if (!joiner)
		return;
	forget_threads(joiner, UINT64_MAX, NULL);
	map_free(&joiner->threads);
	free(joiner->trace.frames);
	free(joiner);
}

static struct deep_thread *find_thread(struct joiner *joiner, uint32_t tid,
				       const struct trace *trace, bool create)
{
	if (unlikely(trace->time >= joiner->next_sweep)) {
		joiner->next_sweep = trace->time + SECOND;
		forget_threads(joiner, trace->time - MIN(trace->time, CALLER_CACHE_EXPIRY), NULL);
	}

	struct deep_thread *thread = map_get_pointer(&joiner->threads, tid);

	if (thread && (thread->version != address_map_version(trace->map) ||
		       thread->stepper != trace->stepper))
		forget(joiner, take(thread));
	if (!thread && create) {
		thread = xnew(struct deep_thread);
		*thread = (struct deep_thread){.tid = tid,
					       .version = address_map_version(trace->map),
					       .stepper = trace->stepper,
					       .cache = caller_cache_create(),
					       .unreadable = !joiner->live};
		map_put_pointer(&joiner->threads, tid, thread);
	}
	if (thread) {
		thread->last_sample = trace->time;
		caller_cache_trim(thread->cache,
				  MIN(FRAMES_PER_THREAD, FRAMES_TOTAL / joiner->threads.count));
	}
	return thread;
}

void joiner_remember(struct joiner *joiner, uint32_t tid, const struct trace *trace)
{
	bool deep = trace->cursor.sp - trace->stack->base >= DEEP_STACK;
	struct deep_thread *thread = find_thread(joiner, tid, trace, deep);

	if (thread)
		caller_cache_add(thread->cache, trace->frames, trace->count, trace->count,
				 trace->time);
}

/*
 * Frames that have returned stay in memory, so a live walk can pass through stale frames into those
 * of a later call. Where the walk and the cache disagree, check which caller's instruction can
 * reach the callee, and discard the other.
 */
static bool walked_stale_frames(struct caller_cache *cache, const struct trace *trace)
{
	struct trace_frame old_caller;
	const struct trace_frame *callee =
		caller_cache_find_conflict(cache, trace->frames, trace->count, &old_caller);

	if (!callee)
		return false;

	/* Between samples, only the DSOs in this map are sure to be alive. */
	const struct mapping *mapping = address_map_find(trace->map, old_caller.pc - 1);

	if (!mapping || mapping->dso != old_caller.dso)
		return false;

	bool old_fits = could_have_called(&old_caller, callee);
	bool new_fits = could_have_called(callee + 1, callee);

	if (new_fits && !old_fits)
		caller_cache_clear(cache);
	return old_fits && !new_fits;
}

static void read_live_stack(struct joiner *joiner, struct deep_thread *thread, uint64_t now)
{
	struct trace *trace = &joiner->trace;

	trace->map = thread->map;
	trace->stepper = thread->stepper;
	trace->time = thread->last_sample;

	enum live_walk result = live_stack_walk(&thread->resume, joiner->window, trace);

	if (result == LIVE_WALK_WHOLE && !walked_stale_frames(thread->cache, trace) &&
	    caller_cache_add(thread->cache, trace->frames, trace->count, trace->count, now))
		thread->last_change = now;
	if (result == LIVE_WALK_DENIED)
		notice_warning(joiner->notices, "live-stack-denied", memory_read_fix());
	thread->unreadable = result == LIVE_WALK_DENIED;
	if (result == LIVE_WALK_DENIED || result == LIVE_WALK_EXITED)
		stop_watching(joiner, thread);

	uint64_t pause = CLAMP((now - thread->last_change) / WATCH_BACKOFF, WATCH_PAUSE_MIN,
			       WATCH_PAUSE_MAX);

	if (thread->warm_up_reads_left && now >= thread->next_read)
		thread->warm_up_reads_left--;
	thread->last_read = now;
	thread->next_read = now + pause / 2 + hash_word(now) % pause;
}

uint64_t joiner_watch(struct joiner *joiner)
{
	if (!joiner->watched_count)
		return 0;

	uint64_t now = clock_now(), next = UINT64_MAX;

	for (size_t i = joiner->watched_count; i--;) {
		struct deep_thread *thread = joiner->watched[i];

		if (now - thread->last_cut > WATCH_EXPIRY)
			stop_watching(joiner, thread);
		else if (now >= thread->next_read)
			read_live_stack(joiner, thread, now);
		if (thread->watched)
			next = MIN(next, thread->next_read);
	}
	return next == UINT64_MAX ? 0 : next - now;
}

bool joiner_is_warming_up(const struct joiner *joiner, uint32_t tid)
{
	const struct deep_thread *thread = map_get_pointer(&joiner->threads, tid);

	return thread && thread->watched && thread->warm_up_reads_left;
}

/* Moves the resume point to this sample, and reads the stack if that is due or could help. */
static void watch_cut(struct joiner *joiner, struct deep_thread *thread, const struct trace *cut,
		      enum caller_confidence confidence)
{
	uint64_t now = clock_now();
	bool resumed = now - thread->last_cut > WATCH_EXPIRY;

	/* A fresh copy has the libraries loaded since. The cached frames are valid in both. */
	if (!thread->map || !address_map_is_unchanged_copy(thread->map, cut->map)) {
		address_map_destroy(thread->map);
		thread->map = address_map_copy(cut->map);
	}
	resume_point_set(&thread->resume, thread->tid, cut);
	thread->last_cut = now;
	if (resumed) {
		thread->last_change = thread->next_read = now;
		thread->warm_up_reads_left = WARM_UP_READS;
		thread->blocked_joins_left = WARM_UP_BLOCKED_JOINS;
	}
	if (!thread->watched && joiner->watched_count < WATCHED_MAX) {
		joiner->watched[joiner->watched_count++] = thread;
		thread->watched = true;
	}
	if (cut->time > thread->burst_end) {
		thread->burst_end = now;
		thread->burst_reads = 0;
	}

	bool could_help = confidence == CALLERS_UNKNOWN ||
			  (confidence == CALLERS_AMBIGUOUS && cut->time > thread->last_read);

	if (now >= thread->next_read || (could_help && thread->burst_reads++ < READS_PER_BURST))
		read_live_stack(joiner, thread, now);
}

static bool may_join(struct deep_thread *thread, const struct trace *cut,
		     struct cached_callers callers)
{
	if (callers.confidence < CALLERS_LIKELY)
		return false;
	if (!thread->watched || !thread->warm_up_reads_left || callers.is_established)
		return true;
	if (!thread->blocked_joins_left || !thread_is_blocked_at(thread->tid, cut->regs))
		return false;
	thread->blocked_joins_left--;
	return true;
}

struct join joiner_complete(struct joiner *joiner, uint32_t tid, struct trace *trace)
{
	uint32_t own = trace->count, room = trace->capacity - own;
	const struct trace_frame *last = &trace->frames[own - 1];

	if (!last->cfa)
		return (struct join){.status = STACK_COPY_ENDED};

	struct deep_thread *thread = find_thread(joiner, tid, trace, true);
	struct cached_callers callers = caller_cache_lookup(thread->cache, last, trace->time);

	if (!thread->unreadable) {
		watch_cut(joiner, thread, trace, callers.confidence);
		callers = caller_cache_lookup(thread->cache, last, trace->time);
	}
	if (!may_join(thread, trace, callers))
		return (struct join){.status = STACK_COPY_ENDED};

	uint32_t length =
		caller_cache_copy(thread->cache, callers.chain, room, trace->frames + own);

	trace->count += MIN(length, room);
	if (length > room)
		return (struct join){
			.status = STACK_MAX_STACK, .added = room, .is_confirmed = true};

	/* A deeper sample will be cut at one of this sample's own frames, so cache those too. */
	caller_cache_add(thread->cache, trace->frames, trace->count, own - 1, trace->time);
	return (struct join){.status = STACK_JOINED,
			     .added = length,
			     .is_confirmed = callers.confidence == CALLERS_CONFIRMED};
}
