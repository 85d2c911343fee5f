#include "core/profile/annotate/script_source.h"

#include "core/base/file.h"
#include "core/base/user.h"
#include "core/profile/annotate/package_source.h"
#include "core/runtime/runtime.h"
#include "symbols/files/process_fs.h"

/* Times here are whole seconds, each rounded down. */
#define ROUNDING_SECONDS 1

static struct error *open_in_process(struct process_fs *fs, const char *folder, const char *path,
				     int *fd)
{
	autofree char *absolute = path[0] == '/' ? xstrdup(path) : xasprintf("%s/%s", folder, path);
	struct stat status;

	return process_fs_open(fs, absolute, OPEN_SUGGESTED, &status, fd);
}

static struct error *open_saved(const char *symfs, const char *path, int *fd)
{
	struct stat status;

	if (symfs) {
		autofree char *inside = xasprintf("%s/%s", symfs, path);

		error_destroy(process_fs_open(NULL, inside, OPEN_SUGGESTED, &status, fd));
	}
	return *fd >= 0 ? NULL : process_fs_open(NULL, path, OPEN_SUGGESTED, &status, fd);
}

/* A script can name any path. Without its credentials, root must not read a private file for it. */
static struct error *open_without_process(const struct script_origin *origin, const char *path,
					  int *fd)
{
	struct stat status;
	uid_t caller;
	gid_t group;

	if (origin->runtime && dso_has_several_roots(origin->runtime))
		return error_new("its process has exited, and %s may differ between containers",
				 path);
	TRY(origin->runtime ? dso_open_source(origin->runtime, path, fd)
			    : open_saved(origin->symfs, path, fd));
	if (geteuid() != 0 || (fstat(*fd, &status) == 0 &&
			       ((status.st_mode & S_IROTH) ||
				(sudo_caller(&caller, &group) && status.st_uid == caller))))
		return NULL;
	close_descriptor(fd);
	return error_new("%s is private, and the process that named it is not running", path);
}

/* `fs` and `folder` are the process's, or NULL if it is not running. */
static struct error *open_path(const struct script_origin *origin, struct process_fs *fs,
			       const char *folder, const char *path, int *fd)
{
	return fs ? open_in_process(fs, folder, path, fd) : open_without_process(origin, path, fd);
}

static struct error *open_package_source(const struct script_origin *origin, struct process_fs *fs,
					 const char *folder, const char *path, int *fd)
{
	autovec source_paths paths = {0};
	struct error *error = NULL;

	package_source_paths(fs ? origin->pid : 0, path, &paths);
	vec_each(candidate, &paths) {
		if (*fd < 0 && !error)
			error = open_path(origin, fs, folder, *candidate, fd);
		if (error && (error->code == ENOENT || error->code == ENOTDIR))
			error_destroy(take(error));
		free(*candidate);
	}
	if (*fd >= 0 || error)
		return error;
	return error_new("%s is not in %s, nor in its src/main/java", path,
			 fs ? "the process's working folder or class path" : "this folder");
}

struct error *script_source_open(const struct script_origin *origin, const char *path, int *fd)
{
	*fd = -1;
	if ((path[0] == '<' && ends_with(path, ">")) || starts_with(path, "node:"))
		return error_new("no source: the code of %s was not loaded from a file", path);

	/* A process that started after the sample has only reused the pid. */
	time_t started = origin->runtime ? process_start_time(origin->pid) : 0;
	bool is_same = started && started <= origin->sampled + ROUNDING_SECONDS;
	autofree char *folder = is_same ? process_working_folder(origin->pid) : NULL;
	struct process_fs *fs = folder ? process_fs_of(origin->pid) : NULL;
	bool has_process = fs;
	time_t loaded = fs ? started : origin->run_started;
	const char *since = fs ? "the process" : "the profile";
	struct error *error = (runtime_is_package_source(path) ? open_package_source : open_path)(
		origin, fs, folder, path, fd);
	struct stat status;

	process_fs_unref(fs);
	TRY(error_context(error, "no source"));
	if (!has_process && path[0] != '/')
		return error_new("%s is a relative path, so this may be another file of that name",
				 path);
	if (loaded && fstat(*fd, &status) == 0 && status.st_mtime > loaded + ROUNDING_SECONDS)
		return error_new("%s changed after %s started, so its lines may not match",
				 path_basename(path), since);
	return NULL;
}
