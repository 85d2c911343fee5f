/*
 * walk [-F HZ] [-s BYTES] [-q] COMMAND...
 *
 * Samples a command with the largest copy, and measures the unwinder on those very samples:
 *  - how many reach the root, and how many libunwind walks differently, which it prints;
 *  - with each whole sample's copy cut to BYTES, how many are joined, and how many of them wrongly,
 *    with instant reads ("live", which needs BPF) and without;
 *  - unless -q, what a warm frame costs, beside libunwind's cached step.
 */
#include <inttypes.h>
#include <pthread.h>

#include "core/base/clock.h"
#include "core/base/map.h"
#include "core/source/live/instant_reads.h"
#include "core/source/live/live.h"
#include "unwind/join/stack_planner.h"
#include "unwind/unwinder.h"

#define MAX_STACK 4096
#define LARGEST_COPY 65528
#define KEPT_MAX 4000
#define BATCH 16
#define PASSES 9

struct walker {
	struct unwinder *unwinder;
	struct unwind_thread *memory;
	struct walk walk;
	bool uses_readings;
	uint64_t cut, joined, wrong; /* among the shrunken copies */
};

enum {
	CACHED,
	REFERENCE,
	JOIN_LIVE,
	JOIN_REMEMBERED,
	WALKER_COUNT,
};

struct kept {
	struct record_sample *record;
	struct address_map *map;
};

struct bench {
	size_t shrink;
	struct live *live;
	struct queue *queue;
	struct dso_cache *dsos;
	struct map current;		/* address maps by pid */
	VEC(struct address_map *) maps; /* all of them, since kept samples need theirs */
	struct map planners;		/* by pid */
	struct walker walkers[WALKER_COUNT];
	VEC(struct kept) kept;
	uint64_t samples, whole, different;
};

static void check(struct error *error)
{
	if (error) {
		fprintf(stderr, "walk: %s\n", error->message);
		exit(1);
	}
}

static struct address_map *set_map(struct bench *bench, uint32_t pid, struct address_map *map)
{
	vec_push(&bench->maps, map);
	map_put_pointer(&bench->current, pid, map);
	return map;
}

static struct address_map *map_of(struct bench *bench, uint32_t pid)
{
	struct address_map *map = map_get_pointer(&bench->current, pid);

	return map ? map : set_map(bench, pid, address_map_create());
}

static void add_mapping(struct bench *bench, const struct record_mmap *record)
{
	struct mapping_info info = record->mapping;
	struct mapping mapping = {.start = info.start, .end = info.end};

	info.path = record->path;
	mapping.dso = dso_cache_map(bench->dsos, &info, &mapping.offset);
	address_map_insert(map_of(bench, record->head.pid), &mapping);
	dso_unref(mapping.dso);
}

/* Every frame is stepped and written out each time: no walk gains from the one before. */
static const struct walk *walk(struct walker *walker, const struct kept *sample, size_t copy)
{
	const struct record_sample *record = sample->record;
	struct unwind_sample input = {.tid = record->head.tid,
				      .time = record->head.time,
				      .map = sample->map,
				      .regs = &record->regs,
				      .stack = sample_stack(record),
				      .stack_size = MIN(record->stack_size, copy),
				      .reading = walker->uses_readings ? sample_reading(record)
								       : NULL};

	unwind_thread_forget_stack_ids(walker->memory);
	unwinder_walk(walker->unwinder, walker->memory, &input, &walker->walk);
	return &walker->walk;
}

static bool same_frames(const struct walk *a, const struct walk *b)
{
	if (a->count != b->count)
		return false;
	for (uint32_t i = 0; i < a->count; i++)
		if (a->frames[i].dso != b->frames[i].dso ||
		    a->frames[i].offset != b->frames[i].offset)
			return false;
	return true;
}

static void try_join(struct walker *walker, const struct kept *sample, size_t copy,
		     const struct walk *truth)
{
	const struct walk *result = walk(walker, sample, copy);

	if (truth->status != STACK_WHOLE)
		return;
	walker->cut += stack_is_cut(result->status);
	walker->joined += result->status == STACK_JOINED;
	walker->wrong += result->status == STACK_JOINED && !same_frames(result, truth);
}

static size_t size_of(const struct record_sample *record)
{
	return (size_t)(sample_stack(record) - (const uint8_t *)record) + record->stack_size;
}

static void print_walk(const char *name, const struct walk *walk)
{
	fprintf(stderr, "%s, %s,", name, stack_status_name(walk->status));
	for (const struct walked_frame *frame = walk->frames + walk->count; frame-- > walk->frames;)
		fprintf(stderr, " %s+%#" PRIx64, frame->dso ? dso_identity(frame->dso)->name : "",
			frame->offset);
	fputc('\n', stderr);
}

static void plan_reads(struct bench *bench, const struct record *sample, const struct walk *walk)
{
	struct stack_planner *planner = map_get_pointer(&bench->planners, sample->pid);

	if (!planner && !walk_needs_stack_plan(walk))
		return;
	if (!planner)
		map_put_pointer(&bench->planners, sample->pid,
				planner = xnew(struct stack_planner));
	stack_planner_note(planner, walk, sample->time);
	planner->plan.need = STACK_NEED_BPF; /* these copies do not grow */
	if (planner->has_changed)
		instant_reads_post_stacks(live_instant_reads(bench->live), sample->pid,
					  &planner->plan);
	planner->has_changed = planner->plan.is_extended = false;
}

static void add_sample(struct bench *bench, const struct record_sample *record)
{
	struct kept sample = {(struct record_sample *)record, map_of(bench, record->head.pid)};
	const struct walk *cached = walk(&bench->walkers[CACHED], &sample, SIZE_MAX);
	const struct walk *reference = walk(&bench->walkers[REFERENCE], &sample, SIZE_MAX);

	bench->samples++;
	bench->whole += cached->status == STACK_WHOLE;
	if (cached->status != reference->status || !same_frames(cached, reference)) {
		bench->different++;
		print_walk("cached", cached);
		print_walk("libunwind", reference);
	}
	try_join(&bench->walkers[JOIN_LIVE], &sample, bench->shrink, cached);
	plan_reads(bench, &record->head, &bench->walkers[JOIN_LIVE].walk);
	try_join(&bench->walkers[JOIN_REMEMBERED], &sample, bench->shrink, cached);
	if (bench->kept.count < KEPT_MAX) {
		sample.record = xmemdup(record, size_of(record));
		vec_push(&bench->kept, sample);
	}
}

static void add_record(struct bench *bench, const struct record *record)
{
	if (record->type == RECORD_SAMPLE && record_as(sample, record)->regs.valid)
		add_sample(bench, record_as(sample, record));
	else if (record->type == RECORD_STACK_PAGE)
		unwinder_add_page(bench->walkers[JOIN_LIVE].unwinder,
				  &record_as(stack_page, record)->page);
	else if (record->type == RECORD_MMAP)
		add_mapping(bench, record_as(mmap, record));
	else if (record->type == RECORD_COMM && record_as(comm, record)->exec)
		set_map(bench, record->pid, address_map_create());
	else if (record->type == RECORD_FORK && record_as(fork, record)->parent_pid != record->pid)
		set_map(bench, record->pid,
			address_map_copy(map_of(bench, record_as(fork, record)->parent_pid)));
}

static void *run_sampler(void *context)
{
	struct bench *bench = context;

	check(live_run(bench->live, bench->queue));
	queue_close(bench->queue);
	return NULL;
}

static void capture(struct bench *bench)
{
	pthread_t sampler;

	if (pthread_create(&sampler, NULL, run_sampler, bench))
		check(error_new("cannot start a thread"));
	while (queue_wait(bench->queue))
		for (const struct record *record; (record = queue_peek(bench->queue));
		     queue_release(bench->queue))
			add_record(bench, record);
	pthread_join(sampler, NULL);
}

/* As in the profiler, a few samples are copied, and each is then walked once. */
static double time_pass(struct bench *bench, struct walker *walker)
{
	autofree char *room = xcalloc(BATCH, 2 * LARGEST_COPY);
	uint64_t spent = 0, frames = 0;

	for (size_t first = 0; first + BATCH <= bench->kept.count; first += BATCH) {
		struct kept batch[BATCH];
		char *next = room;

		for (size_t i = 0; i < BATCH; i++) {
			batch[i] = bench->kept.items[first + i];
			batch[i].record = memcpy(next, batch[i].record, size_of(batch[i].record));
			next += ALIGN_UP(size_of(batch[i].record), 8);
		}

		uint64_t start = clock_now();

		for (size_t i = 0; i < BATCH; i++)
			frames += walk(walker, &batch[i], SIZE_MAX)->count;
		spent += clock_now() - start;
	}
	return (double)spent / (double)MAX(frames, 1);
}

static double best_time(struct bench *bench, struct walker *walker)
{
	double best = time_pass(bench, walker);

	for (int pass = 1; pass < PASSES; pass++) {
		double time = time_pass(bench, walker);

		best = MIN(best, time);
	}
	return best;
}

static void print_joins(const char *name, const struct walker *walker)
{
	printf("%s joined: %" PRIu64 "\n%s wrong: %" PRIu64 "\n%s cut: %" PRIu64 "\n", name,
	       walker->joined, name, walker->wrong, name, walker->cut);
}

static void print_results(struct bench *bench, bool timed)
{
	printf("samples: %" PRIu64 "\nwhole: %" PRIu64 "\ndifferent in libunwind: %" PRIu64 "\n",
	       bench->samples, bench->whole, bench->different);
	printf("shrunken copy: %zu\n", bench->shrink);
	print_joins("live", &bench->walkers[JOIN_LIVE]);
	print_joins("remembered", &bench->walkers[JOIN_REMEMBERED]);
	if (!timed || bench->kept.count < BATCH)
		return;

	double cached = best_time(bench, &bench->walkers[CACHED]);
	double reference = best_time(bench, &bench->walkers[REFERENCE]);

	printf("cached ns per frame: %.1f\nlibunwind ns per frame: %.1f\ntimes faster: %.0f\n",
	       cached, reference, reference / cached);
}

static void create_walkers(struct bench *bench)
{
	for (int i = 0; i < WALKER_COUNT; i++) {
		struct unwinder_options options = {
			.method = i == REFERENCE ? UNWIND_LIBUNWIND : UNWIND_AUTO,
			.max_stack = MAX_STACK,
			.no_join = i == CACHED || i == REFERENCE,
		};

		bench->walkers[i].unwinder = unwinder_create(&options, NULL);
		bench->walkers[i].uses_readings = i == JOIN_LIVE;
		bench->walkers[i].memory = unwind_thread_create();
	}
}

static void release(struct bench *bench)
{
	for (int i = 0; i < WALKER_COUNT; i++) {
		unwinder_destroy(bench->walkers[i].unwinder);
		unwind_thread_destroy(bench->walkers[i].memory);
	}
	vec_each(sample, &bench->kept)
		free(sample->record);
	vec_each(map, &bench->maps)
		address_map_destroy(*map);
	map_each(slot, &bench->planners)
		free(slot->pointer);
	map_free(&bench->planners);
	vec_free(&bench->kept);
	vec_free(&bench->maps);
	map_free(&bench->current);
	dso_cache_destroy(bench->dsos);
	queue_destroy(bench->queue);
	live_destroy(bench->live);
}

int main(int argc, char **argv)
{
	struct bench bench = {.shrink = 32 * KIB};
	struct sampling sampling = {.copy_size = LARGEST_COPY, .max_stack = MAX_STACK};
	bool timed = true;
	int option;

	while ((option = getopt(argc, argv, "+F:s:q")) > 0 && option != '?') {
		if (option == 'F')
			sampling.frequency = (uint32_t)strtoul(optarg, NULL, 0);
		else if (option == 's')
			bench.shrink = strtoul(optarg, NULL, 0);
		else
			timed = false;
	}
	if (option == '?' || optind == argc) {
		fputs("usage: walk [-F HZ] [-s BYTES] [-q] COMMAND...\n", stderr);
		return 2;
	}

	struct target target = {.command = argv + optind,
				.command_fds = {STDIN_FILENO, STDERR_FILENO, STDERR_FILENO}};

	check(live_create(&target, &sampling, NULL, &bench.live));
	live_instant_reads(bench.live)->assumed_copy = (uint32_t)bench.shrink;
	check(queue_create(32 * MIB, &bench.queue));
	bench.dsos = dso_cache_create(&(struct dso_cache_options){0}, NULL);
	create_walkers(&bench);
	capture(&bench);
	print_results(&bench, timed);
	release(&bench);
	return 0;
}
