#include "core/bpf/string_probe.h"

#ifdef HAVE_LIBBPF

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "core/base/map.h"
#include "core/base/privilege.h"
#include "core/bpf/assembler.h"

/* Before libbpf 0.7, bpf_map_create had another name. */
#ifndef HAVE_BPF_MAP_CREATE
#define bpf_map_create(type, name, key_size, value_size, count, options)                           \
	bpf_create_map_name(type, name, key_size, value_size, count, 0)
#endif

#define RING_SIZE (4 * MIB)
#define PROCESSES_MAX 16384
#define GUESS_KEY UINT32_MAX
#define INITIAL_PID_NAMESPACE 0xeffffffcU

enum program_kind {
	FOR_OVERFLOWS,
	FOR_TRACEPOINTS,
	FOR_UPROBES,
	PROGRAM_KINDS,
};

/* Offsets in the running kernel's structures; -1 if BTF lacks them. */
struct kernel_layout {
	int mm, start_code, end_code;
};

struct string_probe {
	int locations, readings; /* maps */
	int programs[PROGRAM_KINDS];
	struct map hooks; /* tracepoint id -> 1 + the descriptor with its program */
	struct kernel_layout layout;
	struct ring_buffer *ring;
	struct string_reading *destination;
};

enum {
	GUESS,
	READ,
	READ_TEXT,
	FAILED,
	SUBMIT,
	DONE,
};

enum {
	LOCATION = R6,
	ADDRESS,
	SAVED,
	CODE_START
};

/* The stack: a reading, and below it a word of scratch. */
#define READING (-(int)sizeof(struct string_reading))
#define AT(member) (READING + (int)offsetof(struct string_reading, member))
#define SCRATCH (READING - 8)
#define OF_LOCATION(member) offsetof(struct string_location, member)

/* to = *(base + offset), through a helper; it leaves the helper's status in R0. */
static void fetch(struct assembly *a, enum bpf_func_id helper, int to, int base, int offset)
{
	asm_sum(a, R3, base, offset);
	asm_sum(a, R1, STACK_TOP, SCRATCH);
	asm_set(a, R2, sizeof(uint64_t));
	asm_call(a, helper);
	asm_load(a, to, STACK_TOP, SCRATCH);
}

/* R0 = the location whose key is on the stack at `key`, or 0. */
static void look_up(struct assembly *a, const struct string_probe *probe, int key)
{
	asm_set_wide(a, R1, BPF_PSEUDO_MAP_FD, probe->locations);
	asm_sum(a, R2, STACK_TOP, key);
	asm_call(a, BPF_FUNC_map_lookup_elem);
	asm_sum(a, LOCATION, R0, 0);
}

/* Stores the pid and tid as samples have them: in this process's pid namespace. */
static void identify_thread(struct assembly *a)
{
	struct stat space;

	if (stat("/proc/self/ns/pid", &space) < 0 || space.st_ino == INITIAL_PID_NAMESPACE) {
		asm_call(a, BPF_FUNC_get_current_pid_tgid);
		asm_store(a, STACK_TOP, AT(tid), R0);
		return;
	}
	asm_set_wide(a, R1, 0, space.st_dev);
	asm_set_wide(a, R2, 0, space.st_ino);
	asm_sum(a, R3, STACK_TOP, AT(tid));
	asm_set(a, R4, sizeof(struct bpf_pidns_info));
	asm_call(a, BPF_FUNC_get_ns_current_pid_tgid);
	asm_jump_if(a, R0, BPF_JNE, 0, DONE);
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

static struct kernel_layout read_kernel_layout(void)
{
	struct btf *types = btf__parse_raw("/sys/kernel/btf/vmlinux");

	if (libbpf_get_error(types))
		return (struct kernel_layout){-1, -1, -1};

	int task = btf__find_by_name_kind(types, "task_struct", BTF_KIND_STRUCT);
	int mm = btf__find_by_name_kind(types, "mm_struct", BTF_KIND_STRUCT);
	struct kernel_layout layout = {
		.mm = member_offset(types, task, "mm"),
		.start_code = member_offset(types, mm, "start_code"),
		.end_code = member_offset(types, mm, "end_code"),
	};

	btf__free(types);
	return layout;
}

/* If the task's code size equals the guess's, relocates ADDRESS to the task's load address. */
static void relocate_guess(struct assembly *a, struct kernel_layout layout)
{
	if (layout.mm < 0 || layout.start_code < 0 || layout.end_code < 0)
		return;
	asm_call(a, BPF_FUNC_get_current_task);
	fetch(a, BPF_FUNC_probe_read_kernel, SAVED, R0, layout.mm);
	fetch(a, BPF_FUNC_probe_read_kernel, CODE_START, SAVED, layout.start_code);
	fetch(a, BPF_FUNC_probe_read_kernel, R1, SAVED, layout.end_code);
	asm_emit(a, BPF_ALU64 | BPF_SUB | BPF_X, R1, CODE_START, 0, 0);
	asm_load(a, R2, LOCATION, OF_LOCATION(code_size));
	asm_emit(a, BPF_JMP | BPF_JNE | BPF_X, R1, R2, READ, 0);
	asm_load(a, ADDRESS, LOCATION, OF_LOCATION(from_code));
	asm_emit(a, BPF_ALU64 | BPF_ADD | BPF_X, ADDRESS, CODE_START, 0, 0);
}

/* Sets LOCATION and ADDRESS from the process's entry, or else from the guess. */
static void find_location(struct assembly *a, const struct string_probe *probe)
{
	look_up(a, probe, AT(pid));
	asm_jump_if(a, LOCATION, BPF_JEQ, 0, GUESS);
	asm_load(a, ADDRESS, LOCATION, OF_LOCATION(address));
	asm_jump_if(a, 0, BPF_JA, 0, READ);

	asm_label(a, GUESS);
	asm_emit(a, BPF_ST | BPF_MEM | BPF_W, STACK_TOP, 0, SCRATCH, (int32_t)GUESS_KEY);
	look_up(a, probe, SCRATCH);
	asm_jump_if(a, LOCATION, BPF_JEQ, 0, DONE);
	asm_load(a, ADDRESS, LOCATION, OF_LOCATION(address));
	relocate_guess(a, probe->layout);
}

/* Leaves the length of the text in R0. A null pointer reads as no text. */
static void read_text(struct assembly *a)
{
	asm_jump_if(a, ADDRESS, BPF_JEQ, 0, DONE);
	asm_store(a, STACK_TOP, AT(address), ADDRESS);
	asm_load(a, R1, LOCATION, OF_LOCATION(is_pointer));
	asm_jump_if(a, R1, BPF_JEQ, 0, READ_TEXT);
	fetch(a, BPF_FUNC_probe_read_user, ADDRESS, ADDRESS, 0);
	asm_jump_if(a, R0, BPF_JNE, 0, FAILED);
	asm_set(a, R0, 0);
	asm_jump_if(a, ADDRESS, BPF_JEQ, 0, SUBMIT);

	asm_label(a, READ_TEXT);
	asm_sum(a, R1, STACK_TOP, AT(text));
	asm_set(a, R2, STRING_PROBE_MAX);
	asm_sum(a, R3, ADDRESS, 0);
	asm_call(a, BPF_FUNC_probe_read_user_str);
	asm_jump_if(a, R0, BPF_JGT, STRING_PROBE_MAX, FAILED);
	asm_jump_if(a, 0, BPF_JA, 0, SUBMIT);
}

/*
 * A failed read (say, of a swapped-out page) is submitted, so its sample is not paired with another
 * reading. A failed guess is dropped: it is usually in a process that is not profiled.
 */
static void handle_failed_read(struct assembly *a)
{
	asm_load(a, R1, LOCATION, OF_LOCATION(is_guess));
	asm_jump_if(a, R1, BPF_JNE, 0, DONE);
	asm_set(a, R0, 0);
	asm_store(a, STACK_TOP, AT(address), R0);
}

static void assemble(struct assembly *a, const struct string_probe *probe, enum program_kind kind)
{
	identify_thread(a);
	asm_call(a, BPF_FUNC_ktime_get_ns);
	asm_store(a, STACK_TOP, AT(time), R0);
	asm_set(a, R0, kind != FOR_OVERFLOWS);
	asm_store(a, STACK_TOP, AT(precedes), R0);
	find_location(a, probe);
	asm_label(a, READ);
	read_text(a);
	asm_label(a, FAILED);
	handle_failed_read(a);

	asm_label(a, SUBMIT);
	asm_sum(a, R3, R0, offsetof(struct string_reading, text));
	asm_set_wide(a, R1, BPF_PSEUDO_MAP_FD, probe->readings);
	asm_sum(a, R2, STACK_TOP, READING);
	asm_set(a, R4, BPF_RB_NO_WAKEUP);
	asm_call(a, BPF_FUNC_ringbuf_output);

	/* Anything but 1 would drop the sample, and for a tracepoint other profilers' too. */
	asm_label(a, DONE);
	asm_set(a, R0, 1);
}

/* A negative result makes libbpf stop after this one. */
static int take_reading(void *context, void *data, size_t size)
{
	struct string_reading *reading = ((struct string_probe *)context)->destination;

	reading->text[0] = '\0';
	memcpy(reading, data, MIN(size, sizeof(*reading)));
	return -EAGAIN;
}

static struct error *bpf_error(const char *what)
{
	int code = errno;

	if (code == EPERM && !has_capability(NEEDS_BPF))
		return error_privilege(NEEDS_BPF, "BPF needs root");
	if (code == EPERM && !has_capability(NEEDS_PERFMON))
		return error_privilege(NEEDS_PERFMON, "BPF needs root");
	return error_errno(code, "the kernel refuses the BPF %s", what);
}

static struct error *load_programs(struct string_probe *probe)
{
	static const enum bpf_prog_type types[PROGRAM_KINDS] = {
		[FOR_OVERFLOWS] = BPF_PROG_TYPE_PERF_EVENT,
		[FOR_TRACEPOINTS] = BPF_PROG_TYPE_TRACEPOINT,
		[FOR_UPROBES] = BPF_PROG_TYPE_KPROBE,
	};

	probe->layout = read_kernel_layout();
	for (enum program_kind kind = 0; kind < PROGRAM_KINDS; kind++) {
		struct assembly program = {0};

		assemble(&program, probe, kind);
		probe->programs[kind] = asm_finish(&program, "stacktop", types[kind], 0);

		/* A kernel that lacks another program type lacks its events too. */
		if (kind == FOR_OVERFLOWS && probe->programs[kind] < 0)
			return bpf_error("program");
	}
	return NULL;
}

static struct error *set_up(struct string_probe *probe)
{
	libbpf_set_print(NULL);
	probe->locations = bpf_map_create(BPF_MAP_TYPE_HASH, "stacktop_sites", sizeof(uint32_t),
					  sizeof(struct string_location), PROCESSES_MAX, NULL);
	if (probe->locations < 0)
		return bpf_error("map");
	probe->readings =
		bpf_map_create(BPF_MAP_TYPE_RINGBUF, "stacktop_texts", 0, 0, RING_SIZE, NULL);
	if (probe->readings >= 0)
		probe->ring = ring_buffer__new(probe->readings, take_reading, probe, NULL);
	return probe->ring ? load_programs(probe) : bpf_error("ring, which came with Linux 5.8");
}

struct error *string_probe_create(struct string_probe **probe)
{
	*probe = xnew(struct string_probe);
	**probe = (struct string_probe){.locations = -1, .readings = -1, .programs = {-1, -1, -1}};

	struct error *error = set_up(*probe);

	if (error)
		string_probe_destroy(take(*probe));
	return error;
}

void string_probe_destroy(struct string_probe *probe)
{
	if (!probe)
		return;
	map_each(hook, &probe->hooks)
		close((int)hook->value - 1);
	map_free(&probe->hooks);
	for (int kind = 0; kind < PROGRAM_KINDS; kind++)
		close_descriptor(&probe->programs[kind]);
	ring_buffer__free(probe->ring);
	close_descriptor(&probe->readings);
	close_descriptor(&probe->locations);
	free(probe);
}

static struct error *attach(const struct string_probe *probe, enum program_kind kind, int fd)
{
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, probe->programs[kind]) < 0)
		return error_errno(errno, "the BPF program does not attach");
	return NULL;
}

/*
 * A program attached to one descriptor of a tracepoint runs for all of them. So attach it once, to
 * a disabled descriptor that the probe owns and that outlives the sampler's.
 */
static struct error *hook_tracepoint(struct string_probe *probe, uint64_t id)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_TRACEPOINT, .config = id, .disabled = 1};

	if (map_get(&probe->hooks, id))
		return NULL;

	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return error_errno(errno, "the tracepoint does not open for BPF");
	map_put(&probe->hooks, id, fd + 1);
	return attach(probe, FOR_TRACEPOINTS, fd);
}

struct error *string_probe_attach(struct string_probe *probe, const struct perf_event_attr *attr,
				  bool is_uprobe, int fd)
{
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return hook_tracepoint(probe, attr->config);
	return attach(probe, is_uprobe ? FOR_UPROBES : FOR_OVERFLOWS, fd);
}

/* If the map is full, the process's samples find no reading, and are marked approximate. */
void string_probe_set(struct string_probe *probe, uint32_t pid,
		      const struct string_location *location)
{
	if (location)
		bpf_map_update_elem(probe->locations, &pid, location, BPF_ANY);
	else
		bpf_map_delete_elem(probe->locations, &pid);
}

void string_probe_guess(struct string_probe *probe, const struct string_location *location)
{
	struct string_location guess = *location;

	guess.is_guess = true;
	string_probe_set(probe, GUESS_KEY, &guess);
}

bool string_probe_next(struct string_probe *probe, struct string_reading *reading)
{
	probe->destination = reading;
	return ring_buffer__consume(probe->ring) == -EAGAIN;
}

#else

/* Creation always fails, so only string_probe_destroy is called after it. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct error *string_probe_create(struct string_probe **probe)
{
	*probe = NULL;
	return error_new("this build has no libbpf (package libbpf-dev)");
}

void string_probe_destroy(struct string_probe *probe)
{
}

struct error *string_probe_attach(struct string_probe *probe, const struct perf_event_attr *attr,
				  bool is_uprobe, int fd)
{
	return NULL;
}

void string_probe_set(struct string_probe *probe, uint32_t pid,
		      const struct string_location *location)
{
}

void string_probe_guess(struct string_probe *probe, const struct string_location *location)
{
}

bool string_probe_next(struct string_probe *probe, struct string_reading *reading)
{
	return false;
}

#endif
