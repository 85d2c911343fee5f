/*
 * How samples get into a profile. A producer thread (the analyser, or a file's reader) interns
 * stacks and labels in a builder of its own and counts samples there. What is new leaves in
 * batches, which the profile's thread absorbs. The two threads share nothing else.
 *
 * Text is copied and made safe for a terminal, so the caller's need not last.
 */
#pragma once

#include "core/base/vec.h"
#include "core/model/model.h"
#include "core/model/usage.h"

/* The stack with no frames: the parent of every outermost frame. */
#define EMPTY_STACK 0

struct batch;
struct profile_builder;

/* Takes ownership of each batch, in order. */
typedef void batch_sink(void *context, struct batch *batch);

never_null struct profile_builder *builder_create(batch_sink *sink, void *context);
void builder_destroy(struct profile_builder *builder);

/* Events are numbered from 0, and the same name has the same number. */
uint32_t builder_event(struct profile_builder *builder, const struct event_info *event);

/* Each push returns the number of the stack that is `parent` plus one callee. */

/* Code to be named later. With no DSO, `offset` is an address where nothing was mapped. */
uint32_t builder_push_code(struct profile_builder *builder, uint32_t parent, struct dso *dso,
			   uint64_t offset);

/* A frame that came with its names. Equal locations get one number. */
uint32_t builder_location(struct profile_builder *builder, const struct location_info *location);
uint32_t builder_push_location(struct profile_builder *builder, uint32_t parent, uint32_t location);

uint32_t builder_push_script(struct profile_builder *builder, uint32_t parent,
			     const struct script_function *function, uint32_t line);

/* A frame of kind CODE_MARK. */
uint32_t builder_push_mark(struct profile_builder *builder, uint32_t parent, const char *name);

/* The frames of `stack` that are not in `callers`, which is one of its outer parts. */
uint32_t builder_push_frames(struct profile_builder *builder, uint32_t parent, uint32_t stack,
			     uint32_t callers);

/* A stack's innermost frame. It is code if it has a DSO. */
struct built_frame {
	uint32_t callers;
	struct dso *dso;
	uint64_t offset;
	const struct script_function *script; /* or NULL */
};

/* False for the empty stack. */
bool builder_frame(const struct profile_builder *builder, uint32_t stack,
		   struct built_frame *frame);

/* The stack less the kernel's frames at its end. */
uint32_t builder_user_stack(const struct profile_builder *builder, uint32_t stack);

/*
 * A handle keeps a stack across builder_renew, which invalidates stack numbers. No frame of it may
 * come from builder_push_location. Handle 0 is the empty stack, and need not be released.
 */
typedef uint32_t stack_handle;

stack_handle builder_hold_stack(struct profile_builder *builder, uint32_t stack);
uint32_t builder_held_stack(const struct profile_builder *builder, stack_handle handle);
void builder_release_stack(struct profile_builder *builder, stack_handle handle);

/*
 * Makes this the latest identity of its process, and returns the id for labels. After a renewal the
 * profile may forget an identity that no sample has, so add again those that are still in use.
 */
identity_id builder_identity(struct profile_builder *builder, const struct identity *identity);

/* The same for one that a file's sample has, which is the latest only if there is no other. */
identity_id builder_past_identity(struct profile_builder *builder, const struct identity *identity);

/* Never 0. */
uint32_t builder_labels(struct profile_builder *builder, const struct labels *labels);

/*
 * `time` counts from the profile's time zero, and may come in any order. `weight` is in the
 * event's unit. A full batch is flushed.
 */
void builder_add(struct profile_builder *builder, uint64_t time, uint32_t stack, uint32_t labels,
		 uint64_t samples, uint64_t weight);

/*
 * For a gauge: takes back some of what was added with this time, stack and labels. So the profile
 * has only what is still held, at the time that it was first held. A full batch is flushed.
 */
void builder_release(struct profile_builder *builder, uint64_t time, uint32_t stack,
		     uint32_t labels, uint64_t samples, uint64_t weight);

/* A full batch is flushed. */
void builder_add_usage(struct profile_builder *builder, const struct usage_reading *reading);

/* For the producer to fill in; they go with each batch. */
struct run_facts *builder_facts(struct profile_builder *builder);

/* Takes a reference and a hold, which the profile drops once it has named the DSO's frames. */
void builder_retire_dso(struct profile_builder *builder, struct dso *dso);

/* Sends the open batch, even if it has only the facts. */
void builder_flush(struct profile_builder *builder);

/*
 * A builder grows with the distinct stacks that it has seen, so a live producer checks its size and
 * renews it. That flushes it, and invalidates every number except events and stack handles.
 */
size_t builder_bytes(const struct profile_builder *builder);
void builder_renew(struct profile_builder *builder);

/* It changes with each renewal, and is never 0. */
uint64_t builder_generation(const struct profile_builder *builder);

/*
 * For a file, which is read faster than it is absorbed: keeps batches small beside the profile's
 * cap, and sets the builder's share of it. A reader renews the builder once it is full, and may
 * use as many bytes again for each of its own buffers.
 */
void builder_limit_memory(struct profile_builder *builder, size_t max_memory);
size_t builder_memory_share(const struct profile_builder *builder);
bool builder_is_full(const struct profile_builder *builder);

size_t batch_bytes(const struct batch *batch);
void batch_destroy(struct batch *batch);
