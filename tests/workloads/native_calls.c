/* A library for Python's ctypes: functions that only compute, and one that calls back. */
#include <stdint.h>

static volatile uint64_t total;

void spin_left(uint64_t rounds)
{
	while (rounds--)
		total += 3;
}

void spin_right(uint64_t rounds)
{
	while (rounds--)
		total ^= 5;
}

void call_back(void (*function)(void))
{
	function();
	total++;
}
