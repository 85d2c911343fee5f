#include "symbols/download/download.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "core/base/arena.h"
#include "core/base/clock.h"
#include "core/base/text.h"
#include "core/base/thread.h"
#include "symbols/download/debuginfod.h"

#define URLS "DEBUGINFOD_URLS"
#define TIMEOUT "DEBUGINFOD_TIMEOUT"

/*
 * The stall and cleanup times add up to under 5 s. The library checks for a cancel once a second,
 * and then removes its partial file; version 0.192 does not check until the first byte arrives.
 */
#define STALL_TIME (3600 * MILLISECOND)
#define CLEANUP_TIME (1100 * MILLISECOND)
#define POLL_INTERVAL (10 * MILLISECOND)

/*
 * The library reads its servers only from the environment, and does not report which one stalled.
 * So each is tried in turn, with `environ` pointing at a copy that names only that one.
 */
struct server {
	char *name;
	char **environment;
	bool dropped;
};

struct downloader {
	struct notices *notices;
	void (*on_start)(void *context);
	void *context;
	atomic_bool skipping;

	bool started;
	VEC(struct server) servers;
	char **environment; /* the original */
	uint64_t stall_time;
	struct debuginfod_request *skipped;

	pthread_mutex_t lock;
	struct download_progress progress;
};

/* Never freed: another thread, or a cancelled request, may still be inside getenv. */
static struct arena environments;

static bool has_servers;

static void check_for_servers(void)
{
	const char *urls = getenv(URLS);

	has_servers = urls && urls[strspn(urls, " ")];
}

/* The variable is read once, before a download can change it. */
bool download_possible(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, check_for_servers);
	return has_servers;
}

static void use_environment(char **environment)
{
	__atomic_store_n(&environ, environment, __ATOMIC_RELEASE);
}

struct downloader *downloader_create(struct notices *notices, void (*on_start)(void *context),
				     void *context)
{
	struct downloader *downloader = xnew(struct downloader);

	downloader->notices = notices;
	downloader->on_start = on_start;
	downloader->context = context;
	pthread_mutex_init(&downloader->lock, NULL);
	return downloader;
}

static void await_cleanup(const struct debuginfod_request *request)
{
	uint64_t end = clock_now() + CLEANUP_TIME;

	while (request && !request->done && clock_now() < end)
		clock_sleep(POLL_INTERVAL);
}

void downloader_destroy(struct downloader *downloader)
{
	await_cleanup(downloader->skipped);
	debuginfod_request_release(&downloader->skipped);
	if (downloader->environment)
		use_environment(downloader->environment);
	vec_each(server, &downloader->servers)
		free(server->name);
	vec_free(&downloader->servers);
	pthread_mutex_destroy(&downloader->lock);
	free(downloader);
}

static char **environment_with(const char *policy, const char *url)
{
	autofree char *urls = xasprintf(URLS "=%s %s", policy, url);
	size_t count = 0;

	while (environ[count])
		count++;

	/*
	 * These come first, so getenv finds them. With its defaults the library would abort a slow
	 * download, and retry after a cancel.
	 */
	const char *const own[] = {arena_strdup(&environments, urls), TIMEOUT "=0",
				   "DEBUGINFOD_RETRY_LIMIT=0"};
	char **copy = arena_alloc(&environments, sizeof(own) + (count + 1) * sizeof(*copy));

	memcpy(copy, own, sizeof(own));
	memcpy(copy + ARRAY_SIZE(own), environ, (count + 1) * sizeof(*copy));
	return copy;
}

/* Returns the URL without any user name and password. */
static char *server_name(const char *url)
{
	const char *host = strstr(url, "://"), *at = strrchr(url, '@');

	return host && at > host ? xasprintf("%.*s%s", (int)(host + 3 - url), url, at + 1)
				 : xstrdup(url);
}

static void list_servers(struct downloader *downloader)
{
	autofree char *urls = xstrdup(getenv(URLS) ?: "");
	const char *timeout = getenv(TIMEOUT), *policy = "";

	downloader->environment = environ;
	downloader->stall_time = STALL_TIME;
	if (timeout && *timeout)
		downloader->stall_time = (uint64_t)CLAMP(atol(timeout), 0, INT_MAX) * SECOND;

	/* A word such as ima:enforcing is a policy for the servers after it. */
	for (char *rest = urls, *word; (word = strsep(&rest, " "));)
		if (starts_with(word, "ima:"))
			policy = word;
		else if (*word)
			vec_push(
				&downloader->servers,
				(struct server){server_name(word), environment_with(policy, word)});
}

static void show_progress(struct downloader *downloader, const struct debuginfod_request *request,
			  const struct server *server, const char *name)
{
	uint64_t bytes = request ? request->bytes : 0, size = request ? request->size : 0;
	struct download_progress progress = {0};

	if (bytes)
		snprintf(progress.text, sizeof(progress.text),
			 "downloading symbols of %.40s, %s%s%s", name, figure_bytes(bytes).text,
			 size ? " of " : "", size ? figure_bytes(size).text : "");
	else if (request)
		snprintf(progress.text, sizeof(progress.text), "asking %.80s for symbols of %.40s",
			 server->name, name);
	text_sanitize(progress.text);

	HOLD(&downloader->lock);
	downloader->progress = progress;
}

/* Returns false if the request stalled or was skipped. */
static bool await(struct downloader *downloader, struct debuginfod_request *request,
		  const struct server *server, const char *name)
{
	uint64_t bytes = 0, moved_at = clock_now();

	for (; !request->done; clock_sleep(POLL_INTERVAL)) {
		if (bytes != request->bytes)
			moved_at = clock_now();
		bytes = request->bytes;
		if (downloader->skipping ||
		    (downloader->stall_time && clock_now() - moved_at > downloader->stall_time))
			return false;
		show_progress(downloader, request, server, name);
	}
	return true;
}

static void explain_failure(struct downloader *downloader, struct server *server, const char *name,
			    int code)
{
	if (code == EFBIG || (code == ETIME && getenv("DEBUGINFOD_MAXTIME"))) {
		notice_warning(downloader->notices, "download-over-limit", name,
			       code == EFBIG ? "DEBUGINFOD_MAXSIZE" : "DEBUGINFOD_MAXTIME");
		return;
	}
	server->dropped = true;
	notice_warning(downloader->notices, "download-failed", server->name, strerror(code));
}

enum outcome {
	FETCHED,
	NOT_FOUND,
	CACHED_MISS, /* the cache remembers that no server has it */
	FAILED,
};

static enum outcome query_server(struct downloader *downloader, struct server *server,
				 const struct build_id *id, const char *name, bool caches_miss,
				 int *fd)
{
	cleanup(debuginfod_request_release) struct debuginfod_request *request = NULL;

	use_environment(server->environment);
	notice_from_error(downloader->notices, "download-not-started",
			  debuginfod_request_start(id, caches_miss, &request));
	if (!request)
		return FAILED;
	show_progress(downloader, request, server, name);
	downloader->on_start(downloader->context);
	if (!await(downloader, request, server, name)) {
		request->cancel = true;

		/* After a skip, write the profile first: downloader_destroy does the wait. */
		if (downloader->skipping) {
			downloader->skipped = take(request);
			return FAILED;
		}
		server->dropped = true;
		notice_warning(downloader->notices, "download-stalled", server->name,
			       (downloader->stall_time + SECOND / 2) / SECOND);
		await_cleanup(request);
		return FAILED;
	}
	if (request->result == -ENOENT)
		return request->is_cached_miss ? CACHED_MISS : NOT_FOUND;
	if (request->result < 0) {
		explain_failure(downloader, server, name, -request->result);
		return FAILED;
	}
	*fd = request->result;
	request->result = -1;
	return FETCHED;
}

static void start(struct downloader *downloader)
{
	struct error *error = debuginfod_load();

	downloader->started = true;
	if (error) {
		notice_from_error(downloader->notices, "download-unavailable", error);
		return;
	}
	list_servers(downloader);
	notice_info(downloader->notices, "download-enabled");
}

static int query_servers(struct downloader *downloader, const struct build_id *id, const char *name)
{
	size_t lacking = 0;
	int fd = -1;

	if (!downloader->started && !downloader->skipping)
		start(downloader);
	vec_each(server, &downloader->servers) {
		if (server->dropped || downloader->skipping)
			continue;

		bool others_lack_it = lacking + 1 == downloader->servers.count;
		enum outcome outcome =
			query_server(downloader, server, id, name, others_lack_it, &fd);

		if (outcome == FETCHED || outcome == CACHED_MISS)
			break;
		lacking += outcome == NOT_FOUND;
	}
	show_progress(downloader, NULL, NULL, NULL);
	return fd;
}

struct elf_file *downloader_fetch(struct downloader *downloader, const struct build_id *id,
				  const char *name)
{
	autofree char *path = debuginfod_cache_path(id);
	autoclose int cached = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	/* Check the cache first, so that a cached file is used even if its server is down. */
	bool is_cached = fstat(cached, &status) == 0 && S_ISREG(status.st_mode) && status.st_size;
	autoclose int fetched = is_cached ? -1 : query_servers(downloader, id, name);
	struct elf_file *file = NULL;

	if (is_cached || fetched >= 0)
		notice_from_error(
			downloader->notices, "download-unusable",
			error_context(elf_file_map(is_cached ? cached : fetched, path, &file), "%s",
				      name));
	return file;
}

void downloader_skip(struct downloader *downloader)
{
	downloader->skipping = true;
}

struct download_progress downloader_progress(struct downloader *downloader)
{
	HOLD(&downloader->lock);
	return downloader->progress;
}
