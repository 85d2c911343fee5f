/* What the parts of `stacktop doctor` share. */
#pragma once

#include "core/base/error.h"

enum verdict {
	VERDICT_OK,
	VERDICT_LIMITED, /* something is missing, and the rest works */
	VERDICT_BROKEN,	 /* nothing can be sampled */
};

/* One line of the report; the text is made safe for a terminal. */
void print_finding(enum verdict verdict, const char *subject, const char *format, ...)
	printf_like(3, 4);

/* What to do about the finding above. */
void print_fix(const char *format, ...) printf_like(1, 2);

/* Takes the error over; `works` is the finding if there is none. */
void print_outcome(const char *subject, struct error *error, const char *works);

/* Of reading a target's memory; `refusal` starts the sentence if it is not readable. */
void print_memory_finding(const char *subject, bool readable, const char *refusal);

/* Sampling itself: privilege, counters, limits, kernel symbols and reading memory. */
enum verdict examine_sampling(void);

/* Tracepoints, uprobes, watchpoints and BPF. */
void examine_probes(void);

/* Whether the process can be sampled, and the unwind info and symbols of each of its files. */
enum verdict examine_process(uint32_t pid);
