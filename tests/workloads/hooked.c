/* hooked SECONDS: main > via_hook > (a function that is one indirect jump) > outer and so on. */
#include "tests/workloads/chain.h"

void (*hook)(double seconds) = outer;

static FRAME void dispatch(double seconds)
{
	hook(seconds);
}

static FRAME void via_hook(double seconds)
{
	dispatch(seconds);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	via_hook(seconds_argument(argc, argv));
	return 0;
}
