/*
 * Reads folded text: one "comm;outermost;...;leaf weight" a line, with the frame suffixes, such
 * as "_[k]", that stacktop and the flame graph tools write.
 */
#pragma once

#include "core/base/byte_stream.h"
#include "core/base/notices.h"
#include "core/profile/store/builder.h"

/* The caller flushes the builder afterwards. */
must_check struct error *folded_read(struct byte_stream *stream, struct profile_builder *builder,
				     struct notices *notices);
