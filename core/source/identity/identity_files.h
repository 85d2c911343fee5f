/* Reads a process's identity from /proc. A read can block on the process's memory for any time. */
#pragma once

#include "core/base/text.h"
#include "core/model/record.h"

/* Longer command lines are cut, and end in "...". */
#define CMDLINE_MAX 4096

/*
 * Returns a record with only its pid and its body set, which the caller frees. What cannot be read
 * is absent. With `is_whole` it reads more than the command line, at several times the cost.
 * `is_early` is set, and nothing is read, if exec may have yet to set up the arguments.
 */
never_null struct record_identity *identity_files_read(uint32_t pid, bool is_whole, bool *is_early);
