/* The input is a program's whole memory, with Go's function table at its start. */
#include "symbols/dso/dso_private.h"
#include "symbols/dso/go_table.h"
#include "tests/fuzz/fuzz.h"

#define BASE 0x400000

static void check_address(const struct go_table *table, uint64_t address)
{
	struct code_site sites[8];
	struct go_frame frame;
	size_t count = go_table_sites(table, address, ARRAY_SIZE(sites), sites);

	if (go_table_frame(table, address, &frame))
		promise(count && address < frame.end &&
			same_text(frame.name, sites[count - 1].name));
	for (size_t i = 0; i < count; i++)
		promise(sites[i].name && (!sites[i].file || strlen(sites[i].file)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct elf_file *file = xnew(struct elf_file);

	file->image = (struct image){.data = data, .size = size};
	vec_push(&file->segments, (struct elf_segment){PT_LOAD, PF_W, 0, BASE, size, size});
	vec_push(&file->sections, (struct elf_section){.name = ".gopclntab",
						       .address = BASE,
						       .bytes = reader_over(data, size)});

	struct dso *dso = dso_create(DSO_FILE, "program", file);
	const struct go_table *table = dso_go_table(dso);
	uint64_t start;

	for (size_t i = 0; i < 16 && go_table_function(table, i, &start); i++)
		for (uint64_t into = 0; into < 64; into += 7)
			check_address(table, start + into);
	dso_unref(dso);
	return 0;
}
