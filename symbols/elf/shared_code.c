#include "symbols/elf/shared_code.h"

#include "symbols/elf/demangle.h"
#include "symbols/elf/symbol_suffix.h"

#define COMPARED_MAX 32

/* GNU ld cannot fold functions. The others leave their names in the file. */
static bool linker_can_fold(const struct elf_file *file)
{
	const struct elf_section *comment = elf_section_named(file, ".comment");
	struct reader lines = comment ? comment->bytes : (struct reader){0};

	for (lines.size = MIN(lines.size, 64 * KIB); reader_left(&lines);) {
		const char *line = reader_string(&lines);

		if (starts_with(line, "Linker: ") || starts_with(line, "mold "))
			return true;
	}
	return elf_section_named(file, ".note.gnu.gold-version") ||
	       elf_section_named(file, ".note.bolt_info");
}

/* Rust's older mangling ends in "17h", 16 digits and "E". Only that hash tells closures apart. */
static bool has_hash(const char *symbol, size_t length)
{
	return length > 20 && starts_with(symbol + length - 20, "17h");
}

/* The variants of a constructor or destructor have different symbols, and the same signature. */
static bool are_one_function(const char *a, const char *b)
{
	autobuffer struct buffer first = {0}, second = {0};
	size_t length = symbol_base_of(a).length;

	if (has_hash(a, length))
		return strncmp(a, b, length) == 0;
	return same_text(demangle(a, NAME_FULL, &first), demangle(b, NAME_FULL, &second));
}

static char *bare_name(const char *symbol)
{
	size_t length = symbol_base_of(symbol).length, prefix = strspn(symbol, "_");

	return xstrndup(symbol + prefix, length - MIN(length, prefix));
}

/* A C library gives many functions a second name, as its memcpy is its memmove. */
static bool is_reserved(const char *symbol)
{
	return starts_with(symbol, "__") || starts_with(symbol, "_IO_");
}

/* Any other alias in C is nearly always weak, versioned, or named after its function. */
static bool looks_like_alias(const struct index_entry *a, const struct index_entry *b)
{
	autofree char *first = bare_name(a->name), *second = bare_name(b->name);

	return a->is_weak || b->is_weak || strchr(a->name, '@') || strchr(b->name, '@') ||
	       is_reserved(a->name) || is_reserved(b->name) || strstr(first, second) ||
	       strstr(second, first) || is_mangled(a->name) != is_mangled(b->name);
}

static bool is_current_function(const struct index_entry *entry)
{
	enum symbol_rank rank = index_entry_rank(entry);

	return entry->size && (rank == RANK_PUBLIC || rank == RANK_LOCAL);
}

enum sharing sharing_of(const struct elf_file *file, const struct index_match *match,
			const struct index_entry *shown)
{
	bool has_alias = false, has_other = false;

	for (size_t i = 0; is_current_function(shown) && i < MIN(match->count, COMPARED_MAX); i++) {
		const struct index_entry *entry = &match->first[i];

		if (entry == shown || !is_current_function(entry))
			continue;
		if (same_text(entry->name, shown->name)) {
			has_other |= entry->is_private && shown->is_private;
		} else if (is_mangled(entry->name) && is_mangled(shown->name)) {
			if (!are_one_function(entry->name, shown->name))
				return SHARED;
		} else {
			has_other = true;
			has_alias |= looks_like_alias(entry, shown);
		}
	}
	return has_other && !has_alias && linker_can_fold(file) ? PROBABLY_SHARED : NOT_SHARED;
}
