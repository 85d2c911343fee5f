/*
 * The metadata of a perf.data file: events, build ids and architecture. The file form stores it in
 * sections and the pipe form in records, so each piece is passed as bytes. Errors name the cause,
 * and the caller adds the file offset.
 */
#pragma once

#include "core/base/map.h"
#include "core/base/reader.h"
#include "core/base/string_pool.h"
#include "core/source/perf_data/perf_tracing.h"
#include "core/source/perf_event/abi.h"
#include "symbols/files/build_id.h"

#define PERF_ATTRS_MAX 65536
#define PERF_IDS_MAX (16 * MIB)

/* The optional sections that matter here, by their bit in the file's header. */
enum perf_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_ARCH = 6,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_DIRECTORY = 24,
};

struct perf_attr {
	struct perf_event_attr attr;
	const char *name; /* as on perf's command line, or NULL */
};

/* A zeroed struct is empty. */
struct perf_header {
	VEC(struct perf_attr) attrs;
	const char *arch; /* as from uname, or NULL */
	struct perf_tracing tracing;

	struct map attr_of_id; /* positions, plus one */
	size_t id_count;
	struct string_pool texts;
	struct map build_id_of_path; /* from a hash to a position, plus one */
	VEC(struct build_id) build_ids;
};

void perf_header_free(struct perf_header *header);

/* Adds an attribute of any ABI version, and the ids that its records carry. */
must_check struct error *perf_header_add_attr(struct perf_header *header, struct reader attr,
					      struct reader ids);

bool perf_header_wants_feature(uint64_t feature);
must_check struct error *perf_header_add_feature(struct perf_header *header, uint64_t feature,
						 struct reader section);

/* The attribute whose records carry this id, or NULL. */
struct perf_attr *perf_header_find(const struct perf_header *header, uint64_t id);
void perf_header_set_name(struct perf_header *header, struct perf_attr *attr, struct reader name);

/* NULL if the file has none. A path that had several gets one that matches no file. */
const struct build_id *perf_header_build_id(const struct perf_header *header, const char *path);

/* Whether sampled registers are numbered as they are here. */
bool perf_header_is_native(const struct perf_header *header);

/* Whether a record is about a guest or a hypervisor, whose addresses are not the machine's own. */
static inline bool perf_misc_is_foreign(uint16_t misc)
{
	return (misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_HYPERVISOR;
}
