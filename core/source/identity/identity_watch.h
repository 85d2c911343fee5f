/*
 * Decides when each process's identity is read, and places it among the sampler's records.
 *
 * The sampler looks through the rings before it drains them, and the processes that are new or
 * sampled are read in between. So an identity can precede the samples that it was read for. It
 * counts only if the rings show no fork, exec or exit of that pid before the read ended.
 */
#pragma once

#include "core/source/identity/identity_reader.h"
#include "core/source/ring/ring.h"
#include "core/source/target/thread_table.h"

struct identity_entry;

/* Processes whose reads share a budget. */
struct refresh_class {
	uint32_t active, active_before; /* those sampled in this period, and in the last */
};

struct identity_watch {
	const struct rings *rings;
	const struct thread_table *tasks;
	struct notices *notices;
	struct identity_reader *reader;
	void (*send)(void *context, const struct record *record, size_t size);
	void *context;

	struct map processes;
	VEC(uint64_t) positions;	     /* by CPU and kind of ring: how far it has looked */
	VEC(struct identity_entry *) wanted; /* to be read, once that is due */
	VEC(uint32_t) holding;		     /* the pids with a record to send */
	identity_requests requests;	     /* scratch space */
	struct refresh_class steady, rewriting;
	uint64_t period;	   /* its number */
	uint64_t requested_period; /* that of the last requests */
	bool has_ended_processes;
	bool has_failed, reported_titles, reported_cmdlines;
};

void identity_watch_free(struct identity_watch *watch);

/* Starts the reads that the undrained records need. Returns how long they are worth waiting for. */
uint64_t identity_watch_request(struct identity_watch *watch);

/* Makes the next request read the processes of these threads, which a scan has found. */
void identity_watch_want(struct identity_watch *watch, const thread_list *threads);

/* Call these around each drain, and the second before each sample or task record is sent. */
void identity_watch_begin_drain(struct identity_watch *watch);
void identity_watch_precede(struct identity_watch *watch, const struct record *record);
void identity_watch_end_drain(struct identity_watch *watch);

/* After task records were lost, any pid may have become another program. */
void identity_watch_distrust(struct identity_watch *watch);

/* Call it between drains, at intervals of `length`, which is a few seconds. */
void identity_watch_next_period(struct identity_watch *watch, uint64_t length);

/* Whether a process that is being sampled rewrites its title, so that rounds should be short. */
static inline bool identity_watch_has_titles(const struct identity_watch *watch)
{
	return watch->rewriting.active || watch->rewriting.active_before;
}
