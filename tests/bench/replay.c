/*
 * replay CPUS PROCESSES SECONDS LIFETIME MAX_MEMORY_MIB -- COMMAND...
 *
 * Samples COMMAND for real, then replays its samples through the real queue, analyser and profile
 * as if PROCESSES copies of it ran on CPUS processors at 999 Hz, with a screen asking for the last
 * ten seconds once a second. CPUS may be a fraction. With a LIFETIME above 0, each process exits
 * after that many seconds and another takes its place. Time is simulated, so it runs flat out.
 */
#include <dirent.h>
#include <inttypes.h>

#include "core/base/file.h"
#include "core/base/hash.h"
#include "core/base/thread.h"
#include "core/pipeline/analyser.h"
#include "core/profile/query/snapshot.h"
#include "core/profile/store/profile.h"

#define FREQUENCY 999
#define TICK (100 * MILLISECOND)
#define CHECKPOINTS 8
#define FIRST_PID 5000000

struct saved {
	struct record *record;
	size_t size;
};

struct replay {
	double cpus;
	uint32_t processes;
	uint64_t duration, lifetime;

	VEC(struct saved) setup, samples;
	uint32_t model_pid;
	struct live *live;
	struct queue *queue;
	uint64_t sent;

	struct profile *profile;
	uint64_t asked, checkpoints;
};

static void check(struct error *error)
{
	if (!error)
		return;
	fprintf(stderr, "replay: %s\n", error->message);
	exit(1);
}

static size_t record_size(const struct record *record)
{
	const struct record_sample *sample = record_as(sample, record);

	switch (record->type) {
	case RECORD_SAMPLE:
		return (size_t)(sample_stack(sample) - (const uint8_t *)sample) +
		       sample->stack_size;
	case RECORD_MMAP:
		return sizeof(struct record_mmap) + strlen(record_as(mmap, record)->path) + 1;
	case RECORD_EVENT:
		return sizeof(struct record_event);
	case RECORD_COMM:
		return sizeof(struct record_comm);
	default:
		return 0;
	}
}

static void *sample_model(void *argument)
{
	struct replay *replay = argument;

	check(live_run(replay->live, replay->queue));
	queue_close(replay->queue);
	return NULL;
}

static void save(struct replay *replay, const struct record *record)
{
	size_t size = record_size(record);

	if (!size)
		return;

	struct saved saved = {xmemdup(record, size), size};

	if (record->type == RECORD_SAMPLE) {
		vec_push(&replay->samples, saved);
		replay->model_pid = record->pid;
	} else {
		vec_push(&replay->setup, saved);
	}
}

static void capture_model(struct replay *replay, char **command)
{
	struct target target = {.command = command, .command_fds = {0, 2, 2}};
	struct sampling sampling = {.duration = SECOND, .max_stack = 4096};
	struct thread sampler = {0};

	check(queue_create(64 * MIB, &replay->queue));
	check(live_create(&target, &sampling, NULL, &replay->live));
	check(thread_start("sampler", sample_model, replay, &sampler));
	while (queue_wait(replay->queue))
		for (const void *record; (record = queue_peek(replay->queue));
		     queue_release(replay->queue))
			save(replay, record);
	thread_join(&sampler);
	queue_destroy(replay->queue);
	if (!replay->samples.count)
		check(error_new("the command gave no samples"));
}

/* Sends a copy of a record, as if from another process at another time. */
static void send_as(struct replay *replay, const void *record, size_t size, struct record head)
{
	struct record *copy = memcpy(queue_reserve_waiting(replay->queue, size), record, size);

	head.type = copy->type;
	*copy = head;
	queue_commit(replay->queue);
}

static void send_bare(struct replay *replay, enum record_type type, uint32_t pid, uint64_t time)
{
	struct record record = {.type = type, .pid = pid, .tid = pid, .time = time};

	send_as(replay, &record, sizeof(record), record);
}

static void send_fork(struct replay *replay, uint32_t pid, uint64_t time)
{
	struct record_fork fork = {
		{RECORD_FORK, 0, pid, pid, time}, replay->model_pid, replay->model_pid};

	send_as(replay, &fork, sizeof(fork), fork.head);
}

static void *produce(void *argument)
{
	struct replay *replay = argument;
	uint32_t oldest = FIRST_PID, cpus = (uint32_t)MAX(replay->cpus, 1);

	send_bare(replay, RECORD_TICK, 0, 0);
	vec_each(saved, &replay->setup) {
		saved->record->time = 0;
		send_as(replay, saved->record, saved->size, *saved->record);
	}
	for (uint32_t i = 0; i < replay->processes; i++)
		send_fork(replay, oldest + i, 0);

	for (uint64_t now = 0; now < replay->duration; now += TICK) {
		double due = to_seconds(now + TICK) * FREQUENCY * replay->cpus;
		uint64_t deaths = replay->lifetime ? now / TICK * replay->processes /
							     (replay->lifetime / TICK)
						   : 0;

		for (; oldest - FIRST_PID < deaths; oldest++) {
			send_bare(replay, RECORD_EXIT, oldest, now);
			send_fork(replay, oldest + replay->processes, now);
		}
		for (; (double)replay->sent < due; replay->sent++) {
			/* A process keeps its CPU for ten samples, and then any other has it. */
			uint32_t cpu = replay->sent % cpus;
			uint64_t turn = replay->sent / cpus / 10;
			uint32_t pid = oldest + hash_combine(turn, cpu) % MAX(replay->processes, 1);
			const struct saved *saved =
				&replay->samples.items[(replay->sent / cpus + pid) %
						       replay->samples.count];

			send_as(replay, saved->record, saved->size,
				(struct record){
					.cpu = (int32_t)cpu, .pid = pid, .tid = pid, .time = now});
		}
		send_bare(replay, RECORD_TICK, 0, now + TICK);
	}
	queue_close(replay->queue);
	return NULL;
}

static long resident_kib(void)
{
	autofree char *status = file_read_text("/proc/self/status");
	const char *line = status ? strstr(status, "VmRSS:") : NULL;

	return line ? strtol(line + strlen("VmRSS:"), NULL, 10) : -1;
}

static long open_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	long count = 0;

	while (folder && readdir(folder))
		count++;
	if (folder)
		closedir(folder);
	return count;
}

static void absorb(void *context, struct batch *batch)
{
	struct replay *replay = context;

	profile_absorb(replay->profile, batch);

	uint64_t now = profile_facts(replay->profile)->duration;

	if (now / SECOND > replay->asked) {
		replay->asked = now / SECOND;
		snapshot_destroy(profile_snapshot(replay->profile,
						  &(struct query){.window.length = 10 * SECOND}));
	}
	if (now * CHECKPOINTS / replay->duration > replay->checkpoints) {
		replay->checkpoints = now * CHECKPOINTS / replay->duration;
		printf("resident_kib %ld\ndescriptors %ld\n", resident_kib(), open_descriptors());
	}
}

static void run(struct replay *replay, size_t max_memory)
{
	struct symbolizer *symbolizer = symbolizer_create(&(struct symbolizer_options){true}, NULL);
	struct sampling sampling = {0};
	struct analyser_options options = {
		.unwinder.max_stack = 4096, .sampling = &sampling, .max_memory = max_memory};
	struct profile_builder *builder = builder_create(absorb, replay);
	struct analyser *analyser = analyser_create(&options, builder, NULL);
	uint64_t start = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	uint64_t own_start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	struct thread producer = {0};

	replay->profile = profile_create(&(struct profile_options){max_memory, symbolizer}, NULL);
	check(queue_create(4 * MIB, &replay->queue));
	check(thread_start("producer", produce, replay, &producer));
	analyser_run(analyser, replay->queue);
	thread_join(&producer);
	printf("cpu_seconds %.3f\n", to_seconds(clock_read(CLOCK_PROCESS_CPUTIME_ID) - start));
	printf("analyser_seconds %.3f\n",
	       to_seconds(clock_read(CLOCK_THREAD_CPUTIME_ID) - own_start));

	struct snapshot *all = profile_snapshot(replay->profile, &(struct query){0});

	printf("sent %" PRIu64 "\ncounted %" PRIu64 "\nwhole %" PRIu64 "\n", replay->sent,
	       all->columns[0].samples, all->statuses[STACK_WHOLE] + all->statuses[STACK_JOINED]);
	snapshot_destroy(all);
	symbolizer_destroy(symbolizer);
	profile_destroy(replay->profile);
	builder_destroy(builder);
	analyser_destroy(analyser);
	queue_destroy(replay->queue);
}

int main(int argc, char **argv)
{
	if (argc < 8)
		check(error_new(
			"usage: CPUS PROCESSES SECONDS LIFETIME MAX_MEMORY_MIB -- COMMAND..."));

	struct replay replay = {
		.cpus = strtod(argv[1], NULL),
		.processes = (uint32_t)strtoul(argv[2], NULL, 10),
		.duration = MAX(strtoull(argv[3], NULL, 10), 1) * SECOND,
		.lifetime = strtoull(argv[4], NULL, 10) * SECOND,
	};

	capture_model(&replay, argv + 7);
	run(&replay, strtoul(argv[5], NULL, 10) * MIB);
	live_destroy(replay.live);
	vec_each(saved, &replay.setup)
		free(saved->record);
	vec_each(saved, &replay.samples)
		free(saved->record);
	vec_free(&replay.setup);
	vec_free(&replay.samples);
	return 0;
}
