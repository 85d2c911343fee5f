/*
 * A method's memory is freed when its class is unloaded, and may then hold one of the same shape
 * with another name. The JVM counts what may unload code, so while that count stands still, what is
 * read late is what was there. After it moves, only methods known from before the sample are named.
 */
#include "core/runtime/hotspot/hotspot_methods.h"

#include "core/base/clock.h"
#include "core/runtime/hotspot/hotspot_names.h"

#define SYMBOL_MAX 1024
#define CONSTANT_HEADER_MAX 128
#define LINE_TABLE_MAX (64 * KIB)
#define ACCESS_NATIVE 0x100
#define HAS_LINE_TABLE 1

/* Redefining a class frees its methods too, and is not counted. */
#define RECHECK_INTERVAL SECOND

/* In UNSIGNED5, 64 of a byte's values say that another byte follows. */
#define NUMBER_LAST_BYTE_LIMIT 192
#define NUMBER_BITS 6
#define NUMBER_BYTES_MAX 5

/* A line table's entry is one byte with both steps, or this byte and two signed numbers. */
#define LONG_LINE_ENTRY 0xff
#define LINE_STEP_BITS 3

uint32_t hotspot_read_number(const struct hotspot_process *process, struct reader *reader)
{
	uint32_t sum = 0;

	for (unsigned i = 0; i < NUMBER_BYTES_MAX; i++) {
		uint32_t byte = reader_u8(reader);

		sum += (byte - process->version->excluded_bytes) << (NUMBER_BITS * i);
		if (byte < NUMBER_LAST_BYTE_LIMIT)
			break;
	}
	return sum;
}

static uint32_t read_signed(const struct hotspot_process *process, struct reader *reader)
{
	uint32_t number = hotspot_read_number(process, reader);

	return number >> 1 ^ -(number & 1);
}

/* Moves `index` and `line` on to the next entry. False at the end. */
static bool next_line(const struct hotspot_process *process, struct reader *table, uint32_t *index,
		      uint32_t *line)
{
	uint8_t byte = reader_u8(table);

	*index += byte == LONG_LINE_ENTRY ? read_signed(process, table) : byte >> LINE_STEP_BITS;
	*line += byte == LONG_LINE_ENTRY ? read_signed(process, table)
					 : byte % (1U << LINE_STEP_BITS);
	return byte && !table->failed;
}

uint32_t hotspot_method_line(const struct hotspot_process *process,
			     const struct java_method *method, uint32_t index)
{
	struct reader table = method->lines;
	uint32_t start = 0, line = 0, best_start = 0, best = 0;

	/* The entries are in no particular order. */
	while (next_line(process, &table, &start, &line)) {
		if (start == index)
			return line;
		if (start < index && start >= best_start) {
			best_start = start;
			best = line;
		}
	}
	return best;
}

/* The table follows the bytecode. Its size is not stored, and other tables come after it. */
static struct reader copy_lines(struct hotspot_process *process, uint64_t constant, uint64_t table)
{
	struct target_memory *memory = &process->stepped.memory;
	uint64_t end =
		constant + 8 * target_number(memory, constant + process->at.constant_words, 4);
	uint32_t index = 0, line = 0;

	if (end <= table ||
	    !(target_number(memory, constant + process->at.constant_flags, 2) & HAS_LINE_TABLE))
		return (struct reader){0};

	size_t size = MIN(end - table, LINE_TABLE_MAX);
	autofree uint8_t *bytes = xmalloc(size);
	struct reader lines = reader_over(bytes, size);

	target_read(memory, table, bytes, size);
	while (next_line(process, &lines, &index, &line))
		continue;
	return reader_over(arena_copy(&process->stepped.scopes.arena, bytes, lines.position),
			   lines.position);
}

static bool read_symbol(struct hotspot_process *process, uint64_t slot, char text[SYMBOL_MAX])
{
	struct target_memory *memory = &process->stepped.memory;

	/* A constant pool marks some entries in the lowest bit. */
	uint64_t symbol = target_word(memory, slot) & ~UINT64_C(1);
	size_t length = target_number(memory, symbol + process->at.symbol_length, 2);

	length = MIN(length, SYMBOL_MAX - 1);
	text[length] = '\0';
	return length && target_read(memory, symbol + process->at.symbol_text, text, length) &&
	       strlen(text) == length;
}

static const struct script_function *read_function(struct hotspot_process *process,
						   uint64_t constant)
{
	struct target_memory *memory = &process->stepped.memory;
	const struct hotspot_layout *at = &process->at;
	uint64_t pool = target_word(memory, constant + at->constant_pool);
	uint64_t holder = target_word(memory, pool + at->pool_class),
		 entries = pool + at->pool_size;
	uint64_t name_index = target_number(memory, constant + at->constant_name, 2);
	uint64_t source_index = target_number(
		memory, at->pool_source ? pool + at->pool_source : holder + at->class_source, 2);
	char class[SYMBOL_MAX], method[SYMBOL_MAX], source[SYMBOL_MAX] = "";

	if (!read_symbol(process, holder + at->class_name, class) ||
	    !read_symbol(process, entries + 8 * name_index, method) ||
	    (source_index && !read_symbol(process, entries + 8 * source_index, source)))
		return NULL;
	return hotspot_function(&process->stepped.scopes, class, method, source);
}

static uint64_t header_hash(struct hotspot_process *process, uint64_t constant)
{
	uint8_t header[CONSTANT_HEADER_MAX];

	/* The fingerprint before the pool's pointer is computed on demand. */
	size_t start = MIN(process->at.constant_pool, sizeof(header));
	size_t size = MIN(process->at.constant_size - start, sizeof(header));

	target_read(&process->stepped.memory, constant + start, header, size);
	return hash_bytes(0, header, size);
}

void hotspot_read_unloads(struct hotspot_process *process, uint64_t since)
{
	uint64_t sum = 0, count;

	if (process->unloads_checked >= since)
		return;
	process->unloads_checked = clock_now();
	for (size_t i = 0; i < UNLOAD_COUNTERS; i++) {
		target_read_since(&process->stepped.memory, process->unloads_checked,
				  process->unload_counters[i], &count, sizeof(count));
		sum += count;
	}
	if (sum <= process->unloads)
		return;
	process->unloads = sum;
	process->unload_seen = clock_now();
}

/* Reads it in full. `old` is what was at that address before, or NULL. */
static struct java_method *read_method(struct hotspot_process *process, uint64_t address,
				       struct java_method *old)
{
	struct target_memory *memory = &process->stepped.memory;
	const struct hotspot_layout *at = &process->at;
	uint64_t constant = target_word(memory, address + at->method_constant);
	struct java_method new = {
		.function = read_function(process, constant),
		.bytecode = constant + at->constant_size,
		.bytecode_size = target_number(memory, constant + at->constant_code_size, 2),
		.is_native = target_number(memory, address + at->method_flags, 2) & ACCESS_NATIVE,
		.header_hash = header_hash(process, constant),
	};

	if (!new.function)
		return NULL;
	new.first_seen = clock_now();
	hotspot_read_unloads(process, new.first_seen);
	if (old && old->function == new.function && old->bytecode == new.bytecode &&
	    old->header_hash == new.header_hash)
		return old;
	new.lines = copy_lines(process, constant, new.bytecode + new.bytecode_size);
	return arena_copy(&process->stepped.scopes.arena, &new, sizeof(new));
}

static bool is_current(struct hotspot_process *process, struct java_method *method)
{
	struct stepped_process *stepped = &process->stepped;

	if (is_checked_for_sample(stepped, method->checked))
		return true;
	if (!process->unload_counters[0])
		return false;
	hotspot_read_unloads(process, stepped->memory.fresh);
	if (method->unloads != process->unloads)
		return false;
	if (stepped->memory.sampled < method->checked + RECHECK_INTERVAL)
		return true;
	if (header_hash(process, method->bytecode - process->at.constant_size) !=
	    method->header_hash)
		return stepped->memory.is_gone;
	method->checked = stepped->memory.fresh;
	return true;
}

struct java_method *hotspot_method(struct hotspot_process *process, uint64_t address)
{
	struct java_method *method = map_get_pointer(&process->methods, address);
	uint64_t sampled = process->stepped.memory.sampled;

	if (!method || !is_current(process, method)) {
		method = read_method(process, address, method);
		if (!method)
			return NULL;

		/* If it was just freed, its bytes can be replaced with no further count. */
		method->unloads = process->unload_seen < sampled ? process->unloads : UINT64_MAX;
		method->checked = process->stepped.memory.fresh;
		map_put_pointer(&process->methods, address, method);
	}
	return method->first_seen < sampled || process->unload_seen < sampled ? method : NULL;
}
