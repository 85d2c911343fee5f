/*
 * Chooses where to probe a hot function's arguments and its result. A probe on most instructions,
 * and on x86-64 on a return, makes the kernel single-step. So each probe moves to a nearby push,
 * jump or call, at which the registers already tell the same.
 */
#pragma once

#include "core/source/probe/flow_graph.h"

/* A register plus a constant. With NO_REGISTER, the constant alone. */
struct register_sum {
	unsigned reg;
	int64_t offset;
};

struct probe_point {
	uint64_t address;
	bool is_stepped;
	uint32_t condition;	    /* as in struct heap_site */
	struct register_sum frame;  /* the stack pointer as it was at the function's entry */
	struct register_sum result; /* what it will return */
};

typedef VEC(struct probe_point) probe_point_list;

#define PROBED_ARGUMENTS 3

/* `wanted` has a bit for each argument. `registers` gets those that hold them at the point. */
struct probe_point probe_point_of_entry(const flow_graph *graph, unsigned wanted,
					unsigned registers[PROBED_ARGUMENTS]);

enum result_kind {
	RESULT_IN_REGISTER,
	RESULT_CLEARED,	  /* likewise, but a tail call is to memset, which returns its argument */
	RESULT_IN_MEMORY, /* so no probe may come before a store */
};

/* A call meets at least one of the points, unless it leaves by a jump that cannot be followed. */
void probe_points_of_result(const flow_graph *graph, enum result_kind kind,
			    probe_point_list *points);
