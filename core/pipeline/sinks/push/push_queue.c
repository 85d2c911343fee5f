#include "core/pipeline/sinks/push/push_queue.h"

#include "core/base/clock.h"
#include "core/base/hash.h"
#include "core/base/thread.h"

#define FIRST_BACKOFF (500 * MILLISECOND)
#define LONGEST_BACKOFF (60 * SECOND)

/* The server refuses a profile that is an hour old. */
#define AGE_MAX (55 * (60 * SECOND))

#define CLOSING_TIME (10 * SECOND)
#define CLOSING_FAILURES 3

struct queued_request {
	struct push_request request;
	uint32_t deferrals;
};

struct push_queue {
	struct push_queue_options options;
	struct notices *notices;
	struct thread thread;
	atomic_bool cancel;

	pthread_mutex_t lock; /* guards the rest, and is not held during a post */
	pthread_cond_t changed;
	VEC(struct queued_request) waiting;  /* oldest first */
	size_t bytes;			     /* of those */
	uint32_t failures;		     /* in a row, since the start or the closing */
	uint64_t backoff_until, asked_until; /* our own pause, and that of Retry-After */
	uint64_t deadline;		     /* 0 until it is closed */
	bool is_over;
	uint64_t outages;
	bool is_in_outage;
	struct push_count delivered, lost[PUSH_LOSS_COUNT];
	uint64_t profiles_reported[PUSH_LOSS_COUNT];
};

static const char *const loss_causes[PUSH_LOSS_COUNT] = {
	[PUSH_LOST_REFUSED] = "the server refused them",
	[PUSH_LOST_QUEUE_FULL] = "the queue was full",
	[PUSH_LOST_TOO_OLD] = "they became too old for the server",
	[PUSH_LOST_AT_END] = "the run ended before the server took them",
	[PUSH_LOST_UNENCODED] = "they came faster than they could be encoded",
};

static void add_count(struct push_count *sum, struct push_count count)
{
	sum->profiles += count.profiles;
	sum->samples += count.samples;
}

/* A long run reports each cause whenever its count has doubled. */
static void count_loss(struct push_queue *queue, enum push_loss loss, struct push_count count)
{
	struct push_count *lost = &queue->lost[loss];

	add_count(lost, count);
	if (queue->deadline || lost->profiles < 2 * queue->profiles_reported[loss])
		return;
	queue->profiles_reported[loss] = lost->profiles;
	notice_error(queue->notices, "push-dropping", loss_causes[loss], lost->profiles);
}

static void drop(struct push_queue *queue, struct queued_request queued, enum push_loss loss)
{
	count_loss(queue, loss, queued.request.count);
	buffer_free(&queued.request.body);
}

static size_t bytes_of(const struct queued_request *queued)
{
	return sizeof(*queued) + queued->request.body.capacity;
}

static struct queued_request remove_at(struct push_queue *queue, size_t position)
{
	struct queued_request *slot = &queue->waiting.items[position], removed = *slot;

	memmove(slot, slot + 1, (--queue->waiting.count - position) * sizeof(*slot));
	queue->bytes -= bytes_of(&removed);
	return removed;
}

static void insert(struct push_queue *queue, struct queued_request queued)
{
	size_t at = queue->waiting.count;

	vec_push(&queue->waiting, queued);
	for (; at && queue->waiting.items[at - 1].request.time > queued.request.time; at--)
		queue->waiting.items[at] = queue->waiting.items[at - 1];
	queue->waiting.items[at] = queued;
	queue->bytes += bytes_of(&queued);
	while (queue->waiting.count > 1 && queue->bytes > queue->options.max_bytes)
		drop(queue, remove_at(queue, 0), PUSH_LOST_QUEUE_FULL);
}

static void drop_old(struct push_queue *queue)
{
	uint64_t now = clock_read(CLOCK_REALTIME);

	while (queue->waiting.count && queue->waiting.items[0].request.time + AGE_MAX < now)
		drop(queue, remove_at(queue, 0), PUSH_LOST_TOO_OLD);
}

/* The oldest of the least deferred, so that one that the server never takes blocks no other. */
static size_t next_position(const struct push_queue *queue)
{
	size_t best = 0;

	for (size_t at = 1; at < queue->waiting.count; at++)
		if (queue->waiting.items[at].deferrals < queue->waiting.items[best].deferrals)
			best = at;
	return best;
}

/* Waits until a request is due. Returns false once sending is over. */
static bool take_next(struct push_queue *queue, struct queued_request *next)
{
	HOLD(&queue->lock);
	for (;;) {
		uint64_t due = MAX(queue->backoff_until, queue->asked_until), now = clock_now();

		drop_old(queue);
		queue->is_over = queue->cancel ||
				 (queue->deadline &&
				  (!queue->waiting.count || MAX(due, now) >= queue->deadline ||
				   queue->failures >= CLOSING_FAILURES));
		if (queue->is_over) {
			pthread_cond_broadcast(&queue->changed);
			return false;
		}
		if (!queue->waiting.count)
			pthread_cond_wait(&queue->changed, &queue->lock);
		else if (now < due)
			condition_wait_until(&queue->changed, &queue->lock, due);
		else
			break;
	}
	*next = remove_at(queue, next_position(queue));
	return true;
}

/* Up to a quarter shorter at random, so that many machines do not all retry at once. */
static uint64_t backoff_after(uint32_t failures)
{
	uint64_t pause = MIN(FIRST_BACKOFF << MIN(failures, 16), LONGEST_BACKOFF);

	return pause - hash_word(clock_now()) % (pause / 4);
}

static void retry_later(struct push_queue *queue, struct queued_request queued,
			const struct push_reply *reply)
{
	if (!queue->is_in_outage && !queue->cancel)
		notice_error(queue->notices, "push-failing", queue->options.url, reply->reason,
			     ++queue->outages);
	queue->is_in_outage = true;
	queue->backoff_until = clock_now() + backoff_after(queue->failures++);
	queue->asked_until = clock_now() + reply->retry_after;
	queued.deferrals += reply->outcome == PUSH_DEFERRED;
	insert(queue, queued);
}

static void settle(struct push_queue *queue, struct queued_request queued,
		   const struct push_reply *reply)
{
	HOLD(&queue->lock);
	if (reply->outcome == PUSH_UNAVAILABLE || reply->outcome == PUSH_DEFERRED) {
		retry_later(queue, queued, reply);
		return;
	}
	queue->failures = 0;
	if (reply->outcome == PUSH_REFUSED) {
		notice_warning(queue->notices, "push-refused", queue->options.url, reply->reason);
		drop(queue, queued, PUSH_LOST_REFUSED);
		return;
	}
	if (queue->is_in_outage)
		notice_error(queue->notices, "push-works-again", queue->outages);
	queue->is_in_outage = false;
	add_count(&queue->delivered, queued.request.count);
	buffer_free(&queued.request.body);
}

static void *send_requests(void *argument)
{
	struct push_queue *queue = argument;

	for (struct queued_request next; take_next(queue, &next);) {
		struct push_reply reply = queue->options.post(queue->options.context,
							      &next.request.body, &queue->cancel);

		settle(queue, next, &reply);
	}
	return NULL;
}

struct error *push_queue_create(const struct push_queue_options *options, struct notices *notices,
				struct push_queue **queue)
{
	struct push_queue *created = xnew(struct push_queue);

	created->options = *options;
	created->notices = notices;
	pthread_mutex_init(&created->lock, NULL);
	condition_init(&created->changed);

	struct error *error = thread_start("push", send_requests, created, &created->thread);

	if (error)
		push_queue_finish(take(created));
	*queue = created;
	return error;
}

void push_queue_add(struct push_queue *queue, struct push_request *request)
{
	HOLD(&queue->lock);
	insert(queue, (struct queued_request){*request});
	request->body = (struct buffer){0};
	pthread_cond_broadcast(&queue->changed);
}

void push_queue_count_loss(struct push_queue *queue, enum push_loss loss, struct push_count count)
{
	HOLD(&queue->lock);
	count_loss(queue, loss, count);
}

void push_queue_close(struct push_queue *queue)
{
	HOLD(&queue->lock);
	queue->deadline = clock_now() + CLOSING_TIME;
	queue->backoff_until = queue->failures = 0;
	pthread_cond_broadcast(&queue->changed);
}

bool push_queue_wait(struct push_queue *queue, uint64_t timeout)
{
	HOLD(&queue->lock);
	uint64_t end = MIN(clock_now() + timeout, queue->deadline);

	while (!queue->is_over && clock_now() < end)
		condition_wait_until(&queue->changed, &queue->lock, end);
	return queue->is_over || end == queue->deadline;
}

static void cancel(struct push_queue *queue)
{
	HOLD(&queue->lock);
	queue->cancel = true;
	queue->deadline = clock_now();
	pthread_cond_broadcast(&queue->changed);
}

struct push_totals push_queue_finish(struct push_queue *queue)
{
	cancel(queue);
	thread_join(&queue->thread);
	vec_each(queued, &queue->waiting)
		drop(queue, *queued, PUSH_LOST_AT_END);

	struct push_totals totals = {queue->delivered};

	for (enum push_loss loss = 0; loss < PUSH_LOSS_COUNT; loss++) {
		struct push_count lost = queue->lost[loss];

		add_count(&totals.dropped, lost);
		if (lost.profiles)
			notice_warning(queue->notices, "push-dropped", loss_causes[loss],
				       lost.profiles, lost.samples);
	}
	vec_free(&queue->waiting);
	pthread_cond_destroy(&queue->changed);
	pthread_mutex_destroy(&queue->lock);
	free(queue);
	return totals;
}
