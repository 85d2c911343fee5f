#include "symbols/elf/symbol_index.h"

#include "core/base/search.h"
#include "symbols/elf/elf_symbols.h"

/* How many entries back to search for a function that contains smaller ones. */
#define NESTED_MAX 64

/* A linker that merges identical code can give one address thousands of names. */
#define ALIASES_MAX 32

#define DIGIT_BITS 11
#define RADIX (1 << DIGIT_BITS)

static void sort_by_digit(const struct index_entry *from, size_t count, unsigned shift,
			  struct index_entry *to)
{
	size_t places[RADIX + 1] = {0};

	for (size_t i = 0; i < count; i++)
		places[(from[i].start >> shift) % RADIX + 1]++;
	for (size_t digit = 1; digit < RADIX; digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].start >> shift) % RADIX]++] = from[i];
}

/* A radix sort: with qsort, sorting takes most of the time of a large library's first lookup. */
void symbol_index_sort(struct symbol_index *index)
{
	size_t count = index->entries.count;
	struct index_entry *entries = index->entries.items;
	uint64_t differing = 0;
	bool sorted = true;

	for (size_t i = 1; i < count; i++) {
		differing |= entries[i - 1].start ^ entries[i].start;
		sorted &= entries[i - 1].start <= entries[i].start;
	}
	if (sorted)
		return;

	struct index_entry *spare = xreallocarray(NULL, count, sizeof(*spare));

	for (unsigned shift = 0; shift < 64 && differing >> shift; shift += DIGIT_BITS) {
		struct index_entry *result = spare;

		sort_by_digit(entries, count, shift, result);
		spare = entries;
		entries = result;
	}
	free(spare);
	index->entries.items = entries;
	index->entries.capacity = count;
}

/* Sets the match to the group of entries that ends just before `end`. */
static void take_group(const struct symbol_index *index, size_t end, struct index_match *match)
{
	const struct index_entry *entries = index->entries.items;
	size_t first = end;

	match->size = 0;
	while (first && entries[first - 1].start == entries[end - 1].start) {
		first--;
		match->size = MAX(match->size, entries[first].size);
	}
	match->first = entries + first;
	match->count = end - first;
}

bool symbol_index_find(const struct symbol_index *index, uint64_t address,
		       struct index_match *match)
{
	size_t after =
		count_leading(at, index->entries.count, index->entries.items[at].start <= address);

	*match = (struct index_match){
		.to = after < index->entries.count ? index->entries.items[after].start : UINT64_MAX,
	};
	if (!after)
		return false;
	for (size_t end = after; end && after - end < NESTED_MAX; end -= match->count) {
		take_group(index, end, match);

		uint64_t start = match->first->start;

		if (address - start < match->size) {
			match->from = MAX(match->from, start);
			match->to = MIN(match->to, start + match->size);
			return true;
		}
		match->from = MAX(match->from, start + match->size);
	}
	take_group(index, after, match);
	return match->size == 0;
}

struct index_match symbol_index_group(const struct symbol_index *index,
				      const struct index_entry *entry)
{
	const struct index_entry *entries = index->entries.items;
	struct index_match group = {entry};
	size_t end = (size_t)(entry - entries);

	if (end == index->entries.count)
		return group;
	while (end < index->entries.count && entries[end].start == entry->start)
		end++;
	take_group(index, end, &group);
	return group;
}

enum symbol_rank index_entry_rank(const struct index_entry *entry)
{
	const char *version = strchr(entry->name, '@');

	return entry->rank == RANK_PUBLIC && version && version[1] != '@' ? RANK_OLD_VERSION
									  : entry->rank;
}

/* Lower is better. A short public name is the familiar one; a long local one is most specific. */
static uint64_t name_penalty(const struct index_entry *entry)
{
	uint64_t rank = index_entry_rank(entry),
		 length = MIN(symbol_name_length(entry->name), UINT16_MAX);
	uint64_t underscores = MIN(strspn(entry->name, "_"), UINT8_MAX);
	uint64_t internal = starts_with(entry->name, "__GI_") || strstr(entry->name, ".localalias");

	return rank << 32 | internal << 24 | underscores << 16 |
	       (rank == RANK_LOCAL ? UINT16_MAX - length : length);
}

static bool has_line(const char *lines, const char *line)
{
	size_t length = strlen(line);

	for (const char *at = lines; *at; at = strchr(at, '\n') + 1)
		if (strncmp(at, line, length) == 0 && at[length] == '\n')
			return true;
	return false;
}

static const char *list_aliases(const struct index_match *match, const char *shown,
				struct ada_units *ada, struct arena *arena)
{
	autobuffer struct buffer lines = {0}, alias = {0};

	for (size_t i = 0; i < MIN(match->count, ALIASES_MAX); i++) {
		const char *name = demangle_function(match->first[i].name, ada, NAME_SHORT, &alias);

		if (*name && !same_text(name, shown) && !has_line(buffer_text(&lines), name))
			buffer_printf(&lines, "%s\n", name);
	}
	return lines.size ? arena_strndup(arena, lines.data, lines.size - 1) : NULL;
}

const struct index_entry *index_match_best(const struct index_match *match)
{
	const struct index_entry *best = match->first;

	for (const struct index_entry *entry = best + 1; entry < match->first + match->count;
	     entry++)
		if ((COMPARE(name_penalty(entry), name_penalty(best))
			     ?: strcmp(entry->name, best->name)) < 0)
			best = entry;
	return best;
}

struct symbol *symbol_from_match(const struct index_match *match, const char *shown,
				 struct ada_units *ada, struct arena *arena)
{
	struct symbol *symbol = arena_alloc(arena, sizeof(*symbol));
	autobuffer struct buffer text = {0};

	symbol->start = match->first->start;
	symbol->end = symbol->start + match->size;
	symbol->name = arena_strdup(arena, demangle_function(shown, ada, NAME_SHORT, &text));
	if (!same_text(demangle_function(shown, ada, NAME_FULL, &text), symbol->name))
		symbol->signature = arena_strdup(arena, text.data);
	if (match->count > 1 || shown != match->first->name)
		symbol->aliases = list_aliases(match, symbol->name, ada, arena);
	return symbol;
}
