#include "symbols/elf/symbol_suffix.h"

#include <ctype.h>

#include "symbols/elf/elf_symbols.h"

/* Each may have a number after it. */
static const struct {
	const char *text;
	enum suffix_kind kind;
} suffixes[] = {
	{".cold", SUFFIX_FRAGMENT},   {".warm", SUFFIX_FRAGMENT},     {".__part", SUFFIX_FRAGMENT},
	{".eh", SUFFIX_FRAGMENT},     {".part", SUFFIX_CLONE},	      {".isra", SUFFIX_CLONE},
	{".constprop", SUFFIX_CLONE}, {".specialized", SUFFIX_CLONE}, {".simdclone", SUFFIX_CLONE},
	{".argelim", SUFFIX_CLONE},   {".argprom", SUFFIX_CLONE},     {".localalias", SUFFIX_CLONE},
	{".org", SUFFIX_CLONE},	      {".lto_priv", SUFFIX_UNIQUE},   {".ifunc", SUFFIX_CLONE},
	{".llvm", SUFFIX_UNIQUE},     {".__uniq", SUFFIX_UNIQUE},
};

static size_t length_without_number(const char *symbol, size_t length)
{
	size_t end = length;

	while (end && isdigit((unsigned char)symbol[end - 1]))
		end--;
	return end && end < length && symbol[end - 1] == '.' ? end - 1 : length;
}

unsigned symbol_remove_suffix(const char *symbol, size_t *length)
{
	size_t end = length_without_number(symbol, *length);
	const char *dot = memrchr(symbol, '.', end);

	for (size_t i = 0; dot && dot > symbol && i < ARRAY_SIZE(suffixes); i++) {
		if (strlen(suffixes[i].text) == (size_t)(symbol + end - dot) &&
		    starts_with(dot, suffixes[i].text)) {
			*length = (size_t)(dot - symbol);
			return suffixes[i].kind;
		}
	}
	return 0;
}

struct symbol_base symbol_base_of(const char *symbol)
{
	struct symbol_base base = {symbol_name_length(symbol)};

	for (unsigned kind; (kind = symbol_remove_suffix(symbol, &base.length));)
		base.suffixes |= kind;
	return base;
}
