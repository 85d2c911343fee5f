#include "core/format/io/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "core/base/clock.h"
#include "core/base/hash.h"
#include "core/base/user.h"

#define LINKS_MAX 40

struct output_file {
	char *path;
	int folder; /* held open, so that nobody can swap a part of the path meanwhile */
	char *name;
	char *temporary; /* its name until it is published, or NULL */
	bool in_place, published;
	FILE *stream;
	struct notices *notices;
};

static bool is_trusted(uid_t owner)
{
	uid_t uid;
	gid_t gid;

	return owner == 0 || owner == geteuid() || (sudo_caller(&uid, &gid) && owner == uid);
}

static struct error *refuse(const char *name, const char *kind, uid_t owner)
{
	return error_new("%s is a %s that belongs to another user (uid %u); remove it or choose "
			 "another path",
			 name, kind, owner);
}

/* Only the kernel can follow the links in /proc, such as the one behind /dev/stdout. */
static bool is_in_proc(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static struct error *enter_folder(struct output_file *file, const char *name, int flags)
{
	int inner = openat(file->folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (inner < 0)
		return error_errno(errno, "%s", name);
	close_descriptor(&file->folder);
	file->folder = inner;
	return NULL;
}

static struct error *adopt(struct output_file *file, int fd)
{
	if (fd < 0)
		return error_errno(errno, "cannot open it");
	file->stream = fdopen(fd, "w");
	if (file->stream)
		return NULL;
	close(fd);
	return error_errno(ENOMEM, "cannot open it");
}

static struct error *open_in_place(struct output_file *file, int flags)
{
	file->in_place = true;
	return adopt(file, openat(file->folder, file->name,
				  O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC | flags));
}

static char *temporary_name(void)
{
	return xasprintf(".stacktop-%016" PRIx64 ".tmp",
			 hash_combine((uint64_t)getpid(), clock_now()));
}

/* Under sudo the caller becomes the owner. Use it only on a file that was just created. */
static struct error *adopt_new(struct output_file *file, int fd)
{
	uid_t uid;
	gid_t gid;

	if (sudo_caller(&uid, &gid) && fchown(fd, uid, gid) < 0)
		notice_warning(file->notices, "output-stays-roots", file->path, uid,
			       strerror(errno));
	return adopt(file, fd);
}

/* Where the system allows, the file has no name at first, so that a kill leaves nothing behind. */
static struct error *open_temporary(struct output_file *file)
{
	if (access("/proc/self/fd", X_OK) == 0) {
		int nameless = openat(file->folder, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);

		if (nameless >= 0)
			return adopt_new(file, nameless);
	}

	autofree char *name = temporary_name();
	int fd = openat(file->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_errno(errno, "cannot create a file in its folder");
	file->temporary = take(name);
	return adopt_new(file, fd);
}

/* Puts the link's target in front of the `rest` of the path, which may be NULL. */
static struct error *splice_link(int link, const char *rest, char **path)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(link, "", target, sizeof(target));

	if (length < 0)
		return error_errno(errno, "cannot read a link");
	*path = xasprintf("%.*s%s%s", (int)length, target, rest ? "/" : "", rest ?: "");
	return NULL;
}

/* Resolves the first component of `path`. Sets `left` to the rest, or opens the stream. */
static struct error *walk_one(struct output_file *file, char *path, int *links, char **left)
{
	if (*path == '/')
		TRY(enter_folder(file, "/", 0));
	path += strspn(path, "/");
	free(file->name);
	file->name = xstrdup(strsep(&path, "/"));

	const char *rest = path ? path + strspn(path, "/") : NULL;
	autoclose int entry = openat(file->folder, *file->name ? file->name : ".",
				     O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (entry < 0 && errno == ENOENT && !rest)
		return open_temporary(file);
	if (entry < 0 || fstat(entry, &status) < 0)
		return error_errno(errno, "%s", file->name);
	if (S_ISLNK(status.st_mode) && !is_in_proc(entry)) {
		if (!is_trusted(status.st_uid) && (!rest || geteuid() == 0))
			return refuse(file->name, "symbolic link", status.st_uid);
		if (++*links > LINKS_MAX)
			return error_errno(ELOOP, "%s", file->name);
		return splice_link(entry, rest, left);
	}

	int follow = S_ISLNK(status.st_mode) ? 0 : O_NOFOLLOW;

	if (rest) {
		*left = xstrdup(rest);
		return enter_folder(file, file->name, follow);
	}
	if (S_ISREG(status.st_mode))
		return open_temporary(file);
	if (S_ISFIFO(status.st_mode) && !is_trusted(status.st_uid))
		return refuse(file->name, "pipe", status.st_uid);
	return open_in_place(file, follow);
}

static struct error *walk(struct output_file *file)
{
	autofree char *left = xstrdup(file->path);
	int links = 0;

	while (left) {
		autofree char *path = take(left);

		TRY(walk_one(file, path, &links, &left));
	}
	return NULL;
}

struct error *output_file_create(const char *path, struct notices *notices,
				 struct output_file **created)
{
	struct output_file *file = xnew(struct output_file);

	file->path = xstrdup(path);
	file->folder = AT_FDCWD;
	file->notices = notices;

	struct error *error = error_context(walk(file), "cannot write %s", path);

	if (error)
		output_file_destroy(take(file));
	*created = file;
	return error;
}

void output_file_destroy(struct output_file *file)
{
	if (!file)
		return;
	close_stream(&file->stream);
	if (file->temporary)
		unlinkat(file->folder, file->temporary, 0);
	close_descriptor(&file->folder);
	free(file->temporary);
	free(file->name);
	free(file->path);
	free(file);
}

FILE *output_file_stream(const struct output_file *file)
{
	return file->stream;
}

bool output_file_is_replaceable(const struct output_file *file)
{
	return !file->in_place;
}

bool output_file_is_at_its_path(const struct output_file *file)
{
	struct stat own, named;

	return fstat(fileno(file->stream), &own) == 0 && stat(file->path, &named) == 0 &&
	       own.st_dev == named.st_dev && own.st_ino == named.st_ino;
}

struct error *output_file_remove_beside(const struct output_file *file, const char *path)
{
	if (unlinkat(file->folder, path_basename(path), 0) < 0 && errno != ENOENT)
		return error_errno(errno, "cannot remove %s", path);
	return NULL;
}

struct error *output_flush(FILE *stream)
{
	if (fflush(stream) == 0 && !ferror(stream))
		return NULL;
	return error_errno(errno ?: EIO, "cannot write the output");
}

/* linkat cannot replace a file, so link to a temporary name, which is then renamed. */
static bool link_as_temporary(struct output_file *file)
{
	autofree char *source = xasprintf("/proc/self/fd/%d", fileno(file->stream));
	autofree char *name = temporary_name();

	if (linkat(AT_FDCWD, source, file->folder, name, AT_SYMLINK_FOLLOW) == 0)
		file->temporary = take(name);
	return file->temporary != NULL;
}

struct error *output_file_publish(struct output_file *file)
{
	TRY(error_context(output_flush(file->stream), "%s", file->path));
	if (file->in_place || file->published)
		return NULL;
	/* Without the sync, a crash of the machine could leave an empty file under the name. */
	if ((fdatasync(fileno(file->stream)) < 0 && errno != EINVAL) ||
	    (!file->temporary && !link_as_temporary(file)) ||
	    renameat(file->folder, file->temporary, file->folder, file->name) < 0)
		return error_errno(errno, "cannot write %s", file->path);
	free(take(file->temporary));
	file->published = true;
	return NULL;
}
