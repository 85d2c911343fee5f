/*
 * Reads a string from the target at the very moment of an event, with a small BPF program. Readings
 * travel in a ring of their own, and are matched to samples by thread and time.
 *
 * The sampler thread attaches the program; the analyser thread does all the rest.
 */
#pragma once

#include <linux/perf_event.h>

#include "core/base/error.h"

/* With its NUL. A BPF program has 512 bytes of stack. */
#define STRING_PROBE_MAX 448

/* Where a process has the global. */
struct string_location {
	uint64_t address;
	uint64_t is_pointer; /* to the text; otherwise the text is there */
	uint64_t is_guess;

	/* Of the file that defines it: the size of its code, and the distance from there. */
	uint64_t code_size, from_code;
};

struct string_reading {
	uint32_t tid, pid;
	uint64_t time;
	uint64_t precedes; /* its sample is known to be stamped later: not so for overflows */
	uint64_t address;  /* of the global, which may have been a guess; 0 if the read failed */
	char text[STRING_PROBE_MAX];
};

struct string_probe;

must_check struct error *string_probe_create(struct string_probe **probe);
void string_probe_destroy(struct string_probe *probe);

/* `fd` is an open descriptor of `attr`. */
must_check struct error *string_probe_attach(struct string_probe *probe,
					     const struct perf_event_attr *attr, bool is_uprobe,
					     int fd);

/* A NULL `location` forgets the process. */
void string_probe_set(struct string_probe *probe, uint32_t pid,
		      const struct string_location *location);

/*
 * A process has its first events before we hear of it. For those the program guesses that it is
 * like this one: the same program loaded anew, or else a fork.
 */
void string_probe_guess(struct string_probe *probe, const struct string_location *location);

/* The oldest reading, or false. No system call. */
bool string_probe_next(struct string_probe *probe, struct string_reading *reading);
