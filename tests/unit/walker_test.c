/* Walks copies of this program's own stack, whose return addresses each function notes down. */
#include <alloca.h>
#include <sys/uio.h>

#include "tests/unit/own_code.h"
#include "tests/unit/unit.h"
#include "tests/workloads/workload.h"
#include "unwind/arch/code.h"
#include "unwind/unwinder.h"

#define LEVELS 3

static struct {
	struct dso_cache *cache;
	struct unwinder *unwinder;
	struct unwind_thread *memory;
	struct unwind_sample sample;
	struct user_regs regs;
	uint64_t returns[LEVELS]; /* innermost first */
	uint8_t copy[32 * KIB];
} the;

#define NOTE_RETURN(level)                                                                         \
	(the.returns[level] = arch_strip_return_address((uintptr_t)__builtin_return_address(0)))

/* A sample of its caller, as of this call. The kernel copies, since ASan would object. */
static FRAME void take_sample(void)
{
	uint64_t *record = __builtin_frame_address(0), sp = (uintptr_t)__builtin_dwarf_cfa();

#if defined(__clang__) && defined(__aarch64__)
	sp = (uintptr_t)(record + 2); /* clang gives the frame pointer, which tops its frames */
#endif
	struct iovec to = {the.copy, sizeof(the.copy)}, from = {(void *)sp, sizeof(the.copy)};

	the.regs = (struct user_regs){0};
	regs_set(&the.regs, ARCH_PC, arch_strip_return_address(record[1]));
	regs_set(&the.regs, ARCH_SP, sp);
	regs_set(&the.regs, ARCH_FP, record[0]);
	the.sample.stack_size = (size_t)process_vm_readv(getpid(), &to, 1, &from, 1, 0);
}

/* alloca hangs its frame on the frame pointer. */
static FRAME void inner(size_t room)
{
	char *locals = alloca(room);

	__asm__ volatile("" : : "r"(locals) : "memory");
	NOTE_RETURN(0);
	take_sample();
	NO_TAIL_CALL();
}

static FRAME void middle(size_t room)
{
	NOTE_RETURN(1);
	inner(room);
	NO_TAIL_CALL();
}

static FRAME void outer(size_t room)
{
	NOTE_RETURN(2);
	middle(room);
	NO_TAIL_CALL();
}

static struct walk walk_sample(void)
{
	struct walk walk;

	unwinder_walk(the.unwinder, the.memory, &the.sample, &walk);
	return walk;
}

static void assert_noted_chain(const struct walk *walk, enum stack_status status)
{
	assert_int_equal(walk->status, status);
	require(walk->count > LEVELS);
	for (size_t level = 0; level < LEVELS; level++) {
		const struct mapping *code = address_map_find(the.sample.map, the.returns[level]);

		require(code);
		assert_int_equal(walk->frames[walk->count - 2 - level].offset,
				 the.returns[level] - 1 - code->start + code->offset);
	}
}

TEST(stack_ids_last_while_the_outer_frames_do)
{
	outer(100);

	struct walk first = walk_sample();

	assert_noted_chain(&first, STACK_WHOLE);
	for (uint32_t i = 0; i < first.count; i++)
		first.frames[i].stack_id = i + 1;
	outer(100);

	struct walk second = walk_sample();

	assert_int_equal(second.known, second.count - LEVELS - 1);
	assert_int_equal(second.frames[second.known - 1].stack_id, second.known);
	unwind_thread_forget_stack_ids(the.memory);
	assert_int_equal(walk_sample().known, 0);
}

TEST(the_wanted_copy_is_enough)
{
	outer(5000);
	the.sample.stack_size = walk_sample().wanted_copy;
	assert_in_range(the.sample.stack_size, 5000, 20000);
	assert_int_equal(walk_sample().status, STACK_WHOLE);
}

TEST(a_short_copy_asks_for_a_larger_one_but_an_empty_copy_does_not)
{
	outer(5000);
	the.sample.stack_size = 64;
	assert_int_equal(walk_sample().wanted_copy, WALK_COPY_MAX);
	the.sample.stack_size = 0;
	assert_int_equal(walk_sample().wanted_copy, 0);
}

TEST(a_short_copy_is_cut_until_the_rest_has_been_seen)
{
	outer(20000);

	size_t size = the.sample.stack_size;

	the.sample.stack_size = 64;
	assert_int_equal(walk_sample().status, STACK_COPY_ENDED);
	the.sample.stack_size = size;

	uint32_t count = walk_sample().count;

	the.sample.stack_size = 64;

	struct walk walk = walk_sample();

	assert_noted_chain(&walk, STACK_JOINED);
	assert_int_equal(walk.joined, count - 1);
}

/* Moves all but the start of the copy into the pages of a pinned reader's reading. */
static struct walk walk_with_pages(void)
{
	static uint64_t fingerprint;
	struct {
		struct reading head;
		uint64_t pages[sizeof(the.copy) / STACK_PAGE + 1];
	} reading = {{.sample_time = 1}};
	struct unwind_sample sample = the.sample;
	uint64_t sp = the.regs.value[ARCH_SP], end = sp + sample.stack_size;
	struct walk walk;

	reading.head.first_page = sp - sp % STACK_PAGE;
	for (uint64_t at = sp; at < end; at += STACK_PAGE - at % STACK_PAGE) {
		struct stack_page page = {.fingerprint = ++fingerprint};

		memcpy((char *)page.words + at % STACK_PAGE, the.copy + (at - sp),
		       MIN(STACK_PAGE - at % STACK_PAGE, end - at));
		unwinder_add_page(the.unwinder, &page);
		reading.pages[reading.head.page_count++] = page.fingerprint;
	}
	reading.head.head.size = (uint32_t)sizeof(reading.head) + 8 * reading.head.page_count;
	sample.tid = 2; /* so that no other test's stack is remembered */
	sample.stack_size = 64;
	sample.reading = &reading.head;
	unwinder_walk(the.unwinder, the.memory, &sample, &walk);
	return walk;
}

TEST(a_readings_pages_continue_the_copy_unless_their_calls_do_not_connect)
{
	outer(5000);

	struct walk walk = walk_with_pages();

	assert_noted_chain(&walk, STACK_JOINED);
	assert_int_equal(walk.joined, walk.count - 1);

	/* As if `middle` had returned, and `outer` had then made a call to some other function. */
	for (size_t at = 0; at < the.sample.stack_size; at += 8) {
		uint64_t word;

		memcpy(&word, the.copy + at, 8);
		if (arch_strip_return_address(word) == the.returns[1])
			memcpy(the.copy + at, &the.returns[2], 8);
	}
	walk = walk_with_pages();
	assert_int_equal(walk.status, STACK_COPY_ENDED);
	assert_int_equal(walk.count, 1);
}

/* A blocked thread has only sp and pc. */
TEST(a_frame_pointer_that_was_not_sampled_is_found_or_the_stack_is_cut)
{
	outer(3000);
	the.regs.valid &= ~(UINT64_C(1) << ARCH_FP);

	struct walk walk = walk_sample();

	assert_noted_chain(&walk, STACK_WHOLE);
	memset(the.copy, 0, sizeof(the.copy));
	assert_int_equal(walk_sample().status, STACK_NO_UNWIND_INFO);
}

TEST(a_chain_from_the_kernel_is_cut_where_it_leaves_the_code)
{
	struct walk walk;

	outer(1);

	uint64_t chain[] = {the.regs.value[ARCH_PC], the.returns[0], 12345, the.returns[1]};

	unwinder_adopt_chain(the.unwinder, the.memory, &the.sample, chain, 4, &walk);
	assert_int_equal(walk.status, STACK_BAD_FRAME);
	assert_int_equal(walk.count, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stack_ids_last_while_the_outer_frames_do),
		cmocka_unit_test(the_wanted_copy_is_enough),
		cmocka_unit_test(a_short_copy_asks_for_a_larger_one_but_an_empty_copy_does_not),
		cmocka_unit_test(a_short_copy_is_cut_until_the_rest_has_been_seen),
		cmocka_unit_test(
			a_readings_pages_continue_the_copy_unless_their_calls_do_not_connect),
		cmocka_unit_test(a_frame_pointer_that_was_not_sampled_is_found_or_the_stack_is_cut),
		cmocka_unit_test(a_chain_from_the_kernel_is_cut_where_it_leaves_the_code),
	};

	the.cache = dso_cache_create(&(struct dso_cache_options){0}, NULL);
	the.unwinder = unwinder_create(&(struct unwinder_options){.max_stack = 100}, NULL);
	the.memory = unwind_thread_create();
	the.sample = (struct unwind_sample){
		.tid = 1, .map = map_own_code(the.cache), .regs = &the.regs, .stack = the.copy};

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	unwind_thread_destroy(the.memory);
	unwinder_destroy(the.unwinder);
	address_map_destroy(the.sample.map);
	dso_cache_destroy(the.cache);
	return failures;
}
