/*
 * An ELF file's headers, checked against its size. Unlike a libelf handle it is immutable, so every
 * thread can read it. Little-endian files of either class.
 */
#pragma once

#include <elf.h>

#include "core/base/vec.h"
#include "symbols/files/build_id.h"
#include "symbols/files/image.h"
#include "symbols/files/process_fs.h"

struct elf_segment {
	uint32_t type, flags;
	uint64_t offset, address, file_size, memory_size;
};

struct elf_section {
	const char *name;
	uint32_t type, link;
	uint64_t flags, address, size, entry_size;
	struct reader bytes; /* as they are in the file; empty if it has none */
};

struct elf_file {
	struct image image;
	char *path;
	struct stat status;
	bool is_64_bit;
	bool damaged; /* some header points outside the file */
	uint16_t type, machine;
	uint64_t entry;
	uint8_t head[KIB]; /* copied at open, to detect changes; has the layout and the build id */
	struct build_id build_id;
	VEC(struct elf_segment) segments;
	VEC(struct elf_section) sections;
};

/* Takes ownership of the image, even on failure. */
must_check struct error *elf_file_create(struct image *image, const char *path,
					 struct elf_file **file);

/* Maps an open file, and keeps no descriptor. */
must_check struct error *elf_file_map(int fd, const char *path, struct elf_file **file);
must_check struct error *elf_file_open(struct process_fs *fs, const char *path, enum open_rule rule,
				       struct elf_file **file);
void elf_file_destroy(struct elf_file *file);

/* Unmaps the file. It then has no bytes and no sections, and its other fields stay as they are. */
void elf_file_close(struct elf_file *file);

/*
 * If `opened` is the file that `closed` was, and has not changed, this moves its bytes and sections
 * to `closed`. The inode is not compared, since a new file may have been given the same one.
 */
bool elf_file_reopen(struct elf_file *closed, struct elf_file *opened);

static inline void elf_file_cleanup(struct elf_file **file)
{
	elf_file_destroy(*file);
}

#define autoelf cleanup(elf_file_cleanup)

/* Whether the file has been truncated or overwritten in place, which changes the mapped bytes. */
bool elf_file_changed(const struct elf_file *file);

/* NULL unless the section is there and has bytes. `file` may be NULL. */
const struct elf_section *elf_section_named(const struct elf_file *file, const char *name);
const struct elf_section *elf_section_of_type(const struct elf_file *file, uint32_t type);

/* As elf_section_named, for ".debug_NAME" or its old compressed form, ".zdebug_NAME". */
const struct elf_section *elf_debug_section(const struct elf_file *file, const char *name);

/* The section of code that holds the address, or NULL. */
const struct elf_section *elf_code_section_at(const struct elf_file *file, uint64_t address);

const struct elf_segment *elf_segment_of_type(const struct elf_file *file, uint32_t type);

/* The loaded segment that holds the address, or NULL. */
const struct elf_segment *elf_segment_at(const struct elf_file *file, uint64_t address);
bool elf_is_code(const struct elf_file *file, uint64_t address);

struct reader elf_segment_bytes(const struct elf_file *file, const struct elf_segment *segment);

/* Returns the bytes from the address to the end of its segment; empty if there are none. */
struct reader elf_bytes_at(const struct elf_file *file, uint64_t address);

/* The contents of a note; empty if there is none. */
struct reader elf_note(const struct elf_file *file, const char *owner, uint32_t type);

/* The value of an entry of the dynamic segment, or 0. */
uint64_t elf_dynamic(const struct elf_file *file, uint64_t tag);

static inline uint64_t reader_word(struct reader *reader, bool is_64_bit)
{
	return is_64_bit ? reader_u64(reader) : reader_u32(reader);
}

/* A reader that starts `offset` bytes into another's data. */
static inline struct reader reader_from(struct reader reader, uint64_t offset)
{
	reader_seek(&reader, offset);
	return reader_part(&reader, reader_left(&reader));
}
