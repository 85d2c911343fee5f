#include "symbols/download/debuginfod.h"

#include <libgen.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include "core/base/clock.h"
#include "core/base/linkage.h"
#include "core/base/thread.h"
#include "core/base/user.h"

#ifdef HAVE_LIBDEBUGINFOD

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

/* Linking it would load curl and some thirty other libraries into every run. */
#define LIBRARY "libdebuginfod.so.1"
#define CALL(function) ((typeof(&(function)))dlsym(library, #function))

static void *_Atomic library;

struct error *debuginfod_load(void)
{
	if (is_statically_linked())
		return error_new("a static build cannot download debug files: use one from 'make'");
	if (!library)
		library = dlopen(LIBRARY, RTLD_NOW);
	return library ? NULL : error_new(LIBRARY " cannot be loaded: install libdebuginfod1");
}

static int on_progress(debuginfod_client *client, long bytes, long size)
{
	struct debuginfod_request *request = CALL(debuginfod_get_user_data)(client);

	/* Until a server has sent data, the arguments count iterations, not bytes. */
	if (CALL(debuginfod_get_url)(client)) {
		request->bytes = (uint64_t)MAX(bytes, 0);
		request->size = (uint64_t)MAX(size, 0);
	}
	return request->cancel;
}

static int call_library(struct debuginfod_request *request)
{
	debuginfod_client *client = CALL(debuginfod_begin)();

	if (!client)
		return -ENOMEM;
	CALL(debuginfod_set_user_data)(client, request);
	CALL(debuginfod_set_progressfn)(client, on_progress);

	int result =
		CALL(debuginfod_find_debuginfo)(client, request->id.bytes, request->id.size, NULL);

	CALL(debuginfod_end)(client);
	return result;
}

#else

struct error *debuginfod_load(void)
{
	return error_new("this build cannot download debug files: install libdebuginfod-dev and "
			 "build again");
}

static int call_library(struct debuginfod_request *request)
{
	(void)request;
	return -ENOSYS;
}

#endif

/* The order is that of debuginfod-client-config(7). */
static char *cache_directory(void)
{
	const char *chosen = getenv("DEBUGINFOD_CACHE_PATH"), *home = getenv("HOME") ?: "";
	const char *caches = getenv("XDG_CACHE_HOME");
	autofree char *older = xasprintf("%s/.debuginfod_client_cache", home);

	if (chosen && *chosen)
		return xstrdup(chosen);
	if (access(older, F_OK) == 0)
		return take(older);
	return caches && *caches ? xasprintf("%s/debuginfod_client", caches)
				 : xasprintf("%s/.cache/debuginfod_client", home);
}

char *debuginfod_cache_path(const struct build_id *id)
{
	autofree char *directory = cache_directory();

	return xasprintf("%s/%s/debuginfo", directory, build_id_text(id).text);
}

/* Under `sudo -E` the cache is the caller's, and root's files in it would break their gdb. */
static void write_as_cache_owner(void)
{
	autofree char *directory = cache_directory();
	char *existing = directory;
	struct stat status = {0};
	uid_t uid;
	gid_t gid;

	while (stat(existing, &status) != 0 && strlen(existing) > 1)
		existing = dirname(existing);

	/* These change only the calling thread. */
	if (sudo_caller(&uid, &gid) && status.st_uid == uid) {
		setfsgid(gid);
		setfsuid(uid);
	}
}

/* An empty file in the cache means that no server had it. Returns its mtime, or 0. */
static uint64_t miss_time(const char *path)
{
	struct stat status;

	if (lstat(path, &status) != 0 || status.st_size)
		return 0;
	return (uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec;
}

static void unref(struct debuginfod_request *request)
{
	if (--request->references)
		return;
	close_descriptor(&request->result);
	free(request);
}

static void *run(void *argument)
{
	struct debuginfod_request *request = argument;
	autofree char *path = debuginfod_cache_path(&request->id);
	uint64_t earlier_miss = miss_time(path);

	write_as_cache_owner();
	request->result = call_library(request);
	request->is_cached_miss = earlier_miss && miss_time(path) == earlier_miss;

	/* The library caches a miss even after a cancel, or with other servers still to try. */
	if (miss_time(path) && !request->is_cached_miss &&
	    (request->cancel || !request->caches_miss))
		unlink(path);
	request->done = true;
	unref(request);
	return NULL;
}

struct error *debuginfod_request_start(const struct build_id *id, bool caches_miss,
				       struct debuginfod_request **request)
{
	autofree struct debuginfod_request *started = xnew(struct debuginfod_request);
	struct thread thread = {0};

	*started =
		(struct debuginfod_request){.id = *id, .caches_miss = caches_miss, .references = 2};
	TRY(thread_start("download", run, started, &thread));
	pthread_detach(thread.handle);
	*request = take(started);
	return NULL;
}

void debuginfod_request_release(struct debuginfod_request **request)
{
	if (!*request)
		return;
	(*request)->cancel = true;
	unref(take(*request));
}
