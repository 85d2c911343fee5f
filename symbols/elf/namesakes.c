#include "symbols/elf/namesakes.h"

#include <ctype.h>

#include "symbols/elf/demangle.h"
#include "symbols/elf/symbol_suffix.h"

/* Some of the work is quadratic in the number of symbols with one base name. */
#define PEERS_MAX 1024
#define SUFFIXES_MAX 8
#define PARTS_COMPARED 8

#define PART (SUFFIX_FRAGMENT | SUFFIX_CLONE)

/* The symbols with one base name, in the order of the table. */
typedef VEC(const struct namesake *) peer_list;

/* What link-time optimizers and BOLT give as the source file. */
static const char *const made_up_files[] = {"", "<artificial>", "ld-temp.o", "bolt-pseudo.o", NULL};

static uint64_t key_of(const char *symbol)
{
	return hash_bytes(0, symbol, symbol_base_of(symbol).length);
}

static void add_symbol(struct namesakes *namesakes, const struct elf_symbol *symbol,
		       const char *file, uint32_t unit)
{
	struct symbol_base base = symbol_base_of(symbol->name);
	uint64_t key = hash_bytes(0, symbol->name, base.length);

	/* Linkers make hidden symbols local, and list them after any file. */
	bool is_global = symbol->binding != STB_LOCAL || symbol->hidden;
	bool has_file = unit && (!is_global || (symbol->binding == STB_LOCAL && base.suffixes));

	vec_push(&namesakes->symbols, (struct namesake){
					      .name = symbol->name,
					      .address = symbol->address,
					      .file = has_file ? file : "",
					      .unit = has_file ? unit : 0,
					      .previous = (uint32_t)map_get(&namesakes->last, key),
					      .suffixes = (uint8_t)base.suffixes,
					      .is_global = is_global && !base.suffixes,
					      .is_function = symbol->type == STT_FUNC,
					      .is_ifunc = symbol->type == STT_GNU_IFUNC,
				      });
	map_put(&namesakes->last, key, namesakes->symbols.count);
}

static bool may_be_code(const struct elf_symbol *symbol)
{
	return symbol->defined && symbol->type != STT_OBJECT && symbol->type != STT_TLS &&
	       !symbol_is_too_long(symbol->name);
}

/* Most global symbols have no part and no static namesake, and need not be kept. */
static void find_wanted(const struct elf_symbols *symbols, struct map *wanted)
{
	for (size_t i = 0; i < symbols->count; i++) {
		struct elf_symbol symbol = elf_symbol_at(symbols, i);

		if (symbol.type != STT_FILE && may_be_code(&symbol) &&
		    (symbol.binding == STB_LOCAL || symbol.type == STT_GNU_IFUNC ||
		     strchr(symbol.name, '.')))
			map_put(wanted, key_of(symbol.name), true);
	}
}

static void add_table(struct namesakes *namesakes, const struct elf_symbols *symbols,
		      const struct map *wanted)
{
	const char *file = "";
	uint32_t unit = 0;

	for (size_t i = 0; i < symbols->count; i++) {
		struct elf_symbol symbol = elf_symbol_at(symbols, i);

		if (symbol.type == STT_FILE) {
			file = symbol_is_too_long(symbol.name) ? "" : path_basename(symbol.name);
			unit = is_any_of(file, made_up_files) ? 0 : (uint32_t)i + 1;
		} else if (may_be_code(&symbol) && map_get(wanted, key_of(symbol.name))) {
			add_symbol(namesakes, &symbol, file, unit);
		}
	}
}

static bool is_repeated_in_unit(const struct namesakes *namesakes, const struct namesake *symbol)
{
	const struct namesake *peer = symbol;

	for (int i = 0; i < PARTS_COMPARED && peer->previous; i++) {
		peer = &namesakes->symbols.items[peer->previous - 1];
		if (peer->unit == symbol->unit && peer->address != symbol->address &&
		    same_text(peer->name, symbol->name))
			return true;
	}
	return false;
}

/*
 * lld, mold and gold list an object that names no source file, as those of a stripped archive do,
 * under the file before it. One file cannot have a function twice, so that gives it away.
 */
static void forget_false_files(struct namesakes *namesakes)
{
	cleanup(map_free) struct map mixed = {0};

	vec_each(symbol, &namesakes->symbols)
		if (symbol->unit && symbol->is_function && is_repeated_in_unit(namesakes, symbol))
			map_put(&mixed, symbol->unit, true);
	vec_each(symbol, &namesakes->symbols)
		if (symbol->unit && map_get(&mixed, symbol->unit))
			symbol->file = "";
}

static void load(struct namesakes *namesakes)
{
	cleanup(map_free) struct map wanted = {0};

	find_wanted(&namesakes->symtab, &wanted);
	find_wanted(&namesakes->dynsym, &wanted);
	add_table(namesakes, &namesakes->symtab, &wanted);
	add_table(namesakes, &namesakes->dynsym, &wanted);
	forget_false_files(namesakes);
	namesakes->loaded = true;
}

void namesakes_free(struct namesakes *namesakes)
{
	vec_free(&namesakes->symbols);
	map_free(&namesakes->last);
}

static void list_peers(struct namesakes *namesakes, const char *base, size_t length,
		       peer_list *peers)
{
	if (!namesakes->loaded)
		load(namesakes);

	uint32_t at = (uint32_t)map_get(&namesakes->last, hash_bytes(0, base, length));

	for (; at && peers->count < PEERS_MAX; at = vec_last(peers)->previous)
		vec_push(peers, &namesakes->symbols.items[at - 1]);
	for (size_t i = 0; i < peers->count / 2; i++) {
		const struct namesake *early = peers->items[peers->count - 1 - i];

		peers->items[peers->count - 1 - i] = peers->items[i];
		peers->items[i] = early;
	}
}

/* Lists the symbol's peers too. */
static const struct namesake *find_symbol(struct namesakes *namesakes, const char *symbol,
					  uint64_t address, peer_list *peers)
{
	list_peers(namesakes, symbol, symbol_base_of(symbol).length, peers);
	vec_each(peer, peers)
		if ((*peer)->address == address && same_text((*peer)->name, symbol))
			return *peer;
	return NULL;
}

/* Lower is more likely: the part's own file, then a global, then the nearest in the table. */
static uint64_t distance(const struct namesake *part, const struct namesake *peer)
{
	uint64_t scope = peer->unit == part->unit && !peer->is_global ? 0 : !peer->unit ? 1 : 2;

	return scope << 32 | (uint64_t)labs(peer - part);
}

/* The symbol that has the first `length` bytes of the part's name. */
static const struct namesake *find_parent(const peer_list *peers, const struct namesake *part,
					  size_t length, bool in_any_file)
{
	const struct namesake *best = NULL;

	vec_each(each, peers) {
		const struct namesake *peer = *each;

		if ((in_any_file || !peer->unit || peer->unit == part->unit) &&
		    strncmp(peer->name, part->name, length) == 0 &&
		    strchr("@", peer->name[length]) &&
		    (!best || distance(part, peer) < distance(part, best)))
			best = peer;
	}
	return best;
}

/* The compiler may keep only a function's clones. The file's first then stands for them all. */
static const struct namesake *first_in_file(const peer_list *peers, const struct namesake *part)
{
	const struct namesake *first = NULL;

	/* One symbol twice is two functions, even where the table does not name their files. */
	vec_each(peer, peers)
		if ((*peer)->unit == part->unit && (*peer)->address != part->address &&
		    same_text((*peer)->name, part->name))
			return part;
	vec_each(peer, peers) {
		if ((*peer)->unit == part->unit && !((*peer)->suffixes & PART))
			return *peer;
		if ((*peer)->unit == part->unit && !((*peer)->suffixes & SUFFIX_FRAGMENT))
			first = first ?: *peer;
	}
	return first ?: part;
}

static const struct namesake *owner_of(const peer_list *peers, const struct namesake *symbol)
{
	size_t length = symbol_name_length(symbol->name);

	for (int i = 0; i < SUFFIXES_MAX && symbol->suffixes & PART; i++) {
		unsigned kind = symbol_remove_suffix(symbol->name, &length);

		/* A fragment always has its function, wherever a linker or BOLT has listed that. */
		if (kind)
			symbol = find_parent(peers, symbol, length, kind == SUFFIX_FRAGMENT)
					 ?: symbol;
	}
	return symbol->suffixes & PART ? first_in_file(peers, symbol) : symbol;
}

uint64_t namesakes_owner(struct namesakes *namesakes, const char *symbol, uint64_t address)
{
	autovec peer_list peers = {0};
	const struct namesake *part = symbol_base_of(symbol).suffixes & PART
					      ? find_symbol(namesakes, symbol, address, &peers)
					      : NULL;

	return part ? owner_of(&peers, part)->address : address;
}

/* Other mangled names are unique in a program, however many files have a local copy. */
static bool may_be_static(const char *symbol)
{
	if (!is_mangled(symbol) || strstr(symbol, "_GLOBAL__N_") || strstr(symbol, "$_"))
		return !strstr(symbol, "$u");
	if (!starts_with(symbol, "_Z"))
		return false;

	/* An "L" comes before a static function's own name, after those of its namespaces. */
	const char *at = symbol + strspn(symbol, "_ZN");

	while (isdigit((unsigned char)*at)) {
		char *name;
		size_t length = strtoul(at, &name, 10);

		at = name + strnlen(name, length);
	}
	return *at == 'L';
}

void namesakes_label(struct namesakes *namesakes, const char *symbol, uint64_t address,
		     struct buffer *label)
{
	autovec peer_list peers = {0};
	cleanup(map_free) struct map counted = {0};
	const struct namesake *own =
		may_be_static(symbol) ? find_symbol(namesakes, symbol, address, &peers) : NULL;
	bool has_namesake = false;

	if (!own || own->is_global)
		return;
	vec_each(each, &peers) {
		const struct namesake *peer = *each;
		bool is_earlier =
			(peer < own || peer->is_global) && same_text(peer->file, own->file);

		if (peer->address == address || (has_namesake && !is_earlier) ||
		    owner_of(&peers, peer) != peer)
			continue;
		has_namesake = true;
		if (is_earlier)
			map_put(&counted, peer->address, true);
	}
	if (has_namesake)
		buffer_add_text(label, own->file);
	if (counted.count)
		buffer_printf(label, "%s#%zu", *own->file ? " " : "", counted.count + 1);
}

const char *namesakes_dispatcher(struct namesakes *namesakes, const char *symbol)
{
	autovec peer_list peers = {0};

	if (memchr(symbol, '.', symbol_base_of(symbol).length))
		list_peers(namesakes, symbol, strcspn(symbol, "."), &peers);
	vec_each(peer, &peers)
		if ((*peer)->is_ifunc)
			return (*peer)->name;
	return NULL;
}
