#include "core/source/probe/function_code.h"

#include <elf.h>

#include "symbols/dso/eh_frame.h"

struct function_code function_code_at(struct dso *dso, uint64_t address, uint64_t size)
{
	size_t image_size;
	const uint8_t *image = dso_image(dso, &image_size);
	struct eh_frame_entry entry;
	uint64_t offset;

	if (!size && eh_frame_find(dso_eh_frame(dso), address, &entry)) {
		address = entry.start;
		size = entry.end - entry.start;
	}
	if (!image || !dso_address_to_offset(dso, address, &offset) || offset >= image_size ||
	    size > image_size - offset)
		return (struct function_code){0};
	return (struct function_code){image + offset, address, size, image[EI_CLASS] == ELFCLASS32};
}
