/*
 * Turns the kernel's perf records into those of record.h, for live rings and perf.data alike.
 * The bytes are untrusted, may be unaligned, and start with a `struct perf_event_header`; `size`
 * is how many of them there are. Nothing here allocates.
 */
#pragma once

#include <limits.h>

#include "core/base/reader.h"
#include "core/model/record.h"
#include "core/source/perf_event/abi.h"

/* The id of the event that wrote a record, or 0. All events of a run store it at one offset. */
uint64_t decode_id(const struct perf_event_attr *attr, const void *bytes, size_t size);

/* A record's time, or 0 if it has none. */
uint64_t decode_time(const struct perf_event_attr *attr, const void *bytes, size_t size);

/* A sample's ids and time, for which its first bytes are enough. */
struct record decode_sample_head(const struct perf_event_attr *attr, const void *bytes,
				 size_t size);

/* A parsed PERF_RECORD_SAMPLE. It points into the record. Absent fields are zero. */
struct kernel_sample {
	struct record head;
	bool in_kernel, in_user; /* neither, in a guest */
	bool asks_for_stack;	 /* its event has PERF_SAMPLE_STACK_USER; the copy may be empty */
	uint64_t id, ip;
	uint64_t period;		   /* the sample's own, or else the event's, or else 1 */
	uint64_t address, latency, source; /* PERF_SAMPLE_ADDR, _WEIGHT and _DATA_SRC */
	uint64_t page_size; /* PERF_SAMPLE_DATA_PAGE_SIZE, if it directly follows those */
	uint64_t time_enabled, time_running; /* PERF_SAMPLE_READ, as are the counters */
	struct reader counters;		     /* for decode_counter */
	struct reader raw;
	struct reader kernel_chain, user_chain; /* addresses, leaf first, with no context marks */
	struct reader calls;			/* an LBR call stack: `struct perf_branch_entry` */
	struct reader stack;			/* only the bytes that the kernel could copy */
	struct user_regs regs;
	const struct reading *reading; /* for the source to add, or NULL */
};

/* False if the record is damaged. */
bool decode_sample(const struct perf_event_attr *attr, const void *bytes, size_t size,
		   struct kernel_sample *sample);

/*
 * Newer versions of perf record --off-cpu store a wait in the raw data of a sample that may have
 * fired in another task. This replaces the sample with that wait. False if it is damaged.
 */
bool decode_wrapped_wait(struct kernel_sample *sample);

/* Takes the next of a sample's counters, the group's leader first. False when none is left. */
bool decode_counter(const struct perf_event_attr *attr, struct reader *counters, uint64_t *value,
		    uint64_t *id);

/* The size of the `struct record_sample` for it, with these labels. */
size_t sample_record_size(const struct kernel_sample *sample, struct label_list labels);

/* Fills that record in as one sample of event 0, whose weight is the period. */
void sample_record_store(const struct kernel_sample *sample, struct label_list labels,
			 struct record_sample *record);

/* Room for any record but an event or a sample. */
union side_record {
	struct record head;
	struct record_mmap mmap;
	struct record_comm comm;
	struct record_fork fork;
	struct record_switch context_switch;
	struct record_loss loss;
	char room[sizeof(struct record_mmap) + PATH_MAX];
};

/*
 * Decodes MMAP, MMAP2, COMM, FORK, EXIT, SWITCH, SWITCH_CPU_WIDE, LOST, LOST_SAMPLES and THROTTLE,
 * and returns the result's size. It is 0 for any other type, a damaged record, and a mapping that
 * is not executable. The kernel's own mappings, which only perf.data has, have pid UINT32_MAX.
 */
size_t decode_side_record(const struct perf_event_attr *attr, const void *bytes, size_t size,
			  union side_record *record);
