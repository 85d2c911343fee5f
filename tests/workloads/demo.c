/* demo SECONDS: what `make run` shows. A toy search engine, with something to find in each view. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define WORDS 20000
#define WORD_SIZE 16

struct corpus {
	char words[WORDS][WORD_SIZE];
	char sorted[WORDS][WORD_SIZE];
	unsigned seed;
};

static time_t deadline;
static volatile double best_score;

static FRAME unsigned hash_word(const char *word)
{
	unsigned hash = 5381;

	for (; *word; word++)
		hash = hash * 33 + (unsigned char)*word;
	return hash;
}

static FRAME int compare_words(const void *a, const void *b)
{
	return strcmp(a, b);
}

static FRAME void fetch_documents(struct corpus *corpus)
{
	for (int i = 0; i < WORDS; i++)
		snprintf(corpus->words[i], WORD_SIZE, "word%x", (unsigned)rand_r(&corpus->seed));
}

static FRAME void build_index(struct corpus *corpus)
{
	memcpy(corpus->sorted, corpus->words, sizeof(corpus->sorted));
	qsort(corpus->sorted, WORDS, WORD_SIZE, compare_words);
	for (int i = 0; i < WORDS; i++)
		corpus->seed += hash_word(corpus->sorted[i]);
}

static FRAME double score_word(const char *word)
{
	return log1p(hash_word(word) % 1000) / 3;
}

static FRAME void rank_results(const struct corpus *corpus)
{
	for (int pass = 0; pass < 8; pass++)
		for (int i = 0; i < WORDS; i++)
			best_score = fmax(best_score, score_word(corpus->words[i]));
}

static FRAME void *index_documents(void *corpus)
{
	pthread_setname_np(pthread_self(), "indexer");
	while (time(NULL) <= deadline) {
		fetch_documents(corpus);
		build_index(corpus);
		usleep(8000);
	}
	return NULL;
}

static FRAME void serve_queries(struct corpus *corpus)
{
	fetch_documents(corpus);
	while (time(NULL) <= deadline) {
		rank_results(corpus);
		usleep(4000);
	}
}

int main(int argc, char **argv)
{
	static struct corpus indexed, served;
	pthread_t indexer;

	deadline = time(NULL) + (time_t)seconds_argument(argc, argv);
	if (pthread_create(&indexer, NULL, index_documents, &indexed) != 0)
		return 1;
	serve_queries(&served);
	return pthread_join(indexer, NULL);
}
