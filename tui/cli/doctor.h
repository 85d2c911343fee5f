/* What the parts of `stacktop doctor` share. */
#pragma once

#include "core/base/error.h"
#include "core/base/text.h"

enum health {
	HEALTH_OK,
	HEALTH_LIMITED, /* something is missing, and the rest works */
	HEALTH_BROKEN,	/* nothing can be sampled */
};

/* One line of the report; the text is made safe for a terminal. */
void print_finding(enum health health, const char *subject, const char *format, ...)
	printf_like(3, 4);

/* What to do about the finding above. */
void print_fix(const char *format, ...) printf_like(1, 2);

/* Prints the error and destroys it. If there is none, prints `works`. */
void print_outcome(const char *subject, struct error *error, const char *works);

/* The finding on reading a target's memory. `refusal` starts the sentence if that fails. */
void print_memory_finding(const char *subject, bool readable, const char *refusal);

/* Privilege, counters, limits, kernel symbols, reading memory, and each kind of probe. */
enum health examine_machine(void);

/* Whether the process can be sampled, and the unwind info and symbols of each of its files. */
enum health examine_process(uint32_t pid);
