/* Each record's way from a ring to the queue. It keeps the target's tasks up to date as it goes. */
#pragma once

#include "core/source/live/blocked_stacks.h"
#include "core/source/live/open_events.h"

struct dispatch {
	struct open_events *events;
	struct queue_writer *writer;
	struct blocked_stacks *waits;
	bool lost_track;     /* fork records may have been lost */
	bool lost_to_set_id; /* the last task ran a program that we could not follow it into */

	/* Since the start. */
	uint64_t records, task_records, lost;
	uint64_t lost_twice; /* which the kernel has also told of, and `lost` leaves out */
	uint64_t exits, timer_samples; /* the second only of timers that each task has to itself */
	bool reported_short_tasks;
};

/* A record_handler, whose context is the relay. */
void dispatch_record(void *context, const struct perf_event_header *header);

/* Sends what /proc says of the processes of these tasks. */
void dispatch_describe(struct dispatch *dispatch, const thread_list *tasks);

/* Makes up from /proc for the task records that a full ring has lost. */
void dispatch_recover(struct dispatch *dispatch);

/* Says so if tasks come and go too fast for their timers. */
void dispatch_check_short_tasks(struct dispatch *dispatch);

/* The kernel tells of a loss with its next record. This sends those that had no next. */
void dispatch_last_losses(struct dispatch *dispatch);
