/* Orders of faults and scans that a real process gives only now and then. */
#include "tests/unit/unit.h"

#include "core/base/clock.h"
#include "core/pipeline/memory/resident_set.h"
#include "core/profile/store/batch.h"

#define PAGE 100
#define SCAN_BEGAN (10 * SECOND)

static void drop_batch(void *context, struct batch *batch)
{
	(void)context;
	batch_destroy(batch);
}

/* A page is touched, a scan does not find it, and the process exits before the next scan. */
static bool counts_after_exit(uint64_t fault_time)
{
	struct profile_builder *builder = builder_create(drop_batch, NULL);
	struct tasks tasks = {0};
	struct rss_context context = {{builder, &tasks}, page_sizes_read()};
	struct resident_set set = {&context, ledger_open_account(), page_scan_create()};
	struct page_scan *scan = page_scan_create();
	struct charge charge = {
		.stack = builder_push_mark(builder, EMPTY_STACK, "[toucher]"),
		.labels = {.event = builder_event(builder, &(struct event_info){"rss", UNIT_BYTES,
										.is_gauge = true}),
			   .comm = "target"},
		.samples = 1,
	};

	touches_add(&set.touches, builder, &(struct fault){PAGE, fault_time, false, charge});
	scan->began = scan->complete_at = SCAN_BEGAN;
	scan->ended = SCAN_BEGAN + 2 * MILLISECOND;
	resident_set_update(&set, scan, 0, NULL);
	assert_int_equal(set.held.groups.count, 0);
	resident_set_charge_unchecked(&set);

	bool counts = set.held.groups.count;

	ledger_end_account(&context.ledger, set.account, 0);
	resident_set_free(&set);
	ledger_close(&context.ledger, true);
	builder_destroy(builder);
	return counts;
}

TEST(a_page_that_is_touched_during_the_last_scan_counts)
{
	assert_true(counts_after_exit(SCAN_BEGAN + MILLISECOND));
}

TEST(a_page_that_is_returned_before_the_last_scan_does_not_count)
{
	assert_false(counts_after_exit(SCAN_BEGAN - MILLISECOND));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_page_that_is_touched_during_the_last_scan_counts),
		cmocka_unit_test(a_page_that_is_returned_before_the_last_scan_does_not_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
