/* The processes that have probes in their allocators. One thread at a time uses them. */
#pragma once

#include "core/base/notices.h"
#include "core/source/heap/allocator_files.h"

/* Set the first two members, and zero the rest. */
struct probed_processes {
	struct heap_program *program;
	struct notices *notices;
	bool is_running; /* so a process may have allocated before its probes */
	struct allocator_files files;
	struct map by_pid;
	struct map ended;	   /* for heap_program_sweep */
	descriptor_list old_links; /* of processes that have exited: each is slow to close */
	size_t link_count;
};

/* Places probes in those of the process's files that have none yet. */
void probed_processes_scan(struct probed_processes *all, uint32_t pid);

/* The same for a command that has not called exec, in the files that it will map. */
void probed_processes_add_command(struct probed_processes *all, uint32_t pid, const char *command);

/* Where both have happened, note the exit of the main thread before the exec. */
void probed_processes_note_main_exit(struct probed_processes *all, uint32_t pid, uint64_t time);
void probed_processes_note_exec(struct probed_processes *all, uint32_t pid, uint64_t time);

/* Forgets the processes that have exited, and their blocks. */
void probed_processes_sweep(struct probed_processes *all);

/* Closes one of `old_links`. */
void probed_processes_close_one(struct probed_processes *all);

/* Removes every probe. */
void probed_processes_free(struct probed_processes *all);
