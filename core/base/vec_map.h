/* A vector whose items are looked up through a map, which holds each key's position plus one. */
#pragma once

#include "core/base/map.h"
#include "core/base/vec.h"

/* Returns a pointer to `key`'s item. If there is none, evaluates the last argument and adds it. */
#define vec_find_or_add(vec, map, key, ...)                                                        \
	({                                                                                         \
		uint64_t key_ = (key), found_ = map_get(map, key_);                                \
		if (!found_) {                                                                     \
			vec_push(vec, __VA_ARGS__);                                                \
			map_put(map, key_, found_ = (vec)->count);                                 \
		}                                                                                  \
		&(vec)->items[found_ - 1];                                                         \
	})
