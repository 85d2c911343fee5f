/* For 64-bit builds. `make check-runtimes` compares the table with each version's headers. */
#include "core/runtime/python/python_layout.h"

/*
 * From 3.13, _PyRuntime starts with _Py_DebugOffsets. It has the offsets that change between patch
 * releases and builds: this stands for the value at that position in it.
 */
#define DESCRIBED_FLAG 0x8000
#define DESCRIBED(position) (DESCRIBED_FLAG | (position))
#define DESCRIPTION_COOKIE "xdebugpy"
#define DESCRIPTION_FREE_THREADED 16

/* An offset in an object, whose header is larger in a free-threaded build. */
#define IN_OBJECT_FLAG 0x4000
#define IN_OBJECT(offset) (IN_OBJECT_FLAG | (offset))
#define FREE_THREADED_HEADER_GROWTH 16

/* A value that is `usual`, or else `free_threaded` in such a build. */
#define BY_BUILD_FLAG 0x2000
#define BY_BUILD(usual, free_threaded) (BY_BUILD_FLAG | (free_threaded) << 6 | (usual))

#define ALL_VERSIONS                                                                               \
	.type_size = IN_OBJECT(32), .at.object_type = IN_OBJECT(8),                                \
	.at.object_length = IN_OBJECT(16), .at.bytes_data = IN_OBJECT(32),                         \
	.at.text_state = IN_OBJECT(32), .in.module_dict = IN_OBJECT(16),                           \
	.in.type_name = IN_OBJECT(24), .in.type_flags = IN_OBJECT(168),                            \
	.in.type_dict_offset = IN_OBJECT(288), .in.dict_keys = IN_OBJECT(32),                      \
	.in.dict_values = IN_OBJECT(40), .in.keys_size = 8

#define UNTIL_3_10                                                                                 \
	ALL_VERSIONS, .has_short_names = true, .at.runtime_interpreters = 32,                      \
		      .at.interpreter_next = 0, .at.interpreter_threads = 8, .at.thread_next = 8,  \
		      .at.thread_id = 176, .at.thread_frame = 24, .at.frame_previous = 24,         \
		      .at.frame_code = 32, .at.frame_globals = 48,                                 \
		      .at.boundary = BOUNDARY_EACH_FRAME, .at.code_size = 176,                     \
		      .at.code_name = 112, .at.code_file = 104, .at.code_lines = 120,              \
		      .at.code_first_line = 40, .at.code_constants = 56, .at.code_names = 64,      \
		      .at.text_kind_shift = 2, .at.text_ascii_data = 48, .at.text_wide_data = 72,  \
		      .in.keys_count = 32, .in.keys_indices = 40, .in.object_references = 0,       \
		      .in.type_base = 256, .in.type_dict = 264, .in.tuple_items = 24,              \
		      .in.code_flags = 36, .in.code_bytecode = 48, .in.wrapper_target = 16,        \
		      .in.property_functions = 16

#define UNTIL_3_9                                                                                  \
	UNTIL_3_10, .line_format = LINES_LNOTAB, .at.frame_instruction = 104,                      \
		    .at.instruction_unit = 1, .in.function_code = 16, .in.function_globals = 24,   \
		    .in.function_name = 104, .in.function_closure = 48, .in.function_dict = 72

#define FROM_3_11                                                                                  \
	ALL_VERSIONS, .line_format = LINES_LOCATIONS, .at.frame_instruction = 56,                  \
		      .at.code_name = IN_OBJECT(128), .at.code_file = IN_OBJECT(112),              \
		      .at.code_lines = IN_OBJECT(136), .at.code_constants = IN_OBJECT(24),         \
		      .at.code_names = IN_OBJECT(32), .in.keys_index_size = 9, .in.keys_kind = 10, \
		      .in.keys_count = 24, .in.keys_indices = 32

#define FROM_3_12                                                                                  \
	FROM_3_11, .at.frame_previous = 8, .at.frame_code = 0, .at.frame_globals = 24,             \
		   .at.boundary = BOUNDARY_SHIM_FRAME, .at.code_first_line = IN_OBJECT(68),        \
		   .at.code_version = IN_OBJECT(92), .at.text_ascii_data = IN_OBJECT(40),          \
		   .at.text_wide_data = IN_OBJECT(56)

#define FROM_3_13                                                                                  \
	FROM_3_12, .at.runtime_interpreters = DESCRIBED(40), .at.interpreter_next = DESCRIBED(64), \
		   .at.interpreter_threads = DESCRIBED(72),                                        \
		   .in.attribute_form = ATTRIBUTES_INLINE, .in.managed_dict = BY_BUILD(24, 8),     \
		   .in.values_capacity = 0, .in.values_valid = 3, .in.values_items = 8

static const struct python_layout layouts[] = {
	{
		.minor = 8,
		UNTIL_3_9,
		.in.interpreter_modules = 56,
	},
	{
		.minor = 9,
		UNTIL_3_9,
		.in.interpreter_modules = 856,
	},
	{
		.minor = 10,
		UNTIL_3_10,
		.line_format = LINES_RANGES,
		.at.frame_instruction = 96,
		.at.instruction_unit = 2,
		.in.interpreter_modules = 856,
		.in.function_code = 48,
		.in.function_globals = 16,
		.in.function_name = 40,
		.in.function_closure = 72,
		.in.function_dict = 88,
	},
	{
		.minor = 11,
		FROM_3_11,
		.at.runtime_interpreters = 40,
		.at.interpreter_next = 0,
		.at.interpreter_threads = 16,
		.at.thread_next = 8,
		.at.thread_id = 152,
		.at.thread_frame = 56,
		.at.cframe_frame = 8,
		.at.cframe_previous = 16,
		.at.frame_previous = 48,
		.at.frame_code = 32,
		.at.frame_globals = 8,
		.at.frame_boundary = 68,
		.at.boundary = BOUNDARY_ENTRY_FLAG,
		.at.code_size = 184,
		.at.code_first_line = 72,
		.at.text_kind_shift = 2,
		.at.text_ascii_data = 48,
		.at.text_wide_data = 72,
		.in.interpreter_modules = 888,
		.in.type_shared_keys = 872,
		.in.attribute_form = ATTRIBUTES_TWO_POINTERS,
		.in.managed_dict = 24,
		.in.managed_values = 32,
	},
	{
		.minor = 12,
		FROM_3_12,
		.at.runtime_interpreters = 40,
		.at.interpreter_next = 0,
		.at.interpreter_threads = 72,
		.at.thread_next = 8,
		.at.thread_id = 136,
		.at.thread_frame = 56,
		.at.cframe_frame = 0,
		.at.cframe_previous = 8,
		.at.frame_boundary = 70,
		.at.code_size = 192,
		.at.text_kind_shift = 2,
		.in.interpreter_modules = 944,
		.in.type_shared_keys = 880,
		.in.attribute_form = ATTRIBUTES_TAGGED,
		.in.managed_dict = 24,
	},
	{
		.minor = 13,
		FROM_3_13,
		.at.thread_next = DESCRIBED(168),
		.at.thread_id = DESCRIBED(192),
		.at.thread_frame = DESCRIBED(184),
		.at.frame_boundary = DESCRIBED(264),
		.at.code_size = DESCRIBED(344),
		.at.text_kind_shift = 2,
		.in.interpreter_modules = DESCRIBED(88),
		.in.type_shared_keys = IN_OBJECT(880),
	},
	{
		.minor = 14,
		FROM_3_13,
		.at.thread_next = DESCRIBED(192),
		.at.thread_id = DESCRIBED(216),
		.at.thread_frame = DESCRIBED(208),
		.at.frame_boundary = DESCRIBED(288),
		.at.frame_copy_index = DESCRIBED(304),
		.at.code_copies = DESCRIBED(392),
		.at.code_size = DESCRIBED(384),
		.at.text_kind_shift = BY_BUILD(2, 8),
		.in.interpreter_modules = DESCRIBED(96),
		.in.type_shared_keys = IN_OBJECT(880),
	},
	{
		.minor = 15,
		FROM_3_13,
		.at.thread_next = DESCRIBED(192),
		.at.thread_id = DESCRIBED(240),
		.at.thread_frame = DESCRIBED(208),
		.at.frame_boundary = DESCRIBED(352),
		.at.frame_copy_index = DESCRIBED(368),
		.at.code_copies = DESCRIBED(456),
		.at.code_size = DESCRIBED(448),
		.at.text_kind_shift = BY_BUILD(2, 8),
		.in.interpreter_modules = DESCRIBED(96),
		.in.type_shared_keys = IN_OBJECT(888),
	},
};

static uint64_t described(struct reader *runtime, size_t position)
{
	reader_seek(runtime, position);
	return reader_u64(runtime);
}

static uint64_t resolve(uint16_t entry, struct reader *runtime, bool is_free_threaded)
{
	if (entry & DESCRIBED_FLAG)
		return described(runtime, entry - DESCRIBED_FLAG);
	if (entry & IN_OBJECT_FLAG)
		return entry - IN_OBJECT_FLAG +
		       (is_free_threaded ? FREE_THREADED_HEADER_GROWTH : 0);
	if (entry & BY_BUILD_FLAG)
		return entry >> (is_free_threaded ? 6 : 0) & 63;
	return entry;
}

static bool resolve_all(const struct python_layout *row, struct reader runtime,
			struct python_layout *layout, bool *is_free_threaded)
{
	uint16_t entries[sizeof(*row) / sizeof(uint16_t)];

	*is_free_threaded = false;
	if (row->at.runtime_interpreters & DESCRIBED_FLAG) {
		const void *cookie = reader_bytes(&runtime, strlen(DESCRIPTION_COOKIE));

		if (!cookie || memcmp(cookie, DESCRIPTION_COOKIE, strlen(DESCRIPTION_COOKIE)) != 0)
			return false;
		*is_free_threaded = described(&runtime, DESCRIPTION_FREE_THREADED);
	}
	memcpy(entries, row, sizeof(entries));
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		uint64_t value = resolve(entries[i], &runtime, *is_free_threaded);

		if (value > UINT16_MAX)
			return false;
		entries[i] = (uint16_t)value;
	}
	memcpy(layout, entries, sizeof(entries));
	return !(row->at.runtime_interpreters & DESCRIBED_FLAG) || !runtime.failed;
}

bool python_layout_find(unsigned minor, struct reader runtime, struct python_layout *layout,
			bool *is_free_threaded)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].minor == minor)
			return resolve_all(&layouts[i], runtime, layout, is_free_threaded);
	return false;
}
