/* The parts of the push sink whose limits a run would take too long, or a cgroup, to reach. */
#include "core/format/pprof/pprof.h"
#include "core/format/pprof/protobuf.h"
#include "core/pipeline/sinks/push/push_profile.h"
#include "core/pipeline/sinks/push/push_services.h"
#include "tests/unit/unit.h"

#define MINUTE (60 * SECOND)

static void check_service(struct identity identity, const char *process, const char *expected)
{
	cleanup(push_services_free) struct push_services services = {0};
	autobuffer struct buffer name = {0};
	struct labels labels = {.pid = 7, .comm = "thread", .process = process};

	assert_true(push_service_of(&services, &labels, &identity, 0, &name));
	assert_string_equal(name.data, expected);
}

static void check_unit(const char *unit, const char *expected)
{
	check_service((struct identity){.unit = unit}, "app", expected);
}

TEST(a_service_has_a_name_that_lasts)
{
	check_service((struct identity){.container = "lxc:db", .unit = "a.service"}, "app",
		      "lxc:db");
	check_service((struct identity){.cmdline = ""}, "ksoftirqd/3", "kernel");
	check_unit(NULL, "app");
	check_unit("nginx.service", "nginx.service");
	check_unit("postgresql@15-main.service", "postgresql@15-main.service");
	check_unit("worker@feed.service", "worker@feed.service");
	check_unit("sshd@7-10.0.0.1:22-10.0.0.2:5000.service", "sshd@.service");
	check_unit("session-42.scope", "app");
	check_unit("run-u17.service", "app");
}

static bool has_place(struct push_services *services, int number, const char *unit, uint64_t now)
{
	autofree char *process = xasprintf("program-%d", number);
	autobuffer struct buffer name = {0};

	return push_service_of(services, &(struct labels){.pid = 7, .comm = process},
			       &(struct identity){.unit = unit}, now, &name);
}

TEST(programs_leave_room_for_units_and_give_up_their_places_when_idle)
{
	cleanup(push_services_free) struct push_services services = {0};

	for (int i = 0; i < PUSH_PROGRAMS_MAX; i++)
		assert_true(has_place(&services, i, NULL, 0));
	assert_true(has_place(&services, -1, "late.service", 0));
	push_services_expire(&services, 9 * MINUTE);
	assert_true(has_place(&services, 0, NULL, 9 * MINUTE));
	assert_false(has_place(&services, -1, NULL, 9 * MINUTE));
	push_services_expire(&services, 11 * MINUTE);
	assert_int_equal(services.programs.count, 1);
	assert_true(has_place(&services, -1, NULL, 11 * MINUTE));
}

TEST(no_two_events_have_one_type)
{
	static const struct event_info events[] = {
		{"cpu-clock:u", UNIT_CPU_TIME},
		{"cpu-clock:k", UNIT_CPU_TIME},
		{"a:b"},
		{"a-b"},
		{"9p:é"},
	};
	static const char *const expected[] = {"cpu", "cpu_clock_k", "a_b", "a_b_2", "_9p___"};
	cleanup(push_types_free) struct push_types types = {0};

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		push_types_add(&types, &events[i]);
		assert_string_equal(types.by_event.items[i].sample_type, expected[i]);
	}
}

/* Adds a stack of one frame, which needs no profile. */
static void add_stack(struct push_interval *interval, const char *name, uint64_t weight)
{
	struct site_info site = {name};
	struct push_frame mark = push_mark(&site);
	struct sample_group group = {.labels = &(struct labels){.comm = "app"},
				     .samples = 1,
				     .weight = weight,
				     .frames = &(struct sampled_frame){mark.location, mark.key},
				     .frame_count = 1};
	struct push_type type = {"a", "a", "a", "count"};

	push_interval_add(interval, push_interval_series(interval, "app", 0, &type), NULL, &group,
			  (struct push_texts){0});
}

static uint64_t total_weight(const struct buffer *bytes)
{
	struct reader profile = reader_over(bytes->data, bytes->size);
	autovec number_list values = {0};
	uint64_t total = 0;

	for (struct protobuf_field sample, part; protobuf_next(&profile, &sample);)
		while (sample.number == PROFILE_SAMPLE && protobuf_next(&sample.bytes, &part))
			if (part.number == SAMPLE_VALUE)
				assert_true(protobuf_read_repeated(&part, &values));
	vec_each(value, &values)
		total += *value;
	return total;
}

TEST(long_names_are_trimmed_to_the_size_limit_with_the_total_kept)
{
	cleanup(push_interval_free) struct push_interval interval = {0};

	for (int i = 1; i <= 1000; i++) {
		autofree char *name = xasprintf("%03000d.", i);

		add_stack(&interval, name, (uint64_t)i);
	}

	struct push_profile profile = push_profile_encode(&interval, interval.series.items);
	autobuffer struct buffer bytes = profile.bytes;

	assert_in_range(bytes.size, PUSH_BYTES_MAX * 9 / 10, PUSH_BYTES_MAX);
	assert_int_equal(total_weight(&bytes), 1000 * 1001 / 2);
	assert_in_range(profile.samples_merged, 400, 800);
	assert_non_null(memmem(bytes.data, bytes.size, "01000.", 6));
	assert_null(memmem(bytes.data, bytes.size, "00001.", 6));
}

TEST(a_wakers_captured_text_is_left_out)
{
	cleanup(push_interval_free) struct push_interval interval = {0};

	add_stack(&interval, CAPTURE_PREFIX "secret]", 5);

	autobuffer struct buffer bytes =
		push_profile_encode(&interval, interval.series.items).bytes;

	assert_null(memmem(bytes.data, bytes.size, "secret", 6));
	assert_int_equal(total_weight(&bytes), 5);
}

static struct push_reply post(void *context, const struct buffer *body, const atomic_bool *cancel)
{
	bool *has_deferred = context;

	(void)cancel;
	if (!same_text(body->data, "stuck"))
		return (struct push_reply){PUSH_DELIVERED};

	/* The second time, it asks for a pause that outlasts the test. */
	uint64_t pause = *has_deferred ? MINUTE : 0;

	*has_deferred = true;
	return (struct push_reply){PUSH_DEFERRED, pause};
}

static void add_request(struct push_queue *queue, const char *body, uint64_t age, uint64_t samples)
{
	struct push_request request = {.time = clock_read(CLOCK_REALTIME) - age, {1, samples}};

	buffer_add_text(&request.body, body);
	push_queue_add(queue, &request);
}

TEST(neither_an_old_request_nor_one_that_is_never_taken_blocks_the_rest)
{
	bool has_deferred = false;
	struct push_queue_options options = {"", MIB, post, &has_deferred};
	struct push_queue *queue;

	assert_ok(push_queue_create(&options, NULL, &queue));
	add_request(queue, "old", 56 * MINUTE, 1);
	add_request(queue, "stuck", 50 * MINUTE, 10);
	add_request(queue, "fine", 40 * MINUTE, 100);
	push_queue_close(queue);
	while (!push_queue_wait(queue, SECOND))
		continue;

	struct push_totals totals = push_queue_finish(queue);

	assert_int_equal(totals.delivered.samples, 100);
	assert_int_equal(totals.dropped.samples, 11);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_service_has_a_name_that_lasts),
		cmocka_unit_test(programs_leave_room_for_units_and_give_up_their_places_when_idle),
		cmocka_unit_test(no_two_events_have_one_type),
		cmocka_unit_test(long_names_are_trimmed_to_the_size_limit_with_the_total_kept),
		cmocka_unit_test(a_wakers_captured_text_is_left_out),
		cmocka_unit_test(
			neither_an_old_request_nor_one_that_is_never_taken_blocks_the_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
