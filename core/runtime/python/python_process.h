/* CPython in one process. */
#pragma once

#include "core/runtime/python/python_file.h"
#include "core/runtime/python/python_objects.h"

struct python_process {
	struct runtime_process process;
	struct python_file *file;
	struct dso *dso; /* that of `file` */
	uint32_t pid;
	struct python_objects *objects;

	/* The C library's functions that wait for a condition, once they have been needed. */
	struct dso *c_library;
	struct extent condition_waits[2];
};

static inline struct python_process *python_process_of(struct runtime_process *process)
{
	return container_of(process, struct python_process, process);
}
