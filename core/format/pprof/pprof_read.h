/* Reads any pprof profile. stacktop's own are added sample by sample, so a pipe can be live. */
#pragma once

#include "core/base/byte_stream.h"
#include "core/base/notices.h"
#include "core/profile/store/builder.h"

/* Whether these first bytes, after decompression, start a pprof profile. */
bool pprof_recognise(struct reader head);

/* The caller must then call builder_flush and byte_stream_check. */
must_check struct error *pprof_read(struct byte_stream *stream, struct profile_builder *builder,
				    struct notices *notices);
