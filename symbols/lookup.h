/*
 * Finds symbols by name, and summarizes a DSO's tables. These scan the symbol tables and local
 * debug files on each call, so they are for set-up and not for every sample. Thread-safe.
 */
#pragma once

#include "core/base/reader.h"
#include "core/base/text.h"
#include "core/base/vec.h"
#include "symbols/dso/dso.h"

#define SYMBOL_MATCHES_MAX 256

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_IFUNC, /* the address is that of a resolver, which picks the real function */
	SYMBOL_DATA,
	SYMBOL_THREAD_LOCAL, /* the address is an offset in the DSO's thread-local block */
};

struct found_symbol {
	enum symbol_kind kind;
	uint64_t address; /* the ELF file's virtual address: see dso_address_to_offset */
	uint64_t size;
	bool is_global;
};

typedef VEC(struct found_symbol) symbol_list;

/*
 * Fills an empty list with all symbols of that name, such as overloads and the compiler's clones,
 * the global ones first. `name` is a symbol with no version, or a demangled name with no argument
 * list. The default version wins over older ones. It also searches Go's table.
 */
void dso_find_symbols(struct dso *dso, const char *name, symbol_list *symbols);

/* Finds the first symbol that dso_find_symbols would return. */
bool dso_find_symbol(struct dso *dso, const char *name, struct found_symbol *symbol);

/* Looks only at what the file itself exports, which is quick enough to ask of every program. */
bool dso_find_export(const struct dso *dso, const char *name, struct found_symbol *symbol);

/* Whether a virtual address is in one of the file's segments, initialised or not. It is quick. */
bool dso_loads_address(const struct dso *dso, uint64_t address);

/* Finds the variable at a virtual address: its demangled name, and the address's offset in it. */
bool dso_name_variable(struct dso *dso, uint64_t address, struct buffer *name, uint64_t *offset);

/* Whether the text is part of a dynamic symbol's name, a version's or a needed library's. */
bool dso_dynamic_names_have(const struct dso *dso, const char *text);
bool dso_has_section(const struct dso *dso, const char *name);

/* The file's bytes from a virtual address to the end of its segment; empty if it has none there. */
struct reader dso_bytes_at(const struct dso *dso, uint64_t address);

struct dso_summary {
	bool eh_frame, debug_frame, go_table; /* the sources of unwind rules */
	bool symtab;			      /* its own, a debug file's or MiniDebugInfo */
	bool dynsym;
	bool dwarf;	      /* inlined frames, files and lines */
	bool is_32_bit;	      /* such code gets leaf names only */
	char debug_file[512]; /* the separate debug file in use, or "" */
};

void dso_summarize(struct dso *dso, struct dso_summary *summary);
