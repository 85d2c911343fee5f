#include "symbols/dso/go_table.h"

#include "core/base/search.h"
#include "symbols/dso/dso_private.h"

/* The table's magic numbers, named for the release that introduced each layout. */
#define GO_1_16 0xfffffffa
#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1

#define GO_BUILD_ID_NOTE 4
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
#define ABSENT UINT32_MAX

/* Word indexes in runtime.moduledata. Go 1.20 added two words before `rodata`. */
#define MODULE_TEXT 22
#define MODULE_RODATA 37

struct go_table {
	uint32_t version;
	uint8_t instruction_size;
	bool is_64_bit;
	uint64_t count, text;
	struct reader names, units, files, values, functions;
	struct reader function_data; /* where the inline trees are; empty if that is unknown */
};

/* The fields of runtime._func that we use. The tables are offsets in `values`, or 0. */
struct go_function {
	uint64_t start, end;
	uint32_t name, unit;
	uint32_t sp_table, file_table, line_table, inline_table;
	uint32_t inline_tree;
	uint8_t flags;
};

static uint32_t u32_at(struct reader reader, uint64_t position)
{
	reader_array(&reader, position, sizeof(uint32_t));

	uint32_t value = reader_u32(&reader);

	return reader.failed ? ABSENT : value;
}

static uint64_t word_at(const struct go_table *table, struct reader reader, uint64_t position)
{
	reader_array(&reader, position, table->is_64_bit ? 8 : 4);
	return reader_word(&reader, table->is_64_bit);
}

static const char *string_at(struct reader strings, uint32_t offset)
{
	reader_seek(&strings, offset);
	return reader_string(&strings);
}

/* The function list has two fields a row: where the code starts, and where its record is. */
static uint64_t list_field(const struct go_table *table, uint64_t position)
{
	return table->version == GO_1_16 ? word_at(table, table->functions, position)
					 : u32_at(table->functions, position);
}

static uint64_t start_of(const struct go_table *table, uint64_t position)
{
	return table->text + list_field(table, 2 * position);
}

static bool read_function(const struct go_table *table, uint64_t position,
			  struct go_function *function)
{
	struct reader record = reader_from(table->functions, list_field(table, 2 * position + 1));

	*function = (struct go_function){start_of(table, position), start_of(table, position + 1)};
	reader_word(&record, table->version == GO_1_16 && table->is_64_bit); /* the start again */
	function->name = reader_u32(&record);
	reader_skip(&record, 8); /* the size of the arguments, and the call of deferreturn */
	function->sp_table = reader_u32(&record);
	function->file_table = reader_u32(&record);
	function->line_table = reader_u32(&record);

	uint32_t table_count = reader_u32(&record);

	function->unit = reader_u32(&record);
	reader_skip(&record, table->version == GO_1_20 ? 5 : 1); /* the first line, and the id */
	function->flags = reader_u8(&record);
	reader_u8(&record);

	uint64_t data_count = reader_u8(&record);
	struct reader tables = reader_part(&record, (uint64_t)table_count * sizeof(uint32_t));
	struct reader data = reader_part(&record, data_count * sizeof(uint32_t));

	function->inline_table = u32_at(tables, PCDATA_INLINE_INDEX);
	function->inline_tree = u32_at(data, FUNCDATA_INLINE_TREE);
	return !record.failed;
}

static bool find_function(const struct go_table *table, uint64_t address,
			  struct go_function *function)
{
	size_t started =
		count_leading(at, table ? table->count : 0, start_of(table, at) <= address);

	return started && read_function(table, started - 1, function) && address < function->end;
}

/* A table is a run of (change of value, bytes of code). ABSENT if it ends before the address. */
static uint32_t value_at(const struct go_table *table, const struct go_function *function,
			 uint32_t offset, uint64_t address)
{
	struct reader steps = reader_from(table->values, offset);
	uint64_t end = function->start;
	uint32_t value = ABSENT;

	for (bool first = true; offset; first = false) {
		uint32_t zigzag = (uint32_t)reader_uleb(&steps);

		if (!zigzag && !first)
			break;
		value += (zigzag >> 1) ^ -(zigzag & 1);
		end += reader_uleb(&steps) * table->instruction_size;
		if (address < end && !steps.failed)
			return value;
	}
	return ABSENT;
}

bool go_table_function(const struct go_table *table, size_t position, uint64_t *start)
{
	if (!table || position >= table->count)
		return false;
	*start = start_of(table, position);
	return true;
}

bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame)
{
	struct go_function function;

	if (!find_function(table, address, &function))
		return false;
	*frame = (struct go_frame){
		.start = function.start,
		.end = function.end,
		.name = string_at(table->names, function.name),
		.sp_delta = value_at(table, &function, function.sp_table, address),
		.writes_sp = function.flags & FLAG_WRITES_SP,
	};

	/* Go 1.16 has no flags. */
	frame->top_frame =
		(function.flags & FLAG_TOP_FRAME) || same_text(frame->name, "runtime.goexit");
	return frame->sp_delta <= INT32_MAX && *frame->name;
}

static struct code_site site_at(const struct go_table *table, const struct go_function *function,
				uint32_t name, uint64_t address)
{
	uint32_t file = value_at(table, function, function->file_table, address);
	uint32_t line = value_at(table, function, function->line_table, address);
	const char *path =
		string_at(table->files, u32_at(table->units, (uint64_t)function->unit + file));

	return (struct code_site){
		.name = string_at(table->names, name),
		.file = *path ? path : NULL,
		.line = line == ABSENT ? 0 : line,
	};
}

/* Reads runtime.inlinedCall, and moves the address to an instruction in the caller. */
static bool step_out(const struct go_table *table, const struct go_function *function,
		     uint64_t *address, uint32_t *name)
{
	uint32_t index = value_at(table, function, function->inline_table, *address);
	struct reader tree = reader_from(table->function_data, function->inline_tree);
	uint64_t words = table->version == GO_1_20 ? 4 : 5, name_at = words == 4 ? 1 : 3;

	if (index == ABSENT)
		return false;
	*name = u32_at(tree, index * words + name_at);
	if (!*string_at(table->names, *name))
		return false;
	*address = function->start + u32_at(tree, index * words + name_at + 1);
	return true;
}

size_t go_table_sites(const struct go_table *table, uint64_t address, size_t capacity,
		      struct code_site *sites)
{
	struct go_function function;
	size_t count = 0;
	uint32_t name;

	if (!capacity || !find_function(table, address, &function))
		return 0;
	for (uint64_t inner = address;
	     count + 1 < capacity && step_out(table, &function, &address, &name); inner = address)
		sites[count++] = site_at(table, &function, name, inner);
	sites[count] = site_at(table, &function, function.name, address);
	return count + 1;
}

static bool read_header(struct reader bytes, struct go_table *table)
{
	struct reader *parts[] = {&table->names, &table->units, &table->files, &table->values,
				  &table->functions};
	struct reader header = bytes;
	uint64_t previous = 0;

	*table = (struct go_table){.version = reader_u32(&header)};
	if ((table->version != GO_1_16 && table->version != GO_1_18 && table->version != GO_1_20) ||
	    reader_u16(&header) != 0)
		return false;
	table->instruction_size = reader_u8(&header);

	uint8_t word_size = reader_u8(&header);

	table->is_64_bit = word_size == 8;
	table->count = reader_word(&header, table->is_64_bit);
	reader_word(&header, table->is_64_bit); /* the number of files */
	if (table->version != GO_1_16)
		table->text = reader_word(&header, table->is_64_bit);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		uint64_t offset = reader_word(&header, table->is_64_bit);

		if (offset <= previous || offset >= bytes.size)
			return false;
		*parts[i] = reader_from(bytes, offset);
		previous = offset;
	}
	return (word_size == 4 || word_size == 8) && table->instruction_size && table->count &&
	       table->count < table->functions.size / 8;
}

/* The address of the table, or 0. A C linker may have merged its section into another. */
static uint64_t locate_table(const struct elf_file *file, struct go_table *table)
{
	const struct elf_section *section = elf_section_named(file, ".gopclntab");

	if (section)
		return read_header(section->bytes, table) ? section->address : 0;
	if (!elf_note(file, "Go", GO_BUILD_ID_NOTE).size &&
	    !elf_section_named(file, ".go.buildinfo"))
		return 0;
	vec_each(segment, &file->segments) {
		struct reader bytes = elf_segment_bytes(file, segment);

		for (size_t at = 0; segment->type == PT_LOAD && at + 4 < bytes.size; at += 4)
			if (bytes.data[at + 3] == 0xff &&
			    read_header(reader_from(bytes, at), table))
				return segment->address + at;
	}
	return 0;
}

/* runtime.moduledata starts with pointers to the table and to its names. */
static struct reader locate_module(const struct elf_file *file, const struct go_table *table,
				   uint64_t address)
{
	uint64_t names = address + (uint64_t)(table->names.data - elf_bytes_at(file, address).data);

	vec_each(segment, &file->segments) {
		struct reader bytes = elf_segment_bytes(file, segment);

		if (segment->type != PT_LOAD || !(segment->flags & PF_W))
			continue;
		while (reader_left(&bytes)) {
			size_t at = bytes.position;

			if (reader_word(&bytes, table->is_64_bit) == address &&
			    word_at(table, bytes, 0) == names)
				return reader_from(bytes, at);
		}
	}
	return (struct reader){0};
}

static void *find_table(struct dso *dso)
{
	struct go_table table;
	uint64_t address = locate_table(dso->file, &table);

	if (!address)
		return NULL;
	if (table.version != GO_1_16) {
		struct reader module = locate_module(dso->file, &table, address);
		uint64_t rodata_at = MODULE_RODATA + (table.version == GO_1_20 ? 2 : 0);
		uint64_t rodata = word_at(&table, module, rodata_at);
		uint64_t function_data = word_at(&table, module, rodata_at + 1);

		table.text = table.text ?: word_at(&table, module, MODULE_TEXT);
		if (!table.text)
			return NULL;
		if (rodata && rodata <= function_data && elf_segment_at(dso->file, rodata))
			table.function_data = elf_bytes_at(dso->file, function_data);
	}
	return xmemdup(&table, sizeof(table));
}

const struct go_table *dso_go_table(struct dso *dso)
{
	return dso_part(dso, PART_GO_TABLE, find_table, free);
}
