/* Assigns pprof's ids to strings, mappings, functions and locations, and encodes each once. */
#pragma once

#include "core/base/map.h"
#include "core/base/string_pool.h"
#include "core/format/pprof/pprof_program.h"
#include "core/format/pprof/protobuf.h"
#include "core/profile/query/visit.h"

struct provisional_location {
	uint64_t id, key;
	struct dso *dso; /* a reference */
	uint64_t offset;
};

/* Zero is empty. The first string must be "". */
struct pprof_encoder {
	struct buffer tables; /* encoded fields of the profile, which the owner takes */
	struct string_pool strings;
	struct map mappings, functions, locations; /* from a hash to an id */
	uint64_t location_count;
	struct buffer part;
	struct pprof_programs programs; /* of the stacks so far */
	bool has_all_programs;		/* the owner added every stack to `programs` in advance */

	/* If `profile` is set, locations with provisional names stay out of `tables`. */
	struct profile *profile;
	struct buffer provisional_tables;
	VEC(struct provisional_location) provisional;
};

void pprof_encoder_free(struct pprof_encoder *encoder);

/*
 * A function's system_name, or NULL. Where it equals the name, pprof strips all in <> and (), which
 * merges "<A as T>::f" with "<B as T>::f".
 */
static inline const char *pprof_system_name(const struct site_info *site)
{
	return same_text(site->signature, site->name) ? NULL : site->signature;
}

/*
 * Encodes into `out` a mapping for the main program so far, if that is known. It must come first:
 * see pprof_insert_first_mapping. No location refers to it. Its strings go to `tables`.
 */
void pprof_encode_program(struct pprof_encoder *encoder, struct buffer *out);

/* Encodes and inserts it. `tables` are the encoder's, or come before those. */
bool pprof_name_program(struct pprof_encoder *encoder, struct buffer *tables);

/* Adds a field that holds the text's index in the string table. NULL is "". */
void pprof_encode_string(struct pprof_encoder *encoder, uint32_t field, const char *text,
			 struct buffer *message);

/* Adds a ValueType to `tables`, as this field of the profile. */
void pprof_encode_type(struct pprof_encoder *encoder, uint32_t field, const char *name,
		       const char *unit);

/* These add to a Sample message. */
void pprof_encode_stack(struct pprof_encoder *encoder, const struct sample_group *group,
			struct buffer *sample);
void pprof_encode_labels(struct pprof_encoder *encoder, const struct labels *labels,
			 const char *event, struct buffer *sample);
void pprof_encode_text(struct pprof_encoder *encoder, const char *key, const char *text,
		       struct buffer *sample);
void pprof_encode_number(struct pprof_encoder *encoder, const char *key, uint64_t number,
			 const char *unit, struct buffer *sample);

/*
 * Encodes into `out`, under their old ids, the provisional locations whose names are now final.
 * With `all` it also encodes the rest, with the best names so far.
 */
void pprof_encode_renamed(struct pprof_encoder *encoder, bool all, struct buffer *out);
