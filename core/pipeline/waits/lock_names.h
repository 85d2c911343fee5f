/* Names a lock by the global variable that it is in. A zeroed struct is ready. */
#pragma once

#include "core/base/arena.h"
#include "core/base/map.h"
#include "core/model/label.h"
#include "symbols/dso/address_map.h"

struct lock_names {
	struct map by_address; /* and by the version of the address map */
	struct map by_symbol;  /* by the file and the address in it */
	struct arena arena;
};

/* Adds LABEL_KEY_LOCK: the variable's name, or the address if the lock is in none. */
void lock_names_add_label(struct lock_names *names, const struct address_map *map, uint64_t address,
			  struct buffer *labels);

void lock_names_free(struct lock_names *names);
