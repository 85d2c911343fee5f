#include "tests/unit/unit.h"

#include <sys/resource.h>
#include <sys/syscall.h>

#include "core/base/clock.h"
#include "core/base/thread.h"
#include "core/source/live/instant_reads.h"
#include "core/source/live/live.h"
#include "core/source/live/queue_writer.h"
#include "core/source/perf_event/attr.h"
#include "core/source/ring/ring.h"
#include "core/source/system/procfs.h"

TEST(a_full_queue_drops_samples_but_no_exit_and_keeps_the_order)
{
	enum {
		COUNT = 3000
	};
	struct queue_writer writer = {0};
	uint64_t counts[RECORD_TICK + 1] = {0}, dropped = 0, time = 0;

	assert_ok(queue_create(64 * KIB, &writer.queue));
	for (uint32_t i = 0; i < COUNT; i++) {
		struct record *sample = queue_writer_reserve(&writer, RECORD_SAMPLE, KIB);

		if (sample) {
			*sample = (struct record){RECORD_SAMPLE, .time = i};
			queue_writer_commit(&writer, sample);
		}
		queue_writer_send(&writer, &(struct record){RECORD_EXIT, .tid = i, .time = i / 2},
				  sizeof(struct record));
	}
	assert_true(writer.held.size > 0);
	do {
		queue_writer_tick(&writer, COUNT);
		for (const struct record *record; (record = queue_peek(writer.queue));
		     queue_release(writer.queue)) {
			assert_true(record->time >= time);
			assert_true(record->type != RECORD_EXIT ||
				    record->tid == counts[RECORD_EXIT]);
			time = record->time;
			counts[record->type]++;
			if (record->type == RECORD_LOSS)
				dropped += record_as(loss, record)->count;
		}
	} while (writer.held.size);
	assert_int_equal(counts[RECORD_EXIT], COUNT);
	assert_true(dropped > 0 && counts[RECORD_SAMPLE] + dropped == COUNT);
	queue_destroy(writer.queue);
	buffer_free(&writer.held);
}

enum {
	FAKE_CPUS = 9,
	FAKE_RING_SIZE = 1024,
	TIME_WORD = 4,
};

/* As the kernel would: a sample of a few words, which may run round the ring's end. */
static bool write_sample(struct ring *ring, uint64_t time, uint64_t word_count)
{
	uint64_t words[16] = {PERF_RECORD_SAMPLE | word_count * 8 << 48, [TIME_WORD] = time};
	uint64_t head = ring->control->data_head;

	if (head + word_count * 8 - ring->control->data_tail > ring->size)
		return false;
	words[word_count - 1] = time;
	for (uint64_t i = 0; i < word_count; i++)
		memcpy((uint8_t *)ring->data + (head + i * 8) % ring->size, &words[i], 8);
	ring->control->data_head += word_count * 8;
	return true;
}

static void expect_next(void *context, const struct perf_event_header *record)
{
	const uint64_t *words = (const void *)record;
	uint64_t *time = context;

	assert_int_equal(words[TIME_WORD], ++*time);
	assert_int_equal(words[record->size / 8 - 1], *time);
}

TEST(rings_merge_in_order_of_time_up_to_the_horizon)
{
	static struct perf_event_mmap_page controls[FAKE_CPUS][RING_KIND_COUNT];
	static uint64_t data[FAKE_CPUS][RING_KIND_COUNT][FAKE_RING_SIZE / 8];
	static struct rings rings;
	uint64_t seed = 1, written = 0, seen = 0;

	vec_extend(&rings.cpus, FAKE_CPUS);
	for (int cpu = 0; cpu < FAKE_CPUS; cpu++)
		for (int kind = 0; kind < RING_KIND_COUNT; kind++)
			rings.cpus.items[cpu].rings[kind] =
				(struct ring){kind, -1, &controls[cpu][kind],
					      (void *)data[cpu][kind], FAKE_RING_SIZE};
	for (int round = 0; round < 200; round++) {
		while (write_sample(&rings.cpus.items[random_below(&seed, FAKE_CPUS)]
					     .rings[random_below(&seed, RING_KIND_COUNT)],
				    written + 1, 6 + random_below(&seed, 10)))
			written++;

		uint64_t horizon = seen + random_below(&seed, written - seen + 1);

		rings_drain(&rings, horizon, expect_next, &seen);
		assert_int_equal(seen, horizon);
	}
	assert_true(seen > 5000);
	vec_free(&rings.cpus);
	vec_free(&rings.heap);
}

struct run {
	struct live *live;
	struct queue *queue;
	_Atomic uint32_t tid;
};

static void *sample(void *argument)
{
	struct run *run = argument;

	run->tid = (uint32_t)syscall(SYS_gettid);
	error_destroy(live_run(run->live, run->queue));
	queue_close(run->queue);
	return NULL;
}

static struct live *create_or_skip(const struct target *target, const struct sampling *sampling)
{
	struct live *live;
	struct error *error = live_create(target, sampling, NULL, &live);

	if (error) {
		fprintf(stderr, "skipped: %s\n", error->message);
		error_destroy(error);
		skip();
	}
	return live;
}

/* The sampler is stuck on a full queue, so an explanation that waited for it would hang. */
TEST(explaining_an_empty_profile_never_waits_for_the_sampler)
{
	autofree char *pid = xasprintf("%d", getpid());
	struct target target = {.tids = pid};
	struct sampling sampling = {.frequency = 1};
	struct run run = {create_or_skip(&target, &sampling)};
	struct proc_thread sampler = {0};
	struct thread thread = {0};

	assert_ok(queue_create(64 * KIB, &run.queue));
	while (queue_reserve(run.queue, 8, 0))
		queue_commit(run.queue);
	alarm(60);
	assert_ok(thread_start("sampler", sample, &run, &thread));
	while (!run.tid || !proc_read_thread(getpid(), run.tid, &sampler) || sampler.state != 'S')
		sched_yield();

	autofree char *during = live_explain_silence(run.live, "cpu");

	live_stop(run.live);
	while (queue_wait(run.queue))
		while (queue_peek(run.queue))
			queue_release(run.queue);
	thread_join(&thread);
	alarm(0);

	autofree char *after = live_explain_silence(run.live, "cpu");

	live_destroy(run.live);
	queue_destroy(run.queue);
	assert_string_equal(during, "no sample has arrived yet");
	assert_non_null(strstr(after, "the target was asleep"));
}

/* Returns the size that is requested after this many rounds of shallow walks, or 0. */
static uint32_t request_after_shallow_rounds(int rounds, bool has_waits)
{
	cleanup(wakeup_close) struct wakeup wakeup;
	struct copy_size size = {&wakeup, .current = LARGEST_COPY};
	struct copy_advisor advisor = {0};

	assert_ok(wakeup_open(&wakeup));
	while (rounds--) {
		for (int walk = 0; walk < 400; walk++)
			copy_advisor_note(&advisor, KIB);
		copy_advisor_update(&advisor, &size, has_waits);
	}
	return size.requested;
}

TEST(the_copy_shrinks_after_three_rounds_but_not_below_32_kib_for_waits)
{
	assert_int_equal(request_after_shallow_rounds(2, false), 0);
	assert_int_equal(request_after_shallow_rounds(3, false), 4 * KIB);
	assert_int_equal(request_after_shallow_rounds(3, true), 32 * KIB);
}

/* The copy size alternates throughout the run, and a second event is added. */
TEST(generations_of_a_timer_add_up_to_the_targets_time)
{
	static char shell[] = "sh", flag[] = "-c";
	static char script[] = "i=0; while [ $i -lt 900000 ]; do i=$((i+1)); done; exec true";
	struct target target = {.command = (char *[]){shell, flag, script, NULL},
				.command_fds = {0, 1, 2}};
	struct sampling sampling = {.frequency = 2000};
	uint64_t weights[2] = {0}, events = 0, changes = 0;
	uint32_t copy_size = 32 * KIB;
	struct thread thread = {0};
	struct rusage usage;
	struct run run = {0};

	run.live = create_or_skip(&target, &sampling);
	assert_ok(queue_create(64 * MIB, &run.queue));
	assert_ok(thread_start("sampler", sample, &run, &thread));
	live_add_events(run.live, "page-faults");
	while (queue_wait(run.queue)) {
		for (const struct record *record; (record = queue_peek(run.queue));
		     queue_release(run.queue)) {
			events += record->type == RECORD_EVENT;
			if (record->type != RECORD_SAMPLE)
				continue;
			require(record_as(sample, record)->event < MIN(events, 2));
			weights[record_as(sample, record)->event] +=
				record_as(sample, record)->weight;
		}

		struct copy_size *size = live_copy_size(run.live);
		uint32_t current = size->current;

		changes += current != copy_size;
		copy_size = current;
		copy_size_request(size, copy_size == 8 * KIB ? 16 * KIB : 8 * KIB);
	}
	thread_join(&thread);
	live_destroy(run.live);
	queue_destroy(run.queue);
	getrusage(RUSAGE_CHILDREN, &usage);

	uint64_t used = (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
			(uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * MICROSECOND;

	assert_true(changes >= 2 && weights[1] > 0);
	assert_in_range(weights[0], used * 92 / 100, used * 105 / 100);
}

struct woken_sampler {
	struct instant_reads reads;
	struct wakeup wakeup, is_ready;
	bool preempts, found_lock_free;
};

static void *try_lock_when_woken(void *argument)
{
	struct woken_sampler *sampler = argument;

	thread_run_in_real_time();
	sampler->preempts = sched_getscheduler(0) == SCHED_FIFO;
	wakeup_signal(&sampler->is_ready);
	wakeup_wait(&sampler->wakeup, 0);
	sampler->found_lock_free = pthread_mutex_trylock(&sampler->reads.plans.lock) == 0;
	if (sampler->found_lock_free)
		pthread_mutex_unlock(&sampler->reads.plans.lock);
	return NULL;
}

TEST(a_sampler_that_preempts_the_poster_of_a_plan_finds_the_lock_free)
{
	static struct woken_sampler sampler;
	struct thread thread = {0};
	cpu_set_t all, one = {0};

	CPU_SET(sched_getcpu(), &one);
	require(sched_getaffinity(0, sizeof(all), &all) == 0 &&
		sched_setaffinity(0, sizeof(one), &one) == 0);
	assert_ok(wakeup_open(&sampler.wakeup));
	assert_ok(wakeup_open(&sampler.is_ready));
	instant_reads_init(&sampler.reads, NULL, NULL, &sampler.wakeup);
	assert_ok(thread_start("sampler", try_lock_when_woken, &sampler, &thread));
	wakeup_wait(&sampler.is_ready, 0);
	instant_reads_post(&sampler.reads, &(struct plan_change){CHANGE_FRAMES});
	thread_join(&thread);
	sched_setaffinity(0, sizeof(all), &all);
	instant_reads_free(&sampler.reads);
	wakeup_close(&sampler.wakeup);
	wakeup_close(&sampler.is_ready);
	if (!sampler.preempts) {
		print_message("needs the privilege to run in real time\n");
		skip();
	}
	assert_true(sampler.found_lock_free);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_queue_drops_samples_but_no_exit_and_keeps_the_order),
		cmocka_unit_test(rings_merge_in_order_of_time_up_to_the_horizon),
		cmocka_unit_test(generations_of_a_timer_add_up_to_the_targets_time),
		cmocka_unit_test(explaining_an_empty_profile_never_waits_for_the_sampler),
		cmocka_unit_test(
			the_copy_shrinks_after_three_rounds_but_not_below_32_kib_for_waits),
		cmocka_unit_test(a_sampler_that_preempts_the_poster_of_a_plan_finds_the_lock_free),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
