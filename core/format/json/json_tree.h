/* A parsed JSON file, and its members with their types checked. It needs HAVE_JANSSON. */
#pragma once

#include <jansson.h>

#include "core/base/byte_stream.h"

/*
 * Parses the whole stream, in any encoding, to a tree of at most `max_bytes` in which every number
 * is a real. The root is NULL if the stream was stopped.
 */
must_check struct error *json_tree_load(struct byte_stream *stream, size_t max_bytes,
					json_t **root);

/*
 * An error of these reads ": cause", or ".key: cause" if it is about a member. json_place then puts
 * each outer step of the path before it. Both of those return NULL for NULL.
 */
struct error *json_place(struct error *error, const char *format, ...) printf_like(2, 3);
struct error *json_cause(struct error *error);

/* Finds a member that must be an array. */
must_check struct error *json_get_list(const json_t *object, const char *key, const json_t **list);

must_check struct error *json_as_number(const json_t *value, double low, double high,
					double *number);

/* A whole number below `count`. */
must_check struct error *json_as_index(const json_t *value, size_t count, uint32_t *index);

/* For optional members: NULL or 0 unless it is there, and is text or a number that fits. */
const char *json_get_text(const json_t *object, const char *key);
uint32_t json_get_count(const json_t *object, const char *key);
