#include "core/source/event_set/teardown.h"

#include <fcntl.h>

#include "core/source/system/procfs.h"

/* This many take about a second. System call tracepoints share one hook, and do not count. */
#define FEW_SLOW_CLOSES 20

static size_t count_slow_closes(const struct event_set *set)
{
	size_t count = 0, cpus = sysconf(_SC_NPROCESSORS_ONLN);

	vec_each(each, &set->events) {
		const struct event *event = *each;

		vec_each(part, &event->parts)
			count += part->reach != REACH_INHERITED && !event->allocations.is_set
					 ? cpus
					 : event->tracepoint && event->kernel_only;
	}
	return count;
}

static bool is_event_or_link(uint32_t fd)
{
	autofree char *path = xasprintf("/proc/self/fd/%u", fd);
	char target[64] = "";

	return readlink(path, target, sizeof(target) - 1) > 0 &&
	       (same_text(target, "anon_inode:[perf_event]") ||
		same_text(target, "anon_inode:bpf_link"));
}

int event_set_delegate_teardown(const struct event_set *set, size_t links)
{
	autovec id_list open = {0}, others = {0};
	int ends[2];

	if (!set || count_slow_closes(set) + links <= FEW_SLOW_CLOSES || pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	proc_list_descriptors(&open);
	vec_each(fd, &open)
		if ((int)*fd != ends[0] && !is_event_or_link(*fd))
			vec_push(&others, *fd);
	if (fork() == 0) {
		char byte;

		/* Whoever reads our output must not wait for the child. */
		close(STDIN_FILENO);
		vec_each(fd, &others)
			close((int)*fd);
		_exit(read(ends[0], &byte, 1) < 0);
	}
	close(ends[0]);
	return ends[1];
}
