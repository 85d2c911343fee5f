/* The state for resolving event names. It owns the memory of the events. */
#pragma once

#include "core/base/arena.h"
#include "core/base/notices.h"
#include "core/source/event/event.h"
#include "core/source/event/pmu.h"

struct event_resolver {
	struct event_context context;
	struct notices *notices;
	pmu_list pmus;
	struct arena arena;   /* the events, and their text */
	VEC(int) descriptors; /* of the files that uprobes are in */
	int tracefs;	      /* -1 until it is needed */
	bool fixed_addresses; /* a watchpoint needs the command to run with ADDR_NO_RANDOMIZE */
};
