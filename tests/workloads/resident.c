/*
 * Makes memory resident in known amounts: resident [wait] SCENE... After its scenes it prints
 * "done" and sleeps. With "wait", it prints "ready" and reads a byte at the start, and wherever
 * a scan should come.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define BLOCK (4 * MIB)
#define KEPT (20 * KIB)

/* Pages in one burst of faults, and the microseconds after it. The smallest ring holds several. */
#define BURST 64
#define BURST_PAUSE 1000

static bool is_paced = true;

/* A function that writes to every page itself. */
#define TOUCHER(name)                                                                              \
	FRAME static char *name(char *block, size_t size)                                          \
	{                                                                                          \
		for (size_t page = 0; page < size / (4 * KIB); page++) {                           \
			((volatile char *)block)[page * 4 * KIB] = 1;                              \
			if (is_paced && page % BURST == BURST - 1)                                 \
				usleep(BURST_PAUSE);                                               \
		}                                                                                  \
		return block;                                                                      \
	}

TOUCHER(keep)
TOUCHER(churn)
TOUCHER(before_attach)
TOUCHER(unmapped)
TOUCHER(half_dropped)
TOUCHER(first_toucher)
TOUCHER(second_toucher)
TOUCHER(after_mprotect)
TOUCHER(after_reading)
TOUCHER(huge)
TOUCHER(grown)
TOUCHER(sparse)
TOUCHER(in_parent)
TOUCHER(in_child)
TOUCHER(copied_by_child)
TOUCHER(in_exited_child)
TOUCHER(before_exec)
TOUCHER(after_children)
TOUCHER(in_thread)

static char *old_blocks[2];
static const char *next_word; /* on the command line, after the scene's name */

static void say(const char *text)
{
	puts(text);
	fflush(stdout);
}

static void wait_for_byte(void)
{
	say("ready");
	if (read(STDIN_FILENO, &(char){0}, 1) < 0)
		abort();
}

/* Leaves time for a scan. */
static void rest(void)
{
	if (old_blocks[0])
		wait_for_byte();
	else
		usleep(300000);
}

/* With a hole on each side, so that it is a mapping of its own. */
static char *map_with(size_t size, int flags)
{
	char *area = mmap(NULL, size + 2 * BLOCK, PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (area == MAP_FAILED)
		abort();
	area += BLOCK - (uintptr_t)area % BLOCK;
	area = mmap(area, size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED | flags, -1, 0);
	madvise(area, size, MADV_NOHUGEPAGE);
	return area;
}

static char *map(size_t size)
{
	return map_with(size, 0);
}

FRAME static void reader(const volatile char *block, size_t size)
{
	for (size_t at = 0; at < size; at += 4 * KIB)
		(void)block[at];
}

FRAME static void file_reader(const volatile char *block, size_t size)
{
	for (size_t at = 0; at < size; at += 4 * KIB)
		(void)block[at];
}

/* What is kept takes the addresses that were just returned, as at the top of a heap. */
FRAME static void leak(void)
{
	size_t rounds = strtoul(next_word, NULL, 10);
	char *top = map(rounds * KEPT + MIB);

	is_paced = false;
	for (size_t round = 0; round < rounds; round++, top += KEPT) {
		madvise(churn(top, MIB), MIB, MADV_DONTNEED);
		keep(top, KEPT);
	}
}

static void drop(void)
{
	char *gone = unmapped(map(BLOCK), BLOCK), *half = half_dropped(map(BLOCK), BLOCK);
	char *again = first_toucher(map(BLOCK), BLOCK);

	rest();
	munmap(gone, BLOCK);
	madvise(half, BLOCK / 2, MADV_DONTNEED);
	madvise(again, BLOCK, MADV_DONTNEED);
	second_toucher(again, BLOCK);
}

static void protect(void)
{
	mprotect(old_blocks[0], BLOCK, PROT_READ);
	mprotect(old_blocks[0], BLOCK, PROT_READ | PROT_WRITE);
	after_mprotect(old_blocks[0], BLOCK);
}

static void read_zeros(void)
{
	char *block = map(2 * BLOCK);

	reader(block, 2 * BLOCK);
	rest();
	after_reading(block, BLOCK);
}

static void huge_pages(void)
{
	char *block = map(2 * BLOCK);

	madvise(block, 2 * BLOCK, MADV_HUGEPAGE);
	huge(block, 2 * BLOCK);
}

static void map_file(void)
{
	static const char page[4 * KIB];
	int file = memfd_create("resident", 0);

	for (size_t at = 0; at < BLOCK; at += sizeof(page))
		if (write(file, page, sizeof(page)) < 0)
			abort();
	file_reader(mmap(NULL, BLOCK, PROT_READ, MAP_PRIVATE, file, 0), BLOCK);
}

static char *move(char *block, size_t size, size_t new_size)
{
	return mremap(block, size, new_size, MREMAP_MAYMOVE | MREMAP_FIXED, map(new_size));
}

static void remap(void)
{
	char *block = grown(map(BLOCK), BLOCK);

	rest();
	for (size_t size = BLOCK; size < 4 * BLOCK; size += BLOCK) {
		block = move(block, size, size + BLOCK);
		grown(block + size, BLOCK);
	}
	rest();
	move(old_blocks[1], BLOCK, 2 * BLOCK);
}

static void populate(void)
{
	map_with(BLOCK, MAP_POPULATE);
}

FRAME static void read_into(void)
{
	if (read(open("/dev/zero", O_RDONLY), map(BLOCK), BLOCK) < 0)
		abort();
	NO_TAIL_CALL();
}

static void touch_sparsely(void)
{
	size_t size = (size_t)1 << 37;
	char *area = map(size);

	for (size_t at = 0; at < size; at += size / 4)
		sparse(area + at, MIB);
}

static void fork_children(void)
{
	char *block = in_parent(map(BLOCK), BLOCK);
	int done[2];

	rest();
	if (!fork()) {
		in_exited_child(map(BLOCK), BLOCK);
		rest();
		_exit(0);
	}
	wait(NULL);
	after_children(block, BLOCK);
	if (pipe(done) < 0)
		abort();
	for (int child = 0; child < 2; child++) {
		if (fork())
			continue;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		fcntl(done[1], F_SETFD, FD_CLOEXEC);
		if (child) {
			before_exec(map(BLOCK), BLOCK);
			rest();
			execlp("sleep", "sleep", "60", NULL);
		}
		in_child(map(BLOCK), BLOCK);
		copied_by_child(block, BLOCK / 2);
		close(done[1]);
		pause();
	}
	close(done[1]);
	if (read(done[0], block, 1) < 0)
		abort();
}

static void *outlive_main(void *unused)
{
	rest();
	in_thread(map(BLOCK), BLOCK);
	say("done");
	pause();
	return unused;
}

static void end_main_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, outlive_main, NULL);
	pthread_exit(NULL);
}

static void hide(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	rest();
}

static void leave(void)
{
	rest();
	exit(0);
}

static void touch_and_exit(void)
{
	is_paced = false;
	keep(map(BLOCK), BLOCK);
	_exit(0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenes[] = {
		{"wait", wait_for_byte},
		{"leak", leak},
		{"drop", drop},
		{"protect", protect},
		{"zeros", read_zeros},
		{"huge", huge_pages},
		{"file", map_file},
		{"remap", remap},
		{"populate", populate},
		{"read", read_into},
		{"sparse", touch_sparsely},
		{"fork", fork_children},
		{"thread", end_main_thread},
		{"hide", hide},
		{"exit", leave},
		{"last", touch_and_exit},
	};

	for (int i = 0; argc > 1 && strcmp(argv[1], "wait") == 0 && i < 2; i++)
		old_blocks[i] = before_attach(map(BLOCK), BLOCK);
	for (int i = 1; i < argc; i++) {
		next_word = argv[i + 1] ?: "";
		for (size_t scene = 0; scene < sizeof(scenes) / sizeof(*scenes); scene++)
			if (strcmp(argv[i], scenes[scene].name) == 0)
				scenes[scene].run();
	}
	say("done");
	pause();
}
