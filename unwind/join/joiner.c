#include "unwind/join/joiner.h"

#include "core/base/clock.h"
#include "core/base/map.h"
#include "core/base/vec.h"

/* A thread gets a caller cache at this depth, so that it is filled before the first cut. */
#define DEEP_STACK (16 * KIB)
#define CALLER_CACHE_EXPIRY (5 * SECOND)
#define LIMIT_EXPIRY SECOND
#define FRAMES_PER_THREAD 8192
#define FRAMES_TOTAL 65536

struct deep_thread {
	uint32_t tid;
	uint64_t version; /* of the address map that the cached frames are from */
	struct frame_stepper *stepper;
	struct caller_cache *cache;
	uint64_t last_sample, first_cut;
	bool was_cut;

	/* Of the walks that hit the frame limit: the highest stack pointer and the latest time. */
	uint64_t limit_sp, limit_time;
};

struct joiner {
	struct map threads;
	uint64_t next_sweep;
};

struct joiner *joiner_create(void)
{
	return xnew(struct joiner);
}

static void forget(struct joiner *joiner, struct deep_thread *thread)
{
	map_remove(&joiner->threads, thread->tid);
	caller_cache_destroy(thread->cache);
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
					       .cache = caller_cache_create()};
		map_put_pointer(&joiner->threads, tid, thread);
	}
	if (thread) {
		thread->last_sample = MAX(thread->last_sample, trace->time);
		caller_cache_trim(thread->cache,
				  MIN(FRAMES_PER_THREAD, FRAMES_TOTAL / joiner->threads.count));
	}
	return thread;
}

void joiner_remember(struct joiner *joiner, uint32_t tid, const struct trace *trace,
		     enum stack_status status)
{
	uint64_t sp = trace->regs->value[ARCH_SP];
	struct deep_thread *thread =
		find_thread(joiner, tid, trace, trace->cursor.sp - sp >= DEEP_STACK);

	if (!thread)
		return;
	if (status == STACK_WHOLE) {
		caller_cache_add(thread->cache, trace->frames, trace->count);
		if (sp <= thread->limit_sp)
			thread->limit_sp = 0;
		return;
	}
	if (trace->time > thread->limit_time + LIMIT_EXPIRY)
		thread->limit_sp = 0;
	thread->limit_sp = MAX(thread->limit_sp, sp);
	thread->limit_time = trace->time;
}

void joiner_remember_late(struct joiner *joiner, uint32_t tid, const struct trace *trace)
{
	caller_cache_add_possible(find_thread(joiner, tid, trace, true)->cache, trace->frames,
				  trace->count);
}

/* Reading thousands of frames at every sample costs too much, so some stand for the rest. */
static bool is_beyond_limit(const struct deep_thread *thread, const struct trace *trace)
{
	return thread->limit_sp && trace->time <= thread->limit_time + LIMIT_EXPIRY &&
	       thread->limit_sp + STACK_PAGE - trace->regs->value[ARCH_SP] <=
		       (uint64_t)READING_PAGES_MAX * STACK_PAGE;
}

enum stack_status joiner_complete(struct joiner *joiner, uint32_t tid, struct trace *trace)
{
	struct deep_thread *thread = find_thread(joiner, tid, trace, true);
	uint32_t own = trace->count, room = trace->capacity - own;

	if (!thread->was_cut)
		thread->first_cut = trace->time;
	thread->was_cut = true;

	uint32_t chain = trace->frames[own - 1].cfa
				 ? caller_cache_lookup(thread->cache, trace->frames, own)
				 : 0;

	if (!chain)
		return is_beyond_limit(thread, trace) ? STACK_MAX_STACK : STACK_COPY_ENDED;

	uint32_t length = caller_cache_copy(thread->cache, chain, room, trace->frames + own);

	trace->count += MIN(length, room);
	if (length > room)
		return STACK_MAX_STACK;

	/* A deeper sample will be cut at one of this sample's own frames, so cache those too. */
	caller_cache_add(thread->cache, trace->frames, trace->count);
	return STACK_JOINED;
}

bool joiner_is_warming_up(const struct joiner *joiner, uint32_t tid)
{
	const struct deep_thread *thread = map_get_pointer(&joiner->threads, tid);

	return thread && thread->was_cut && thread->last_sample < thread->first_cut + JOIN_WARM_UP;
}
