// Allocates with each form of new, and keeps one block of every two.
#include <new>

#include "workload.h"

struct Plain {
	char bytes[1000];
};

struct alignas(256) Aligned {
	char bytes[1024];
};

template <typename T> static inline T *used(T *block)
{
	asm volatile("" : "+r"(block));
	return block;
}

static FRAME void by_new()
{
	delete used(new Plain);
	used(new Plain);
}

static FRAME void by_array()
{
	delete[] used(new Plain[3]);
	used(new Plain[3]);
}

static FRAME void by_nothrow()
{
	delete used(new (std::nothrow) Plain);
	used(new (std::nothrow) Plain);
}

static FRAME void by_aligned()
{
	delete used(new Aligned);
	used(new Aligned);
}

int main()
{
	for (int round = 0; round < 20; round++) {
		by_new();
		by_array();
		by_nothrow();
		by_aligned();
	}
}
