/*
 * The sampler's side of `alloc` and `heap`. One BPF program in the target's allocator serves both:
 * it writes each sample to the event's own descriptors, and each free of a sampled block to a ring.
 */
#pragma once

#include "core/source/event/resolver.h"
#include "core/source/heap/heap_probes.h"
#include "core/source/target/task_set.h"

/* A zeroed struct has no event yet. */
struct heap_source {
	struct heap_program *program;
	struct heap_probes probes;
	struct map processes; /* as keys: those that `probes` was told of */
	heap_free_list frees; /* taken from the ring, and not yet visited */
	struct heap_counts counts;
	bool is_open[HEAP_OUTPUTS]; /* each has room for one event */
};

/* Call it before the event's descriptors are opened. */
must_check struct error *heap_source_add_event(struct heap_source *source,
					       const struct event_resolver *resolver,
					       const struct task_set *task_set,
					       const struct event *event);

/* For each of them. Returns 0 or an errno. */
int heap_source_set_output(struct heap_source *source, const struct event *event, int cpu, int fd);

/* Call it after that. Unless sampling has begun, it waits until the probes are in place. */
must_check struct error *heap_source_watch(struct heap_source *source, const struct event *event,
					   const struct task_set *task_set,
					   const struct thread_table *tasks, bool has_begun);

/* The rest do nothing without an event. */

void heap_source_set_running(struct heap_source *source, bool is_running);

/* For each fork, exec, exit and mapping of the target. */
void heap_source_follow(struct heap_source *source, const struct record *record);

/* Probes the processes that came with no fork record. */
void heap_source_catch_up(struct heap_source *source, const struct thread_table *tasks);

/* Visits the frees up to the time to which the rings are drained, so each follows its sample. */
typedef void free_visitor(void *context, const struct record_free *record);
void heap_source_each_free(struct heap_source *source, uint64_t drained_to, free_visitor *visit,
			   void *context);

/* What the probes have done since the last call. It adds a notice for what they missed. */
struct heap_counts heap_source_read_counts(struct heap_source *source);

/* Ends the thread. Returns how many descriptors the probes have. */
size_t heap_source_stop(struct heap_source *source);

/* The program stays loaded, so that a timer's samples in it can still be named. */
void heap_source_remove_probes(struct heap_source *source);
void heap_source_free(struct heap_source *source);
