/* Opens a script's source file as the process that ran it would. */
#pragma once

#include "core/profile/store/profile.h"

/* Where one sample of the script came from. */
struct script_origin {
	uint32_t pid;
	struct dso *runtime; /* the interpreter's binary, or NULL if the profile is from a file */
	time_t run_started, sampled; /* in seconds since 1970; run_started is 0 if unknown */
	const char *symfs;	     /* or NULL */
};

/* It sets `fd` even with an error, if the file opens but may have changed since it was loaded. */
must_check struct error *script_source_open(const struct script_origin *origin, const char *path,
					    int *fd);
