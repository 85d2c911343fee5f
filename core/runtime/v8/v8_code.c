#include "core/runtime/v8/v8_code.h"

#define CODE_ALIGNMENT 32
#define CODE_SIZE_MAX MIB
#define CODE_KIND_MASK 15
#define CHUNK_SIZE 256
#define CHUNKS_MAX (256 * KIB)
#define SEARCH_PAUSE (200 * MILLISECOND)
#define IDENTITY_SIZE 64

#define WRAPPER_SHARED 8

/* The header's pointers differ for each code object, and the collector overwrites its map. */
static uint64_t read_identity(struct v8_process *process, uint64_t start)
{
	uint8_t bytes[IDENTITY_SIZE];

	target_read(&process->stepped.memory, start - process->layout.at.stream_size, bytes,
		    sizeof(bytes));
	return hash_bytes(0, bytes, sizeof(bytes));
}

static bool is_current(struct v8_process *process, struct v8_code *code)
{
	if (code->is_gone || is_checked_for_sample(&process->stepped, code->checked))
		return !code->is_gone;
	code->last_seen = code->checked;
	code->checked = process->stepped.memory.fresh;
	code->is_gone = read_identity(process, code->start) != code->identity;
	return !code->is_gone;
}

static bool is_stream_map(struct v8_process *process, uint64_t word)
{
	if (!process->stream_map && v8_is_object(word) && word >> 32 && word >> 47 == 0 &&
	    v8_map_type(process, word) == process->layout.is.stream_type)
		process->stream_map = word;
	return word && word == process->stream_map;
}

/* Nothing leads from an address to its object, so this searches backwards for a header. */
static uint64_t find_start(struct v8_process *process, uint64_t pc)
{
	uint64_t word;

	for (uint64_t start = pc - pc % CODE_ALIGNMENT; pc - start < CODE_SIZE_MAX;
	     start -= CODE_ALIGNMENT) {
		if (!target_read(&process->stepped.memory, start - process->layout.at.stream_size,
				 &word, sizeof(word)))
			break;
		if (is_stream_map(process, word))
			return start;
	}
	return 0;
}

static enum v8_code_kind kind_of(const struct v8_layout *layout, int32_t kind)
{
	if (kind == layout->at.regexp_kind)
		return V8_REGEXP;
	if (kind < layout->is.baseline_kind)
		return V8_BUILTIN;
	return (enum v8_code_kind)MIN(V8_BASELINE + kind - layout->is.baseline_kind, V8_TURBOFAN);
}

static struct v8_code *add_code(struct v8_process *process, uint64_t start)
{
	const struct v8_offsets *at = &process->layout.at;
	uint64_t stream = start - at->stream_size + V8_HEAP_TAG,
		 checked = process->stepped.memory.fresh;
	uint64_t object = at->stream_code ? v8_field(process, stream, at->stream_code) : stream;
	uint32_t size = v8_field32(process, object, at->code_size);

	if (v8_type(process, object) != process->layout.is.code_type || size > CODE_SIZE_MAX)
		return NULL;

	struct v8_code *code = arena_alloc(&process->stepped.scopes.arena, sizeof(*code));

	*code = (struct v8_code){
		kind_of(&process->layout,
			v8_field32(process, object, at->code_flags) & CODE_KIND_MASK),
		start,
		start + size,
		object,
		.identity = read_identity(process, start),
		.checked = checked};
	map_put_pointer(&process->codes, start, code);
	if (process->code_chunks.count > CHUNKS_MAX)
		map_free(&process->code_chunks);
	for (uint64_t chunk = start / CHUNK_SIZE; chunk <= code->end / CHUNK_SIZE; chunk++)
		map_put_pointer(&process->code_chunks, chunk, code);
	return code;
}

static bool covers(const struct v8_code *code, uint64_t pc)
{
	return code && pc >= code->start && pc < code->end;
}

/* The code that was found there before may have gone only after the sample. */
static struct v8_code *code_at_sample(const struct v8_process *process, struct v8_code *gone,
				      struct v8_code *present)
{
	if (gone->checked <= process->stepped.memory.sampled ||
	    !v8_is_recent(process, gone->last_seen))
		return present;
	if (!present)
		return gone;

	/* If only its header has changed, it has the same bounds. */
	return present->start == gone->start && present->end == gone->end ? present : NULL;
}

static struct v8_code *find_code(struct v8_process *process, struct v8_site *site)
{
	uint64_t pc = site->pc - site->is_return, sampled = process->stepped.memory.sampled;
	struct v8_code *known =
		site->code ?: map_get_pointer(&process->code_chunks, pc / CHUNK_SIZE);

	if (covers(known, pc) && is_current(process, known))
		return known;

	uint64_t start = sampled < site->next_search ? 0 : find_start(process, pc);
	struct v8_code *code = map_get_pointer(&process->codes, start);

	if (!start && sampled >= site->next_search)
		site->next_search = sampled + SEARCH_PAUSE;
	if (start && !(code && is_current(process, code)))
		code = add_code(process, start);
	if (!covers(code, pc))
		code = NULL;
	return covers(known, pc) ? code_at_sample(process, known, code) : code;
}

struct v8_site *v8_site(struct v8_process *process, uint64_t pc, bool is_return, bool is_generated)
{
	uint64_t key = is_return ? pc : ~pc;
	struct v8_site *site = map_get_pointer(&process->sites, key);
	bool is_new = !site;

	if (is_new) {
		site = arena_copy(&process->stepped.scopes.arena,
				  &(struct v8_site){NULL, pc, is_return}, sizeof(*site));
		map_put_pointer(&process->sites, key, site);
	}

	struct v8_code *code = is_generated ? find_code(process, site) : NULL;

	if (likely(!is_new && site->code == code && (code || !is_generated)))
		return site;
	*site = (struct v8_site){code, pc, is_return, .next_search = site->next_search};
	if (v8_is_baseline_prologue(site))
		site->frame.state = V8_FRAME_UNKNOWN;
	else if (!is_return || !is_generated)
		site->frame = v8_frame_at(&process->stepped.memory, pc);

	/* A builtin that calls has a frame, unless it has only saved some registers. */
	if (is_return && !is_generated && site->frame.pushed <= 0)
		site->frame.state = V8_FRAME_BUILT;
	return site;
}

struct v8_function *v8_inlined_function(struct v8_process *process, uint64_t data, int32_t literal)
{
	const struct v8_offsets *at = &process->layout.at;
	uint64_t shared =
		literal < 0 ? v8_element(process, data, at->data_shared)
			    : v8_element(process, v8_element(process, data, at->data_literals),
					 (uint64_t)literal);

	if (v8_type(process, shared) == process->layout.is.shared_wrapper_type)
		shared = v8_field(process, shared, WRAPPER_SHARED);

	struct v8_function *function = v8_function(process, shared);

	return function && function->name ? function : NULL;
}
