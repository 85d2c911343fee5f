#include "core/pipeline/sinks/growing_file.h"

#include <fcntl.h>

void growing_file_free(struct growing_file *file)
{
	gzip_writer_destroy(take(file->gzip));
	output_file_destroy(take(file->output));
	vec_free(&file->tables);
	vec_free(&file->samples);
}

struct error *growing_file_write(struct growing_file *file, struct buffer *bytes,
				 enum gzip_mode mode)
{
	FILE *out = file->stream ?: output_file_stream(file->output);
	autobuffer struct buffer compressed = {0};

	file->size += bytes->size;
	file->gzip = file->gzip ?: gzip_writer_create();
	gzip_compress(file->gzip, bytes, mode, &compressed);
	if (mode == GZIP_FINISH)
		gzip_writer_destroy(take(file->gzip));
	fwrite(buffer_text(&compressed), 1, compressed.size, out);
	return error_context(output_flush(out), "%s", file->path);
}

/* The next `size` bytes that are written belong in any copy. */
static void keep_range(const struct growing_file *file, byte_ranges *ranges, uint64_t size)
{
	if (size && file->output && output_file_is_replaceable(file->output))
		vec_push(ranges, (struct byte_range){file->size, size});
}

struct error *growing_file_append(struct growing_file *file, struct pprof_chunk *chunk)
{
	keep_range(file, &file->tables, chunk->tables.size);
	TRY(growing_file_write(file, &chunk->tables, GZIP_MORE));
	TRY(growing_file_write(file, &chunk->changes, GZIP_MORE));
	keep_range(file, &file->samples, chunk->final_size);
	TRY(growing_file_write(file, &chunk->samples, chunk->is_last ? GZIP_FINISH : GZIP_FLUSH));
	return file->output ? output_file_publish(file->output) : NULL;
}

struct error *growing_file_check_not_moved(const struct growing_file *file)
{
	if (output_file_is_replaceable(file->output) && output_file_is_at_its_path(file->output))
		return NULL;
	return error_new("%s was moved or removed", file->path);
}

/* Reads through the descriptor that wrote the file, since its path may come to name another. */
struct error *growing_file_open_reader(const struct growing_file *file, gzFile *reader)
{
	TRY(growing_file_check_not_moved(file));

	autoclose int fd = fcntl(fileno(output_file_stream(file->output)), F_DUPFD_CLOEXEC, 0);

	if (fd < 0 || lseek(fd, 0, SEEK_SET) < 0 || !(*reader = gzdopen(fd, "r")))
		return error_errno(errno, "cannot read %s", file->path);
	take_descriptor(&fd);
	return NULL;
}

struct error *growing_file_read(const struct growing_file *file, gzFile reader,
				struct byte_range range, bool is_last, struct buffer *bytes)
{
	autofree char *data = xmalloc(range.size + 1);

	/* Reading one byte past the end makes zlib verify the checksum. */
	if (gzseek(reader, (z_off_t)range.start, SEEK_SET) < 0 ||
	    gzread(reader, data, (unsigned)range.size + is_last) != (int)range.size)
		return error_new("%s was changed, or cannot be read", file->path);
	buffer_add(bytes, data, range.size);
	return NULL;
}

static void close_reader(gzFile *reader)
{
	gzclose(*reader);
}

static struct error *copy_ranges(const struct growing_file *file, const byte_ranges *ranges,
				 struct growing_file *copy, byte_ranges *copied)
{
	cleanup(close_reader) gzFile reader = NULL;
	autobuffer struct buffer bytes = {0};

	TRY(growing_file_open_reader(file, &reader));
	vec_each(range, ranges) {
		TRY(growing_file_read(file, reader, *range, false, &bytes));
		keep_range(copy, copied, range->size);
		TRY(growing_file_write(copy, &bytes, GZIP_MORE));
	}
	return NULL;
}

static struct error *write_copy(const struct growing_file *file, struct buffer *restated,
				struct notices *notices, struct growing_file *copy)
{
	TRY(growing_file_check_not_moved(file));
	TRY(output_file_create(file->path, notices, &copy->output));
	TRY(copy_ranges(file, &file->tables, copy, &copy->tables));
	TRY(copy_ranges(file, &file->samples, copy, &copy->samples));
	TRY(growing_file_write(copy, restated, GZIP_FLUSH));
	TRY(growing_file_check_not_moved(file));
	return output_file_publish(copy->output);
}

struct error *growing_file_compact(struct growing_file *file, struct buffer *restated,
				   struct notices *notices)
{
	struct growing_file copy = {file->path};
	struct error *error = write_copy(file, restated, notices, &copy);

	if (error) {
		growing_file_free(&copy);
		lseek(fileno(output_file_stream(file->output)), 0, SEEK_END);
		return error;
	}
	growing_file_free(file);
	*file = copy;
	return NULL;
}
