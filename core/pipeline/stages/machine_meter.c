/* Reads the machine's CPU and memory use, when the target is the machine or a user. */
#include "core/pipeline/stages/stage.h"
#include "core/source/live/live.h"
#include "core/source/system/proc_usage.h"

/* The interval grows with the run's age. The kernel counts in steps of 10 ms. */
#define SHORTEST_INTERVAL (400 * MILLISECOND)
#define LONGEST_INTERVAL (1900 * MILLISECOND)

/* A last reading over less time than this would be mostly rounding. */
#define LAST_INTERVAL_MIN (100 * MILLISECOND)

struct machine_meter {
	struct stage stage;
	struct proc_machine last; /* all zero before the first reading */
	uint64_t read_at;
};

static struct stage *create(struct analysis *analysis)
{
	if (!analysis->live || !live_scope(analysis->live).is_wide)
		return NULL;
	return &xnew(struct machine_meter)->stage;
}

static void read_after(struct stage *stage, uint64_t interval)
{
	struct machine_meter *meter = container_of(stage, struct machine_meter, stage);
	const struct proc_machine *last = &meter->last;
	uint64_t time = stage->analysis->time;
	struct proc_machine now;

	if ((last->memory_total && time < meter->read_at + interval) || !proc_read_machine(&now) ||
	    (last->memory_total && now.all_ticks == last->all_ticks))
		return;

	struct usage_reading reading = {time, now.memory_used, now.memory_used,
					.pid = USAGE_MACHINE,
					.machine.memory_total = now.memory_total};
	uint64_t all = now.all_ticks - MIN(last->all_ticks, now.all_ticks);

	/* The count of I/O wait can go down. */
	for (enum cpu_part part = 0; all && last->memory_total && part < CPU_PART_COUNT; part++) {
		uint64_t ticks = now.ticks[part] - MIN(last->ticks[part], now.ticks[part]);

		reading.machine.cpu[part] = (uint16_t)(MIN(ticks, all) * CPU_SHARE_SCALE / all);
	}
	builder_add_usage(stage->analysis->builder, &reading);
	meter->last = now;
	meter->read_at = time;
}

static void on_tick(struct stage *stage)
{
	read_after(stage, CLAMP(stage->analysis->time / 2, SHORTEST_INTERVAL, LONGEST_INTERVAL));
}

static void after_last_record(struct stage *stage)
{
	read_after(stage, LAST_INTERVAL_MIN);
}

const struct stage_type machine_meter_stage = {
	.create = create,
	.tick = on_tick,
	.after_last_record = after_last_record,
};
