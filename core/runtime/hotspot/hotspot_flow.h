/* Follows a compiled method's branches, as far as the places that its compiler has records of. */
#pragma once

#include "core/runtime/hotspot/hotspot_code.h"

#define NEXT_RECORDS_MAX 16

/* A call, a loop's poll, or a check that would deoptimise the method. */
struct next_record {
	uint32_t scope; /* as in a PcDesc */
	bool is_poll;
	uint64_t at, after; /* its instruction, and the next */
};

struct next_records {
	struct next_record records[NEXT_RECORDS_MAX];
	size_t count;
	bool may_leave;	 /* some path returns, or could not be followed */
	bool may_repeat; /* some path comes back with no record on the way */
};

/* The first record on each path from an instruction. */
struct next_records hotspot_next_records(struct hotspot_process *process,
					 const struct code_blob *blob, uint64_t pc);

/* Whether some path gets there before any call or poll. */
bool hotspot_leads_to(struct hotspot_process *process, const struct code_blob *blob, uint64_t from,
		      uint64_t to);
