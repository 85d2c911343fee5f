#include "symbols/elf/demangle.h"

#include <setjmp.h>

/* Keeps out the rest of libiberty, whose allocators have the same names as ours. */
#define LIBIBERTY_H
#ifdef HAVE_LIBIBERTY_FOLDER
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#else
#include <ansidecl.h>
#include <demangle.h>
#endif

#include "symbols/elf/elf_symbols.h"

/* The demangler works on the stack, and back-references can double its output at every step. */
#define LONGEST_SYMBOL (4 * KIB)
#define LONGEST_NAME (16 * KIB)

struct output {
	struct buffer *name;
	jmp_buf too_long;
};

static void append(const char *text, size_t size, void *context)
{
	struct output *output = context;

	buffer_add(output->name, text, size);
	if (output->name->size > LONGEST_NAME)
		longjmp(output->too_long, 1);
}

static bool try_demanglers(const char *symbol, enum name_form form, struct buffer *name)
{
	struct output output = {.name = name};

	if (setjmp(output.too_long)) {
		buffer_add_text(name, "...");
		return true;
	}

#ifdef HAVE_RUST_DEMANGLER
	/* Rust goes first, as its older names are valid C++ too. */
	if (rust_demangle_callback(symbol, 0, append, &output))
		return true;
	buffer_clear(name);
#endif
	return cplus_demangle_v3_callback(
		symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (form == NAME_FULL ? DMGL_PARAMS : 0),
		append, &output);
}

const char *demangle(const char *symbol, enum name_form form, struct buffer *name)
{
	autofree char *bare = xstrndup(symbol, MIN(symbol_name_length(symbol), LONGEST_SYMBOL));
	char *link_time_suffix = strstr(bare, ".llvm.");

	if (link_time_suffix)
		*link_time_suffix = 0;
	buffer_clear(name);
	if (!is_mangled(bare) || !try_demanglers(bare, form, name)) {
		buffer_clear(name);
		buffer_add_text(name, bare);
	}
	return buffer_text(name);
}
