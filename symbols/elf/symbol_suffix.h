/* Parses the suffixes that compilers and BOLT add to a function's symbol: "f.part.0.cold". */
#pragma once

#include "core/base/util.h"

/* Bits. */
enum suffix_kind {
	SUFFIX_FRAGMENT = 1, /* code that is only jumped to: ".cold" */
	SUFFIX_CLONE = 2,    /* a copy or an outlined part, which is called: ".isra.0" */
	SUFFIX_UNIQUE = 4,   /* keeps a static function's symbol apart from others: ".lto_priv.0" */
};

/* Takes the last suffix off the first `*length` bytes. Returns its kind, or 0 if none. */
unsigned symbol_remove_suffix(const char *symbol, size_t *length);

struct symbol_base {
	size_t length;	   /* without the version and the suffixes */
	unsigned suffixes; /* their kinds */
};

struct symbol_base symbol_base_of(const char *symbol);
