/* The instructions that a call of a function may run in its own frame, with its tail calls'. */
#pragma once

#include "core/base/vec.h"
#include "core/source/probe/probe_traits.h"
#include "symbols/dso/dso.h"

struct flow_node {
	uint64_t address;

	/* A jump to the PLT is a FLOW_TAIL_CALL. What cannot be decoded is a FLOW_INDIRECT. */
	struct effects effects;
	struct probe_traits traits;
	uint32_t next, target; /* the positions of its successors, or NO_NODE */
	bool is_local_call;    /* to a known address that is not in the PLT */
	bool is_target;	       /* of a jump or a branch */
};

#define NO_NODE UINT32_MAX

/* The entry comes first. */
typedef VEC(struct flow_node) flow_graph;

/*
 * False if the function is too large. A jump to the file's own memset, if that is not 0, counts as
 * one to the PLT: a probe in it would slow all of its callers.
 */
bool flow_graph_build(struct dso *dso, uint64_t entry, uint64_t memset_address, flow_graph *graph);
