/* Drops the samples of a per-CPU timer that are not the target's, before their stack is copied. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "core/bpf/task_filter_map.h"

#define NEW_TASKS_MAX 16384
#define CLONE_THREAD 0x10000

char licence[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct filter_state));
	__uint(max_entries, 1);
} state SEC(".maps");

/*
 * The target's tasks from their birth, long before the sampler hears of them. The key is the task's
 * address, which needs no knowledge of the kernel's structures.
 */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(__u8));
	__uint(max_entries, NEW_TASKS_MAX);
} new_tasks SEC(".maps");

/* An event has only one program, so this one calls the instant read's. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
} next_program SEC(".maps");

/* 0 if the task is not in our pid namespace itself. */
static __always_inline __u32 current_tid(const struct filter_state *shared)
{
	struct bpf_pidns_info ids = {0};

	if (!shared->namespace_inode)
		return (__u32)bpf_get_current_pid_tgid();
	bpf_get_ns_current_pid_tgid(shared->namespace_device, shared->namespace_inode, &ids,
				    sizeof(ids));
	return ids.pid;
}

static __always_inline int is_target(const struct filter_state *shared)
{
	__u32 tid = current_tid(shared);
	__u64 task = bpf_get_current_task();

	return shared->tids[tid / 8 % sizeof(shared->tids)] >> tid % 8 & 1 ||
	       bpf_map_lookup_elem(&new_tasks, &task);
}

/* It runs in the parent, before the child can. */
SEC("raw_tracepoint/task_newtask") int stacktop_fork(const struct bpf_raw_tracepoint_args *context)
{
	const struct filter_state *shared = bpf_map_lookup_elem(&state, &(__u32){0});
	__u64 child = context->args[0];
	__u64 needed = context->args[1] & CLONE_THREAD ? FOLLOW_THREADS : FOLLOW_ALL;

	if (shared && shared->followed >= needed && is_target(shared))
		bpf_map_update_elem(&new_tasks, &child, &(__u8){1}, BPF_ANY);
	else
		bpf_map_delete_elem(&new_tasks,
				    &child); /* the address may have been the target's */
	return 0;
}

SEC("perf_event") int stacktop_filter(void *context)
{
	const struct filter_state *shared = bpf_map_lookup_elem(&state, &(__u32){0});

	if (!shared || !is_target(shared))
		return 0;
	bpf_tail_call(context, &next_program, 0);
	return 1;
}
