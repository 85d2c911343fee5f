/* A sample's payload as lines of "name=value". This is on the sample's path: no printf. */
#include "core/base/reader.h"
#include "core/source/event/event.h"
#include "core/source/event/tracepoint.h"

/* The kernel's TRACE_FLAG_HARDIRQ, TRACE_FLAG_SOFTIRQ and TRACE_FLAG_NMI. */
#define INTERRUPT_FLAGS (0x08 | 0x10 | 0x40)
#define DEVICE_MINOR_BITS 20
#define LONGEST_TEXT 256

struct field_text {
	char *text;
	size_t size;
	size_t complete; /* the size of the lines that fitted whole */
};

static void put_byte(struct field_text *lines, char byte)
{
	if (lines->size < EVENT_FIELDS_MAX)
		lines->text[lines->size++] = byte;
}

static void put_text(struct field_text *lines, const char *text, size_t most)
{
	for (size_t i = 0; i < most && text[i]; i++)
		put_byte(lines, text[i] == '\n' ? ' ' : text[i]);
}

static void put_number(struct field_text *lines, uint64_t number, unsigned base)
{
	char digits[20];
	size_t count = 0;

	if (base == 16)
		put_text(lines, "0x", 2);
	do {
		digits[count++] = "0123456789abcdef"[number % base];
		number /= base;
	} while (number);
	while (count)
		put_byte(lines, digits[--count]);
}

static void start_line(struct field_text *lines, const char *name)
{
	put_text(lines, name, LONGEST_TEXT);
	put_byte(lines, '=');
}

/* Removes the line if it leaves no room for the closing NUL. */
static void end_line(struct field_text *lines)
{
	put_byte(lines, '\n');
	if (lines->size < EVENT_FIELDS_MAX)
		lines->complete = lines->size;
	lines->size = lines->complete;
}

static void put_integer(struct field_text *lines, const struct tracepoint_field *field,
			uint64_t value)
{
	uint64_t sign = UINT64_C(1) << (field->size * 8 - 1);

	if (field->form == FIELD_DEVICE) {
		put_number(lines, value >> DEVICE_MINOR_BITS, 10);
		put_byte(lines, ':');
		value &= (1 << DEVICE_MINOR_BITS) - 1;
	} else if (field->form == FIELD_SIGNED && (value & sign)) {
		put_byte(lines, '-');
		value = (sign << 1) - value;
	}
	put_number(lines, value, field->form == FIELD_POINTER ? 16 : 10);
}

static void put_field(struct field_text *lines, const struct tracepoint_field *field,
		      struct reader raw)
{
	size_t size = field->size;

	reader_seek(&raw, field->offset);
	if (field->form == FIELD_TEXT_AT || field->form == FIELD_TEXT_RELATIVE) {
		uint16_t offset = reader_u16(&raw);

		size = reader_u16(&raw);
		reader_seek(&raw, offset + (field->form == FIELD_TEXT_AT ? 0 : raw.position));
	} else if (field->form == FIELD_TEXT && !size) {
		size = reader_left(&raw);
	}

	const char *bytes = reader_bytes(&raw, size);
	uint64_t value = 0;

	if (!bytes || raw.failed)
		return;
	start_line(lines, field->name);
	if (field->form >= FIELD_TEXT) {
		put_text(lines, bytes, MIN(size, LONGEST_TEXT));
	} else {
		memcpy(&value, bytes, size);
		put_integer(lines, field, value);
	}
	end_line(lines);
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

static void put_access(struct field_text *lines, const struct event_payload *payload)
{
	const char *level = memory_level(payload->data_source);

	if (payload->address) {
		start_line(lines, "addr");
		put_number(lines, payload->address, 16);
		end_line(lines);
	}
	if (level) {
		start_line(lines, "level");
		put_text(lines, level, LONGEST_TEXT);
		end_line(lines);
	}
}

uint32_t event_describe(const struct event *event, const struct event_payload *payload,
			char fields[EVENT_FIELDS_MAX])
{
	struct field_text lines = {.text = fields};

	if (event->tracepoint)
		vec_each(field, &event->tracepoint->fields)
			put_field(&lines, field, reader_over(payload->raw, payload->raw_size));
	else
		put_access(&lines, payload);
	if (!lines.size)
		return 0;

	size_t padded = ALIGN_UP(lines.size + 1, 8);

	memset(fields + lines.size, 0, padded - lines.size);
	return padded;
}

bool event_in_interrupt(const struct event *event, const struct event_payload *payload)
{
	struct reader raw = reader_over(payload->raw, payload->raw_size);

	if (!event->tracepoint || event->tracepoint->flags_offset < 0)
		return false;
	reader_seek(&raw, event->tracepoint->flags_offset);
	return reader_u8(&raw) & INTERRUPT_FLAGS;
}
