#include <sys/mman.h>

#include "core/base/clock.h"
#include "core/base/queue.h"
#include "core/base/thread.h"
#include "tests/unit/unit.h"

#define CAPACITY (16 * KIB)
#define MESSAGES 50000

struct message {
	uint64_t number, words;
	uint64_t body[];
};

struct producer {
	struct queue *queue;
	bool drops;
	uint64_t dropped;
};

static void *produce(void *argument)
{
	struct producer *producer = argument;
	uint64_t seed = 1;

	for (uint64_t number = 0; number < MESSAGES; number++) {
		uint64_t words = random_below(&seed, random_below(&seed, 8) ? 16 : 500);
		size_t size = sizeof(struct message) + words * sizeof(uint64_t);
		struct message *message = producer->drops
						  ? queue_reserve(producer->queue, size, 0)
						  : queue_reserve_waiting(producer->queue, size);

		if (!message) {
			producer->dropped++;
			queue_wake(producer->queue);
			continue;
		}
		*message = (struct message){number, words};
		for (uint64_t i = 0; i < words; i++)
			message->body[i] = hash_combine(number, i);
		queue_commit(producer->queue);
		if (random_below(&seed, 16) == 0)
			queue_wake(producer->queue);
	}
	queue_close(producer->queue);
	return NULL;
}

/* Returns the number of messages that arrived, having checked that each is whole and in order. */
static uint64_t exchange(struct producer *producer)
{
	struct thread thread = {0};
	uint64_t received = 0, least = 0;

	assert_ok(queue_create(CAPACITY, &producer->queue));
	assert_ok(thread_start("producer", produce, producer, &thread));
	while (queue_wait(producer->queue)) {
		for (const struct message *message; (message = queue_peek(producer->queue));) {
			require(message->number >= least);
			for (uint64_t i = 0; i < message->words; i++)
				require(message->body[i] == hash_combine(message->number, i));
			least = message->number + 1;
			received++;
			queue_release(producer->queue);
		}
	}
	thread_join(&thread);
	queue_destroy(producer->queue);
	return received;
}

TEST(a_waiting_producer_loses_and_reorders_nothing)
{
	assert_int_equal(exchange(&(struct producer){0}), MESSAGES);
}

TEST(a_dropping_producer_accounts_for_every_message)
{
	struct producer producer = {.drops = true};
	uint64_t received = exchange(&producer);

	assert_int_equal(received + producer.dropped, MESSAGES);
}

TEST(spare_room_is_left_for_reservations_that_need_none)
{
	struct queue *queue;
	size_t fitted = 0;

	assert_ok(queue_create(CAPACITY, &queue));
	for (; queue_reserve(queue, KIB - 8, 4 * KIB); fitted++)
		queue_commit(queue);
	assert_int_equal(fitted, 12);
	for (; queue_reserve(queue, KIB - 8, 0); fitted++)
		queue_commit(queue);
	assert_int_equal(fitted, 16);
	assert_int_equal(queue_backlog(queue), CAPACITY);
	queue_destroy(queue);
}

TEST(an_empty_queue_starts_again_at_its_beginning)
{
	struct queue *queue;

	assert_ok(queue_create(CAPACITY, &queue));
	void *first = queue_reserve(queue, 100, 0);

	queue_commit(queue);
	assert_ptr_equal(queue_peek(queue), first);
	queue_release(queue);
	assert_ptr_equal(queue_reserve(queue, 200, 0), first);
	assert_null(queue_peek(queue));
	queue_commit(queue);
	assert_ptr_equal(queue_peek(queue), first);
	queue_destroy(queue);
}

/* A huge page's first touch stalls the sampler for so long that the kernel's rings overflow. */
TEST(a_write_to_a_large_queue_faults_in_one_small_page)
{
	size_t page = (size_t)getpagesize();
	unsigned char resident[2];
	struct queue *queue;

	assert_ok(queue_create(64 * MIB, &queue));
	char *message = queue_reserve(queue, 16 * MIB, 0);
	char *aligned = message + 8 * MIB - (uintptr_t)message % (2 * MIB);

	*aligned = 1;
	assert_int_equal(mincore(aligned, 2 * page, resident), 0);
	assert_true(resident[0] & 1);
	assert_false(resident[1] & 1);
	queue_destroy(queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_waiting_producer_loses_and_reorders_nothing),
		cmocka_unit_test(a_dropping_producer_accounts_for_every_message),
		cmocka_unit_test(spare_room_is_left_for_reservations_that_need_none),
		cmocka_unit_test(an_empty_queue_starts_again_at_its_beginning),
		cmocka_unit_test(a_write_to_a_large_queue_faults_in_one_small_page),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
