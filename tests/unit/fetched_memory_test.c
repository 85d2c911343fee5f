#include <sys/mman.h>
#include <unistd.h>

#include "core/instant/fetched_memory.h"
#include "tests/unit/unit.h"

static struct fetched_memory memory;

static char *map_pages(size_t count)
{
	char *pages = mmap(NULL, count * (size_t)getpagesize(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(pages != MAP_FAILED);
	return pages;
}

static void begin(used_ranges *ranges)
{
	fetched_memory_begin(&memory, (uint32_t)getpid(), ranges);
}

static const char *find(const char *address, size_t size)
{
	return fetched_memory_find(&memory, (uintptr_t)address, size);
}

static void use(const char *address, size_t size)
{
	fetched_memory_use(&memory, (uintptr_t)address, size);
}

TEST(one_range_serves_a_page_with_the_bytes_of_this_read)
{
	autovec used_ranges ranges = {0};
	char *page = map_pages(1);

	begin(&ranges);
	use(page + 100, 8);
	use(page + 900, 8);
	assert_null(find(page + 100, 8));
	memcpy(page + 500, "between", 8);
	begin(&ranges);
	assert_int_equal(ranges.count, 1);

	/* What this read goes on to use has not been fetched. */
	use(page + 50, 8);
	use(page + 950, 8);
	assert_string_equal(find(page + 500, 8), "between");
	assert_null(find(page + 99, 8));
	assert_null(find(page + 901, 8));
}

TEST(a_range_is_fetched_while_it_is_often_used_and_then_forgotten)
{
	autovec used_ranges ranges = {0};
	char *page = map_pages(1);

	for (int read = 0; read < 16; read++) {
		begin(&ranges);
		if (read > 6)
			assert_non_null(find(page, 8));
		if (read % 2)
			use(page, 8);
	}
	for (int read = 0; read < 9; read++) {
		begin(&ranges);
		if (read > 3)
			assert_null(find(page, 8));
	}
	assert_int_equal(ranges.count, 0);
}

TEST(an_unmapped_range_does_not_keep_the_later_ones_from_being_fetched)
{
	autovec used_ranges ranges = {0};
	char *first = map_pages(2), *second = first + getpagesize();

	for (int read = 0; read < 8; read++) {
		begin(&ranges);
		use(first, 8);
		use(second, 8);
	}
	munmap(first, (size_t)getpagesize());
	begin(&ranges);
	assert_null(find(first, 8));
	assert_null(find(second, 8));
	begin(&ranges);
	assert_non_null(find(second, 8));
}

TEST(another_threads_bytes_are_not_used)
{
	autovec used_ranges ours = {0};
	autovec used_ranges theirs = {0};
	char *page = map_pages(1);

	begin(&theirs);
	use(page, 8);
	begin(&theirs);
	begin(&ours);
	use(page, 8);
	assert_null(find(page, 8));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_range_serves_a_page_with_the_bytes_of_this_read),
		cmocka_unit_test(a_range_is_fetched_while_it_is_often_used_and_then_forgotten),
		cmocka_unit_test(an_unmapped_range_does_not_keep_the_later_ones_from_being_fetched),
		cmocka_unit_test(another_threads_bytes_are_not_used),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
