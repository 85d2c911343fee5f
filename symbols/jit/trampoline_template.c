#include "symbols/jit/trampoline_template.h"

#include "symbols/elf/elf_symbols.h"

struct reader trampoline_template(const struct elf_file *file)
{
	struct elf_symbols symbols = elf_dynsym(file);
	uint64_t start = 0, end = 0;

	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);

		if (symbol.defined && same_text(symbol.name, "_Py_trampoline_func_start"))
			start = symbol.address;
		else if (symbol.defined && same_text(symbol.name, "_Py_trampoline_func_end"))
			end = symbol.address;
	}
	if (!start || end <= start)
		return (struct reader){0};

	struct reader rest = elf_bytes_at(file, start);

	return reader_part(&rest, end - start);
}
