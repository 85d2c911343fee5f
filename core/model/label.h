/*
 * A label is a key and a typed value attached to a sample, such as a tracepoint's field. It is
 * separate from the sample's count and weight. Saved profiles use the same keys.
 */
#pragma once

#include "core/base/text.h"

#define LABEL_KEY_CAPTURE "capture"

/* Fields are named by a tracepoint or a file, so a prefix keeps them apart from our own keys. */
#define LABEL_KEY_FIELD "field:"

enum label_type {
	LABEL_TEXT,
	LABEL_UNSIGNED,
	LABEL_SIGNED,
	LABEL_ADDRESS, /* shown in hex */
	LABEL_DEVICE,  /* the kernel's dev_t, shown as major:minor */
};

struct label {
	const char *key;
	enum label_type type;
	const char *text; /* of a LABEL_TEXT */
	uint64_t number;  /* of any other type */
};

/*
 * Labels packed end to end, with no pointers, so that a list is copied, hashed and appended to as
 * plain bytes. The list does not own the bytes.
 */
struct label_list {
	const char *data;
	size_t size;
};

#define NO_LABELS ((struct label_list){0})

static inline struct label_list label_list_in(const struct buffer *packed)
{
	return (struct label_list){packed->data, packed->size};
}

void label_add(struct buffer *packed, const struct label *label);
void label_add_text(struct buffer *packed, const char *key, const char *text);
void label_add_list(struct buffer *packed, struct label_list list);

/* Takes the first label off `rest`; false if there is none. The label points into the list. */
bool label_next(struct label_list *rest, struct label *label);

/* The value as the user sees it. A number is written to `digits`. */
const char *label_format(const struct label *label, struct figure *digits);

/* As label_format, for the first label with this key. NULL if there is none. */
const char *label_value(struct label_list list, const char *key, struct figure *digits);

/* The value for this key as a weight: 0 if it is negative, as errors are, or over 64 bits. */
uint64_t label_amount(struct label_list list, const char *key);

/* The key as the user sees it: a field has no prefix. */
static inline const char *label_name(const char *key)
{
	return key + (starts_with(key, LABEL_KEY_FIELD) ? strlen(LABEL_KEY_FIELD) : 0);
}
