#include "core/pipeline/sample/allocator_frames.h"

#include "symbols/elf_names.h"

/* The starts of the names of functions that only pass a request on to the allocator. */
static const char *const forwarders[] = {
	"operator new", "__rust_alloc", "__rust_realloc",
	"__rdl_",	"reallocarray", "__libc_reallocarray",
};

static bool is_forwarder(const struct built_frame *frame)
{
	const struct symbol *symbol;
	uint64_t address;

	if (!frame->dso || dso_identity(frame->dso)->kind != DSO_FILE ||
	    !dso_offset_to_address(frame->dso, frame->offset, &address) ||
	    !(symbol = dso_function_at(frame->dso, address)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(forwarders); i++)
		if (starts_with(symbol->name, forwarders[i]))
			return true;
	return false;
}

uint32_t without_allocator_frames(const struct profile_builder *builder, uint32_t stack)
{
	struct built_frame frame;

	for (bool is_leaf = true; builder_frame(builder, stack, &frame) && frame.callers &&
				  (is_leaf || is_forwarder(&frame));
	     is_leaf = false)
		stack = frame.callers;
	return stack;
}
