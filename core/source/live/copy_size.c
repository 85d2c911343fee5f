#include "core/source/live/copy_size.h"

static const uint32_t sizes[COPY_STEPS] = {4096, 8192, 16384, 32768, 65528};

/* A round has this many walks, and its size may fail only a few of them. */
#define ROUND 400
#define WALKS_PER_FAILURE 200

#define CALM_ROUNDS 3U
#define MOST_REGRETS 5U

void copy_advisor_note(struct copy_advisor *advisor, uint32_t wanted)
{
	size_t step = 0;

	while (step < COPY_STEPS - 1 && sizes[step] < wanted)
		step++;
	advisor->needed[step]++;
	advisor->walks++;
}

static uint32_t end_round(struct copy_advisor *advisor)
{
	uint32_t failed = 0;
	size_t step = COPY_STEPS - 1;

	while (step > 0 && (failed += advisor->needed[step]) <= advisor->walks / WALKS_PER_FAILURE)
		step--;
	memset(advisor->needed, 0, sizeof(advisor->needed));
	advisor->walks = 0;
	return sizes[step];
}

/* Whether the round has already failed, so that there is no point in waiting for its end. */
static bool outgrown(const struct copy_advisor *advisor, uint32_t current)
{
	uint32_t failed = 0;

	for (size_t step = 0; step < COPY_STEPS; step++)
		failed += sizes[step] > current ? advisor->needed[step] : 0;
	return failed > 1 + advisor->walks / WALKS_PER_FAILURE;
}

uint32_t copy_advisor_decide(struct copy_advisor *advisor, uint32_t current)
{
	if (advisor->walks < ROUND && !outgrown(advisor, current))
		return current;

	uint32_t need = end_round(advisor);

	if (need >= current) {
		advisor->regrets += need > current && advisor->regrets < MOST_REGRETS;
		advisor->calm_rounds = advisor->calm_need = 0;
		return need;
	}

	/* A change reopens every event, so a target that swings waits longer each time. */
	advisor->calm_need = MAX(advisor->calm_need, need);
	if (++advisor->calm_rounds < CALM_ROUNDS << advisor->regrets)
		return current;
	need = advisor->calm_need;
	advisor->calm_rounds = advisor->calm_need = 0;
	return need;
}
