#include "core/bpf/task_filter.h"

#ifdef HAVE_LIBBPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "core/base/alloc.h"
#include "core/bpf/embedded.h"

EMBED_BPF(task_filter);

struct task_filter {
	struct bpf_object *object;
	struct filter_state *state;
	int fork_hook;
};

static int program_descriptor(const struct task_filter *filter, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(filter->object, name));
}

static bool set_up(struct task_filter *filter, enum followed_children followed)
{
	libbpf_set_print(NULL);

	struct bpf_object *object = bpf_object__open_mem(
		task_filter_bpf_start, (size_t)(task_filter_bpf_end - task_filter_bpf_start), NULL);

	if (libbpf_get_error(object))
		return false;
	filter->object = object;
	if (bpf_object__load(object))
		return false;

	void *state = mmap(NULL, sizeof(*filter->state), PROT_READ | PROT_WRITE, MAP_SHARED,
			   bpf_object__find_map_fd_by_name(object, "state"), 0);
	struct stat space = own_pid_namespace();

	if (state == MAP_FAILED)
		return false;
	filter->state = state;
	filter->state->followed = followed;
	filter->state->namespace_device = space.st_dev;
	filter->state->namespace_inode = space.st_ino;
	filter->fork_hook = bpf_raw_tracepoint_open("task_newtask",
						    program_descriptor(filter, "stacktop_fork"));
	return filter->fork_hook >= 0;
}

struct task_filter *task_filter_create(enum followed_children followed)
{
	struct task_filter *filter = xnew(struct task_filter);

	filter->fork_hook = -1;
	if (!set_up(filter, followed))
		task_filter_destroy(take(filter));
	return filter;
}

void task_filter_destroy(struct task_filter *filter)
{
	if (!filter)
		return;
	close_descriptor(&filter->fork_hook);
	if (filter->state)
		munmap(filter->state, sizeof(*filter->state));
	bpf_object__close(filter->object);
	free(filter);
}

void task_filter_set(struct task_filter *filter, uint32_t tid, bool is_target)
{
	if (!filter || !tid || tid >= TID_LIMIT)
		return;

	uint8_t *byte = &filter->state->tids[tid / 8];

	*byte = (uint8_t)((*byte & ~(1 << tid % 8)) | is_target << tid % 8);
}

bool task_filter_can_identify(const struct task_filter *filter, uint32_t pid)
{
	if (!filter->state->namespace_inode)
		return true;

	autofree char *path = xasprintf("/proc/%u/ns/pid", pid);
	struct stat space;

	return stat(path, &space) < 0 ? errno == ENOENT
				      : space.st_ino == filter->state->namespace_inode;
}

int task_filter_attach(const struct task_filter *filter, int fd)
{
	int program = program_descriptor(filter, "stacktop_filter");

	return ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) < 0 ? errno : 0;
}

int task_filter_chain(const struct task_filter *filter, int program)
{
	int map = bpf_object__find_map_fd_by_name(filter->object, "next_program");

	return bpf_map_update_elem(map, &(uint32_t){0}, &program, BPF_ANY) < 0 ? errno : 0;
}

#else

/* Creation always fails, so the rest never get a filter. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct task_filter *task_filter_create(enum followed_children followed)
{
	return NULL;
}

void task_filter_destroy(struct task_filter *filter)
{
}

void task_filter_set(struct task_filter *filter, uint32_t tid, bool is_target)
{
}

bool task_filter_can_identify(const struct task_filter *filter, uint32_t pid)
{
	return false;
}

int task_filter_attach(const struct task_filter *filter, int fd)
{
	return ENOSYS;
}

int task_filter_chain(const struct task_filter *filter, int program)
{
	return ENOSYS;
}

#endif
