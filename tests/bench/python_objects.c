/*
 * python_objects PID MINOR RUNTIME CODE_TYPE < QUESTIONS: reads a running CPython 3.MINOR, whose
 * _PyRuntime and PyCode_Type are at those addresses. All numbers are decimal. Each line of input
 * gets one of output, "READS\tNANOSECONDS\tANSWER", where the answer is empty if there is none:
 *
 *   layout                      the members of struct python_layout
 *   thread PTHREAD_ID           the thread's name
 *   code GLOBALS CODE NAME      the qualified name of the code object, which has that short one
 *
 * With SEED set to a path, it saves the questions and what it read for tests/fuzz/python_fuzz.c.
 */
#include <inttypes.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "core/base/clock.h"
#include "core/base/remote_memory.h"
#include "core/runtime/python/python_qualname.h"
#include "core/runtime/python/python_threads.h"

static unsigned reads;
static FILE *seed;

static void save_record(uint64_t address, const void *bytes, uint16_t size)
{
	if (!seed)
		return;
	fwrite(&address, sizeof(address), 1, seed);
	fwrite(&size, sizeof(size), 1, seed);
	fwrite(bytes, 1, size, seed);
}

/* Replaces the C library's, to count and save the reads. */
ssize_t process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
			 const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
	ssize_t size = syscall(SYS_process_vm_readv, pid, lvec, liovcnt, rvec, riovcnt, flags);

	reads++;
	if (size > 0)
		save_record((uintptr_t)rvec->iov_base, lvec->iov_base, (uint16_t)size);
	return size;
}

static bool describe_layout(const struct python_layout *layout, struct buffer *answer)
{
	uint16_t members[sizeof(*layout) / sizeof(uint16_t)];

	memcpy(members, layout, sizeof(members));
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		buffer_printf(answer, "%u ", members[i]);
	return true;
}

static bool ask(struct python_objects *objects, const struct python_layout *layout,
		const char *question, struct buffer *answer)
{
	uint64_t thread, globals, code;
	char name[256];

	if (sscanf(question, "code %" SCNu64 " %" SCNu64 " %255s", &globals, &code, name) == 3)
		return python_qualified_name(objects, globals, code, name, answer);
	if (sscanf(question, "thread %" SCNu64, &thread) == 1)
		return python_thread_name(objects, thread, answer);
	return starts_with(question, "layout") && describe_layout(layout, answer);
}

int main(int argc, char **argv)
{
	char description[KIB], question[KIB];
	struct python_layout layout;
	bool is_free_threaded;

	if (argc != 5) {
		fputs("usage: python_objects PID MINOR RUNTIME CODE_TYPE < QUESTIONS\n", stderr);
		return 2;
	}

	uint32_t pid = (uint32_t)strtoul(argv[1], NULL, 10);
	uint64_t minor = strtoull(argv[2], NULL, 10), runtime = strtoull(argv[3], NULL, 10);
	uint64_t code_type = strtoull(argv[4], NULL, 10);

	if (getenv("SEED") && (seed = fopen(getenv("SEED"), "we")))
		fwrite((uint64_t[]){minor, runtime, code_type}, sizeof(uint64_t), 3, seed);

	ssize_t size = remote_read(pid, runtime, description, sizeof(description));

	if (size < 0) {
		perror("python_objects");
		return 1;
	}
	if (!python_layout_find((unsigned)minor, reader_over(description, (size_t)size), &layout,
				&is_free_threaded)) {
		fputs("python_objects: unknown version\n", stderr);
		return 1;
	}

	struct python_objects *objects = python_objects_create(&layout, pid, runtime, code_type);

	for (reads = 0; fgets(question, sizeof(question), stdin); reads = 0) {
		autobuffer struct buffer answer = {0};
		uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);

		save_record(0, question, (uint16_t)(strlen(question) + 1));
		if (ask(objects, &layout, question, &answer) != (answer.size > 0))
			abort();
		printf("%u\t%" PRIu64 "\t%s\n", reads, clock_read(CLOCK_THREAD_CPUTIME_ID) - start,
		       buffer_text(&answer));
		fflush(stdout);
	}
	python_objects_destroy(objects);
	return 0;
}
