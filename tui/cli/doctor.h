/* What the parts of `stacktop doctor` share. */
#pragma once

#include "core/base/error.h"
#include "core/base/text.h"
#include "symbols/dso/dso.h"
#include "symbols/files/packages.h"

enum health {
	HEALTH_OK,
	HEALTH_LIMITED, /* something is missing, and the rest works */
	HEALTH_BROKEN,	/* nothing can be sampled */
};

/* Prints one line of the report, sanitized. */
void print_finding(enum health health, const char *subject, const char *format, ...)
	printf_like(3, 4);

/* Prints the fix for the previous finding. */
void print_fix(const char *format, ...) printf_like(1, 2);

/* Prints the error and destroys it. If there is none, prints `works`. */
void print_outcome(const char *subject, struct error *error, const char *works);

/* Reports whether a target's memory can be read. If not, `refusal` starts the sentence. */
void print_memory_finding(const char *subject, bool readable, const char *refusal);

/* Checks privilege, counters, limits, kernel symbols, reading memory, and each kind of probe. */
enum health examine_machine(void);

/* Prints a fix if the file has a known debug package. `packages` is opened at first use. */
void suggest_debug_package(uint32_t pid, const struct dso_identity *file,
			   struct packages **packages);

/* Checks that the process can be sampled, and that its files have unwind info and symbols. */
enum health examine_process(uint32_t pid);
