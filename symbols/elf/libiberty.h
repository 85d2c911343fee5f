/* libiberty's demanglers, without the rest of it: its allocators have the same names as ours. */
#pragma once

#include <stddef.h>

#define LIBIBERTY_H
#ifdef HAVE_LIBIBERTY_FOLDER
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#else
#include <ansidecl.h>
#include <demangle.h>
#endif
