#include "symbols/unsized_symbols.h"

#include "core/base/search.h"
#include "symbols/code/code_extent.h"
#include "symbols/dso/eh_frame.h"

#define LABELS_MAX 4096

/* A group is the entries at one address. One with a count of 0 is beyond the index. */
struct extent_search {
	const struct elf_file *file;
	const struct eh_frame *frame;
	const struct symbol_index *index;
	bool complete;
	uint64_t address, section_start, section_end;
	struct map called;
	bool has_called;
};

static const struct map *called_addresses(struct extent_search *search)
{
	if (!search->has_called)
		code_find_called(search->file, search->address, &search->called);
	search->has_called = true;
	return &search->called;
}

static struct index_match group_after(const struct extent_search *search, struct index_match group)
{
	return symbol_index_group(search->index, group.first + group.count);
}

static uint64_t start_of(struct index_match group)
{
	return group.count ? group.first->start : UINT64_MAX;
}

/* Whether nothing marks it as a function: no type, no size and no use outside its file. */
static bool is_label(struct index_match group)
{
	for (size_t i = 0; i < group.count; i++)
		if (group.first[i].rank != RANK_LABEL || !group.first[i].is_private)
			return false;
	return group.count && !group.size;
}

/* nasm and yasm name a local label after the last other label: "f.loop". */
static bool is_named_after(struct index_match label, struct index_match before)
{
	const char *name = label.first->name;
	size_t length = strcspn(name, ".");

	for (size_t i = 0; name[length] && i < before.count; i++)
		if (strncmp(before.first[i].name, name, length) == 0 &&
		    strchr(".", before.first[i].name[length]))
			return true;
	return false;
}

static uint64_t next_unwind_entry(const struct eh_frame *frame, uint64_t address)
{
	size_t started =
		count_leading(at, frame ? frame->row_count : 0,
			      frame->table_base + (uint64_t)frame->rows[at].start <= address);

	return frame && started < frame->row_count
		       ? frame->table_base + (uint64_t)frame->rows[started].start
		       : UINT64_MAX;
}

/* Returns the function's end, and sets `next` to the first group that is not one of its labels. */
static uint64_t function_end(struct extent_search *search, struct index_match function,
			     struct index_match *next)
{
	uint64_t start = start_of(function), reach = 0;
	struct eh_frame_entry entry;
	bool has_entry = eh_frame_find(search->frame, start, &entry);
	uint64_t limit = has_entry ? entry.end
				   : CLAMP(next_unwind_entry(search->frame, start), start,
					   search->section_end);
	struct index_match before = function;

	*next = group_after(search, function);
	for (int i = 0; i < LABELS_MAX && is_label(*next) && start_of(*next) < limit; i++) {
		if (!is_named_after(*next, before)) {
			struct code_bounds bounds = {start, limit, called_addresses(search)};

			reach = reach ?: has_entry ? limit : code_reach(search->file, &bounds);
			if (start_of(*next) >= reach || map_get(bounds.called, start_of(*next)))
				break;
		}
		before = *next;
		*next = group_after(search, before);
	}
	limit = MIN(limit, start_of(*next));
	if (has_entry || search->complete)
		return limit;
	return code_certain_end(search->file,
				&(struct code_bounds){start, limit, called_addresses(search)});
}

/* Goes back over labels, to a group that must start a function. */
static struct index_match earlier_function(struct extent_search *search, struct index_match group)
{
	const struct index_entry *entries = search->index->entries.items;

	for (int i = 0; i < LABELS_MAX && is_label(group) && group.first > entries; i++) {
		struct index_match before = symbol_index_group(search->index, group.first - 1);

		if (start_of(before) < search->section_start ||
		    search->address - start_of(before) > CODE_EXTENT_MAX)
			break;
		if (search->address - start_of(before) < before.size)
			return before;
		if (before.size) {
			while (start_of(group) - start_of(before) < before.size)
				group = group_after(search, group);
			break;
		}
		if (!is_named_after(group, before) &&
		    map_get(called_addresses(search), start_of(group)))
			break;
		group = before;
	}
	return group;
}

void find_unsized_function(struct dso *dso, const struct symbol_index *index, bool complete,
			   struct index_match *match)
{
	uint64_t address = match->first->start, end;
	const struct elf_section *section = elf_code_section_at(dso->file, address);
	struct extent_search search = {
		.file = dso->file,
		.frame = dso_eh_frame(dso),
		.index = index,
		.complete = complete && section,
		.address = address,
		.section_start = section ? section->address : address,
		.section_end = section ? section->address + section->size : UINT64_MAX,
	};
	struct index_match function, next = earlier_function(&search, *match);

	do {
		function = next;
		end = function.size ? start_of(function) + function.size
				    : function_end(&search, function, &next);
	} while (!function.size && next.count && start_of(next) <= address);
	match->first = function.first;
	match->count = function.count;
	match->size = end - start_of(function);
	map_free(&search.called);
}
