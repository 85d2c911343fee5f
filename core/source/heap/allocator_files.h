/* What probed processes' files have, so that each is read once. No file is kept open. */
#pragma once

#include <sys/stat.h>

#include "core/base/map.h"
#include "core/source/probe/allocator.h"

struct allocator_file {
	uint64_t key;		    /* its inode, size and time: a changed file has other offsets */
	struct allocator_plan plan; /* empty for most files */
	const char *runtime;	    /* see runtime_with_own_heap */
};

/* A zeroed struct is empty. A file is valid until the next is added. */
struct allocator_files {
	struct map by_key;
};

/* NULL if the file is new. */
const struct allocator_file *allocator_files_find(const struct allocator_files *files,
						  const struct stat *status);
never_null const struct allocator_file *
allocator_files_add(struct allocator_files *files, const struct stat *status, struct dso *dso);

void allocator_files_free(struct allocator_files *files);
