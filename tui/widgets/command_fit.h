/* Fits a command line into a column by dropping the least informative parts. */
#pragma once

#include "core/base/alloc.h"

/*
 * Keeps the program, and then the first argument that looks like a file, or else the end: a server
 * says there what it is doing. The result may still be too wide. The caller frees it.
 */
never_null char *command_shorten(const char *command, int width);
