#include "symbols/dso/eh_frame.h"

#include <dwarf.h>

#include "core/base/search.h"
#include "symbols/dso/dso_private.h"

#define FORMAT_MASK 0x0f
#define BASE_MASK 0x70

/* `base` is the address of the reader's first byte. */
static uint64_t read_pointer(struct reader *reader, uint64_t base, uint8_t encoding, bool is_64_bit)
{
	uint64_t origin = (encoding & BASE_MASK) == DW_EH_PE_pcrel ? base + reader->position : 0;

	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return origin + reader_word(reader, is_64_bit);
	case DW_EH_PE_uleb128:
		return origin + reader_uleb(reader);
	case DW_EH_PE_sleb128:
		return origin + (uint64_t)reader_sleb(reader);
	case DW_EH_PE_udata2:
		return origin + reader_u16(reader);
	case DW_EH_PE_sdata2:
		return origin + (uint64_t)(int16_t)reader_u16(reader);
	case DW_EH_PE_udata4:
		return origin + reader_u32(reader);
	case DW_EH_PE_sdata4:
		return origin + (uint64_t)(int32_t)reader_u32(reader);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return origin + reader_u64(reader);
	default:
		reader_fail(reader);
		return 0;
	}
}

/* Returns the entry at an offset, without its length field. */
static struct reader entry_at(const struct eh_frame *frame, uint64_t offset)
{
	struct reader rest = reader_from(reader_over(frame->bytes, frame->size), offset);

	return reader_part(&rest, reader_u32(&rest));
}

/* Returns the address encoding of the FDEs that use the CIE at this offset. */
static uint8_t address_encoding(const struct eh_frame *frame, uint64_t offset)
{
	struct reader common = entry_at(frame, offset);

	if (reader_u32(&common) != 0)
		return DW_EH_PE_omit;
	reader_u8(&common); /* the version */

	const char *letters = reader_string(&common);

	/* The two alignments, the return address's register and the size of what follows. */
	for (int i = 0; i < 4 && *letters == 'z'; i++)
		reader_uleb(&common);
	for (; *letters && !common.failed; letters++) {
		if (*letters == 'R')
			return reader_u8(&common);
		if (*letters == 'P')
			read_pointer(&common, 0, reader_u8(&common), frame->is_64_bit);
		if (*letters == 'L')
			reader_u8(&common);
	}
	return common.failed ? DW_EH_PE_omit : DW_EH_PE_absptr;
}

static bool read_entry(const struct eh_frame *frame, uint64_t offset, struct eh_frame_entry *entry)
{
	struct reader body = entry_at(frame, offset);
	uint64_t body_offset = offset + sizeof(uint32_t), to_common = reader_u32(&body);

	if (!to_common)
		return false;

	uint8_t encoding = address_encoding(frame, body_offset - to_common);

	entry->fde = frame->address + offset;
	entry->start =
		read_pointer(&body, frame->address + body_offset, encoding, frame->is_64_bit);
	entry->end =
		entry->start + read_pointer(&body, 0, encoding & FORMAT_MASK, frame->is_64_bit);
	return !body.failed && entry->start < entry->end;
}

static void place(struct eh_frame *frame, uint64_t address, struct reader bytes)
{
	frame->address = address;
	frame->bytes = bytes.data;
	frame->size = bytes.size;
}

static void use_header(const struct elf_file *file, struct eh_frame *frame)
{
	const struct elf_segment *segment = elf_segment_of_type(file, PT_GNU_EH_FRAME);
	struct reader header = elf_segment_bytes(file, segment);

	if (!segment || reader_u8(&header) != 1)
		return;

	uint8_t frame_encoding = reader_u8(&header), count_encoding = reader_u8(&header);
	uint8_t row_encoding = reader_u8(&header);
	uint64_t address = read_pointer(&header, segment->address, frame_encoding, file->is_64_bit);

	if (header.failed)
		return;
	place(frame, address, elf_bytes_at(file, address));

	uint64_t count = read_pointer(&header, segment->address, count_encoding, file->is_64_bit);
	const void *rows = reader_array(&header, count, sizeof(*frame->rows));

	if (!rows || row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    (uintptr_t)rows % _Alignof(struct eh_frame_row))
		return;
	frame->rows = rows;
	frame->row_count = count;
	frame->table_base = segment->address;
}

/* Searches for the first CIE with augmentation "zR" that is followed by an FDE for this file. */
static void search_segment(const struct elf_file *file, const struct elf_segment *segment,
			   struct eh_frame *frame)
{
	static const char signature[] = "\0\0\0\0\1zR";
	struct reader bytes = elf_segment_bytes(file, segment);
	struct eh_frame_entry entry;

	for (size_t at = sizeof(uint32_t); at < bytes.size; at++) {
		const uint8_t *found =
			memmem(bytes.data + at, bytes.size - at, signature, sizeof(signature));

		if (!found)
			break;
		at = (size_t)(found - bytes.data);

		size_t start = at - sizeof(uint32_t);

		place(frame, segment->address + start, reader_from(bytes, start));
		if (read_entry(frame, sizeof(uint32_t) + entry_at(frame, 0).size, &entry) &&
		    elf_is_code(file, entry.start))
			return;
	}
	frame->size = 0;
}

static int compare_rows(const void *a, const void *b)
{
	return COMPARE(((const struct eh_frame_row *)a)->start,
		       ((const struct eh_frame_row *)b)->start);
}

static void build_table(struct eh_frame *frame)
{
	VEC(struct eh_frame_row) rows = {0};
	struct eh_frame_entry entry;
	size_t size;

	for (uint64_t offset = 0; offset < INT32_MAX && (size = entry_at(frame, offset).size);
	     offset += sizeof(uint32_t) + size) {
		if (!read_entry(frame, offset, &entry))
			continue;

		int64_t start = (int64_t)(entry.start - frame->address);

		if (start == (int32_t)start)
			vec_push(&rows, (struct eh_frame_row){(int32_t)start, (int32_t)offset});
	}
	vec_sort(&rows, compare_rows);
	frame->rows = frame->own_rows = rows.items;
	frame->row_count = rows.count;
	frame->table_base = frame->address;
}

static void destroy_frame(void *value)
{
	free(((struct eh_frame *)value)->own_rows);
	free(value);
}

static void *find_frame(struct dso *dso)
{
	const struct elf_file *file = dso->file;
	const struct elf_section *section = elf_section_named(file, ".eh_frame");
	struct eh_frame frame = {.is_64_bit = file->is_64_bit};

	use_header(file, &frame);
	if (section)
		place(&frame, section->address, section->bytes);
	vec_each(segment, &file->segments)
		if (!frame.size && !file->sections.count && segment->type == PT_LOAD)
			search_segment(file, segment, &frame);
	if (!frame.size)
		return NULL;
	if (!frame.rows)
		build_table(&frame);
	return xmemdup(&frame, sizeof(frame));
}

const struct eh_frame *dso_eh_frame(struct dso *dso)
{
	return dso_part(dso, PART_EH_FRAME, find_frame, destroy_frame);
}

bool eh_frame_find(const struct eh_frame *frame, uint64_t address, struct eh_frame_entry *entry)
{
	size_t started =
		count_leading(at, frame ? frame->row_count : 0,
			      frame->table_base + (uint64_t)frame->rows[at].start <= address);

	if (!started)
		return false;

	uint64_t fde = frame->table_base + (uint64_t)frame->rows[started - 1].fde;

	return read_entry(frame, fde - frame->address, entry) && entry->start <= address &&
	       address < entry->end;
}
