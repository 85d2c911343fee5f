#include "core/base/text.h"
#include "core/profile/query/branch.h"
#include "core/profile/query/processes/thread_weights.h"
#include "core/profile/query/visit.h"
#include "core/profile/store/profile.h"
#include "core/profile/store/reclaim.h"
#include "tests/unit/unit.h"

struct fixture {
	struct profile *profile;
	struct profile_builder *builder;
	struct snapshot *snapshot;
};

static void absorb(void *profile, struct batch *batch)
{
	profile_absorb(profile, batch);
}

static struct fixture fixture_create(size_t max_memory)
{
	struct fixture fixture = {profile_create(&(struct profile_options){max_memory}, NULL)};

	fixture.builder = builder_create(absorb, fixture.profile);
	builder_event(fixture.builder, &(struct event_info){"cpu"});
	return fixture;
}

static void fixture_destroy(struct fixture *fixture)
{
	snapshot_destroy(fixture->snapshot);
	builder_destroy(fixture->builder);
	profile_destroy(fixture->profile);
}

#define FIXTURE(max_memory)                                                                        \
	cleanup(fixture_destroy) struct fixture fixture = fixture_create(max_memory)

/* Each letter is a function: a small one in "app", a capital in libc. */
static void add(struct fixture *fixture, double seconds, uint32_t pid, const char *letters,
		uint64_t samples)
{
	struct run_facts *facts = builder_facts(fixture->builder);
	struct labels labels = {.pid = pid, .tid = pid, .comm = pid % 2 ? "odd" : "even"};
	uint64_t time = (uint64_t)(seconds * 1e9);
	uint32_t stack = EMPTY_STACK;

	for (; *letters; letters++) {
		struct site_info site = {.name = (char[]){*letters, '\0'}};
		struct location_info location = {.sites = &site, .site_count = 1};

		location.library.name = *letters >= 'a' ? "app" : "libc.so.6";
		stack = builder_push_location(fixture->builder, stack,
					      builder_location(fixture->builder, &location));
	}
	builder_add(fixture->builder, time, stack, builder_labels(fixture->builder, &labels),
		    samples, samples);
	facts->duration = MAX(facts->duration, time + SLICE_LENGTH);
}

static const struct snapshot *run_query(struct fixture *fixture, struct query query)
{
	builder_flush(fixture->builder);
	snapshot_destroy(fixture->snapshot);
	return fixture->snapshot = profile_snapshot(fixture->profile, &query);
}

static const struct function *function(const struct fixture *fixture, const char *name)
{
	static const struct function absent;

	vec_each(found, &fixture->snapshot->functions)
		if (strcmp(found->name, name) == 0)
			return found;
	return &absent;
}

static void assert_relatives(struct fixture *fixture, const char *name, enum direction direction,
			     const char *expected)
{
	struct branch *root = branch_create(fixture->snapshot, function(fixture, name), direction);
	autobuffer struct buffer text = {0};
	size_t count;
	struct branch *children = branch_children(root, &count);

	for (size_t i = 0; i < count; i++)
		buffer_printf(&text, "%s=%d ", children[i].function->name,
			      (int)children[i].total[0]);
	assert_string_equal(buffer_text(&text), expected);
	branch_destroy(root);
}

TEST(recursion_counts_once)
{
	FIXTURE(0);

	add(&fixture, 0, 1, "mrrrx", 5);
	add(&fixture, 0, 1, "mr", 2);
	run_query(&fixture, (struct query){0});
	assert_int_equal(function(&fixture, "r")->total[0], 7);
	assert_int_equal(function(&fixture, "r")->self[0], 2);
	assert_relatives(&fixture, "r", TO_CALLERS, "r=5 m=2 ");
	assert_relatives(&fixture, "r", TO_CALLEES, "r=5 ");

	run_query(&fixture, (struct query){.folding.collapse_recursion = true});
	assert_relatives(&fixture, "r", TO_CALLERS, "m=7 ");
	assert_relatives(&fixture, "r", TO_CALLEES, "x=5 ");
}

/* `frames` is words: each is a frame, whose letters after the first are inlined functions. */
static void add_inlined(struct fixture *fixture, const char *frames)
{
	uint32_t stack = EMPTY_STACK;

	for (; *frames; frames += *frames == ' ') {
		char names[16][2] = {0};
		struct site_info sites[16];
		struct location_info location = {.library.name = "app", .sites = sites};

		for (uint32_t i = 0; *frames && *frames != ' '; location.site_count = ++i) {
			names[i][0] = *frames++;
			sites[i] = (struct site_info){.name = names[i], .inlined = i > 0};
		}
		stack = builder_push_location(fixture->builder, stack,
					      builder_location(fixture->builder, &location));
	}
	builder_add(fixture->builder, 0, stack,
		    builder_labels(fixture->builder, &(struct labels){0}), 1, 1);
	builder_facts(fixture->builder)->duration = SLICE_LENGTH;
}

static void spell_frames(void *text, const struct sample_group *group)
{
	for (uint32_t i = 0; i < group->frame_count; i++) {
		const struct location_info *location = &group->frames[i].location;

		assert_int_equal(group->frames[i].key, location_hash(location));
		buffer_add_text(text, i ? " " : "");
		for (uint32_t site = 0; site < location->site_count; site++)
			buffer_add_text(text, location->sites[site].name);
	}
}

static void assert_collapses(const char *frames, const char *expected)
{
	FIXTURE(0);
	struct query query = {.folding.collapse_recursion = true, .by = BY_NOTHING};
	autobuffer struct buffer visited = {0};
	uint32_t node = ROOT_NODE;

	add_inlined(&fixture, frames);

	const struct snapshot *snapshot = run_query(&fixture, query);

	profile_each_sample(fixture.profile, &query, spell_frames, &visited);
	assert_string_equal(buffer_text(&visited), expected);
	for (; *expected; expected++) {
		if (*expected == ' ')
			continue;
		node = snapshot->nodes.items[node].first_child;
		assert_int_equal(node_function(snapshot, node)->name[0], *expected);
	}
	assert_int_equal(node_self(snapshot, node, 0), 1);
}

TEST(a_snapshot_and_a_visit_collapse_recursion_alike)
{
	assert_collapses("m ab c", "m ab c");
	assert_collapses("m r r r x", "m r x");
	assert_collapses("r r", "r");
	assert_collapses("m a b a b x", "m a b x");
	assert_collapses("m a b c a x", "m a x");
	assert_collapses("m rrr x", "m r x");
	assert_collapses("m ab ab x", "m ab x");
	assert_collapses("m abcb x", "m a b x");
	assert_collapses("m abc d b x", "m a b x");
	assert_collapses("m a b cad x", "m ad x");
}

TEST(a_function_is_gone_once_the_window_has_passed_it)
{
	FIXTURE(0);

	add(&fixture, 1, 1, "ma", 3);
	add(&fixture, 10.9, 1, "mb", 4);
	assert_int_equal(run_query(&fixture, (struct query){.window.length = 10 * SECOND})
				 ->columns[0]
				 .weight,
			 7);
	add(&fixture, 11.05, 1, "mb", 1);
	assert_int_equal(run_query(&fixture, (struct query){.window.length = 10 * SECOND})
				 ->columns[0]
				 .weight,
			 5);
	assert_null(function(&fixture, "a")->name);
	assert_int_equal(
		run_query(&fixture, (struct query){.window.to = 2 * SECOND})->columns[0].weight, 3);
}

TEST(filters_apply_to_what_was_already_sampled)
{
	FIXTURE(0);
	char libc[] = "libc", even[] = "even", b[] = "^b$", nothing[] = "nothing";

	add(&fixture, 0, 1, "maW", 1);
	add(&fixture, 0, 2, "mbQc", 2);
	add(&fixture, 0, 2, "ma", 4);
	assert_int_equal(run_query(&fixture, (struct query){.dso = libc})->columns[0].weight, 3);
	assert_true(function(&fixture, "Q")->listed);
	assert_false(function(&fixture, "m")->listed);
	assert_int_equal(run_query(&fixture, (struct query){.comm = even})->columns[0].weight, 6);
	assert_int_equal(fixture.snapshot->threads.count, 2);
	assert_int_equal(run_query(&fixture, (struct query){.focus = b})->columns[0].weight, 2);
	assert_int_equal(run_query(&fixture, (struct query){.focus = nothing})->columns[0].weight,
			 0);
	assert_int_equal(fixture.snapshot->unfiltered_samples, 7);
}

TEST(folding_moves_time_to_the_caller_and_keeps_a_last_frame)
{
	FIXTURE(0);

	add(&fixture, 0, 1, "SmaWX", 1);
	add(&fixture, 0, 1, "SmaQc", 2);
	add(&fixture, 0, 1, "SE", 4);
	run_query(&fixture, (struct query){.folding.own_code = true});
	assert_int_equal(function(&fixture, "a")->self[0], 1);
	assert_relatives(&fixture, "c", TO_CALLERS, "a=2 ");
	assert_int_equal(function(&fixture, "E")->self[0], 4);
}

TEST(a_baseline_keeps_functions_that_have_vanished)
{
	FIXTURE(0);

	add(&fixture, 0, 1, "ma", 3);
	builder_flush(fixture.builder);
	profile_take_baseline(fixture.profile, &(struct time_window){0}, 0);
	profile_clear(fixture.profile);
	add(&fixture, 1, 1, "mb", 5);
	assert_int_equal(snapshot_baseline(run_query(&fixture, (struct query){.compare = true})),
			 1);
	assert_int_equal(function(&fixture, "a")->self[0], 0);
	assert_int_equal(function(&fixture, "a")->self[1], 3);
	assert_int_equal(function(&fixture, "m")->total[0], 5);
}

static void random_letters(uint64_t *seed, uint64_t alphabet, char letters[16])
{
	size_t depth = 1 + random_below(seed, 15);

	letters[depth] = '\0';
	while (depth--)
		letters[depth] =
			(char)((random_below(seed, 2) ? 'a' : 'A') + random_below(seed, alphabet));
}

static void assert_children_sum(struct branch *branch, enum direction direction)
{
	size_t count;
	struct branch *children = branch_children(branch, &count);
	uint64_t sum = direction == TO_CALLEES ? branch->self[0] : 0;

	for (size_t i = 0; i < count; i++) {
		sum += children[i].total[0];
		assert_children_sum(&children[i], direction);
	}
	if (count || direction == TO_CALLEES)
		assert_int_equal(sum, branch->total[0]);
}

TEST(children_sum_to_their_parent_in_random_profiles)
{
	FIXTURE(0);
	uint64_t seed = 3, totals[128] = {0};
	char letters[16];

	for (int i = 0; i < 2000; i++) {
		random_letters(&seed, 3, letters);
		add(&fixture, i / 100.0, 1 + random_below(&seed, 4), letters, 1);
		for (int letter = 'A'; letter <= 'z'; letter++)
			totals[letter] += strchr(letters, letter) != NULL;
	}
	run_query(&fixture, (struct query){0});
	assert_int_equal(node_total(fixture.snapshot, ROOT_NODE, 0), 2000);
	vec_each(found, &fixture.snapshot->functions) {
		for (enum direction way = TO_CALLERS; way <= TO_CALLEES && found->listed; way++) {
			struct branch *root = branch_create(fixture.snapshot, found, way);

			assert_int_equal(found->total[0], totals[(int)found->name[0]]);
			assert_int_equal(root->total[0], found->total[0]);
			assert_children_sum(root, way);
			branch_destroy(root);
		}
	}
}

static void assert_same_tree(const struct snapshot *a, const struct snapshot *b)
{
	assert_int_equal(a->nodes.count, b->nodes.count);
	assert_memory_equal(a->nodes.items, b->nodes.items, a->nodes.count * sizeof(struct node));
	assert_memory_equal(a->selves.items, b->selves.items, a->selves.count * sizeof(uint64_t));
	for (size_t i = 0; i < a->functions.count; i++)
		assert_int_equal(a->functions.items[i].id, b->functions.items[i].id);
}

static void add_random_stacks(struct fixture *fixture)
{
	uint64_t seed = 11;
	char letters[16];

	for (int i = 0; i < 200; i++) {
		random_letters(&seed, 26, letters);
		letters[MIN(strlen(letters), 4)] = '\0';
		add(fixture, 0, 1, letters, 1);
	}
}

TEST(hiding_and_showing_functions_leaves_no_trace)
{
	FIXTURE(0);
	uint64_t seed = 13;
	function_id ids[26], hidden[3];

	add_random_stacks(&fixture);
	run_query(&fixture, (struct query){0});
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		ids[i] = function(&fixture, (char[]){(char)('a' + i), '\0'})->id;
	for (int round = 0; round < 60; round++) {
		cleanup(fixture_destroy) struct fixture fresh = fixture_create(0);
		struct query query = {.folding = {.hidden = {hidden, random_below(&seed, 4)},
						  .collapse_recursion = round >= 30}};

		for (size_t i = 0; i < query.folding.hidden.count; i++)
			hidden[i] = ids[random_below(&seed, ARRAY_SIZE(ids))];
		add_random_stacks(&fresh);
		assert_same_tree(run_query(&fixture, query), run_query(&fresh, query));
	}
}

/* A call of "f" from a line of "m". */
static void add_call_at(struct fixture *fixture, uint32_t line, uint64_t offset)
{
	struct profile_builder *builder = fixture->builder;
	struct site_info sites[] = {{.name = "m", .line = line}, {.name = "f"}};
	uint32_t stack = EMPTY_STACK;

	for (size_t i = 0; i < ARRAY_SIZE(sites); i++) {
		struct location_info location = {.library.name = "app",
						 .offset = offset,
						 .sites = &sites[i],
						 .site_count = 1};

		stack = builder_push_location(builder, stack, builder_location(builder, &location));
	}
	builder_add(builder, 0, stack, builder_labels(builder, &(struct labels){0}), 1, 1);
	builder_facts(builder)->duration = SLICE_LENGTH;
}

TEST(each_of_many_siblings_has_one_node)
{
	FIXTURE(0);

	for (uint32_t i = 0; i < 3000; i++)
		add_call_at(&fixture, 1 + i % 1000, i);
	run_query(&fixture, (struct query){.by = BY_NOTHING, .folding.by_line = true});
	assert_int_equal(fixture.snapshot->nodes.count, 1 + 2 * 1000);
	for (uint32_t node = 1; node < fixture.snapshot->nodes.count; node++)
		assert_int_equal(node_total(fixture.snapshot, node, 0), 3);
	assert_int_equal(run_query(&fixture, (struct query){.by = BY_NOTHING})->nodes.count, 3);
}

TEST(the_first_lines_of_a_profile_split_its_nodes)
{
	FIXTURE(0);
	struct query query = {.by = BY_NOTHING, .folding.by_line = true};

	add_call_at(&fixture, 0, 0);
	assert_int_equal(run_query(&fixture, query)->nodes.count, 3);
	add_call_at(&fixture, 7, 1);
	assert_int_equal(run_query(&fixture, query)->nodes.count, 5);
}

TEST(relatives_of_equal_weight_are_in_order_of_name)
{
	FIXTURE(0);

	add(&fixture, 0, 1, "cx", 2);
	add(&fixture, 0, 1, "ax", 2);
	add(&fixture, 0, 1, "mdx", 1);
	add(&fixture, 0, 1, "bx", 2);
	add(&fixture, 0, 1, "ndx", 2);
	run_query(&fixture, (struct query){0});
	assert_relatives(&fixture, "x", TO_CALLERS, "d=3 a=2 b=2 c=2 ");
	assert_relatives(&fixture, "x", TO_CALLEES, "");
}

TEST(a_node_divides_its_weight_among_its_threads)
{
	FIXTURE(0);
	uint64_t seed = 7, weights[128][4] = {0};

	/* "a" has one thread, "b" two, and so on. */
	for (int i = 0; i < 200; i++) {
		char letter = (char)('a' + random_below(&seed, 4));
		uint32_t thread = (uint32_t)random_below(&seed, letter - 'a' + 1);

		add(&fixture, i / 10.0, 1 + thread, (char[]){'m', letter, '\0'}, 1 + thread * 5);
		weights[(int)letter][thread] += 1 + thread * 5;
	}

	const struct snapshot *snapshot =
		run_query(&fixture, (struct query){.by = BY_NOTHING, .thread_weights = true});

	for (uint32_t node = 1; node < snapshot->nodes.count; node++) {
		uint64_t found[4] = {0};

		each_thread_weight(part, snapshot, node)
			found[snapshot->threads.items[part.thread].pid - 1] += part.weight;
		assert_memory_equal(found, weights[(int)node_function(snapshot, node)->name[0]],
				    sizeof(found));
	}
}

static void add_with_status(struct fixture *fixture, const char *name, enum stack_status status,
			    uint64_t weight)
{
	struct profile_builder *builder = fixture->builder;

	builder_add(builder, 0, builder_push_mark(builder, EMPTY_STACK, name),
		    builder_labels(builder, &(struct labels){.status = status}), 1, weight);
	builder_facts(builder)->duration = SLICE_LENGTH;
}

TEST(the_heaviest_backtraces_are_the_first_of_them_all)
{
	FIXTURE(0);
	uint64_t seed = 17, sum = 0, listed = 0;

	for (int i = 0; i < 600; i++) {
		autofree char *name = xasprintf("f%d", (int)random_below(&seed, 200));
		uint64_t weight = 1 + random_below(&seed, 2);

		add_with_status(&fixture, name, random_below(&seed, 2) ? STACK_JOINED : STACK_WHOLE,
				weight);
		sum += weight;
	}
	builder_flush(fixture.builder);

	struct snapshot *all =
		profile_snapshot(fixture.profile, &(struct query){.backtraces = SIZE_MAX});

	vec_each(backtrace, &all->backtraces)
		listed += backtrace->weight;
	assert_int_equal(listed, sum);
	for (size_t wanted = 1; wanted < 100; wanted += 7) {
		const struct snapshot *few =
			run_query(&fixture, (struct query){.backtraces = wanted});

		assert_int_equal(few->backtraces.count, wanted);
		for (size_t i = 0; i < wanted; i++) {
			const struct backtrace *expected = &all->backtraces.items[i];

			assert_int_equal(few->backtraces.items[i].leaf, expected->leaf);
			assert_int_equal(few->backtraces.items[i].status, expected->status);
		}
	}
	snapshot_destroy(all);
}

TEST(under_a_memory_cap_totals_and_recent_detail_survive)
{
	FIXTURE(4 * MIB);
	uint64_t seed = 5;
	char letters[16];

	for (int second = 0; second < 1000; second++) {
		for (int i = 0; i < 40; i++) {
			random_letters(&seed, 26, letters);
			add(&fixture, second, (uint32_t)(second * 40 + i), letters, 1);
		}
		add(&fixture, second, 1, "hot", 10);
		builder_renew(fixture.builder);
		require(profile_bytes(fixture.profile) < 4 * MIB);
	}
	assert_int_equal(run_query(&fixture, (struct query){0})->columns[0].weight, 50000);
	assert_true(function(&fixture, "t")->self[0] >= 10000);
	assert_int_equal(
		run_query(&fixture, (struct query){.window.from = 998 * SECOND})->threads.count,
		81);
}

TEST(a_stack_with_too_many_entries_is_merged_alone)
{
	FIXTURE(MIB);

	builder_event(fixture.builder, &(struct event_info){"off-cpu", .unit = UNIT_WAIT_TIME});
	for (int second = 0; second < 200; second++) {
		for (int i = 0; i < 40; i++) {
			autofree char *comm = xasprintf("thread %d", second * 40 + i);
			struct labels labels = {.event = 1, .comm = comm};

			builder_add(fixture.builder, (uint64_t)second * SECOND, EMPTY_STACK,
				    builder_labels(fixture.builder, &labels), 1, MILLISECOND);
		}
		add(&fixture, second, 1, "k", 1);
		builder_renew(fixture.builder);
	}
	run_query(&fixture, (struct query){.other_events = true});
	assert_true(function(&fixture, MERGED_MARK)->self[1] > 0);
	assert_int_equal(function(&fixture, "k")->self[0], 200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recursion_counts_once),
		cmocka_unit_test(a_snapshot_and_a_visit_collapse_recursion_alike),
		cmocka_unit_test(a_function_is_gone_once_the_window_has_passed_it),
		cmocka_unit_test(filters_apply_to_what_was_already_sampled),
		cmocka_unit_test(folding_moves_time_to_the_caller_and_keeps_a_last_frame),
		cmocka_unit_test(a_baseline_keeps_functions_that_have_vanished),
		cmocka_unit_test(children_sum_to_their_parent_in_random_profiles),
		cmocka_unit_test(hiding_and_showing_functions_leaves_no_trace),
		cmocka_unit_test(each_of_many_siblings_has_one_node),
		cmocka_unit_test(the_first_lines_of_a_profile_split_its_nodes),
		cmocka_unit_test(relatives_of_equal_weight_are_in_order_of_name),
		cmocka_unit_test(a_node_divides_its_weight_among_its_threads),
		cmocka_unit_test(the_heaviest_backtraces_are_the_first_of_them_all),
		cmocka_unit_test(under_a_memory_cap_totals_and_recent_detail_survive),
		cmocka_unit_test(a_stack_with_too_many_entries_is_merged_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
