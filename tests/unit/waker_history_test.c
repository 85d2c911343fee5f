#include "tests/unit/unit.h"

#include "core/base/clock.h"
#include "core/model/wait.h"
#include "core/pipeline/waits/waker_history.h"

static void drop_batch(void *context, struct batch *batch)
{
	(void)context;
	batch_destroy(batch);
}

static struct waker *make_waker(struct profile_builder *builder, uint32_t tid)
{
	struct waker *waker = waker_ref(xnew(struct waker));

	waker->builder = builder;
	waker->tid = tid;
	waker->frames =
		builder_hold_stack(builder, builder_push_mark(builder, EMPTY_STACK, "[woken]"));
	return waker;
}

static void assert_span(const waker_spans *spans, size_t at, uint64_t from, uint64_t to,
			uint32_t tid)
{
	require(at < spans->count);
	assert_int_equal(spans->items[at].from, from);
	assert_int_equal(spans->items[at].to, to);
	assert_int_equal(spans->items[at].waker->tid, tid);
}

TEST(a_wait_is_divided_as_the_history_says_and_the_rest_goes_to_its_waker)
{
	struct profile_builder *builder = builder_create(drop_batch, NULL);
	struct waker *holder = make_waker(builder, 1), *other = make_waker(builder, 2),
		     *last = make_waker(builder, 3);
	waker_spans history = {0}, parts = {0};

	waker_spans_add(&history, (struct waker_span){0, 5, other});
	waker_spans_add(&history, (struct waker_span){5, 20, holder});
	waker_spans_add(&history, (struct waker_span){10, 30, holder});
	waker_spans_add(&history, (struct waker_span){40, 50, other});
	assert_int_equal(history.count, 3);

	/* The marks of held stacks outlast a renewal, so equal wakers stay equal. */
	builder_renew(builder);
	waker_spans_divide(&history, (struct waker_span){8, 60, last}, &parts);
	assert_int_equal(parts.count, 4);
	assert_span(&parts, 0, 8, 30, 1);
	assert_span(&parts, 1, 30, 40, 3);
	assert_span(&parts, 2, 40, 50, 2);
	assert_span(&parts, 3, 50, 60, 3);
	assert_int_equal(builder_held_stack(builder, holder->frames),
			 builder_push_mark(builder, EMPTY_STACK, "[woken]"));

	waker_spans_trim(&history, 1);
	assert_span(&history, 0, 40, 50, 2);
	waker_spans_free(&history);
	waker_spans_free(&parts);
	assert_int_equal(holder->references + other->references + last->references, 3);
	waker_unref(holder);
	waker_unref(other);
	waker_unref(last);
	builder_destroy(builder);
}

TEST(a_rounded_duration_is_close_and_stays_as_it_is)
{
	uint64_t previous = 0, distinct = 0;

	for (uint64_t length = 1; length < 100 * SECOND; length += length / 997 + 1) {
		uint64_t rounded = round_duration(length),
			 error = MAX(rounded, length) - MIN(rounded, length);

		assert_true(error <= length / (length < 100 * MILLISECOND ? 20 : 200));
		assert_true(rounded >= previous);
		assert_int_equal(round_duration(rounded), rounded);
		distinct += rounded != previous && rounded >= MICROSECOND && rounded < MILLISECOND;
		previous = rounded;
	}
	assert_int_equal(distinct, 3 * 35);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_wait_is_divided_as_the_history_says_and_the_rest_goes_to_its_waker),
		cmocka_unit_test(a_rounded_duration_is_close_and_stays_as_it_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
