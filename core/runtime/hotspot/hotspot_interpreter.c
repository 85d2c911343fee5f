#include "core/runtime/hotspot/hotspot_interpreter.h"

#include "core/runtime/hotspot/hotspot_methods.h"

/* An interpreted frame's slots, in bytes below its frame pointer. */
#define CALLER_SP_SLOT 8
#define METHOD_SLOT 24
#define BYTECODE_SLOT 64
#define FIXED_SIZE 72

#define INTERPRETER_SIZE_MAX (4 * MIB)
#define FRAME_SIZE_MAX (2 * MIB) /* a method has at most 65,535 locals and as many operands */
#define ENTRY_DESCRIPTION "method entry point"

/* push rax; push rbp; mov rbp, rsp */
#define FRAME_START "\x50\x55\x48\x8b\xec"

/* After `leave`, each is `pop RETURN; mov rsp, CALLER_SP`, and then has no frame up to `end`. */
static const struct frame_exit {
	const char *start, *end;
	uint8_t pop_size, return_register, caller_sp_register;
} exits[] = {
	{"\x41\x5d\x48\x8b\xe3", "\x41\xff\xe5", 2, 13, 3}, /* a return */
	{"\x5f\x49\x8b\xe3", "\xff\xe7", 1, 5, 11},	    /* of a native method */
	{"\x5a\x48\x8b\xe3", "\xff\xe3", 1, 1, 3},	    /* an exception */
};

#define EXIT_SIZE_MAX 128
#define LEAVE 0xc9
#define AFTER_LEAVE_MAX 8 /* from 25, a flag is cleared before the `pop` */

/* Code in which the frame pointer is not, or not all along, that of the running method. */
struct special_code {
	uint64_t start, end;
	const struct frame_exit *exit; /* NULL for a method's entry */

	/* In an entry, FRAME_START, or `end` if it builds no frame. In an exit, its `pop`. */
	uint64_t mark;
};

struct interpreter_code {
	size_t count;
	struct special_code parts[];
};

typedef VEC(struct special_code) special_list;

static void find_exits(const uint8_t *bytes, size_t size, uint64_t address, special_list *found)
{
	for (const struct frame_exit *exit = exits; exit < exits + ARRAY_SIZE(exits); exit++) {
		for (const uint8_t *at = bytes; (at = memmem(at, size - (size_t)(at - bytes),
							     exit->start, strlen(exit->start)));
		     at++) {
			size_t offset = (size_t)(at - bytes);
			const uint8_t *end = memmem(at, MIN(size - offset, EXIT_SIZE_MAX),
						    exit->end, strlen(exit->end));
			size_t before = MIN(offset, AFTER_LEAVE_MAX + 1);
			const uint8_t *leave = memrchr(at - before, LEAVE, before);

			if (leave && end)
				vec_push(found, (struct special_code){
							address + (size_t)(leave - bytes) + 1,
							address + (size_t)(end - bytes) + 1, exit,
							address + offset});
		}
	}
}

/* The interpreter is a row of codelets, each with a header that has its size. */
static void find_entries(struct hotspot_process *process, const uint8_t *bytes, size_t size,
			 uint64_t address, special_list *found)
{
	struct target_memory *memory = &process->stepped.memory;
	char description[2 * sizeof(ENTRY_DESCRIPTION)];

	for (size_t at = 0, length; at < size; at += length) {
		uint64_t start = address + at;

		length = target_number(memory, start + process->at.codelet_size, 4);
		if (length < FRAME_RECORD_SIZE || length > size - at)
			break;
		target_string(memory, target_word(memory, start + process->at.codelet_description),
			      description, sizeof(description));
		if (!strstr(description, ENTRY_DESCRIPTION))
			continue;

		const uint8_t *frame = memmem(bytes + at, length, FRAME_START, strlen(FRAME_START));

		vec_push(found, (struct special_code){start, start + length, NULL,
						      frame ? address + (size_t)(frame - bytes)
							    : start + length});
	}
}

static struct interpreter_code *read_interpreter(struct hotspot_process *process)
{
	struct target_memory *memory = &process->stepped.memory;
	uint64_t queue = target_word(memory, process->at.interpreter);
	uint64_t address = target_word(memory, queue + process->at.queue_buffer);
	size_t size = target_number(memory, queue + process->at.queue_end, 4);

	if (!size || size > INTERPRETER_SIZE_MAX)
		return NULL;

	autofree uint8_t *bytes = xmalloc(size);
	autovec special_list found = {0};

	if (!target_read(memory, address, bytes, size))
		return NULL;

	/* A native method's entry has its exit in it, so the exits must be tried first. */
	find_exits(bytes, size, address, &found);
	find_entries(process, bytes, size, address, &found);

	struct interpreter_code *code = arena_alloc(
		&process->stepped.scopes.arena, sizeof(*code) + found.count * sizeof(*code->parts));

	vec_each(part, &found)
		code->parts[code->count++] = *part;
	return code;
}

static const struct special_code *special_code_at(const struct interpreter_code *code, uint64_t pc)
{
	for (const struct special_code *part = code->parts; part < code->parts + code->count;
	     part++)
		if (pc >= part->start && pc < part->end)
			return part;
	return NULL;
}

static bool is_within(const struct java_method *method, uint64_t bytecode)
{
	return bytecode - method->bytecode < method->bytecode_size;
}

static bool is_frame_above(uint64_t sp, uint64_t fp)
{
	return fp % 8 == 0 && fp - sp >= FIXED_SIZE && fp - sp < FRAME_SIZE_MAX;
}

bool hotspot_may_be_interpreted_frame(struct hotspot_process *process, struct trace *trace,
				      uint64_t sp, uint64_t fp)
{
	uint64_t address, bytecode;

	if (!is_frame_above(sp, fp))
		return false;
	if (!stack_read(trace->stack, fp - BYTECODE_SLOT, &bytecode) ||
	    !stack_read(trace->stack, fp - METHOD_SLOT, &address))
		return true;

	const struct java_method *method = hotspot_method(process, address);

	return method && (method->is_native || is_within(method, bytecode));
}

/* `bytecode` is 0 for a method that is only being entered. */
static const struct script_scope *scope_of(struct hotspot_process *process, uint64_t address,
					   uint64_t bytecode, uint64_t newer_bytecode)
{
	struct java_method *method = hotspot_method(process, address);

	if (!method || (bytecode && !method->is_native && !is_within(method, bytecode)))
		return process->stepped.unknown;
	if (is_within(method, newer_bytecode))
		bytecode = newer_bytecode;

	uint32_t index = bytecode ? (uint32_t)(bytecode - method->bytecode) : 0;

	if (!method->last_scope || method->last_index != index)
		method->last_scope =
			scope_table_scope(&process->stepped.scopes, method->function,
					  hotspot_method_line(process, method, index), NULL);
	method->last_index = index;
	return method->last_scope;
}

static bool read_frame_record(struct trace *trace, uint64_t fp, struct java_caller *caller)
{
	caller->slot = fp + 8;
	return stack_read(trace->stack, fp, &caller->fp) &&
	       stack_read(trace->stack, caller->slot, &caller->pc);
}

static enum stack_status leave_built_frame(struct hotspot_process *process, struct trace *trace,
					   struct trace_frame *frame, struct java_caller *caller)
{
	uint64_t fp = trace->cursor.fp, address, bytecode;

	if (!stack_read(trace->stack, fp - BYTECODE_SLOT, &bytecode) ||
	    !stack_read(trace->stack, fp - METHOD_SLOT, &address)) {
		frame->scope = process->stepped.unknown;
		return STACK_COPY_ENDED;
	}

	/* The slot is written only at calls. */
	frame->scope =
		scope_of(process, address, bytecode, leaf_register(trace, REGISTER_CALLER_SP));
	frame->cfa = fp + FRAME_RECORD_SIZE;
	return stack_read(trace->stack, fp - CALLER_SP_SLOT, &caller->sp) &&
			       read_frame_record(trace, fp, caller)
		       ? STEPPED
		       : STACK_COPY_ENDED;
}

bool hotspot_find_frameless_caller(struct hotspot_process *process, struct trace *trace,
				   struct java_caller *caller)
{
	const struct cursor *cursor = &trace->cursor;

	*caller = (struct java_caller){.sp = leaf_register(trace, REGISTER_CALLER_SP),
				       .fp = cursor->fp,
				       .slot = cursor->sp};
	if (!stack_read(trace->stack, cursor->sp, &caller->pc) ||
	    !hotspot_in_code_cache(process, caller->pc)) {
		caller->pc = leaf_register(trace, REGISTER_RETURN);
		caller->slot = 0;
	}
	if (caller->sp - cursor->sp > FRAME_SIZE_MAX)
		caller->sp = cursor->sp + (caller->slot ? 8 : 0);
	return hotspot_in_code_cache(process, caller->pc);
}

static bool leave_entry(struct hotspot_process *process, struct trace *trace,
			const struct special_code *entry, struct java_caller *caller)
{
	const struct cursor *cursor = &trace->cursor;

	if (cursor->pc <= entry->mark + 1)
		return hotspot_find_frameless_caller(process, trace, caller);

	/* The caller's stack pointer is the first thing to be saved. */
	bool has_fp = cursor->pc >= entry->mark + strlen(FRAME_START);
	uint64_t fp = has_fp ? cursor->fp : cursor->sp;

	caller->sp = leaf_register(trace, REGISTER_CALLER_SP);
	return (fp == cursor->sp || stack_read(trace->stack, fp - CALLER_SP_SLOT, &caller->sp)) &&
	       read_frame_record(trace, fp, caller);
}

static bool leave_exit(struct trace *trace, const struct special_code *part,
		       struct java_caller *caller)
{
	const struct cursor *cursor = &trace->cursor;
	bool has_sp = cursor->pc > part->mark + part->exit->pop_size;

	*caller = (struct java_caller){
		leaf_register(trace, part->exit->return_register),
		has_sp ? cursor->sp : leaf_register(trace, part->exit->caller_sp_register),
		cursor->fp};
	if (cursor->pc <= part->mark)
		return stack_read(trace->stack, cursor->sp, &caller->pc);
	if (!cursor->is_return)
		return true;

	/* It has pushed the exception and the return address, and perhaps aligned the stack. */
	for (uint64_t slot = cursor->sp; slot <= cursor->sp + 8; slot += 8) {
		caller->sp = slot + 16;
		if (stack_read(trace->stack, slot, &caller->pc) &&
		    trace_rule(trace, caller->pc, true))
			return true;
	}
	return false;
}

enum stack_status hotspot_find_interpreted_caller(struct hotspot_process *process,
						  struct trace *trace, struct trace_frame *frame,
						  struct java_caller *caller)
{
	const struct cursor *cursor = &trace->cursor;

	if (unlikely(!process->interpreter))
		process->interpreter = read_interpreter(process);
	if (!process->interpreter || cursor->fp_unknown) {
		frame->scope = process->stepped.unknown;
		return STACK_NO_UNWIND_INFO;
	}

	/* Only calls into the JVM return to such code, so other callers need no search. */
	bool calls_java = trace->count > 1 && frame[-1].scope && frame[-1].scope->function->path;
	const struct special_code *part =
		calls_java ? NULL : special_code_at(process->interpreter, cursor->pc);
	bool is_built = is_frame_above(cursor->sp, cursor->fp);

	/* The method has ended, or is not known: its time goes to its caller. */
	if (part && part->exit)
		return leave_exit(trace, part, caller) ? STEPPED : STACK_BAD_FRAME;
	if (!part || (is_built && cursor->pc >= part->mark + strlen(FRAME_START)))
		return is_built ? leave_built_frame(process, trace, frame, caller)
				: STACK_BAD_FRAME;
	if (part->mark < part->end && trace->count == 1)
		frame->scope = scope_of(process, leaf_register(trace, REGISTER_METHOD), 0, 0);
	return leave_entry(process, trace, part, caller) ? STEPPED : STACK_BAD_FRAME;
}
