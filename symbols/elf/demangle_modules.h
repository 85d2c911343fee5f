/* Demangles OCaml and Fortran names. libiberty has neither. */
#pragma once

#include "core/base/text.h"

/* "camlStdlib__List__map_12", or since OCaml 5.1 "camlStdlib__List.map_12": Stdlib.List.map_12 */
bool is_ocaml_symbol(const char *symbol);
void demangle_ocaml(const char *symbol, struct buffer *name);

/* gfortran's "__physics_MOD_step": physics::step */
bool is_fortran_symbol(const char *symbol);
void demangle_fortran(const char *symbol, struct buffer *name);
