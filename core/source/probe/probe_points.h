/*
 * Chooses where to probe a hot function's arguments and its result. A probe on most instructions,
 * and on x86-64 on a return, makes the kernel single-step. So each probe moves to a nearby push,
 * jump or call, at which the registers already tell the same.
 */
#pragma once

#include "core/source/probe/flow_values.h"

struct probe_point {
	uint64_t address;
	bool is_stepped;
	uint32_t condition;	    /* as in struct heap_site */
	struct register_sum frame;  /* the stack pointer as it was at the function's entry */
	struct register_sum result; /* what it will return */
	bool has_result;
	unsigned size; /* see probe_points_with_size; or NO_REGISTER */
};

typedef VEC(struct probe_point) probe_point_list;

#define PROBED_ARGUMENTS 3

/* `wanted` has a bit for each argument. `registers` gets those that hold them at the point. */
struct probe_point probe_point_of_entry(const flow_graph *graph, unsigned wanted,
					unsigned registers[PROBED_ARGUMENTS]);

/* A call meets at least one of the points, unless it leaves by a jump that cannot be followed. */
void probe_points_of_result(const flow_graph *graph, enum result_kind kind,
			    probe_point_list *points);

/*
 * For malloc, which ends at `end`: points that need no probe at the entry, and so save a trap. Each
 * call meets one that has the register with its size; on most paths that one has the result too.
 * Code beyond the function's own may have other callers, so it gets no such point. False, with
 * useless points, if there is no cheap place for one on some path.
 */
bool probe_points_with_size(const flow_graph *graph, uint64_t end, probe_point_list *points);
