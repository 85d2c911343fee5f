/* Gives strings and frames their numbers in a pprof file, writing each when it is first used. */
#pragma once

#include "core/base/map.h"
#include "core/base/string_pool.h"
#include "core/format/pprof/protobuf.h"
#include "core/profile/query/visit.h"
#include "core/profile/store/profile.h"

/* Zero is a new one. The first string must be "". */
struct pprof_encoder {
	struct buffer out; /* whole fields of the profile, for the owner to take away */
	struct string_pool strings;
	struct map mappings, functions, locations; /* from a hash to an id */
	struct buffer part;
};

void pprof_encoder_free(struct pprof_encoder *encoder);

/* NULL is "". */
uint64_t pprof_encode_string(struct pprof_encoder *encoder, const char *text);

/* These add to a Sample message. */
void pprof_encode_stack(struct pprof_encoder *encoder, const struct sample_group *group,
			struct buffer *sample);
void pprof_encode_labels(struct pprof_encoder *encoder, const struct labels *labels,
			 const char *event, struct buffer *sample);
void pprof_encode_number(struct pprof_encoder *encoder, const char *key, uint64_t number,
			 const char *unit, struct buffer *sample);
