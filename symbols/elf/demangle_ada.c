#include "symbols/elf/demangle_ada.h"

#include <ctype.h>

#include "symbols/elf/libiberty.h"

#define RUNTIME_PREFIX "__gnat_"
#define SUBPROGRAM_UNIT_PREFIX "_ada_"

/* Hashes the name up to its first "__", or at most `length` bytes. */
static uint64_t root_hash(const char *name, size_t length)
{
	const char *separator = memmem(name, length, "__", 2);

	return hash_bytes(0, name, separator ? (size_t)(separator - name) : length);
}

/* The length of the unit's name that the symbol starts with, or 0 if it shows no unit. */
static size_t unit_length(const struct elf_symbol *symbol)
{
	const char *name = symbol->name;

	if (symbol->type == STT_FILE)
		return ends_with(name, ".adb") || ends_with(name, ".ads") ? strcspn(name, "-.") : 0;
	if (symbol->type != STT_OBJECT || !islower((unsigned char)*name))
		return 0;

	/* A unit's elaboration counter, and the binder's checksums of its sources. */
	if (ends_with(name, "_E"))
		return strlen(name) - 2;
	return symbol->size == 4 && (ends_with(name, "B") || ends_with(name, "S"))
		       ? strlen(name) - 1
		       : 0;
}

static void add_units(struct ada_units *units, const struct elf_symbols *symbols)
{
	if (!symbols->count || !memmem(symbols->names.data, symbols->names.size, RUNTIME_PREFIX,
				       strlen(RUNTIME_PREFIX)))
		return;
	for (size_t i = 0; i < symbols->count; i++) {
		struct elf_symbol symbol = elf_symbol_at(symbols, i);
		size_t length = symbol_is_too_long(symbol.name) ? 0 : unit_length(&symbol);

		if (length)
			map_put(&units->roots, root_hash(symbol.name, length), true);
	}
}

void ada_units_free(struct ada_units *units)
{
	map_free(&units->roots);
}

bool is_ada_symbol(struct ada_units *units, const char *symbol)
{
	if (starts_with(symbol, SUBPROGRAM_UNIT_PREFIX))
		symbol += strlen(SUBPROGRAM_UNIT_PREFIX);
	else if (!islower((unsigned char)*symbol) || !strstr(symbol, "__"))
		return false;
	if (!units->loaded) {
		add_units(units, &units->symtab);
		add_units(units, &units->dynsym);
	}
	units->loaded = true;
	return map_get(&units->roots, root_hash(symbol, strlen(symbol)));
}

/* ada_demangle's buffer has room for only one attribute, such as "SO" for "'Output". */
static bool has_several_attributes(const char *symbol)
{
	const char *first = strpbrk(symbol, "SD");

	return first && (strpbrk(first + 1, "SD") || strstr(symbol, "___"));
}

/* Overloads end in "__2" and so on. ada_demangle drops that, which would give them one row. */
static void add_overload_number(const char *symbol, struct buffer *name)
{
	for (const char *at = symbol; (at = strstr(at, "__")); at += 2)
		if (isdigit((unsigned char)at[2]))
			buffer_printf(name, "#%.*s", (int)strspn(at + 2, DIGITS "_"), at + 2);
}

bool demangle_ada(const char *symbol, struct buffer *name)
{
	autofree char *text = has_several_attributes(symbol) ? NULL : ada_demangle(symbol, 0);

	if (!text || *text == '<')
		return false;
	buffer_add_text(name, text);
	add_overload_number(symbol, name);
	return true;
}
