#include "unwind/rules/code_sources.h"

#include "core/base/hash.h"
#include "symbols/dso/dso_private.h"
#include "symbols/jit/jit.h"

#define CODE_PAGE 4096
#define PAGES_MAX 256

/* A page is read with this much of each neighbour, for the instructions that cross its ends. */
#define MARGIN 48

struct code_page {
	uint64_t reading;
	uint64_t start; /* of `bytes` */
	size_t size;
	uint8_t bytes[MARGIN + CODE_PAGE + MARGIN];
};

static struct code code_within(const struct code *whole, uint64_t address)
{
	uint64_t skipped = address - whole->address;

	if (skipped >= whole->after)
		return (struct code){0};
	return (struct code){whole->at + skipped, skipped, whole->after - skipped, address};
}

static struct code read_file(struct code_source *source, uint64_t address)
{
	struct dso_code *self = container_of(source, struct dso_code, source);
	const struct elf_file *file = self->dso->file;

	if (address - self->last.address >= self->last.after && file &&
	    elf_is_code(file, address)) {
		const struct elf_segment *segment = elf_segment_at(file, address);
		struct reader bytes = elf_segment_bytes(file, segment);

		self->last = (struct code){bytes.data, 0, bytes.size, segment->address};
	}
	return code_within(&self->last, address);
}

struct dso_code code_of_file(struct dso *dso)
{
	return (struct dso_code){{read_file}, dso};
}

static struct code read_function(struct code_source *source, uint64_t address)
{
	return code_within(&container_of(source, struct dso_code, source)->last, address);
}

struct dso_code code_of_function(struct dso *dso, uint64_t start, uint64_t end)
{
	struct dso_code file = code_of_file(dso);
	struct code code = read_file(&file.source, start);

	return (struct dso_code){
		{read_function}, dso, {code.at, 0, MIN(code.after, end - start), start}};
}

void code_pages_free(struct code_pages *pages)
{
	map_each(slot, &pages->by_address)
		free(slot->pointer);
	map_free(&pages->by_address);
}

static bool is_generated(const struct dso_code *self, uint64_t address)
{
	const struct mapping *mapping = address_map_find(self->map, address);

	return mapping && dso_identity(mapping->dso)->kind == DSO_JIT;
}

static void add_to_version(struct code_version *version, uint64_t address,
			   const struct code_page *page)
{
	for (int i = 0; i < CODE_SOURCE_PAGES; i++) {
		if (!version->pages[i]) {
			version->pages[i] = address;
			version->hash = hash_bytes(version->hash, page->bytes, page->size);
			return;
		}
	}
}

static const struct code_page *read_page(struct dso_code *self, uint64_t address)
{
	struct code_page *page = map_get_pointer(&self->pages->by_address, address);

	if (page && page->reading == self->pages->reading)
		return page;
	if (!is_generated(self, address) ||
	    (!page && self->pages->by_address.count >= 2 * PAGES_MAX))
		return NULL;
	if (!page) {
		page = xnew(struct code_page);
		map_put_pointer(&self->pages->by_address, address, page);
	}

	uint64_t start = is_generated(self, address - MARGIN) ? address - MARGIN : address;
	ssize_t size = jit_read_code(self->dso->jit, start, page->bytes,
				     address - start + CODE_PAGE + MARGIN);

	if (size > 0) {
		page->start = start;
		page->size = (size_t)size;
	}
	page->reading = self->pages->reading;
	if (page->size)
		add_to_version(&self->version, address, page);
	return page;
}

static struct code read_jit(struct code_source *source, uint64_t address)
{
	const struct code_page *page = read_page(container_of(source, struct dso_code, source),
						 address - address % CODE_PAGE);

	return page ? code_within(&(struct code){page->bytes, 0, page->size, page->start}, address)
		    : (struct code){0};
}

struct dso_code code_of_jit(struct dso *dso, struct address_map *map, struct code_pages *pages)
{
	if (pages->by_address.count >= PAGES_MAX)
		code_pages_free(pages);
	pages->reading++;
	return (struct dso_code){{read_jit}, dso, .map = map, .pages = pages};
}

bool code_has_changed(struct dso_code *code, const struct code_version *version)
{
	for (int i = 0; i < CODE_SOURCE_PAGES && version->pages[i]; i++)
		if (!read_jit(&code->source, version->pages[i]).at)
			return false;
	return code->version.hash != version->hash;
}
