#include "tui/widgets/output_reader.h"

#include <poll.h>

#include "core/base/thread.h"
#include "core/base/wakeup.h"

struct output_reader {
	int fd;
	struct thread thread;
	struct wakeup has_output, stop;

	pthread_mutex_t lock; /* guards the rest */
	struct transcript unread;
};

static void *read_output(void *argument)
{
	struct output_reader *reader = argument;
	struct pollfd sources[] = {{reader->fd, POLLIN}, {reader->stop.fd, POLLIN}};
	char bytes[64 * KIB];

	while (RETRY(poll(sources, ARRAY_SIZE(sources), -1)) > 0 && !sources[1].revents) {
		ssize_t size = read(reader->fd, bytes, sizeof(bytes));

		if (size == 0 || (size < 0 && errno != EAGAIN))
			break;

		pthread_mutex_lock(&reader->lock);
		transcript_add(&reader->unread, bytes, (size_t)MAX(size, 0));
		pthread_mutex_unlock(&reader->lock);
		wakeup_signal(&reader->has_output);
	}
	return NULL;
}

static struct error *start(struct output_reader *reader)
{
	TRY(wakeup_open(&reader->has_output));
	TRY(wakeup_open(&reader->stop));
	return thread_start("command-output", read_output, reader, &reader->thread);
}

struct error *output_reader_start(int fd, struct output_reader **reader)
{
	struct output_reader *created = xnew(struct output_reader);

	created->fd = fd;
	created->has_output.fd = created->stop.fd = -1;
	pthread_mutex_init(&created->lock, NULL);

	struct error *error = start(created);

	if (error)
		output_reader_destroy(take(created));
	*reader = created;
	return error;
}

void output_reader_destroy(struct output_reader *reader)
{
	if (!reader)
		return;
	wakeup_signal(&reader->stop);
	thread_join(&reader->thread);
	wakeup_close(&reader->has_output);
	wakeup_close(&reader->stop);
	pthread_mutex_destroy(&reader->lock);
	transcript_free(&reader->unread);
	free(reader);
}

int output_reader_fd(const struct output_reader *reader)
{
	return reader->has_output.fd;
}

void output_reader_take(struct output_reader *reader, struct transcript *transcript)
{
	HOLD(&reader->lock);
	wakeup_clear(&reader->has_output);
	transcript_move(&reader->unread, transcript);
}
