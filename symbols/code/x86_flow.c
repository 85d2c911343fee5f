#include "symbols/code/x86_flow.h"

#include "core/base/reader.h"
#include "symbols/code/vector_instruction.h"

/*
 * What follows each opcode:
 *   .  nothing          m  a ModRM byte     p  it is a prefix        ?  not known
 *   b  one byte         B  ModRM and that   w  two bytes             e  three bytes
 *   z  two or four      Z  ModRM and that   q  two, four or eight    a  an address
 *   t  ModRM, and for `test` a constant     x, X  another opcode, and then m or B
 */
static const char one_byte[] = "mmmmbz??mmmmbz?.mmmmbz??mmmmbz??"
			       "mmmmbzp?mmmmbzp?mmmmbzp?mmmmbzp?"
			       "pppppppppppppppp................"
			       "???mppppzZbB....bbbbbbbbbbbbbbbb"
			       "BZ?Bmmmmmmmmmmmm..........?....."
			       "aaaa....bz......bbbbbbbbqqqqqqqq"
			       "BBw.??BZe.w..b?.mmmm???.mmmmmmmm"
			       "bbbbbbbbzz?b....p.pp..tt......mm";

static const char after_0f[] = "mmmm?.....?.?m??mmmmmmmmmmmmmmmm"
			       "mmmm????mmmmmmmm......?.x?X?????"
			       "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmmBBBBmmm.mm??mmmm"
			       "zzzzzzzzzzzzzzzzmmmmmmmmmmmmmmmm"
			       "...mBm??...mBmmmmmmmmmmmmmBmmmmm"
			       "mmBmBBBm........mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";

_Static_assert(sizeof(one_byte) == 257 && sizeof(after_0f) == 257, "a letter for each opcode");

struct parsed_instruction {
	unsigned opcode;    /* plus 0x100 after 0f */
	unsigned extension; /* ModRM's middle bits */
	uint8_t rex;
	bool is_short, is_wide, has_segment;
	char form;
};

static void read_opcode(struct reader *reader, struct parsed_instruction *parsed)
{
	do {
		parsed->is_short |= parsed->opcode == 0x66;
		parsed->has_segment |= parsed->opcode == 0x64 || parsed->opcode == 0x65;
		parsed->rex = parsed->opcode >> 4 == 4 ? (uint8_t)parsed->opcode : 0;
		parsed->is_wide = parsed->rex & 8;
		parsed->opcode = reader_u8(reader);
		parsed->form = one_byte[parsed->opcode];
	} while (parsed->form == 'p');
	if (parsed->opcode == 0x0f) {
		parsed->opcode = 0x100 + reader_u8(reader);
		parsed->form = after_0f[parsed->opcode - 0x100];
	}
	if (parsed->form == 'x' || parsed->form == 'X') {
		reader_skip(reader, 1);
		parsed->form = parsed->form == 'x' ? 'm' : 'B';
	}
}

static size_t constant_size(const struct parsed_instruction *parsed)
{
	size_t usual = parsed->is_short && !parsed->is_wide ? 2 : 4;

	switch (parsed->form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'z':
	case 'Z':
		return usual;
	case 'q':
		return parsed->is_wide ? 8 : usual;
	case 'a':
		return 8;
	case 't':
		return parsed->extension > 1 ? 0 : parsed->opcode & 1 ? usual : 1;
	default:
		return 0;
	}
}

static enum x86_flow flow_of(const struct parsed_instruction *parsed)
{
	switch (parsed->opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0x180 ... 0x18f:
		return X86_BRANCH;
	case 0xe9:
	case 0xeb:
		return X86_JUMP;
	case 0xe8:
		return X86_CALL;
	case 0xc2:
	case 0xc3:
		return X86_RETURN;
	case 0xcc:
	case 0xf4:
	case 0x10b:
		return X86_TRAP;
	case 0xff:
		return parsed->extension / 2 == 1   ? X86_CALL
		       : parsed->extension / 2 == 2 ? X86_JUMP
						    : X86_NEXT;
	default:
		return X86_NEXT;
	}
}

struct x86_instruction x86_decode(const uint8_t *bytes, size_t size, uint64_t address)
{
	struct reader reader = reader_over(bytes, MIN(size, X86_INSTRUCTION_MAX));
	struct parsed_instruction parsed = {0};

	read_opcode(&reader, &parsed);
	if (parsed.form == '?')
		return (struct x86_instruction){(uint8_t)vector_instruction_at(bytes, size).size};

	size_t modrm_at = strchr("mBZt", parsed.form) ? reader.position : 0;

	if (modrm_at)
		parsed.extension = x86_skip_operands(&reader);

	struct reader constant = reader_part(&reader, constant_size(&parsed));
	bool is_xop = parsed.opcode == 0x8f && parsed.extension;
	struct x86_instruction found = {
		.size = reader.failed || is_xop ? 0 : (uint8_t)reader.position,
		.flow = flow_of(&parsed),
		.opcode = (uint16_t)parsed.opcode,
		.rex = parsed.rex,
		.modrm_at = (uint8_t)modrm_at,
		.is_short = parsed.is_short,
		.has_segment = parsed.has_segment,
		.constant = constant.size == 1 ? (int8_t)reader_u8(&constant)
					       : (int32_t)reader_u32(&constant)};

	if (found.flow >= X86_BRANCH && found.flow <= X86_CALL && constant.size)
		found.target = address + found.size + (uint64_t)found.constant;
	return found;
}
