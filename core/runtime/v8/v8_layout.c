#include "core/runtime/v8/v8_layout.h"

#include "symbols/lookup.h"

#define MAJOR_SYMBOL "_ZN2v88internal7Version6major_E"
#define MINOR_SYMBOL "_ZN2v88internal7Version6minor_E"
#define FULL_POINTERS_SMI_SHIFT 31

/* clang-format off */

#define UNTIL_20 \
	.function_shared = 24, .bytecode_positions = 32, .frame_feedback = 40, \
	.code_data = 16, .code_positions = 24
#define FROM_22 \
	.function_shared = 32, .bytecode_positions = 24, .bytecode_data = 64, .frame_feedback = 48, \
	.stream_size = 32, .stream_code = 8, .code_data = 8, .code_positions = 16
#define UNTIL_22 \
	.shared_name = 16, .shared_script = 32, .shared_literal_id = 52, \
	.scope_flags = 12, .scope_locals = 32, \
	.code_flags = 48, .data_literals = 2, .data_shared = 6, .data_inlining = 7, \
	.position_flag_bits = 1, .regexp_kind = 3
#define FROM_24 \
	.shared_name = 24, .shared_script = 40, .shared_literal_id = 60, \
	.scope_flags = 8, .scope_start = 32, .scope_locals = 48, \
	.code_flags = 52, .code_size = 56, .data_literals = 3, .data_shared = 7, .data_inlining = 8, \
	.safepoint_count = 4

/* A major version of Node keeps one version of V8. */
static const struct {
	int32_t major, minor;
	const char *node;
	struct v8_offsets at;
} versions[] = {
	{10, 2, "18", {UNTIL_20, UNTIL_22, .bytecode_data = 56, .stream_size = 128, .code_size = 40}},
	{11, 3, "20", {UNTIL_20, UNTIL_22, .bytecode_data = 54, .stream_size = 16, .stream_code = 8,
		       .code_size = 56}},
	{12, 4, "22", {FROM_22, UNTIL_22, .code_size = 52, .frame_opcodes = 10,
		       .operand_counts = "5333213432103311111111111111111101111121"}},
	{13, 6, "24", {FROM_22, FROM_24, .position_flag_bits = 1, .regexp_kind = 3,
		       .frame_opcodes = 11,
		       .operand_counts = "643321343331003311101111111111111111101111121"}},
	{14, 1, "25", {FROM_22, FROM_24, .position_flag_bits = 2, .regexp_kind = 3}},
	{14, 6, "26", {FROM_22, FROM_24, .position_flag_bits = 2, .regexp_kind = 4}},
};

/* clang-format on */

#define IS(member) offsetof(struct v8_constants, member)

static const struct {
	size_t member;
	const char *symbol;
	bool is_optional;
} constants[] = {
	{IS(shared_type), "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"},
	{IS(shared_wrapper_type),
	 "v8dbg_type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE", true},
	{IS(scope_info_type), "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE"},
	{IS(script_type), "v8dbg_type_Script__SCRIPT_TYPE"},
	{IS(bytecode_type), "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE"},
	{IS(interpreter_data_type), "v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE"},
	{IS(code_type), "v8dbg_type_Code__CODE_TYPE"},
	{IS(stream_type), "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE", true},
	{IS(byte_array_type), "v8dbg_type_ByteArray__BYTE_ARRAY_TYPE"},
	{IS(trusted_byte_array_type), "v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", true},
	{IS(baseline_kind), "v8dbg_CodeKindBaseline"},
	{IS(builtin_exit_frame), "v8dbg_frametype_BuiltinExitFrame"},
	{IS(wasm_frame), "v8dbg_frametype_WasmFrame"},
};

/* A variable that is zero has no bytes in the file. */
static int32_t exported_number(const struct dso *dso, const char *name)
{
	struct found_symbol symbol;

	if (!dso_find_export(dso, name, &symbol))
		return -1;

	struct reader bytes = dso_bytes_at(dso, symbol.address);

	return (int32_t)reader_u32(&bytes);
}

bool v8_layout_exists(const struct dso *dso)
{
	return exported_number(dso, MAJOR_SYMBOL) > 0;
}

static bool read_constants(const struct dso *dso, struct v8_constants *found)
{
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		int32_t value = exported_number(dso, constants[i].symbol);

		if (value <= 0 && !constants[i].is_optional)
			return false;
		memcpy((char *)found + constants[i].member, &value, sizeof(value));
	}
	if (found->stream_type < 0)
		found->stream_type = found->code_type;
	return exported_number(dso, "v8dbg_SmiShiftSize") == FULL_POINTERS_SMI_SHIFT;
}

bool v8_layout_read(const struct dso *dso, struct v8_layout *layout, char *version, size_t size)
{
	int32_t major = exported_number(dso, MAJOR_SYMBOL),
		minor = exported_number(dso, MINOR_SYMBOL);

	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (versions[i].major != major || versions[i].minor != minor)
			continue;

		bool is_usual = read_constants(dso, &layout->is);

		layout->at = versions[i].at;
		snprintf(version, size, "%s%s", versions[i].node,
			 is_usual ? "" : " (an unusual build)");
		return is_usual;
	}
	snprintf(version, size, "with V8 %d.%d", major, minor);
	return false;
}
