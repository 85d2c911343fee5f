/* Tells from a stack's function names why a thread waited, and what kind of interrupt woke it. */
#pragma once

#include "core/base/map.h"
#include "core/model/wait.h"
#include "core/profile/store/builder.h"

/* glibc's mutexes wait while their word has this value. A semaphore's is 0; a join is shared. */
#define CONTENDED_MUTEX 2

/* A zeroed struct with a builder is ready. */
struct wait_classifier {
	const struct profile_builder *builder;
	struct map by_stack;
};

struct wait_cause {
	enum wait_reason reason;
	uint64_t lock;	/* the address of its futex, or 0 */
	bool is_shared; /* other processes may wait for that futex too */
	uint32_t futex_value;
};

/* `stack` is the sample's, which is of a blocked thread or of one that is leaving the CPU. */
struct wait_cause classify_wait(struct wait_classifier *classifier, uint32_t stack,
				const struct record_sample *sample);

/* Frees what it has cached. Call it when the builder is renewed, and at the end. */
void wait_classifier_clear(struct wait_classifier *classifier);

enum interrupt_kind {
	INTERRUPT_DEVICE,
	INTERRUPT_TIMER,
	INTERRUPT_OWN_PACKET, /* the thread delivers what it has just sent to this machine */
};

struct interrupt_cause {
	enum interrupt_kind kind;
	uint32_t interrupted; /* the callers that are not the handler's own frames */
};

/* `stack` has only kernel frames. */
struct interrupt_cause classify_interrupt(const struct profile_builder *builder, uint32_t stack);
