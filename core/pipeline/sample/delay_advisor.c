#include "core/pipeline/sample/delay_advisor.h"

#include "core/base/clock.h"

#define PERIOD SECOND
#define SAMPLES_PER_URGENT 200
#define URGENT_AT_ONCE 8 /* fewer do not shorten the wait before the period ends */

enum sample_delay delay_advisor_update(struct delay_advisor *advisor, uint64_t time)
{
	bool is_calm = advisor->urgent <= advisor->samples / SAMPLES_PER_URGENT;

	if (time - advisor->period_start >= PERIOD)
		*advisor = (struct delay_advisor){.period_start = time,
						  .can_wait = is_calm && advisor->samples};
	else if (!is_calm && advisor->urgent > URGENT_AT_ONCE)
		advisor->can_wait = false;
	return advisor->can_wait ? DELAY_MEDIUM : DELAY_SHORT;
}
