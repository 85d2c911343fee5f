#include "symbols/jit/jit_table.h"

#include <stdatomic.h>

#define GENERATION_SHIFT 48
#define ADDRESS_LIMIT (UINT64_C(1) << GENERATION_SHIFT)
#define LAST_GENERATION 0x7fff
#define LONGEST_NAME KIB
#define LONGEST_LINE (64 * KIB)
#define MEMORY_MAX (256 * MIB)

#define DUMP_MAGIC 0x4a695444
#define DUMP_HEADER_SIZE 40
#define DUMP_CYCLE_TIMES 1 /* a flag: the times are a CPU counter's, and not CLOCK_MONOTONIC */
#define DUMP_RECORD_HEAD 16
#define DUMP_LOAD 0
#define DUMP_MOVE 1

/* One function, over a range of addresses that all have the same history. Immutable. */
struct piece {
	struct symbol symbol;
	uint64_t time;
	uint64_t generation;
	const struct piece *older;
};

/* A piece that reuses the addresses of an older one. */
struct jit_replacement {
	uint64_t from, to;
	const struct piece *piece;
	_Atomic(struct jit_replacement *) next;
};

static const struct piece *piece_of(const struct symbol *symbol)
{
	return symbol ? container_of(symbol, const struct piece, symbol) : NULL;
}

static void cover(struct jit_table *table, uint64_t from, uint64_t to, struct piece piece,
		  const struct piece *older)
{
	if (older && older->symbol.start == piece.symbol.start &&
	    older->symbol.end == piece.symbol.end &&
	    same_text(older->symbol.name, piece.symbol.name))
		return;
	if (older && (older->time == piece.time || older->generation == LAST_GENERATION))
		older = older->older;
	piece.older = older;
	piece.generation = older ? older->generation + 1 : 0;

	const struct piece *added = arena_copy(&table->tree.arena, &piece, sizeof(piece));

	symbol_tree_insert(&table->tree, from, to, &added->symbol);
	if (!older)
		return;

	struct jit_replacement *replacement = arena_alloc(&table->tree.arena, sizeof(*replacement));

	*replacement = (struct jit_replacement){from, to, added};
	atomic_store(table->last ? &table->last->next : &table->replacements, replacement);
	table->last = replacement;
}

static bool is_full(const struct jit_table *table)
{
	return table->tree.arena.bytes > MEMORY_MAX;
}

/* Adds code that is valid from `time` on. If two pieces have the same time, the later one wins. */
static void add_code(struct jit_table *table, uint64_t start, uint64_t size, const char *name,
		     size_t name_length, uint64_t time)
{
	if (start >= ADDRESS_LIMIT || size > ADDRESS_LIMIT - start || !name_length || !*name)
		return;

	uint64_t end = start + size;
	struct piece piece = {.symbol = {start, end}, .time = MAX(time, table->start_time)};

	piece.symbol.name = arena_strndup(&table->tree.arena, name, MIN(name_length, LONGEST_NAME));
	table->additions++;

	/* Each existing range that it overlaps has its own history. */
	for (uint64_t from = start, to; from < end && !is_full(table); from = to) {
		const struct symbol_range *old = symbol_tree_from(&table->tree, from);
		bool taken = old && old->start <= from;

		to = old ? MIN(end, taken ? old->end : old->start) : end;
		cover(table, from, to, piece, taken ? piece_of(old->symbol) : NULL);
	}
}

static uint64_t offset_in(const struct symbol_tree *tree, uint64_t address, uint64_t time)
{
	const struct piece *piece = piece_of(symbol_tree_find(tree, address));

	while (piece && piece->older && piece->time > time)
		piece = piece->older;
	return piece ? piece->generation << GENERATION_SHIFT | address : address;
}

uint64_t jit_table_offset(const struct jit_table *table, uint64_t address, uint64_t time)
{
	return offset_in(&table->tree, address, time);
}

uint64_t jit_history_offset(struct jit_history *history, const struct jit_table *table,
			    uint64_t address, uint64_t time)
{
	const struct jit_replacement *next =
		history->last ? history->last->next : table->replacements;

	for (; next; next = next->next) {
		symbol_tree_insert(&history->tree, next->from, next->to, &next->piece->symbol);
		history->last = next;
	}
	return offset_in(&history->tree, address, time);
}

bool jit_table_find(const struct jit_table *table, uint64_t offset, struct symbol *symbol)
{
	const struct piece *piece =
		piece_of(symbol_tree_find(&table->tree, offset % ADDRESS_LIMIT));
	uint64_t generation = offset >> GENERATION_SHIFT;

	while (piece && piece->generation > generation)
		piece = piece->older;
	if (!piece)
		return false;
	*symbol = piece->symbol;
	symbol->start += generation << GENERATION_SHIFT;
	symbol->end += generation << GENERATION_SHIFT;
	return true;
}

/* "START SIZE NAME", with the numbers in hexadecimal. Other lines are ignored. */
static void read_map_line(struct jit_table *table, const char *bytes, size_t length, uint64_t time)
{
	char line[LONGEST_NAME + 64], *after_start, *name;

	length = MIN(length, sizeof(line) - 1);
	memcpy(line, bytes, length);
	line[length] = 0;

	uint64_t start = strtoull(line, &after_start, 16), size = strtoull(after_start, &name, 16);

	if (name == after_start || (*name != ' ' && *name != '\t'))
		return;
	name += strspn(name, " \t");
	add_code(table, start, size, name, strcspn(name, "\r"), time);
}

bool jit_read_map(struct jit_table *table, struct reader *file, uint64_t time)
{
	while (reader_left(file) && !is_full(table)) {
		const char *line = (const char *)file->data + file->position;
		const char *end = memchr(line, '\n', MIN(reader_left(file), LONGEST_LINE));

		if (!end)
			return reader_left(file) < LONGEST_LINE;
		read_map_line(table, line, (size_t)(end - line), time);
		reader_skip(file, (size_t)(end - line) + 1);
	}
	return !is_full(table);
}

static void read_dump_record(struct jit_table *table, uint32_t kind, struct reader record,
			     uint64_t time)
{
	reader_skip(&record, 16); /* the pid, the tid and the address again */

	uint64_t start = reader_u64(&record);
	const char *name = "";
	uint64_t size = 0;

	if (kind == DUMP_LOAD) {
		size = reader_u64(&record);
		reader_u64(&record); /* a serial number */
		name = reader_string(&record);
	} else if (kind == DUMP_MOVE) {
		const struct symbol *moved = symbol_tree_find(&table->tree, start);

		start = reader_u64(&record);
		size = reader_u64(&record);
		name = moved ? moved->name : "";
	}
	if (!record.failed)
		add_code(table, start, size, name, strlen(name), time);
}

bool jit_read_dump(struct jit_table *table, struct reader *file, uint64_t time)
{
	struct reader header = reader_over(file->data, file->size);
	uint32_t magic = reader_u32(&header);

	reader_u32(&header); /* the version */

	uint32_t header_size = reader_u32(&header);

	reader_seek(&header, DUMP_HEADER_SIZE - sizeof(uint64_t));

	bool own_times = !(reader_u64(&header) & DUMP_CYCLE_TIMES);

	if (header.failed)
		return true;
	if (magic != DUMP_MAGIC || header_size < DUMP_HEADER_SIZE || header_size > file->size)
		return false;
	reader_seek(file, MAX(file->position, header_size));
	while (reader_left(file) >= DUMP_RECORD_HEAD && !is_full(table)) {
		struct reader rest = *file;
		uint32_t kind = reader_u32(&rest), size = reader_u32(&rest);
		uint64_t stamp = reader_u64(&rest);

		if (size < DUMP_RECORD_HEAD)
			return false;

		struct reader record = reader_part(&rest, size - DUMP_RECORD_HEAD);

		if (rest.failed)
			break;
		read_dump_record(table, kind, record, own_times ? stamp : time);
		*file = rest;
	}
	return !is_full(table);
}
