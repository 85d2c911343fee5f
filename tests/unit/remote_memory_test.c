#include "core/base/remote_memory.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "tests/unit/unit.h"

/* A child with one page of 'c's, which is zeros in this process, and a hole after it. */
static pid_t child;
static char *page;
static size_t page_size;

static int start_child(void **state __attribute__((unused)))
{
	int ends[2];
	char byte = 0;

	page_size = (size_t)getpagesize();
	page = mmap(NULL, 2 * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	require(page != MAP_FAILED && pipe(ends) == 0);
	child = fork();
	require(child >= 0);
	if (child == 0) {
		memset(page, 'c', page_size);
		munmap(page + page_size, page_size);
		if (write(ends[1], &byte, 1) == 1)
			pause();
		_exit(0);
	}
	close(ends[1]);
	require(read(ends[0], &byte, 1) == 1);
	return close(ends[0]);
}

static int end_child(void **state __attribute__((unused)))
{
	if (child) {
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
	child = 0;
	return 0;
}

TEST(a_mapped_range_is_read_whole)
{
	char bytes[8] = "";

	assert_int_equal(remote_read(child, (uintptr_t)page + 1, bytes, 7), 7);
	assert_string_equal(bytes, "ccccccc");
}

TEST(a_read_stops_at_an_unmapped_page)
{
	char bytes[8] = "";

	assert_int_equal(remote_read(child, (uintptr_t)page + page_size - 3, bytes, 7), 3);
	assert_string_equal(bytes, "ccc");
	assert_int_equal(remote_read(child, (uintptr_t)page + page_size, bytes, 7), -1);
	assert_int_equal(errno, EFAULT);
	assert_false(remote_read_is_denied(EFAULT));
}

TEST(a_process_that_is_gone_is_not_a_denial)
{
	pid_t gone = child;
	char byte;

	end_child(NULL);
	assert_int_equal(remote_read(gone, (uintptr_t)page, &byte, 1), -1);
	assert_int_equal(errno, ESRCH);
	assert_false(remote_read_is_denied(ESRCH));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_mapped_range_is_read_whole),
		cmocka_unit_test(a_read_stops_at_an_unmapped_page),
		cmocka_unit_test(a_process_that_is_gone_is_not_a_denial),
	};

	return cmocka_run_group_tests(tests, start_child, end_child);
}
