#include "tests/unit/made_python.h"

#include <sys/mman.h>

#define CODE_TYPE UINT64_C(0xc0de7)
#define PTHREAD_TID 8
#define FRAME_SIZE 112
#define NAME_ROOM 24
#define LINES 8
#define SHIM_OWNER 3

/* The kind, and the flags for compact and ASCII. */
#define ASCII_TEXT_STATE (1 | 8 | 16)

static void *pointer_to(uint64_t address)
{
	return (void *)(uintptr_t)address;
}

void *made_memory(size_t size)
{
	static size_t mapped;

	if (mapped)
		munmap(pointer_to(MADE_START), mapped);
	mapped = MAX(size, 1);
	if (mmap(pointer_to(MADE_START), mapped, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != pointer_to(MADE_START)) {
		fputs("the address for a made-up Python is in use\n", stderr);
		abort();
	}
	return pointer_to(MADE_START);
}

static uint64_t made_word(uint64_t address)
{
	uint64_t word;

	memcpy(&word, pointer_to(address), sizeof(word));
	return word;
}

void made_set(uint64_t address, uint64_t value, size_t size)
{
	memcpy(pointer_to(address), &value, size);
}

static uint64_t allocate(struct made_python *python, size_t size)
{
	uint64_t address = python->end;

	python->end += (size + 15) / 16 * 16;
	return address;
}

struct read_plan made_plan(const struct python_layout *layout)
{
	return (struct read_plan){.python = {MADE_START, CODE_TYPE, PTHREAD_TID, layout->at},
				  .frames_id = 1,
				  .namespace_inode = 1};
}

/* Positions in _Py_DebugOffsets, and their values. */
static void describe_3_14(void)
{
	static const uint16_t entries[][2] = {
		{16, 1},   {40, 480}, {64, 0},	 {72, 16},   {192, 8},	 {208, 72},
		{216, 96}, {288, 78}, {304, 72}, {384, 232}, {392, 224},
	};

	memcpy(pointer_to(MADE_START), "xdebugpy", sizeof("xdebugpy"));
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		made_set(MADE_START + entries[i][0], entries[i][1], 8);
}

struct made_python made_python(unsigned minor)
{
	struct made_python python = {.end = MADE_STACK_TOP};
	struct reader runtime = reader_over(made_memory(MADE_SIZE), MADE_SIZE);
	bool is_free_threaded;

	if (minor == 14)
		describe_3_14();
	if (!python_layout_find(minor, runtime, &python.layout, &is_free_threaded))
		abort();
	python.plan = made_plan(&python.layout);
	python.interpreter = allocate(&python, python.layout.at.interpreter_threads + 8);
	made_set(MADE_START + python.layout.at.runtime_interpreters, python.interpreter, 8);
	made_thread(&python, MADE_TID);
	return python;
}

static void push_cframe(struct made_python *python, uint64_t cframe)
{
	const struct python_offsets *at = &python->layout.at;

	made_set(cframe + at->cframe_previous, python->cframe, 8);
	made_set(python->state + at->thread_frame, cframe, 8);
	python->cframe = cframe;
}

void made_thread(struct made_python *python, uint32_t own_tid)
{
	const struct python_offsets *at = &python->layout.at;
	uint64_t head = python->interpreter + at->interpreter_threads;
	uint64_t pthread = allocate(python, PTHREAD_TID + 4);

	python->state = allocate(python, at->thread_id + 8);
	python->frame = python->cframe = python->calls = 0;
	made_set(pthread + PTHREAD_TID, own_tid, 4);
	made_set(python->state + at->thread_id, pthread, 8);
	made_set(python->state + at->thread_next, made_word(head), 8);
	made_set(head, python->state, 8);
	if (at->cframe_previous)
		push_cframe(python, allocate(python, 24));
}

static void set_text(const struct python_offsets *at, uint64_t string, const char *text)
{
	made_set(string + at->object_length, strlen(text), 8);
	made_set(string + at->text_state, ASCII_TEXT_STATE << at->text_kind_shift, 4);
	snprintf(pointer_to(string + at->text_ascii_data), NAME_ROOM, "%s", text);
}

static uint64_t add_text(struct made_python *python, const char *text)
{
	uint64_t string = allocate(python, python->layout.at.text_ascii_data + NAME_ROOM);

	set_text(&python->layout.at, string, text);
	return string;
}

static uint64_t add_lines(struct made_python *python)
{
	static const struct {
		size_t size;
		uint32_t first, other;
	} entries[] = {[LINES_LNOTAB] = {2, 0x0102, 0x0102},
		       [LINES_RANGES] = {2, 0x0002, 0x0102},
		       [LINES_LOCATIONS] = {3, 0xd0, 0xd8}};
	const struct python_offsets *at = &python->layout.at;
	typeof(*entries) entry = entries[python->layout.line_format];
	uint64_t bytes = allocate(python, at->bytes_data + LINES * entry.size);

	made_set(bytes + at->object_length, LINES * entry.size, 8);
	for (size_t i = 0; i < LINES; i++)
		made_set(bytes + at->bytes_data + i * entry.size, i ? entry.other : entry.first,
			 entry.size);
	return bytes;
}

uint64_t made_code(struct made_python *python, const char *name, const char *file, uint32_t line)
{
	const struct python_offsets *at = &python->layout.at;
	uint64_t code = allocate(python, at->code_size);

	made_set(code + at->object_type, CODE_TYPE, 8);
	made_set(code + at->code_name, add_text(python, name), 8);
	made_set(code + at->code_file, add_text(python, file), 8);
	made_set(code + at->code_lines, add_lines(python), 8);
	made_set(code + at->code_first_line, line, 4);
	if (at->code_version)
		made_set(code + at->code_version, code - MADE_START, 4);
	if (at->code_copies) {
		/* A count, the bytecode in the object, and a thread's copy. */
		uint64_t copies = allocate(python, 24);

		made_set(code + at->code_copies, copies, 8);
		made_set(copies + 16, copies + MADE_SIZE, 8);
	}
	return code;
}

void made_rename(const struct made_python *python, uint64_t code, const char *name)
{
	set_text(&python->layout.at, made_word(code + python->layout.at.code_name), name);
}

static void link_frame(struct made_python *python, uint64_t frame)
{
	const struct python_offsets *at = &python->layout.at;

	made_set(frame + at->frame_previous, python->frame, 8);
	made_set(at->cframe_previous ? python->cframe + at->cframe_frame
				     : python->state + at->thread_frame,
		 frame, 8);
	python->frame = frame;
}

uint64_t made_frame(struct made_python *python, uint64_t code, uint32_t instruction)
{
	const struct python_offsets *at = &python->layout.at;
	uint64_t frame = allocate(python, FRAME_SIZE), bytecode = code + at->code_size;

	if (at->frame_copy_index) {
		made_set(frame + at->frame_copy_index, 1, 4);
		bytecode = made_word(made_word(code + at->code_copies) + 16);
	}
	made_set(frame + at->frame_code, code, 8);
	made_set(frame + at->frame_instruction,
		 at->instruction_unit ? instruction / at->instruction_unit : bytecode + instruction,
		 8);
	link_frame(python, frame);
	return frame;
}

uint64_t made_call(struct made_python *python, uint64_t code, uint32_t instruction)
{
	const struct python_offsets *at = &python->layout.at;
	uint64_t locals = made_native_frame_end(2 * ++python->calls);

	if (at->cframe_previous)
		push_cframe(python, locals + 96);
	if (at->boundary == BOUNDARY_SHIM_FRAME) {
		made_set(locals + at->frame_boundary, SHIM_OWNER, 1);
		link_frame(python, locals);
	}

	uint64_t frame = made_frame(python, code, instruction);

	if (at->boundary == BOUNDARY_ENTRY_FLAG)
		made_set(frame + at->frame_boundary, true, 1);
	return frame;
}
