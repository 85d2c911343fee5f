#include "symbols/download.h"

#include <errno.h>

bool download_possible(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && urls[strspn(urls, " ")];
}

#ifdef HAVE_LIBDEBUGINFOD

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

/* Linking it would load curl and some thirty other libraries into every run. */
#define LIBRARY "libdebuginfod.so.1"
#define CALL(library, function) ((typeof(&(function)))dlsym(library, #function))

static int should_stop(debuginfod_client *client, long done, long total)
{
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD);
	const atomic_bool *abandon = CALL(library, debuginfod_get_user_data)(client);

	(void)done;
	(void)total;
	dlclose(library);
	return *abandon;
}

struct error *download_debug_file(const struct build_id *id, const atomic_bool *abandon,
				  struct elf_file **file)
{
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NODELETE);
	debuginfod_client *client = library ? CALL(library, debuginfod_begin)() : NULL;
	autofree char *path = NULL;

	if (!client)
		return error_new("DEBUGINFOD_URLS is set, but " LIBRARY
				 " cannot be loaded: install libdebuginfod1");
	CALL(library, debuginfod_set_user_data)(client, (void *)abandon);
	CALL(library, debuginfod_set_progressfn)(client, should_stop);

	int result = CALL(library, debuginfod_find_debuginfo)(client, id->bytes, id->size, &path);
	autoclose int fd = result;

	CALL(library, debuginfod_end)(client);
	dlclose(library);
	if (result == -ENOENT)
		return NULL;
	if (result < 0)
		return error_errno(-result, "cannot download debug files from DEBUGINFOD_URLS");
	return elf_file_map(fd, path, file);
}

#else

struct error *download_debug_file(const struct build_id *id, const atomic_bool *abandon,
				  struct elf_file **file)
{
	(void)id;
	(void)abandon;
	(void)file;
	return error_new("DEBUGINFOD_URLS is set, but this build cannot download debug files: "
			 "install libdebuginfod-dev and build again");
}

#endif
