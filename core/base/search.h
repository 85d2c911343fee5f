/* Binary search, over items of any type and layout. */
#pragma once

#include <stddef.h>

/*
 * Returns how many of the first `count` positions satisfy `condition`, an expression in `at`. Those
 * that do must all come first.
 *
 *	size_t started = count_leading(at, spans.count, spans.items[at].start <= address);
 */
#define count_leading(at, count, condition)                                                        \
	({                                                                                         \
		size_t low_ = 0, high_ = (count);                                                  \
		while (low_ < high_) {                                                             \
			size_t at = low_ + (high_ - low_) / 2;                                     \
			if (condition)                                                             \
				low_ = (at) + 1;                                                   \
			else                                                                       \
				high_ = (at);                                                      \
		}                                                                                  \
		low_;                                                                              \
	})
