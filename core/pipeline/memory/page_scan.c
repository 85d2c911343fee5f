#include "core/pipeline/memory/page_scan.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "core/base/clock.h"
#include "core/base/file.h"

/* The bits of an entry. */
#define ENTRY_PRESENT (UINT64_C(1) << 63)
#define ENTRY_FILE (UINT64_C(1) << 61)
#define ENTRY_EXCLUSIVE (UINT64_C(1) << 56)
#define ENTRIES_PER_READ 4096

/* Reading an entry for each page of a larger mapping would take tens of milliseconds. */
#define VAST_MAPPING_PAGES (8 << 20)

/* PAGEMAP_SCAN, from Linux 6.7. It holds the target's mmap lock until it has found so many. */
#define PAGES_PER_QUERY 8192
#define REGIONS_PER_QUERY 256
#define QUERY _IOWR('f', 16, struct pagemap_query)

enum category {
	IS_FILE = 1 << 2,
	IS_PRESENT = 1 << 3,
	IS_ZERO = 1 << 5,
	IS_HUGE = 1 << 6
};

struct pagemap_query {
	uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
	uint64_t inverted, required, any_of, returned;
};

struct pagemap_region {
	uint64_t start, end, categories;
};

struct scanning {
	const struct scan_request *request;
	struct page_scan *scan;
	int pagemap;
	uint64_t page_size;
	page_ranges vast; /* the mappings that are that large, or that allow no access */
};

struct page_scan *page_scan_create(void)
{
	return xmemdup(&(struct page_scan){.references = 1}, sizeof(struct page_scan));
}

static void free_sets(struct page_scan *scan)
{
	vec_free(&scan->resident);
	vec_free(&scan->file);
	vec_free(&scan->shared);
	vec_free(&scan->huge);
	vec_free(&scan->skipped);
	vec_free(&scan->mappings);
	vec_free(&scan->movable);
}

void page_scan_unref(struct page_scan *scan)
{
	if (!scan || --scan->references)
		return;
	free_sets(scan);
	free(scan);
}

/* "start-end rwxp offset major:minor inode   name" */
static void add_mapping(struct scanning *scanning, char *line)
{
	uint64_t start = strtoull(line, &line, 16), end = *line ? strtoull(line + 1, &line, 16) : 0;
	struct page_range range = {start / scanning->page_size, end / scanning->page_size};
	page_ranges *mappings = &scanning->scan->mappings;
	const char *name = strpbrk(line, "/[");

	/* A change during the read can repeat addresses. [vsyscall] is in the kernel's half. */
	range.start = MAX(range.start, mappings->count ? vec_last(mappings).end : 0);
	if (range.start >= range.end || start >> 63)
		return;
	vec_push(mappings, range);
	if (!name || starts_with(name, "[anon:"))
		vec_push(&scanning->scan->movable, range);
	if (range_size(range) > (starts_with(line, " ---") ? ENTRIES_PER_READ : VAST_MAPPING_PAGES))
		ranges_append(&scanning->vast, range);
}

/* Returns 0 or an errno, as do those below. */
static int read_mappings(struct scanning *scanning)
{
	autofree char *text = file_read_text("/proc/%u/maps", scanning->request->tid);

	if (!text)
		return errno;
	scanning->scan->mappings.count = scanning->scan->movable.count = scanning->vast.count = 0;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		add_mapping(scanning, line);
	return scanning->scan->mappings.count ? 0 : ESRCH;
}

static void add_entry(struct page_scan *scan, uint64_t page, uint64_t entry)
{
	struct page_range range = {page, page + 1};

	if (!(entry & ENTRY_PRESENT))
		return;
	if (scan->has_zero_pages)
		ranges_add(&scan->resident, range);
	if (scan->has_zero_pages && entry & ENTRY_FILE)
		ranges_add(&scan->file, range);
	if (!(entry & (ENTRY_FILE | ENTRY_EXCLUSIVE)))
		ranges_add(&scan->shared, range);
}

static int read_entries(struct scanning *scanning, struct page_range range)
{
	uint64_t entries[ENTRIES_PER_READ];

	for (uint64_t page = range.start; page < range.end;) {
		size_t size = MIN(range.end - page, ENTRIES_PER_READ) * sizeof(*entries);
		ssize_t got =
			pread(scanning->pagemap, entries, size, (off_t)(page * sizeof(*entries)));

		if (got <= 0)
			return got ? errno : ESRCH;
		for (size_t i = 0; i < (size_t)got / sizeof(*entries); i++)
			add_entry(scanning->scan, page++, entries[i]);
	}
	return 0;
}

static int read_without_queries(struct scanning *scanning, struct page_range range)
{
	autovec page_ranges vast = ranges_within(&scanning->vast, range);
	autovec page_ranges skipped = ranges_without(&vast, scanning->request->touched);
	autovec page_ranges wanted = ranges_without(&(page_ranges){&range, 1, 1}, &skipped);
	int code = 0;

	if (skipped.count)
		scanning->scan->complete_at =
			MIN(scanning->scan->began, scanning->request->touched_until);
	vec_each(part, &skipped)
		vec_push(&scanning->scan->skipped, *part);
	vec_each(part, &wanted)
		code = code ?: read_entries(scanning, *part);
	return code;
}

static int add_region(struct scanning *scanning, const struct pagemap_region *region)
{
	struct page_scan *scan = scanning->scan;
	struct page_range range = {region->start / scanning->page_size,
				   region->end / scanning->page_size};

	ranges_add(&scan->resident, range);
	if (region->categories & IS_HUGE)
		ranges_add(&scan->huge, range);
	if (region->categories & IS_FILE)
		ranges_add(&scan->file, range);
	return region->categories & IS_FILE || !scan->knows_shared ? 0
								   : read_entries(scanning, range);
}

static int read_range(struct scanning *scanning, struct page_range range)
{
	struct pagemap_region regions[REGIONS_PER_QUERY] = {0};
	struct pagemap_query query = {
		.size = sizeof(query),
		.start = range.start * scanning->page_size,
		.end = range.end * scanning->page_size,
		.regions = (uintptr_t)regions,
		.region_count = ARRAY_SIZE(regions),
		.max_pages = PAGES_PER_QUERY,
		.inverted = IS_ZERO,
		.required = IS_PRESENT | IS_ZERO,
		.returned = IS_FILE | IS_HUGE,
	};
	int code = 0;

	if (scanning->scan->has_zero_pages)
		return read_without_queries(scanning, range);
	for (; !code && query.start < query.end; query.start = query.walk_end) {
		int count = ioctl(scanning->pagemap, QUERY, &query);

		if (count < 0)
			return errno;
		if (query.walk_end <= query.start)
			return ESRCH;
		for (int i = 0; i < count; i++)
			code = code ?: add_region(scanning, &regions[i]);
	}
	return code;
}

static int read_ranges(struct scanning *scanning, const page_ranges *ranges)
{
	int code = 0;

	vec_each(range, ranges)
		code = code ?: read_range(scanning, *range);
	return code;
}

/* The mappings are read twice, so that a block that mremap moves is found exactly once. */
static int read_pages(struct scanning *scanning)
{
	struct page_scan *scan = scanning->scan;
	page_ranges *sets[] = {&scan->resident, &scan->file, &scan->shared, &scan->huge,
			       &scan->skipped};
	int code = read_mappings(scanning);
	autovec page_ranges first =
		ranges_within(&scan->mappings, (struct page_range){0, UINT64_MAX});

	code = code ?: read_ranges(scanning, &first) ?: read_mappings(scanning);

	autovec page_ranges added = ranges_without(&scan->mappings, &first);
	autovec page_ranges removed = ranges_without(&first, &scan->mappings);

	/* A query finds nothing in an address space that has ended, but a read fails. */
	code = code ?: read_ranges(scanning, &added) ?: read_entries(scanning, (struct page_range){0, 1});
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		ranges_sort(sets[i]);
		ranges_remove(sets[i], &removed);
	}
	return code;
}

struct page_scan *page_scan_read(const struct scan_request *request)
{
	struct page_scan *scan = page_scan_create();
	autofree char *path = xasprintf("/proc/%u/pagemap", request->tid);

	scan->began = scan->complete_at = clock_now();

	autoclose int pagemap = open(path, O_RDONLY | O_CLOEXEC);
	struct scanning scanning = {request, scan, pagemap, (uint64_t)getpagesize()};

	scan->error = pagemap < 0 ? errno : 0;
	scan->has_zero_pages =
		ioctl(pagemap, QUERY, &(struct pagemap_query){sizeof(struct pagemap_query)}) < 0;
	scan->knows_shared = request->wants_shared || scan->has_zero_pages;
	scan->error = scan->error ?: read_pages(&scanning);
	if (scan->error == ENOENT)
		scan->error = ESRCH;
	if (scan->error)
		free_sets(scan);
	vec_free(&scanning.vast);
	scan->ended = clock_now();
	return scan;
}
