/* Obeys its input: k keeps 1 MiB, b borrows 1 MiB, and f frees what it last borrowed. */
#include <sys/mman.h>
#include <unistd.h>

#define SIZE (1 << 20)

static char *volatile kept, *volatile borrowed;

static inline __attribute__((always_inline)) char *touch(void)
{
	char *block = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	/* Adjacent blocks must not become one huge page. */
	madvise(block, SIZE, MADV_NOHUGEPAGE);
	for (int at = 0; at < SIZE; at += 4096)
		block[at] = 1;
	return block;
}

__attribute__((noinline)) static void keep(void)
{
	kept = touch();
}

__attribute__((noinline)) static void borrow(void)
{
	borrowed = touch();
}

int main(void)
{
	for (char command; read(STDIN_FILENO, &command, 1) == 1;) {
		if (command == 'k')
			keep();
		else if (command == 'b')
			borrow();
		else
			munmap(borrowed, SIZE);
	}
	return 0;
}
