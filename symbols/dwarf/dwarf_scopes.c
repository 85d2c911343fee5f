#include "symbols/dwarf/dwarf_scopes.h"

#include <dwarf.h>

#include "core/base/search.h"

#define DEEPEST_NAME 32

void dwarf_scopes_enter(struct dwarf_scopes *scopes, const Dwarf_Die *scope)
{
	vec_push(&scopes->list, (struct dwarf_scope){*scope, .outer = scopes->open});
	scopes->open = (uint32_t)scopes->list.count;
}

void dwarf_scopes_add_function(struct dwarf_scopes *scopes, const Dwarf_Die *function)
{
	for (uint32_t at = scopes->open; at; at = scopes->list.items[at - 1].outer)
		scopes->list.items[at - 1].last_function = (uintptr_t)function->addr;
}

void dwarf_scopes_leave(struct dwarf_scopes *scopes)
{
	const struct dwarf_scope *scope = &scopes->list.items[scopes->open - 1];

	scopes->open = scope->outer;
	scopes->list.count -= !scope->last_function;
}

/* Returns NULL for a scope that is not part of a name, such as a block. */
static const char *scope_name(Dwarf_Die die, const char *inner)
{
	int tag = dwarf_tag(&die);
	const char *name = dwarf_diename(&die);

	if (tag == DW_TAG_lexical_block || tag == DW_TAG_module)
		return NULL;
	if (name)
		return name;
	if (tag == DW_TAG_namespace)
		return "(anonymous namespace)";
	return starts_with(inner, "operator()") ? "{lambda}" : "{unnamed type}";
}

/* Returns the position plus one of the innermost scope around the entry, or 0. */
static uint32_t scope_around(const struct dwarf_scopes *scopes, uintptr_t entry)
{
	const struct dwarf_scope *all = scopes->list.items;
	uint32_t place = (uint32_t)count_leading(at, scopes->list.count,
						 (uintptr_t)all[at].die.addr < entry);

	while (place && all[place - 1].last_function < entry)
		place = all[place - 1].outer;
	return place;
}

/* A method is defined outside its class, and points to where it was declared. */
static uint32_t scope_outside(const struct dwarf_scopes *scopes, const struct dwarf_scope *scope)
{
	Dwarf_Die die = scope->die;
	Dwarf_Attribute link;

	if (dwarf_attr_integrate(&die, DW_AT_specification, &link) &&
	    dwarf_formref_die(&link, &die))
		return scope_around(scopes, (uintptr_t)die.addr);
	return scope->outer;
}

const char *dwarf_scopes_qualify(const struct dwarf_scopes *scopes, Dwarf_Die *declaration,
				 const char *name, struct arena *arena)
{
	/* An external function that is not mangled is extern "C". */
	if (dwarf_hasattr(declaration, DW_AT_external))
		return name;

	uint32_t at = scope_around(scopes, (uintptr_t)declaration->addr);

	for (int depth = 0; at && depth < DEEPEST_NAME; depth++) {
		const struct dwarf_scope *scope = &scopes->list.items[at - 1];
		const char *outer = scope_name(scope->die, name);
		autofree char *longer = outer ? xasprintf("%s::%s", outer, name) : NULL;

		name = longer ? arena_strdup(arena, longer) : name;
		at = scope_outside(scopes, scope);
	}
	return name;
}
