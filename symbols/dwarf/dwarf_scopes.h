/*
 * The namespaces and classes around a unit's functions. gcc gives no linkage name to a C++ function
 * that is private to its file, so only these tell one run() or operator() from another.
 */
#pragma once

#include <elfutils/libdw.h>

#include "core/base/arena.h"
#include "core/base/vec.h"

struct dwarf_scope {
	Dwarf_Die die;
	uintptr_t last_function; /* the address of its entry; 0 if there is none */
	uint32_t outer;		 /* a position plus one, or 0 */
};

/* Zero is empty. It is filled by one walk over the unit, in the order of its entries. */
struct dwarf_scopes {
	VEC(struct dwarf_scope) list;
	uint32_t open; /* a position plus one, or 0 */
};

void dwarf_scopes_enter(struct dwarf_scopes *scopes, const Dwarf_Die *scope);
void dwarf_scopes_add_function(struct dwarf_scopes *scopes, const Dwarf_Die *function);
void dwarf_scopes_leave(struct dwarf_scopes *scopes);

/* `name` as a demangler would give it, in `arena`; or `name` itself, if it is in no such scope. */
const char *dwarf_scopes_qualify(const struct dwarf_scopes *scopes, Dwarf_Die *declaration,
				 const char *name, struct arena *arena);
