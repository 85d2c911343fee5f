/* What to sample and how, as the user asked for it. */
#pragma once

#include "core/base/clock.h"
#include "core/base/vec.h"

/* A zeroed struct is the default target. */
struct target {
	bool all;	    /* -a */
	const char *pids;   /* -p: numbers or names, with commas between */
	const char *tids;   /* -t */
	const char *user;   /* -u */
	const char *cpus;   /* -C */
	const char *cgroup; /* -G */
	char *const *command;
	const char *command_user; /* --as */
	int command_fds[3];	  /* the command's standard input, output and error */
	bool no_inherit;
};

enum call_graph {
	CALL_GRAPH_AUTO,
	CALL_GRAPH_DWARF,
	CALL_GRAPH_FP,
	CALL_GRAPH_LBR,
};

#define DEFAULT_MAX_STACK 4096
#define LARGEST_COPY 65528 /* of a stack: a record's size has 16 bits */

/* A `longest_waker_delay` for a profile that is looked at while the run goes on. */
#define WATCHED_WAKER_DELAY (5 * SECOND)

struct sampling {
	VEC(const char *) events; /* each -e, which may be a list; none means "cpu" */
	uint32_t frequency;	  /* -F, or 0 */
	uint64_t period;	  /* -c, or 0 */
	enum call_graph call_graph;
	uint32_t copy_size; /* bytes of user stack; 0 adapts it to the target */
	uint32_t max_stack;
	uint64_t duration; /* nanoseconds, or 0 for no limit */
	const char *capture;
	const char *around;
	uint64_t longer_than; /* --longer-than, or 0. Samples inside calls keep their own stacks */
	bool wakers;
	uint64_t longest_waker_delay; /* a wait is charged before its end after this; or 0 for never
				       */
	bool masks_literals;	      /* in captured text */
	bool no_scripts;	      /* --frames native: nothing is read for script frames */

	/* The tracepoint fields that samples carry: those named here, or all of them. */
	VEC(const char *) fields;
	bool all_fields;
};

/* Whether samples are charged to the stack of the --around call that they are in. */
static inline bool sampling_charges_calls(const struct sampling *sampling)
{
	return sampling->around && !sampling->longer_than;
}

/* Whether samples are to carry the field. */
static inline bool sampling_wants_field(const struct sampling *sampling, const char *name)
{
	vec_each(field, &sampling->fields)
		if (same_text(*field, name))
			return true;
	return sampling->all_fields;
}
