#include "symbols/kernel/kallsyms.h"

#include <elf.h>
#include <fcntl.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/privilege.h"
#include "core/base/string_pool.h"
#include "core/base/thread.h"
#include "core/bpf/kernel_lookup.h"
#include "symbols/elf/symbol_index.h"
#include "symbols/elf/symbol_suffix.h"

#define KERNEL_PATH "[kernel.kallsyms]"

/* The list has no sizes, and nothing follows the last function of a module or BPF program. */
#define LARGEST_LOADED_FUNCTION (64 * KIB)

/* Reading the list takes about 60 ms, so it is reread for new code at most this often. */
#define RELOAD_INTERVAL (10 * SECOND)

struct kernel {
	const char *kallsyms;
	bool offline;
	pthread_mutex_t lock;

	int lookup; /* the BPF program, or -1; if open, only the start of the list is read */
	struct string_pool looked_up;
	struct symbol last_looked_up;

	uint64_t loaded_at; /* 0 before the first time */
	struct symbol_index index;
	struct arena raw_names;
	struct string_pool modules;
	uint64_t text, stext, etext; /* the addresses of the symbols of these names */
	struct symbol_tree tree;

	/* From a recording's kernel and module mappings. */
	struct mapping_info recorded;
	bool recorded_from_stext;
	struct symbol_tree recorded_modules;
	uint64_t shift; /* to add to recorded addresses, as KASLR moves the kernel at each boot */
	bool unusable;
};

struct kernel *kernel_create(const char *kallsyms, bool offline)
{
	struct kernel *kernel = xnew(struct kernel);

	kernel->kallsyms = kallsyms;
	kernel->offline = offline;
	kernel->lookup = -1;
	pthread_mutex_init(&kernel->lock, NULL);
	return kernel;
}

void kernel_destroy(struct kernel *kernel)
{
	if (!kernel)
		return;
	close_descriptor(&kernel->lookup);
	string_pool_free(&kernel->looked_up);
	vec_free(&kernel->index.entries);
	arena_free(&kernel->raw_names);
	string_pool_free(&kernel->modules);
	symbol_tree_free(&kernel->tree);
	symbol_tree_free(&kernel->recorded_modules);
	pthread_mutex_destroy(&kernel->lock);
	free(kernel);
}

struct build_id kernel_build_id(void)
{
	autoclose int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	uint8_t notes[4 * KIB];
	ssize_t size = fd < 0 ? 0 : read(fd, notes, sizeof(notes));

	return build_id_from_bytes(
		note_find(reader_over(notes, (size_t)MAX(size, 0)), "GNU", NT_GNU_BUILD_ID));
}

bool is_kernel_mapping(const struct mapping_info *mapping)
{
	return starts_with(mapping->path, KERNEL_PATH) ||
	       (mapping->start > INT64_MAX && !same_text(mapping->path, "[vsyscall]"));
}

/* "/lib/modules/6.1/dm-crypt.ko.xz" becomes "[dm_crypt]", as kallsyms has it. */
static char *module_name(const char *path)
{
	const char *name = path_basename(path);
	char *text =
		*name == '[' ? xstrdup(name) : xasprintf("[%.*s]", (int)strcspn(name, "."), name);

	for (char *dash = text; (dash = strchr(dash, '-'));)
		*dash = '_';
	return text;
}

void kernel_add_mapping(struct kernel *kernel, const struct mapping_info *mapping)
{
	HOLD(&kernel->lock);
	if (starts_with(mapping->path, KERNEL_PATH)) {
		kernel->recorded = *mapping;
		kernel->recorded.path = NULL;
		kernel->recorded_from_stext = ends_with(mapping->path, "_stext");
		return;
	}

	struct arena *arena = &kernel->recorded_modules.arena;
	autofree char *name = module_name(mapping->path);
	struct symbol module = {.module = arena_strdup(arena, name)};

	symbol_tree_insert(&kernel->recorded_modules, mapping->start, mapping->end,
			   arena_copy(arena, &module, sizeof(module)));
}

static bool has_running_id(const struct kernel *kernel)
{
	struct build_id running = kernel_build_id();

	return build_id_matches(&kernel->recorded.build_id, &running);
}

bool kernel_matches_recording(struct kernel *kernel)
{
	HOLD(&kernel->lock);
	return has_running_id(kernel);
}

/* "ffffffff81000000 T name", and for loaded code "\t[module]". */
static void add_line(struct kernel *kernel, char *line)
{
	struct index_entry entry = {0};

	for (; *line > ' '; line++)
		entry.start = entry.start << 4 | (uint64_t)((*line & 15) + (*line > '9' ? 9 : 0));
	if (!entry.start || !line[0] || !line[1] || !strchr("tTwW", line[1]) || !line[2])
		return;

	char *name = line + 3, *module = name + strcspn(name, "\t\n");

	if (*module == '\t') {
		*module++ = 0;
		module[strcspn(module, "\n")] = 0;
		entry.module = (uint16_t)string_pool_id(&kernel->modules, module);
	} else {
		*module = 0;
	}

	/* These mark the padding before each function, and are half of the list. */
	if (starts_with(name, "__pfx_") || starts_with(name, "__cfi_"))
		return;
	if (same_text(name, "_text"))
		kernel->text = entry.start;
	if (same_text(name, "_stext"))
		kernel->stext = entry.start;
	if (same_text(name, "_etext"))
		kernel->etext = entry.start;
	entry.rank = line[1] == 't' ? RANK_LOCAL : RANK_PUBLIC;
	if (ends_with(name, "text") || ends_with(name, "text_start") || ends_with(name, "text_end"))
		entry.rank = RANK_LABEL;
	entry.name = arena_strdup(&kernel->raw_names, name);
	vec_push(&kernel->index.entries, entry);
}

struct error *kernel_addresses_hidden(const char *kallsyms)
{
	long long setting = file_read_number("/proc/sys/kernel/kptr_restrict", 0);
	struct error *error =
		error_new("%s hides its addresses (kptr_restrict is %lld): ", kallsyms, setting);

	if (setting > 1)
		error_append(error, "run 'sudo sysctl kernel.kptr_restrict=1'%s",
			     has_capability(NEEDS_SYSLOG) ? "" : ", and ");
	if (setting <= 1 || !has_capability(NEEDS_SYSLOG))
		error_append(error, "%s", privilege_fix(NEEDS_SYSLOG));
	if (setting <= 1 && geteuid() != 0)
		error_append(
			error,
			", or 'sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1'");
	return error;
}

static void load(struct kernel *kernel, struct notices *notices)
{
	autofclose FILE *list = fopen(kernel->kallsyms, "re");
	autofree char *line = NULL;
	size_t capacity = 0;

	/* If the open fails, the names loaded earlier stay valid, and a live run tries again. */
	kernel->loaded_at = clock_now();
	if (!list) {
		notice_warning(notices, "kernel-symbols-unreadable", kernel->kallsyms,
			       strerror(errno));
		kernel->unusable = kernel->offline;
		return;
	}
	kernel->index.entries.count = 0;
	arena_free(&kernel->raw_names);
	symbol_tree_clear(&kernel->tree);

	/* Hidden addresses read as zero. Otherwise only per-CPU data is at zero. */
	while (getline(&line, &capacity, list) > 0 && !starts_with(line, "0000000000000000 T")) {
		add_line(kernel, line);
		if (kernel->lookup >= 0 && kernel->text && kernel->stext)
			break;
	}
	symbol_index_sort(&kernel->index);
	kernel->unusable = !kernel->index.entries.count;
	if (kernel->unusable)
		notice_from_error(notices, "kernel-addresses-hidden",
				  kernel_addresses_hidden(kernel->kallsyms));
}

static void load_for_recording(struct kernel *kernel, struct notices *notices)
{
	const struct mapping_info *recorded = &kernel->recorded;
	bool same_id = has_running_id(kernel);
	uint64_t anchor = recorded->file_offset ?: recorded->start;

	if (anchor && (same_id || !recorded->build_id.size)) {
		load(kernel, notices);
		kernel->shift =
			(kernel->recorded_from_stext ? kernel->stext : kernel->text) - anchor;

		/* With no build id, accept a kernel whose code has the same start and end. */
		if (kernel->unusable || same_id ||
		    (!kernel->shift && recorded->end == kernel->etext))
			return;
	}
	kernel->unusable = true;
	if (anchor && recorded->build_id.size)
		notice_warning(notices, "kernel-differs");
	else
		notice_warning(notices, "kernel-unidentified");
}

static void prepare(struct kernel *kernel, struct notices *notices)
{
	if (same_text(kernel->kallsyms, KERNEL_SYMBOL_LIST) &&
	    (!kernel->offline || has_running_id(kernel)))
		kernel->lookup = kernel_lookup_open();
	(kernel->offline ? load_for_recording : load)(kernel, notices);
}

/* Nothing is cached, since the addresses of BPF programs are soon reused. */
static const struct symbol *look_up(struct kernel *kernel, uint64_t address)
{
	struct kernel_name found;

	if (!kernel_lookup(kernel->lookup, address, &found))
		return NULL;
	found.name[symbol_base_of(found.name).length] = '\0';
	kernel->last_looked_up = (struct symbol){
		.start = found.start,
		.end = found.end,
		.name = string_pool_intern(&kernel->looked_up, found.name),
		.module = found.module[0] ? string_pool_intern(&kernel->looked_up, found.module)
					  : NULL,
	};
	return &kernel->last_looked_up;
}

static const struct symbol *find(struct kernel *kernel, uint64_t address)
{
	const struct symbol *known = symbol_tree_find(&kernel->tree, address);
	struct index_match match;

	if (kernel->lookup >= 0)
		return look_up(kernel, address);
	if (known || !symbol_index_find(&kernel->index, address, &match))
		return known;

	uint64_t start = match.first->start;
	bool built_in = start >= kernel->stext && start < kernel->etext;

	match.size = built_in ? match.to - start : MIN(match.to - start, LARGEST_LOADED_FUNCTION);
	if (address - start >= match.size || start == kernel->etext)
		return NULL;

	struct symbol *symbol = symbol_from_match(&match, index_match_best(&match)->name, NULL,
						  &kernel->tree.arena);

	if (match.first->module)
		symbol->module = kernel->modules.strings.items[match.first->module - 1];
	symbol_tree_insert(&kernel->tree, symbol->start, symbol->end, symbol);
	return symbol;
}

static const struct symbol *find_live(struct kernel *kernel, uint64_t address,
				      struct notices *notices)
{
	const struct symbol *symbol = find(kernel, address);
	bool may_be_new = kernel->lookup < 0 && (!symbol || same_text(symbol->module, "[bpf]"));

	if (!may_be_new || clock_now() - kernel->loaded_at < RELOAD_INTERVAL)
		return symbol;
	load(kernel, notices);
	return find(kernel, address);
}

/* The addresses of modules and BPF programs are valid only within the same boot. */
static const struct symbol *find_recorded(struct kernel *kernel, uint64_t address,
					  const char *module)
{
	const struct symbol *symbol = find(kernel, address + kernel->shift);

	if (symbol && (module || symbol->module) &&
	    (kernel->shift || !same_text(symbol->module, module)))
		return NULL;
	return symbol;
}

struct symbol kernel_function_at(struct kernel *kernel, uint64_t address, struct notices *notices)
{
	HOLD(&kernel->lock);
	const struct symbol *holder = symbol_tree_find(&kernel->recorded_modules, address);
	const char *module = holder ? holder->module : NULL;
	const struct symbol *found = NULL;

	if (!kernel->loaded_at && !kernel->unusable)
		prepare(kernel, notices);
	if (!kernel->unusable)
		found = kernel->offline ? find_recorded(kernel, address, module)
					: find_live(kernel, address, notices);
	if (!found)
		return (struct symbol){
			.name = module ?: "[kernel]", .module = module, .nameless = true};

	struct symbol symbol = *found;

	symbol.start -= kernel->shift;
	symbol.end -= kernel->shift;
	return symbol;
}
