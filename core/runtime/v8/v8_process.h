/* The state of one Node process, shared by the files of this folder. */
#pragma once

#include "core/base/clock.h"
#include "core/base/reader.h"
#include "core/runtime/stepped_process.h"
#include "core/runtime/v8/v8_layout.h"

struct v8_file {
	struct runtime_file file;
	struct v8_layout layout;
};

struct v8_process {
	struct stepped_process stepped;
	struct v8_layout layout;
	struct dso *dso; /* which has the builtins */

	/* For each bytecode and each width of operands. Empty in some stripped builds. */
	struct reader bytecode_sizes;
	bool has_searched_sizes;

	size_t scanned;	     /* of scripts' texts, since the caches were cleared */
	uint64_t stream_map; /* of the objects that hold machine code, once one has been seen */

	/* By address, but for the scripts. All workers' heaps are in one address space. */
	struct map types, scripts, functions, bytecodes, codes, code_chunks, sites;
};

/* What has gone, and was last seen longer ago than this, may have had a successor in its place. */
static inline bool v8_is_recent(const struct v8_process *process, uint64_t seen)
{
	return process->stepped.memory.sampled < seen + SECOND;
}

static inline struct v8_process *v8_process_of(struct stepped_process *process)
{
	return container_of(process, struct v8_process, stepped);
}
