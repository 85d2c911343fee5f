/* chain SECONDS: one chain, to be built as every kind of binary. */
#include "tests/workloads/chain.h"

#ifdef FAR_TEXT
/* The linker is told to put this section in a segment of its own. */
__attribute__((section(".far_text")))
#endif
static FRAME void
start(double seconds)
{
	outer(seconds);
	NO_TAIL_CALL();
}

#ifdef SHIFTED
/* Moves the code and changes the layout, for a second file with the first one's build id. */
__attribute__((used, section(".text.startup"))) static void padding(void)
{
	__asm__ volatile(".skip 9000");
}
#endif

int main(int argc, char **argv)
{
	start(seconds_argument(argc, argv));
	NO_TAIL_CALL();
	return 0;
}
