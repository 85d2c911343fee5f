#include "symbols/code/vector_instruction.h"

#define VEX_2 0xc5
#define VEX_3 0xc4
#define EVEX 0x62
#define VZEROUPPER 0x77

/* The opcode maps 0F, 0F38 and 0F3A. The newer ones are less regular, and are not read. */
enum {
	MAP_0F = 1,
	MAP_0F3A = 3,
};

/* FS, GS and address size: the only legacy prefixes used before VEX or EVEX. */
static bool is_address_prefix(uint8_t byte)
{
	return byte == 0x64 || byte == 0x65 || byte == 0x67;
}

unsigned x86_skip_operands(struct reader *reader)
{
	uint8_t modrm = reader_u8(reader);
	int mode = modrm >> 6, base = modrm & 7;

	if (mode != 3 && base == 4)
		base = reader_u8(reader) & 7;
	reader_skip(reader, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
	return modrm >> 3 & 7;
}

static bool has_immediate(int map, uint8_t opcode)
{
	return map == MAP_0F3A || (map == MAP_0F && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
						     (opcode >= 0xc4 && opcode <= 0xc6)));
}

struct vector_instruction vector_instruction_at(const uint8_t *code, size_t size)
{
	struct reader reader = reader_over(code, size);
	uint8_t prefix = reader_u8(&reader);

	if (is_address_prefix(prefix))
		prefix = reader_u8(&reader);

	uint8_t first = reader_u8(&reader);
	int map = prefix == VEX_2   ? MAP_0F
		  : prefix == VEX_3 ? first & 31
		  : prefix == EVEX  ? first & 7
				    : 0;

	if (map < MAP_0F || map > MAP_0F3A)
		return (struct vector_instruction){0};
	reader_skip(&reader, prefix == EVEX ? 2 : prefix == VEX_3);

	uint8_t opcode = reader_u8(&reader);

	if (map != MAP_0F || opcode != VZEROUPPER)
		x86_skip_operands(&reader);
	reader_skip(&reader, has_immediate(map, opcode));
	return (struct vector_instruction){reader.failed ? 0 : reader.position, opcode};
}
