#include "symbols/elf_view.h"

#include <gelf.h>
#include <pthread.h>
#include <sys/mman.h>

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
	struct buffer names;
	Elf *elf;
};

static void set_version(void)
{
	elf_version(EV_CURRENT);
}

static void start_libelf(void)
{
	static pthread_once_t started = PTHREAD_ONCE_INIT;

	pthread_once(&started, set_version);
}

Elf *elf_handle_create(const struct elf_file *file)
{
	start_libelf();
	return elf_memory((char *)file->image.data, file->image.size);
}

/* libelf wants a descriptor for a new file, though nothing will be written. */
static Elf *empty_handle(void)
{
	autoclose int fd = memfd_create("elf view", MFD_CLOEXEC);

	start_libelf();

	Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);

	elf_cntl(elf, ELF_C_FDDONE);
	return elf;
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

static bool append_section(Elf *elf, const struct view_section *section, uint32_t type)
{
	Elf_Scn *created = elf_newscn(elf);
	Elf_Data *data = created ? elf_newdata(created) : NULL;
	GElf_Shdr header = {
		.sh_name = (uint32_t)section->name,
		.sh_type = type,
		.sh_size = section->bytes.size,
	};

	if (!data)
		return false;
	data->d_buf = (void *)section->bytes.data;
	data->d_size = section->bytes.size;
	return gelf_update_shdr(created, &header);
}

Elf *elf_view_finish(struct elf_view *view)
{
	unsigned char class = view->file->is_64_bit ? ELFCLASS64 : ELFCLASS32;
	struct view_section names = {.bytes = {(uint8_t *)view->names.data, view->names.size}};
	GElf_Ehdr header = {
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, class, ELFDATA2LSB, EV_CURRENT},
		.e_type = view->file->type,
		.e_machine = view->file->machine,
		.e_version = EV_CURRENT,
		.e_shstrndx = 1,
	};

	view->elf = empty_handle();
	if (!view->elf || !gelf_newehdr(view->elf, class) ||
	    !gelf_update_ehdr(view->elf, &header) || !append_section(view->elf, &names, SHT_STRTAB))
		return NULL;
	vec_each(section, &view->sections)
		if (!append_section(view->elf, section, SHT_PROGBITS))
			return NULL;
	return view->elf;
}

size_t elf_view_memory(const struct elf_view *view)
{
	size_t bytes = 0;

	vec_each(section, &view->sections)
		if (section->bytes.heap)
			bytes += section->bytes.size;
	return bytes;
}
