/* Samples this machine: opens the events on a target, and drains their rings into the queue. */
#pragma once

#include "core/base/queue.h"
#include "core/model/record.h"
#include "core/model/sampling.h"
#include "core/source/live/command.h"
#include "core/source/live/copy_size.h"

/* In percent. */
#define HIGH_TARGET_COST 10

struct live_status {
	char target[128]; /* for a title: "postgres", "the whole machine" */
	bool targets_exited;
	bool command_ended;
	bool command_interrupted; /* it is ended with the run, and after Ctrl-C may be exiting
				     already */
	int command_status;	  /* as in a shell: the exit code, or 128 plus the signal */
	uint64_t command_peak;	  /* see child_command; 0 unless the command is the target */
	bool ring_was_full;
	uint32_t slowdown; /* 1, or the factor by which the rate was lowered to keep up */
	float target_cost; /* an estimate, in percent of the target's time; negative if unknown */
};

/* Which figures from /proc describe the target. */
struct live_scope {
	bool is_wide;	    /* the machine's do: the target is all of it, some CPUs or a user */
	bool has_size;	    /* the sum of its processes' sizes does */
	const char *cgroup; /* a folder: only the processes in it belong to the target. Or NULL */
	bool splits_processes; /* some of a process's threads or CPUs may be left out */
};

struct live;

/* Opens everything, so that errors are reported early. A command is forked, but waits to exec. */
must_check struct error *live_create(const struct target *target, const struct sampling *sampling,
				     struct notices *notices, struct live **live);

/* Ends and reaps a command that is still running. Other targets are left alone. */
void live_destroy(struct live *live);

/*
 * The sampler thread's main function. It sends records for the existing tasks, then a tick that is
 * time zero. It drains the rings and returns after live_stop, the duration or the targets' exit.
 */
must_check struct error *live_run(struct live *live, struct queue *queue);

/*
 * See command_end. Call these once the records have been analysed, from one thread
 * at a time. The second does nothing after live_stop, whose caller knows of any interrupt.
 */
void live_end_command(struct live *live, struct interrupt interrupt);
void live_end_command_unless_stopped(struct live *live);

/* The rest may be called from any thread. */

void live_stop(struct live *live);
void live_get_status(struct live *live, struct live_status *status);

struct live_scope live_scope(const struct live *live);

/* For copy_advisor_update. */
never_null struct copy_size *live_copy_size(struct live *live);

/* How long samples may wait in the rings. Larger bursts cost less for each sample. */
enum sample_delay {
	DELAY_BY_DEPTH, /* long for shallow stacks, and short for deep ones */
	DELAY_SHORT,
	DELAY_MEDIUM, /* at any depth */
};

void live_set_sample_delay(struct live *live, enum sample_delay delay);

/* Starts sampling more events, written as for -e. Failures become notices. */
void live_add_events(struct live *live, const char *events);

/* For instant_reads_post and instant_reads_next_epoch. */
never_null struct instant_reads *live_instant_reads(struct live *live);

/*
 * Why an event has had no samples, with the fix. It never waits for the sampler: it uses counts
 * that are published once a second, and at the end of the run. The caller frees it.
 */
never_null char *live_explain_silence(struct live *live, const char *event_name);
