#include "core/runtime/hotspot/hotspot_code.h"

#include "core/base/clock.h"
#include "core/runtime/hotspot/hotspot_methods.h"

/* Each byte of a heap's segment map says how far to go back towards the start of the block. */
#define FREE_SEGMENT 0xff
#define SEGMENT_HOPS_MAX 4096

/*
 * Code that is in use is freed only by a collection, which is counted, or before Java 20 after
 * several passes of the sweeper. So it is checked less often than samples come.
 */
#define IN_USE_CHECK_INTERVAL (300 * MILLISECOND)

#define BLOB_NAME_MAX 64
#define PC_DESCS_MAX (1 << 20)

/* The first whose name is part of the blob's. Any other is a stub. */
static const struct {
	const char *name;
	enum blob_kind kind;
	const char *mark;
} blob_names[] = {
	{"native nmethod", BLOB_NATIVE_METHOD},
	{"nmethod", BLOB_METHOD},
	{"unwind_exception", BLOB_FRAMELESS, "[exception]"},
	{"Interpreter", BLOB_INTERPRETER},
	{"vtable chunks", BLOB_FRAMELESS, "[virtual call]"},
	{"InlineCacheBuffer", BLOB_FRAMELESS, "[virtual call]"},
	{"MethodHandles adapters", BLOB_ADAPTER},
	{"I2C/C2I adapters", BLOB_ADAPTER},
	{"DeoptimizationBlob", BLOB_DEOPTIMIZER, "[deoptimisation]"},
	{"UncommonTrapBlob", BLOB_DEOPTIMIZER, "[deoptimisation]"},
	{"upcall_stub", BLOB_UPCALL},
	{"SafepointBlob", BLOB_STUB, "[safepoint]"},
	{"StubRoutines (continuation", BLOB_CONTINUATION, "[virtual thread switch]"},
	{"StubRoutines", BLOB_STUB, "[intrinsic]"},
};

static const struct code_heap *heap_of(const struct hotspot_process *process, uint64_t pc)
{
	for (size_t i = 0; i < process->heap_count; i++)
		if (pc >= process->heaps[i].start && pc < process->heaps[i].end)
			return &process->heaps[i];
	return NULL;
}

bool hotspot_in_code_cache(const struct hotspot_process *process, uint64_t pc)
{
	return heap_of(process, pc);
}

static uint64_t find_blob_start(struct hotspot_process *process, uint64_t pc)
{
	const struct code_heap *heap = heap_of(process, pc);
	uint64_t segment = heap ? (pc - heap->start) >> heap->segment_shift : 0;
	uint8_t back;

	for (int hops = 0; heap && hops < SEGMENT_HOPS_MAX; hops++, segment -= back) {
		if (!target_read(&process->stepped.memory, heap->segment_map + segment, &back, 1) ||
		    back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return heap->start + (segment << heap->segment_shift) +
			       process->at.block_size;
	}
	return 0;
}

/* Differs for each blob that has been at this address. 0 if the block is free. */
static uint64_t read_identity(struct hotspot_process *process, uint64_t start, bool is_method)
{
	struct target_memory *memory = &process->stepped.memory;
	const struct hotspot_layout *at = &process->at;

	if (!target_number(memory, start - at->block_size + at->block_is_used, 1))
		return 0;
	return hash_combine(target_word(memory, start + at->blob_name),
			    target_number(memory,
					  start + (is_method ? at->nmethod_compile_id
							     : at->blob_frame_size),
					  4)) |
	       1;
}

static bool is_method(const struct code_blob *blob)
{
	return blob->kind == BLOB_METHOD || blob->kind == BLOB_NATIVE_METHOD;
}

static void read_kind(struct hotspot_process *process, struct code_blob *blob)
{
	struct target_memory *memory = &process->stepped.memory;
	char name[BLOB_NAME_MAX];

	target_string(memory, target_word(memory, blob->start + process->at.blob_name), name,
		      sizeof(name));
	blob->kind = BLOB_STUB;
	for (size_t i = 0; i < ARRAY_SIZE(blob_names); i++) {
		if (!strstr(name, blob_names[i].name))
			continue;
		blob->kind = blob_names[i].kind;
		if (blob_names[i].mark)
			blob->mark = scope_table_mark(&process->stepped.scopes, blob_names[i].mark);
		return;
	}
}

#define NUMBER(member, size) target_number(memory, blob->start + at->member, size)

/* Before 25 a blob is all in one piece, and has pointers to its parts. */
static void read_parts_by_pointer(struct target_memory *memory, const struct hotspot_layout *at,
				  struct code_blob *blob)
{
	blob->code = NUMBER(blob_code, 8);
	blob->code_end = NUMBER(blob_code_end, 8);
	if (!is_method(blob))
		return;
	blob->entry = NUMBER(nmethod_entry, 8);
	blob->deopt_handlers[0] = NUMBER(nmethod_deopt_handler, 8);
	blob->deopt_handlers[1] = NUMBER(nmethod_deopt_handle_handler, 8);
	blob->pcs = blob->start + NUMBER(nmethod_pcs, 4);
	blob->pc_count = (blob->start + NUMBER(nmethod_pcs_end, 4) - blob->pcs) / at->pc_desc_size;
	blob->scopes = NUMBER(nmethod_scopes, 8);
	blob->metadata = blob->start + NUMBER(nmethod_metadata, 4);
}

static void read_parts_by_offset(struct target_memory *memory, const struct hotspot_layout *at,
				 struct code_blob *blob)
{
	blob->code = blob->start + NUMBER(blob_code_offset, 4);
	blob->code_end = blob->start + NUMBER(blob_code_end_offset, 4);
	if (!is_method(blob))
		return;
	blob->entry = blob->code + NUMBER(nmethod_entry, 2);
	blob->deopt_handlers[0] = blob->start + NUMBER(nmethod_deopt_handler, 4);
	blob->deopt_handlers[1] = blob->start + NUMBER(nmethod_deopt_handle_handler, 4);
	blob->pcs = NUMBER(nmethod_immutable_data, 8) + NUMBER(nmethod_pcs, 4);
	blob->scopes = NUMBER(nmethod_immutable_data, 8) + NUMBER(nmethod_scopes, 4);
	blob->pc_count = (blob->scopes - blob->pcs) / at->pc_desc_size;
	blob->metadata = NUMBER(blob_mutable_data, 8) + NUMBER(blob_relocation_size, 4);
}

static bool read_blob(struct hotspot_process *process, struct code_blob *blob)
{
	struct target_memory *memory = &process->stepped.memory;
	const struct hotspot_layout *at = &process->at;

	read_kind(process, blob);
	(at->blob_code ? read_parts_by_pointer : read_parts_by_offset)(memory, at, blob);

	/* Either may be -1. The offset has only two bytes from 25, and never needs more. */
	int32_t words = (int32_t)NUMBER(blob_frame_size, 4);
	int16_t complete = (int16_t)NUMBER(blob_frame_complete, 2);

	blob->frame_size = 8 * (uint64_t)MAX(words, 0);
	blob->frame_complete = complete < 0 ? 0 : blob->code + (uint64_t)complete;
	if (is_method(blob)) {
		blob->method = NUMBER(nmethod_method, 8);
		blob->stubs = blob->start + NUMBER(nmethod_stubs, 4);
		blob->original_pc = NUMBER(nmethod_original_pc, 4);
	}
	blob->identity = read_identity(process, blob->start, is_method(blob));

	/* A method has a negative state until all of it has been written. */
	return blob->identity && blob->pc_count < PC_DESCS_MAX &&
	       !(is_method(blob) && (int8_t)NUMBER(nmethod_state, 1) < 0);
}

/* A guess may lead to a blob that is newer than the sample, and so than bytes that are cached. */
static struct code_blob *add_blob(struct hotspot_process *process, uint64_t start)
{
	struct target_memory *memory = &process->stepped.memory;
	uint64_t fresh = memory->fresh;
	struct code_blob new = {.start = start};

	memory->fresh = new.first_seen = new.checked = clock_now();

	bool is_read = start && read_blob(process, &new);

	memory->fresh = fresh;
	if (!is_read)
		return NULL;
	if (is_method(&new))
		hotspot_read_unloads(process, new.first_seen);

	struct code_blob *blob = arena_copy(&process->stepped.scopes.arena, &new, sizeof(new));

	map_put_pointer(&process->blobs, start, blob);
	return blob;
}

/* Unloading a class frees code, and another method of the same shape may have taken its place. */
static bool was_there_at_sample(const struct hotspot_process *process, const struct code_blob *blob)
{
	uint64_t sampled = process->stepped.memory.sampled;

	return !is_method(blob) || blob->first_seen < sampled || process->unload_seen < sampled;
}

static bool is_current(struct hotspot_process *process, struct code_blob *blob)
{
	struct target_memory *memory = &process->stepped.memory;

	if (blob->is_freed || is_checked_for_sample(&process->stepped, blob->checked))
		return !blob->is_freed;
	hotspot_read_unloads(process, memory->fresh);
	if (blob->is_in_use && blob->checked > process->unload_seen &&
	    process->unload_counters[0] && memory->sampled < blob->checked + IN_USE_CHECK_INTERVAL)
		return true;

	if (read_identity(process, blob->start, is_method(blob)) != blob->identity) {
		blob->is_freed = !memory->is_gone;
		return !blob->is_freed;
	}
	blob->checked = memory->fresh;

	/* A collection that was counted after the sample may not have freed it yet. */
	blob->is_in_use = process->unload_seen < memory->sampled &&
			  (!is_method(blob) ||
			   !target_number(memory, blob->start + process->at.nmethod_state, 1));
	return true;
}

struct code_blob *hotspot_blob_at(struct hotspot_process *process, uint64_t pc)
{
	uint64_t start = find_blob_start(process, pc);
	struct code_blob *blob = map_get_pointer(&process->blobs, start);

	if (!blob || !is_current(process, blob))
		blob = add_blob(process, start);
	return blob && pc >= blob->code && pc < blob->code_end && was_there_at_sample(process, blob)
		       ? blob
		       : NULL;
}

static int32_t pc_desc_member(struct hotspot_process *process, const struct code_blob *blob,
			      uint64_t index, uint64_t member)
{
	int32_t value;

	hotspot_read_in_blob(process, blob, blob->pcs + index * process->at.pc_desc_size + member,
			     &value, sizeof(value));
	return value;
}

/* They are sorted, between two sentinels. */
struct pc_desc hotspot_pc_desc(struct hotspot_process *process, const struct code_blob *blob,
			       uint64_t pc)
{
	int64_t offset = (int64_t)(pc - blob->code);
	uint64_t low = 0, high = blob->pc_count;

	while (low < high) {
		uint64_t middle = (low + high) / 2;

		if (pc_desc_member(process, blob, middle, process->at.pc_desc_pc) < offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == blob->pc_count)
		return (struct pc_desc){0};

	uint32_t scope = (uint32_t)pc_desc_member(process, blob, low, process->at.pc_desc_scope);

	return (struct pc_desc){scope, scope && pc_desc_member(process, blob, low,
							       process->at.pc_desc_pc) == offset};
}

static bool read_site(struct hotspot_process *process, struct hotspot_site *site)
{
	const struct code_blob *blob = site->blob;
	uint64_t pc = site->pc;
	uint8_t bytes[INSTRUCTIONS_BEFORE + INSTRUCTIONS_AFTER];
	struct code code = {bytes + INSTRUCTIONS_BEFORE, MIN(INSTRUCTIONS_BEFORE, pc - blob->code),
			    MIN(INSTRUCTIONS_AFTER, blob->code_end - pc), pc};

	if (!hotspot_read_in_blob(process, blob, pc - code.before,
				  bytes + INSTRUCTIONS_BEFORE - code.before,
				  code.before + code.after))
		return false;
	if (site->is_return)
		site->follows_call = hotspot_follows_call(&code, &site->callee);
	else if (is_method(blob) && pc >= blob->stubs)
		site->state = FRAME_OF_CALL_STUB;
	else if (is_method(blob) && pc < blob->frame_complete)
		site->state = hotspot_prologue_state(&code, pc - MIN(pc, blob->entry));
	else
		site->state = hotspot_epilogue_state(&code, blob->frame_size);
	if (is_method(blob) && site->is_return)
		site->has_debug_info = hotspot_pc_desc(process, blob, pc).is_exact;
	return !process->stepped.memory.is_gone;
}

struct hotspot_site *hotspot_site(struct hotspot_process *process, uint64_t pc, bool is_return)
{
	uint64_t key = is_return ? pc : ~pc;
	struct hotspot_site *site = map_get_pointer(&process->sites, key);

	if (likely(site && is_current(process, site->blob) &&
		   was_there_at_sample(process, site->blob)))
		return site;

	struct hotspot_site new = {hotspot_blob_at(process, pc), pc, is_return};

	if (!new.blob || !read_site(process, &new))
		return NULL;
	site = arena_copy(&process->stepped.scopes.arena, &new, sizeof(new));
	map_put_pointer(&process->sites, key, site);
	return site;
}
