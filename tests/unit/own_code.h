/* This process's own executable mappings, for walking stacks that a test makes itself. */
#pragma once

#include "symbols/dso/address_map.h"

never_null struct address_map *map_own_code(struct dso_cache *cache);
