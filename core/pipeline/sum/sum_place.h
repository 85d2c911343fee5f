/* Decides which files of a sum are of one run, and puts them on one timeline. */
#pragma once

#include "core/base/notices.h"
#include "core/pipeline/sum/sum_part.h"

struct placement {
	bool has_time;	  /* if not, every sample is at time zero */
	uint64_t started; /* as in run_facts */
	uint32_t run_count;
};

/*
 * Sorts the parts by time, and sets the run and the offset of each. Time that no file covers is
 * left out, so that a total divided by the duration is a true rate. Files that have no start follow
 * the others, end to end.
 */
struct placement sum_place(part_list *parts, struct notices *notices);
