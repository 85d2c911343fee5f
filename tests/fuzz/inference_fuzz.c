/* The inference of frames on any machine code. The first two bytes say where the pc is. */
#include "core/base/reader.h"
#include "tests/fuzz/fuzz.h"
#include "unwind/infer/frame_inference.h"

#define START 0x1000

struct input_code {
	struct code_source source;
	struct reader bytes;
};

static struct code read_input(struct code_source *source, uint64_t address)
{
	const struct reader *bytes = &container_of(source, struct input_code, source)->bytes;
	uint64_t at = address - START;

	return at < bytes->size ? (struct code){bytes->data + at, at, bytes->size - at, address}
				: (struct code){0};
}

static void check(const struct inferred_frame *frame)
{
	promise(frame->cfa.base < ARCH_REG_COUNT && frame->return_address.base != BASE_UNKNOWN);
	promise(frame->return_address.base <= BASE_CFA && frame->confidence <= FRAME_CERTAIN);
	for (int i = 0; i < SAVED_REGISTERS; i++)
		promise(frame->saved[i].base <= BASE_CFA);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader input = reader_over(data, size);
	uint16_t choice = reader_u16(&input);
	struct input_code code = {{read_input}, reader_part(&input, reader_left(&input))};
	uint64_t pc = START + (choice >> 1) % (code.bytes.size + 1);
	struct frame_candidates found = {0};

	infer_to_return(&code.source, pc, choice & 1, &found);
	infer_from_entry(&code.source, pc, choice & 1, &found);
	promise(found.count <= FRAME_CANDIDATES_MAX);
	for (unsigned i = 0; i < found.count; i++) {
		check(&found.frames[i]);
		promise(!i || found.frames[i].confidence <= found.frames[i - 1].confidence);
		entry_reaches(&code.source, START, pc, choice & 1, &found.frames[i]);
	}
	return 0;
}
