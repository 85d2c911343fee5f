#include "core/pipeline/file_sum.h"

#include <sys/stat.h>

#include "core/base/thread.h"
#include "core/pipeline/feed.h"
#include "core/pipeline/sum/sum_batches.h"
#include "core/pipeline/sum/sum_dsos.h"

/* Batches are held up to this size, or this part of the memory cap if that is less. */
#define HELD_BYTES_MAX (64 * MIB)
#define HELD_PARTS_IN_CAP 8

struct summed_file {
	struct part part;
	const char *path;
	bool is_stream; /* it cannot be read again */
	uint64_t size;
	bool is_held;
	VEC(struct batch *) batches;
};

struct file_sum {
	const struct session_config *config;
	batch_sink *sink;
	void *context;
	struct notices *notices;
	VEC(struct summed_file) files;
	struct sum_batches batches;
	struct sum_dsos dsos;
	size_t held_bytes;
	struct error *failure; /* of the current file's survey */
	uint64_t bytes_in_all; /* 0 if a file is a stream */

	pthread_mutex_t lock; /* for changes to the rest, and for other threads */
	struct summed_file *current;
	struct feed *feed;
	bool is_stopped;
	uint64_t bytes_done; /* a file that is read twice counts half each time */
};

static struct error *add_file(struct file_sum *sum, const char *path, struct map *seen)
{
	bool is_stdin = same_text(path, "-");
	const char *name = is_stdin ? "standard input" : path;
	struct stat status;

	if ((is_stdin ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
		return error_errno(errno, "cannot open %s", name);

	uint64_t key = hash_combine(status.st_dev, status.st_ino);
	const char *twin = map_get_pointer(seen, key);

	if (twin) {
		notice_warning(sum->notices, "sum-same-file", name);
		name = twin;
	}
	map_put_pointer(seen, key, name);
	vec_push(&sum->files, (struct summed_file){{name, sum->files.count},
						   path,
						   is_stdin || !S_ISREG(status.st_mode),
						   (uint64_t)status.st_size});
	return NULL;
}

static struct error *add_files(struct file_sum *sum)
{
	cleanup(map_free) struct map seen = {0};
	bool has_stream = false;

	vec_each(path, &sum->config->files) {
		TRY(add_file(sum, *path, &seen));
		has_stream |= vec_last(&sum->files).is_stream;
		sum->bytes_in_all += vec_last(&sum->files).size;
	}
	sum->bytes_in_all = has_stream ? 0 : sum->bytes_in_all;
	return NULL;
}

struct error *file_sum_create(const struct session_config *config, batch_sink *sink, void *context,
			      struct notices *notices, struct file_sum **sum)
{
	struct file_sum *created = xnew(struct file_sum);

	*created = (struct file_sum){config, sink, context, notices, .batches.notices = notices};
	pthread_mutex_init(&created->lock, NULL);

	struct error *error = add_files(created);

	if (error)
		file_sum_destroy(take(created));
	*sum = created;
	return error;
}

static void drop_batches(struct summed_file *file)
{
	vec_each(batch, &file->batches)
		batch_destroy(*batch);
	vec_free(&file->batches);
}

void file_sum_destroy(struct file_sum *sum)
{
	if (!sum)
		return;
	vec_each(file, &sum->files) {
		drop_batches(file);
		vec_free(&file->part.events);
	}
	vec_free(&sum->files);
	sum_batches_free(&sum->batches);
	sum_dsos_free(&sum->dsos);
	pthread_mutex_destroy(&sum->lock);
	free(sum);
}

static bool has_room(const struct file_sum *sum, const struct summed_file *file)
{
	size_t cap = sum->config->max_memory ?: SIZE_MAX;

	return sum->held_bytes <
	       (file->is_stream ? cap / 2 : MIN(cap / HELD_PARTS_IN_CAP, HELD_BYTES_MAX));
}

static struct error *hold(struct file_sum *sum, struct summed_file *file, struct batch *batch)
{
	vec_push(&file->batches, batch);
	if (file->is_held) {
		sum_dsos_share(&sum->dsos, batch, sum->notices);
		sum->held_bytes += sizeof(*batch) + batch_bytes(batch);
	}
	if (file->is_held && has_room(sum, file))
		return NULL;
	drop_batches(file);

	HOLD(&sum->lock);
	file->is_held = false;
	return file->is_stream
		       ? error_new("a pipe that is added to other files must fit in half of "
				   "--max-memory; raise that, or save it to a file first")
		       : NULL;
}

/* A batch_sink. */
static void survey_batch(void *context, struct batch *batch)
{
	struct file_sum *sum = context;
	struct error *error = sum_batches_survey(&sum->batches, batch);

	error = error_first(error, hold(sum, sum->current, batch));
	if (error)
		feed_stop(sum->feed);
	sum->failure = error_first(sum->failure, error);
}

static void send_batch(struct file_sum *sum, struct batch *batch)
{
	sum_batches_convert(&sum->batches, batch);
	sum->sink(sum->context, batch);
}

/* A batch_sink, for the second reading. */
static void pass_batch(void *context, struct batch *batch)
{
	struct file_sum *sum = context;

	sum_dsos_share(&sum->dsos, batch, sum->notices);
	send_batch(sum, batch);
}

static bool is_stopped(struct file_sum *sum)
{
	HOLD(&sum->lock);
	return sum->is_stopped;
}

static uint64_t bytes_of_feed(const struct file_sum *sum)
{
	struct session_status status = {0};

	if (!sum->feed)
		return 0;
	feed_get_status(sum->feed, &status);
	if (status.bytes_in_all && sum->current->size)
		status.bytes_read = MIN(status.bytes_read, sum->current->size);
	return status.bytes_read / (sum->current->is_held ? 1 : 2);
}

static void set_feed(struct file_sum *sum, struct summed_file *file, struct feed *feed)
{
	HOLD(&sum->lock);
	sum->bytes_done += bytes_of_feed(sum);
	sum->current = file;
	sum->feed = feed;
	if (feed && sum->is_stopped)
		feed_stop(feed);
}

static struct error *read_file(struct file_sum *sum, struct summed_file *file, batch_sink *sink)
{
	struct feed *feed;

	TRY(feed_create(sum->config, file->path, sink, sum, sum->notices, &feed));
	set_feed(sum, file, feed);

	struct error *error = feed_run(feed);

	set_feed(sum, NULL, NULL);
	feed_destroy(feed);
	error = error_first(error_context(take(sum->failure), "%s", file->part.name), error);
	return error && !strstr(error->message, file->part.name)
		       ? error_context(error, "%s", file->part.name)
		       : error;
}

static struct error *survey_files(struct file_sum *sum, part_list *parts)
{
	vec_each(file, &sum->files) {
		if (is_stopped(sum))
			break;
		file->is_held = has_room(sum, file);
		sum_batches_begin(&sum->batches, &file->part);
		TRY(read_file(sum, file, survey_batch));
		vec_push(parts, &file->part);
	}
	return NULL;
}

static struct summed_file *file_of(struct part *part)
{
	return container_of(part, struct summed_file, part);
}

static void keep_only_held(part_list *parts)
{
	size_t kept = 0;

	vec_each(part, parts)
		if (file_of(*part)->is_held)
			parts->items[kept++] = *part;
	parts->count = kept;
}

static struct error *send_file(struct file_sum *sum, struct summed_file *file)
{
	if (!file->is_held && is_stopped(sum))
		return NULL;
	sum_batches_begin(&sum->batches, &file->part);
	if (!file->is_held)
		return read_file(sum, file, pass_batch);
	vec_each(batch, &file->batches)
		send_batch(sum, *batch);
	vec_free(&file->batches);
	return NULL;
}

struct error *file_sum_run(struct file_sum *sum)
{
	autovec part_list parts = {0};

	TRY(survey_files(sum, &parts));
	if (is_stopped(sum))
		keep_only_held(&parts);
	if (!parts.count)
		return NULL;
	if (!is_stopped(sum))
		vec_each(part, &parts)
			if (!(*part)->has_samples)
				notice_warning(sum->notices, "file-has-no-samples", (*part)->name);
	sum_batches_place(&sum->batches, &parts);
	vec_each(part, &parts)
		TRY(send_file(sum, file_of(*part)));
	return NULL;
}

void file_sum_stop(struct file_sum *sum)
{
	HOLD(&sum->lock);
	sum->is_stopped = true;
	if (sum->feed)
		feed_stop(sum->feed);
}

void file_sum_get_status(struct file_sum *sum, struct session_status *status)
{
	HOLD(&sum->lock);
	status->bytes_in_all = sum->bytes_in_all;
	status->bytes_read =
		MIN(sum->bytes_done + bytes_of_feed(sum), sum->bytes_in_all ?: UINT64_MAX);
}
