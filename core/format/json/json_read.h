/* Reads the profiles that come as JSON: speedscope's, and V8's .cpuprofile. */
#pragma once

#include "core/base/byte_stream.h"
#include "core/base/notices.h"
#include "core/profile/store/builder.h"

/* Whether the stream begins as JSON does. Peek its first bytes before. It consumes nothing. */
bool json_recognise(struct byte_stream *stream);

/* The caller flushes the builder afterwards. */
must_check struct error *json_read(struct byte_stream *stream, struct profile_builder *builder,
				   struct notices *notices);
