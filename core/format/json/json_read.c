#include "core/format/json/json_read.h"

bool json_recognise(struct byte_stream *stream)
{
	(void)stream;
	return false;
}

struct error *json_read(struct byte_stream *stream, struct profile_builder *builder,
			struct notices *notices)
{
	(void)builder;
	(void)notices;
	return error_new("%s is JSON", byte_stream_name(stream));
}
