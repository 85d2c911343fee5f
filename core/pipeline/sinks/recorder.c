#include "core/pipeline/sinks/recorder.h"

#include <inttypes.h>

#include "core/pipeline/sinks/growing_file.h"
#include "core/pipeline/sinks/io_thread.h"

/* Batches come at least once a second, so the file is never 2 s behind. */
#define FLUSH_INTERVAL (500 * MILLISECOND)

/* A finished file holds memory and descriptors while it waits for names, and for its rewrite. */
#define WAITING_FILES_MAX 16
#define REWRITES_MAX 64

struct recording_file {
	struct recorder *recorder;
	uint64_t number; /* from 1 */
	char *path;

	/* These belong to the profile's thread. */
	struct pprof_writer *writer; /* NULL until the file has content */
	uint64_t dropped;
	bool has_levels; /* what gauges held when it began */

	/* This belongs to the I/O thread, from the file's first task on. */
	struct growing_file written;

	/* These belong to the last task, which rewrites the file and frees it. */
	struct buffer bytes; /* the final tables, and then each range of samples in turn */
	struct growing_file copy;
	gzFile reader;
	size_t ranges_copied;
};

struct recorder {
	struct sink sink;
	struct recorder_options options;
	struct notices *notices;
	struct io_thread *io;
	bool can_rewrite;	       /* false for a stream, a pipe or a device */
	struct error *_Atomic failure; /* the first failed write */

	/* These belong to the profile's thread. */
	struct profile *profile;
	struct recording_file *current;
	VEC(struct recording_file *) waiting; /* for names; oldest first */
	struct pprof_span span;
	uint64_t flushed_at, dropped;
	uint64_t periods; /* rotation periods that had passed when the current file began */

	/* These belong to the I/O thread. */
	VEC(char *) kept_paths; /* oldest first */
	struct recorder_totals totals;
};

struct append_task {
	struct recording_file *file;
	struct pprof_chunk chunk;
};

static void destroy_file(struct recording_file *file)
{
	gzclose(file->reader);
	growing_file_free(&file->copy);
	growing_file_free(&file->written);
	buffer_free(&file->bytes);
	free(file->path);
	free(file);
}

/* The I/O thread's side. */

static struct error *open_file(struct recording_file *file)
{
	struct growing_file *written = &file->written;

	written->path = file->path;
	written->stream = file->recorder->options.stream;
	if (written->output || written->stream)
		return NULL;
	return output_file_create(file->path, file->recorder->notices, &written->output);
}

static void count_finished_file(struct recorder *recorder, const struct recording_file *file)
{
	free(recorder->totals.path);
	recorder->totals = (struct recorder_totals){file->number, xstrdup(file->path)};
	if (recorder->can_rewrite)
		recorder->totals.bytes = (uint64_t)ftello(output_file_stream(file->written.output));
	if (recorder->options.keep)
		vec_push(&recorder->kept_paths, xstrdup(file->path));
	if (recorder->kept_paths.count > recorder->options.keep) {
		autofree char *oldest = recorder->kept_paths.items[0];

		vec_remove_first(&recorder->kept_paths);
		notice_from_error(recorder->notices, "old-recording-not-removed",
				  output_file_remove_beside(file->written.output, oldest));
	}
}

static struct error *append(struct recording_file *file, struct pprof_chunk *chunk)
{
	struct notices *notices = file->recorder->notices;

	TRY(open_file(file));
	TRY(growing_file_append(&file->written, chunk));
	if (chunk->restated.size)
		notice_from_error(notices, "recording-not-compacted",
				  growing_file_compact(&file->written, &chunk->restated, notices));
	if (chunk->is_last)
		count_finished_file(file->recorder, file);
	return NULL;
}

static bool run_append(void *context)
{
	autofree struct append_task *task = context;
	struct recorder *recorder = task->file->recorder;

	/* Data after a gap would turn a file that is only cut off into a damaged one. */
	if (!recorder->failure)
		recorder->failure = append(task->file, &task->chunk);
	pprof_chunk_free(&task->chunk);
	return true;
}

static struct error *begin_copy(struct recording_file *file)
{
	TRY(growing_file_open_reader(&file->written, &file->reader));
	file->copy.path = file->path;
	return output_file_create(file->path, file->recorder->notices, &file->copy.output);
}

static struct error *copy_next_range(struct recording_file *file)
{
	if (!file->copy.output)
		TRY(begin_copy(file));

	struct byte_range range = file->written.samples.items[file->ranges_copied++];
	bool is_last = file->ranges_copied == file->written.samples.count;

	TRY(growing_file_read(&file->written, file->reader, range, is_last, &file->bytes));
	TRY(growing_file_write(&file->copy, &file->bytes, is_last ? GZIP_FINISH : GZIP_MORE));
	if (!is_last)
		return NULL;
	TRY(growing_file_check_not_moved(&file->written));
	TRY(output_file_publish(file->copy.output));
	if (file->number == file->recorder->totals.files)
		file->recorder->totals.bytes =
			(uint64_t)ftello(output_file_stream(file->copy.output));
	return NULL;
}

/* Copies one range a call, so that rewriting a large file does not delay the current one. */
static bool run_rewrite(void *context)
{
	struct recording_file *file = context;
	struct recorder *recorder = file->recorder;
	uint64_t finished = recorder->totals.files, keep = recorder->options.keep;
	bool was_removed = keep && file->number + keep <= finished;

	if (recorder->can_rewrite && file->number <= finished && !was_removed) {
		struct error *error = copy_next_range(file);

		if (!error && file->ranges_copied < file->written.samples.count)
			return false;
		notice_from_error(recorder->notices, "recording-not-rewritten", error);
	}
	destroy_file(file);
	return true;
}

/* The profile thread's side. */

/* "night.pb.gz" becomes "night-20301224T235959Z-000001.pb.gz". */
static char *rotated_path(const char *path, uint64_t number)
{
	const char *name = path_basename(path), *extension = strchrnul(name + (*name != 0), '.');
	time_t now = time(NULL);
	struct tm utc;
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
	return xasprintf("%.*s-%s-%06" PRIu64 "%s", (int)(extension - path), path, stamp, number,
			 extension);
}

static void begin_file(struct recorder *recorder, uint64_t number)
{
	const char *path = recorder->options.path;

	recorder->current = xnew(struct recording_file);
	*recorder->current = (struct recording_file){
		recorder, number,
		recorder->options.rotate ? rotated_path(path, number) : xstrdup(path)};
}

static void flush(struct recorder *recorder, bool is_last)
{
	struct recording_file *file = recorder->current;
	struct append_task task = {file,
				   pprof_writer_take_chunk(file->writer, file->dropped, is_last)};

	recorder->flushed_at = clock_now();
	io_thread_post(recorder->io, run_append, xmemdup(&task, sizeof(task)),
		       task.chunk.tables.size + task.chunk.changes.size + task.chunk.samples.size +
			       task.chunk.restated.size);
}

static struct pprof_writer *current_writer(struct recorder *recorder)
{
	if (!recorder->current->writer) {
		recorder->current->writer = pprof_writer_create(recorder->profile, &recorder->span,
								recorder->can_rewrite);
		flush(recorder, false);
	}
	return recorder->current->writer;
}

static void add_samples(void *recorder, const struct sample_group *group)
{
	pprof_writer_add(current_writer(recorder), group);
}

static void drop_samples(void *context, const struct sample_group *group)
{
	struct recorder *recorder = context;

	if (!recorder->dropped)
		notice_warning(recorder->notices, "output-too-slow");
	current_writer(recorder);
	recorder->dropped += group->samples;
	recorder->current->dropped += group->samples;
}

static struct query saved_samples(const struct recorder *recorder)
{
	return (struct query){.other_events = true, .longer_than = recorder->options.longer_than};
}

/* No change is dropped when the output is slow, since the level would stay wrong. */
static void add_gauge_changes(struct recorder *recorder)
{
	struct query query = saved_samples(recorder);
	struct recording_file *file = recorder->current;

	if (file->has_levels) {
		profile_each_new_charge(recorder->profile, &query, pprof_writer_charge,
					file->writer);
		profile_each_new_release(recorder->profile, &query, pprof_writer_release,
					 file->writer);
		return;
	}
	file->has_levels = true;
	profile_each_sample(recorder->profile, &query, pprof_writer_charge, file->writer);

	/* Flush at once: until then, the file says that nothing is held. */
	if (file->number > 1)
		recorder->flushed_at = 0;
}

static void rewrite_oldest(struct recorder *recorder)
{
	struct recording_file *file = recorder->waiting.items[0];

	vec_remove_first(&recorder->waiting);
	file->bytes = pprof_writer_final_tables(file->writer);
	pprof_writer_destroy(take(file->writer));
	io_thread_post(recorder->io, run_rewrite, file,
		       recorder->options.max_backlog / REWRITES_MAX);
}

static void rewrite_named_files(struct recorder *recorder)
{
	bool all_final =
		recorder->waiting.count && profile_requested_names_are_final(recorder->profile);

	while (recorder->waiting.count &&
	       (all_final || pprof_writer_update_names(recorder->waiting.items[0]->writer)))
		rewrite_oldest(recorder);
	if (recorder->waiting.count >= WAITING_FILES_MAX) {
		notice_warning(recorder->notices, "recording-names-too-slow", WAITING_FILES_MAX);
		rewrite_oldest(recorder);
	}
}

static void end_file(struct recorder *recorder)
{
	const struct run_facts *facts = profile_facts(recorder->profile);
	struct query query = saved_samples(recorder);

	pprof_writer_add_levels(recorder->current->writer, recorder->profile, &query);
	flush(recorder, true);
	vec_push(&recorder->waiting, recorder->current);
	begin_file(recorder, recorder->current->number + 1);
	recorder->span.from = facts->duration - facts->duration % SLICE_LENGTH;
	memcpy(recorder->span.losses_before, facts->losses, sizeof(facts->losses));
	recorder->span.cpu_time_before = facts->cpu_time;
}

static bool on_batch(struct sink *sink, struct profile *profile)
{
	struct recorder *recorder = container_of(sink, struct recorder, sink);
	uint64_t now = profile_facts(profile)->duration, period = recorder->options.rotate;
	bool is_backlogged = io_thread_backlog(recorder->io) > recorder->options.max_backlog;
	struct query query = saved_samples(recorder);

	recorder->profile = profile;
	/* Do this first: the new samples' frames would make the symbolizer busy again. */
	rewrite_named_files(recorder);
	profile_each_new_sample(profile, &query, is_backlogged ? drop_samples : add_samples,
				recorder);
	if (now >= recorder->span.from + FLUSH_INTERVAL || profile_gauges_changed(profile))
		current_writer(recorder);
	if (recorder->current->writer)
		add_gauge_changes(recorder);
	if (!recorder->current->writer || is_backlogged)
		return !recorder->failure;
	if (period && now / period > recorder->periods) {
		recorder->periods = now / period;
		end_file(recorder);
	} else if (clock_now() - recorder->flushed_at >= FLUSH_INTERVAL) {
		/* This releases the DSOs of the locations that now have final names. */
		pprof_writer_update_names(recorder->current->writer);
		flush(recorder, false);
	}
	return !recorder->failure;
}

static void on_end(struct sink *sink, struct profile *profile, bool run_failed)
{
	struct recorder *recorder = container_of(sink, struct recorder, sink);

	recorder->profile = profile;
	/* A successful run with no samples still leaves one file. */
	if (!run_failed && recorder->current->number == 1)
		current_writer(recorder);
	if (recorder->current->writer)
		end_file(recorder);
}

struct error *recorder_create(const struct recorder_options *options, struct notices *notices,
			      struct sink **sink)
{
	struct recorder *recorder = xnew(struct recorder);

	*recorder =
		(struct recorder){{on_batch, on_end}, *options, notices, io_thread_create(notices)};
	recorder->span.no_cmdline = options->no_cmdline;
	begin_file(recorder, 1);
	recorder->failure = open_file(recorder->current);
	if (recorder->failure)
		return recorder_finish(&recorder->sink, &(struct recorder_totals){0});
	recorder->can_rewrite =
		!options->stream && output_file_is_replaceable(recorder->current->written.output);
	*sink = &recorder->sink;
	return NULL;
}

struct error *recorder_finish(struct sink *sink, struct recorder_totals *totals)
{
	autofree struct recorder *recorder = container_of(sink, struct recorder, sink);

	while (recorder->waiting.count)
		rewrite_oldest(recorder);
	io_thread_destroy(recorder->io);
	destroy_file(recorder->current);
	vec_free(&recorder->waiting);
	vec_each(path, &recorder->kept_paths)
		free(*path);
	vec_free(&recorder->kept_paths);
	if (recorder->dropped)
		notice_warning(recorder->notices, "output-dropped-samples", recorder->dropped);
	*totals = recorder->totals;
	return recorder->failure;
}
