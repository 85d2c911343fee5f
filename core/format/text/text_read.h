/* Finds out which tool wrote a text, from its first lines, and reads it. */
#pragma once

#include "core/base/byte_stream.h"
#include "core/base/notices.h"
#include "core/profile/store/builder.h"

#define GPERFTOOLS_CONVERTER "google-pprof --collapsed PROGRAM FILE > out.folded"

/*
 * Reads folded text, or the output of perf script, bcc or bpftrace. Anything else is refused as no
 * profile. The caller flushes the builder afterwards.
 */
must_check struct error *text_read(struct byte_stream *stream, struct profile_builder *builder,
				   struct notices *notices);
