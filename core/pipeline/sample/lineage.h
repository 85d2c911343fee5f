/*
 * What the analyser knows of one process across exec, and of its ancestors. A builder is told only
 * of those that are sampled or last a while, and of their ancestors.
 */
#pragma once

#include "core/profile/store/builder.h"

struct lineage {
	struct identity identity; /* it owns the texts; `id` is 0 until the builder has it */
	struct lineage *parent;	  /* a reference, or NULL */
	uint32_t references, depth;
	bool is_inherited; /* the command line is the parent's, and has not been read since */
	uint64_t renewal;  /* the last after which the builder was told again */
};

/* Each returns one reference. `started` is from time zero. */
never_null struct lineage *lineage_create(uint32_t pid, const char *name);
never_null struct lineage *lineage_fork(struct lineage *parent, uint32_t pid, const char *name,
					uint64_t started);
void lineage_unref(struct lineage *lineage);

/* Forgets all that exec may change. */
void lineage_exec(struct lineage *lineage, const char *name);
void lineage_rename(struct lineage *lineage, const char *name);

/* `parent` is the process that the record names as that, or NULL. */
void lineage_update(struct lineage *lineage, const struct record_identity *record,
		    struct lineage *parent);

/* Tells the builder of it, and of the ancestors that the builder lacks. */
void lineage_publish(struct lineage *lineage, struct profile_builder *builder);

/* The same for a builder that has forgotten them. Each renewal has a number, from 1. */
void lineage_republish(struct lineage *lineage, struct profile_builder *builder, uint64_t renewal);
