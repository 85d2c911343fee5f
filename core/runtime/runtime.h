/* A runtime is an interpreter or a virtual machine whose frames are added to native stacks. */
#pragma once

#include "core/model/model.h"

struct runtime {
	const char *name; /* "Python" */

	/* These go by names alone, so that they hold for a saved profile too. */

	/* Whether a native function is the runtime's own, rather than an extension's. */
	bool (*is_machinery)(const struct library_info *library, const char *function);

	/* Whether a source file is in the standard library or in an installed package. */
	bool (*is_installed_source)(const char *path);
};

/* Each asks every runtime. */
bool runtime_is_machinery(const struct library_info *library, const char *function);
bool runtime_is_installed_source(const char *path);

extern const struct runtime python_runtime;
