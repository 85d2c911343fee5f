/* Tells the user's own code from the system's, by where it comes from and what it is called. */
#pragma once

#include "core/profile/store/tables.h"

bool is_own_code(const struct known_function *function, const struct library_info *library);
