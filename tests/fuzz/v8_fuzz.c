/*
 * A Node with a frame of each kind: Turbofan's and Maglev's with a function inlined, a baseline one
 * and an interpreted one. The input is also taken as a script's text.
 */
#include "core/runtime/v8/v8_source.h"
#include "tests/fuzz/stepped_fuzz.h"

#define SMALL(number) ((uint64_t)(number) << 32)
#define SOURCE "class Shape {\n  area() {\n    return [1].map(() =>\n      2);\n  }\n}\n"
#define METHOD_START 20
#define ARROW_START 44
#define BASELINE_KIND 10

enum {
	ONE_BYTE_STRING = 8,
	STRING_PAIR = 9,
	MAP = 200,
	ARRAY,
	SHARED,
	SCOPE_INFO,
	SCRIPT,
	BYTECODE,
	CODE,
	STREAM,
	BYTES,
	TYPES_END,
};

static const struct v8_layout layout = {
	{.function_shared = 8,
	 .shared_name = 16,
	 .shared_script = 24,
	 .shared_literal_id = 32,
	 .scope_flags = 8,
	 .scope_start = 16,
	 .scope_locals = 32,
	 .bytecode_positions = 16,
	 .bytecode_data = 24,
	 .frame_feedback = 48,
	 .stream_size = 32,
	 .stream_code = 8,
	 .code_data = 8,
	 .code_positions = 16,
	 .code_flags = 24,
	 .code_size = 32,
	 .data_literals = 1,
	 .data_shared = 2,
	 .data_inlining = 3,
	 .position_flag_bits = 1,
	 .regexp_kind = 3,
	 .frame_opcodes = 3,
	 .operand_counts = "222301"},
	{SHARED, -1, SCOPE_INFO, SCRIPT, BYTECODE, -1, CODE, STREAM, BYTES, -1, BASELINE_KIND, 17,
	 4},
};

static uint64_t maps[TYPES_END];

static uint64_t map_of(unsigned type)
{
	if (!maps[type]) {
		maps[type] = ADD_WORDS(0, SMALL(type)) + 1;
		put(maps[type] - 1, map_of(MAP), 8);
	}
	return maps[type];
}

#define OBJECT(type, ...) (ADD_WORDS(map_of(type), __VA_ARGS__) + 1)
#define ARRAY_OF(...) OBJECT(ARRAY, SMALL(sizeof((uint64_t[]){__VA_ARGS__}) / 8), __VA_ARGS__)
#define SEQUENCE(type, text) add_sequence(type, text, sizeof(text) - 1)

static uint64_t add_sequence(unsigned type, const char *bytes, size_t size)
{
	uint64_t object = OBJECT(type, SMALL(size));

	add_bytes(bytes, size);
	return object;
}

/* Its first two bytes of bytecode are at its start, and the rest at `position`. */
static uint64_t add_function(uint64_t script, uint64_t name, int start, int position,
			     uint64_t *bytecode)
{
	char table[] = {0, (char)(4 * (start + 1) | 0x80), (char)((start + 1) >> 5), 4,
			(char)(4 * (position - start))};

	*bytecode =
		OBJECT(BYTECODE, SMALL(4), add_sequence(BYTES, table, sizeof(table)), 0x04040404);
	return OBJECT(SHARED, *bytecode, OBJECT(SCOPE_INFO, 0x1000, SMALL(start), 0, name, 0),
		      script, 1);
}

/* Returns the return address of its one call, at offset 24. Maglev's safepoint for that follows. */
static uint64_t add_code(unsigned kind, uint64_t data, uint64_t positions)
{
	uint64_t code = OBJECT(CODE, data, positions, kind, 32), map = map_of(STREAM);
	uint64_t stream = reserve(96, 32), start = stream + 32;

	put(stream, map, 8);
	put(stream + 8, code, 8);
	PUT_TEXT(start, "\x55\x48\x89\xe5");
	memset(image + (start + 4 - IMAGE_BASE), 0x90, 15);
	PUT_TEXT(start + 19, "\xe8\0\0\0\0\x48\x8b\xe5\x5d\xc3");
	put(start + 32, 1 | SMALL(1 | 1 << 4 | 1 << 7), 8);
	PUT_TEXT(start + 48, "\x18\x01\x1e");
	return start + 24;
}

static void add_frame(uint64_t fp, uint64_t shared, uint64_t bytecode, uint64_t caller)
{
	put(fp - 40, SMALL(layout.at.bytecode_data - 1 + 2), 8);
	put(fp - 32, bytecode, 8);
	put(fp - 16, OBJECT(ARRAY, shared), 8);
	put(fp - 8, map_of(ARRAY), 8);
	put(fp, fp + 64, 8);
	put(fp + 8, caller, 8);
}

static struct runtime_process *make_process(struct dso *code)
{
	static struct v8_file file = {{&v8_runtime, .is_supported = true}};
	struct v8_process parent = {{{&file.file}}, .dso = code};

	file.layout = layout;
	memset(maps, 0, sizeof(maps));

	struct v8_process *process =
		v8_process_of(stepped_process_of(v8_runtime.fork(&parent.stepped.process, 1)));
	uint64_t path = OBJECT(STRING_PAIR, SMALL(12), SEQUENCE(ONE_BYTE_STRING, "file:///"),
			       SEQUENCE(ONE_BYTE_STRING, "a.js"));
	uint64_t script = OBJECT(SCRIPT, SEQUENCE(ONE_BYTE_STRING, SOURCE), path, 0, 0, 0, 0, 0,
				 SMALL(1)),
		 bytecode;
	uint64_t arrow = add_function(script, 0, ARROW_START, 56, &bytecode);
	uint64_t method = add_function(script, SEQUENCE(ONE_BYTE_STRING, "area"), METHOD_START, 40,
				       &bytecode);

	/* Two frames, each at offset 2, with a value between them. */
	uint64_t translation = SEQUENCE(BYTES, "\3\0\4\4\0\4\2\4\0\4\0");
	uint64_t inlining = OBJECT(BYTES, SMALL(16), (40 + 1) << 1, 0);
	uint64_t data = ARRAY_OF(translation, ARRAY_OF(arrow, method), method, inlining, 0, 0, 0, 0,
				 0, SMALL(29));

	/* Position 56, in the first inlined call. */
	uint64_t turbofan =
		add_code(BASELINE_KIND + 2, data, SEQUENCE(BYTES, "\0\xe4\x81\x80\x80\x10"));

	process->has_searched_sizes = true;
	process->bytecode_sizes = reader_over("\1\1\1\1\2\1\1\1\1\3\1\1\1\1\5", 15);
	set_register(ARCH_PC, turbofan - 10);
	set_register(ARCH_FP, stack + 48);
	add_frame(stack + 48, method, 0, add_code(BASELINE_KIND + 1, data, 0));
	add_frame(stack + 112, method, 0,
		  add_code(BASELINE_KIND, bytecode, SEQUENCE(BYTES, "\4\4\x18")));
	add_frame(stack + 176, method, bytecode, add_code(0, 0, 0));
	add_frame(stack + 240, method, bytecode, 0);
	return &process->stepped.process;
}

static void check_source(const uint8_t *data, size_t size)
{
	cleanup(arena_free) struct arena arena = {0};
	autovec utf16_text text = {0};

	vec_reserve(&text, size);
	while (text.count < size) {
		text.items[text.count] = data[text.count] == 0xff ? 0x2028 : data[text.count];
		text.count++;
	}

	struct source_index index = source_index_create(&text, &arena);

	promise(source_line(&index, (int32_t)size) == index.line_count);
	for (uint32_t i = 0; i < index.member_count; i++)
		promise(data[index.members[i].position] == '(' &&
			source_class(&index, (int32_t)index.members[i].position) ==
				index.members[i].class);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_source(data, size);
	return fuzz_stepped(data, size,
			    "<anonymous>:3:4;Shape.area:3;<anonymous>:3:4;Shape.area:3;Shape.area:"
			    "3;Shape.area:3;");
}
