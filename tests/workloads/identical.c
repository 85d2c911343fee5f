/* Pairs of identical functions for a linker to fold, and a function with ordinary aliases. */
static volatile long sink;

#define TWIN(linkage, name, step)                                                                  \
	static inline void step_of_##name(int i)                                                   \
	{                                                                                          \
		sink = sink * (step) + i;                                                          \
	}                                                                                          \
	linkage __attribute__((noinline)) void name(void)                                          \
	{                                                                                          \
		for (int i = 0; i < 1000; i++)                                                     \
			step_of_##name(i);                                                         \
	}

TWIN(extern, red, 3)
TWIN(extern, blue, 3)
TWIN(static, left, 5)
TWIN(static, right, 5)
TWIN(extern, store, 7)

#ifndef __cplusplus
void internal_store(void) __attribute__((alias("store")));
void save(void) __attribute__((weak, alias("store")));
#endif

int main(void)
{
	red();
	blue();
	left();
	right();
	store();
	return 0;
}
