#include "core/source/ring/reading_match.h"

#include "core/base/clock.h"

/* A reading and its sample are microseconds apart, unless the hypervisor preempts the CPU. */
#define PAIRING_WINDOW (500 * MICROSECOND)

/* A sample with no reading may take a neighbour's, so one pair does not show the kernel's order. */
#define ORDER_VOTES_NEEDED 8
#define ORDER_VOTES_MAX 64

struct waiting_entry {
	uint64_t used_by; /* a bit for each series of events that has had its sample */
	struct reading reading;
};

void reading_match_add(struct reading_match *match, const struct reading *reading)
{
	vec_extend(&match->by_cpu, reading->cpu + 1);

	struct buffer *entries = &match->by_cpu.items[reading->cpu].entries;

	buffer_add(entries, &(uint64_t){0}, offsetof(struct waiting_entry, reading));
	buffer_add(entries, reading, reading->head.size);
}

static struct waiting_entry *entry_at(const struct waiting_readings *waiting, size_t offset)
{
	return offset < waiting->entries.size ? (void *)(waiting->entries.data + offset) : NULL;
}

static size_t entry_size(const struct waiting_entry *entry)
{
	return offsetof(struct waiting_entry, reading) + entry->reading.head.size;
}

static void skip_expired(struct waiting_readings *waiting, uint64_t time)
{
	const struct waiting_entry *entry;

	while ((entry = entry_at(waiting, waiting->oldest)) &&
	       (entry->reading.sample_time ?: entry->reading.ended) + PAIRING_WINDOW < time)
		waiting->oldest += entry_size(entry);
}

/* By its version, the kernel takes an overflow's time just before the read or just after it. */
static uint64_t distance(const struct reading *reading, uint64_t time)
{
	if (reading->sample_time)
		return reading->sample_time == time ? 0 : UINT64_MAX;
	if (time >= reading->began)
		return time - MIN(time, reading->ended);
	return reading->precedes ? UINT64_MAX : reading->began - time;
}

const struct reading *reading_match_find(struct reading_match *match, const struct record *sample,
					 uint32_t series)
{
	if ((size_t)sample->cpu >= match->by_cpu.count)
		return NULL;

	struct waiting_readings *waiting = &match->by_cpu.items[sample->cpu];
	struct waiting_entry *nearest = NULL, *entry;
	uint64_t least = PAIRING_WINDOW, bit = UINT64_C(1) << series % 64;

	skip_expired(waiting, sample->time);
	for (size_t at = waiting->oldest; (entry = entry_at(waiting, at));
	     at += entry_size(entry)) {
		const struct reading *reading = &entry->reading;

		if (reading->tid == sample->tid && !(entry->used_by & bit) &&
		    distance(reading, sample->time) < least) {
			nearest = entry;
			least = distance(reading, sample->time);
			waiting->oldest = at;
		}
		if ((reading->sample_time ?: reading->began) > sample->time + least)
			break;
	}
	if (!nearest)
		return NULL;

	if (nearest->reading.previous_overflow)
		match->order_votes = CLAMP(
			match->order_votes + (nearest->reading.began >= sample->time ? 1 : -1),
			-ORDER_VOTES_MAX, ORDER_VOTES_MAX);

	/* A tracepoint or a probe has one reading for all its events. An overflow has its own. */
	nearest->used_by |=
		nearest->reading.precedes || nearest->reading.is_shared ? bit : UINT64_MAX;
	return &nearest->reading;
}

const struct reading *reading_match_find_delayed(struct reading_match *match,
						 const struct record *sample)
{
	if (match->order_votes < ORDER_VOTES_NEEDED || (size_t)sample->cpu >= match->by_cpu.count)
		return NULL;

	struct waiting_readings *waiting = &match->by_cpu.items[sample->cpu];
	size_t at = waiting->oldest;
	struct waiting_entry *entry;

	while ((entry = entry_at(waiting, at)) && entry->reading.began < sample->time)
		at += entry_size(entry);
	if (!entry || entry->used_by || entry->reading.tid != sample->tid ||
	    !entry->reading.previous_overflow || entry->reading.previous_overflow >= sample->time)
		return NULL;
	entry->used_by = UINT64_MAX;
	return &entry->reading;
}

void reading_match_expire(struct reading_match *match, uint64_t time)
{
	vec_each(waiting, &match->by_cpu) {
		skip_expired(waiting, time);
		if (!waiting->oldest)
			continue;
		waiting->entries.size -= waiting->oldest;
		memmove(waiting->entries.data, waiting->entries.data + waiting->oldest,
			waiting->entries.size);
		waiting->oldest = 0;
	}
}

void reading_match_free(struct reading_match *match)
{
	vec_each(waiting, &match->by_cpu)
		buffer_free(&waiting->entries);
	vec_free(&match->by_cpu);
}
