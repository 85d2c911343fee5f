/* wide_frame SECONDS: a chain under a frame of 40 KiB, which only a large stack copy spans. */
#include <string.h>

#include "tests/workloads/chain.h"

static FRAME void wide(double seconds)
{
	char locals[40 * 1024];

	memset(locals, 0, sizeof(locals));
	__asm__ volatile("" : : "r"(locals) : "memory");
	outer(seconds);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	wide(seconds_argument(argc, argv));
	return 0;
}
