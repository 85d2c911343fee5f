#include "core/profile/store/usage_log.h"

#define RUN_READINGS_MAX 4096
#define PROCESS_READINGS_MAX 64
#define EXITED_KEPT 4096
#define PROCESSES_MAX 65536

static void series_destroy(usage_series *series)
{
	vec_free(series);
	free(series);
}

/* Makes `later` cover the time of `earlier` too, which began at `start`. */
static void merge(uint64_t start, const struct usage_reading *earlier, struct usage_reading *later)
{
	later->peak = MAX(later->peak, earlier->peak);
	if (later->pid != USAGE_MACHINE || later->time == start)
		return;

	double part = (double)(earlier->time - start) / (double)(later->time - start);

	for (enum cpu_part i = 0; i < CPU_PART_COUNT; i++)
		later->machine.cpu[i] = (uint16_t)(part * earlier->machine.cpu[i] +
						   (1 - part) * later->machine.cpu[i] + 0.5);
}

/* Leaves the first reading, the newest quarter, and about half as many as there were between. */
static void thin(usage_series *series)
{
	struct usage_reading *all = series->items;
	size_t old = series->count - series->count / 4, kept = 1;
	uint64_t step = (all[old].time - all[0].time) / (old / 2) + 1;

	for (size_t i = 1; i < series->count; i++) {
		if (i < old && all[i].time / step == all[i + 1].time / step)
			merge(all[kept - 1].time, &all[i], &all[i + 1]);
		else
			all[kept++] = all[i];
	}
	series->count = kept;
}

static int latest_first(const void *left, const void *right)
{
	const usage_series *a = *(usage_series *const *)left, *b = *(usage_series *const *)right;

	return COMPARE(vec_last(b).serial, vec_last(a).serial);
}

static void forget_exited(struct usage_log *log)
{
	autovec VEC(usage_series *) exited = {0};

	map_each(slot, &log->by_pid) {
		usage_series *series = slot->pointer;

		if (slot->key != USAGE_TARGET && vec_last(series).state == STATE_EXITED)
			vec_push(&exited, series);
	}
	vec_sort(&exited, latest_first);
	for (size_t i = EXITED_KEPT; i < exited.count; i++) {
		map_remove(&log->by_pid, exited.items[i]->items->pid);
		series_destroy(exited.items[i]);
	}
	log->exits = 0;
}

void usage_log_add(struct usage_log *log, struct usage_reading reading)
{
	usage_series *series = map_get_pointer(&log->by_pid, reading.pid);
	bool is_process = reading.pid != USAGE_TARGET && reading.pid != USAGE_MACHINE;

	if (!series && is_process && log->by_pid.count >= PROCESSES_MAX)
		return;
	reading.serial = ++log->serial;
	if (series) {
		reading.time = MAX(reading.time, vec_last(series).time);
		vec_push(series, reading);
	} else {
		/* Most processes have only one. */
		series = xnew(usage_series);
		*series = (usage_series){xmemdup(&reading, sizeof(reading)), 1, 1};
		map_put_pointer(&log->by_pid, reading.pid, series);
	}
	if (series->count >= (is_process ? PROCESS_READINGS_MAX : RUN_READINGS_MAX))
		thin(series);
	if (reading.state == STATE_EXITED && ++log->exits > EXITED_KEPT / 2)
		forget_exited(log);
}

void usage_log_free(struct usage_log *log)
{
	map_each(slot, &log->by_pid)
		series_destroy(slot->pointer);
	map_free(&log->by_pid);
}

const struct usage_reading *usage_at(const usage_series *series, uint64_t time)
{
	size_t low = 0, high = series->count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (series->items[middle].time <= time)
			low = middle;
		else
			high = middle;
	}
	return &series->items[low];
}
