/* A typed, growable array. A zeroed struct is empty. The macros evaluate `vec` more than once. */
#pragma once

#include "core/base/alloc.h"

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		typeof(type) *items;                                                               \
		size_t count, capacity;                                                            \
	}

#define vec_reserve(vec, wanted)                                                                   \
	do {                                                                                       \
		size_t wanted_ = (wanted);                                                         \
		if (unlikely(wanted_ > (vec)->capacity || !(vec)->items)) {                        \
			(vec)->capacity = MAX(wanted_, (vec)->capacity * 3 / 2 + 4);               \
			(vec)->items = xreallocarray((vec)->items, (vec)->capacity,                \
						     sizeof(*(vec)->items));                       \
		}                                                                                  \
	} while (0)

#define vec_push(vec, ...)                                                                         \
	do {                                                                                       \
		typeof(*(vec)->items) pushed_ = (__VA_ARGS__);                                     \
		vec_reserve(vec, (vec)->count + 1);                                                \
		(vec)->items[(vec)->count++] = pushed_;                                            \
	} while (0)

/* Grows to at least `wanted` items; the new ones are zero. */
#define vec_extend(vec, wanted)                                                                    \
	do {                                                                                       \
		size_t extent_ = (wanted);                                                         \
		vec_reserve(vec, extent_);                                                         \
		if (extent_ > (vec)->count) {                                                      \
			memset((vec)->items + (vec)->count, 0,                                     \
			       (extent_ - (vec)->count) * sizeof(*(vec)->items));                  \
			(vec)->count = extent_;                                                    \
		}                                                                                  \
	} while (0)

/* Shrinks the capacity to the count. */
#define vec_trim(vec)                                                                              \
	((vec)->items = xreallocarray((vec)->items, (vec)->capacity = (vec)->count,                \
				      sizeof(*(vec)->items)))

/* After a struct copy: makes the vector own a copy of the items that it points to. */
#define vec_unshare(vec)                                                                           \
	((vec)->items =                                                                            \
		 xmemdup((vec)->items, ((vec)->capacity = (vec)->count) * sizeof(*(vec)->items)))

#define vec_free(vec)                                                                              \
	do {                                                                                       \
		free(take((vec)->items));                                                          \
		(vec)->count = (vec)->capacity = 0;                                                \
	} while (0)

#define vec_sort(vec, compare)                                                                     \
	do {                                                                                       \
		if ((vec)->count > 1)                                                              \
			qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare);         \
	} while (0)

#define vec_remove_first(vec)                                                                      \
	memmove((vec)->items, (vec)->items + 1, --(vec)->count * sizeof(*(vec)->items))

#define vec_last(vec) ((vec)->items[(vec)->count - 1])
#define vec_bytes(vec) ((vec)->capacity * sizeof(*(vec)->items))

/* Loops with `item` pointing to each element. */
#define vec_each(item, vec)                                                                        \
	for (typeof(*(vec)->items) *(item) = (vec)->items;                                         \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

/* Frees a local vector when it leaves scope: `autovec VEC(int) list = {0};` */
#define autovec cleanup(free_pointer)
