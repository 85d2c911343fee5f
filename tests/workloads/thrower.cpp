// Half of the calls to risky() end in an exception, which a replaced return address makes fatal.
#include <cstdio>
#include <stdexcept>

#include "workload.h"

namespace jobs
{
FRAME int risky(int number)
{
	if (number % 2)
		throw std::runtime_error("odd");
	return number;
}
} // namespace jobs

int main()
{
	int caught = 0;

	for (int i = 0; i < 20; i++) {
		try {
			jobs::risky(i);
		} catch (const std::runtime_error &) {
			caught++;
		}
	}
	std::printf("caught %d\n", caught);
}
