// mangled SECONDS: main > shapes::Box<int>::fill > shapes::spin<long>, which is inlined.
#include "tests/workloads/workload.h"

namespace shapes
{
template <typename T> inline __attribute__((always_inline)) void spin(T rounds)
{
	SPIN(rounds);
}

template <typename T> struct Box {
	FRAME void fill(T rounds, const char *) const
	{
		spin<long>(rounds);
	}
};
} // namespace shapes

namespace
{
struct Parser {
	__attribute__((always_inline)) void run()
	{
		SPIN(1000);
	}
};
} // namespace

extern "C" FRAME void has_private_callee()
{
	Parser().run();
}

int main(int argc, char **argv)
{
	while (cpu_seconds() < seconds_argument(argc, argv))
		shapes::Box<int>().fill(1000000, argv[0]);
	return 0;
}
