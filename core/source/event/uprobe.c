#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>

#include "core/source/event/probe.h"
#include "core/source/event/returns.h"
#include "core/source/event/symbol.h"

/*
 * Only a probe for all tasks sees a new thread from its start. But that one traps every process
 * that runs the code, so in a library, which others share, it is kept to the target's tasks.
 */
static enum part_reach choose_reach(struct event_resolver *resolver,
				    const struct symbol_place *place)
{
	const struct dso_identity *file = dso_identity(place->dso);
	bool is_shared = strstr(file->name, ".so") &&
			 (starts_with(file->path, "/usr/") || starts_with(file->path, "/lib"));

	if (!is_shared)
		return REACH_MACHINE;
	if (resolver->context.command || resolver->context.pid_count)
		notice(resolver->notices,
		       "a probe in %s joins each new thread a moment after it starts, and may miss "
		       "its first calls; -a misses none, but slows every process that has the "
		       "library",
		       file->name);
	return REACH_EACH_TASK;
}

/*
 * Such a symbol, as memcpy is, only chooses a version for the processor. If we have the same
 * library loaded, it has chosen the same for us; no other file's code is ever run.
 */
static struct error *follow_ifunc(const struct event_resolver *resolver, const char *name,
				  struct symbol_place *place)
{
	void *library = dlopen(place->path, RTLD_LAZY | RTLD_NOLOAD);
	void *chosen = library ? dlsym(library, name) : NULL;
	struct link_map *own = NULL, *home = NULL;
	Dl_info unused;

	if (chosen && dlinfo(library, RTLD_DI_LINKMAP, &own) == 0)
		dladdr1(chosen, &unused, (void **)&home, RTLD_DL_LINKMAP);
	if (library)
		dlclose(library);
	if (!home || home != own)
		return error_new(
			"the symbol only chooses among versions of the function: probe the "
			"one that a CPU profile shows, such as __memmove_avx_unaligned_erms");
	place->symbol = (struct found_symbol){SYMBOL_FUNCTION, (uintptr_t)chosen - own->l_addr};
	notice(resolver->notices,
	       "%s: probing the version for this processor, which related functions may share",
	       name);
	return NULL;
}

static struct error *make_entry(struct event_resolver *resolver, const struct symbol_place *place,
				struct event_part *entry)
{
	const struct pmu *pmu = pmu_find(&resolver->pmus, "uprobe");
	uint64_t offset;

	if (!pmu)
		return error_new("this kernel has no uprobes (CONFIG_UPROBE_EVENTS)");
	if (place->symbol.kind != SYMBOL_FUNCTION ||
	    !dso_address_to_offset(place->dso, place->symbol.address, &offset))
		return error_usage("that is a variable, not a function: watch it with mem:");

	/* The kernel looks the path up at each open, by when the process may be gone. */
	int fd = open(place->path, O_PATH | O_CLOEXEC);

	if (fd < 0 && (errno == EPERM || errno == EACCES))
		return error_new("uprobes need root: run stacktop with sudo");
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
	return NULL;
}

static struct error *add_returns(struct event_resolver *resolver, const struct symbol_place *place,
				 struct event_part part, struct event *event)
{
	cleanup(return_plan_free) struct return_plan plan = {0};

	TRY(return_plan_make(place->dso, &place->symbol, &plan));
	if (plan.ends_early)
		notice(resolver->notices,
		       "%s: some tail calls cannot be followed, as into another library, so the "
		       "time in them is left out",
		       event->name);
	if (plan.may_miss)
		notice(resolver->notices,
		       "%s: a call that leaves by a computed or conditional jump is not timed, and "
		       "may be charged with later events; a switch statement is harmless",
		       event->name);
	part.kind = PART_RETURNS;
	part.no_stack = true;
	vec_each(offset, &plan.offsets) {
		part.attr.probe_offset = *offset;
		vec_push(&event->parts, part);
	}
	return NULL;
}

static bool is_first_in_its_file(const struct symbol_search *search,
				 const struct symbol_place *place)
{
	for (const struct symbol_place *other = search->places.items; other < place; other++)
		if (other->dso == place->dso)
			return false;
	return true;
}

struct error *probe_calls(struct event_resolver *resolver, const char *where, struct event *event)
{
	cleanup(symbol_search_free) struct symbol_search search = {0};
	struct event_part entry;

	TRY(symbol_search_run(&resolver->context, where, &search));
	vec_each(place, &search.places) {
		if (!is_first_in_its_file(&search, place))
			continue;
		if (place->symbol.kind == SYMBOL_IFUNC)
			TRY(follow_ifunc(resolver, search.symbol, place));
		TRY(make_entry(resolver, place, &entry));
		vec_push(&event->parts, entry);
		if (event->role == ROLE_CALL_TIME)
			TRY(add_returns(resolver, place, entry, event));
	}
	return NULL;
}

struct error *probe_around(struct event_resolver *resolver, const char *where, struct event *event)
{
	event->role = ROLE_CALL_TIME;
	event->unit = UNIT_WAIT_TIME;
	return probe_calls(resolver, where, event);
}
