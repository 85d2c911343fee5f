/*
 * Each call of `attempt` takes 2 ms and touches 4 new pages. Of the 40 calls from each caller, all
 * of steady's return, 10 of flaky's and none of doomed's. After a throw, 50 more pages are touched.
 */
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE extern "C" __attribute__((noipa))

static char *fresh_page;
static long page_size;

static inline __attribute__((always_inline)) void touch(int pages)
{
	for (; pages > 0; pages--, fresh_page += page_size)
		*(volatile char *)fresh_page = 1;
}

SEPARATE int attempt(bool fails)
{
	timespec length = {0, 2000000};

	touch(4);
	nanosleep(&length, nullptr);
	if (fails)
		throw 1;
	return 1;
}

/* Its stack pointer is below that of `attempt`, as if that call were still going on. */
SEPARATE int recover_deep()
{
	volatile char room[1024];

	room[0] = 0;
	touch(25);
	return room[0];
}

#define CALLER(name, returning)                                                                    \
	SEPARATE int name()                                                                        \
	{                                                                                          \
		int returned = 0;                                                                  \
		for (int i = 0; i < 40; i++) {                                                     \
			try {                                                                      \
				returned += attempt(i >= (returning));                             \
			} catch (int) {                                                            \
				recover_deep();                                                    \
				touch(25);                                                         \
			}                                                                          \
		}                                                                                  \
		return returned;                                                                   \
	}

CALLER(steady, 40)
CALLER(flaky, 10)
CALLER(doomed, 0)

int main()
{
	page_size = sysconf(_SC_PAGESIZE);

	size_t size = 4000 * (size_t)page_size;

	fresh_page = (char *)mmap(nullptr, size, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(fresh_page, size, MADV_NOHUGEPAGE);
	return steady() + flaky() + doomed() != 50;
}
