#include "core/source/identity/identity_reader.h"

#include "core/base/clock.h"
#include "core/base/thread.h"
#include "core/source/identity/identity_files.h"

/* Exec reports itself before it sets up the arguments. The delay doubles with each try. */
#define FIRST_RETRY (600 * MICROSECOND)
#define TRIES_MAX 8

/* After this long in one read, a thread counts as blocked. */
#define LONGEST_READ (50 * MILLISECOND)
#define THREADS_MAX 8

/* The last of its owner and its threads to leave frees it. */
struct identity_reader {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	const struct wakeup *done; /* NULL once the owner is leaving */
	pthread_mutex_t done_lock; /* held in place of `lock` to signal it; both, to clear it */
	bool is_abandoned;
	identity_requests waiting, answered;
	unsigned threads, reading;
	uint64_t last_start; /* of a read */
};

struct identity_reader *identity_reader_create(const struct wakeup *done)
{
	struct identity_reader *reader = xnew(struct identity_reader);

	pthread_mutex_init(&reader->lock, NULL);
	pthread_mutex_init(&reader->done_lock, NULL);
	condition_init(&reader->changed);
	reader->done = done;
	return reader;
}

static void unlock_and_leave(struct identity_reader *reader)
{
	bool is_last = reader->is_abandoned && !reader->threads;

	pthread_cond_broadcast(&reader->changed);
	pthread_mutex_unlock(&reader->lock);
	if (!is_last)
		return;
	vec_each(request, &reader->answered)
		free(request->record);
	vec_free(&reader->answered);
	vec_free(&reader->waiting);
	pthread_cond_destroy(&reader->changed);
	pthread_mutex_destroy(&reader->lock);
	pthread_mutex_destroy(&reader->done_lock);
	free(reader);
}

void identity_reader_destroy(struct identity_reader *reader)
{
	uint64_t deadline = clock_now() + LONGEST_READ;

	if (!reader)
		return;
	pthread_mutex_lock(&reader->lock);
	pthread_mutex_lock(&reader->done_lock);
	reader->done = NULL;
	pthread_mutex_unlock(&reader->done_lock);
	pthread_cond_broadcast(&reader->changed);
	while (reader->threads && clock_now() < deadline)
		condition_wait_until(&reader->changed, &reader->lock, deadline);
	reader->is_abandoned = true;
	unlock_and_leave(reader);
}

static void signal_done(struct identity_reader *reader)
{
	HOLD(&reader->done_lock);
	if (reader->done)
		wakeup_signal(reader->done);
}

/* Called with the lock, which it releases meanwhile. */
static void answer(struct identity_reader *reader, struct identity_request request)
{
	bool is_early;

	reader->reading++;
	reader->last_start = clock_now();
	pthread_mutex_unlock(&reader->lock);
	request.record = identity_files_read(request.pid, request.is_whole, &is_early);
	request.record->head.time = clock_now();
	pthread_mutex_lock(&reader->lock);
	reader->reading--;
	if (is_early && request.tries < TRIES_MAX) {
		free(take(request.record));
		request.due = clock_now() + (FIRST_RETRY << request.tries++);
		vec_push(&reader->waiting, request);
		return;
	}
	vec_push(&reader->answered, request);
	if (reader->waiting.count)
		return;
	pthread_mutex_unlock(&reader->lock);
	signal_done(reader);
	pthread_mutex_lock(&reader->lock);
}

/* Takes the newest that is due, as its process may be a short one. Else sets the time to wait. */
static bool take_due(identity_requests *waiting, struct identity_request *request, uint64_t *next)
{
	uint64_t now = clock_now();

	for (size_t i = waiting->count; i-- > 0;) {
		*request = waiting->items[i];
		*next = MIN(*next, request->due);
		if (request->due <= now) {
			waiting->items[i] = waiting->items[--waiting->count];
			return true;
		}
	}
	return false;
}

static void *run(void *argument)
{
	struct identity_reader *reader = argument;

	thread_wake_promptly();
	pthread_mutex_lock(&reader->lock);
	while (reader->done) {
		struct identity_request request;
		uint64_t next = UINT64_MAX;

		if (take_due(&reader->waiting, &request, &next))
			answer(reader, request);
		else if (reader->waiting.count)
			condition_wait_until(&reader->changed, &reader->lock, next);
		else
			pthread_cond_wait(&reader->changed, &reader->lock);
	}
	reader->threads--;
	unlock_and_leave(reader);
	return NULL;
}

static bool all_are_blocked(const struct identity_reader *reader)
{
	return reader->reading == reader->threads &&
	       clock_now() > reader->last_start + LONGEST_READ;
}

static struct error *add_requests(struct identity_reader *reader, identity_requests *requests)
{
	HOLD(&reader->lock);
	vec_each(request, requests)
		vec_push(&reader->waiting, *request);
	requests->count = 0;
	if (!reader->waiting.count || !all_are_blocked(reader) || reader->threads == THREADS_MAX)
		return NULL;
	TRY(thread_start_detached("identity", run, reader));
	reader->threads++;
	return NULL;
}

struct error *identity_reader_post(struct identity_reader *reader, identity_requests *requests)
{
	bool has_new = requests->count;
	struct error *error = add_requests(reader, requests);

	if (has_new)
		pthread_cond_signal(&reader->changed);
	return error;
}

identity_requests identity_reader_take(struct identity_reader *reader)
{
	HOLD(&reader->lock);
	identity_requests answered = reader->answered;

	reader->answered = (identity_requests){0};
	return answered;
}
