/* Parses the values of flags. A failure is a usage error that describes the valid values. */
#pragma once

#include "core/base/error.h"

must_check struct error *parse_number(const char *text, uint64_t least, uint64_t most,
				      uint64_t *number);

/* Seconds, perhaps with a fraction or a unit: 1.5, 250ms, 10m, 2h. */
must_check struct error *parse_seconds(const char *text, bool may_be_zero, uint64_t *nanoseconds);

/* Bytes, perhaps with K, M or G. */
must_check struct error *parse_size(const char *text, size_t least, size_t *bytes);

/* A number that is not negative, with or without a percent sign: 10%, 2.5. */
must_check struct error *parse_percent(const char *text, double *percent);

/* The position of `text` in a list that ends with NULL. */
must_check struct error *parse_choice(const char *text, const char *const *choices, int *choice);
