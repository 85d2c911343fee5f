/* Saving a profile and opening it again changes nothing, whatever is in it. */
#include "core/base/text.h"
#include "core/format/export.h"
#include "core/format/io/gzip_writer.h"
#include "core/format/pprof/pprof_chunk.h"
#include "core/format/pprof/pprof_read.h"
#include "core/pipeline/sinks/recorder.h"
#include "core/profile/query/visit.h"
#include "tests/unit/unit.h"

#define ROUNDS 40
#define SAMPLES 150

#define pick(seed, ...)                                                                            \
	({                                                                                         \
		const char *choices_[] = {__VA_ARGS__};                                            \
		choices_[random_below(seed, ARRAY_SIZE(choices_))];                                \
	})

static void absorb(void *profile, struct batch *batch)
{
	profile_absorb(profile, batch);
}

static uint32_t random_location(struct profile_builder *builder, uint64_t *seed)
{
	static const struct library_info libraries[] = {
		{"app", "/opt/app", "00ff"}, {"app", "/old/app", NULL}, {"[jit]"}, {""}};
	struct site_info sites[3];
	uint64_t library = random_below(seed, ARRAY_SIZE(libraries));
	struct location_info location = {
		.kind = (enum code_kind)library,
		.library = libraries[library],
		.offset = random_below(seed, 3) << 62,
		.sites = sites,
		.site_count = 1 + (uint32_t)random_below(seed, ARRAY_SIZE(sites)),
	};

	for (uint32_t i = 0; i < location.site_count; i++) {
		sites[i].name = pick(seed, "main", "a;b", "f<g>", "é \"x\"", "time");
		sites[i].signature = sites[i].name[0] == 'f' ? "void f<g>(int)" : NULL;
		sites[i].aliases = sites[i].name[0] == 'a' ? "one\ntwo\n" : NULL;
		sites[i].file = pick(seed, NULL, "a.c", "/src/b.h");
		sites[i].line = (uint32_t)random_below(seed, 3);
		sites[i].inlined = i > 0 || random_below(seed, 8) == 0;
	}
	return builder_location(builder, &location);
}

static void add_random_labels(struct buffer *list, uint64_t *seed)
{
	static const struct label choices[] = {
		{LABEL_KEY_CAPTURE, LABEL_TEXT, ""},
		{LABEL_KEY_CAPTURE, LABEL_TEXT, "select 1"},
		{LABEL_KEY_CAPTURE, LABEL_TEXT, "42"},
		{"field:pid", LABEL_UNSIGNED, .number = 7},
		{"field:comm", LABEL_TEXT, "x=y"},
		{"field:e", LABEL_TEXT, ""},
		{"field:m", LABEL_TEXT, "007"},
		{"field:n", LABEL_UNSIGNED, .number = 0},
		{"field:n", LABEL_UNSIGNED, .number = UINT64_MAX},
		{"field:n", LABEL_SIGNED, .number = (uint64_t)-2},
		{"field:addr", LABEL_ADDRESS, .number = 0xabc},
		{"field:dev", LABEL_DEVICE, .number = 8 << 20 | 1},
	};

	for (uint64_t count = random_below(seed, 3); count; count--)
		label_add(list, &choices[random_below(seed, ARRAY_SIZE(choices))]);
}

static void add_random_sample(struct profile_builder *builder, uint32_t events, uint64_t *seed)
{
	uint32_t stack = EMPTY_STACK, depth = (uint32_t)random_below(seed, 5);
	struct labels labels = {.event = (uint32_t)random_below(seed, events)};
	autobuffer struct buffer list = {0};

	for (uint32_t i = 0; i < depth; i++)
		stack = builder_push_location(builder, stack, random_location(builder, seed));
	labels.pid = (uint32_t)random_below(seed, 3);
	labels.tid = (uint32_t)random_below(seed, 2) * UINT32_MAX;
	labels.cpu = (int32_t)random_below(seed, 3) - 1;
	labels.status = (enum stack_status)random_below(seed, STACK_STATUS_COUNT);
	labels.joined = labels.status == STACK_JOINED ? depth / 2 : 0;
	labels.comm = pick(seed, NULL, "", "worker", "12");
	labels.process = pick(seed, NULL, "server");
	add_random_labels(&list, seed);
	labels.list = label_list_in(&list);

	uint64_t time = random_below(seed, 3 * SECOND), samples = 1 + random_below(seed, 9);

	builder_add(builder, time, stack, builder_labels(builder, &labels), samples,
		    random_below(seed, UINT64_C(1) << 50));
}

static struct profile *random_profile(uint64_t seed)
{
	struct profile *profile = profile_create(&(struct profile_options){0}, NULL);
	struct profile_builder *builder = builder_create(absorb, profile);
	uint32_t events = 1 + (uint32_t)random_below(&seed, 20);

	for (uint32_t i = 0; i < events; i++) {
		autofree char *name = xasprintf("event%u", i);

		builder_event(builder,
			      &(struct event_info){name, (enum event_unit)(i % 4), i, 7 * i});
	}
	*builder_facts(builder) = (struct run_facts){
		seed,	       3 * SECOND,	     3 * SECOND,	{1, 2, 3},
		{900, 200, 7}, .extent = EXTENT_RUN, .title = "a title"};
	for (int i = 0; i < SAMPLES; i++)
		add_random_sample(builder, events, &seed);
	builder_flush(builder);
	builder_destroy(builder);
	return profile;
}

static struct buffer exported(struct profile *profile, enum format format)
{
	struct buffer bytes = {0};
	FILE *out = open_memstream(&bytes.data, &bytes.size);
	cleanup(export_free) struct export_data data =
		export_prepare(profile, &(struct query){.other_events = true}, format);

	assert_ok(export_write(&data, out));
	fclose(out);
	return bytes;
}

static struct profile *read_and_close(struct byte_stream *stream, struct notices *notices)
{
	struct profile *profile = profile_create(&(struct profile_options){0}, NULL);
	struct profile_builder *builder = builder_create(absorb, profile);

	assert_true(pprof_recognise(byte_stream_peek(stream, 8)));
	assert_ok(pprof_read(stream, builder, notices));
	builder_flush(builder);
	builder_destroy(builder);
	byte_stream_close(stream);
	return profile;
}

static struct profile *opened(const struct buffer *bytes, struct notices *notices)
{
	return read_and_close(byte_stream_over("memory", bytes->data, bytes->size), notices);
}

/* Neither the order of the groups nor how samples are split among them changes the sum. */
static void add_to_digest(void *digest, const struct sample_group *group)
{
	struct labels labels = *group->labels;
	uint64_t hash = group->time;
	struct figure digits;

	/* A file keeps a label's value as it is shown, and not its type. */
	for (struct label label; label_next(&labels.list, &label);)
		hash = hash_text(hash_text(hash, label.key), label_format(&label, &digits));
	hash = hash_combine(hash, labels_hash(&labels));

	for (uint32_t i = 0; i < group->frame_count; i++) {
		const struct location_info *location = &group->frames[i].location;

		hash = hash_combine(hash, location_hash(location));
		hash = hash_text(hash, location->sites[0].aliases);
	}
	*(uint64_t *)digest += hash * group->samples + hash_word(hash) * group->weight;
}

static uint64_t digest(struct profile *profile)
{
	uint64_t sum = 0;

	profile_each_sample(profile, &(struct query){.other_events = true}, add_to_digest, &sum);
	return sum;
}

static void assert_same_export(struct profile *a, struct profile *b, enum format format)
{
	autobuffer struct buffer first = exported(a, format), second = exported(b, format);

	assert_string_equal(first.data, second.data);
}

TEST(recording_keeps_everything)
{
	for (uint64_t round = 0; round < ROUNDS; round++) {
		struct profile *profile = random_profile(round << 32);
		autobuffer struct buffer saved = exported(profile, FORMAT_RECORDING);
		struct profile *again = opened(&saved, NULL);

		assert_int_equal(digest(again), digest(profile));
		assert_memory_equal(profile_facts(again), profile_facts(profile),
				    offsetof(struct run_facts, title));
		assert_string_equal(profile_facts(again)->title, profile_facts(profile)->title);
		assert_same_export(profile, again, FORMAT_TEXT);
		assert_same_export(profile, again, FORMAT_SVG);
		profile_destroy(again);
		profile_destroy(profile);
	}
}

TEST(merged_profile_keeps_the_stacks)
{
	for (uint64_t round = 0; round < ROUNDS; round++) {
		struct profile *profile = random_profile(round << 32);
		autobuffer struct buffer saved = exported(profile, FORMAT_PPROF);
		struct profile *again = opened(&saved, NULL);

		assert_int_equal(profile_facts(again)->duration, 0);
		assert_same_export(profile, again, FORMAT_FOLDED);
		profile_destroy(again);
		profile_destroy(profile);
	}
}

TEST(all_before_a_flush_can_be_read)
{
	struct profile *profile = random_profile(1);
	struct notices *notices = notices_create();
	autobuffer struct buffer bytes = {0};
	struct pprof_writer *writer = pprof_writer_create(profile, &(struct pprof_span){0}, false);
	struct gzip_writer *gzip = gzip_writer_create();

	profile_each_sample(profile, &(struct query){.other_events = true}, pprof_writer_add,
			    writer);

	struct pprof_chunk chunk = pprof_writer_take_chunk(writer, 0, false);

	gzip_compress(gzip, &chunk.tables, GZIP_MORE, &bytes);
	gzip_compress(gzip, &chunk.samples, GZIP_FLUSH, &bytes);
	buffer_free(&chunk.tables);
	buffer_free(&chunk.samples);
	gzip_writer_destroy(gzip);
	pprof_writer_destroy(writer);

	struct profile *again = opened(&bytes, notices);

	assert_int_equal(digest(again), digest(profile));
	assert_int_equal(notices_count(notices), 1);
	assert_notice_has(notices, 0, "cut off");
	notices_destroy(notices);
	profile_destroy(again);
	profile_destroy(profile);
}

struct recording {
	struct profile *capped, *complete;
	struct sink *recorder;
};

static void absorb_and_record(void *context, struct batch *batch)
{
	struct recording *recording = context;

	profile_absorb(recording->capped, batch);
	assert_true(recording->recorder->on_batch(recording->recorder, recording->capped));
}

static void run_for_a_while(batch_sink *sink, void *context)
{
	struct profile_builder *builder = builder_create(sink, context);
	uint64_t seed = 0;

	builder_event(builder, &(struct event_info){"cpu"});
	for (uint64_t time = 0; time < 300 * SECOND; time += SECOND) {
		for (int i = 0; i < SAMPLES; i++) {
			struct labels labels = {.tid = (uint32_t)random_below(&seed, 1000)};

			builder_add(builder, time + random_below(&seed, SECOND),
				    builder_push_mark(builder, EMPTY_STACK, "work"),
				    builder_labels(builder, &labels), 1, 1);
		}
		builder_facts(builder)->duration = time + SECOND;
		builder_flush(builder);
	}
	builder_destroy(builder);
}

TEST(recording_keeps_what_the_memory_cap_drops)
{
	char path[] = "/tmp/stacktop-test-XXXXXX";
	autoclose int placeholder = mkstemp(path);
	struct notices *notices = notices_create();
	struct recording recording = {
		.capped = profile_create(&(struct profile_options){.max_memory = 2 * MIB}, NULL),
		.complete = profile_create(&(struct profile_options){0}, NULL),
	};
	struct recorder_options options = {path, .max_backlog = SIZE_MAX};
	struct recorder_totals totals;
	struct byte_stream *saved;

	assert_ok(recorder_create(&options, notices, &recording.recorder));
	run_for_a_while(absorb_and_record, &recording);
	run_for_a_while(absorb, recording.complete);
	recording.recorder->on_end(recording.recorder, recording.capped, false);
	assert_ok(recorder_finish(recording.recorder, &totals));
	free(totals.path);
	assert_ok(byte_stream_open(path, &saved));
	unlink(path);

	struct profile *again = read_and_close(saved, notices);

	assert_int_equal(digest(again), digest(recording.complete));
	assert_int_equal(notices_count(notices), 0);
	notices_destroy(notices);
	profile_destroy(again);
	profile_destroy(recording.capped);
	profile_destroy(recording.complete);
}

/* The stream is locked until the run has ended, so a recorder that blocks would hang here. */
TEST(stalled_output_drops_and_counts)
{
	struct notices *notices = notices_create();
	struct recording recording = {
		.capped = profile_create(&(struct profile_options){.no_history = true}, NULL)};
	FILE *out = tmpfile();
	struct recorder_options options = {"stalled", out, .max_backlog = 1};
	struct recorder_totals totals;

	flockfile(out);
	assert_ok(recorder_create(&options, notices, &recording.recorder));
	run_for_a_while(absorb_and_record, &recording);
	recording.recorder->on_end(recording.recorder, recording.capped, false);
	funlockfile(out);
	assert_ok(recorder_finish(recording.recorder, &totals));
	free(totals.path);

	autobuffer struct buffer bytes = {.size = (size_t)ftello(out)};

	bytes.data = xmalloc(bytes.size);
	assert_int_equal(pread(fileno(out), bytes.data, bytes.size, 0), bytes.size);
	fclose(out);

	struct profile *again = opened(&bytes, notices);

	assert_int_equal(profile_event_samples(again, 0), SAMPLES);
	assert_int_equal(profile_facts(again)->losses[LOSS_QUEUE], 299 * SAMPLES);
	assert_int_equal(notices_count(notices), 2);
	assert_notice_has(notices, 1, "44,850 samples were left out");
	notices_destroy(notices);
	profile_destroy(again);
	profile_destroy(recording.capped);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recording_keeps_everything),
		cmocka_unit_test(merged_profile_keeps_the_stacks),
		cmocka_unit_test(all_before_a_flush_can_be_read),
		cmocka_unit_test(recording_keeps_what_the_memory_cap_drops),
		cmocka_unit_test(stalled_output_drops_and_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
