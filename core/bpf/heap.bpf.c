/*
 * Runs at each probe in an allocator. It samples allocations by their bytes, and remembers the
 * sampled blocks, so that any other allocation or free costs no stack and no record.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "core/bpf/heap_maps.h"

#define INLINE static __always_inline

#define THREAD_SLOTS 16384
#define STRATA 128

/* rflags in `struct pt_regs`. Only x86-64 has probes with a condition. */
#define FLAGS_OFFSET (18 * 8)

/* A call that has not returned by then is taken to have left by an exception. */
#define LONGEST_CALL 1000000000

/* Sizes that differ by 4 times are sampled apart, so that large blocks do not hide small ones. */
#define SIZE_CLASSES 16
#define USUAL_ACTIVE_CLASSES 4
#define WINDOWS_A_SECOND 25
#define WINDOW (1000000000 / WINDOWS_A_SECOND)
#define SHIFT_MAX 40

/* In a burst. Fewer would leave most of its bytes to one or two samples. */
#define SAMPLES_IN_DOUBLING 12

/* The least interval doubles with each of these steps, so that the table never fills. */
#define BLOCKS_IN_STEP (HEAP_BLOCKS_MAX / 20)
#define FIRST_STEP_SHIFT 9

/* A free's record, with its header, for each block and for those of one more round. */
#define FREES_SIZE (HEAP_BLOCKS_MAX * 64)

/* A stratum from a burst is given up once the interval is this many times shorter. */
#define STALE_STRATUM 16

char licence[] SEC("license") = "Dual MIT/GPL";

/* bpf_get_attach_cookie, which older headers lack. */
static uint64_t (*const get_attach_cookie)(void *context) = (void *)174;

/* A thread's outermost call of the allocator. */
struct call {
	uint64_t tid; /* 0 if there is none */
	uint64_t pid, frame, time, entry;
	uint64_t size, count, out;
	uint64_t resized;	 /* the address of a block that it replaces */
	struct heap_block block; /* that block, if it was sampled */
};

/*
 * A stretch of one caller's bytes, of which one at random is sampled and stands for them all. That
 * is as fair as sampling each byte by chance, and much more precise. Its length is fixed from its
 * start: a change that a sample brought about would bias the rest.
 */
struct stratum {
	uint64_t length, position, sampled_byte;
};

struct size_class {
	uint64_t window_start, samples, shift;
	struct stratum strata[STRATA]; /* by a hash of the caller */
	uint32_t owners[STRATA];       /* of each, the rest of its first caller's hash; or 0 */
};

#define MAP(name, map_type, key_type, value_type, count, flags)                                    \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_##map_type);                                             \
		__uint(key_size, sizeof(key_type));                                                \
		__uint(value_size, sizeof(value_type));                                            \
		__uint(max_entries, count);                                                        \
		__uint(map_flags, flags);                                                          \
	} name SEC(".maps")

MAP(settings, ARRAY, uint32_t, struct heap_settings, 1, BPF_F_MMAPABLE);
MAP(sites, ARRAY, uint32_t, struct heap_site, HEAP_SITES_MAX, 0);
MAP(calls, ARRAY, uint32_t, struct call, THREAD_SLOTS, 0);
MAP(classes, PERCPU_ARRAY, uint32_t, struct size_class, SIZE_CLASSES, 0);
MAP(counts, PERCPU_ARRAY, uint32_t, struct heap_counts, 1, 0);
MAP(blocks, HASH, struct heap_key, struct heap_block, HEAP_BLOCKS_MAX, 0);
MAP(outputs, PERF_EVENT_ARRAY, uint32_t, uint32_t, 1, 0); /* the loader sets its size */
MAP(next_program, PROG_ARRAY, uint32_t, uint32_t, 1, 0);  /* the instant read's */

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, FREES_SIZE);
} frees SEC(".maps");

/* What one hit of a probe has. */
struct hit {
	void *context;
	const struct heap_site *site;
	struct heap_settings *settings;
	struct heap_counts *counts;
	uint64_t pid;
};

INLINE void *look_up(void *map, uint32_t key)
{
	return bpf_map_lookup_elem(map, &key);
}

INLINE uint64_t read_register(const struct hit *hit, uint16_t offset)
{
	uint64_t value = 0;

	if (offset != SITE_NONE)
		bpf_probe_read_kernel(&value, sizeof(value), (const char *)hit->context + offset);
	return value;
}

INLINE uint64_t frame_of(const struct hit *hit)
{
	return read_register(hit, hit->site->frame) + hit->site->frame_offset;
}

INLINE uint64_t mix(uint64_t word)
{
	word = (word ^ word >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	return (word ^ word >> 29) * UINT64_C(0xd6e8feb86659fd93) >> 32;
}

/* The id is 0 if the block was not sampled. */
INLINE struct heap_block take_block(const struct hit *hit, uint64_t address)
{
	struct heap_key key = {hit->pid, address};
	const struct heap_block *found =
		address && hit->settings->has_heap ? bpf_map_lookup_elem(&blocks, &key) : NULL;
	struct heap_block block = found ? *found : (struct heap_block){0};

	if (found && bpf_map_delete_elem(&blocks, &key) == 0)
		__sync_fetch_and_add(&hit->settings->block_count, -1);
	return block;
}

INLINE void send_free_of(const struct hit *hit, uint64_t pid, uint64_t id)
{
	if (!id)
		return;

	struct heap_free message = {id, bpf_ktime_get_ns(), pid};

	hit->counts->unmatched +=
		bpf_ringbuf_output(&frees, &message, sizeof(message), BPF_RB_NO_WAKEUP) != 0;
}

INLINE void send_free(const struct hit *hit, uint64_t id)
{
	send_free_of(hit, hit->pid, id);
}

INLINE void put_block(const struct hit *hit, uint64_t address, const struct heap_block *block)
{
	struct heap_key key = {hit->pid, address};

	/* An earlier block there was freed where no probe saw it. */
	send_free(hit, take_block(hit, address).id);
	if (bpf_map_update_elem(&blocks, &key, block, BPF_ANY) == 0) {
		__sync_fetch_and_add(&hit->settings->block_count, 1);
		return;
	}
	hit->counts->unmatched++;
	send_free(hit, block->id);
}

INLINE void on_call(const struct hit *hit, struct call *call, uint32_t tid)
{
	const struct heap_site *site = hit->site;
	uint64_t frame = frame_of(hit), now = bpf_ktime_get_ns();
	uint64_t entry = read_register(hit, hit->settings->pc_offset);

	if (call->tid == tid && frame < call->frame && now - call->time < LONGEST_CALL)
		return;

	/* In a tail call, as from realloc to malloc, another function has the same frame. */
	if (call->tid != tid || frame != call->frame || entry == call->entry) {
		/* A realloc that is under way, here or in a thread with the same slot, is lost. */
		if (call->tid)
			send_free_of(hit, call->pid, call->block.id);
		hit->counts->calls++;
		*call = (struct call){tid, hit->pid, frame, now, entry};
	}
	call->size = read_register(hit, site->size);
	call->count = site->count == SITE_NONE ? 1 : read_register(hit, site->count);
	call->out = read_register(hit, site->out);

	/* Take it now: once it is freed, another thread may be given its address. */
	if (site->freed != SITE_NONE && !call->block.id) {
		call->resized = read_register(hit, site->freed);
		call->block = take_block(hit, call->resized);
	}
}

INLINE bool condition_holds(const struct hit *hit)
{
	if (hit->site->condition == CONDITION_ALWAYS)
		return true;

	uint64_t flags = read_register(hit, FLAGS_OFFSET);

	flags = (flags & FLAG_CARRY) | (flags >> 1 & FLAG_PARITY) |
		(flags >> 4 & (FLAG_ZERO | FLAG_SIGN)) | (flags >> 7 & FLAG_OVERFLOW);
	return hit->site->condition >> flags & 1;
}

INLINE uint64_t class_of(uint64_t size)
{
	uint64_t class = 0;

	size = size < UINT32_MAX ? size : UINT32_MAX;
	for (int step = SIZE_CLASSES / 2; step; step /= 2) {
		if (size >> 2 * step) {
			size >>= 2 * step;
			class += step;
		}
	}
	return class;
}

/* Keeps the class near its share of the rate. */
INLINE void adapt_interval(struct size_class *class, uint64_t least, uint64_t rate, uint64_t now)
{
	uint64_t budget = rate / (WINDOWS_A_SECOND * USUAL_ACTIVE_CLASSES) + SAMPLES_IN_DOUBLING;
	uint64_t windows = (now - class->window_start) / WINDOW;

	if (class->samples > budget) {
		class->shift += class->shift < SHIFT_MAX;
		class->samples -= SAMPLES_IN_DOUBLING;
	}
	if (windows) {
		if (class->samples < windows * budget / 3)
			class->shift -= windows < class->shift ? windows : class->shift;
		class->window_start = now;
		class->samples = 0;
	}
	if (class->shift < least)
		class->shift = least;
}

INLINE uint64_t interval_of(const struct heap_settings *shared, const struct size_class *class)
{
	uint64_t steps = (shared->block_count - shared->swept_count) / BLOCKS_IN_STEP;
	uint64_t interval = shared->fixed_interval ?: UINT64_C(1) << (class->shift & 63);
	uint64_t least = steps && steps < 32 ? UINT64_C(1) << (FIRST_STEP_SHIFT + steps) : 1;

	return interval > least ? interval : least;
}

/* Moves on by up to `size` bytes. Returns their weight; `size` keeps those beyond its end. */
INLINE uint64_t advance(struct stratum *stratum, uint64_t *size)
{
	uint64_t from = stratum->position;
	uint64_t left = from < stratum->length ? stratum->length - from : 0;
	uint64_t taken = *size < left ? *size : left;

	stratum->position += taken;
	*size -= taken;
	return stratum->sampled_byte - from < taken ? stratum->length : 0;
}

/* `size` is less than the interval. */
INLINE uint64_t sample_bytes(struct stratum *stratum, uint64_t size, uint64_t interval)
{
	uint64_t weight = stratum->length < STALE_STRATUM * interval ? advance(stratum, &size) : 0;

	if (!size)
		return weight;

	uint64_t random = (uint64_t)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();

	*stratum = (struct stratum){interval, 0, random % interval};
	return weight + advance(stratum, &size);
}

/* Most call stacks differ in their depth or in their last return address. */
INLINE uint64_t identify_caller(const struct hit *hit, const struct call *call)
{
	uint64_t address = read_register(hit, hit->settings->link_offset);

	if (hit->settings->link_offset == SITE_NONE)
		bpf_probe_read_user(&address, sizeof(address), (const void *)call->frame);
	return call->frame ^ address << 20;
}

/* Callers that share a stratum are sampled only by chance, so each has two to choose from. */
INLINE struct stratum *stratum_of(struct size_class *class, uint64_t caller)
{
	uint64_t hash = mix(caller), slot = hash % STRATA;
	uint32_t owner = (uint32_t)(hash / STRATA) + 1;

	if (class->owners[slot] && class->owners[slot] != owner)
		slot = (slot + 1) % STRATA;
	if (!class->owners[slot])
		class->owners[slot] = owner;
	return &class->strata[slot];
}

/* The bytes that the allocation stands for, or 0 if it is not sampled. */
INLINE uint64_t weigh(const struct hit *hit, const struct call *call, uint64_t size)
{
	uint64_t number = class_of(size);
	struct size_class *class = look_up(&classes, number);

	if (!class || !size)
		return 0;
	adapt_interval(class, 2 * number, hit->settings->rate, call->time);

	uint64_t interval = interval_of(hit->settings, class), weight = size;

	if (size < interval)
		weight =
			sample_bytes(stratum_of(class, identify_caller(hit, call)), size, interval);
	class->samples += weight != 0;
	return weight;
}

/* False if the event is not open on this CPU, or its ring is full. */
INLINE bool send_sample(const struct hit *hit, enum heap_output output, struct heap_sample *sample)
{
	uint32_t index = output * hit->settings->cpu_count + bpf_get_smp_processor_id();

	return bpf_perf_event_output(hit->context, &outputs, index, sample, sizeof(*sample)) == 0;
}

/* Returns whether a sample was taken. */
INLINE bool on_result(const struct hit *hit, struct call *call, uint32_t tid)
{
	if (call->tid != tid || frame_of(hit) != call->frame)
		return false;

	uint64_t address = read_register(hit, hit->site->result) + hit->site->result_offset;
	uint64_t size = call->size * call->count;

	/* A calloc has passed its arguments on to another, and not its block to memset. */
	if (address && address == call->count)
		return false;
	if (call->out && (uint32_t)address)
		address = 0;
	else if (call->out)
		bpf_probe_read_user(&address, sizeof(address), (const void *)call->out);
	call->tid = 0;
	hit->counts->results++;
	if (call->block.id && !address && size)
		put_block(hit, call->resized, &call->block);
	else
		send_free(hit, call->block.id);

	struct heap_block block = {mix(address) << 32 ^ call->time, call->time};
	struct heap_sample sample = {block.id, address ? weigh(hit, call, size) : 0};

	if (!sample.weight)
		return false;

	bool is_sent = send_sample(hit, OUTPUT_ALLOC, &sample);

	if (!send_sample(hit, OUTPUT_HEAP, &sample))
		return is_sent;
	put_block(hit, address, &block);
	return true;
}

/* A result of 1 would make a probe that is a perf event write a sample of its own. */
SEC("kprobe/any") int stacktop_heap(void *context)
{
	uint64_t cookie = get_attach_cookie(context);
	uint32_t tid = (uint32_t)bpf_get_current_pid_tgid();
	struct hit hit = {context, look_up(&sites, (uint32_t)cookie), look_up(&settings, 0),
			  look_up(&counts, 0), cookie >> 32};
	struct call *call = look_up(&calls, tid % THREAD_SLOTS);

	if (!hit.site || !hit.settings || !hit.counts || !call || !hit.settings->is_running)
		return 0;
	hit.counts->hits++;
	hit.counts->stepped_hits += hit.site->is_stepped;
	if (!condition_holds(&hit))
		return 0;
	if (hit.site->kind == SITE_FREE)
		send_free(&hit, take_block(&hit, read_register(&hit, hit.site->freed)).id);
	if (hit.site->size != SITE_NONE)
		on_call(&hit, call, tid);
	if (hit.site->kind == SITE_RESULT && on_result(&hit, call, tid))
		bpf_tail_call(context, &next_program, 0);
	return 0;
}
