/* A JVM with a stub, under a compiled method that has one inlined, under an interpreted one. */
#include "core/runtime/hotspot/hotspot_process.h"
#include "tests/fuzz/stepped_fuzz.h"

#define SEGMENT_SHIFT 8
#define SEGMENT ((size_t)1 << SEGMENT_SHIFT)
#define SEGMENTS 4
#define BLOB_CODE 112
#define METHOD_HEADER 32

static const struct hotspot_layout layout = {
	.block_size = 16,
	.block_is_used = 8,
	.blob_frame_size = 8,
	.blob_frame_complete = 12,
	.blob_code = 16,
	.blob_code_end = 24,
	.nmethod_method = 32,
	.nmethod_compile_id = 40,
	.nmethod_state = 44,
	.nmethod_stubs = 48,
	.nmethod_original_pc = 52,
	.nmethod_entry = 56,
	.nmethod_deopt_handler = 64,
	.nmethod_deopt_handle_handler = 72,
	.nmethod_pcs = 80,
	.nmethod_pcs_end = 84,
	.nmethod_scopes = 88,
	.nmethod_metadata = 96,
	.pc_desc_size = 8,
	.pc_desc_scope = 4,
	.queue_end = 8,
	.codelet_description = 8,
	.method_flags = 8,
	.constant_size = METHOD_HEADER,
	.constant_pool = 8,
	.constant_words = 16,
	.constant_flags = 20,
	.constant_code_size = 22,
	.constant_name = 24,
	.pool_size = 16,
	.pool_source = 8,
	.symbol_text = 2,
};

static uint64_t add_symbol(const char *text)
{
	uint64_t symbol = reserve(2 + strlen(text), 8);

	put(symbol, strlen(text), 2);
	put_bytes(symbol + 2, text, strlen(text));
	return symbol;
}

/* It has 8 bytes of bytecode: the first 4 on line 5, and the rest on line 300. */
static uint64_t add_method(uint64_t pool, uint64_t name, uint64_t *bytecode)
{
	uint64_t constant =
		ADD_WORDS(0, pool, 6 | UINT64_C(1) << 32 | UINT64_C(8) << 48, name, 0, 0);

	*bytecode = constant + METHOD_HEADER;
	PUT_TEXT(*bytecode + 8, "\x05\xff\x08\xce\x06");
	return ADD_WORDS(constant, 0);
}

/* Returns its start. Its code ends with its segment. */
static uint64_t add_blob(uint64_t heap, size_t segment, uint64_t name, uint64_t frame_words)
{
	uint64_t start = heap + segment * SEGMENT + layout.block_size;

	put(start - layout.block_size + layout.block_is_used, 1, 1);
	put(start + layout.blob_name, name, 8);
	put(start + layout.blob_frame_size, frame_words, 4);
	put(start + layout.blob_code, start + BLOB_CODE, 8);
	put(start + layout.blob_code_end, heap + (segment + 1) * SEGMENT, 8);
	return start;
}

/* Returns the address after its call to `callee`, where a loop's poll has the only PcDesc. */
static uint64_t add_nmethod(uint64_t heap, uint64_t outer, uint64_t inner, uint64_t callee)
{
	uint64_t blob = add_blob(heap, 0, ADD_TEXT("nmethod"), 4), code = blob + BLOB_CODE;
	uint64_t pcs = ADD_WORDS(UINT32_MAX, 10 | UINT64_C(4) << 32, INT32_MAX);

	PUT_TEXT(code, "\x55\x48\x83\xec\x10\xe8....\x41\x85\x02\x75\xf6\x48\x83\xc4\x10\x5d\xc3");
	put(code + 6, callee - (code + 10), 4);
	put(blob + layout.blob_frame_complete, 5, 4);
	put(blob + layout.nmethod_method, outer, 8);
	put(blob + layout.nmethod_stubs, BLOB_CODE + 32, 4);
	put(blob + layout.nmethod_entry, code, 8);
	put(blob + layout.nmethod_deopt_handler, code + 40, 8);
	put(blob + layout.nmethod_pcs, pcs - blob, 4);
	put(blob + layout.nmethod_pcs_end, pcs + 24 - blob, 4);
	put(blob + layout.nmethod_scopes, ADD_TEXT("\0\0\1\1\1\2\6"), 8);
	put(blob + layout.nmethod_metadata, ADD_WORDS(outer, inner) - blob, 4);
	return code + 10;
}

/* Returns an address in the template of a bytecode. */
static uint64_t add_interpreter(struct hotspot_process *process, uint64_t heap)
{
	uint64_t code = add_blob(heap, 1, ADD_TEXT("Interpreter"), 0) + BLOB_CODE;

	put(code, 48, 4);
	put(code + 8, ADD_TEXT("method entry point (kind = zerolocals)"), 8);
	PUT_TEXT(code + 20, "\x50\x55\x48\x8b\xec");
	put(code + 48, 64, 4);
	PUT_TEXT(code + 80, "\xc9\x41\x5d\x48\x8b\xe3\x41\xff\xe5");
	process->at.interpreter = ADD_WORDS(ADD_WORDS(code, 112));
	return code + 70;
}

/* These have only the first field that is needed. */
static void read_tables(struct hotspot_process *process)
{
	uint64_t type = ADD_TEXT("CodeCache"), field = ADD_TEXT("_heaps");
	uint64_t tables[] = {ADD_WORDS(ADD_WORDS(type, field, 0, 1, 0, stack, 0)),
			     ADD_WORDS(ADD_WORDS(type, 0, 0, 0, 8, 0))};
	struct hotspot_layout found;

	reads = 0;
	promise(same_text(hotspot_layout_read(&process->stepped.memory, tables, process->version,
					      &found),
			  "GrowableArrayBase::_len") &&
		found.heaps == stack);
}

static struct runtime_process *make_process(struct dso *code)
{
	static struct hotspot_file file = {{&hotspot_runtime}};
	struct hotspot_process parent = {{{&file.file}}};

	(void)code;
	file.version = hotspot_version_find(17);

	struct hotspot_process *process = hotspot_process_of(
		stepped_process_of(hotspot_runtime.fork(&parent.stepped.process, 1)));
	uint64_t heap = reserve(SEGMENTS * SEGMENT, SEGMENT), bytecode;
	uint64_t pool = ADD_WORDS(ADD_WORDS(add_symbol("app/Main")), 1, 0, add_symbol("Main.java"),
				  add_symbol("outer"), add_symbol("inner"), add_symbol("main"));
	uint64_t outer = add_method(pool, 2, &bytecode), inner = add_method(pool, 3, &bytecode);
	uint64_t main_method = add_method(pool, 4, &bytecode), fp = stack + 128;
	uint64_t stub = add_blob(heap, 2, ADD_TEXT("StubRoutines (2)"), 0) + BLOB_CODE;

	process->at = layout;
	process->heaps[process->heap_count++] = (struct code_heap){
		heap, heap + SEGMENTS * SEGMENT, ADD_TEXT("\0\0\0\xff"), SEGMENT_SHIFT};
	process->unload_counters[0] = process->unload_counters[1] = ADD_WORDS(0);
	add_blob(heap, 3, ADD_TEXT("I2C/C2I adapters"), 0);
	set_register(ARCH_PC, stub);
	put(stack, add_nmethod(heap, outer, inner, stub), 8);
	put(stack + 24, fp, 8);
	put(stack + 32, add_interpreter(process, heap), 8);
	put(fp - 64, bytecode + 2, 8);
	put(fp - 24, main_method, 8);
	put(fp - 8, fp + 16, 8);
	read_tables(process);
	target_memory_free(&process->stepped.memory);
	return &process->stepped.process;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_stepped(data, size,
			    "[intrinsic]:0;app.Main.inner:300;app.Main.outer:5;app.Main.main:5;");
}
