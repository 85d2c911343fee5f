/* A gauge's level is exact in the store and in files, whatever happens before a release. */
#include <unistd.h>

#include "core/format/pprof/pprof_chunk.h"
#include "core/format/pprof/pprof_read.h"
#include "core/pipeline/sinks/growing_file.h"
#include "core/pipeline/sinks/recorder.h"
#include "core/profile/query/lanes.h"
#include "core/profile/store/batch.h"
#include "core/profile/store/reclaim.h"
#include "tests/unit/unit.h"

enum {
	HEAP,
	CPU
};

struct block {
	uint64_t time, bytes;
	uint32_t function, tid;
};

struct fixture {
	struct profile *profile;
	struct profile_builder *builder;
	struct sink *sink;
	struct snapshot *snapshot;
	uint64_t seed, releases_sent;
	VEC(struct block) held; /* by churn */
};

static void absorb(void *context, struct batch *batch)
{
	struct fixture *fixture = context;

	fixture->releases_sent += batch->releases.count;
	profile_absorb(fixture->profile, batch);
	if (fixture->sink)
		assert_true(fixture->sink->on_batch(fixture->sink, fixture->profile));
}

static void fixture_init(struct fixture *fixture, struct profile_options options)
{
	fixture->profile = profile_create(&options, NULL);
	fixture->builder = builder_create(absorb, fixture);
	builder_event(fixture->builder, &(struct event_info){"heap", UNIT_BYTES, .is_gauge = true});
	builder_event(fixture->builder, &(struct event_info){"cpu", UNIT_CPU_TIME});
}

static void fixture_free(struct fixture *fixture)
{
	snapshot_destroy(fixture->snapshot);
	builder_destroy(fixture->builder);
	profile_destroy(fixture->profile);
	vec_free(&fixture->held);
}

#define FIXTURE(name, ...)                                                                         \
	cleanup(fixture_free) struct fixture name = {0};                                           \
	fixture_init(&(name), (struct profile_options){__VA_ARGS__})

static void change(struct fixture *fixture, typeof(builder_add) *how, uint32_t event,
		   struct block block)
{
	struct profile_builder *builder = fixture->builder;
	autofree char *name = xasprintf("f%u", block.function);
	struct labels labels = {event, 1, block.tid, .comm = "app"};
	struct run_facts *facts = builder_facts(builder);

	facts->duration = MAX(facts->duration, block.time + 1);
	how(builder, block.time, builder_push_mark(builder, EMPTY_STACK, name),
	    builder_labels(builder, &labels), 1, block.bytes);
}

static void charge(struct fixture *fixture, struct block block)
{
	change(fixture, builder_add, HEAP, block);
}

static void release(struct fixture *fixture, struct block block)
{
	change(fixture, builder_release, HEAP, block);
}

static const struct snapshot *run_query(struct fixture *fixture, struct query query)
{
	builder_flush(fixture->builder);
	snapshot_destroy(fixture->snapshot);
	return fixture->snapshot = profile_snapshot(fixture->profile, &query);
}

static uint64_t level(struct fixture *fixture)
{
	return run_query(fixture, (struct query){0})->columns[0].weight;
}

static void release_any(struct fixture *fixture)
{
	struct block *block =
		&fixture->held.items[random_below(&fixture->seed, fixture->held.count)];

	release(fixture, *block);
	*block = fixture->held.items[--fixture->held.count];
}

/* One slice of time, in which `charges` blocks come and `releases` of any age go. */
static void churn(struct fixture *fixture, uint64_t slice, uint32_t functions, int charges,
		  int releases)
{
	uint64_t *seed = &fixture->seed;

	while (charges--) {
		vec_push(&fixture->held,
			 (struct block){slice * SLICE_LENGTH, 1 + random_below(seed, 9999),
					(uint32_t)random_below(seed, functions),
					(uint32_t)random_below(seed, 3)});
		charge(fixture, vec_last(&fixture->held));
	}
	change(fixture, builder_add, CPU, (struct block){slice * SLICE_LENGTH, 1});
	while (releases--)
		release_any(fixture);
	if (slice % 100 == 99)
		builder_renew(fixture->builder);
	else if (slice % 3 == 2)
		builder_flush(fixture->builder);
}

static uint64_t truly_held(const struct fixture *fixture, const char *function, uint64_t from)
{
	uint64_t bytes = 0, number = function ? strtoul(function + 1, NULL, 10) : 0;

	vec_each(block, &fixture->held)
		if (block->time >= from && (!function || block->function == number))
			bytes += block->bytes;
	return bytes;
}

static void assert_levels(struct fixture *shown, const struct fixture *truth, uint64_t from)
{
	const struct snapshot *snapshot = run_query(shown, (struct query){.window.from = from});

	assert_int_equal(snapshot->columns[0].weight, truly_held(truth, NULL, from));
	vec_each(function, &snapshot->functions)
		if (function->listed)
			assert_int_equal(function->self[0],
					 truly_held(truth, function->name, from));
}

TEST(a_block_that_dies_within_its_batch_leaves_only_a_count)
{
	FIXTURE(fixture, 0);

	for (uint64_t bytes = 1; bytes <= 1000; bytes++) {
		charge(&fixture, (struct block){0, bytes});
		release(&fixture, (struct block){0, bytes});
	}
	assert_int_equal(run_query(&fixture, (struct query){0})->unfiltered_samples, 0);
	assert_int_equal(fixture.releases_sent, 0);
	assert_int_equal(profile_event_samples(fixture.profile, HEAP), 1000);
	assert_int_equal(profile_status_count(fixture.profile, STACK_WHOLE), 1000);
	assert_true(profile_gauge_is_empty(fixture.profile, HEAP));
}

TEST(a_window_has_what_was_charged_in_it_and_is_still_held)
{
	FIXTURE(fixture, 0);

	for (uint64_t slice = 0; slice < 300; slice++)
		churn(&fixture, slice, 20, 30, 28);
	assert_levels(&fixture, &fixture, 20 * SECOND);
	assert_levels(&fixture, &fixture, 0);
	assert_int_equal(fixture.snapshot->columns[0].samples, fixture.held.count);
	assert_false(profile_gauge_is_empty(fixture.profile, HEAP));
}

TEST(releases_find_what_the_memory_cap_has_merged)
{
	FIXTURE(fixture, .max_memory = MIB);
	uint64_t merged = 0;

	for (uint64_t slice = 0; slice < 1000; slice++)
		churn(&fixture, slice, 3000, 40, 15);
	assert_int_equal(level(&fixture), truly_held(&fixture, NULL, 0));
	vec_each(function, &fixture.snapshot->functions) {
		if (same_text(function->name, MERGED_MARK))
			merged = function->self[0];
		else if (function->listed)
			assert_true(function->self[0] <= truly_held(&fixture, function->name, 0));
	}
	assert_true(merged > 0);
	while (fixture.held.count)
		release_any(&fixture);
	assert_int_equal(level(&fixture), 0);
	assert_true(profile_gauge_is_empty(fixture.profile, HEAP));
}

TEST(after_a_clear_no_release_takes_from_a_later_charge)
{
	FIXTURE(fixture, 0);
	struct block old = {0, 1}, in_flight = {0, 10}, recent = {SECOND, 100},
		     later = {SECOND, 1000};

	charge(&fixture, old);
	charge(&fixture, recent);
	builder_flush(fixture.builder);
	profile_take_baseline(fixture.profile, &(struct time_window){0}, 0);
	charge(&fixture, in_flight);
	profile_clear(fixture.profile);
	charge(&fixture, later);
	builder_flush(fixture.builder);
	release(&fixture, old);
	release(&fixture, in_flight);
	release(&fixture, recent);
	assert_int_equal(level(&fixture), 1000);
	assert_true(change_growth(snapshot_total_change(
			    run_query(&fixture, (struct query){.compare = true}))) == 1000);
}

TEST(a_baseline_has_all_that_was_held_whatever_the_window)
{
	FIXTURE(fixture, 0);
	struct query query = {.compare = true, .window.length = SECOND};

	charge(&fixture, (struct block){0, 700});
	charge(&fixture, (struct block){0, 30});
	charge(&fixture, (struct block){5 * SECOND, 5});
	builder_flush(fixture.builder);
	profile_take_baseline(fixture.profile, &query.window, 0);
	release(&fixture, (struct block){0, 30});
	charge(&fixture, (struct block){9 * SECOND, 100});
	assert_int_equal(run_query(&fixture, query)->columns[1].weight, 735);
	assert_true(change_growth(snapshot_total_change(fixture.snapshot)) == 70);
}

TEST(a_magnified_lane_starts_at_the_level_before_it)
{
	FIXTURE(fixture, 0);
	struct query query = {
		.timeline_bins = 2, .timeline_from = 4 * SECOND, .timeline_to = 6 * SECOND};

	for (uint64_t second = 0; second < 9; second++)
		charge(&fixture, (struct block){second * SECOND, 100});

	const struct lane *lane = run_query(&fixture, query)->threads.items[0].lane;

	assert_true(lane_weight(lane, LANE_NO_STATE, 0) == 500);
	assert_true(lane_weight(lane, LANE_NO_STATE, 1) == 600);
}

TEST(without_history_the_level_stays_exact_and_small)
{
	FIXTURE(fixture, .no_history = true);

	for (uint64_t slice = 0; slice < 20000; slice++)
		churn(&fixture, slice, 1, 2, 1);
	assert_levels(&fixture, &fixture, 0);
	assert_in_range(profile_bytes(fixture.profile), 1, MIB);
}

static void assert_file_has(struct byte_stream *stream, const struct fixture *truth, uint64_t from)
{
	FIXTURE(opened, 0);

	assert_ok(pprof_read(stream, opened.builder, NULL));
	byte_stream_close(stream);
	assert_levels(&opened, truth, from);
}

static void add_batch(struct fixture *fixture, struct pprof_writer *writer)
{
	struct query all = {.other_events = true};

	profile_each_new_sample(fixture->profile, &all, pprof_writer_add, writer);
	profile_each_new_charge(fixture->profile, &all, pprof_writer_charge, writer);
	profile_each_new_release(fixture->profile, &all, pprof_writer_release, writer);
}

static void append_chunk(struct pprof_writer *writer, bool is_last, struct buffer *file)
{
	struct pprof_chunk chunk = pprof_writer_take_chunk(writer, 0, is_last);

	buffer_add(file, buffer_text(&chunk.tables), chunk.tables.size);
	buffer_add(file, buffer_text(&chunk.changes), chunk.changes.size);
	buffer_add(file, buffer_text(&chunk.samples), chunk.samples.size);
	pprof_chunk_free(&chunk);
}

TEST(a_stream_has_the_level_after_each_chunk_and_wherever_its_last_is_cut)
{
	FIXTURE(fixture, .no_history = true);
	struct query all = {.other_events = true};
	autobuffer struct buffer file = {0};

	builder_flush(fixture.builder);

	struct pprof_writer *writer =
		pprof_writer_create(fixture.profile, &(struct pprof_span){0}, false);

	/* Each churn ends a batch, and a chunk has any number of those. */
	for (uint64_t slice = 2; slice < 400; slice += 3) {
		churn(&fixture, slice, 8, 10, fixture.held.count > 12 ? 20 : 5);
		add_batch(&fixture, writer);
		if (random_below(&fixture.seed, 3))
			continue;
		append_chunk(writer, false, &file);
		assert_file_has(byte_stream_over("cut", file.data, file.size), &fixture,
				(slice - 2) * SLICE_LENGTH);
	}
	append_chunk(writer, false, &file);

	size_t size = file.size;

	pprof_writer_add_levels(writer, fixture.profile, &all);
	append_chunk(writer, true, &file);
	pprof_writer_destroy(writer);
	for (; size < file.size; size += 17)
		assert_file_has(byte_stream_over("cut", file.data, size), &fixture, 0);
	assert_file_has(byte_stream_over("whole", file.data, file.size), &fixture, 0);
}

/* Returns whether the file was compacted, or should have been. */
static bool append_and_compact(struct pprof_writer *writer, struct growing_file *file,
			       bool must_fail)
{
	cleanup(pprof_chunk_free) struct pprof_chunk chunk =
		pprof_writer_take_chunk(writer, 0, false);

	assert_ok(growing_file_append(file, &chunk));
	if (!chunk.restated.size)
		return false;

	struct error *error = growing_file_compact(file, &chunk.restated, NULL);

	assert_int_equal(error != NULL, must_fail);
	error_destroy(error);
	return true;
}

TEST(an_unfinished_file_stays_small_and_right_even_if_it_is_moved)
{
	FIXTURE(fixture, .no_history = true);
	char folder[] = "/tmp/gauge_test.XXXXXX";
	autofree char *path = xasprintf("%s/heap", mkdtemp(folder)),
		      *moved = xasprintf("%s.1", path);
	cleanup(growing_file_free) struct growing_file file = {path};
	struct byte_stream *stream;
	int compactions = 0;

	builder_flush(fixture.builder);
	assert_ok(output_file_create(path, NULL, &file.output));

	struct pprof_writer *writer =
		pprof_writer_create(fixture.profile, &(struct pprof_span){0}, true);

	for (uint64_t slice = 2; compactions < 3; slice += 3) {
		churn(&fixture, slice, 500, 1000, slice == 2 ? 0 : 1000);
		add_batch(&fixture, writer);
		if (!append_and_compact(writer, &file, compactions == 2) || ++compactions == 3)
			continue;
		assert_in_range(file.size, 1, MIB / 4);
		if (compactions == 2)
			assert_int_equal(rename(path, moved), 0);
	}
	release_any(&fixture);
	builder_flush(fixture.builder);
	add_batch(&fixture, writer);
	append_and_compact(writer, &file, true);
	pprof_writer_destroy(writer);
	assert_ok(byte_stream_open(moved, &stream));
	assert_file_has(stream, &fixture, 0);
	assert_int_equal(unlink(moved), 0);
	assert_int_equal(rmdir(folder), 0);
}

/* Returns the size of the last file. */
static uint64_t record(struct recorder_options options, uint64_t slices)
{
	FIXTURE(fixture, .no_history = true);
	char folder[] = "/tmp/gauge_test.XXXXXX";
	autofree char *path = xasprintf("%s/heap.pb.gz", mkdtemp(folder));
	struct recorder_totals totals;
	struct byte_stream *stream;

	options.path = path;
	assert_ok(recorder_create(&options, NULL, &fixture.sink));
	for (uint64_t slice = 0; slice < slices; slice++)
		churn(&fixture, slice, 20, 10, slice < 10 ? 0 : 10);
	builder_flush(fixture.builder);
	fixture.sink->on_end(fixture.sink, fixture.profile, false);
	assert_ok(recorder_finish(take(fixture.sink), &totals));
	assert_ok(byte_stream_open(totals.path, &stream));
	assert_file_has(stream, &fixture, 0);
	assert_int_equal(unlink(totals.path), 0);
	assert_int_equal(rmdir(folder), 0);
	free(totals.path);
	return totals.bytes;
}

TEST(a_finished_recording_has_the_level_and_not_the_churn)
{
	/* Its 20,000 changes would take far more. */
	assert_in_range(record((struct recorder_options){.max_backlog = SIZE_MAX}, 1000), 1,
			8 * KIB);
}

TEST(a_rotated_file_has_what_was_charged_before_it)
{
	record((struct recorder_options){.rotate = SECOND, .keep = 1, .max_backlog = SIZE_MAX}, 55);
}

TEST(a_slow_output_loses_no_change)
{
	record((struct recorder_options){.rotate = SECOND, .keep = 1, .max_backlog = 0}, 200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_block_that_dies_within_its_batch_leaves_only_a_count),
		cmocka_unit_test(a_window_has_what_was_charged_in_it_and_is_still_held),
		cmocka_unit_test(releases_find_what_the_memory_cap_has_merged),
		cmocka_unit_test(after_a_clear_no_release_takes_from_a_later_charge),
		cmocka_unit_test(a_baseline_has_all_that_was_held_whatever_the_window),
		cmocka_unit_test(a_magnified_lane_starts_at_the_level_before_it),
		cmocka_unit_test(without_history_the_level_stays_exact_and_small),
		cmocka_unit_test(
			a_stream_has_the_level_after_each_chunk_and_wherever_its_last_is_cut),
		cmocka_unit_test(an_unfinished_file_stays_small_and_right_even_if_it_is_moved),
		cmocka_unit_test(a_slow_output_loses_no_change),
		cmocka_unit_test(a_finished_recording_has_the_level_and_not_the_churn),
		cmocka_unit_test(a_rotated_file_has_what_was_charged_before_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
