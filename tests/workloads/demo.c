/*
 * demo SECONDS: what `make run` shows. A toy search engine with two faults to find: find_word
 * scans a sorted list from its start, and rebuild_index holds the lock while it saves.
 */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define WORDS 20000
#define WORD_SIZE 16
#define SERVERS 8

static char documents[WORDS][WORD_SIZE];
static unsigned word_index[WORDS];
static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static time_t deadline;
static volatile long matches;

static FRAME unsigned hash_word(const char *word)
{
	unsigned hash = 5381;

	for (; *word; word++)
		hash = hash * 2654435761U + (unsigned char)*word;
	return hash;
}

static FRAME int find_word(unsigned hash)
{
	const unsigned *entry = word_index, *end = word_index + WORDS;

	/* The index is sorted, so a binary search would do. */
	for (; entry < end && *entry < hash; entry++)
		;
	return entry < end && *entry == hash;
}

static FRAME void match_terms(unsigned *seed)
{
	for (int i = 0; i < 300; i++)
		matches += find_word(2 * (unsigned)rand_r(seed));
}

static FRAME void suggest_spelling(unsigned *seed)
{
	for (int i = 0; i < 100; i++)
		matches += find_word(2 * (unsigned)rand_r(seed) + 1);
}

static FRAME void answer_query(unsigned *seed)
{
	pthread_mutex_lock(&index_lock);
	match_terms(seed);
	suggest_spelling(seed);
	pthread_mutex_unlock(&index_lock);
	NO_TAIL_CALL();
}

static FRAME void *serve_queries(void *seed)
{
	pthread_setname_np(pthread_self(), "query");
	while (time(NULL) <= deadline) {
		answer_query(seed);
		usleep(500);
	}
	return NULL;
}

static FRAME void fetch_documents(unsigned *seed)
{
	for (int i = 0; i < WORDS; i++)
		snprintf(documents[i], WORD_SIZE, "word%x", (unsigned)rand_r(seed));
}

static FRAME int compare_hashes(const void *a, const void *b)
{
	unsigned left = *(const unsigned *)a, right = *(const unsigned *)b;

	return (left > right) - (left < right);
}

static FRAME void save_index(void)
{
	usleep(40000); /* stands for a slow disk */
	NO_TAIL_CALL();
}

static FRAME void rebuild_index(void)
{
	pthread_mutex_lock(&index_lock);
	for (int i = 0; i < WORDS; i++)
		word_index[i] = hash_word(documents[i]);
	qsort(word_index, WORDS, sizeof(*word_index), compare_hashes);
	save_index();
	pthread_mutex_unlock(&index_lock);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	pthread_t servers[SERVERS];
	unsigned seeds[SERVERS], seed = 0;

	deadline = time(NULL) + (time_t)seconds_argument(argc, argv);
	for (int i = 0; i < SERVERS; i++) {
		seeds[i] = (unsigned)rand_r(&seed);
		if (pthread_create(&servers[i], NULL, serve_queries, &seeds[i]) != 0)
			return 1;
	}
	while (time(NULL) <= deadline) {
		fetch_documents(&seed);
		rebuild_index();
		usleep(40000);
	}
	for (int i = 0; i < SERVERS; i++)
		pthread_join(servers[i], NULL);
	return 0;
}
