/*
 * The input is a CPython process, as tests/bench/python_objects.c saves it: three 64-bit numbers
 * (the minor version, _PyRuntime and PyCode_Type), then records of a 64-bit address, a 16-bit size
 * and the bytes there. A record at address 0 is a question. The same bytes also serve as a line
 * table of each format and as a string of each width.
 */
#include <inttypes.h>
#include <sys/uio.h>

#include "core/base/map.h"
#include "core/runtime/python/python_lines.h"
#include "core/runtime/python/python_qualname.h"
#include "core/runtime/python/python_threads.h"
#include "core/runtime/script_text.h"
#include "tests/fuzz/fuzz.h"

#define QUESTIONS_MAX 8
#define PREFIX "kept"

static struct reader input;
static struct map records; /* the position of the longest record's size, by address */

static struct reader record_at(uint64_t position)
{
	struct reader rest = input;

	reader_seek(&rest, position);
	return position ? reader_part(&rest, reader_u16(&rest)) : (struct reader){0};
}

/* Replaces the C library's. It fills the whole buffer, so that a sanitizer checks its size. */
ssize_t process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
			 const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
	struct reader record = record_at(map_get(&records, (uintptr_t)rvec->iov_base));
	size_t size = MIN(record.size, lvec->iov_len);

	(void)pid, (void)flags;
	promise(liovcnt == 1 && riovcnt == 1);
	memset(lvec->iov_base, 0xee, lvec->iov_len);
	if (!size) {
		errno = EFAULT;
		return -1;
	}
	reader_copy(&record, size, lvec->iov_base);
	return (ssize_t)size;
}

static void ask(struct python_objects *objects, struct reader record)
{
	const char *question = reader_string(&record);
	autobuffer struct buffer name = {0};
	uint64_t thread, globals, code;
	char short_name[256] = "";
	bool is_found = false;

	buffer_add_text(&name, PREFIX);
	if (sscanf(question, "thread %" SCNu64, &thread) == 1)
		is_found = python_thread_name(objects, thread, &name);
	else if (sscanf(question, "code %" SCNu64 " %" SCNu64 " %255s", &globals, &code,
			short_name) == 3)
		is_found = python_qualified_name(objects, globals, code, short_name, &name);
	promise(starts_with(name.data, PREFIX) && strlen(name.data) == name.size);
	promise(is_found == (name.size > strlen(PREFIX)));
	promise(!is_found || ends_with(name.data + strlen(PREFIX), short_name));
}

static void check_objects(struct reader rest)
{
	uint64_t minor = reader_u64(&rest), runtime = reader_u64(&rest);
	uint64_t code_type = reader_u64(&rest), questions[QUESTIONS_MAX];
	struct python_layout layout;
	bool is_free_threaded;
	size_t count = 0;

	while (reader_left(&rest)) {
		uint64_t address = reader_u64(&rest), position = rest.position;
		size_t size = reader_part(&rest, reader_u16(&rest)).size;

		if (!address && count < QUESTIONS_MAX)
			questions[count++] = position;
		if (address && size > record_at(map_get(&records, address)).size)
			map_put(&records, address, position);
	}
	if (python_layout_find((unsigned)minor, record_at(map_get(&records, runtime)), &layout,
			       &is_free_threaded)) {
		struct python_objects *objects =
			python_objects_create(&layout, 1, runtime, code_type);

		for (size_t i = 0; i < count; i++)
			ask(objects, record_at(questions[i]));
		python_objects_destroy(objects);
	}
	map_free(&records);
}

/* A table that is cut short gives the line that the whole one gives, or none. */
static void check_lines(enum python_line_format format, uint32_t first_line)
{
	struct reader cut = {input.data, input.size / 2, .failed = true};

	for (uint32_t instruction = 0; instruction < 100000; instruction = instruction * 8 + 2) {
		uint32_t line = python_line_at(format, input, first_line, instruction);
		uint32_t partial = python_line_at(format, cut, first_line, instruction);

		promise(line <= INT32_MAX && (!partial || partial == line));
	}
}

static void check_text(unsigned unit)
{
	autobuffer struct buffer text = {0};
	size_t size = MIN(input.size, 256), length = size / unit;

	script_text_add(&text, input.data + input.size - size, size, unit);
	promise(strlen(buffer_text(&text)) == text.size);
	promise(text.size >= length && text.size <= 4 * length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	input = reader_over(data, size);
	check_objects(input);
	for (enum python_line_format format = LINES_LNOTAB; format <= LINES_LOCATIONS; format++)
		check_lines(format, size % 2 ? 1000 : INT32_MAX);
	for (unsigned unit = 1; unit <= 4; unit *= 2)
		check_text(unit);
	return 0;
}
