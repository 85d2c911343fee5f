/* The report writers that export.c calls, and their helpers. The caller checks the stream. */
#pragma once

#include "core/base/text.h"
#include "core/profile/query/hot_lines.h"
#include "core/profile/query/snapshot.h"

/* Of a library's name, where another column follows. */
#define LIBRARY_WIDTH 20

void write_text(const struct snapshot *snapshot, FILE *out);
void write_folded(const struct snapshot *snapshot, FILE *out);
void write_stacks(const struct snapshot *snapshot, FILE *out);
void write_json(const struct snapshot *snapshot, FILE *out);
void write_svg(const struct snapshot *snapshot, FILE *out);
void write_dot(const struct snapshot *snapshot, FILE *out);

struct tree_step {
	uint32_t node, depth;
};

/*
 * Every node in pre-order, with siblings sorted by name so that the output is deterministic. It
 * uses no recursion, as stacks can be very deep. The caller frees it.
 */
never_null struct tree_step *tree_in_order(const struct snapshot *snapshot);

/* An amount in its unit: "1.42 s", "3.50 MiB", "14,190", or beyond 64 bits "1.84e+21". */
struct figure figure_value(enum event_unit unit, double value);

/* The same for one of a column's weights. */
struct figure figure_weight(const struct column *column, uint64_t weight);

/* The same, right-aligned in `width` characters. */
void write_amount(const struct column *column, uint64_t weight, int width, FILE *out);

/* An amount each second: "3.50 MiB/s", "14,190/s", "0.25/s". */
struct figure figure_rate(enum event_unit unit, double rate);

/* The name of a column's event, shortened to `width` bytes so that it differs from the others'. */
never_null char *column_title(const struct snapshot *snapshot, uint32_t column, size_t width);

/* Idle threads are pointed out from this percentage of the profile. */
#define LARGE_IDLE_SHARE 25

#define GO_WAITS_NOTE "Go: these are its threads' waits. Parked goroutines are not seen."

/* Whether a gauge's column leaves out what was allocated at some time of the run. */
bool is_part_of_level(const struct snapshot *snapshot, uint32_t column);

/* What a gauge's figures are: "held", or "allocated in the last 10 s and still held". */
void describe_level(const struct snapshot *snapshot, uint32_t column, struct buffer *line);

/* The heading of a column of amounts. */
const char *amount_title(const struct column *column);

/* Each adds a line of a heading, without its newline. */
void describe_run(const struct snapshot *snapshot, struct buffer *line);
void describe_column(const struct snapshot *snapshot, uint32_t column, struct buffer *line);
void describe_event(const struct snapshot *snapshot, uint32_t column, struct buffer *line);
void describe_stacks(const struct snapshot *snapshot, struct buffer *line);

/* Adds ", --focus RE" and the like. */
void describe_filters(const struct query *query, struct buffer *line);

/* Adds `before` and a line on script frames, but only if some are missing. */
void describe_scripts(const struct snapshot *snapshot, const char *before, struct buffer *line);

/* Adds lines on the target's size and the machine's load, each after a newline, if it has them. */
void describe_usage(const struct snapshot *snapshot, struct buffer *lines);

extern const char *const cpu_part_names[CPU_PART_COUNT];

/* All of those lines, for plain text. */
void write_heading(const struct snapshot *snapshot, FILE *out);

/* The per-call table of --around, if the snapshot has calls. */
void write_calls(const struct snapshot *snapshot, FILE *out);

/* Count, median, p99 and maximum by caller, if the snapshot has durations. */
void write_durations(const struct snapshot *snapshot, FILE *out);

/* Who ended the heaviest waits, if the snapshot lists wakers. */
void write_wakers(const struct snapshot *snapshot, FILE *out);

/* Ends a table's row with a name and, in a column of its own, the library. */
void write_name_and_library(const char *name, const char *library, FILE *out);

/* A library, and in a column after it "file.c:12", if the snapshot has any lines. Free it. */
never_null char *library_and_line(const struct snapshot *snapshot, const char *library,
				  struct hot_line line);

/* The titles of those columns. */
never_null char *library_and_line_titles(const struct snapshot *snapshot);

/* Ends a row with a function's name, library and hottest line; or for NULL, with their titles. */
void write_function_cells(const struct snapshot *snapshot, const struct function *function,
			  FILE *out);

/* How many rows a table may have. */
static inline size_t row_limit(const struct snapshot *snapshot, size_t usual)
{
	return snapshot->query.row_limit ?: usual;
}
