/*
 * Reads a string from the target when an event fires, with a small BPF program. Readings use their
 * own ring buffer, and are matched to samples by thread and time.
 *
 * The sampler thread calls string_probe_attach; the analyser thread sets locations and reads.
 */
#pragma once

#include <linux/perf_event.h>

#include "core/base/error.h"

/* Includes the NUL. It must fit a BPF program's 512-byte stack. */
#define STRING_PROBE_MAX 448

/* Where the captured global variable is in one process. */
struct string_location {
	uint64_t address;
	uint64_t is_pointer; /* the variable points to the text, rather than holding it */
	uint64_t is_guess;

	/* The size of the defining file's code, and the variable's offset from its start. */
	uint64_t code_size, from_code;
};

struct string_reading {
	uint32_t tid, pid;
	uint64_t time;
	uint64_t precedes; /* the sample's time is later; unknown for counter overflows */
	uint64_t address;  /* of the variable, perhaps guessed; 0 if the read failed */
	char text[STRING_PROBE_MAX];
};

struct string_probe;

must_check struct error *string_probe_create(struct string_probe **probe);
void string_probe_destroy(struct string_probe *probe);

/* `fd` is an open descriptor of `attr`. */
must_check struct error *string_probe_attach(struct string_probe *probe,
					     const struct perf_event_attr *attr, bool is_uprobe,
					     int fd);

/* A NULL `location` removes the process's entry. */
void string_probe_set(struct string_probe *probe, uint32_t pid,
		      const struct string_location *location);

/*
 * Sets the location for processes that have none yet, since a new process's first events fire
 * before we read its mappings. It is relocated if the code size matches, and otherwise used as is.
 */
void string_probe_guess(struct string_probe *probe, const struct string_location *location);

/* Takes the oldest reading, or returns false. It makes no system call. */
bool string_probe_next(struct string_probe *probe, struct string_reading *reading);
