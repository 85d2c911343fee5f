/* Puts inlined code that needs a range list 16 KB into a unit: further in than a PIE starts. */
#pragma once

static volatile int shared;

void padding(void);
void scattered(int rounds);

void padding(void)
{
	__asm__ volatile(".skip 16384");
}

static inline __attribute__((always_inline)) void with_rare_path(int rounds)
{
	if (__builtin_expect(shared == rounds, 0))
		shared = shared * rounds / 3;
	for (int i = 0; i < rounds; i++)
		shared += i;
}

void scattered(int rounds)
{
	with_rare_path(rounds);
	shared = 0;
}
