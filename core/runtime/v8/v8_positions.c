#include "core/runtime/v8/v8_positions.h"

#include "symbols/lookup.h"

#define SIZES_SYMBOL "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
#define OPERAND_WIDTHS 3
#define WIDTH_PREFIXES 4 /* the first bytecodes: wide, extra wide, and both for the debugger */

struct position_entry {
	uint32_t offset;
	struct source_position source;
};

/* The lowest bit marks a position in V8's own source. Both numbers are stored plus one. */
struct source_position source_position_of(uint64_t packed)
{
	return (struct source_position){packed & 1 ? -1 : (int32_t)(packed >> 1 & 0x3fffffff) - 1,
					(int32_t)(packed >> 31 & 0xffff) - 1};
}

struct position_table v8_read_positions(struct v8_process *process, uint64_t array)
{
	autobuffer struct buffer bytes =
		v8_bytes(process, has_room_for_tables(&process->stepped) ? array : 0);
	autovec VEC(struct position_entry) entries = {0};
	struct reader table = reader_over(bytes.data, bytes.size);
	uint64_t offset = 0, packed = 0;

	while (reader_left(&table)) {
		offset += reader_uleb(&table) >> process->layout.at.position_flag_bits;

		uint64_t step = reader_uleb(&table);

		packed += step >> 1 ^ -(step & 1);
		vec_push(&entries,
			 (struct position_entry){(uint32_t)offset, source_position_of(packed)});
	}
	if (table.failed || !entries.count)
		return (struct position_table){0};
	return (struct position_table){arena_copy(&process->stepped.scopes.arena, entries.items,
						  entries.count * sizeof(*entries.items)),
				       (uint32_t)entries.count};
}

struct source_position position_at(const struct position_table *table, uint32_t offset)
{
	uint32_t low = 0, high = table->count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (table->entries[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? table->entries[low - 1].source : (struct source_position){-1, NOT_INLINED};
}

static struct reader bytecode_sizes(struct v8_process *process)
{
	struct found_symbol symbol;

	if (process->has_searched_sizes)
		return process->bytecode_sizes;
	process->has_searched_sizes = true;
	if (dso_find_export(process->dso, SIZES_SYMBOL, &symbol) ||
	    dso_find_symbol(process->dso, SIZES_SYMBOL, &symbol)) {
		struct reader bytes = dso_bytes_at(process->dso, symbol.address);

		process->bytecode_sizes = reader_part(&bytes, symbol.size);
	} else {
		notice_info(process->stepped.notices, "node-baseline-lines");
	}
	return process->bytecode_sizes;
}

static void skip_bytecode(struct reader sizes, struct reader *bytecode)
{
	size_t count = sizes.size / OPERAND_WIDTHS, first = reader_u8(bytecode);
	size_t width = first < WIDTH_PREFIXES ? 1 + first % 2 : 0;
	size_t code = width ? reader_u8(bytecode) : first;

	if (code < count)
		reader_skip(bytecode, sizes.data[width * count + code] - 1U);
	else
		reader_fail(bytecode);
}

/* The table has the size of the prologue, and then that of each bytecode's machine code. */
int32_t v8_baseline_bytecode_offset(struct v8_process *process, struct reader code_sizes,
				    struct reader bytecode, uint32_t offset)
{
	struct reader sizes = bytecode_sizes(process);
	uint64_t end = reader_uleb(&code_sizes);

	while (!code_sizes.failed && !bytecode.failed) {
		end += reader_uleb(&code_sizes);
		if (offset < end)
			return (int32_t)bytecode.position;
		skip_bytecode(sizes, &bytecode);
	}
	return -1;
}
