/* Classifies a function as the user's or the system's, by its library, file and name. */
#pragma once

#include "core/profile/store/tables.h"

bool is_own_code(const struct known_function *function, const struct library_info *library);
