/* `make static` links the same objects as `make`, so the difference is found at run time. */
#pragma once

#include <link.h>

#include "core/base/util.h"

/* A static program must not call dlopen: that would load a second C library beside its own. */
static inline bool is_statically_linked(void)
{
	/* NOLINTNEXTLINE(readability-redundant-declaration): link.h's is not weak */
	extern ElfW(Dyn) _DYNAMIC[] __attribute__((weak));

	return !_DYNAMIC;
}
