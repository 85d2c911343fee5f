#include "symbols/dwarf/dwarf_scopes.h"

#include <dwarf.h>

#include "core/base/hash.h"
#include "core/base/search.h"
#include "symbols/dwarf/dwarf_files.h"

#define DEEPEST_NAME 32
#define SCOPES_COMPARED_MAX 65536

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

/* Returns the position plus one of the innermost scope around this one that is not a block. */
static uint32_t named_outer(const struct dwarf_scopes *scopes, const struct dwarf_scope *scope)
{
	uint32_t at = scope->outer;

	while (at && dwarf_tag(&scopes->list.items[at - 1].die) == DW_TAG_lexical_block)
		at = scopes->list.items[at - 1].outer;
	return at;
}

static uint64_t source_position(Dwarf_Die *die)
{
	return pair_key((uint32_t)die_number(die, DW_AT_decl_line),
			(uint32_t)die_number(die, DW_AT_decl_column));
}

/* Counts from 1, in the order of the source. Unlike a line, that survives most edits. */
static unsigned unnamed_type_number(const struct dwarf_scopes *scopes, struct dwarf_scope *type)
{
	struct dwarf_scope *all = scopes->list.items;
	uint32_t outer = named_outer(scopes, type);
	size_t end = MIN(scopes->list.count, outer + SCOPES_COMPARED_MAX);
	uint64_t position = source_position(&type->die);
	uint64_t file = die_number(&type->die, DW_AT_decl_file);

	type->number = 1;
	for (struct dwarf_scope *other = all + outer; other < all + end; other++) {
		if (outer && (uintptr_t)other->die.addr > all[outer - 1].last_function)
			break;
		if (dwarf_tag(&other->die) == dwarf_tag(&type->die) &&
		    !dwarf_hasattr(&other->die, DW_AT_name) &&
		    named_outer(scopes, other) == outer &&
		    die_number(&other->die, DW_AT_decl_file) == file)
			type->number += (COMPARE(source_position(&other->die), position)
						 ?: COMPARE(other, type)) < 0;
	}
	return type->number;
}

/* Returns NULL for a scope that is not part of a name, such as a block. The caller frees it. */
static char *scope_name(const struct dwarf_scopes *scopes, struct dwarf_scope *scope,
			const char *inner)
{
	int tag = dwarf_tag(&scope->die);
	const char *name = dwarf_diename(&scope->die);

	if (tag == DW_TAG_lexical_block || (tag == DW_TAG_module && !scopes->is_fortran) ||
	    (tag == DW_TAG_subprogram && scopes->is_ada))
		return NULL;
	if (name)
		return xstrdup(name);
	if (tag == DW_TAG_namespace)
		return xstrdup("(anonymous namespace)");

	const char *kind = starts_with(inner, "operator()") ? "lambda" : "unnamed type";
	unsigned number = scope->number ?: unnamed_type_number(scopes, scope);

	return number > 1 ? xasprintf("{%s#%u}", kind, number) : xasprintf("{%s}", kind);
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
	uint32_t at = scope_around(scopes, (uintptr_t)declaration->addr);

	for (int depth = 0; at && depth < DEEPEST_NAME; depth++) {
		struct dwarf_scope *scope = &scopes->list.items[at - 1];
		autofree char *outer = scope_name(scopes, scope, name);
		autofree char *longer = outer ? xasprintf("%s::%s", outer, name) : NULL;

		name = longer ? arena_strdup(arena, longer) : name;
		at = scope_outside(scopes, scope);
	}
	return name;
}
