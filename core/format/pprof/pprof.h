/*
 * The field numbers of pprof's profile.proto, and from 100 up those that stacktop adds, which other
 * readers skip. man/stacktop-profile.5 is the specification.
 */
#pragma once

#include "core/model/wait.h"

/* Raise it only for a change that an older reader would get wrong. */
#define PPROF_VERSION 2

/* A file with no uncounted event keeps this version, so that older readers open it. */
#define PPROF_VERSION_COUNTED 1

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
	PROFILE_VERSION = 100,
	PROFILE_EVENT = 101,
	PROFILE_PROGRESS = 102,
	PROFILE_END = 103,
	PROFILE_IDENTITY = 104,
	PROFILE_LATEST_IDENTITY = 105,
	PROFILE_USAGE = 110,
	PROFILE_HOLDER = 120,
	PROFILE_CHANGE = 121,
};

enum {
	TYPE_NAME = 1,
	TYPE_UNIT,
	TYPE_FIELDS
};

enum {
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL,
	SAMPLE_IDENTITY = 100,
	SAMPLE_HOLDER = 120, /* only in a holder: its number */
};

enum {
	IDENTITY_NUMBER = 1,
	IDENTITY_PID,
	IDENTITY_PARENT_PID,
	IDENTITY_STARTED,
	IDENTITY_PARENT_STARTED,
	IDENTITY_ENDED,
	IDENTITY_NUMBER_FIELDS,
	IDENTITY_FIRST_TEXT = 10, /* in the order of identity_text */
};

enum {
	PPROF_LABEL_KEY = 1,
	PPROF_LABEL_TEXT,
	PPROF_LABEL_NUMBER,
	PPROF_LABEL_UNIT,
	PPROF_LABEL_FIELDS
};

enum {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_OFFSET,
	MAPPING_FILE,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINES,
	MAPPING_KIND = 100,
	MAPPING_NAME,
	MAPPING_HAS_PATH,
	MAPPING_FIELDS,
};

enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE,
	LOCATION_INLINED = 100
};

enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER,
	LINE_FIELDS
};

enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SIGNATURE,
	FUNCTION_FILE,
	FUNCTION_ALIASES = 100,
	FUNCTION_FIELDS,
};

enum {
	EVENT_NAME = 1,
	EVENT_UNIT,
	EVENT_PERIOD,
	EVENT_FREQUENCY,
	EVENT_OPENED,
	EVENT_EXPONENT,
	EVENT_MARKS_UNTIMED,
	EVENT_IS_GAUGE,
	EVENT_IS_UNCOUNTED,
	EVENT_FIELDS
};

enum {
	CHANGE_HOLDER = 1,
	CHANGE_TIME,
	CHANGE_SAMPLES,
	CHANGE_WEIGHT,
	CHANGE_IS_RELEASE,
	CHANGE_FIELDS
};

enum {
	PROGRESS_DURATION = 1,
	PROGRESS_LOST_IN_KERNEL,
	PROGRESS_LOST_IN_QUEUE,
	PROGRESS_THROTTLED,
	PROGRESS_TITLE,
	PROGRESS_CPU_COUNTED,
	PROGRESS_CPU_SAMPLED,
	PROGRESS_CPU_STEP,
	PROGRESS_EXTENT,
	PROGRESS_FIELDS,
};

/* The sample types of heap profiles, which pprof has flags for. */
#define TYPE_ALLOC_SPACE "alloc_space"
#define TYPE_INUSE_SPACE "inuse_space"
#define TYPE_INUSE_OBJECTS "inuse_objects"

static inline bool is_gauge_type(const char *name)
{
	return same_text(name, TYPE_INUSE_SPACE) || same_text(name, TYPE_INUSE_OBJECTS);
}

enum {
	USAGE_TIME = 1,
	USAGE_PID,
	USAGE_RESIDENT,
	USAGE_PEAK,
	USAGE_PROCESSES,
	USAGE_STATE,
	USAGE_NAME,
	USAGE_MEMORY_TOTAL,
	USAGE_CPU, /* one for each cpu_part */
	USAGE_STARTED = USAGE_CPU + 4,
	USAGE_FIELDS
};

/* The keys of labels, besides those of core/model/label.h. */
#define KEY_TIME "time"
#define KEY_EVENT "event"
#define KEY_WEIGHT "weight"
#define KEY_PID "pid"
#define KEY_TID "tid"
#define KEY_CPU "cpu"
#define KEY_COMM "comm"
#define KEY_PROCESS "process"
#define KEY_STACK "stack"
#define KEY_JOINED "joined"
#define KEY_SCRIPT "script"
