/* Runs when an event fires: follows the current process's plan, and writes a reading to a ring. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "core/bpf/instant_maps.h"
#include "core/instant/plan_run.h"

#define PROCESSES_MAX 16384
#define DEEP_PROCESSES_MAX 1024
#define THREAD_SLOTS 16384
#define SENT_SLOTS 65536
#define PID_LEVELS_MAX 8
#define UPID_SIZE 16

/* rbp in `struct pt_regs`. Only x86-64 has plans that use it. In the kernel it leads nowhere. */
#define FRAME_POINTER_REGISTER 4
#define STACK_POINTER_REGISTER 19
#define GO_REGISTER 1
#define BASE_REGISTER 5

/* The verifier follows every turn of a loop, so the steps are taken in batches. */
#define BATCH_STEPS 64

/* Trying a thread takes under 100 ns, so a thread with no frames spends 5 % in searches at most. */
#define SEARCH_PAUSE 2000

/* Reading a page takes about 0.3 µs, so a CPU spends under a tenth of its time on that. */
#define PAGE_PAUSE 4000

#define COPY_PAGES_MAX 17

/* The helpers that read memory are only for programs with a GPL-compatible licence. */
char licence[] SEC("license") = "Dual MIT/GPL";

const volatile struct instant_constants constants;

/* The probes of user functions can be preempted, and interrupted by a timer's program. */
struct cpu_state {
	struct plan_run run;
	volatile uint64_t is_busy;
	uint64_t last_overflow; /* when, whether or not it led to a reading */
};

#define ARRAY(name, value_type, count)                                                             \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);                                                  \
		__uint(key_size, sizeof(uint32_t));                                                \
		__uint(value_size, sizeof(value_type));                                            \
		__uint(max_entries, count);                                                        \
	} name SEC(".maps")

ARRAY(settings, struct instant_settings, 1);
ARRAY(thread_hints, struct thread_hint, THREAD_SLOTS);
ARRAY(sent_code, uint64_t, SENT_SLOTS);
ARRAY(cpu_states, struct cpu_state, 1); /* the loader sets its size; too large to be per-CPU */

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct read_plan));
	__uint(max_entries, PROCESSES_MAX);
} plans SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct stack_plan));
	__uint(max_entries, DEEP_PROCESSES_MAX);
} stack_plans SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} readings SEC(".maps");

RUN_INLINE void *look_up(void *map, uint32_t key)
{
	return bpf_map_lookup_elem(map, &key);
}

#define RUN_STEP __attribute__((noinline))
#define RUN_PARAMETER uint32_t cpu
#define RUN_ARGUMENT(run) (run)->reading.cpu
#define RUN_DECLARE(run)                                                                           \
	struct plan_run *(run) = look_up(&cpu_states, cpu);                                        \
	if (!(run))                                                                                \
	return 0

#include "core/instant/plan_steps.h"

RUN_INLINE bool host_read(struct plan_run *run, uint64_t address, void *to, uint64_t size)
{
	return bpf_probe_read_user(to, size, (const void *)address) == 0;
}

RUN_INLINE uint64_t host_read_string(struct plan_run *run, uint64_t address, char *to)
{
	long size = bpf_probe_read_user_str(to, READING_TEXT_MAX, (const void *)address);

	return size > 0 ? size : 0;
}

RUN_INLINE uint64_t *host_sent_slot(struct plan_run *run, uint64_t fingerprint)
{
	return look_up(&sent_code, fingerprint % SENT_SLOTS);
}

RUN_INLINE bool host_send(struct plan_run *run, const struct instant_message *message,
			  uint64_t size)
{
	uint64_t used = bpf_ringbuf_query(&readings, BPF_RB_AVAIL_DATA);
	uint64_t capacity = bpf_ringbuf_query(&readings, BPF_RB_RING_SIZE);

	if (message->type == INSTANT_STACK_PAGE && used > capacity / 4 * 3)
		return false;

	/* A wake-up costs an interrupt, so only the message that fills a third makes one. */
	bool wakes = capacity / 3 - used <= size + BPF_RINGBUF_HDR_SZ;

	return bpf_ringbuf_output(&readings, (void *)message, size,
				  wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) == 0;
}

/* A search is quick here, and the hints are shared by all CPUs. */
RUN_INLINE void host_passed_thread(struct plan_run *run, uint32_t own_tid, uint64_t state)
{
}

/* The thread's ids in a pid namespace. False if it is not in that one. */
RUN_INLINE bool current_ids(uint64_t device, uint64_t inode, struct bpf_pidns_info *ids)
{
	if (inode)
		return bpf_get_ns_current_pid_tgid(device, inode, ids, sizeof(*ids)) == 0;

	uint64_t both = bpf_get_current_pid_tgid();

	*ids = (struct bpf_pidns_info){.pid = (uint32_t)both, .tgid = both >> 32};
	return true;
}

RUN_INLINE uint64_t kernel_word(uint64_t address)
{
	uint64_t word;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

/* A task's id in our pid namespace, or 0. */
RUN_INLINE uint32_t id_in_our_namespace(uint64_t task, const struct instant_settings *kernel)
{
	uint64_t pid = kernel_word(task + kernel->task_pid);
	uint32_t level = kernel_word(pid + kernel->pid_level);

	/* Each is a `struct upid`: an id, and then its namespace. */
	for (uint32_t i = 0; i < level && i < PID_LEVELS_MAX; i++) {
		uint64_t entry = pid + kernel->pid_numbers + i * UPID_SIZE;

		if ((uint32_t)kernel_word(kernel_word(entry + 8) + kernel->namespace_number) ==
		    kernel->namespace_inode)
			return kernel_word(entry);
	}
	return 0;
}

/* The helper knows only a task's own namespace, so this is for those in a child of ours. */
RUN_INLINE bool current_outer_ids(const struct instant_settings *kernel, struct bpf_pidns_info *ids)
{
	uint64_t task = bpf_get_current_task();

	if (!kernel->task_pid)
		return false;
	ids->pid = id_in_our_namespace(task, kernel);
	ids->tgid = id_in_our_namespace(kernel_word(task + kernel->task_leader), kernel);
	return ids->pid;
}

/* If the program's code has the guessed size, moves the variable to where that is loaded. */
RUN_INLINE void relocate_guess(struct string_plan *string, const struct instant_settings *kernel)
{
	if (!string->address || !kernel->task_mm)
		return;

	uint64_t mm = kernel_word(bpf_get_current_task() + kernel->task_mm);
	uint64_t start = kernel_word(mm + kernel->mm_start_code);

	if (kernel_word(mm + kernel->mm_end_code) - start == string->code_size)
		string->address = start + string->from_code;
}

RUN_STEP int take_steps(uint32_t cpu)
{
	for (int step = 0; step < BATCH_STEPS; step++)
		if (!plan_step(cpu))
			return false;
	return true;
}

RUN_STEP int read_frames(uint32_t cpu)
{
	RUN_DECLARE(run);
	struct thread_hint *hint = look_up(&thread_hints, run->reading.tid % THREAD_SLOTS);
	struct bpf_pidns_info own = {run->reading.tid};

	if (!hint)
		return 0;
	if (run->plan.namespace_inode &&
	    !current_ids(run->plan.namespace_device, run->plan.namespace_inode, &own))
		run->plan.python.runtime = 0;
	run->reading.own_tid = own.pid;
	run->hint = hint->tid == run->reading.tid ? *hint : (struct thread_hint){run->reading.tid};
	run->search_pause = SEARCH_PAUSE;
	plan_begin(run);
	for (int batch = 0; batch < RUN_STEPS_MAX / BATCH_STEPS && take_steps(cpu); batch++)
		continue;
	*hint = run->hint;
	return 0;
}

/* Where the helper is missing, only a sample in user code on x86-64 has the right one. */
RUN_INLINE uint64_t user_register(uint64_t offset, uint64_t sampled)
{
	if (!constants.has_task_regs)
		return sampled;
	return kernel_word(bpf_task_pt_regs(bpf_get_current_task_btf()) + offset);
}

/* The kernel's copy ends early at a page that is not present. */
RUN_INLINE uint64_t end_of_copy(uint64_t sp, uint64_t size, uint64_t top)
{
	uint64_t address = sp;
	char byte;

	for (int page = 0; page < COPY_PAGES_MAX && address < sp + size && address < top; page++) {
		if (bpf_probe_read_user(&byte, 1, (const void *)address))
			return address;
		address = (address | (STACK_PAGE - 1)) + 1;
	}
	return sp + size;
}

RUN_STEP int read_page(uint32_t cpu)
{
	RUN_DECLARE(run);

	return stack_read_page(run);
}

RUN_STEP int read_pages(uint32_t cpu)
{
	for (int page = 0; page < BATCH_STEPS; page++)
		if (!read_page(cpu))
			return false;
	return true;
}

RUN_STEP int step_other_stacks(uint32_t cpu)
{
	RUN_DECLARE(run);
	const struct stack_plan *plan = look_up(&stack_plans, run->reading.pid);

	return plan && other_stacks_step(run, plan);
}

RUN_STEP int take_other_steps(uint32_t cpu)
{
	for (int step = 0; step < BATCH_STEPS; step++)
		if (!step_other_stacks(cpu))
			return false;
	return true;
}

RUN_STEP int read_other_stacks(uint32_t cpu)
{
	RUN_DECLARE(run);
	struct thread_hint *hint = look_up(&thread_hints, run->reading.tid % THREAD_SLOTS);

	if (!hint)
		return 0;
	run->other.go_register = user_register(8 * GO_REGISTER, 0);
	run->other.base_register = user_register(8 * BASE_REGISTER, 0);
	for (int batch = 0; batch < OTHER_STEPS_MAX / BATCH_STEPS && take_other_steps(cpu); batch++)
		continue;
	*hint = run->hint;
	return 0;
}

RUN_STEP int read_stack(uint32_t cpu, uint64_t sampled_sp, uint64_t copy_size)
{
	RUN_DECLARE(run);
	const struct stack_plan *plan = look_up(&stack_plans, run->reading.pid);

	if (!plan || !copy_size)
		return 0;

	uint64_t sp = user_register(constants.sp_offset, sampled_sp);

	if (!sp || sp >= NO_STACK_TOP)
		return 0;

	uint64_t other = stack_linked_to(plan, sp, copy_size);
	uint64_t end = stack_read_end(plan, other ?: sp);

	run->page_pause = PAGE_PAUSE;
	run->misses_untouched_pages = true;
	run->other.sp = sp;
	other_stacks_begin(run, plan, copy_size, other ? sp : end);
	if (plan->go.thread_goroutine || plan->other_count)
		read_other_stacks(cpu);
	other_stacks_end(run, other ?: end_of_copy(sp, copy_size, end), end);
	for (int batch = 0; batch < READING_PAGES_MAX / BATCH_STEPS && read_pages(cpu); batch++)
		continue;
	return 0;
}

/*
 * A read that fails or does not fit is sent empty, so that its sample is not paired with an earlier
 * reading. A guess that fails is not: it is usually in a process that is not profiled.
 */
RUN_INLINE void send_reading(struct plan_run *run, bool is_guess)
{
	struct reading *reading = &run->reading;
	uint64_t size = at_most(reading->head.size, sizeof(*reading) + sizeof(run->found));

	reading->ended = bpf_ktime_get_ns();
	if ((is_guess && size == sizeof(*reading)) || host_send(run, &reading->head, size))
		return;
	run_end_frames(run, FRAMES_LOST);
	reading->is_stack_skipped = reading->first_page || reading->span_size;
	reading->string_address = reading->span_size = reading->page_count = 0;
	reading->head.size = sizeof(*reading);
	host_send(run, &reading->head, sizeof(*reading));
}

/* When the program runs. */
enum timing {
	AT_OVERFLOW,
	BEFORE_SAMPLES,
	AFTER_SAMPLES,
};

/* Returns the time of the one before. */
RUN_INLINE uint64_t note_overflow(struct cpu_state *state)
{
	uint64_t previous = state->last_overflow;

	state->last_overflow = bpf_ktime_get_ns();
	return previous;
}

/* A tracepoint's program runs in every process, so it would slow others if it guessed frames. */
RUN_INLINE void read_instant(enum timing timing, bool guesses_frames, uint64_t frame_pointer,
			     uint64_t stack_pointer)
{
	const struct instant_settings *shared = look_up(&settings, 0);
	uint32_t cpu = bpf_get_smp_processor_id();
	struct cpu_state *state = look_up(&cpu_states, cpu);
	uint64_t previous_overflow = state && timing == AT_OVERFLOW ? note_overflow(state) : 0;
	struct bpf_pidns_info ids;

	if (!shared || (!current_ids(shared->namespace_device, shared->namespace_inode, &ids) &&
			!current_outer_ids(shared, &ids)))
		return;

	const struct read_plan *own = look_up(&plans, ids.tgid);
	const struct read_plan *plan = own ?: look_up(&plans, GUESSED_PID);

	if (!plan || !state || state->is_busy)
		return;
	state->is_busy = true;
	state->run.plan = *plan;
	state->run.frame_pointer = frame_pointer;
	state->run.epoch = shared->epoch;
	state->run.reading = (struct reading){.pid = ids.tgid,
					      .tid = ids.pid,
					      .cpu = cpu,
					      .began = bpf_ktime_get_ns(),
					      .previous_overflow = previous_overflow,
					      .precedes = timing == BEFORE_SAMPLES,
					      .is_shared = timing == AFTER_SAMPLES};
	if (!own)
		relocate_guess(&state->run.plan.string, shared);
	if (!own && !guesses_frames)
		state->run.plan.python.runtime = state->run.plan.frames_id = 0;
	read_frames(cpu);
	plan_end(&state->run);
	read_stack(cpu, stack_pointer, shared->copy_size);
	send_reading(&state->run, !own);
	state->is_busy = false;
}

/* Any result but 1 would drop the sample, and for a tracepoint other profilers' too. */

SEC("perf_event") int stacktop_count(const uint64_t *context)
{
	read_instant(AT_OVERFLOW, true, context[FRAME_POINTER_REGISTER],
		     context[STACK_POINTER_REGISTER]);
	return 1;
}

SEC("tracepoint/any") int stacktop_trace(void *context)
{
	read_instant(BEFORE_SAMPLES, false, 0, 0);
	return 1;
}

SEC("kprobe/any") int stacktop_probe(const uint64_t *context)
{
	read_instant(BEFORE_SAMPLES, true, context[FRAME_POINTER_REGISTER],
		     context[STACK_POINTER_REGISTER]);
	return 1;
}

/* Another program has written the samples, and this one gives its result. */
SEC("kprobe/any") int stacktop_chain(const uint64_t *context)
{
	read_instant(AFTER_SAMPLES, true, context[FRAME_POINTER_REGISTER],
		     context[STACK_POINTER_REGISTER]);
	return 0;
}
