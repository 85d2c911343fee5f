/* User names, from a name service that may be slow or may never answer. */
#pragma once

#include <sys/types.h>

#include "core/base/alloc.h"

/*
 * Returns the name, or else the number; the caller frees it. The first call for a user waits
 * briefly for the answer, and later ones do not wait. Any thread may call it.
 */
never_null char *user_name_or_number(uid_t uid);
