/*
 * Reads folded text: one "comm;outermost;...;leaf weight" a line, with the marks that stacktop and
 * the flame graph tools put on frames.
 */
#pragma once

#include "core/base/byte_stream.h"
#include "core/base/notices.h"
#include "core/profile/store/builder.h"

/* It leaves the last flush to the caller. */
must_check struct error *folded_read(struct byte_stream *stream, struct profile_builder *builder,
				     struct notices *notices);
