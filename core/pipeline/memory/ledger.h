/*
 * What a gauge's stage has charged and not yet released, so that a release goes to the stack, the
 * labels and the time of its charge. A process's exit releases all that it held, unless the run
 * ends with that exit: the result would otherwise be empty.
 */
#pragma once

#include "core/base/map.h"
#include "core/pipeline/sample/tasks.h"
#include "core/pipeline/waits/held_samples.h"

/* Equal charges in one slice of time. It is freed when the last of its weight is released. */
struct holding;

/* One process's holdings. */
struct account;

/* Set the first two members, and zero the rest. */
struct ledger {
	struct profile_builder *builder;
	const struct tasks *tasks;
	struct map current; /* the holdings of `slice`, by their stack and label numbers */
	uint64_t slice;
	VEC(struct account *) ended; /* not released yet, oldest first */
	bool is_closed;
};

never_null struct account *ledger_open_account(void);

/* Adds to the builder. The weight must not be 0. The time may be an earlier one. */
never_null struct holding *ledger_charge(struct ledger *ledger, struct account *account,
					 const struct charge *charge);

/*
 * The stack and labels that it was charged with. Valid while it lives, until the builder is
 * renewed.
 */
struct charge ledger_describe(const struct ledger *ledger, const struct holding *holding);

/* The caller must release no more than it charged. */
void ledger_release(struct ledger *ledger, struct holding *holding, uint64_t weight);

/* For a stage's `process_end`. The account and its holdings then belong to the ledger. */
void ledger_end_account(struct ledger *ledger, struct account *account, uint64_t time);

/* For its `tick`. */
void ledger_tick(struct ledger *ledger, uint64_t time);

/* For its `fork` and `exec`: the run goes on, so what ended processes held is released now. */
void ledger_release_ended(struct ledger *ledger);

/* For its `flush`. */
void ledger_forget_numbers(struct ledger *ledger);

/*
 * For its `after_last_record`: nothing is released after this. Returns whether the profile keeps
 * something that a process held at its exit, which the user must be told.
 */
bool ledger_close(struct ledger *ledger, bool target_exited);
