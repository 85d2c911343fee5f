/* Where HotSpot keeps what is read here. It describes its own structures in exported tables. */
#pragma once

#include "core/runtime/target_memory.h"

#define HOTSPOT_VERSIONS "11, 17, 21 and 25"

/* What the tables do not say. */
struct hotspot_version {
	unsigned major;
	uint8_t excluded_bytes; /* how many values a byte of a compressed number cannot have */
};

/* NULL if that version is not supported. */
const struct hotspot_version *hotspot_version_find(unsigned major);

enum hotspot_table {
	TABLE_FIELDS,
	TABLE_TYPES,
	TABLE_COUNT,
};

/* The exported variables that lead to each table. */
extern const char *const hotspot_table_symbols[TABLE_COUNT];

/*
 * Offsets in a structure, sizes, and the addresses of static variables. One that a version lacks is
 * 0; the comments say which those are.
 */
struct hotspot_layout {
	uint64_t heaps, array_length, array_items;
	uint64_t heap_memory, heap_segment_map, heap_segment_shift, space_start, space_end;
	uint64_t block_size, block_is_used;

	uint64_t blob_name, blob_frame_size, blob_frame_complete;
	uint64_t blob_code, blob_code_end;		  /* pointers, before 25 */
	uint64_t blob_code_offset, blob_code_end_offset;  /* from 25 */
	uint64_t blob_mutable_data, blob_relocation_size; /* from 25 */

	uint64_t nmethod_method, nmethod_compile_id, nmethod_state;
	uint64_t nmethod_stubs, nmethod_original_pc;
	uint64_t nmethod_entry; /* a pointer; from 25, an offset in the code */
	uint64_t nmethod_deopt_handler, nmethod_deopt_handle_handler; /* from 25, offsets */
	uint64_t nmethod_pcs;			    /* an offset; from 25, in the immutable data */
	uint64_t nmethod_scopes;		    /* a pointer; from 25, an offset in that data */
	uint64_t nmethod_pcs_end, nmethod_metadata; /* before 25 */
	uint64_t nmethod_immutable_data;	    /* from 25 */
	uint64_t pc_desc_size, pc_desc_pc, pc_desc_scope;

	uint64_t interpreter, queue_buffer, queue_end, codelet_size, codelet_description;
	uint64_t call_stub_return;

	uint64_t method_constant, method_flags;
	uint64_t constant_size, constant_words, constant_flags, constant_code_size;
	uint64_t constant_pool, constant_name;
	uint64_t pool_size, pool_class, class_name, symbol_length, symbol_text;
	uint64_t pool_source, class_source; /* one of them has the source file's index */

	uint64_t counters, counters_end;
	uint64_t flags, flag_count, flag_size, flag_name, flag_value;
};

/* `tables` has the addresses of hotspot_table_symbols. Returns the first name missing, or NULL. */
const char *hotspot_layout_read(struct target_memory *memory, const uint64_t *tables,
				const struct hotspot_version *version,
				struct hotspot_layout *layout);
