/*
 * The way into a profile. A producer thread (the analyser, or a file's reader) interns stacks and
 * labels in an intake of its own and counts samples there; what is new leaves in sealed batches,
 * which the profile's thread absorbs. The two threads share nothing else.
 *
 * Text is copied and made safe for a terminal, so the caller's need not last.
 */
#pragma once

#include "core/base/vec.h"
#include "core/model/model.h"

/* The stack with no frames: the parent of every outermost frame. */
#define EMPTY_STACK 0

struct batch;
struct profile_builder;

/* Takes ownership of each batch, in order. */
typedef void batch_sink(void *context, struct batch *batch);

never_null struct profile_builder *builder_create(batch_sink *sink, void *context);
void builder_destroy(struct profile_builder *builder);

/* Events are numbered from 0, and the same name gives the same number. */
uint32_t builder_event(struct profile_builder *builder, const struct event_info *event);

/* Each push gives the stack that is `parent` with one more frame inside it. */

/* Code to be named later. With no DSO, `offset` is an address where nothing was mapped. */
uint32_t builder_push_code(struct profile_builder *builder, uint32_t parent, struct dso *dso,
			   uint64_t offset);

/* A frame that came with its names. Equal locations get one number. */
uint32_t builder_location(struct profile_builder *builder, const struct location_info *location);
uint32_t builder_push_location(struct profile_builder *builder, uint32_t parent, uint32_t location);

/* A frame of kind CODE_MARK. */
uint32_t builder_push_mark(struct profile_builder *builder, uint32_t parent, const char *name);

struct code_frame {
	struct dso *dso;
	uint64_t offset;
};

typedef VEC(struct code_frame) code_list;

/* Appends what builder_push_code was given for a stack, leaf first, with a reference to each DSO.
 */
void builder_list_code(const struct profile_builder *builder, uint32_t stack, code_list *frames);

/* Never 0. */
uint32_t builder_labels(struct profile_builder *builder, const struct labels *labels);

/*
 * `time` counts from the profile's time zero, and may come in any order. `weight` is in the
 * event's unit. A full batch leaves by itself.
 */
void builder_add(struct profile_builder *builder, uint64_t time, uint32_t stack, uint32_t labels,
		 uint64_t samples, uint64_t weight);

/* For the producer to fill in; they go with each batch. */
struct run_facts *builder_facts(struct profile_builder *builder);

/* Seals and sends what there is, even if that is only the facts. */
void builder_flush(struct profile_builder *builder);

/*
 * An intake grows with the distinct stacks that it has seen. A producer without end checks its
 * size now and then, and renews it: that flushes it and voids every number but the events'.
 */
size_t builder_bytes(const struct profile_builder *builder);
void builder_renew(struct profile_builder *builder);

void batch_destroy(struct batch *batch);
