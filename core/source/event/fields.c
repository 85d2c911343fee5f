/* Turns a sample's payload into labels. */
#include "core/base/reader.h"
#include "core/source/event/event.h"
#include "core/source/event/tracepoint.h"

/* The kernel's TRACE_FLAG_HARDIRQ, TRACE_FLAG_SOFTIRQ and TRACE_FLAG_NMI. */
#define INTERRUPT_FLAGS (0x08 | 0x10 | 0x40)
#define LONGEST_TEXT 256

static void add_field(struct buffer *labels, const struct tracepoint_field *field,
		      struct reader raw)
{
	size_t size = field->size;

	reader_seek(&raw, field->offset);
	if (field->place != FIELD_IN_PLACE) {
		uint16_t offset = reader_u16(&raw);

		size = reader_u16(&raw);
		reader_seek(&raw, offset + (field->place == FIELD_AT_OFFSET ? 0 : raw.position));
	} else if (!size) {
		size = reader_left(&raw);
	}

	const char *bytes = reader_bytes(&raw, size);
	char text[LONGEST_TEXT + 1];
	struct label label = {.key = field->key, .type = field->type, .text = text};

	if (!bytes || raw.failed)
		return;
	if (label.type == LABEL_TEXT) {
		*(char *)mempcpy(text, bytes, MIN(size, LONGEST_TEXT)) = '\0';
	} else {
		memcpy(&label.number, bytes, size);
		if (label.type == LABEL_SIGNED && label.number >> (size * 8 - 1))
			label.number |= UINT64_MAX << (size * 8 - 1);
	}
	label_add(labels, &label);
}

/* Newer processors report a level number, and for remote accesses set no level bits. */
static const char *numbered_level(uint64_t data_source)
{
	static const char *const levels[16][2] = {
		[PERF_MEM_LVLNUM_L1] = {"L1", "remote cache"},
		[PERF_MEM_LVLNUM_L2] = {"L2", "remote cache"},
		[PERF_MEM_LVLNUM_L3] = {"L3", "remote cache"},
		[PERF_MEM_LVLNUM_L4] = {"L4", "remote cache"},
		[PERF_MEM_LVLNUM_ANY_CACHE] = {"cache", "remote cache"},
		[PERF_MEM_LVLNUM_LFB] = {"fill buffer", "remote cache"},
		[PERF_MEM_LVLNUM_RAM] = {"RAM", "remote RAM"},
		[PERF_MEM_LVLNUM_PMEM] = {"persistent memory", "remote persistent memory"},
	};

	if (data_source >> PERF_MEM_LVL_SHIFT & PERF_MEM_LVL_MISS)
		return NULL;
	return levels[data_source >> PERF_MEM_LVLNUM_SHIFT & 15]
		     [data_source >> PERF_MEM_REMOTE_SHIFT & 1];
}

/* The memory level that served a load or store, or NULL if it is not reported. */
static const char *memory_level(uint64_t data_source)
{
	static const struct {
		uint64_t bits;
		const char *hit, *miss;
	} levels[] = {
		{PERF_MEM_LVL_L1, "L1", "L1 miss"},
		{PERF_MEM_LVL_LFB, "fill buffer", "fill buffer miss"},
		{PERF_MEM_LVL_L2, "L2", "L2 miss"},
		{PERF_MEM_LVL_L3, "L3", "L3 miss"},
		{PERF_MEM_LVL_LOC_RAM, "RAM", "RAM miss"},
		{PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, "remote RAM", "remote RAM miss"},
		{PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, "remote cache",
		 "remote cache miss"},
		{PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC, "uncached", "uncached"},
	};
	uint64_t level = data_source >> PERF_MEM_LVL_SHIFT;

	for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
		if (level & levels[i].bits)
			return level & PERF_MEM_LVL_MISS ? levels[i].miss : levels[i].hit;
	return numbered_level(data_source);
}

static void add_access(struct buffer *labels, const struct event_payload *payload)
{
	const char *level = memory_level(payload->data_source);

	if (payload->address)
		label_add(labels, &(struct label){LABEL_KEY_FIELD "addr", LABEL_ADDRESS,
						  .number = payload->address});
	if (level)
		label_add_text(labels, LABEL_KEY_FIELD "level", level);
}

struct label_list event_labels(const struct event *event, const struct event_payload *payload,
			       struct buffer *labels)
{
	labels->size = 0;
	if (event->role == ROLE_RSS)
		return label_list_in(labels);
	if (!event->tracepoint) {
		add_access(labels, payload);
		return label_list_in(labels);
	}
	vec_each(field, &event->tracepoint->fields) {
		size_t before = labels->size;

		add_field(labels, field, reader_over(payload->raw, payload->raw_size));
		if (labels->size > EVENT_LABELS_MAX)
			labels->size = before;
	}
	return label_list_in(labels);
}

bool event_in_interrupt(const struct event *event, const struct event_payload *payload)
{
	struct reader raw = reader_over(payload->raw, payload->raw_size);

	if (!event->tracepoint || event->tracepoint->flags_offset < 0)
		return false;
	reader_seek(&raw, event->tracepoint->flags_offset);
	return reader_u8(&raw) & INTERRUPT_FLAGS;
}
