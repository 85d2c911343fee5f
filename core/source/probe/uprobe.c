#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>

#include "core/base/linkage.h"
#include "core/base/map.h"
#include "core/base/privilege.h"
#include "core/source/perf_event/attr.h"
#include "core/source/probe/entry.h"
#include "core/source/probe/probe.h"
#include "core/source/probe/returns.h"
#include "core/source/probe/symbol_search.h"
#include "symbols/elf_names.h"

/* Each is a descriptor for each CPU, and each of those is slow to close. */
#define FUNCTIONS_MAX 16

/* The kernel's internal ENOTSUPP, which no user header defines. */
#define KERNEL_ENOTSUPP 524

/*
 * Only a probe for all tasks sees a new thread from its start. But it traps every process that runs
 * the code, so a probe in a system library is limited to the target's tasks.
 */
static enum part_reach choose_reach(struct event_resolver *resolver,
				    const struct symbol_place *place)
{
	const struct dso_identity *file = dso_identity(place->dso);
	bool is_shared = dso_is_library(place->dso) &&
			 (starts_with(file->path, "/usr/") || starts_with(file->path, "/lib"));

	if (!is_shared)
		return REACH_MACHINE;
	if (resolver->context.command || resolver->context.pid_count)
		notice_warning(resolver->notices, "probe-attaches-late", file->name);
	return REACH_EACH_TASK;
}

/*
 * An IFUNC, such as memcpy, only selects a version for the processor. If we have the same library
 * loaded, dlsym returns that version. No other file's code is ever run.
 */
static struct error *follow_ifunc(const struct event_resolver *resolver, const char *name,
				  struct symbol_place *place)
{
	void *library =
		is_statically_linked() ? NULL : dlopen(place->path, RTLD_LAZY | RTLD_NOLOAD);
	void *chosen = library ? dlsym(library, name) : NULL;
	struct link_map *own = NULL;
	Dl_info home;
	bool is_in_library = chosen && dlinfo(library, RTLD_DI_LINKMAP, &own) == 0 &&
			     dladdr(chosen, &home) && same_text(home.dli_fname, own->l_name);

	if (library)
		dlclose(library);
	if (!is_in_library)
		return error_new(
			"the symbol only chooses among versions of the function: probe the "
			"one that a CPU profile shows, such as __memmove_avx_unaligned_erms");
	place->symbol = (struct found_symbol){SYMBOL_FUNCTION, (uintptr_t)chosen - own->l_addr};
	notice_info(resolver->notices, "probe-follows-ifunc", name);
	return NULL;
}

/*
 * The kernel checks the instruction only once a process maps it, and reports no error if that
 * happens after the open. So map it, and try the probe on this process.
 */
static bool kernel_refuses_instruction(const char *path, const struct perf_event_attr *attr)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t page = (size_t)getpagesize();
	void *code = mmap(NULL, page, PROT_READ, MAP_PRIVATE, fd,
			  (off_t)(attr->probe_offset & ~(page - 1)));

	if (code == MAP_FAILED)
		return false;

	int refusal = attr_try_here(attr, -1);

	munmap(code, page);
	return refusal == KERNEL_ENOTSUPP || refusal == EOPNOTSUPP || refusal == ENOEXEC;
}

static struct error *make_entry(struct event_resolver *resolver, const struct symbol_place *place,
				uint64_t offset, struct event_part *entry)
{
	const struct pmu *pmu = pmu_find(&resolver->pmus, "uprobe");

	if (!pmu)
		return error_new("this kernel has no uprobes (CONFIG_UPROBE_EVENTS)");

	/* The kernel resolves the path at each open, when the process may have exited. */
	int fd = open(place->path, O_PATH | O_CLOEXEC);

	if (fd < 0 && (errno == EPERM || errno == EACCES))
		return error_privilege(NEEDS_SYS_ADMIN, "uprobes need root");
	if (fd < 0)
		return error_errno(errno, "cannot open %s", dso_identity(place->dso)->path);
	vec_push(&resolver->descriptors, fd);

	autofree char *path = xasprintf("/proc/self/fd/%d", fd);

	*entry = (struct event_part){
		.attr = {.type = pmu->type,
			 .uprobe_path = (uintptr_t)arena_strdup(&resolver->arena, path),
			 .probe_offset = offset},
		.reach = choose_reach(resolver, place),
	};
	if (kernel_refuses_instruction(path, &entry->attr))
		return error_new("the kernel cannot probe its first instruction, as with an atomic "
				 "one: probe its caller");
	return NULL;
}

static struct error *add_returns(struct event_resolver *resolver, const struct symbol_place *place,
				 struct event_part part, struct event *event)
{
	cleanup(return_plan_free) struct return_plan plan = {0};

	TRY(return_plan_make(place->dso, &place->symbol, part.attr.probe_offset, &plan));
	if (plan.ends_early)
		notice_warning(resolver->notices, "tail-calls-not-timed", event->name);
	if (plan.may_miss)
		notice_warning(resolver->notices, "jumps-not-timed", event->name);
	part.kind = SAMPLE_RETURNING;
	part.no_stack = true;
	vec_each(offset, &plan.offsets) {
		part.attr.probe_offset = *offset;
		vec_push(&event->parts, part);
	}
	return NULL;
}

static bool is_shared(const struct symbol_place *place)
{
	const struct symbol *symbol = dso_function_at(place->dso, place->symbol.address);

	return symbol && symbol->sharing;
}

static struct error *probe_place(struct event_resolver *resolver, const char *name,
				 struct symbol_place *place, struct event *event)
{
	bool is_timed = event->role == ROLE_CALL_TIME;
	struct entry_plan plan;
	struct event_part entry;

	if (place->symbol.kind == SYMBOL_IFUNC)
		TRY(follow_ifunc(resolver, name, place));
	TRY(entry_plan_make(place->dso, &place->symbol, &plan));
	if (plan.is_in_loop && is_timed)
		return error_new("the function loops back to its first instruction, so its calls "
				 "cannot be told from loop iterations: time its caller");
	if (plan.is_in_loop)
		notice_warning(resolver->notices, "probe-in-loop", event->name);
	if (is_shared(place))
		notice_warning(resolver->notices, "probe-in-shared-code", event->name);
	TRY(make_entry(resolver, place, plan.offset, &entry));
	vec_push(&event->parts, entry);
	return is_timed ? add_returns(resolver, place, entry, event) : NULL;
}

typedef VEC(struct symbol_place *) place_list;

/* A probe is on a file, so one is enough for all the processes that map it. */
static void list_distinct(struct symbol_search *search, place_list *distinct)
{
	cleanup(map_free) struct map seen = {0};

	vec_each(place, &search->places) {
		uint64_t key = hash_combine(place->file, place->symbol.address);

		if (!map_get(&seen, key))
			vec_push(distinct, place);
		map_put(&seen, key, true);
	}
}

/* A definition that cannot be probed is left out with a notice, unless that would leave none. */
static struct error *probe_places(struct event_resolver *resolver, const char *name,
				  const place_list *places, struct event *event)
{
	for (size_t i = 0; i < places->count; i++) {
		size_t parts = event->parts.count;
		struct error *error = probe_place(resolver, name, places->items[i], event);

		if (error && !parts && i + 1 == places->count)
			return error;
		if (error) {
			event->parts.count = parts;
			notice_warning(resolver->notices, "probe-left-out", event->name,
				       dso_identity(places->items[i]->dso)->name, error->message);
		}
		error_destroy(error);
	}
	return NULL;
}

struct error *probe_calls(struct event_resolver *resolver, const char *where, struct event *event)
{
	cleanup(symbol_search_free) struct symbol_search search = {0};
	autovec place_list places = {0};
	size_t duplicates = 0;

	TRY(symbol_search_run(&resolver->context, where, &search));
	list_distinct(&search, &places);
	vec_each(place, &places)
		duplicates += (*place)->is_duplicate_name;
	if (duplicates >= FUNCTIONS_MAX)
		return error_new("over %d functions have that name: choose with DSO:FUNCTION, or a "
				 "mangled name from nm",
				 FUNCTIONS_MAX);
	TRY(probe_places(resolver, search.symbol, &places, event));
	if (duplicates)
		notice_info(resolver->notices, "several-functions-probed", event->name,
			    places.count);
	return NULL;
}
