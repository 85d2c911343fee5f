#include "core/bpf/instant_program.h"

#ifdef HAVE_LIBBPF

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "core/base/map.h"
#include "core/base/privilege.h"
#include "core/bpf/embedded.h"

/* Three of the sampler's rounds, at 999 Hz and 400 frames deep. */
#define RING_SIZE_PER_CPU MIB
#define LARGEST_RING (64 * MIB)

/* In the kernel's `struct pt_regs`. */
#ifdef __aarch64__
#define SP_OFFSET (31 * 8)
#else
#define SP_OFFSET (19 * 8)
#endif

EMBED_BPF(instant);

enum program_kind {
	FOR_OVERFLOWS,
	FOR_TRACEPOINTS,
	FOR_UPROBES,
	AFTER_PROBES,
	PROGRAM_KINDS,
};

static const char *const program_names[] = {"stacktop_count", "stacktop_trace", "stacktop_probe",
					    "stacktop_chain"};

/* Verifying takes time, so each kind is loaded when it is needed. They share the first's maps. */
struct instant_program {
	struct bpf_object *objects[PROGRAM_KINDS];
	struct map hooks; /* tracepoint id -> 1 + the descriptor with its program */
	struct instant_settings settings;
	struct instant_constants constants;
	bool has_kernel_layout;
	uint32_t chain_attach_type;
	struct ring_buffer *ring;
	int wakeup; /* an edge-triggered epoll: the ring itself is readable unless empty */
	instant_handler *handle;
	void *context;
};

static int map_descriptor(const struct instant_program *program, const char *name)
{
	return bpf_object__find_map_fd_by_name(program->objects[FOR_OVERFLOWS], name);
}

static void publish_settings(const struct instant_program *program)
{
	bpf_map_update_elem(map_descriptor(program, "settings"), &(uint32_t){0}, &program->settings,
			    BPF_ANY);
}

static int member_offset(const struct btf *types, int id, const char *name)
{
	const struct btf_type *type = id > 0 ? btf__type_by_id(types, id) : NULL;

	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *own = btf__name_by_offset(types, member->name_off);
		int inside = *own ? (same_text(own, name) ? 0 : -1)
				  : member_offset(types, member->type, name);

		if (inside >= 0)
			return (int)btf_member_bit_offset(type, i) / 8 + inside;
	}
	return -1;
}

/* 0 if there is no such member. None of those that we need comes first. */
static uint32_t offset_in(const struct btf *types, const char *type, const char *member)
{
	return (uint32_t)MAX(
		member_offset(types, btf__find_by_name_kind(types, type, BTF_KIND_STRUCT), member),
		0);
}

static void read_kernel_layout(struct instant_settings *settings)
{
	struct btf *types = btf__parse_raw("/sys/kernel/btf/vmlinux");

	if (libbpf_get_error(types))
		return;
	settings->mm_start_code = offset_in(types, "mm_struct", "start_code");
	settings->mm_end_code = offset_in(types, "mm_struct", "end_code");
	if (settings->mm_start_code && settings->mm_end_code)
		settings->task_mm = offset_in(types, "task_struct", "mm");
	settings->task_leader = offset_in(types, "task_struct", "group_leader");
	settings->pid_level = offset_in(types, "pid", "level");
	settings->pid_numbers = offset_in(types, "pid", "numbers");
	settings->namespace_number =
		offset_in(types, "pid_namespace", "ns") + offset_in(types, "ns_common", "inum");
	if (settings->namespace_inode && settings->task_leader && settings->pid_level &&
	    settings->pid_numbers)
		settings->task_pid = offset_in(types, "task_struct", "thread_pid");
	btf__free(types);
}

/* Parsing the kernel's types takes tens of milliseconds. */
static bool needs_kernel_layout(const struct instant_program *program, uint32_t pid,
				const struct read_plan *plan)
{
	return (pid == GUESSED_PID && plan->string.address) ||
	       (plan->namespace_inode && program->settings.namespace_inode);
}

static struct error *bpf_error(int code)
{
	if (code == EPERM && !has_capability(NEEDS_BPF))
		return error_privilege(NEEDS_BPF, "BPF needs root");
	if (code == EPERM && !has_capability(NEEDS_PERFMON))
		return error_privilege(NEEDS_PERFMON, "BPF needs root");
	return error_errno(code, "the kernel refuses the BPF program, which needs Linux 5.8");
}

static void size_maps(struct bpf_object *object)
{
	uint32_t cpus = (uint32_t)MAX(libbpf_num_possible_cpus(), 1);
	size_t ring_size = 2 * RING_SIZE_PER_CPU;

	while (ring_size < MIN(sysconf(_SC_NPROCESSORS_ONLN) * RING_SIZE_PER_CPU, LARGEST_RING))
		ring_size *= 2;
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "cpu_states"), cpus);
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "readings"),
				 (uint32_t)ring_size);
}

/* 0, or a negative errno. */
static int prepare_map(struct instant_program *program, enum program_kind kind, struct bpf_map *map)
{
	if (bpf_map__is_internal(map))
		return bpf_map__set_initial_value(map, &program->constants,
						  sizeof(program->constants));
	if (kind == FOR_OVERFLOWS)
		return 0;
	return bpf_map__reuse_fd(map, map_descriptor(program, bpf_map__name(map)));
}

static struct error *load(struct instant_program *program, enum program_kind kind)
{
	struct bpf_object *object = bpf_object__open_mem(
		instant_bpf_start, (size_t)(instant_bpf_end - instant_bpf_start), NULL);
	int result = (int)libbpf_get_error(object);
	struct bpf_map *map;

	if (result)
		return bpf_error(-result);
	for (enum program_kind each = 0; each < PROGRAM_KINDS; each++)
		bpf_program__set_autoload(
			bpf_object__find_program_by_name(object, program_names[each]),
			each == kind);
	bpf_program__set_expected_attach_type(
		bpf_object__find_program_by_name(object, program_names[AFTER_PROBES]),
		program->chain_attach_type);
	size_maps(object);
	bpf_object__for_each_map(map, object) result = result ?: prepare_map(program, kind, map);
	result = result ?: bpf_object__load(object);
	if (result)
		bpf_object__close(take(object));
	program->objects[kind] = object;
	return result ? bpf_error(-result) : NULL;
}

static int on_message(void *context, void *data, size_t size)
{
	struct instant_program *program = context;
	const struct instant_message *message = data;

	if (message->size == size)
		program->handle(program->context, message);
	return 0;
}

static struct error *set_up(struct instant_program *program)
{
	struct stat space = own_pid_namespace();

	libbpf_set_print(NULL);
	program->constants = (struct instant_constants){true, SP_OFFSET};
	error_destroy(load(program, FOR_OVERFLOWS));
	program->constants.has_task_regs = program->objects[FOR_OVERFLOWS] != NULL;
	if (!program->constants.has_task_regs)
		TRY(load(program, FOR_OVERFLOWS));
	program->ring =
		ring_buffer__new(map_descriptor(program, "readings"), on_message, program, NULL);
	if (!program->ring)
		return bpf_error(errno);
	program->wakeup = epoll_create1(EPOLL_CLOEXEC);
	if (program->wakeup < 0 ||
	    epoll_ctl(program->wakeup, EPOLL_CTL_ADD, map_descriptor(program, "readings"),
		      &(struct epoll_event){EPOLLIN | EPOLLET}) < 0)
		return error_errno(errno, "cannot wait for BPF's ring buffer");
	program->settings.namespace_device = space.st_dev;
	program->settings.namespace_inode = space.st_ino;
	publish_settings(program);
	return NULL;
}

struct error *instant_program_create(instant_handler *handle, void *context,
				     struct instant_program **program)
{
	*program = xnew(struct instant_program);
	(*program)->wakeup = -1;
	(*program)->handle = handle;
	(*program)->context = context;

	struct error *error = set_up(*program);

	if (error)
		instant_program_destroy(take(*program));
	return error;
}

void instant_program_destroy(struct instant_program *program)
{
	if (!program)
		return;
	map_each(hook, &program->hooks)
		close((int)hook->value - 1);
	map_free(&program->hooks);
	close_descriptor(&program->wakeup);
	ring_buffer__free(program->ring);
	for (int kind = 0; kind < PROGRAM_KINDS; kind++)
		bpf_object__close(program->objects[kind]);
	free(program);
}

static int program_descriptor(const struct instant_program *program, enum program_kind kind)
{
	return bpf_program__fd(
		bpf_object__find_program_by_name(program->objects[kind], program_names[kind]));
}

static struct error *attach(struct instant_program *program, enum program_kind kind, int fd)
{
	if (!program->objects[kind])
		TRY(load(program, kind));
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_descriptor(program, kind)) < 0)
		return error_errno(errno, "the BPF program does not attach");
	return NULL;
}

/*
 * A program attached to one descriptor of a tracepoint runs for all of them. So attach it once, to
 * a disabled descriptor of our own, which outlives the sampler's.
 */
static struct error *hook_tracepoint(struct instant_program *program, uint64_t id)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_TRACEPOINT, .config = id, .disabled = 1};

	if (map_get(&program->hooks, id))
		return NULL;

	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return error_errno(errno, "the tracepoint does not open for BPF");
	map_put(&program->hooks, id, fd + 1);
	return attach(program, FOR_TRACEPOINTS, fd);
}

struct error *instant_program_attach(struct instant_program *program,
				     const struct perf_event_attr *attr, bool is_uprobe, int fd)
{
	if (attr->sample_stack_user && attr->sample_stack_user < program->settings.copy_size)
		instant_program_set_copy_size(program, attr->sample_stack_user);
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return hook_tracepoint(program, attr->config);
	return attach(program, is_uprobe ? FOR_UPROBES : FOR_OVERFLOWS, fd);
}

struct error *instant_program_follow(struct instant_program *program,
				     const struct task_filter *filter)
{
	int code = task_filter_chain(filter, program_descriptor(program, FOR_OVERFLOWS));

	return code ? error_errno(code, "the BPF program does not attach") : NULL;
}

struct error *instant_program_after_probes(struct instant_program *program, uint32_t attach_type,
					   int *fd)
{
	program->chain_attach_type = attach_type;
	if (!program->objects[AFTER_PROBES])
		TRY(load(program, AFTER_PROBES));
	*fd = program_descriptor(program, AFTER_PROBES);
	return NULL;
}

void instant_program_set_plan(struct instant_program *program, uint32_t pid,
			      const struct read_plan *plan)
{
	if (plan && !program->has_kernel_layout && needs_kernel_layout(program, pid, plan)) {
		program->has_kernel_layout = true;
		read_kernel_layout(&program->settings);
		publish_settings(program);
	}
	if (plan)
		bpf_map_update_elem(map_descriptor(program, "plans"), &pid, plan, BPF_ANY);
	else
		bpf_map_delete_elem(map_descriptor(program, "plans"), &pid);
}

void instant_program_set_stack_plan(struct instant_program *program, uint32_t pid,
				    const struct stack_plan *plan)
{
	if (plan->reach)
		bpf_map_update_elem(map_descriptor(program, "stack_plans"), &pid, plan, BPF_ANY);
	else
		bpf_map_delete_elem(map_descriptor(program, "stack_plans"), &pid);
}

void instant_program_set_copy_size(struct instant_program *program, uint32_t size)
{
	if (program->settings.copy_size == size)
		return;
	program->settings.copy_size = size;
	publish_settings(program);
}

bool instant_program_finds_all_stacks(const struct instant_program *program)
{
	return program->constants.has_task_regs;
}

void instant_program_set_epoch(struct instant_program *program, uint64_t epoch)
{
	program->settings.epoch = epoch;
	publish_settings(program);
}

void instant_program_drain(struct instant_program *program)
{
	ring_buffer__consume(program->ring);
}

int instant_program_wakeup(const struct instant_program *program)
{
	return program->wakeup;
}

void instant_program_clear_wakeup(struct instant_program *program)
{
	epoll_wait(program->wakeup, &(struct epoll_event){0}, 1, 0);
}

#else

/* Creation always fails, so only instant_program_destroy is called after it. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct error *instant_program_create(instant_handler *handle, void *context,
				     struct instant_program **program)
{
	*program = NULL;
	return error_new("this build has no BPF (packages libbpf-dev and clang)");
}

void instant_program_destroy(struct instant_program *program)
{
}

struct error *instant_program_attach(struct instant_program *program,
				     const struct perf_event_attr *attr, bool is_uprobe, int fd)
{
	return NULL;
}

struct error *instant_program_follow(struct instant_program *program,
				     const struct task_filter *filter)
{
	return NULL;
}

void instant_program_set_plan(struct instant_program *program, uint32_t pid,
			      const struct read_plan *plan)
{
}

void instant_program_set_stack_plan(struct instant_program *program, uint32_t pid,
				    const struct stack_plan *plan)
{
}

void instant_program_set_copy_size(struct instant_program *program, uint32_t size)
{
}

bool instant_program_finds_all_stacks(const struct instant_program *program)
{
	return false;
}

void instant_program_set_epoch(struct instant_program *program, uint64_t epoch)
{
}

void instant_program_drain(struct instant_program *program)
{
}

int instant_program_wakeup(const struct instant_program *program)
{
	return -1;
}

void instant_program_clear_wakeup(struct instant_program *program)
{
}

#endif
