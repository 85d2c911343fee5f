#include "core/runtime/hotspot/hotspot_layout.h"

#include "core/base/map.h"

#define ENTRIES_MAX 4096
#define ENTRY_NAME_MAX 64

static const struct hotspot_version versions[] = {{11}, {17}, {21, 1}, {25, 1}};

const char *const hotspot_table_symbols[TABLE_COUNT] = {"gHotSpotVMStructs", "gHotSpotVMTypes"};

/* HotSpot's VMStructEntry and VMTypeEntry, which are the same in all these versions. */
struct field_entry {
	uint64_t type, name, type_text;
	uint32_t is_static;
	uint64_t offset, address;
};

struct type_entry {
	uint64_t name, superclass;
	uint32_t is_oop, is_integer, is_unsigned;
	uint64_t size;
};

#define AT(member) offsetof(struct hotspot_layout, member)

/* A name with "::" is a field's, and any other a type's, for its size. `until` 0 is no limit. */
static const struct layout_row {
	size_t member;
	const char *name;
	uint8_t since, until;
} rows[] = {
	{AT(heaps), "CodeCache::_heaps"},
	{AT(array_length), "GenericGrowableArray::_len", 11, 11},
	{AT(array_length), "GrowableArrayBase::_len", 17},
	{AT(array_items), "GrowableArray<int>::_data"},
	{AT(heap_memory), "CodeHeap::_memory"},
	{AT(heap_segment_map), "CodeHeap::_segmap"},
	{AT(heap_segment_shift), "CodeHeap::_log2_segment_size"},
	{AT(space_start), "VirtualSpace::_low"},
	{AT(space_end), "VirtualSpace::_high_boundary"},
	{AT(block_size), "HeapBlock"},
	{AT(block_is_used), "HeapBlock::Header::_used"},

	{AT(blob_name), "CodeBlob::_name"},
	{AT(blob_frame_size), "CodeBlob::_frame_size"},
	{AT(blob_frame_complete), "CodeBlob::_frame_complete_offset"},
	{AT(blob_code), "CodeBlob::_code_begin", 11, 21},
	{AT(blob_code_end), "CodeBlob::_code_end", 11, 21},
	{AT(blob_code_offset), "CodeBlob::_code_offset", 25},
	{AT(blob_code_end_offset), "CodeBlob::_data_offset", 25},
	{AT(blob_mutable_data), "CodeBlob::_mutable_data", 25},
	{AT(blob_relocation_size), "CodeBlob::_relocation_size", 25},

	{AT(nmethod_method), "CompiledMethod::_method", 11, 21},
	{AT(nmethod_method), "nmethod::_method", 25},
	{AT(nmethod_compile_id), "nmethod::_compile_id"},
	{AT(nmethod_state), "nmethod::_state"},
	{AT(nmethod_stubs), "nmethod::_stub_offset"},
	{AT(nmethod_original_pc), "nmethod::_orig_pc_offset"},
	{AT(nmethod_entry), "nmethod::_verified_entry_point", 11, 21},
	{AT(nmethod_entry), "nmethod::_verified_entry_offset", 25},
	{AT(nmethod_deopt_handler), "CompiledMethod::_deopt_handler_begin", 11, 21},
	{AT(nmethod_deopt_handler), "nmethod::_deopt_handler_offset", 25},
	{AT(nmethod_deopt_handle_handler), "CompiledMethod::_deopt_mh_handler_begin", 11, 21},
	{AT(nmethod_deopt_handle_handler), "nmethod::_deopt_mh_handler_offset", 25},
	{AT(nmethod_pcs), "nmethod::_scopes_pcs_offset"},
	{AT(nmethod_pcs_end), "nmethod::_dependencies_offset", 11, 21},
	{AT(nmethod_scopes), "CompiledMethod::_scopes_data_begin", 11, 21},
	{AT(nmethod_scopes), "nmethod::_scopes_data_offset", 25},
	{AT(nmethod_metadata), "nmethod::_metadata_offset", 11, 21},
	{AT(nmethod_immutable_data), "nmethod::_immutable_data", 25},
	{AT(pc_desc_size), "PcDesc"},
	{AT(pc_desc_pc), "PcDesc::_pc_offset"},
	{AT(pc_desc_scope), "PcDesc::_scope_decode_offset"},

	{AT(interpreter), "AbstractInterpreter::_code"},
	{AT(queue_buffer), "StubQueue::_stub_buffer"},
	{AT(queue_end), "StubQueue::_queue_end"},
	{AT(codelet_size), "InterpreterCodelet::_size"},
	{AT(codelet_description), "InterpreterCodelet::_description"},
	{AT(call_stub_return), "StubRoutines::_call_stub_return_address"},

	{AT(method_constant), "Method::_constMethod"},
	{AT(method_flags), "Method::_access_flags"},
	{AT(constant_size), "ConstMethod"},
	{AT(constant_words), "ConstMethod::_constMethod_size"},
	{AT(constant_flags), "ConstMethod::_flags", 11, 17},
	{AT(constant_flags), "ConstMethod::_flags._flags", 21},
	{AT(constant_code_size), "ConstMethod::_code_size"},
	{AT(constant_pool), "ConstMethod::_constants"},
	{AT(constant_name), "ConstMethod::_name_index"},
	{AT(pool_size), "ConstantPool"},
	{AT(pool_class), "ConstantPool::_pool_holder"},
	{AT(class_source), "InstanceKlass::_source_file_name_index", 11, 11},
	{AT(pool_source), "ConstantPool::_source_file_name_index", 17},
	{AT(class_name), "Klass::_name"},
	{AT(symbol_length), "Symbol::_length"},
	{AT(symbol_text), "Symbol::_body"},

	{AT(counters), "PerfMemory::_start"},
	{AT(counters_end), "PerfMemory::_top"},
	{AT(flags), "JVMFlag::flags"},
	{AT(flag_count), "JVMFlag::numFlags"},
	{AT(flag_size), "JVMFlag"},
	{AT(flag_name), "JVMFlag::_name"},
	{AT(flag_value), "JVMFlag::_addr"},
};

const struct hotspot_version *hotspot_version_find(unsigned major)
{
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
		if (versions[i].major == major)
			return &versions[i];
	return NULL;
}

/* These fill `values` by the hash of each name, with its value plus one. */

static void read_fields(struct target_memory *memory, uint64_t table, struct map *values)
{
	struct field_entry entry;
	char type[ENTRY_NAME_MAX], field[ENTRY_NAME_MAX], name[2 * ENTRY_NAME_MAX + 1];

	for (size_t i = 0; i < ENTRIES_MAX; i++) {
		if (!target_read(memory, table + i * sizeof(entry), &entry, sizeof(entry)) ||
		    !entry.type)
			break;
		target_string(memory, entry.type, type, sizeof(type));
		target_string(memory, entry.name, field, sizeof(field));
		snprintf(name, sizeof(name), "%s::%s", type, field);
		map_put(values, hash_text(0, name),
			((entry.is_static ? entry.address : entry.offset) & INT64_MAX) + 1);
	}
}

static void read_types(struct target_memory *memory, uint64_t table, struct map *values)
{
	struct type_entry entry;
	char name[ENTRY_NAME_MAX];

	for (size_t i = 0; i < ENTRIES_MAX; i++) {
		if (!target_read(memory, table + i * sizeof(entry), &entry, sizeof(entry)) ||
		    !entry.name)
			break;
		target_string(memory, entry.name, name, sizeof(name));
		map_put(values, hash_text(0, name), (entry.size & INT64_MAX) + 1);
	}
}

const char *hotspot_layout_read(struct target_memory *memory, const uint64_t *tables,
				const struct hotspot_version *version,
				struct hotspot_layout *layout)
{
	cleanup(map_free) struct map values = {0};

	read_fields(memory, target_word(memory, tables[TABLE_FIELDS]), &values);
	read_types(memory, target_word(memory, tables[TABLE_TYPES]), &values);
	for (const struct layout_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		if (version->major < row->since || (row->until && version->major > row->until))
			continue;

		uint64_t value = map_get(&values, hash_text(0, row->name));

		if (!value--)
			return row->name;
		memcpy((char *)layout + row->member, &value, sizeof(value));
	}
	return NULL;
}
