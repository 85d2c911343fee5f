#include "unwind/join/stale_frames.h"

#include "core/base/hash.h"
#include "unwind/rules/call_check.h"

static bool is_ordinary(const struct trace_frame *frame)
{
	return frame->form <= RULE_FP && dso_identity(frame->dso)->kind == DSO_FILE;
}

bool has_stale_frames(struct checked_calls *checked, const struct trace *trace, uint32_t first)
{
	uint64_t version = address_map_version(trace->map);

	for (uint32_t i = MAX(first, 1); i < trace->count; i++) {
		const struct trace_frame *caller = &trace->frames[i], *callee = caller - 1;
		uint64_t key = hash_combine(hash_combine(version, caller->pc), callee->pc);
		uint64_t *slot = &checked->keys[key % CHECKED_CALLS];

		if (*slot == key)
			continue;
		if (is_ordinary(caller) && is_ordinary(callee) &&
		    call_reaches(caller->dso, caller->offset, callee->dso, callee->offset) ==
			    CALL_IMPOSSIBLE)
			return true;
		*slot = key;
	}
	return false;
}
