#include "core/base/byte_stream.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <zlib.h>

#include "core/base/file.h"
#include "core/base/wakeup.h"

/* Large enough to make system calls rare, and small enough to stay in the cache. */
#define CHUNK (128 * KIB)

/* Several chunks, so that unread bytes seldom have to be moved to the front. */
#define SMALLEST_BUFFER (5 * CHUNK)

#define GZIP_MAGIC "\x1f\x8b\x08"
#define GZIP_MAGIC_SIZE 3
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

struct gzip {
	z_stream state;
	bool in_member; /* a gzip file may be several concatenated members */
	uint8_t compressed[CHUNK];
};

struct byte_stream {
	char *name;

	/* Where the bytes come from: `fd`, or `memory` if that is -1. */
	int fd;
	struct reader memory;
	bool is_pipe;
	off_t origin; /* standard input may be a file that was partly read already */
	bool gzip_checked;
	struct gzip *gzip;

	uint8_t *buffer;
	size_t start, end, capacity;
	uint64_t position;

	void (*idle)(void *context);
	void *idle_context;

	bool ended;
	enum byte_stream_ending ending;
	struct error *failure;

	struct wakeup stop_wakeup;
	atomic_bool stopping;
	_Atomic uint64_t bytes_read, total_bytes;
};

static struct byte_stream *stream_create(const char *name)
{
	struct byte_stream *stream = xnew(struct byte_stream);

	stream->name = xstrdup(name);
	stream->fd = stream->stop_wakeup.fd = -1;
	return stream;
}

static struct error *open_descriptor(struct byte_stream *stream, const char *path)
{
	struct stat status;

	stream->fd = same_text(path, "-")
			     ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			     : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (stream->fd < 0 || fstat(stream->fd, &status) != 0)
		return error_errno(errno, "cannot open %s", stream->name);
	if (S_ISDIR(status.st_mode))
		return error_errno(EISDIR, "cannot read %s", stream->name);
	stream->is_pipe = !S_ISREG(status.st_mode);
	if (stream->is_pipe)
		return wakeup_open(&stream->stop_wakeup);
	stream->origin = lseek(stream->fd, 0, SEEK_CUR);
	stream->total_bytes = (uint64_t)MAX(status.st_size - stream->origin, 0);
	return NULL;
}

struct error *byte_stream_open(const char *path, struct byte_stream **stream)
{
	*stream = stream_create(same_text(path, "-") ? "standard input" : path);

	struct error *error = open_descriptor(*stream, path);

	if (error)
		byte_stream_close(take(*stream));
	return error;
}

struct byte_stream *byte_stream_over(const char *name, const void *bytes, size_t size)
{
	struct byte_stream *stream = stream_create(name);

	stream->memory = reader_over(bytes, size);
	stream->total_bytes = size;
	return stream;
}

static void end_gzip(struct byte_stream *stream)
{
	if (stream->gzip)
		inflateEnd(&stream->gzip->state);
	free(take(stream->gzip));
}

void byte_stream_close(struct byte_stream *stream)
{
	if (!stream)
		return;
	end_gzip(stream);
	close_descriptor(&stream->fd);
	wakeup_close(&stream->stop_wakeup);
	error_destroy(stream->failure);
	free(stream->buffer);
	free(stream->name);
	free(stream);
}

const char *byte_stream_name(const struct byte_stream *stream)
{
	return stream->name;
}

static void fail(struct byte_stream *stream, struct error *error)
{
	stream->failure = error_first(stream->failure, error);
}

static void wait_for_pipe(struct byte_stream *stream)
{
	struct pollfd waiters[] = {{.fd = stream->fd, .events = POLLIN},
				   {.fd = stream->stop_wakeup.fd, .events = POLLIN}};

	if (poll(waiters, ARRAY_SIZE(waiters), 0) > 0)
		return;
	if (stream->idle)
		stream->idle(stream->idle_context);
	RETRY(poll(waiters, ARRAY_SIZE(waiters), -1));
}

static bool must_stop(struct byte_stream *stream)
{
	if (stream->stopping)
		stream->ending = STREAM_STOPPED;
	return stream->ending == STREAM_STOPPED || stream->failure;
}

static size_t read_descriptor(struct byte_stream *stream, size_t room, void *out)
{
	for (;;) {
		if (stream->is_pipe)
			wait_for_pipe(stream);
		if (must_stop(stream))
			return 0;

		ssize_t size = read(stream->fd, out, room);

		if (size >= 0)
			return (size_t)size;
		if (errno != EINTR && !(errno == EAGAIN && stream->is_pipe))
			fail(stream, error_errno(errno, "cannot read %s", stream->name));
	}
}

/* Reads the raw bytes that are available. Returns 0 at the end. */
static size_t read_source(struct byte_stream *stream, size_t room, void *out)
{
	size_t size = MIN(room, reader_left(&stream->memory));

	if (stream->fd >= 0)
		size = read_descriptor(stream, room, out);
	else
		reader_copy(&stream->memory, size, out);
	stream->bytes_read += size;
	return size;
}

static size_t read_gzip(struct byte_stream *stream, size_t room, void *out)
{
	struct gzip *gzip = stream->gzip;
	z_stream *state = &gzip->state;

	state->next_out = out;
	state->avail_out = (uInt)room;
	while (state->avail_out == room && !must_stop(stream)) {
		/* Tapes and some copying tools pad with zeros. */
		for (; !gzip->in_member && state->avail_in && !*state->next_in; state->avail_in--)
			state->next_in++;
		gzip->in_member |= state->avail_in > 0;

		int result = inflate(state, Z_SYNC_FLUSH);

		if (result == Z_STREAM_END) {
			inflateReset(state);
			gzip->in_member = false;
		} else if (result == Z_BUF_ERROR) {
			state->next_in = gzip->compressed;
			state->avail_in = (uInt)read_source(stream, CHUNK, gzip->compressed);
			if (state->avail_in)
				continue;
			if (gzip->in_member && stream->ending == STREAM_WHOLE)
				stream->ending = STREAM_CUT_OFF;
			break;
		} else if (result != Z_OK) {
			fail(stream, error_new("%s: at byte %" PRIu64 ": damaged gzip data (%s)",
					       stream->name, stream->bytes_read - state->avail_in,
					       state->msg ?: zError(result)));
		}
	}
	return room - state->avail_out;
}

/* Adds at least a byte to the buffer, or ends the stream. */
static void fill(struct byte_stream *stream)
{
	if (stream->capacity - stream->end < CHUNK) {
		if (stream->start)
			memmove(stream->buffer, stream->buffer + stream->start,
				stream->end - stream->start);
		stream->end -= stream->start;
		stream->start = 0;
	}
	if (stream->capacity - stream->end < CHUNK) {
		stream->capacity = MAX(stream->capacity * 3 / 2, SMALLEST_BUFFER);
		stream->buffer = xreallocarray(stream->buffer, stream->capacity, 1);
	}

	/* detect_gzip copies these first bytes to `compressed`, so they must fit there. */
	size_t room = stream->gzip_checked ? CHUNK : CHUNK - stream->end;
	size_t size = (stream->gzip ? read_gzip : read_source)(stream, room,
							       stream->buffer + stream->end);

	stream->end += size;
	stream->ended = size == 0;
}

static void detect_gzip(struct byte_stream *stream)
{
	do
		fill(stream);
	while (!stream->ended && stream->end < GZIP_MAGIC_SIZE &&
	       memcmp(stream->buffer, GZIP_MAGIC, stream->end) == 0);
	stream->gzip_checked = true;
	if (stream->end < GZIP_MAGIC_SIZE ||
	    memcmp(stream->buffer, GZIP_MAGIC, GZIP_MAGIC_SIZE) != 0)
		return;

	struct gzip *gzip = stream->gzip = xnew(struct gzip);

	gzip->state.next_in = memcpy(gzip->compressed, stream->buffer, stream->end);
	gzip->state.avail_in = (uInt)stream->end;
	stream->end = 0;
	if (inflateInit2(&gzip->state, GZIP_WINDOW_BITS) != Z_OK)
		fail(stream, error_errno(ENOMEM, "cannot unpack %s", stream->name));
}

struct reader byte_stream_peek(struct byte_stream *stream, size_t wanted)
{
	if (unlikely(!stream->gzip_checked))
		detect_gzip(stream);
	while (stream->end - stream->start < wanted && !stream->ended)
		fill(stream);
	return reader_over(stream->buffer + stream->start, stream->end - stream->start);
}

bool byte_stream_skip(struct byte_stream *stream, uint64_t size)
{
	while (size) {
		size_t buffered = byte_stream_peek(stream, 1).size, step = MIN(size, buffered);

		if (!step)
			return false;
		stream->start += step;
		stream->position += step;
		size -= step;
	}
	return true;
}

uint64_t byte_stream_position(const struct byte_stream *stream)
{
	return stream->position;
}

void byte_stream_on_idle(struct byte_stream *stream, void (*idle)(void *context), void *context)
{
	stream->idle = idle;
	stream->idle_context = context;
}

static struct error *copy_rest(struct byte_stream *stream, int fd, const char *folder)
{
	for (struct reader part; (part = byte_stream_peek(stream, 1)).size;
	     byte_stream_skip(stream, part.size))
		if (!file_write_all(fd, part.data, part.size))
			return error_errno(errno, "cannot copy %s to %s (TMPDIR names the folder)",
					   stream->name, folder);
	return byte_stream_check(stream);
}

struct error *byte_stream_allow_random_access(struct byte_stream *stream)
{
	byte_stream_peek(stream, 1);
	if (!stream->is_pipe && !stream->gzip)
		return NULL;

	const char *folder = secure_getenv("TMPDIR") ?: P_tmpdir;
	autofree char *path = xasprintf("%s/stacktop-XXXXXX", folder);
	autoclose int copy = mkostemp(path, O_CLOEXEC);

	if (copy < 0)
		return error_errno(errno, "cannot create a file in %s (TMPDIR names the folder)",
				   folder);
	unlink(path);
	TRY(copy_rest(stream, copy, folder));
	lseek(copy, 0, SEEK_SET);
	end_gzip(stream);
	close_descriptor(&stream->fd);
	stream->fd = take_descriptor(&copy);
	stream->total_bytes = stream->position;
	stream->bytes_read = 0;
	stream->position = 0;
	stream->origin = 0;
	stream->is_pipe = stream->ended = false;
	return NULL;
}

size_t byte_stream_read_at(struct byte_stream *stream, uint64_t position, size_t size, void *out)
{
	uint64_t total = stream->total_bytes;

	if (position >= total)
		return 0;
	size = MIN(size, total - position);
	if (stream->fd < 0) {
		memcpy(out, stream->memory.data + position, size);
		return size;
	}

	ssize_t done = RETRY(pread(stream->fd, out, size, stream->origin + (off_t)position));

	if (done < 0)
		fail(stream, error_errno(errno, "cannot read %s", stream->name));
	return (size_t)MAX(done, 0);
}

struct error *byte_stream_check(const struct byte_stream *stream)
{
	if (!stream->failure)
		return NULL;

	struct error *copy = error_new("%s", stream->failure->message);

	copy->code = stream->failure->code;
	return copy;
}

enum byte_stream_ending byte_stream_ending(const struct byte_stream *stream)
{
	return stream->ending;
}

struct error *byte_stream_error(const struct byte_stream *stream, const char *format, ...)
{
	autofree char *message = FORMATTED(format);

	return error_new("%s: at byte %" PRIu64 "%s: %s", stream->name, stream->position,
			 stream->gzip ? " of the unpacked data" : "", message);
}

void byte_stream_stop(struct byte_stream *stream)
{
	stream->stopping = true;
	if (stream->stop_wakeup.fd >= 0)
		wakeup_signal(&stream->stop_wakeup);
}

void byte_stream_progress(const struct byte_stream *stream, uint64_t *bytes_read,
			  uint64_t *total_bytes)
{
	*bytes_read = stream->bytes_read;
	*total_bytes = stream->total_bytes;
}
