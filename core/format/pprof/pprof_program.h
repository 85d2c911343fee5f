/* Finds the program that most samples are of, which pprof expects as a file's first mapping. */
#pragma once

#include "core/base/arena.h"
#include "core/base/map.h"
#include "core/base/text.h"
#include "core/profile/query/visit.h"

struct program_candidate {
	const char *process;	     /* or NULL */
	struct library_info library; /* its name is NULL for stacks that have only libraries */
	uint64_t samples;
};

/* Zero is empty. */
struct pprof_programs {
	VEC(struct program_candidate) candidates;
	struct map positions;
	struct arena arena;
};

void pprof_programs_free(struct pprof_programs *programs);

/* The group's labels may be NULL. */
void pprof_programs_add(struct pprof_programs *programs, const struct sample_group *group);

/*
 * The executable of the process name with the most samples; or only that name, if no stack has the
 * executable, as in a JVM. Its name is NULL if neither is known.
 */
struct library_info pprof_main_program(const struct pprof_programs *programs);

/* Moves an encoded field in front of the first mapping. False if `tables` has no mapping. */
bool pprof_insert_first_mapping(struct buffer *tables, struct buffer *mapping);
