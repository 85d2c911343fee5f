#include "core/source/live/switch_check.h"

#include "core/base/clock.h"
#include "core/source/perf_event/attr.h"
#include "core/source/perf_event/decode.h"

/*
 * From a sample to its preemption the kernel copies the stack and wakes the reader, which takes
 * 10 to 30 µs in a virtual machine. After a longer delay the thread has probably run its own code.
 */
#define PREEMPTION_DELAY_MAX (50 * MICROSECOND)

/* A switch record, and the record of a loss that would come before it. */
#define ROOM_FOR_SWITCH 256

/* The start of a record: all of a switch, and the ids and time of a sample. */
union record_start {
	struct perf_event_header header;
	uint8_t bytes[64];
};

static const struct perf_event_attr layout = {.sample_type = COMMON_SAMPLE_TYPE,
					      .sample_id_all = 1};

static bool next_record(struct ring *ring, union record_start *start)
{
	if (ring->tail >= ring->head)
		return false;
	ring_copy(ring, ring->tail, start, sizeof(*start));
	ring->tail += MAX(start->header.size, sizeof(start->header));
	return true;
}

static bool read_switch(const union record_start *start, struct record_switch *found)
{
	union side_record record;

	if (start->header.type != PERF_RECORD_SWITCH ||
	    !decode_side_record(&layout, start, MIN(start->header.size, sizeof(*start)), &record))
		return false;
	*found = record.context_switch;
	return true;
}

/* Only the switch out that comes first after a sample can keep it. */
static size_t keep_preempted(struct record *samples, size_t count,
			     const struct record_switch *change)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		bool is_prompt = change->out && change->preempted &&
				 change->head.time - samples[i].time <= PREEMPTION_DELAY_MAX;

		if (samples[i].tid != change->head.tid || is_prompt)
			samples[kept++] = samples[i];
		if (is_prompt && samples[i].tid == change->head.tid)
			samples[kept - 1].type = RECORD_SWITCH;
	}
	return kept;
}

size_t find_preempted_samples(struct ring *ring, struct record samples[PREEMPTED_SAMPLES_MAX])
{
	union record_start start;
	struct record_switch change;
	size_t count = 0, kept = 0;

	/* The kernel may write over what the sampler has drained. */
	ring->tail = MAX(ring->tail, ring_drained(ring));
	ring->head = ring_head(ring);
	while (next_record(ring, &start)) {
		if (read_switch(&start, &change)) {
			count = keep_preempted(samples, count, &change);
		} else if (start.header.type == PERF_RECORD_SAMPLE) {
			if (count == PREEMPTED_SAMPLES_MAX)
				memmove(samples, samples + 1, --count * sizeof(*samples));
			samples[count++] = decode_sample_head(&layout, &start, sizeof(start));
		}
	}
	ring->tail = ring->head;
	for (size_t i = 0; i < count; i++)
		if (samples[i].type == RECORD_SWITCH)
			samples[kept++] = samples[i];
	return kept;
}

static int compare_switches(const void *a, const void *b)
{
	const struct record *first = a, *second = b;

	return COMPARE(first->tid, second->tid) ?: COMPARE(first->time, second->time);
}

void switch_check_scan(struct switch_check *check, const struct rings *rings)
{
	check->switches_in.count = 0;
	check->is_incomplete = false;
	vec_each(cpu, &rings->cpus) {
		struct ring ring = cpu->rings[RING_SAMPLES];
		union record_start start;
		struct record_switch change;

		ring.head = ring_head(&ring);
		check->is_incomplete |= ring.head - ring.tail + ROOM_FOR_SWITCH > ring.size;
		while (next_record(&ring, &start)) {
			check->is_incomplete |= start.header.type == PERF_RECORD_LOST;
			if (read_switch(&start, &change) && !change.out)
				vec_push(&check->switches_in, change.head);
		}
	}
	vec_sort(&check->switches_in, compare_switches);
}

bool switch_check_passes(const struct switch_check *check, const struct reading *reading)
{
	struct record sample = {.tid = reading->tid, .time = reading->sample_time};
	size_t low = 0, high = check->switches_in.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_switches(&check->switches_in.items[middle], &sample) < 0)
			low = middle + 1;
		else
			high = middle;
	}

	const struct record *next =
		low < check->switches_in.count ? &check->switches_in.items[low] : NULL;

	return !check->is_incomplete &&
	       (!next || next->tid != reading->tid || next->time > reading->ended);
}

void switch_check_free(struct switch_check *check)
{
	vec_free(&check->switches_in);
}
