#include "core/source/target/waking_filter.h"

#include <sys/ioctl.h>

#include "core/base/text.h"
#include "core/source/perf_event/abi.h"
#include "core/source/system/procfs.h"

/* The kernel takes a page of text, and tests the terms in turn at every wake-up. */
#define RANGES_MAX 48

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Ids that are at most `gap` apart share a range. Returns how many ranges there are. */
static size_t write_ranges(const id_list *ids, uint32_t gap, const char *field, struct buffer *text)
{
	size_t count = 0;

	buffer_clear(text);
	for (size_t first = 0, last; first < ids->count; first = last + 1) {
		for (last = first;
		     last + 1 < ids->count && ids->items[last + 1] - ids->items[last] <= gap;)
			last++;
		buffer_printf(text, "%s(%s>=%u&&%s<=%u)", count++ ? "||" : "", field,
			      ids->items[first], field, ids->items[last]);
	}
	return count;
}

int waking_filter_set(const struct thread_table *tasks, const char *cgroup, int fd)
{
	cleanup(map_free) struct map members = {0};
	autovec id_list ids = {0};
	autobuffer struct buffer woken = {0}, waking = {0};
	uint32_t gap = 1;

	if (cgroup)
		cgroup_add_members(cgroup, &members);
	map_each(slot, &tasks->by_tid) {
		const struct known_thread *task = slot->pointer;

		if (task->sampled && (!cgroup || map_get(&members, task->pid)))
			vec_push(&ids, task->tid);
	}
	vec_sort(&ids, compare_ids);
	while (write_ranges(&ids, gap, "pid", &woken) > RANGES_MAX)
		gap *= 2;

	/* The target's own threads have another event, and need not pay for two copies. */
	if (gap == 1)
		write_ranges(&ids, gap, "common_pid", &waking);

	autofree char *filter = xasprintf("(%s)&&!(%s)", ids.count ? woken.data : "pid<0",
					  waking.size ? waking.data : "pid<0");

	return ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) < 0 ? errno : 0;
}
