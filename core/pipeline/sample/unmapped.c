#include "core/pipeline/sample/unmapped.h"

#include <inttypes.h>
#include <signal.h>

#include "core/base/clock.h"
#include "core/base/search.h"
#include "core/source/system/procfs.h"

/* A thread is still sampled while it exits, so its mappings stay this long after each record. */
#define EXIT_TIME (50 * MILLISECOND)

/* The executable mappings that a process has now, in order. They are read only if needed. */
struct present_maps {
	const struct process *process;
	VEC(struct mapping_info) list;
	bool is_read;
	bool is_known;
};

/* The quick test, which fails if mprotect has split the mapping or if we may not look. */
static bool has_same_mapping(uint32_t pid, const struct mapping *mapping)
{
	char link[80], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
		 mapping->end);
	return readlink(link, path, sizeof(path) - 1) > 0 &&
	       strstr(path, dso_identity(mapping->dso)->name);
}

static void add_present(void *context, const struct mapping_info *mapping)
{
	struct present_maps *maps = context;

	vec_push(&maps->list, *mapping);

	/* If nothing matches, the pid is another program's by now. */
	maps->is_known |= address_map_overlaps(maps->process->map, mapping->start, mapping->end);
}

static void read_present(struct present_maps *maps)
{
	uint32_t pid = maps->process->pid;

	maps->is_read = true;
	if (pid && proc_each_mapping(pid, add_present, maps) == MAPS_NONE)
		maps->is_known = kill((pid_t)pid, 0) < 0 && errno == ESRCH;
}

/* Whether the process still has the mapping, or may have. It sets `found` to where. */
static bool find_present(struct present_maps *maps, const struct mapping *mapping,
			 struct mapping_info *found)
{
	uint32_t pid = maps->process->pid;

	*found = (struct mapping_info){pid, pid, mapping->start, mapping->end, mapping->offset};
	if (!maps->is_read && has_same_mapping(pid, mapping))
		return true;
	if (!maps->is_read)
		read_present(maps);

	const struct mapping_info *all = maps->list.items;
	size_t before = count_leading(at, maps->list.count, all[at].end <= mapping->start);

	if (before == maps->list.count || all[before].start >= mapping->end)
		return !maps->is_known;
	*found = all[before];
	return true;
}

static void check_process(struct tasks *tasks, struct process *process)
{
	struct present_maps maps = {process};
	const struct mapping *mapping;
	struct mapping_info found;

	for (size_t at = 0; (mapping = address_map_at(process->map, at)); at++) {
		if (!dso_is_in_doubt(mapping->dso))
			continue;
		if (find_present(&maps, mapping, &found))
			dso_cache_confirm(tasks->dsos, mapping->dso, &found);
		else
			vec_push(
				&process->unmapped,
				(struct unmapped_range){mapping->start, mapping->end, clock_now()});
	}
	vec_free(&maps.list);
}

void unmapped_find(struct tasks *tasks)
{
	map_each(slot, &tasks->by_pid)
		if (!((struct process *)slot->pointer)->ended)
			check_process(tasks, slot->pointer);
}

static void remove_ranges(struct process *process, uint64_t time)
{
	while (process->unmapped.count && process->unmapped.items->gone_at <= time) {
		address_map_remove(process->map, process->unmapped.items->start,
				   process->unmapped.items->end);
		vec_remove_first(&process->unmapped);
	}
}

void unmapped_remove(struct tasks *tasks, uint64_t time,
		     void (*before)(struct tasks *tasks, uint32_t pid))
{
	autovec VEC(struct process *) changed = {0};

	map_each(slot, &tasks->by_pid) {
		struct process *process = slot->pointer;

		if (process->ended && time >= process->active_at + EXIT_TIME &&
		    address_map_at(process->map, 0)) {
			process->unmapped.count = 0;
			vec_push(&process->unmapped, (struct unmapped_range){0, UINT64_MAX});
		}
		if (process->unmapped.count)
			vec_push(&changed, process);
	}
	vec_each(process, &changed) {
		before(tasks, (*process)->pid);
		remove_ranges(*process, time);
	}
}
