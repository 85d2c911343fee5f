/* Finds CPython's cyclic garbage collector in the file that holds the interpreter. */
#pragma once

#include "unwind/rules/call_check.h"

/*
 * Stores the bounds of up to `room` native functions, and returns how many. A stack with a frame in
 * one of them is collecting garbage. Returns 0 if they cannot be told for certain.
 */
size_t python_find_collector(struct dso *dso, struct extent *found, size_t room);
