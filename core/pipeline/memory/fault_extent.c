#include "core/pipeline/memory/fault_extent.h"

#include <glob.h>

#include "core/base/file.h"

#define FAULT_AROUND_BYTES (64 * KIB) /* the default; only root can read the setting */

/* Threads may fault on one huge page together, so this part of it may have faults of its own. */
#define OTHER_FAULTS_FRACTION 16

/* Each file is in a folder "hugepages-64kB". */
static void add_sizes(struct page_sizes *sizes, const char *pattern, const char *if_unused)
{
	glob_t found = {0};

	if (glob(pattern, 0, NULL, &found) != 0)
		found.gl_pathc = 0;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		autofree char *text = file_read_text("%s", found.gl_pathv[i]);
		uint64_t kibibytes = strtoull(strchr(found.gl_pathv[i], '-') + 1, NULL, 10);

		if (text && !same_text(text, if_unused) && !strstr(text, "[never]"))
			sizes->large |= kibibytes * KIB / sizes->bytes;
	}
	globfree(&found);
}

struct page_sizes page_sizes_read(void)
{
	uint64_t bytes = (uint64_t)getpagesize(), table = bytes / sizeof(uint64_t);
	struct page_sizes sizes = {bytes, table, table, MAX(FAULT_AROUND_BYTES / bytes, 1)};

	add_sizes(&sizes, "/sys/kernel/mm/transparent_hugepage/hugepages-*/enabled", "");
	add_sizes(&sizes, "/sys/kernel/mm/hugepages/hugepages-*/nr_hugepages", "0\n");
	return sizes;
}

/* As in the kernel's do_fault_around. */
static struct page_range file_extent(const struct page_sizes *sizes, struct page_range mapping,
				     uint64_t page)
{
	uint64_t start = MAX(range_block(page, sizes->fault_around).start, mapping.start);
	uint64_t end = MIN(range_block(page, sizes->table).end, mapping.end);

	return (struct page_range){start, MIN(start + sizes->fault_around, end)};
}

struct page_range fault_extent(const struct page_sizes *sizes, const struct page_scan *scan,
			       const struct page_owners *unexplained, uint64_t page)
{
	const struct page_range *mapping = ranges_find(&scan->mappings, page);
	const struct page_range *run = ranges_find(&scan->resident, page);

	if (!mapping || !run)
		return range_block(page, 1);
	for (uint64_t left = sizes->large; left;) {
		uint64_t size = UINT64_C(1) << (63 - __builtin_clzll(left));
		struct page_range block = range_block(page, size);

		left -= size;
		if (block.start < MAX(run->start, mapping->start) ||
		    block.end > MIN(run->end, mapping->end) ||
		    (size >= sizes->table && !scan->has_zero_pages &&
		     !ranges_find(&scan->huge, page)))
			continue;
		if (page_owners_count(unexplained, block) + 1 >=
		    size - size / OTHER_FAULTS_FRACTION)
			return block;
	}
	return ranges_find(&scan->file, page) ? file_extent(sizes, *mapping, page)
					      : range_block(page, 1);
}
