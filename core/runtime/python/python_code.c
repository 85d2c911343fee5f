#include "core/runtime/python/python_code.h"

#include "core/base/remote_memory.h"
#include "core/runtime/python/python_lines.h"
#include "core/runtime/python/python_qualname.h"
#include "core/runtime/script_text.h"

/* From 3.13, a call of a class has a frame around __init__, with this as its file. */
#define INIT_SHIM_FILE "__init__"

static const struct script_function unknown_code = {.name = UNKNOWN_PYTHON_NAME};

static char *text_of(const struct code_copy *copy, enum code_part part)
{
	struct buffer text = {0};

	script_text_add(&text, code_copy_part(copy, part), copy->sizes[part], copy->units[part]);
	buffer_add_text(&text, copy->is_cut[part] ? "..." : text.size ? "" : "<unnamed>");
	return text.data;
}

static char *function_name(struct python_process *process, const struct code_copy *copy)
{
	autofree char *name = text_of(copy, CODE_PART_NAME);
	autobuffer struct buffer qualified = {0};

	if (process->file->layout.has_short_names &&
	    python_qualified_name(process->objects, copy->globals, copy->address, name, &qualified))
		return take(qualified.data);
	return take(name);
}

static uint32_t line_of(const struct python_process *process, struct script_code *code,
			uint32_t instruction)
{
	const struct code_copy *copy = &code->copy;
	__auto_type cached = &code->lines[instruction % CACHED_LINES];
	struct reader table =
		reader_over(code_copy_part(copy, CODE_PART_LINES), copy->sizes[CODE_PART_LINES]);

	if (instruction == UINT32_MAX)
		return 0;
	table.failed = copy->is_cut[CODE_PART_LINES];
	if (!cached->line || cached->instruction != instruction)
		cached->line = python_line_at(process->file->layout.line_format, table,
					      copy->first_line, instruction);
	cached->instruction = instruction;
	return cached->line;
}

bool python_name_frame(struct python_process *process, struct code_table *codes,
		       const struct reading_frame *read, struct script_frame *frame)
{
	struct script_code *code =
		read->kind == FRAME_CODE ? code_table_find(codes, read->value) : NULL;

	/* BPF cannot read a page that the process has not touched. After this it can. */
	if (read->kind == FRAME_UNCOPIED && read->value)
		remote_read(process->pid, read->value, (char[CODE_FILE_MAX]){0}, CODE_FILE_MAX);
	*frame = (struct script_frame){code ? &code->function : &unknown_code};
	if (!code)
		return true;
	if (!code->function.name) {
		code_table_set_owner(codes, code, process->pid);
		code->function = script_function_of(function_name(process, &code->copy),
						    text_of(&code->copy, CODE_PART_FILE));
	}
	frame->line = line_of(process, code, read->instruction);
	return !same_text(code->function.path, INIT_SHIM_FILE);
}
