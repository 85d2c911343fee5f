#include "core/bpf/string_probe.h"

#ifdef HAVE_LIBBPF

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "core/base/map.h"
#include "core/base/privilege.h"
#include "core/source/perf_event/attr.h"

/* Before libbpf 0.7 these two had other names. */
#ifndef HAVE_BPF_MAP_CREATE
#define bpf_map_create(type, name, key_size, value_size, count, options)                           \
	bpf_create_map_name(type, name, key_size, value_size, count, 0)
#define bpf_prog_load(type, name, licence, code, count, options)                                   \
	bpf_load_program(type, code, count, licence, 0, NULL, 0)
#endif

#define RING_SIZE (4 * MIB)
#define MOST_PROCESSES 16384
#define GUESS_KEY UINT32_MAX
#define INITIAL_PID_NAMESPACE 0xeffffffcU

enum program_kind {
	FOR_OVERFLOWS,
	FOR_TRACEPOINTS,
	FOR_UPROBES,
	PROGRAM_KINDS,
};

struct string_probe {
	int sites, readings; /* maps */
	int programs[PROGRAM_KINDS];
	struct map hooks; /* by tracepoint, the descriptor that holds its program, plus one */
	struct ring_buffer *ring;
	struct string_reading *destination;
};

/* The program is short enough to assemble here, which spares the build a BPF compiler. */

enum label {
	GUESS,
	READ,
	READ_TEXT,
	FAILED,
	SUBMIT,
	DONE,
	LABELS,
};

/* Offsets in the running kernel's structures; -1 where it does not say. */
struct kernel_layout {
	int mm, start_code, end_code;
};

struct assembly {
	VEC(struct bpf_insn) code;
	size_t labels[LABELS];
	struct kernel_layout layout;
};

enum {
	R0,
	R1,
	R2,
	R3,
	R4,
	R5,
	SITE,
	ADDRESS,
	SAVED,
	CODE_START,
	FRAME
};

/* The stack: a reading, and below it a word of scratch. */
#define READING (-(int)sizeof(struct string_reading))
#define AT(member) (READING + (int)offsetof(struct string_reading, member))
#define SCRATCH (READING - 8)
#define OF_SITE(member) offsetof(struct string_location, member)

static void emit(struct assembly *a, int code, int target, int source, int offset, int32_t value)
{
	vec_push(&a->code, (struct bpf_insn){code, target, source, offset, value});
}

static void set(struct assembly *a, int target, int32_t value)
{
	emit(a, BPF_ALU64 | BPF_MOV | BPF_K, target, 0, 0, value);
}

/* `kind` is 0, or BPF_PSEUDO_MAP_FD. */
static void set_wide(struct assembly *a, int target, int kind, uint64_t value)
{
	emit(a, BPF_LD | BPF_DW, target, kind, 0, (int32_t)value);
	emit(a, 0, 0, 0, 0, (int32_t)(value >> 32));
}

static void set_sum(struct assembly *a, int target, int source, int32_t addend)
{
	emit(a, BPF_ALU64 | BPF_MOV | BPF_X, target, source, 0, 0);
	if (addend)
		emit(a, BPF_ALU64 | BPF_ADD, target, 0, 0, addend);
}

static void load(struct assembly *a, int target, int base, int offset)
{
	emit(a, BPF_LDX | BPF_MEM | BPF_DW, target, base, offset, 0);
}

static void store(struct assembly *a, int offset, int source)
{
	emit(a, BPF_STX | BPF_MEM | BPF_DW, FRAME, source, offset, 0);
}

static void call(struct assembly *a, enum bpf_func_id helper)
{
	emit(a, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

/* Until the program is linked, a jump's offset is its label. */
static void jump_if(struct assembly *a, int left, int test, int32_t right, enum label label)
{
	emit(a, BPF_JMP | test | BPF_K, left, 0, label, right);
}

static void place(struct assembly *a, enum label label)
{
	a->labels[label] = a->code.count;
}

static void link_jumps(struct assembly *a)
{
	vec_each(instruction, &a->code) {
		int operation = BPF_OP(instruction->code);

		if (BPF_CLASS(instruction->code) == BPF_JMP && operation != BPF_CALL &&
		    operation != BPF_EXIT)
			instruction->off =
				a->labels[instruction->off] - (instruction - a->code.items) - 1;
	}
}

/* target = *(base + offset), through a helper; it leaves the helper's status in R0. */
static void fetch(struct assembly *a, enum bpf_func_id helper, int target, int base, int offset)
{
	set_sum(a, R3, base, offset);
	set_sum(a, R1, FRAME, SCRATCH);
	set(a, R2, sizeof(uint64_t));
	call(a, helper);
	load(a, target, FRAME, SCRATCH);
}

/* R0 = the site whose key is on the stack at `key`, or 0. */
static void look_up(struct assembly *a, const struct string_probe *probe, int key)
{
	set_wide(a, R1, BPF_PSEUDO_MAP_FD, probe->sites);
	set_sum(a, R2, FRAME, key);
	call(a, BPF_FUNC_map_lookup_elem);
	set_sum(a, SITE, R0, 0);
}

/* The ids must be those that samples have, which are of our own pid namespace. */
static void identify_thread(struct assembly *a)
{
	struct stat space;

	if (stat("/proc/self/ns/pid", &space) < 0 || space.st_ino == INITIAL_PID_NAMESPACE) {
		call(a, BPF_FUNC_get_current_pid_tgid);
		store(a, AT(tid), R0);
		return;
	}
	set_wide(a, R1, 0, space.st_dev);
	set_wide(a, R2, 0, space.st_ino);
	set_sum(a, R3, FRAME, AT(tid));
	set(a, R4, sizeof(struct bpf_pidns_info));
	call(a, BPF_FUNC_get_ns_current_pid_tgid);
	jump_if(a, R0, BPF_JNE, 0, DONE);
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

/* If the program's code is as large as the guess's, ADDRESS moves to where it is loaded here. */
static void relocate_guess(struct assembly *a)
{
	struct kernel_layout layout = a->layout;

	if (layout.mm < 0 || layout.start_code < 0 || layout.end_code < 0)
		return;
	call(a, BPF_FUNC_get_current_task);
	fetch(a, BPF_FUNC_probe_read_kernel, SAVED, R0, layout.mm);
	fetch(a, BPF_FUNC_probe_read_kernel, CODE_START, SAVED, layout.start_code);
	fetch(a, BPF_FUNC_probe_read_kernel, R1, SAVED, layout.end_code);
	emit(a, BPF_ALU64 | BPF_SUB | BPF_X, R1, CODE_START, 0, 0);
	load(a, R2, SITE, OF_SITE(code_size));
	emit(a, BPF_JMP | BPF_JNE | BPF_X, R1, R2, READ, 0);
	load(a, ADDRESS, SITE, OF_SITE(from_code));
	emit(a, BPF_ALU64 | BPF_ADD | BPF_X, ADDRESS, CODE_START, 0, 0);
}

/* Sets SITE and ADDRESS, for this process or else by the guess. */
static void find_site(struct assembly *a, const struct string_probe *probe)
{
	look_up(a, probe, AT(pid));
	jump_if(a, SITE, BPF_JEQ, 0, GUESS);
	load(a, ADDRESS, SITE, OF_SITE(address));
	jump_if(a, 0, BPF_JA, 0, READ);

	place(a, GUESS);
	emit(a, BPF_ST | BPF_MEM | BPF_W, FRAME, 0, SCRATCH, (int32_t)GUESS_KEY);
	look_up(a, probe, SCRATCH);
	jump_if(a, SITE, BPF_JEQ, 0, DONE);
	load(a, ADDRESS, SITE, OF_SITE(address));
	relocate_guess(a);
}

/* Leaves the length of the text in R0. A null pointer reads as no text. */
static void read_text(struct assembly *a)
{
	jump_if(a, ADDRESS, BPF_JEQ, 0, DONE);
	store(a, AT(address), ADDRESS);
	load(a, R1, SITE, OF_SITE(is_pointer));
	jump_if(a, R1, BPF_JEQ, 0, READ_TEXT);
	fetch(a, BPF_FUNC_probe_read_user, ADDRESS, ADDRESS, 0);
	jump_if(a, R0, BPF_JNE, 0, FAILED);
	set(a, R0, 0);
	jump_if(a, ADDRESS, BPF_JEQ, 0, SUBMIT);

	place(a, READ_TEXT);
	set_sum(a, R1, FRAME, AT(text));
	set(a, R2, STRING_PROBE_MAX);
	set_sum(a, R3, ADDRESS, 0);
	call(a, BPF_FUNC_probe_read_user_str);
	jump_if(a, R0, BPF_JGT, STRING_PROBE_MAX, FAILED);
	jump_if(a, 0, BPF_JA, 0, SUBMIT);
}

/*
 * As when the text is not paged in. With no reading of its own, the sample would take that of its
 * neighbour. A guess is mostly about a process that is not the target's, and is dropped.
 */
static void note_failure(struct assembly *a)
{
	load(a, R1, SITE, OF_SITE(is_guess));
	jump_if(a, R1, BPF_JNE, 0, DONE);
	set(a, R0, 0);
	store(a, AT(address), R0);
}

static void assemble(struct assembly *a, const struct string_probe *probe, enum program_kind kind)
{
	identify_thread(a);
	call(a, BPF_FUNC_ktime_get_ns);
	store(a, AT(time), R0);
	set(a, R0, kind != FOR_OVERFLOWS);
	store(a, AT(precedes), R0);
	find_site(a, probe);
	place(a, READ);
	read_text(a);
	place(a, FAILED);
	note_failure(a);

	place(a, SUBMIT);
	set_sum(a, R3, R0, offsetof(struct string_reading, text));
	set_wide(a, R1, BPF_PSEUDO_MAP_FD, probe->readings);
	set_sum(a, R2, FRAME, READING);
	set(a, R4, BPF_RB_NO_WAKEUP);
	call(a, BPF_FUNC_ringbuf_output);

	/* Anything but 1 would drop the sample, and for a tracepoint other profilers' too. */
	place(a, DONE);
	set(a, R0, 1);
	emit(a, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
	link_jumps(a);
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
	struct kernel_layout layout = read_kernel_layout();

	for (enum program_kind kind = 0; kind < PROGRAM_KINDS; kind++) {
		autovec struct assembly program = {.layout = layout};

		assemble(&program, probe, kind);
		probe->programs[kind] = bpf_prog_load(types[kind], "stacktop", "Dual MIT/GPL",
						      program.code.items, program.code.count, NULL);

		/* A kernel may lack one of the other kinds, and then lacks its events too. */
		if (kind == FOR_OVERFLOWS && probe->programs[kind] < 0)
			return bpf_error("program");
	}
	return NULL;
}

static struct error *set_up(struct string_probe *probe)
{
	libbpf_set_print(NULL);
	probe->sites = bpf_map_create(BPF_MAP_TYPE_HASH, "stacktop_sites", sizeof(uint32_t),
				      sizeof(struct string_location), MOST_PROCESSES, NULL);
	if (probe->sites < 0)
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
	**probe = (struct string_probe){.sites = -1, .readings = -1, .programs = {-1, -1, -1}};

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
	close_descriptor(&probe->sites);
	free(probe);
}

static struct error *attach(const struct string_probe *probe, enum program_kind kind, int fd)
{
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, probe->programs[kind]) < 0)
		return error_errno(errno, "the BPF program does not attach");
	return NULL;
}

/*
 * A program on any of a tracepoint's descriptors runs for all of them. So it goes on just one,
 * which is ours and never enabled, and outlives the sampler's.
 */
static struct error *hook_tracepoint(struct string_probe *probe, uint64_t id)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_TRACEPOINT, .config = id, .disabled = 1};

	if (map_get(&probe->hooks, id))
		return NULL;

	int fd = open_perf_event(&attr, 0, -1, 0);

	if (fd < 0)
		return error_errno(errno, "the tracepoint does not open for BPF");
	map_put(&probe->hooks, id, fd + 1);
	return attach(probe, FOR_TRACEPOINTS, fd);
}

struct error *string_probe_attach(struct string_probe *probe, const struct event_part *part, int fd)
{
	if (part->attr.type == PERF_TYPE_TRACEPOINT)
		return hook_tracepoint(probe, part->attr.config);
	return attach(probe, part->reach == REACH_INHERITED ? FOR_OVERFLOWS : FOR_UPROBES, fd);
}

/* If the map is full, the process's samples find no reading, and are marked approximate. */
void string_probe_set(struct string_probe *probe, uint32_t pid, const struct string_location *site)
{
	if (site)
		bpf_map_update_elem(probe->sites, &pid, site, BPF_ANY);
	else
		bpf_map_delete_elem(probe->sites, &pid);
}

void string_probe_guess(struct string_probe *probe, const struct string_location *site)
{
	struct string_location guess = *site;

	guess.is_guess = true;
	string_probe_set(probe, GUESS_KEY, &guess);
}

bool string_probe_next(struct string_probe *probe, struct string_reading *reading)
{
	probe->destination = reading;
	return ring_buffer__consume(probe->ring) == -EAGAIN;
}

#else

/* There is never a probe, so nothing but the first two is ever called. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct error *string_probe_create(struct string_probe **probe)
{
	*probe = NULL;
	return error_new("this build has no libbpf (package libbpf-dev)");
}

void string_probe_destroy(struct string_probe *probe)
{
}

struct error *string_probe_attach(struct string_probe *probe, const struct event_part *part, int fd)
{
	return NULL;
}

void string_probe_set(struct string_probe *probe, uint32_t pid, const struct string_location *site)
{
}

void string_probe_guess(struct string_probe *probe, const struct string_location *site)
{
}

bool string_probe_next(struct string_probe *probe, struct string_reading *reading)
{
	return false;
}

#endif
