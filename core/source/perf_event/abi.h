/*
 * The kernel's perf interface, with the parts that headers since Linux 4.18 may lack. Features are
 * probed at run time, so the build does not depend on the headers' version.
 */
#pragma once

#include <linux/perf_event.h>

#include "core/base/util.h"

/* Enumerators in newer headers, which these macros hide. */
#define PERF_FORMAT_LOST (1U << 4)
#define PERF_SAMPLE_DATA_PAGE_SIZE (1U << 22)
#define PERF_SAMPLE_WEIGHT_STRUCT (1U << 24)
#define PERF_SAMPLE_BRANCH_HW_INDEX (1U << 17)
#define PERF_SAMPLE_BRANCH_COUNTERS (1U << 19)
#define PERF_COUNT_SW_CGROUP_SWITCHES 11

#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32
#define PERF_HW_EVENT_MASK 0xffffffff
#endif

#ifndef PERF_RECORD_MISC_FORK_EXEC
#define PERF_RECORD_MISC_FORK_EXEC (1 << 13)
#endif

#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif

/* Bit fields of perf_event_attr, by their place in the word that follows read_format. */
enum attr_flag {
	ATTR_BUILD_ID = 34,
	ATTR_INHERIT_THREAD = 35,
};

#define ATTR_FLAGS_OFFSET (offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t))

static inline bool attr_has_flag(const struct perf_event_attr *attr, enum attr_flag flag)
{
	return ((const uint8_t *)attr)[ATTR_FLAGS_OFFSET + flag / 8] >> flag % 8 & 1;
}

static inline void attr_set_flag(struct perf_event_attr *attr, enum attr_flag flag, bool value)
{
	uint8_t *byte = (uint8_t *)attr + ATTR_FLAGS_OFFSET + flag / 8;

	*byte = (uint8_t)((*byte & ~(1 << flag % 8)) | value << flag % 8);
}

static inline bool attr_is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static inline bool attr_is_timer(const struct perf_event_attr *attr)
{
	return attr_is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
	       attr_is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
}

/* A hardware or cache event, whose config may also name a PMU in its upper half. */
static inline bool attr_is_generic_counter(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}
