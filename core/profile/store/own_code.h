/* Classifies a function as the user's or the system's, by its library, file and name. */
#pragma once

#include "core/profile/store/tables.h"

bool is_own_code(const struct known_function *function, const struct library_info *library);

/*
 * Whether a native function is a runtime's, or that of a package installed for it. To a script's
 * author that is not own code, though it is to someone who profiles only native frames.
 */
bool is_installed_with_runtime(const struct tables *tables, const struct known_function *function);
