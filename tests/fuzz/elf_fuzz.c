/* A whole ELF file: its headers, symbols, stubs and unwind entries. libdw is not under test. */
#include "core/runtime/python/python_file.h"
#include "symbols/elf_names.h"
#include "symbols/lookup.h"
#include "tests/fuzz/fuzz.h"

static void name_segment(struct dso *dso, const struct elf_segment *segment)
{
	for (uint64_t into = 0; into < MIN(segment->file_size, 2 * KIB); into += 13) {
		const struct symbol *symbol = dso_function_at(dso, segment->address + into);

		promise(!symbol || strlen(symbol->name));
	}
}

static void inspect_runtime(struct dso *dso)
{
	autofree struct runtime_file *file = runtime_inspect(dso);

	if (file && file->is_supported && file->runtime == &python_runtime)
		python_examine(container_of(file, struct python_file, file), dso);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *copy = xcalloc(size + 1, 1);
	struct image image = {.data = copy, .size = size, .heap = copy};
	struct elf_file *file = NULL;
	struct found_symbol found;
	struct dso_summary summary;

	if (size)
		memcpy(copy, data, size);
	error_destroy(elf_file_create(&image, "program", &file));
	if (!file)
		return 0;

	struct dso *dso = dso_create(DSO_FILE, "/nonexistent/program", file);

	for (size_t i = 0; i < MIN(file->segments.count, 8); i++)
		name_segment(dso, &file->segments.items[i]);
	dso_find_symbol(dso, "main", &found);
	dso_summarize(dso, &summary);
	inspect_runtime(dso);
	dso_unref(dso);
	return 0;
}
