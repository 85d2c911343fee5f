/* The length of a wait or a call, as the user types and reads it. */
#pragma once

#include "core/base/error.h"
#include "core/base/text.h"

/* It must have a unit, since a bare number could be meant as any: 250us, 100ms, 1.5s. */
must_check struct error *parse_length(const char *text, uint64_t *nanoseconds);
