/* Pairs of identical functions for a linker to fold, and a function with ordinary aliases. */
static volatile long sink;

#define TWIN(name, step)                                                                           \
	static inline void step_of_##name(int i)                                                   \
	{                                                                                          \
		sink = sink * (step) + i;                                                          \
	}                                                                                          \
	__attribute__((noinline)) void name(void)                                                  \
	{                                                                                          \
		for (int i = 0; i < 1000; i++)                                                     \
			step_of_##name(i);                                                         \
	}

static void left(void), right(void);

TWIN(red, 3)
TWIN(blue, 3)
TWIN(left, 5)
TWIN(right, 5)
TWIN(store, 7)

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
