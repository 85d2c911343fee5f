/*
 * From a CPython's memory to named frames in a native stack. The input is a header, and then the
 * memory at MADE_START. From 3.13 the memory describes its own layout, so that is fuzzed too.
 */
#include "core/instant/memory_reader.h"
#include "core/runtime/python/python_stack.h"
#include "symbols/lookup.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/made_python.h"
#include "tests/unit/own_code.h"

struct header {
	uint8_t minor;
	uint8_t native_count;
	uint8_t evals; /* a bit for each native frame that is of the evaluation function */
	uint8_t is_cut, lacks_frame_ends;
	uint8_t max_frames; /* 0 for no limit */
	uint8_t collects;   /* the other native frames are of the garbage collector */
	uint8_t unused;
};

/* It stands in for the unwinder, which is not linked. */
uint64_t unwinder_frame_end(const struct unwinder *unwinder, uint32_t depth)
{
	(void)unwinder;
	promise(depth < MADE_NATIVE_FRAMES);
	return made_native_frame_end(depth);
}

/* This program plays the interpreter's file. */
static const struct mapping *own_program(void)
{
	static struct dso_cache *cache;
	static struct address_map *map;

	if (!cache) {
		cache = dso_cache_create(&(struct dso_cache_options){0}, NULL);
		map = map_own_code(cache);
	}
	return address_map_find(map, (uintptr_t)own_program);
}

static uint32_t own_tid(uint32_t tid)
{
	(void)tid;
	return MADE_TID;
}

static bool add_code(void *codes, const struct instant_message *message)
{
	const struct code_copy *copy = (const void *)message;

	promise(message->type == INSTANT_CODE && message->size % 8 == 0);
	promise(code_copy_part(copy, CODE_PARTS) <= (const uint8_t *)copy + message->size);
	code_table_add(codes, copy);
	return true;
}

static void check_reading(const struct reading *reading, const struct code_table *codes)
{
	const struct reading_frame *frames = reading_frames(reading);
	bool has_frames =
		reading->frames_result == FRAMES_WHOLE || reading->frames_result == FRAMES_TOO_DEEP;

	promise(has_frames == (reading->frame_count > 0));
	promise(reading->frame_count <= READING_FRAMES_MAX);
	promise(reading->head.size == sizeof(*reading) + reading->frame_count * sizeof(*frames));
	for (uint32_t i = 0; i < reading->frame_count; i++)
		promise(frames[i].kind != FRAME_CODE || code_table_find(codes, frames[i].value));
}

static void check_stack(const struct script_stack *stack, const struct walk *walk)
{
	uint32_t inner = walk->count;

	promise(!script_is_missing(stack->status) || !stack->frames.count);
	vec_each(frame, &stack->frames) {
		promise(frame->callers <= inner && frame->callers >= stack->dropped);
		promise(strlen(frame->function->name));
		inner = frame->callers;
	}
}

static void add_frames(struct python_process *process, const struct header *header,
		       const struct reading *reading, struct code_table *codes)
{
	struct walked_frame natives[MADE_NATIVE_FRAMES];
	struct walk walk = {natives, header->native_count % (MADE_NATIVE_FRAMES + 1),
			    .status = header->is_cut ? STACK_MAX_STACK : STACK_WHOLE,
			    .has_frame_ends = !header->lacks_frame_ends};
	struct runtime_sample sample = {.walk = &walk,
					.sp = made_native_frame_end(walk.count),
					.reading = reading,
					.codes = codes,
					.max_frames = header->max_frames ?: UINT32_MAX};
	struct script_stack stack = {0};

	for (uint32_t depth = 0; depth < walk.count; depth++)
		natives[depth] = (struct walked_frame){
			process->dso, own_program()->offset + !(header->evals >> depth & 1)};
	python_add_frames(&process->process, &sample, &stack);
	check_stack(&stack, &walk);
	vec_free(&stack.frames);
}

static void read_twice(struct python_process *process, const struct header *header)
{
	cleanup(code_table_free) struct code_table codes = {0};
	struct memory_reader *reader = memory_reader_create(add_code, &codes, own_tid);

	/* The second read has the first's hint, and fetches its ranges ahead. */
	for (int i = 0; i < 2; i++) {
		const struct reading *reading = memory_reader_read(reader, &process->process.plan,
								   0, process->pid, process->pid);

		check_reading(reading, &codes);
		add_frames(process, header, reading, &codes);
	}
	memory_reader_destroy(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader input = reader_over(data, size);
	struct python_file file = {.is_examined = true};
	struct header header;
	bool is_free_threaded;

	reader_copy(&input, sizeof(header), &header);

	struct reader memory = reader_part(&input, reader_left(&input));

	if (!memory.size ||
	    !python_layout_find(header.minor, memory, &file.layout, &is_free_threaded))
		return 0;
	memcpy(made_memory(memory.size), memory.data, memory.size);

	struct python_process process = {{&file.file, made_plan(&file.layout)},
					 &file,
					 own_program()->dso,
					 (uint32_t)getpid()};

	promise(dso_offset_to_address(process.dso, own_program()->offset, &file.eval.start));
	file.eval.end = file.eval.start + 1;
	file.collector[0] = (struct extent){file.eval.end, file.eval.end + 1};
	file.collector_count = header.collects != 0;
	process.objects = python_objects_create(&file.layout, process.pid, MADE_START,
						process.process.plan.python.code_type);
	read_twice(&process, &header);
	python_objects_destroy(process.objects);
	return 0;
}
