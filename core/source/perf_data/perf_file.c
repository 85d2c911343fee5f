#include "core/source/perf_data/perf_file.h"

#include <inttypes.h>
#include <zstd.h>

#include "core/base/text.h"

#define MAGIC "PERFILE2"
#define MAGIC_SWAPPED "2ELIFREP"
#define MAGIC_VERSION_1 "PERFFILE"
#define MAGIC_SIZE 8
#define PIPE_HEADER_SIZE 16
#define SECTION_SIZE_MAX (256 * MIB)
#define UNPACKED_SIZE (256 * KIB) /* well above a record, whose size has 16 bits */

/* The records that perf itself adds. */
enum {
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE = 65,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

#define EVENT_UPDATE_NAME 2

struct section {
	uint64_t offset, size;
};

struct file_header {
	char magic[MAGIC_SIZE];
	uint64_t size;
	uint64_t attr_size; /* with the section of its ids, which follows each */
	struct section attrs, data, unused;
	uint64_t features[4];
};

struct perf_file {
	struct byte_stream *stream;
	struct perf_header *header;
	struct notices *notices;
	perf_record_visitor *visit;
	void *context;

	uint64_t end; /* of the records; UINT64_MAX if they run to the end of the stream */
	bool cut_off;
	bool has_trace;

	/* All compressed records form one zstd stream, which may be split inside a record. */
	ZSTD_DCtx *zstd;
	ZSTD_outBuffer unpacked;
};

static void perf_file_free(struct perf_file *file)
{
	ZSTD_freeDCtx(file->zstd);
	free(file->unpacked.dst);
}

static bool has_magic(struct reader head, const char *magic)
{
	return head.size >= MAGIC_SIZE && memcmp(head.data, magic, MAGIC_SIZE) == 0;
}

bool perf_file_recognise(struct reader head)
{
	return has_magic(head, MAGIC) || has_magic(head, MAGIC_SWAPPED) ||
	       has_magic(head, MAGIC_VERSION_1);
}

static struct error *at_byte(const struct perf_file *file, uint64_t position, struct error *error)
{
	return error_context(error, "%s: at byte %" PRIu64, byte_stream_name(file->stream),
			     position);
}

static uint64_t file_size(const struct perf_file *file)
{
	uint64_t done, size;

	byte_stream_progress(file->stream, &done, &size);
	return size;
}

/* The reader has failed if the section is not all in the file. The caller frees `*memory`. */
static struct reader load_section(struct perf_file *file, struct section section, void **memory)
{
	*memory = NULL;
	if (section.size > MIN(file_size(file), SECTION_SIZE_MAX))
		return (struct reader){.failed = true};
	*memory = xmalloc(section.size + 1);
	if (byte_stream_read_at(file->stream, section.offset, section.size, *memory) !=
	    section.size)
		return (struct reader){.failed = true};
	return reader_over(*memory, section.size);
}

static struct error *read_attrs(struct perf_file *file, const struct file_header *top)
{
	autofree void *memory = NULL;
	struct reader attrs = load_section(file, top->attrs, &memory);

	if (attrs.failed || !attrs.size)
		return at_byte(file, top->attrs.offset,
			       error_new("the list of events is cut off or damaged"));
	while (reader_left(&attrs)) {
		uint64_t position = top->attrs.offset + attrs.position;
		struct reader attr = reader_part(&attrs, top->attr_size - sizeof(struct section));
		autofree void *id_memory = NULL;
		struct section ids;

		reader_copy(&attrs, sizeof(ids), &ids);
		attr.failed |= attrs.failed;
		TRY(at_byte(file, position,
			    perf_header_add_attr(file->header, attr,
						 load_section(file, ids, &id_memory))));
	}
	return NULL;
}

static bool has_feature(const struct file_header *top, unsigned feature)
{
	return top->features[feature / 64] >> feature % 64 & 1;
}

/* After the records comes a table, with a section for each feature that the header lists. */
static struct error *read_features(struct perf_file *file, const struct file_header *top)
{
	uint64_t entry = file->end;

	for (unsigned feature = 0; feature < 8 * sizeof(top->features); feature++) {
		if (!has_feature(top, feature))
			continue;

		struct section section = {.size = UINT64_MAX};
		autofree void *memory = NULL;

		byte_stream_read_at(file->stream, entry, sizeof(section), &section);
		entry += sizeof(section);
		if (!perf_header_wants_feature(feature))
			continue;

		struct reader bytes = load_section(file, section, &memory);

		if (bytes.failed)
			notice_warning(file->notices, "perf-data-features-cut-off",
				       byte_stream_name(file->stream));
		TRY(at_byte(file, section.offset,
			    perf_header_add_feature(file->header, feature, bytes)));
	}
	return NULL;
}

static struct error *open_file_form(struct perf_file *file)
{
	struct file_header top;

	TRY(byte_stream_allow_random_access(file->stream));
	if (byte_stream_read_at(file->stream, 0, sizeof(top), &top) != sizeof(top))
		return at_byte(file, file_size(file), error_new("cut off in perf.data's header"));
	if (top.size < offsetof(struct file_header, features) || top.data.offset < top.size ||
	    __builtin_add_overflow(top.data.offset, top.data.size, &file->end))
		return at_byte(file, 0, error_new("perf.data's header is damaged"));
	if (top.size < sizeof(top))
		memset(top.features, 0, sizeof(top.features));
	if (has_feature(&top, FEATURE_DIRECTORY))
		return error_new("%s is one part of what perf record --threads wrote; record "
				 "without that option",
				 byte_stream_name(file->stream));
	TRY(read_attrs(file, &top));
	if (top.data.size) {
		TRY(read_features(file, &top));
	} else {
		notice_warning(file->notices, "perf-data-unfinished",
			       byte_stream_name(file->stream));
		file->end = UINT64_MAX;
	}
	file->cut_off = !byte_stream_skip(file->stream, top.data.offset);
	return NULL;
}

static struct error *open_container(struct perf_file *file)
{
	struct reader head = byte_stream_peek(file->stream, PIPE_HEADER_SIZE);
	const char *name = byte_stream_name(file->stream);

	if (has_magic(head, MAGIC_SWAPPED))
		return error_new("%s is perf.data from a big-endian machine; there, turn it into "
				 "folded text with perf script",
				 name);
	if (!has_magic(head, MAGIC))
		return error_new("%s is not perf.data of version 2, which perf has written since "
				 "Linux 3.4",
				 name);
	reader_skip(&head, MAGIC_SIZE);
	if (reader_u64(&head) != PIPE_HEADER_SIZE)
		return open_file_form(file);
	byte_stream_skip(file->stream, PIPE_HEADER_SIZE);
	return NULL;
}

static struct reader body_of(const struct perf_record *record)
{
	return reader_over(record->bytes + sizeof(record->header),
			   record->header.size - sizeof(record->header));
}

static struct error *read_attr_record(struct perf_header *header, struct reader body)
{
	struct reader start = body;

	reader_skip(&start, offsetof(struct perf_event_attr, size));

	struct reader attr = reader_part(&body, reader_u32(&start) ?: PERF_ATTR_SIZE_VER0);

	return perf_header_add_attr(header, attr, body);
}

/* How the pipe form named an event before it had features. It follows the attributes. */
static void read_event_type(struct perf_header *header, struct reader body)
{
	uint64_t config = reader_u64(&body);

	vec_each(attr, &header->attrs) {
		if (attr->attr.config == config && !attr->name) {
			perf_header_set_name(header, attr, body);
			return;
		}
	}
}

static void read_event_update(struct perf_header *header, struct reader body)
{
	uint64_t what = reader_u64(&body), id = reader_u64(&body);

	if (what == EVENT_UPDATE_NAME)
		perf_header_set_name(header, perf_header_find(header, id), body);
}

/* Reads any record that could also be inside a compressed one. */
static struct error *read_plain_record(struct perf_file *file, const struct perf_record *record)
{
	uint32_t type = record->header.type;

	if (likely(type < RECORD_ATTR) || type == PERF_RECORD_FINISHED_ROUND)
		return file->visit(file->context, record);

	struct reader body = body_of(record);

	if (type == RECORD_ATTR)
		return read_attr_record(file->header, body);
	if (type == RECORD_BUILD_ID)
		return perf_header_add_feature(file->header, FEATURE_BUILD_IDS,
					       reader_over(record->bytes, record->header.size));
	if (type == RECORD_EVENT_TYPE)
		read_event_type(file->header, body);
	else if (type == RECORD_EVENT_UPDATE)
		read_event_update(file->header, body);
	if (type != RECORD_FEATURE)
		return NULL;

	uint64_t feature = reader_u64(&body);

	return perf_header_add_feature(file->header, feature, body);
}

/* Takes a record off the front. `record->bytes` is NULL if it is not all there. */
static struct error *take_record(struct reader *bytes, struct perf_record *record)
{
	struct reader start = *bytes;

	record->bytes = NULL;
	reader_copy(&start, sizeof(record->header), &record->header);
	if (start.failed)
		return NULL;

	/* Types are assigned in order, and are still under 100. */
	if (record->header.size < sizeof(record->header) || record->header.type > UINT8_MAX)
		return error_new("a damaged record (type %" PRIu32 ", %u bytes)",
				 record->header.type, record->header.size);
	if (record->header.size <= reader_left(bytes))
		record->bytes = reader_bytes(bytes, record->header.size);
	return NULL;
}

static struct error *read_unpacked(struct perf_file *file)
{
	struct reader bytes = reader_over(file->unpacked.dst, file->unpacked.pos);

	for (struct perf_record record;;) {
		TRY(take_record(&bytes, &record));
		if (!record.bytes)
			break;
		TRY(read_plain_record(file, &record));
	}
	file->unpacked.pos = reader_left(&bytes);
	memmove(file->unpacked.dst, bytes.data + bytes.position, file->unpacked.pos);
	return NULL;
}

static struct error *read_compressed(struct perf_file *file, const struct perf_record *record)
{
	struct reader body = body_of(record);

	/* The newer kind is padded, and starts with its unpadded size. */
	if (record->header.type == RECORD_COMPRESSED2)
		body = reader_part(&body, reader_u64(&body));
	if (body.failed)
		return error_new("a damaged compressed record");
	if (!file->zstd) {
		file->zstd = ZSTD_createDCtx();
		if (!file->zstd)
			return error_new("no memory for zstd");
		file->unpacked = (ZSTD_outBuffer){xmalloc(UNPACKED_SIZE), UNPACKED_SIZE};
	}

	ZSTD_inBuffer packed = {body.data, body.size};

	for (bool filled = true; filled || packed.pos < packed.size;) {
		size_t result = ZSTD_decompressStream(file->zstd, &file->unpacked, &packed);

		if (ZSTD_isError(result))
			return error_new("damaged zstd data (%s)", ZSTD_getErrorName(result));
		filled = file->unpacked.pos == file->unpacked.size;
		TRY(error_context(read_unpacked(file), "in compressed data"));
	}
	return NULL;
}

static struct error *read_tracing_data(struct perf_file *file, const struct perf_record *record)
{
	struct reader body = body_of(record);
	size_t size = ALIGN_UP((size_t)reader_u32(&body), sizeof(uint64_t));

	if (size > SECTION_SIZE_MAX)
		return error_new("tracepoint formats over the limit of %s",
				 figure_bytes(SECTION_SIZE_MAX).text);
	byte_stream_skip(file->stream, record->header.size);

	struct reader rest = byte_stream_peek(file->stream, size);

	TRY(perf_header_add_feature(file->header, FEATURE_TRACING_DATA, reader_part(&rest, size)));
	file->cut_off = !byte_stream_skip(file->stream, size);
	return NULL;
}

/* Also moves past the record. Tracing data and a trace extend past the record's size. */
static struct error *read_record(struct perf_file *file, const struct perf_record *record)
{
	uint32_t type = record->header.type;
	struct reader body = body_of(record);
	uint64_t trace_size = type == RECORD_AUXTRACE ? reader_u64(&body) : 0;

	if (type == RECORD_TRACING_DATA)
		return read_tracing_data(file, record);
	if (type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2)
		TRY(read_compressed(file, record));
	else
		TRY(read_plain_record(file, record));
	byte_stream_skip(file->stream, record->header.size);
	if (type == RECORD_AUXTRACE) {
		file->has_trace = true;
		file->cut_off = !byte_stream_skip(file->stream, trace_size);
	}
	return NULL;
}

static struct error *read_next(struct perf_file *file, bool *done)
{
	struct perf_record record;
	struct reader bytes = byte_stream_peek(file->stream, sizeof(record.header));

	TRY(take_record(&bytes, &record));
	if (!record.bytes) {
		bytes = byte_stream_peek(file->stream, record.header.size);
		TRY(take_record(&bytes, &record));
	}
	if (!record.bytes) {
		file->cut_off = bytes.size || file->end != UINT64_MAX;
		*done = true;
		return NULL;
	}
	if (record.header.size > file->end - byte_stream_position(file->stream))
		return error_new("a damaged record, which runs past the end of the data");
	return read_record(file, &record);
}

struct error *perf_file_read(struct byte_stream *stream, struct perf_header *header,
			     struct notices *notices, perf_record_visitor *visit, void *context)
{
	cleanup(perf_file_free) struct perf_file file = {.stream = stream,
							 .header = header,
							 .notices = notices,
							 .visit = visit,
							 .context = context,
							 .end = UINT64_MAX};
	struct error *error = open_container(&file);

	for (bool done = false; !error && !done && !file.cut_off;) {
		uint64_t position = byte_stream_position(stream);

		if (position >= file.end)
			break;
		error = read_next(&file, &done);
		if (error)
			error = at_byte(&file, position, error);
	}
	if (byte_stream_ending(stream) == STREAM_STOPPED) {
		error_destroy(error);
		return NULL;
	}
	TRY(error_first(byte_stream_check(stream), error));
	if (file.cut_off || file.unpacked.pos || byte_stream_ending(stream) == STREAM_CUT_OFF)
		notice_warning(notices, "perf-data-cut-off", byte_stream_name(stream),
			       byte_stream_position(stream));
	if (file.has_trace)
		notice_warning(notices, "perf-data-trace-skipped", byte_stream_name(stream));
	return NULL;
}
