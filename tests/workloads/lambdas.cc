// Lambdas that are inlined, a name with an ABI tag, and a constructor that has two symbols.
#include <string>

#include "tests/workloads/workload.h"

#define INLINE __attribute__((always_inline))

extern "C" FRAME void three_lambdas(long rounds)
{
	auto first = [&]() INLINE { SPIN(rounds); };
	auto second = [&]() INLINE { SPIN(rounds + 1); };
	auto third = [](long count) INLINE { SPIN(count); };
	void (*volatile also_outlined)(long) = third;

	first();
	second();
	third(rounds + 2);
	also_outlined(1);
}

struct Label {
	Label();
	std::string text();
};

FRAME Label::Label()
{
	SPIN(1);
}

FRAME std::string Label::text()
{
	return "";
}

int main()
{
	three_lambdas(1);
	return (int)Label().text().size();
}
