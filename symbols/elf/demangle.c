#include "symbols/elf/demangle.h"

#include <setjmp.h>

#include "symbols/elf/demangle_ada.h"
#include "symbols/elf/demangle_d.h"
#include "symbols/elf/demangle_modules.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/libiberty.h"
#include "symbols/elf/symbol_suffix.h"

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

static bool is_cplusplus_or_rust(const char *symbol)
{
	return starts_with(symbol, "_Z") || starts_with(symbol, "_R");
}

static bool demangle_cplusplus_or_rust(const char *symbol, enum name_form form, struct buffer *name)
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
	if (!cplus_demangle_v3_callback(symbol,
					DMGL_ANSI | DMGL_NO_RECURSE_LIMIT |
						(form == NAME_FULL ? DMGL_PARAMS : 0),
					append, &output))
		return false;
	if (name->size)
		name->size = strlen(remove_abi_tags(name->data));
	return true;
}

char *remove_abi_tags(char *name)
{
	for (char *tag = name, *end; (tag = strstr(tag, "[abi:")) && (end = strchr(tag, ']'));)
		memmove(tag, end + 1, strlen(end + 1) + 1);
	return name;
}

bool is_mangled(const char *symbol)
{
	return is_cplusplus_or_rust(symbol) || is_d_symbol(symbol) || is_ocaml_symbol(symbol) ||
	       is_fortran_symbol(symbol);
}

static bool try_demanglers(const char *symbol, struct ada_units *ada, enum name_form form,
			   struct buffer *name)
{
	if (is_cplusplus_or_rust(symbol))
		return demangle_cplusplus_or_rust(symbol, form, name);
	if (is_d_symbol(symbol))
		return demangle_d(symbol, form == NAME_FULL, name);
	if (is_ocaml_symbol(symbol))
		demangle_ocaml(symbol, name);
	else if (is_fortran_symbol(symbol))
		demangle_fortran(symbol, name);
	else
		return ada && is_ada_symbol(ada, symbol) && demangle_ada(symbol, name);
	return true;
}

static const char *demangle_prefix(const char *symbol, size_t length, struct ada_units *ada,
				   enum name_form form, struct buffer *name)
{
	autofree char *bare = xstrndup(symbol, MIN(length, LONGEST_SYMBOL));

	buffer_clear(name);
	if (!try_demanglers(bare, ada, form, name)) {
		buffer_clear(name);
		buffer_add_text(name, bare);
	}
	return buffer_text(name);
}

const char *demangle(const char *symbol, enum name_form form, struct buffer *name)
{
	size_t length =
		is_mangled(symbol) ? symbol_base_of(symbol).length : symbol_name_length(symbol);

	return demangle_prefix(symbol, length, NULL, form, name);
}

const char *demangle_function(const char *symbol, struct ada_units *ada, enum name_form form,
			      struct buffer *name)
{
	return demangle_prefix(symbol, symbol_base_of(symbol).length, ada, form, name);
}
