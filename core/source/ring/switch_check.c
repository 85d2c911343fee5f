#include "core/source/ring/switch_check.h"

#include "core/base/clock.h"
#include "core/source/perf_event/decode.h"

/*
 * From a sample to its preemption the kernel copies the stack and wakes the reader. That takes 10
 * to 60 µs in a virtual machine, depending on its host, so each reader measures it. After several
 * times as long, the thread has probably run its own code.
 */
#define DELAY_LIMIT_FACTOR 3
#define DELAY_LIMIT_MIN (50 * MICROSECOND)
#define DELAY_LIMIT_MAX (150 * MICROSECOND)

/* These steps balance where a fifth of the delays are shorter, so late ones have little effect. */
#define ESTIMATE_STEP_UP (MICROSECOND / 2)
#define ESTIMATE_STEP_DOWN (2 * MICROSECOND)

/* A switch record, and the record of a loss that would come before it. */
#define ROOM_FOR_SWITCH 256

/* The start of a record: all of a switch, and the ids and time of a sample. */
union record_start {
	struct perf_event_header header;
	uint8_t bytes[64];
};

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
	    !decode_side_record(&ring_layout, start, MIN(start->header.size, sizeof(*start)),
				&record))
		return false;
	*found = record.context_switch;
	return true;
}

/* Removes the thread's sample, and returns it; or one with a time of 0. */
static struct preempted_sample take_sample(struct preempted_sample *samples, size_t *count,
					   uint32_t tid)
{
	struct preempted_sample taken = {0};
	size_t kept = 0;

	for (size_t i = 0; i < *count; i++)
		*(samples[i].head.tid == tid ? &taken : &samples[kept++]) = samples[i];
	*count = kept;
	return taken;
}

/* Also updates the estimate. */
static bool is_prompt(struct preemption_delay *expected, uint64_t delay)
{
	uint64_t usual = CLAMP(expected->usual, DELAY_LIMIT_MIN / DELAY_LIMIT_FACTOR,
			       DELAY_LIMIT_MAX / DELAY_LIMIT_FACTOR);

	if (delay <= DELAY_LIMIT_MAX)
		expected->usual =
			delay < usual ? usual - ESTIMATE_STEP_DOWN : usual + ESTIMATE_STEP_UP;
	return delay <= MAX(DELAY_LIMIT_FACTOR * usual, DELAY_LIMIT_MIN + expected->wakeup_time);
}

static void on_switch(struct preempted_sample *samples, size_t *count,
		      const struct record_switch *change, struct preemption_delay *expected)
{
	struct preempted_sample sample = take_sample(samples, count, change->head.tid);

	sample.is_switched_out = sample.head.time && change->out && change->preempted &&
				 is_prompt(expected, change->head.time - sample.head.time);
	if (sample.is_switched_out)
		samples[(*count)++] = sample;
}

static void on_sample(struct preempted_sample *samples, size_t *count,
		      struct preempted_sample sample)
{
	take_sample(samples, count, sample.head.tid);
	if (*count == PREEMPTED_SAMPLES_MAX)
		take_sample(samples, count, samples[0].head.tid);
	samples[(*count)++] = sample;
}

size_t find_preempted_samples(struct ring *ring, struct preemption_delay *expected,
			      struct preempted_sample samples[PREEMPTED_SAMPLES_MAX])
{
	union record_start start;
	struct record_switch change;
	size_t count = 0, kept = 0;

	/* The kernel may write over what the sampler has drained. */
	ring->tail = MAX(ring->tail, ring_drained(ring));
	ring->head = ring_head(ring);
	for (uint64_t position = ring->tail; next_record(ring, &start); position = ring->tail) {
		if (read_switch(&start, &change))
			on_switch(samples, &count, &change, expected);
		else if (start.header.type == PERF_RECORD_SAMPLE)
			on_sample(samples, &count,
				  (struct preempted_sample){
					  decode_sample_head(&ring_layout, &start, sizeof(start)),
					  position});
	}
	ring->tail = ring->head;
	for (size_t i = 0; i < count; i++)
		if (samples[i].is_switched_out)
			samples[kept++] = samples[i];
	return kept;
}

static int compare_switches(const void *a, const void *b)
{
	const struct record *first = a, *second = b;

	return COMPARE(first->tid, second->tid) ?: COMPARE(first->time, second->time);
}

static void add_loss(struct switch_check *check, uint64_t from, uint64_t to)
{
	check->lost_from = MIN(check->lost_from, from);
	check->lost_to = MAX(check->lost_to, to);
}

static void scan_ring(struct switch_check *check, struct ring ring)
{
	union record_start start;
	struct record_switch change;
	uint64_t last_switch = 0;

	ring.head = ring_head(&ring);

	bool is_full = ring.head - ring.tail + ROOM_FOR_SWITCH > ring.size;

	while (next_record(&ring, &start)) {
		if (start.header.type == PERF_RECORD_LOST)
			add_loss(check, last_switch,
				 decode_time(&ring_layout, &start, sizeof(start)) ?: UINT64_MAX);
		if (!read_switch(&start, &change))
			continue;
		last_switch = change.head.time;
		if (!change.out)
			vec_push(&check->switches_in, change.head);
	}
	if (is_full)
		add_loss(check, last_switch, UINT64_MAX);
}

void switch_check_scan(struct switch_check *check, const struct rings *rings)
{
	check->switches_in.count = 0;
	check->lost_from = UINT64_MAX;
	check->lost_to = 0;
	vec_each(cpu, &rings->cpus)
		scan_ring(check, cpu->rings[RING_SAMPLES]);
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

	return (reading->ended < check->lost_from || reading->sample_time > check->lost_to) &&
	       (!next || next->tid != reading->tid || next->time > reading->ended);
}

void switch_check_free(struct switch_check *check)
{
	vec_free(&check->switches_in);
}
