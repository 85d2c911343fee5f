/*
 * Work that repeats with a timer's period would be sampled at the same point each time. So a timer
 * runs a little faster than asked, which moves it through every phase of such work, and the
 * surplus is dropped at random. The rate and the weight of the samples that remain are as asked.
 */
#pragma once

#include "core/base/util.h"

/* Picks one random point in each span of a growing count. */
struct random_picker {
	uint64_t position, due;
};

/* A zeroed struct keeps every sample. */
struct timer_pace {
	uint64_t period;	  /* as asked */
	uint64_t shortening;	  /* of that period */
	uint32_t oversampling;	  /* the timer is this many times faster still */
	double highest_frequency; /* before oversampling */
	uint64_t random;
	struct random_picker kept, dropped;
};

/* `oversampling` is at least 1. It is lowered if the kernel would throttle the timer. */
struct timer_pace timer_pace_of(uint64_t period, uint32_t oversampling);

/* Picks another surplus, in case the work is in step with this one. */
void timer_pace_vary(struct timer_pace *pace);

/* The period to give the kernel. */
static inline uint64_t timer_pace_period(const struct timer_pace *pace)
{
	return (pace->period - pace->shortening) / pace->oversampling;
}

/* Call it for each sample. */
bool timer_pace_keeps(struct timer_pace *pace);
