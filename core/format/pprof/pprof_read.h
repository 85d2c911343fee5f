/* Reads any pprof profile. Our own are counted as they arrive, so a stream makes a live view. */
#pragma once

#include "core/base/byte_stream.h"
#include "core/base/notices.h"
#include "core/profile/store/builder.h"

/* Whether these first bytes, already unpacked, start a pprof profile. */
bool pprof_recognise(struct reader head);

/* It leaves the last flush, and byte_stream_check, to the caller. */
must_check struct error *pprof_read(struct byte_stream *stream, struct profile_builder *builder,
				    struct notices *notices);
