/*
 * The registers and the stack along one path through machine code, each in terms of the registers
 * and the memory at the path's start.
 */
#pragma once

#include "unwind/arch/effects.h"

#define LOADS_MAX 2
#define STORES_MAX 40

/* A value's base is a register at the start, or one of these. */
enum {
	BASE_UNKNOWN = NO_REGISTER,
	BASE_ZERO,
	BASE_FIRST_REALIGNED, /* each unknown stack pointer gets a base, so its slots are known */
};

/* The base plus offsets[0]. Then, `loads` times, the word at that address plus the next offset. */
struct value {
	uint16_t base, loads;
	int32_t offsets[LOADS_MAX + 1];
};

struct stored_value {
	struct value address, value;
};

struct machine_state {
	struct value regs[ARCH_REG_COUNT + 1]; /* the last is NO_REGISTER */
	uint16_t next_base;
	uint16_t store_count;
	bool has_exported_sp; /* it stored the stack pointer outside the stack */
	struct stored_value stores[STORES_MAX];
};

void machine_init(struct machine_state *state);
void machine_apply(struct machine_state *state, const struct effects *effects);
void machine_clobber(struct machine_state *state, unsigned reg);

/* As `ret` would, with the stack and the link register as they are. */
void machine_return(struct machine_state *state);

static inline struct value value_of_register(unsigned reg)
{
	return (struct value){.base = (uint16_t)reg};
}

static inline bool value_equals(const struct value *a, const struct value *b)
{
	return a->base != BASE_UNKNOWN && memcmp(a, b, sizeof(*a)) == 0;
}

/* Sets `distance` to a - b. False unless that is a constant. */
bool value_distance(const struct value *a, const struct value *b, int32_t *distance);

/* Finds the address that a value was loaded from. False if it was not, or has changed since. */
bool value_source(const struct value *value, struct value *address);
