/* The types that producers of samples, the profile and its readers share. */
#pragma once

#include "core/base/clock.h"
#include "core/base/hash.h"
#include "core/model/identity.h"
#include "core/model/record.h"
#include "core/model/script_status.h"
#include "unwind/walk/stack_status.h"

/* The finest slice of time that a profile keeps. */
#define SLICE_LENGTH (100 * MILLISECOND)

/* Frames in one stack, not counting inlined ones. Readers refuse deeper ones. */
#define STACK_DEPTH_MAX 65536

/* The sum of a file's weights must fit the signed numbers of pprof and of a comparison. */
#define TOTAL_WEIGHT_MAX (UINT64_C(1) << 62)
#define TOTAL_WEIGHT_ERROR "the weights add up to more than 2^62"

struct event_info {
	const char *name;
	enum event_unit unit;
	uint64_t period;     /* the usual weight of a sample, or 0 */
	uint32_t frequency;  /* samples a second, or 0 */
	uint64_t opened;     /* from time zero; 0 unless it was added during the run */
	uint32_t exponent;   /* its weights were divided by ten to this power, to fit a file */
	bool marks_untimed;  /* a "calls:" event of a run that uses UNTIMED_MARK */
	bool is_gauge;	     /* its weights are what is still held: see builder_release */
	bool is_uncounted;   /* its file has only weights, so its counts of samples mean nothing */
	bool is_folded_text; /* it was read from that; this is not saved */
};

/* Before the outermost frame of a stack that is cut, with a stack_status_name. */
#define CUT_PREFIX "[cut: "

/* The status that a frame named "[cut: reason]" stands for. STACK_WHOLE for any other name. */
enum stack_status cut_parse(const char *name);

/* With --around, the leaf of other events' samples in a call whose return was not seen. */
#define UNTIMED_MARK "[no return seen]"

/* `wanted` is a name or a glob; "cycles" also finds "cycles:u", and a tracepoint needs no group. */
bool event_matches(const struct event_info *event, const char *wanted);

/* Whether the names are equal, or differ only in that one has its PMU: "cpu/cycles/P". */
bool same_event(const char *a, const char *b);

/* Whether it came with no name or unit, as folded text does. */
static inline bool is_bare_count(const struct event_info *event)
{
	return event->unit == UNIT_EVENTS && same_text(event->name, "samples");
}

/* Counts stop at the largest value that pprof can hold. */
static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return MIN(MIN(a, INT64_MAX) + MIN(b, INT64_MAX), INT64_MAX);
}

/* What samples are grouped by, besides their time and stack. */
struct labels {
	uint32_t event; /* its number in the builder or the profile */
	uint32_t pid, tid;
	int32_t cpu; /* -1 if unknown */
	enum stack_status status;
	enum script_status script;
	uint32_t joined;	/* how many of the outermost frames came from a join */
	const char *comm;	/* the thread's name at the time; NULL if the input has none */
	const char *process;	/* the process's name at the time; NULL means `comm` */
	struct label_list list; /* fields, captured strings and the like */

	/* The process's at the time. A producer sets the id, and the profile finds the rest. */
	identity_id identity_id;
	const struct identity *identity; /* NULL if it is not known */
};

enum code_kind {
	CODE_USER,
	CODE_KERNEL,
	CODE_JIT,
	CODE_MARK, /* no code at all: "[preempted]", or the root that stands for a process */

	/*
	 * A function of a script. Its library is its source file, and it has one site. What the
	 * runtime does for the script, such as "[garbage collection]", has no library.
	 */
	CODE_SCRIPT,
};

/* Script frames with no library. The runtimes make them, and readers of other formats too. */
#define COLLECTOR_NAME "[garbage collection]"
#define REGEXP_NAME "[regular expression]"
#define WASM_NAME "[WebAssembly]"
#define UNKNOWN_PYTHON_NAME "[unknown Python code]"
#define UNKNOWN_JAVASCRIPT_NAME "[unknown JavaScript]"

struct library_info {
	const char *name;     /* "libc.so.6"; "" if unknown */
	const char *path;     /* or NULL */
	const char *build_id; /* in hex, or NULL */
};

/* One function at a location: the real one, or one inlined there. */
struct site_info {
	const char *name;
	const char *signature; /* the full name, or NULL */
	const char *aliases;   /* one a line, or NULL */
	const char *file;      /* or NULL */
	uint32_t line;
	bool inlined;
};

/* One frame of a stack, with its names. */
struct location_info {
	enum code_kind kind;
	struct library_info library;
	uint64_t offset;	       /* in the library's file; 0 if unknown */
	const struct site_info *sites; /* the outermost first */
	uint32_t site_count;	       /* at least 1 */
};

/* A function of a script, or with no path, something that its runtime does. */
struct script_function {
	const char *name, *path;
	uint64_t hash; /* of both, to save computing it for each frame; or 0 */
};

static inline struct script_function script_function_of(const char *name, const char *path)
{
	return (struct script_function){name, path, hash_text(hash_text(0, name), path ?: "")};
}

/* What is shown as a script's library. "node:fs/promises" is no file's path, and stays whole. */
static inline const char *script_file_name(const char *path)
{
	return starts_with(path, "node:") ? path : path_basename(path);
}

/* The last `length` of [from, to), in nanoseconds of the run. A member of 0 sets no limit. */
struct time_window {
	uint64_t from, to, length;
};

/* The longest profile, about nine years. Sums of a few such times cannot overflow. */
#define PROFILE_TIME_MAX (UINT64_C(1) << 58)

/* Metadata of the whole run. */
struct run_facts {
	uint64_t started;	/* time zero, in nanoseconds since 1970; 0 if unknown */
	uint64_t duration;	/* up to the latest record; 0 if the input has no time */
	uint64_t stated_length; /* what its file says, which it may even if no sample has a time */
	uint64_t losses[LOSS_KIND_COUNT];
	struct cpu_time cpu_time;
	enum run_extent extent;
	char title[128]; /* what was profiled, or "" */
};

/* A copy that owns all that it points to, for one call of free(). */
never_null struct labels *labels_clone(const struct labels *labels);

/* Each hashes the whole contents, not the pointers. */
uint64_t labels_hash(const struct labels *labels);
uint64_t location_hash(const struct location_info *location);
uint64_t location_names_hash(const struct location_info *location); /* all but the offset */
