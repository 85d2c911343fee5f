/* A runtime is an interpreter or a virtual machine whose frames are added to native stacks. */
#pragma once

#include "core/base/text.h"
#include "core/instant/read_plan.h"
#include "core/runtime/code_table.h"
#include "unwind/unwinder.h"

/* A file that holds a runtime. It is the first member of the runtime's own struct. */
struct runtime_file {
	const struct runtime *runtime;
	char version[32]; /* "3.13 (free-threaded)"; "" if it cannot be told */
	bool is_supported;
};

/* A runtime in one process. It is the first member of the runtime's own struct. */
struct runtime_process {
	const struct runtime_file *file;
	struct read_plan plan;	     /* of its instant read; `frames_id` is 0 if it has none */
	enum script_status obstacle; /* why none of its samples can have frames, or SCRIPT_NONE */
};

struct runtime_sample {
	const struct walk *walk;
	struct unwinder *unwinder; /* which makes `walk` */
	uint64_t sp;
	const struct reading *reading; /* or NULL */
	struct code_table *codes;
	uint32_t max_frames;
	uint32_t tid;
	struct notices *notices;
};

struct script_frame {
	const struct script_function *function; /* valid until the next record */
	uint32_t line;
	uint32_t callers; /* how many of the walk's frames are outside it */
};

struct script_stack {
	VEC(struct script_frame) frames; /* innermost first */
	bool has_scopes;		 /* the frames are instead those of the walk's own scopes */
	bool can_wait; /* its generated code would have had the same names a little later */
	enum script_status status;

	/* Outer native frames to leave out, as the script frames among them are missing. */
	uint32_t dropped;
};

/* All of it but the last three runs on the analyser's thread. */
struct runtime {
	const char *name;     /* "Python" */
	const char *versions; /* those that are supported, in words */

	/* Returns NULL if the file does not hold this runtime. Free the result with free(). */
	struct runtime_file *(*inspect)(struct dso *dso);

	/*
	 * `mapping` is of the file's code, in `map`. The file must outlast the result. Without
	 * `is_live`, the pid is not this machine's.
	 */
	struct runtime_process *(*attach)(struct runtime_file *file, uint32_t pid,
					  const struct address_map *map,
					  const struct mapping *mapping, bool is_live);
	struct runtime_process *(*fork)(const struct runtime_process *parent, uint32_t pid);
	void (*detach)(struct runtime_process *process);

	/* Optional, for frames that are on the native stack. It runs before the sample's walk. */
	struct frame_stepper *(*begin_walk)(struct runtime_process *process,
					    const struct runtime_sample *sample);

	/* `stack` is empty at first. */
	void (*add_frames)(struct runtime_process *process, const struct runtime_sample *sample,
			   struct script_stack *stack);

	/* Optional. Appends the script's name for a reading's thread. False if it has none now. */
	bool (*thread_name)(struct runtime_process *process, const struct reading *reading,
			    struct buffer *name);

	/* These go by names alone, so that they hold for a saved profile too. */

	/* Whether a native function is the runtime's own, rather than an extension's. */
	bool (*is_machinery)(const struct library_info *library, const char *function);

	/* Whether a source file is in the standard library or in an installed package. */
	bool (*is_installed_source)(const char *path);

	/* Optional. Whether a path is only a package's, which its functions' names have too. */
	bool (*is_package_source)(const char *path);
};

/* Each asks every runtime. */
struct runtime_file *runtime_inspect(struct dso *dso);
bool runtime_is_machinery(const struct library_info *library, const char *function);
bool runtime_is_installed_source(const char *path);
bool runtime_is_package_source(const char *path);

/* "Ruby", if a file of this name is the interpreter of a language whose frames are not read. */
const char *runtime_unread_language(const char *file_name);

extern const struct runtime python_runtime, hotspot_runtime, v8_runtime;
