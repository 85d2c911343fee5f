#include "core/source/ring/ring.h"

#include <sys/mman.h>

#include "core/base/clock.h"
#include "core/base/privilege.h"
#include "core/source/perf_event/attr.h"
#include "core/source/perf_event/decode.h"

/* A ring must hold the largest record, 64 KiB, with room to spare. */
#define SMALLEST_RING (128 * KIB)
#define LARGEST_RING (64 * MIB)
#define LARGEST_TOTAL (256 * MIB)
#define LARGEST_TASK_RING (512 * KIB)
#define LARGEST_BACKUP_RING (8 * MIB) /* 10,000 samples, however late the sampler wakes */

/* A ring is sized to hold 1/8 of a second of samples. */
#define RINGS_A_SECOND 8

/* A ring wakes its reader when it is 1/3 full, or sooner if locked memory has kept it small. */
#define WAKEUP_FRACTION 3
#define SMALL_RING MIB
#define SMALL_WAKEUP_FRACTION 8

/* With less room than this, a record may not have fitted. */
static const size_t largest_record[] = {
	[RING_SAMPLES] = 64 * KIB, [RING_TASKS] = PATH_MAX + 256, [RING_BACKUP] = 0};

/* The same for a switch record, with the record of a loss that must precede it. */
#define LARGEST_SMALL_RECORD 256

const struct perf_event_attr ring_layout = {.sample_type = COMMON_SAMPLE_TYPE, .sample_id_all = 1};

/* Returns 0 or an errno. */
static int ring_open(const struct rings *rings, int cpu, enum ring_kind kind, struct ring *ring)
{
	size_t size = rings->sizes[kind];
	struct perf_event_attr attr = attr_of_dummy();

	attr.watermark = 1;
	attr.wakeup_watermark =
		kind == RING_TASKS ? 1 : (uint32_t)MIN(rings->wakeup_size, size / WAKEUP_FRACTION);

	autoclose int fd = open_perf_event(&attr, getpid(), cpu, 0);

	if (fd < 0)
		return errno;

	void *memory = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return errno;
	*ring = (struct ring){
		.kind = kind,
		.fd = take_descriptor(&fd),
		.control = memory,
		.data = (const uint8_t *)memory + getpagesize(),
		.size = size,
	};
	return 0;
}

static void ring_close(struct ring *ring)
{
	if (!ring->control)
		return;
	munmap(take(ring->control), getpagesize() + ring->size);
	close(ring->fd);
}

static void close_cpu(struct cpu_rings *cpu)
{
	for (enum ring_kind kind = 0; kind < RING_KIND_COUNT; kind++)
		ring_close(&cpu->rings[kind]);
}

static int open_cpu(struct rings *rings, int number)
{
	struct cpu_rings cpu = {.cpu = number};
	int code = 0;

	for (enum ring_kind kind = 0; !code && kind < RING_KIND_COUNT; kind++)
		code = rings->sizes[kind] ? ring_open(rings, number, kind, &cpu.rings[kind]) : 0;
	if (code)
		close_cpu(&cpu);
	else
		vec_push(&rings->cpus, cpu);

	/* The CPU may have gone offline since the list was read. */
	return code == ENODEV ? 0 : code;
}

static struct error *explain(int code)
{
	if (code == EPERM)
		return error_append(
			error_privilege(NEEDS_IPC_LOCK,
					"too little locked memory for the kernel's buffers"),
			", end other profilers, raise ulimit -l, or run: sudo sysctl "
			"kernel.perf_event_mlock_kb=8192");
	TRY(error_if_no_descriptors(code));
	return code ? error_errno(code, "cannot set up the kernel's buffers") : NULL;
}

struct error *rings_add_cpu(struct rings *rings, int cpu)
{
	return explain(open_cpu(rings, cpu));
}

bool rings_add_backup(struct rings *rings)
{
	size_t *size = &rings->sizes[RING_BACKUP];

	if (*size)
		return true;
	for (*size = LARGEST_BACKUP_RING; *size >= SMALLEST_RING; *size /= 2) {
		int code = *size * rings->cpus.count > LARGEST_TOTAL ? ENOMEM : 0;

		vec_each(cpu, &rings->cpus)
			code = code
				       ?: ring_open(rings, cpu->cpu, RING_BACKUP,
						    &cpu->rings[RING_BACKUP]);
		if (!code)
			return true;
		vec_each(cpu, &rings->cpus)
			ring_close(&cpu->rings[RING_BACKUP]);
	}
	*size = 0;
	return false;
}

static int open_all(const struct cpus *cpus, size_t size, bool with_backup, struct rings *rings)
{
	int code = 0;

	rings->sizes[RING_SAMPLES] = size;
	rings->wakeup_size =
		size / (rings->are_limited && size <= SMALL_RING ? SMALL_WAKEUP_FRACTION
								 : WAKEUP_FRACTION);
	rings->sizes[RING_TASKS] =
		CLAMP(size / 16, MAX(32 * KIB, (size_t)getpagesize()), LARGEST_TASK_RING);
	rings->sizes[RING_BACKUP] =
		with_backup && size > SMALLEST_RING ? MIN(size, LARGEST_BACKUP_RING) : 0;
	for (int cpu = -1; !code && (cpu = cpus_next(cpus, cpu)) >= 0;)
		code = open_cpu(rings, cpu);
	if (code)
		rings_close(rings);
	return code;
}

struct error *rings_open(const struct cpus *cpus, uint64_t bytes_a_second, bool with_backup,
			 struct rings *rings)
{
	size_t size = 4 * SMALLEST_RING;

	while (size < bytes_a_second / RINGS_A_SECOND && size < LARGEST_RING &&
	       2 * size * cpus_count(cpus) <= LARGEST_TOTAL)
		size *= 2;

	/* The locked-memory limit is shared with the user's other profilers, so try each size. */
	int code;

	while ((code = open_all(cpus, size, with_backup, rings)) &&
	       (code == EPERM || code == ENOMEM) && size > SMALLEST_RING) {
		size /= 2;
		rings->are_limited = true;
	}
	return explain(code);
}

void rings_close(struct rings *rings)
{
	vec_each(cpu, &rings->cpus)
		close_cpu(cpu);
	vec_free(&rings->cpus);
	vec_free(&rings->heap);
}

void ring_copy(const struct ring *ring, uint64_t position, void *to, size_t size)
{
	size_t offset = position & (ring->size - 1), first = MIN(size, ring->size - offset);

	memcpy(to, ring->data + offset, first);
	memcpy((char *)to + first, ring->data, size - first);
}

const void *ring_record(const struct ring *ring, uint64_t position, void *unwrapped, size_t *size)
{
	size_t offset = position & (ring->size - 1);
	const struct perf_event_header *header = (const void *)(ring->data + offset);

	*size = __atomic_load_n(&header->size, __ATOMIC_RELAXED);
	if (likely(*size <= ring->size - offset))
		return header;
	ring_copy(ring, position, unwrapped, *size);
	return unwrapped;
}

static const struct perf_event_header *peek(struct rings *rings, const struct ring *ring)
{
	return ring_record(ring, ring->tail, rings->unwrapped, &(size_t){0});
}

/* Reads the time of the next record. False if there is none up to the horizon. */
static bool peek_time(struct rings *rings, struct ring *ring, uint64_t horizon)
{
	if (ring->tail >= ring->head)
		return false;

	const struct perf_event_header *record = peek(rings, ring);

	ring->next_time = decode_time(&ring_layout, record, record->size);
	return ring->next_time <= horizon;
}

/* A sample and its backup may have the same time, and the sample must come first. */
static bool is_earlier(const struct ring *a, const struct ring *b)
{
	return a->next_time < b->next_time || (a->next_time == b->next_time && a->kind < b->kind);
}

static void sift_down(struct rings *rings, size_t at)
{
	struct ring **heap = rings->heap.items;

	for (size_t child; (child = 2 * at + 1) < rings->heap.count; at = child) {
		if (child + 1 < rings->heap.count && is_earlier(heap[child + 1], heap[child]))
			child++;
		if (!is_earlier(heap[child], heap[at]))
			return;

		struct ring *older = heap[child];

		heap[child] = heap[at];
		heap[at] = older;
	}
}

static void build_heap(struct rings *rings, uint64_t horizon)
{
	vec_each(cpu, &rings->cpus) {
		/* Backwards, so that a backup is never seen before its sample. */
		for (size_t kind = RING_KIND_COUNT; kind-- > 0;) {
			struct ring *ring = &cpu->rings[kind];

			if (!ring->control)
				continue;
			ring->head = ring_head(ring);
			if (peek_time(rings, ring, horizon))
				vec_push(&rings->heap, ring);
		}
	}
	for (size_t at = rings->heap.count / 2; at-- > 0;)
		sift_down(rings, at);
}

/* A ring can fill while it is drained, so check for overflow at every record. */
static void release(struct rings *rings, struct ring *ring, size_t size)
{
	uint64_t limit = ring->tail + ring->size;

	ring->tail += size;

	/* Pairs with the kernel's read of the tail in perf_output_begin. */
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);

	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED);

	if (likely(head + largest_record[ring->kind] <= limit))
		return;
	rings->overflowed[ring->kind] = rings->ever_overflowed = true;
	if (ring->kind == RING_SAMPLES && head + LARGEST_SMALL_RECORD > limit) {
		ring->full_at = ring->full_at ?: head;
		ring->full_until = clock_now();
	}
}

/*
 * The kernel writes a fork or mmap record before any sample that depends on it. The heads are read
 * after the horizon, so when a sample up to the horizon is visible, those records are too, even on
 * another CPU. No reordering delay is needed.
 */
void rings_drain(struct rings *rings, uint64_t horizon, record_handler *handle, void *context)
{
	build_heap(rings, horizon);
	while (rings->heap.count) {
		struct ring *ring = rings->heap.items[0];
		const struct perf_event_header *record = peek(rings, ring);

		handle(context, record);
		release(rings, ring, MAX(record->size, sizeof(*record)));
		if (unlikely(ring->full_at) && ring->tail >= ring->full_at) {
			ring->full_at = 0;
			if (rings->on_gap)
				rings->on_gap(context, ring->full_until);
		}
		if (!peek_time(rings, ring, horizon))
			rings->heap.items[0] = rings->heap.items[--rings->heap.count];
		sift_down(rings, 0);
	}
}
