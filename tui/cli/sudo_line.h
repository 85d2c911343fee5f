/* The user's own command line with sudo in front, to offer when the kernel refuses to sample. */
#pragma once

#include "core/base/alloc.h"

/* Quoted for a POSIX shell. The caller frees it. */
never_null char *sudo_line(char *const *arguments);
