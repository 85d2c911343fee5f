/* A search moves the cursor and highlights; a filter hides. Both act as the user types. */
#pragma once

#include "tui/state/ui.h"

bool search_matches(const struct pattern *pattern, const struct row *row);

/* Matches the name or an alias, so that "memcpy" finds whichever variant the C library chose. */
bool function_is_named(const struct pattern *pattern, const struct function *function);

action_handler search_open, search_again, filter_open;
