#include "symbols/dso/go_table.h"

#include "core/base/search.h"
#include "symbols/dso/dso_private.h"
#include "symbols/dso/go_module.h"
#include "symbols/elf/relocations.h"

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

/* Word indexes in runtime.moduledata. */
#define MODULE_MIN_PC 20
#define MODULE_MAX_PC 21
#define MODULE_TEXT 22

/* How many inline trees must be valid at an address, and how many functions are searched. */
#define TREES_CHECKED 32
#define FUNCTIONS_SEARCHED 4096

struct go_table {
	uint32_t version;
	uint8_t instruction_size;
	bool is_64_bit;
	uint64_t count, text;
	struct reader names, units, files, values, functions;
	uint8_t *relocated_functions; /* the bytes of `functions`, if they are a copy */

	const struct elf_file *file;
	uint64_t tree_base; /* add it to a function's inline_tree, for an address */
	bool has_trees;	    /* false if that base is unknown */
};

/* The fields of runtime._func that we use. The tables are offsets in `values`, or 0. */
struct go_function {
	uint64_t start, end;
	uint32_t name, unit;
	uint32_t sp_table, file_table, line_table, inline_table;
	uint64_t inline_tree;
	uint8_t flags;
};

/* The fields of runtime.inlinedCall that we use. */
struct inlined_call {
	uint32_t name;
	uint64_t call_site; /* the address of an instruction in the caller */
};

static uint32_t u32_at(struct reader reader, uint64_t position)
{
	reader_array(&reader, position, sizeof(uint32_t));

	uint32_t value = reader_u32(&reader);

	return reader.failed ? ABSENT : value;
}

static const char *string_at(struct reader strings, uint32_t offset)
{
	reader_seek(&strings, offset);
	return reader_string(&strings);
}

/* Go 1.18 replaced the table's pointers with 32-bit offsets. */
static bool has_wide_fields(const struct go_table *table)
{
	return table->version == GO_1_16 && table->is_64_bit;
}

static uint64_t field_at(const struct go_table *table, struct reader reader, uint64_t position)
{
	reader_array(&reader, position, has_wide_fields(table) ? 8 : 4);
	return reader_word(&reader, has_wide_fields(table));
}

/* The function list has two fields a row: where the code starts, and where its record is. */
static uint64_t list_field(const struct go_table *table, uint64_t position)
{
	return field_at(table, table->functions, position);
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
	reader_word(&record, has_wide_fields(table)); /* the start again */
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
	size_t field_size = has_wide_fields(table) ? 8 : 4;

	reader_skip(&record, data_count ? record.position % field_size : 0); /* padding */

	struct reader data = reader_part(&record, data_count * field_size);

	if (table_count > PCDATA_INLINE_INDEX && data_count > FUNCDATA_INLINE_TREE) {
		function->inline_table = u32_at(tables, PCDATA_INLINE_INDEX);
		function->inline_tree = field_at(table, data, FUNCDATA_INLINE_TREE);
	}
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

/* False unless the entry has the start of a name, and a call site in the function. */
static bool read_inlined_call(const struct go_table *table, const struct go_function *function,
			      uint32_t index, struct inlined_call *call)
{
	struct reader tree = elf_bytes_at(table->file, table->tree_base + function->inline_tree);
	uint64_t words = table->version == GO_1_20 ? 4 : 5, name_at = words == 4 ? 1 : 3;

	call->name = u32_at(tree, index * words + name_at);
	call->call_site = function->start + u32_at(tree, index * words + name_at + 1);
	return *string_at(table->names, call->name) && !*string_at(table->names, call->name - 1) &&
	       call->call_site < function->end;
}

/* Finds the inlined function at the address, and moves the address to its caller. */
static bool step_out(const struct go_table *table, const struct go_function *function,
		     uint64_t *address, uint32_t *name)
{
	uint32_t index = value_at(table, function, function->inline_table, *address);
	struct inlined_call call;

	if (!table->has_trees || index == ABSENT ||
	    !read_inlined_call(table, function, index, &call))
		return false;
	*name = call.name;
	*address = call.call_site;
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

static bool is_go(const struct elf_file *file)
{
	return elf_section_named(file, ".gopclntab") || elf_section_named(file, ".go.buildinfo") ||
	       elf_note(file, "Go", GO_BUILD_ID_NOTE).size;
}

/* The address of the table, or 0. A C linker may have merged its section into another. */
static uint64_t locate_table(const struct elf_file *file, struct go_table *table)
{
	const struct elf_section *section = elf_section_named(file, ".gopclntab");

	if (section)
		return read_header(section->bytes, table) ? section->address : 0;
	vec_each(segment, &file->segments) {
		struct reader bytes = elf_segment_bytes(file, segment);

		for (size_t at = 0; segment->type == PT_LOAD && at + 4 < bytes.size; at += 4)
			if (bytes.data[at + 3] == 0xff &&
			    read_header(reader_from(bytes, at), table))
				return segment->address + at;
	}
	return 0;
}

/* The address of a part of the table at `address`. */
static uint64_t address_of(const struct go_table *table, uint64_t address, struct reader part)
{
	return address + (uint64_t)(part.data - elf_bytes_at(table->file, address).data);
}

/* Whether the inline trees are at `base`, judged by the first call in each of the first few. */
static bool try_tree_base(struct go_table *table, uint64_t base)
{
	size_t checked = 0;
	bool all_zero = true; /* zeros are a valid entry */

	table->tree_base = base;
	for (size_t i = 0; i < MIN(table->count, FUNCTIONS_SEARCHED) && checked < TREES_CHECKED;
	     i++) {
		struct go_function function;
		struct inlined_call call;

		if (!read_function(table, i, &function) || !function.inline_table)
			continue;

		/* The first call is the function's own, so nothing is inlined at its site. */
		if (!read_inlined_call(table, &function, 0, &call) ||
		    value_at(table, &function, function.inline_table, call.call_site) != ABSENT)
			return false;
		all_zero &= !call.name;
		checked++;
	}
	return !checked || !all_zero;
}

/* Before Go 1.18 the table has addresses, and needs nothing from the module. */
static void resolve_pointers(struct go_table *table, uint64_t address)
{
	if (!start_of(table, 0)) {
		table->relocated_functions = elf_relocated_copy(
			table->file, address_of(table, address, table->functions),
			table->functions);
		table->functions.data = table->relocated_functions;
	}
	table->has_trees = try_tree_base(table, 0);
}

/* The module's `text`, if the bounds of the code beside it agree with the table; otherwise 0. */
static uint64_t module_text(const struct go_table *table, const struct go_module *module)
{
	uint64_t text = module->words[MODULE_TEXT], first = module->words[MODULE_MIN_PC];

	return first == text + list_field(table, 0) && first < module->words[MODULE_MAX_PC] ? text
											    : 0;
}

/* Finds the bases of the table's offsets. `gofunc` is word 38, 40 or 43 so far: each is tried. */
static void resolve_offsets(struct go_table *table, uint64_t address)
{
	struct go_module module = go_module_find(table->file, table->is_64_bit, address,
						 address_of(table, address, table->names));

	table->text = table->text ?: module_text(table, &module);
	for (size_t i = MODULE_TEXT + 1; i < GO_MODULE_WORDS && !table->has_trees; i++)
		table->has_trees = try_tree_base(table, module.words[i]);
}

static void destroy_table(void *value)
{
	free(((struct go_table *)value)->relocated_functions);
	free(value);
}

static bool read_table(const struct elf_file *file, struct go_table *table)
{
	uint64_t address = locate_table(file, table);

	if (!address)
		return false;
	table->file = file;
	if (table->version == GO_1_16) {
		resolve_pointers(table, address);
		return start_of(table, 0);
	}
	resolve_offsets(table, address);
	return table->text;
}

static void *find_table(struct dso *dso)
{
	if (!is_go(dso->file))
		return NULL;

	struct go_table *table = xnew(struct go_table);

	if (!read_table(dso->file, table)) {
		dso_set_problem(dso,
				error_new("its Go function table has an unknown layout (Go 1.16 "
					  "to 1.27 are known), so stacks may be cut too"));
		destroy_table(table);
		return NULL;
	}
	if (!table->has_trees)
		dso_set_problem(
			dso, error_new("its Go runtime has an unknown layout (Go 1.16 to 1.27 "
				       "are known), so inlined functions count as their callers"));
	return table;
}

const struct go_table *dso_go_table(struct dso *dso)
{
	return dso_part(dso, PART_GO_TABLE, find_table, destroy_table);
}
