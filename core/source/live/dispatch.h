/* Decodes each record of the rings, and sends those of the target to the queue. */
#pragma once

#include "core/source/identity/identity_watch.h"
#include "core/source/live/cpu_coverage.h"
#include "core/source/live/instant_reads.h"
#include "core/source/live/target_cost.h"
#include "core/source/live/wakeups.h"

struct dispatch {
	struct task_follow follow;
	struct instant_reads *reads;
	struct buffer labels; /* of the current sample */
	struct cpu_coverage coverage;
	struct target_cost cost;
	struct wakeups wakeups;
	struct identity_watch identities;

	/* Since the start. */
	uint64_t records, task_records, lost;
	uint64_t lost_twice; /* counted by the kernel but not in `lost`: repeats, and recovered */
	uint64_t recovered;  /* lost in the kernel, and replaced by their backups */
	uint64_t lost_early; /* in `lost`, though the kernel has yet to write their record */
	uint64_t skipped;    /* not in `lost`, since they may be ticks in any task */
	uint64_t shortened;  /* to fit the queue */
};

/* A record_handler, whose context is the dispatch. */
void dispatch_record(void *context, const struct perf_event_header *header);

/* Sends the frees of sampled blocks, which have a ring of their own. Call it after a drain. */
void dispatch_frees(struct dispatch *dispatch, uint64_t until);

/* For `on_gap` in struct rings. */
void dispatch_gap(void *context, uint64_t until);

/*
 * The kernel reports a loss with the next record. To send losses that no record has followed, read
 * their total, drain the rings of any backups, and pass the total on.
 */
uint64_t dispatch_read_losses(const struct dispatch *dispatch);
void dispatch_send_losses(struct dispatch *dispatch, uint64_t total);
