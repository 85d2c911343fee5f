/* The writers behind export.h, and what they share. The caller checks the stream for errors. */
#pragma once

#include "core/base/text.h"
#include "core/profile/query/snapshot.h"

void write_text(const struct snapshot *snapshot, FILE *out);
void write_comparison(const struct snapshot *snapshot, FILE *out);
void write_calls(const struct snapshot *snapshot, FILE *out);
void write_folded(const struct snapshot *snapshot, FILE *out);
void write_stacks(const struct snapshot *snapshot, FILE *out);
void write_json(const struct snapshot *snapshot, FILE *out);
void write_svg(const struct snapshot *snapshot, FILE *out);
void write_dot(const struct snapshot *snapshot, FILE *out);

struct tree_step {
	uint32_t node, depth;
};

/*
 * Every node, each followed by its descendants, with siblings by name: equal profiles give equal
 * output, and a deep stack needs no recursion. The caller frees it.
 */
never_null struct tree_step *tree_in_order(const struct snapshot *snapshot);

/* A weight in its unit: "1.42 s", "3.50 MiB" or "14,190". */
struct figure figure_weight(enum event_unit unit, uint64_t weight);

/* "events", "cpu-time", "wait-time" or "bytes"; "user", "kernel", "jit" or "mark". */
const char *unit_name(enum event_unit unit);
const char *code_kind_name(enum code_kind kind);

/* Each adds a line of a heading, without its newline. */
void describe_run(const struct snapshot *snapshot, struct buffer *line);
void describe_column(const struct snapshot *snapshot, uint32_t column, struct buffer *line);
void describe_stacks(const struct snapshot *snapshot, struct buffer *line);

/* All of those lines, for plain text. */
void write_heading(const struct snapshot *snapshot, FILE *out);

/* Ends a table's row with a name and, in a column of its own, the library. */
void write_name_and_library(const char *name, const char *library, FILE *out);
