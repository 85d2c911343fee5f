#include "core/format/pprof/pprof_usage.h"

#include "core/format/pprof/pprof.h"
#include "core/format/pprof/pprof_sample.h"

/* In KiB. The sum of all processes' sizes must fit 63 bits. */
#define SIZE_LIMIT (UINT64_C(1) << 36)

void pprof_encode_usage(struct pprof_encoder *encoder, const struct usage_reading *reading,
			uint64_t time_zero, struct buffer *out)
{
	autobuffer struct buffer part = {0};

	protobuf_put_number(&part, USAGE_TIME,
			    (reading->time - MIN(reading->time, time_zero)) / MILLISECOND);
	protobuf_put_number(&part, USAGE_PID, reading->pid);
	protobuf_put_number(&part, USAGE_STARTED,
			    reading->started - MIN(reading->started, time_zero));
	protobuf_put_number(&part, USAGE_RESIDENT, reading->resident / KIB);
	if (reading->peak > reading->resident)
		protobuf_put_number(&part, USAGE_PEAK, reading->peak / KIB);
	protobuf_put_number(&part, USAGE_PROCESSES, reading->processes);
	protobuf_put_number(&part, USAGE_STATE, (uint8_t)reading->state);
	if (reading->pid == USAGE_MACHINE) {
		protobuf_put_number(&part, USAGE_MEMORY_TOTAL, reading->machine.memory_total / KIB);
		for (enum cpu_part i = 0; i < CPU_PART_COUNT; i++)
			protobuf_put_number(&part, USAGE_CPU + i, reading->machine.cpu[i]);
	} else {
		pprof_encode_string(encoder, USAGE_NAME, reading->name, &part);
	}
	protobuf_put_part(out, PROFILE_USAGE, &part);
}

static bool is_in_range(const uint64_t *fields)
{
	for (enum cpu_part i = 0; i < CPU_PART_COUNT; i++)
		if (fields[USAGE_CPU + i] > CPU_SHARE_SCALE)
			return false;
	return fields[USAGE_TIME] <= PROFILE_TIME_MAX / MILLISECOND &&
	       (fields[USAGE_PID] | fields[USAGE_PROCESSES]) <= UINT32_MAX &&
	       (fields[USAGE_RESIDENT] | fields[USAGE_PEAK] | fields[USAGE_MEMORY_TOTAL]) <
		       SIZE_LIMIT &&
	       (!fields[USAGE_STATE] || (fields[USAGE_STATE] >= 'A' && fields[USAGE_STATE] <= 'z'));
}

struct error *pprof_read_usage(struct pprof_tables *tables, struct reader message)
{
	uint64_t fields[USAGE_FIELDS];
	const char *name;

	if (!protobuf_read_numbers(message, USAGE_FIELDS, fields) || !is_in_range(fields))
		return pprof_malformed("a usage record");
	TRY(pprof_string(tables, fields[USAGE_NAME], &name));

	struct usage_reading reading = {
		.time = fields[USAGE_TIME] * MILLISECOND,
		.resident = fields[USAGE_RESIDENT] * KIB,
		.peak = MAX(fields[USAGE_PEAK], fields[USAGE_RESIDENT]) * KIB,
		.started = fields[USAGE_STARTED],
		.pid = (uint32_t)fields[USAGE_PID],
		.processes = (uint32_t)fields[USAGE_PROCESSES],
		.state = (char)fields[USAGE_STATE],
	};

	if (reading.pid == USAGE_MACHINE) {
		reading.machine.memory_total = fields[USAGE_MEMORY_TOTAL] * KIB;
		for (enum cpu_part i = 0; i < CPU_PART_COUNT; i++)
			reading.machine.cpu[i] = (uint16_t)fields[USAGE_CPU + i];
	} else {
		snprintf(reading.name, sizeof(reading.name), "%s", name);
	}
	builder_add_usage(tables->builder, &reading);
	return NULL;
}
