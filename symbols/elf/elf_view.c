#include "symbols/elf/elf_view.h"

#include <gelf.h>

#include "core/base/text.h"

#define COMPRESS_ZSTD 2	      /* ELFCOMPRESS_ZSTD, which older C libraries lack */
#define ZDEBUG_HEADER_SIZE 12 /* "ZLIB", and the size */

struct view_section {
	size_t name; /* an offset in `names` */
	struct image bytes;
};

struct elf_view {
	const struct elf_file *file;
	VEC(struct view_section) sections;
	struct buffer names, headers;
	Elf *elf;
};

/* libelf requires this before any other call. It runs before main, so it cannot race with one. */
__attribute__((constructor)) static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

struct elf_view *elf_view_create(const struct elf_file *file)
{
	struct elf_view *view = xnew(struct elf_view);

	view->file = file;
	buffer_add_byte(&view->names, 0);
	return view;
}

void elf_view_destroy(struct elf_view *view)
{
	if (!view)
		return;
	elf_end(view->elf);
	vec_each(section, &view->sections)
		image_free(&section->bytes);
	vec_free(&view->sections);
	buffer_free(&view->names);
	buffer_free(&view->headers);
	free(view);
}

static void add_image(struct elf_view *view, const char *name, struct image bytes)
{
	vec_push(&view->sections, (struct view_section){view->names.size, bytes});
	buffer_add(&view->names, name, strlen(name) + 1);
}

void elf_view_add(struct elf_view *view, const char *name, struct reader bytes)
{
	if (bytes.size)
		add_image(view, name, (struct image){.data = bytes.data, .size = bytes.size});
}

struct error *elf_view_add_debug(struct elf_view *view, const char *name,
				 const atomic_bool *abandon)
{
	const struct elf_section *section = elf_debug_section(view->file, name);
	autofree char *full_name = xasprintf(".debug_%s", name);
	enum compression kind = COMPRESSION_ZLIB;
	struct image unpacked;

	if (!section)
		return NULL;

	struct reader bytes = section->bytes;

	if (section->flags & SHF_COMPRESSED) {
		if (reader_u32(&bytes) == COMPRESS_ZSTD)
			kind = COMPRESSION_ZSTD;
		reader_seek(&bytes,
			    view->file->is_64_bit ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr));
	} else if (starts_with(section->name, ".zdebug")) {
		reader_seek(&bytes, ZDEBUG_HEADER_SIZE);
	} else {
		elf_view_add(view, full_name, bytes);
		return NULL;
	}
	TRY(error_context(decompress(kind, bytes, abandon, &unpacked), "%s", full_name));
	add_image(view, full_name, unpacked);
	image_release_pages(&view->file->image);
	return NULL;
}

struct reader elf_view_bytes(const struct elf_view *view, const char *name)
{
	vec_each(section, &view->sections)
		if (same_text(view->names.data + section->name, name))
			return image_reader(&section->bytes);
	return (struct reader){0};
}

#define NAMES_SECTION 1
#define FIRST_SECTION 2

/* A file whose sections are all empty but for their names. DWARF has its own address sizes. */
static void write_headers(struct elf_view *view)
{
	size_t count = FIRST_SECTION + view->sections.count;
	Elf64_Ehdr header = {
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			    EV_CURRENT},
		.e_type = view->file->type,
		.e_machine = view->file->machine,
		.e_version = EV_CURRENT,
		.e_ehsize = sizeof(header),
		.e_shoff = sizeof(header),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = (uint16_t)count,
		.e_shstrndx = NAMES_SECTION,
	};
	Elf64_Shdr first[FIRST_SECTION] = {
		[NAMES_SECTION] = {.sh_type = SHT_STRTAB,
				   .sh_offset = sizeof(header) + count * sizeof(Elf64_Shdr),
				   .sh_size = view->names.size},
	};

	buffer_add(&view->headers, &header, sizeof(header));
	buffer_add(&view->headers, first, sizeof(first));
	vec_each(section, &view->sections) {
		Elf64_Shdr empty = {.sh_name = (uint32_t)section->name, .sh_type = SHT_PROGBITS};

		buffer_add(&view->headers, &empty, sizeof(empty));
	}
	buffer_add(&view->headers, view->names.data, view->names.size);
}

static bool point_at(Elf_Data *data, const struct image *bytes)
{
	if (data) {
		data->d_buf = (void *)bytes->data;
		data->d_size = bytes->size;
	}
	return data;
}

Elf *elf_view_finish(struct elf_view *view)
{
	write_headers(view);
	view->elf = elf_memory(view->headers.data, view->headers.size);

	/* Older versions of libdw read a section's data, and newer ones its raw data. */
	for (size_t i = 0; i < view->sections.count; i++) {
		Elf_Scn *section = elf_getscn(view->elf, FIRST_SECTION + i);
		const struct image *bytes = &view->sections.items[i].bytes;

		if (!point_at(elf_getdata(section, NULL), bytes) ||
		    !point_at(elf_rawdata(section, NULL), bytes))
			return NULL;
	}
	return view->elf;
}
