/*
 * The namespaces and classes around a unit's functions. gcc emits no linkage name for a C++
 * function with internal linkage, so only these distinguish one run() or operator() from another.
 */
#pragma once

#include <elfutils/libdw.h>

#include "core/base/arena.h"
#include "core/base/vec.h"

struct dwarf_scope {
	Dwarf_Die die;
	uintptr_t last_function; /* the address of its entry; 0 if there is none */
	uint32_t outer;		 /* a position plus one, or 0 */
	uint32_t number;	 /* of a lambda among those of its function; 0 until it is needed */
};

/* A zeroed struct is empty. One walk over the unit fills it, in the order of its entries. */
struct dwarf_scopes {
	VEC(struct dwarf_scope) list;
	uint32_t open;	 /* a position plus one, or 0 */
	bool is_fortran; /* its modules are part of a name, unlike clang's */
	bool is_ada;	 /* its names have their scopes already */
};

void dwarf_scopes_enter(struct dwarf_scopes *scopes, const Dwarf_Die *scope);
void dwarf_scopes_add_function(struct dwarf_scopes *scopes, const Dwarf_Die *function);
void dwarf_scopes_leave(struct dwarf_scopes *scopes);

/* Returns `name` with its scopes, as a demangler prints it, in `arena`; or else `name` itself. */
const char *dwarf_scopes_qualify(const struct dwarf_scopes *scopes, Dwarf_Die *declaration,
				 const char *name, struct arena *arena);
