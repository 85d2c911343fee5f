/*
 * Chooses how much stack the kernel should copy. Every byte costs the target time, so the size
 * follows what recent walks needed: it grows at once, and shrinks only after a quiet spell.
 */
#pragma once

#include "core/base/util.h"

#define COPY_STEPS 5

/* Zero is a new advisor. */
struct copy_advisor {
	uint32_t needed[COPY_STEPS]; /* walks by the smallest size that would have done */
	uint32_t walks;
	uint32_t calm_rounds; /* in a row that could have done with less */
	uint32_t calm_need;   /* the most that any of those needed */
	uint32_t regrets;     /* times that it grew */
};

void copy_advisor_note(struct copy_advisor *advisor, uint32_t wanted);

/* The size to use from now on, which is `current` until there is reason to change. */
uint32_t copy_advisor_decide(struct copy_advisor *advisor, uint32_t current);
