#include "core/pipeline/sinks/recorder.h"

#include <inttypes.h>

#include "core/base/text.h"
#include "core/format/io/output_file.h"
#include "core/format/pprof/pprof_write.h"
#include "core/profile/query/visit.h"

/* Batches come at least once a second, so what is on disk is never 2 s behind. */
#define FLUSH_INTERVAL (500 * MILLISECOND)

struct recorder {
	struct recorder_options options;
	struct notices *notices;
	struct recorder_totals totals;
	VEC(char *) finished; /* paths, oldest first */

	/* The file being written. Until it holds something, it has no writer and no name. */
	char *path;
	struct output_file *file;
	struct pprof_writer *writer;
	struct pprof_span span;
	uint64_t flushed;
	bool outgrew_profile;
	uint64_t periods; /* of rotation, that had passed when it was opened */
};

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

static struct error *open_file(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;

	recorder->path = options->rotate ? rotated_path(options->path, recorder->totals.files + 1)
					 : xstrdup(options->path);
	return options->stream
		       ? NULL
		       : output_file_create(recorder->path, recorder->notices, &recorder->file);
}

static void close_file(struct recorder *recorder)
{
	pprof_writer_destroy(take(recorder->writer));
	output_file_destroy(take(recorder->file));
	free(take(recorder->path));
	recorder->outgrew_profile = false;
}

struct error *recorder_create(const struct recorder_options *options, struct notices *notices,
			      struct recorder **created)
{
	struct recorder *recorder = xnew(struct recorder);

	recorder->options = *options;
	recorder->notices = notices;

	struct error *error = open_file(recorder);

	if (error)
		recorder_destroy(take(recorder));
	*created = recorder;
	return error;
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	close_file(recorder);
	vec_each(path, &recorder->finished)
		free(*path);
	vec_free(&recorder->finished);
	free(recorder);
}

static FILE *stream_of(const struct recorder *recorder)
{
	return recorder->options.stream ?: output_file_stream(recorder->file);
}

static struct error *flush(struct recorder *recorder)
{
	recorder->flushed = clock_now();
	return error_context(pprof_writer_flush(recorder->writer), "%s", recorder->path);
}

static struct error *begin(struct recorder *recorder, const struct profile *profile)
{
	recorder->writer = pprof_writer_create(profile, &recorder->span, stream_of(recorder));
	TRY(flush(recorder));
	return recorder->file ? output_file_publish(recorder->file) : NULL;
}

static struct error *rewrite(struct recorder *recorder, struct profile *profile)
{
	struct output_file *file;

	if (recorder->outgrew_profile)
		return error_new("it is too large to write again from memory; use --rotate, or "
				 "raise --max-memory");
	TRY(output_file_create(recorder->path, recorder->notices, &file));
	profile_settle_names(profile);

	FILE *out = output_file_stream(file);
	struct error *error = pprof_write_recording(profile, &(struct query){.other_events = true},
						    &recorder->span, out);

	error = error ?: output_file_publish(file);
	if (!error)
		recorder->totals.bytes = (uint64_t)ftello(out);
	output_file_destroy(file);
	return error;
}

static void remember(struct recorder *recorder)
{
	uint32_t keep = recorder->options.keep;
	typeof(recorder->finished) *finished = &recorder->finished;

	recorder->totals.files++;
	vec_push(finished, take(recorder->path));
	recorder->totals.path = vec_last(finished);
	if (finished->count <= MAX(keep, 1))
		return;
	if (keep)
		old_notice_error(recorder->notices,
				 output_file_remove_beside(recorder->file, finished->items[0]));
	free(finished->items[0]);
	memmove(finished->items, finished->items + 1, --finished->count * sizeof(char *));
}

/* The streamed file is made whole first, so a failure to replace it costs only the late names. */
static struct error *end(struct recorder *recorder, struct profile *profile)
{
	TRY(error_context(pprof_writer_finish(recorder->writer), "%s", recorder->path));
	if (recorder->file && output_file_is_replaceable(recorder->file)) {
		recorder->totals.bytes = (uint64_t)ftello(stream_of(recorder));
		old_notice_error(recorder->notices,
				 error_context(rewrite(recorder, profile),
					       "the recording is whole, but may lack late names"));
	}
	remember(recorder);
	close_file(recorder);
	return NULL;
}

static struct error *rotate(struct recorder *recorder, struct profile *profile)
{
	TRY(end(recorder, profile));
	profile_clear(profile);
	recorder->span.from = profile_history_from(profile);
	memcpy(recorder->span.losses_before, profile_facts(profile)->losses,
	       sizeof(recorder->span.losses_before));
	return open_file(recorder);
}

static bool has_samples(const struct profile *profile)
{
	for (uint32_t event = 0; event < profile_event_count(profile); event++)
		if (profile_event_samples(profile, event))
			return true;
	return false;
}

struct error *recorder_update(struct recorder *recorder, struct profile *profile)
{
	uint64_t now = profile_facts(profile)->duration, period = recorder->options.rotate;

	if (!recorder->writer && !has_samples(profile) &&
	    now < recorder->span.from + FLUSH_INTERVAL)
		return NULL;
	if (!recorder->writer)
		TRY(begin(recorder, profile));
	profile_each_new_sample(profile, &(struct query){.other_events = true}, pprof_writer_add,
				recorder->writer);
	if (profile_is_thinned(profile)) {
		/* The file is now the better copy, so the profile need not hold any samples. */
		recorder->outgrew_profile = true;
		profile_clear(profile);
	}
	if (period && now / period > recorder->periods) {
		recorder->periods = now / period;
		return rotate(recorder, profile);
	}
	return clock_now() - recorder->flushed >= FLUSH_INTERVAL ? flush(recorder) : NULL;
}

struct error *recorder_finish(struct recorder *recorder, struct profile *profile, bool run_failed)
{
	if (!recorder->writer && (run_failed || recorder->totals.files))
		return NULL;
	if (!recorder->writer)
		TRY(begin(recorder, profile));
	return end(recorder, profile);
}

const struct recorder_totals *recorder_totals(const struct recorder *recorder)
{
	return &recorder->totals;
}
