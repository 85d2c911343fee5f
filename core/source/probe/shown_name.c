#include "core/source/probe/shown_name.h"

#include "core/base/text.h"
#include "symbols/elf/name_label.h"
#include "symbols/elf_names.h"
#include "symbols/symbolizer.h"

/* The name as the symbol table has it. The caller frees it. */
static char *plain_name(const char *name)
{
	const char *end = name + length_without_label(name);
	struct buffer plain = {0};

	for (const char *at, *close;
	     (at = strstr(name, "{closure#")) && (close = strchr(at, '}')) && close < end;
	     name = close + 1)
		buffer_printf(&plain, "%.*s{{closure}}", (int)(at - name), name);
	buffer_printf(&plain, "%.*s", (int)(end - name), name);
	return plain.data;
}

/* A label may differ with DWARF and without, and either selects the function. */
static bool is_shown_as(struct symbolizer *symbolizer, struct dso *dso, uint64_t address,
			const char *name)
{
	const struct symbol *symbol = dso_function_at(dso, address);
	struct code_name code;
	uint64_t offset;

	if (symbol && same_text(symbol->name, name))
		return true;
	if (!dso_address_to_offset(dso, address, &offset))
		return false;
	symbolizer_name(symbolizer, dso, offset, &code);
	symbolizer_settle(symbolizer);
	symbolizer_name(symbolizer, dso, offset, &code);
	return same_text(code.sites[0].name, name);
}

void find_shown_function(struct dso *dso, const char *name, symbol_list *symbols)
{
	autofree char *plain = plain_name(name);
	autovec symbol_list candidates = {0};

	dso_find_symbols(dso, name, symbols);
	if (!symbols->count && !same_text(plain, name))
		dso_find_symbols(dso, plain, &candidates);
	if (!candidates.count)
		return;

	struct symbolizer *symbolizer = symbolizer_create(&(struct symbolizer_options){0}, NULL);

	symbolizer_skip_downloads(symbolizer);
	vec_each(candidate, &candidates)
		if (is_shown_as(symbolizer, dso, candidate->address, name))
			vec_push(symbols, *candidate);
	symbolizer_destroy(symbolizer);
}
