/*
 * Turns registers and stack bytes into code addresses, on the analyser thread. Each frame is
 * stepped by the best available method, and each walk reports how it ended.
 */
#pragma once

#include "unwind/walk/walk.h"

struct unwinder;

/* One thread's previous walk. */
struct unwind_thread;

never_null struct unwinder *unwinder_create(const struct unwinder_options *options,
					    struct notices *notices);
void unwinder_destroy(struct unwinder *unwinder);

/* Destroy it when the thread exits or calls exec. */
never_null struct unwind_thread *unwind_thread_create(void);
void unwind_thread_destroy(struct unwind_thread *thread);

/* Call it when the stack ids become invalid. The next walk then has no known frames. */
void unwind_thread_forget_stack_ids(struct unwind_thread *thread);

void unwinder_walk(struct unwinder *unwinder, struct unwind_thread *thread,
		   const struct unwind_sample *sample, struct walk *walk);

/*
 * As unwinder_walk, from addresses that the kernel collected by frame pointer or LBR, leaf first.
 * The chain is cut at the first address that is not code, and is whole only if it reaches a root.
 */
void unwinder_adopt_chain(struct unwinder *unwinder, struct unwind_thread *thread,
			  const struct unwind_sample *sample, const uint64_t *addresses,
			  size_t count, struct walk *walk);

/* The address just above a frame of the last walk, its CFA; 0 if that is unknown. */
uint64_t unwinder_frame_end(const struct unwinder *unwinder, uint32_t depth);

/* Call it before a stepper or its scopes are freed: both are kept between samples. */
void unwinder_forget_stepper(struct unwinder *unwinder, const struct frame_stepper *stepper);

/* Keeps a page for the samples whose readings refer to it. */
void unwinder_add_page(struct unwinder *unwinder, const struct stack_page *page);

/* False with --no-join. */
bool unwinder_joins(const struct unwinder *unwinder);

/*
 * Reads the callers of a cut sample that will be walked again. They may have changed since, so they
 * only keep it from being joined to others that come later still. It ends the last walk.
 * Returns where the stack ends, or 0 if that was not found. Sets `switches` as a walk does.
 */
uint64_t unwinder_read_callers(struct unwinder *unwinder, const struct unwind_sample *sample,
			       const struct walk_switches **switches);

/* Whether a cut sample of this thread may be joined if walked again after JOIN_WARM_UP. */
bool unwinder_is_warming_up(const struct unwinder *unwinder, uint32_t tid);
