#include "symbols/elf/elf_file.h"

#define DYNAMIC_ENTRIES_MAX 4096

struct header_table {
	uint64_t offset;
	uint16_t entry_size, count;
};

static struct reader table_entry(const struct elf_file *file, const struct header_table *table,
				 size_t position)
{
	struct reader rest = reader_from(image_reader(&file->image), table->offset);

	reader_skip(&rest, position * table->entry_size);
	return reader_part(&rest, table->entry_size);
}

static bool read_segment(struct elf_file *file, struct reader header)
{
	struct elf_segment segment = {.type = reader_u32(&header)};
	bool wide = file->is_64_bit;

	if (wide)
		segment.flags = reader_u32(&header);
	segment.offset = reader_word(&header, wide);
	segment.address = reader_word(&header, wide);
	reader_word(&header, wide); /* the physical address */
	segment.file_size = reader_word(&header, wide);
	segment.memory_size = reader_word(&header, wide);
	if (!wide)
		segment.flags = reader_u32(&header);
	if (!header.failed)
		vec_push(&file->segments, segment);
	return !header.failed;
}

static bool read_section(const struct elf_file *file, struct reader header, struct reader names,
			 struct elf_section *section)
{
	struct reader name = reader_from(names, reader_u32(&header));
	bool wide = file->is_64_bit;

	*section = (struct elf_section){.name = reader_string(&name), .type = reader_u32(&header)};
	section->flags = reader_word(&header, wide);
	section->address = reader_word(&header, wide);

	struct reader rest = reader_from(image_reader(&file->image), reader_word(&header, wide));

	section->size = reader_word(&header, wide);
	section->link = reader_u32(&header);
	reader_u32(&header);	    /* the extra information */
	reader_word(&header, wide); /* the alignment */
	section->entry_size = reader_word(&header, wide);
	if (section->type != SHT_NOBITS && section->type != SHT_NULL && section->size)
		section->bytes = reader_part(&rest, section->size);
	return !header.failed && !section->bytes.failed;
}

static void read_sections(struct elf_file *file, const struct header_table *table, size_t names_at)
{
	struct elf_section names, section;

	if (!table->offset || !table->count)
		return;
	if (!read_section(file, table_entry(file, table, names_at), (struct reader){0}, &names) ||
	    names.type != SHT_STRTAB) {
		file->damaged = true;
		return;
	}
	for (size_t i = 0; i < table->count; i++) {
		if (!read_section(file, table_entry(file, table, i), names.bytes, &section))
			file->damaged = true;
		vec_push(&file->sections, section);
	}
}

static bool read_headers(struct elf_file *file)
{
	struct reader header = image_reader(&file->image);
	const uint8_t *ident = reader_bytes(&header, EI_NIDENT);
	struct header_table segments, sections;

	if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0 || ident[EI_DATA] != ELFDATA2LSB)
		return false;
	file->is_64_bit = ident[EI_CLASS] == ELFCLASS64;
	file->type = reader_u16(&header);
	file->machine = reader_u16(&header);
	reader_u32(&header); /* the version */
	file->entry = reader_word(&header, file->is_64_bit);
	segments.offset = reader_word(&header, file->is_64_bit);
	sections.offset = reader_word(&header, file->is_64_bit);
	reader_skip(&header, 6); /* the flags, and this header's size */
	segments.entry_size = reader_u16(&header);
	segments.count = reader_u16(&header);
	sections.entry_size = reader_u16(&header);
	sections.count = reader_u16(&header);

	uint16_t names_at = reader_u16(&header);

	for (size_t i = 0; i < segments.count && !file->damaged; i++)
		file->damaged = !read_segment(file, table_entry(file, &segments, i));
	read_sections(file, &sections, names_at);
	return !header.failed;
}

static size_t head_size(const struct elf_file *file)
{
	return MIN(file->image.size, sizeof(file->head));
}

bool elf_file_changed(const struct elf_file *file)
{
	return (file->image.size && memcmp(file->image.data, file->head, head_size(file)) != 0) ||
	       image_truncated(&file->image);
}

struct error *elf_file_create(struct image *image, const char *path, struct elf_file **file)
{
	autoelf struct elf_file *created = xnew(struct elf_file);

	created->image = *image;
	created->path = xstrdup(path);
	*image = (struct image){0};
	if (!read_headers(created))
		return error_new("%s is not an ELF file", path);
	memcpy(created->head, created->image.data, head_size(created));
	created->build_id = build_id_from_bytes(elf_note(created, "GNU", NT_GNU_BUILD_ID));
	*file = take(created);
	return NULL;
}

struct error *elf_file_map(int fd, const char *path, struct elf_file **file)
{
	struct image image;
	struct stat status;

	if (fstat(fd, &status) < 0)
		return error_errno(errno, "cannot read %s", path);
	TRY(error_context(image_map(fd, (size_t)status.st_size, &image), "%s", path));
	TRY(elf_file_create(&image, path, file));
	(*file)->status = status;
	return NULL;
}

struct error *elf_file_open(struct process_fs *fs, const char *path, enum open_rule rule,
			    struct elf_file **file)
{
	autoclose int fd = -1;
	struct stat status;

	TRY(process_fs_open(fs, path, rule, &status, &fd));
	return elf_file_map(fd, path, file);
}

void elf_file_close(struct elf_file *file)
{
	image_free(&file->image);
	vec_free(&file->sections);
}

static bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

bool elf_file_reopen(struct elf_file *closed, struct elf_file *opened)
{
	const struct stat *old = &closed->status, *new = &opened->status;

	/* A program can set the time of modification, but not that of the last change. */
	if (old->st_size != new->st_size || old->st_uid != new->st_uid ||
	    !same_time(old->st_mtim, new->st_mtim) ||
	    memcmp(closed->head, opened->head, sizeof(closed->head)) != 0 ||
	    !(closed->build_id.size ? build_id_matches(&closed->build_id, &opened->build_id)
				    : same_time(old->st_ctim, new->st_ctim)))
		return false;
	closed->image = opened->image;
	closed->sections = opened->sections;
	opened->image = (struct image){0};
	opened->sections = (typeof(opened->sections)){0};
	return true;
}

void elf_file_destroy(struct elf_file *file)
{
	if (!file)
		return;
	elf_file_close(file);
	vec_free(&file->segments);
	free(file->path);
	free(file);
}

const struct elf_section *elf_section_named(const struct elf_file *file, const char *name)
{
	if (file)
		vec_each(section, &file->sections)
			if (section->bytes.size && same_text(section->name, name))
				return section;
	return NULL;
}

const struct elf_section *elf_section_of_type(const struct elf_file *file, uint32_t type)
{
	if (file)
		vec_each(section, &file->sections)
			if (section->bytes.size && section->type == type)
				return section;
	return NULL;
}

const struct elf_section *elf_debug_section(const struct elf_file *file, const char *name)
{
	autofree char *plain = xasprintf(".debug_%s", name);
	autofree char *packed = xasprintf(".zdebug_%s", name);

	return elf_section_named(file, plain) ?: elf_section_named(file, packed);
}

const struct elf_section *elf_code_section_at(const struct elf_file *file, uint64_t address)
{
	vec_each(section, &file->sections)
		if ((section->flags & SHF_EXECINSTR) && address - section->address < section->size)
			return section;
	return NULL;
}

const struct elf_segment *elf_segment_of_type(const struct elf_file *file, uint32_t type)
{
	vec_each(segment, &file->segments)
		if (segment->type == type)
			return segment;
	return NULL;
}

const struct elf_segment *elf_segment_at(const struct elf_file *file, uint64_t address)
{
	vec_each(segment, &file->segments)
		if (segment->type == PT_LOAD && address - segment->address < segment->memory_size)
			return segment;
	return NULL;
}

bool elf_is_code(const struct elf_file *file, uint64_t address)
{
	const struct elf_segment *segment = elf_segment_at(file, address);

	return segment && (segment->flags & PF_X);
}

struct reader elf_segment_bytes(const struct elf_file *file, const struct elf_segment *segment)
{
	if (!segment)
		return (struct reader){0};

	struct reader rest = reader_from(image_reader(&file->image), segment->offset);

	return reader_part(&rest, MIN(segment->file_size, rest.size));
}

struct reader elf_bytes_at(const struct elf_file *file, uint64_t address)
{
	const struct elf_segment *segment = elf_segment_at(file, address);

	return reader_from(elf_segment_bytes(file, segment),
			   segment ? address - segment->address : 0);
}

struct reader elf_note(const struct elf_file *file, const char *owner, uint32_t type)
{
	struct reader found = {0};

	/* Sections come first, as a debug file's segments describe another file. */
	vec_each(section, &file->sections)
		if (!found.size && section->type == SHT_NOTE)
			found = note_find(section->bytes, owner, type);
	vec_each(segment, &file->segments)
		if (!found.size && segment->type == PT_NOTE)
			found = note_find(elf_segment_bytes(file, segment), owner, type);
	return found;
}

uint64_t elf_dynamic(const struct elf_file *file, uint64_t tag)
{
	struct reader entries = elf_segment_bytes(file, elf_segment_of_type(file, PT_DYNAMIC));

	for (size_t i = 0; i < DYNAMIC_ENTRIES_MAX; i++) {
		uint64_t found = reader_word(&entries, file->is_64_bit);
		uint64_t value = reader_word(&entries, file->is_64_bit);

		if (found == DT_NULL)
			break;
		if (found == tag)
			return value;
	}
	return 0;
}
