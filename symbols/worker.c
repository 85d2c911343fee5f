#include "symbols/worker.h"

#include "core/base/clock.h"
#include "symbols/dso/dso_files.h"
#include "symbols/elf_names.h"
#include "symbols/site_names.h"

/* Each progress report makes the profile look up its provisional names again. */
#define REPORT_INTERVAL (250 * MILLISECOND)

/* Requests come in bursts, and waking for each would cost more than serving it. */
#define BATCHING_DELAY (3 * MILLISECOND)

/* A reader can hold hundreds of megabytes, and new addresses grow rare as a run goes on. */
#define READER_LIFETIME (60 * SECOND)

/* The pending requests for one DSO. It has a hold on the DSO's files. */
struct job {
	struct dso *dso;
	struct map addresses;	     /* a set; under the worker's lock */
	bool is_finishing;	     /* likewise; see worker_finish_dso */
	struct dwarf_reader *reader; /* only the worker thread uses this and the rest */
	bool reader_tried;
	uint64_t used_at;
};

static void report_progress(void *context)
{
	struct worker *worker = context;

	worker->progress++;
	worker->reported_at = clock_now();
	if (worker->options.on_progress)
		worker->options.on_progress(worker->options.context);
}

void worker_init(struct worker *worker, const struct symbolizer_options *options,
		 struct notices *notices)
{
	worker->options = *options;
	worker->notices = notices;
	worker->downloader = downloader_create(notices, report_progress, worker);
	pthread_mutex_init(&worker->lock, NULL);
	condition_init(&worker->has_work);
	pthread_cond_init(&worker->is_idle, NULL);
}

static void destroy_job(struct job *job)
{
	dwarf_reader_destroy(job->reader);
	map_free(&job->addresses);
	dso_drop_files(job->dso);
	dso_unref(job->dso);
	free(job);
}

void worker_abandon(struct worker *worker)
{
	HOLD(&worker->lock);
	downloader_skip(worker->downloader);
	worker->abandon = true;
	worker->busy = false;
	pthread_cond_signal(&worker->has_work);
	pthread_cond_broadcast(&worker->is_idle);
}

void worker_free(struct worker *worker)
{
	worker_abandon(worker);
	thread_join(&worker->thread);
	downloader_destroy(worker->downloader);
	pthread_cond_destroy(&worker->has_work);
	pthread_cond_destroy(&worker->is_idle);
	pthread_mutex_destroy(&worker->lock);
}

static void read_lines(struct worker *worker, struct job *job, uint64_t address)
{
	cleanup(arena_free) struct arena texts = {0};
	struct code_site sites[INLINE_DEPTH_MAX];

	if (dso_lines_get(job->dso, address))
		return;
	if (!job->reader_tried)
		job->reader = dwarf_reader_create(job->dso, worker->downloader, &worker->abandon);
	job->reader_tried = true;

	size_t count = job->reader ? name_sites(job->dso, job->reader, address, &texts, sites) : 0;

	if (!worker->abandon)
		dso_lines_put(job->dso, address, sites, count);
}

static void run_job(struct worker *worker, struct job *job, const struct map *addresses)
{
	if (dso_awaits_download(job->dso))
		dso_download_debug_file(job->dso, worker->downloader);
	map_each(slot, addresses) {
		if (worker->abandon)
			break;

		/* A download renames the functions, and the files may close after this job. */
		dso_function_at(job->dso, slot->key);
		if (!worker->options.no_inline)
			read_lines(worker, job, slot->key);
		if (clock_now() - worker->reported_at > REPORT_INTERVAL)
			report_progress(worker);
	}
	job->used_at = clock_now();
	dso_report_problem(job->dso, worker->notices);
}

/* Prefers a job that needs no download. */
static struct job *next_job(struct worker *worker)
{
	struct job *slow = NULL;

	map_each(slot, &worker->jobs) {
		struct job *job = slot->pointer;

		if (job->addresses.count && !dso_awaits_download(job->dso))
			return job;
		if (job->addresses.count)
			slow = job;
	}
	return slow;
}

static struct job *take_stale_job(struct worker *worker)
{
	map_each(slot, &worker->jobs) {
		struct job *job = slot->pointer;

		if (!job->addresses.count &&
		    (job->is_finishing || clock_now() - job->used_at > READER_LIFETIME)) {
			map_remove(&worker->jobs, slot->key);
			return job;
		}
	}
	return NULL;
}

/* Every branch releases the lock for its slow part. */
static void *run(void *argument)
{
	struct worker *worker = argument;

	worker->reported_at = clock_now();
	HOLD(&worker->lock);
	while (!worker->abandon) {
		struct job *job = take_stale_job(worker);

		if (job) {
			pthread_mutex_unlock(&worker->lock);
			destroy_job(job);
		} else if ((job = next_job(worker))) {
			cleanup(map_free) struct map addresses = job->addresses;

			job->addresses = (struct map){0};
			pthread_mutex_unlock(&worker->lock);
			run_job(worker, job, &addresses);
		} else if (worker->busy) {
			/* A thread that sees `busy` cleared must also see the new progress. */
			worker->progress++;
			worker->busy = false;
			pthread_cond_broadcast(&worker->is_idle);
			pthread_mutex_unlock(&worker->lock);
			report_progress(worker);
		} else {
			condition_wait_until(&worker->has_work, &worker->lock,
					     clock_now() + READER_LIFETIME);
			pthread_mutex_unlock(&worker->lock);
			clock_sleep(BATCHING_DELAY);
		}
		pthread_mutex_lock(&worker->lock);
	}
	map_each(slot, &worker->jobs)
		destroy_job(slot->pointer);
	map_free(&worker->jobs);
	return NULL;
}

bool worker_request(struct worker *worker, struct dso *dso, uint64_t address)
{
	HOLD(&worker->lock);
	if (worker->abandon)
		return false;
	if (!worker->thread.running && !worker->cannot_start) {
		struct error *error = thread_start("symbols", run, worker, &worker->thread);

		worker->cannot_start = error;
		notice_from_error(worker->notices, "symbol-thread-failed", error);
	}
	if (worker->cannot_start)
		return false;

	struct job *job = map_get_pointer(&worker->jobs, (uintptr_t)dso);

	if (!job && !dso_hold_files(dso))
		return false;
	if (!job) {
		job = xnew(struct job);
		job->dso = dso_ref(dso);
		map_put_pointer(&worker->jobs, (uintptr_t)dso, job);
	}
	map_put(&job->addresses, address, true);
	job->is_finishing = dso_is_retired(dso);
	worker->busy = true;
	pthread_cond_signal(&worker->has_work);
	return true;
}

void worker_finish_dso(struct worker *worker, struct dso *dso)
{
	HOLD(&worker->lock);
	struct job *job = map_get_pointer(&worker->jobs, (uintptr_t)dso);

	if (job) {
		job->is_finishing = true;
		pthread_cond_signal(&worker->has_work);
	}
}

void worker_settle(struct worker *worker)
{
	HOLD(&worker->lock);
	while (worker->busy)
		pthread_cond_wait(&worker->is_idle, &worker->lock);
}
