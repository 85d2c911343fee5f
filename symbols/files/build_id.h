/* The id that a linker gives a binary, and that its debug file shares. */
#pragma once

#include "core/base/reader.h"

#define BUILD_ID_MAX 32

struct build_id {
	uint8_t size; /* 0 when there is none */
	uint8_t bytes[BUILD_ID_MAX];
};

struct build_id_text {
	char text[2 * BUILD_ID_MAX + 1];
};

struct build_id_text build_id_text(const struct build_id *id);

/* False if either is absent. perf pads ids with zeros, or cuts them, to 20 bytes. */
bool build_id_matches(const struct build_id *a, const struct build_id *b);

/* Returns an id of size 0 if there are too many bytes. */
struct build_id build_id_from_bytes(struct reader bytes);

/* The contents of the first note of this owner and type in a run of ELF notes; empty if none. */
struct reader note_find(struct reader notes, const char *owner, uint32_t type);
