#include "symbols/files/process_fs.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/privilege.h"
#include "core/base/thread.h"

#define GROUPS_MAX 64
#define NO_GROUP 65534
#define STAT_START_TIME_FIELD 22

/* openat2(2), which headers before Linux 5.6 lack. */
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#define NO_MAGIC_LINKS 0x02
#define STAY_IN_ROOT 0x10

struct open_request {
	uint64_t flags, mode, resolve;
};

struct credentials {
	uid_t uid;
	gid_t gid;
	int group_count;
	gid_t groups[GROUPS_MAX];
};

struct root_identity {
	uint64_t device, inode, mount_namespace;
};

struct process_fs {
	atomic_uint references;
	uint32_t pid;
	struct credentials credentials;
	bool foreign;
	struct root_identity root;
	struct process_fs *root_holder; /* the view whose root this one uses, or NULL */

	pthread_mutex_t lock;
	int root_fd, namespace_fd; /* -1 unless pinned */
};

static struct process_fs *process_fs_create(void)
{
	struct process_fs *fs = xnew(struct process_fs);

	fs->references = 1;
	fs->root_fd = fs->namespace_fd = -1;
	pthread_mutex_init(&fs->lock, NULL);
	return fs;
}

static bool read_credentials(uint32_t pid, struct credentials *credentials)
{
	autofree char *status = file_read_text("/proc/%u/status", pid);
	const char *ids = status ? strstr(status, "\nUid:") : NULL;
	char *next = status ? strstr(status, "\nGroups:") : NULL;

	/* The last of each four ids is the file system id. */
	if (!ids || !next ||
	    sscanf(ids, " Uid: %*u %*u %*u %u Gid: %*u %*u %*u %u", &credentials->uid,
		   &credentials->gid) != 2)
		return false;
	next += strlen("\nGroups:");
	while (credentials->group_count < GROUPS_MAX) {
		next += strspn(next, " \t");
		if (*next < '0' || *next > '9')
			break;
		credentials->groups[credentials->group_count++] = (gid_t)strtoul(next, &next, 10);
	}
	return true;
}

static bool identify_root(uint32_t pid, struct root_identity *identity)
{
	autofree char *root = xasprintf("/proc/%u/root", pid);
	autofree char *namespace = xasprintf("/proc/%u/ns/mnt", pid);
	struct stat status;

	if (stat(root, &status) < 0)
		return false;
	*identity = (struct root_identity){.device = status.st_dev, .inode = status.st_ino};
	if (stat(namespace, &status) == 0)
		identity->mount_namespace = status.st_ino;
	return true;
}

static bool same_root(const struct root_identity *a, const struct root_identity *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

struct process_fs *process_fs_of(uint32_t pid)
{
	struct credentials credentials = {0};
	struct root_identity root, own;

	if (!read_credentials(pid, &credentials))
		return NULL;

	struct process_fs *fs = process_fs_create();

	fs->pid = pid;
	fs->credentials = credentials;

	/* A zombie has no root, and another user's is hidden from the unprivileged. */
	if (identify_root(pid, &root) && identify_root((uint32_t)getpid(), &own) &&
	    !same_root(&root, &own)) {
		fs->foreign = true;
		fs->root = root;
	}
	return fs;
}

struct process_fs *process_fs_for_binary(struct process_fs *process, const struct stat *status)
{
	if (process && (process->credentials.uid != 0 || status->st_uid == 0))
		return process_fs_ref(process);

	struct process_fs *fs = process_fs_create();

	fs->credentials = (struct credentials){.uid = status->st_uid, .gid = NO_GROUP};
	fs->foreign = process_fs_is_foreign(process);
	fs->root_holder = process_fs_ref(process);
	return fs;
}

bool process_fs_same_root(const struct process_fs *a, const struct process_fs *b)
{
	return same_root(&a->root, &b->root);
}

bool process_fs_equal(const struct process_fs *a, const struct process_fs *b)
{
	return same_root(&a->root, &b->root) &&
	       memcmp(&a->credentials, &b->credentials, sizeof(a->credentials)) == 0;
}

bool process_fs_is_foreign(const struct process_fs *fs)
{
	return fs && fs->foreign;
}

/* Fails if the pid has been reused by a process with another root. */
static int open_in_proc(const struct process_fs *fs, const char *name, int flags)
{
	autofree char *path = xasprintf("/proc/%u/%s", fs->pid, name);
	autoclose int fd = open(path, flags | O_CLOEXEC);
	struct root_identity root;

	if (fd < 0)
		return -1;
	if (identify_root(fs->pid, &root) && same_root(&root, &fs->root))
		return take_descriptor(&fd);
	errno = ENOENT;
	return -1;
}

void process_fs_pin(struct process_fs *fs)
{
	HOLD(&fs->lock);
	if (!fs->foreign || fs->root_fd >= 0)
		return;

	/* The mounts beneath a root go away with the last reference to their namespace. */
	fs->root_fd = open_in_proc(fs, "root", O_PATH | O_DIRECTORY);
	if (fs->root_fd >= 0)
		fs->namespace_fd = open_in_proc(fs, "ns/mnt", O_RDONLY);
}

void process_fs_unpin(struct process_fs *fs)
{
	HOLD(&fs->lock);
	close_descriptor(&fs->root_fd);
	close_descriptor(&fs->namespace_fd);
}

struct process_fs *process_fs_ref(struct process_fs *fs)
{
	if (fs)
		fs->references++;
	return fs;
}

void process_fs_unref(struct process_fs *fs)
{
	if (!fs || --fs->references)
		return;
	process_fs_unpin(fs);
	process_fs_unref(fs->root_holder);
	pthread_mutex_destroy(&fs->lock);
	free(fs);
}

static int open_root(struct process_fs *fs)
{
	HOLD(&fs->lock);
	if (fs->root_fd >= 0)
		return fcntl(fs->root_fd, F_DUPFD_CLOEXEC, 0);
	return open_in_proc(fs, "root", O_PATH | O_DIRECTORY);
}

/* Changes only this thread, so it avoids the C library's setgroups, which changes them all. */
static bool use_credentials(const struct credentials *credentials)
{
	bool grouped = syscall(SYS_setgroups, credentials->group_count, credentials->groups) == 0;

	setfsgid(credentials->gid);
	setfsuid(credentials->uid);
	return grouped && (uid_t)setfsuid((uid_t)-1) == credentials->uid &&
	       (gid_t)setfsgid((gid_t)-1) == credentials->gid;
}

/* Before Linux 5.6 the kernel cannot keep links inside a root, so none is followed. */
static int walk_without_links(int root, const char *path)
{
	autofree char *copy = xstrdup(path);
	autoclose int at = fcntl(root, F_DUPFD_CLOEXEC, 0);
	char *rest = copy, *part;

	while (at >= 0 && (part = strsep(&rest, "/"))) {
		if (same_text(part, "..")) {
			errno = EXDEV;
			return -1;
		}
		if (*part) {
			autoclose int parent = at;

			at = openat(parent, part, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		}
	}
	return take_descriptor(&at);
}

/* O_PATH finds a file without opening it, which for a device could already do harm. */
static int find_file(int root, const char *path, enum open_rule rule)
{
	int flags = O_PATH | O_CLOEXEC | (rule == OPEN_OWNED ? O_NOFOLLOW : 0);
	struct open_request how = {
		.flags = (unsigned)flags,
		.resolve = NO_MAGIC_LINKS | (root >= 0 ? STAY_IN_ROOT : 0),
	};

	if (rule == OPEN_PROC_LINK)
		return open(path, flags);

	int fd = (int)syscall(SYS_openat2, root >= 0 ? root : AT_FDCWD, path, &how, sizeof(how));

	if (fd >= 0 || (errno != ENOSYS && errno != EPERM && errno != EAGAIN))
		return fd;
	return root >= 0 ? walk_without_links(root, path) : open(path, flags);
}

/* These appear as regular files, but reading one can block or have side effects. */
static bool is_kernel_file(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 &&
	       (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
		system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC);
}

static struct error *open_regular(int root, const char *path, enum open_rule rule,
				  struct stat *status, int *fd)
{
	autoclose int found = find_file(root, path, rule);

	if (found < 0 || fstat(found, status) < 0)
		return error_errno(errno, "cannot open %s", path);
	if (!S_ISREG(status->st_mode) || is_kernel_file(found))
		return error_new("%s is not a regular file", path);

	autofree char *link = xasprintf("/proc/self/fd/%d", found);

	*fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return *fd < 0 ? error_errno(errno, "cannot open %s", path) : NULL;
}

static struct error *open_as(const struct credentials *credentials, int root, const char *path,
			     enum open_rule rule, struct stat *status, int *fd)
{
	struct credentials own = {.uid = geteuid(), .gid = getegid()};

	own.group_count = getgroups(GROUPS_MAX, own.groups);
	own.group_count = MAX(own.group_count, 0);

	struct error *error = use_credentials(credentials)
				      ? open_regular(root, path, rule, status, fd)
				      : error_privilege(NEEDS_SETUID, "cannot open %s as user %u",
							path, credentials->uid);

	use_credentials(&own);
	return error;
}

struct error *process_fs_open(struct process_fs *fs, const char *path, enum open_rule rule,
			      struct stat *status, int *fd)
{
	bool inside = process_fs_is_foreign(fs) && rule != OPEN_PROC_LINK;
	bool suggested = rule == OPEN_SUGGESTED || rule == OPEN_OWNED;
	uid_t owner = fs ? fs->credentials.uid : geteuid();
	autoclose int root = inside ? open_root(fs->root_holder ?: fs) : -1;

	*fd = -1;
	if (inside && root < 0)
		return error_errno(errno, "cannot reach the root that holds %s", path);
	if (suggested && fs && owner != 0 && geteuid() == 0)
		TRY(open_as(&fs->credentials, root, path, rule, status, fd));
	else
		TRY(open_regular(root, path, rule, status, fd));

	if (rule == OPEN_OWNED && status->st_uid != owner && status->st_uid != 0) {
		close_descriptor(fd);
		return error_new("%s belongs to user %u, and not to user %u or root", path,
				 status->st_uid, owner);
	}
	return NULL;
}

DIR *process_fs_open_folder(struct process_fs *fs, const char *path)
{
	bool inside = process_fs_is_foreign(fs);
	autoclose int root = inside ? open_root(fs->root_holder ?: fs) : -1;
	autoclose int found = inside && root < 0 ? -1 : find_file(root, path, OPEN_SUGGESTED);
	autofree char *link = xasprintf("/proc/self/fd/%d", found);

	return found < 0 ? NULL : opendir(link);
}

time_t process_start_time(uint32_t pid)
{
	autofree char *text = file_read_text("/proc/%u/stat", pid);
	const char *field = text ? strrchr(text, ')') : NULL;

	for (int i = 2; field && i < STAT_START_TIME_FIELD; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return 0;

	uint64_t boot = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME);
	uint64_t tick = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);

	return (time_t)((boot + strtoull(field, NULL, 10) * tick) / SECOND);
}

char *process_working_folder(uint32_t pid)
{
	autofree char *link = xasprintf("/proc/%u/cwd", pid);
	char folder[PATH_MAX];
	ssize_t length = readlink(link, folder, sizeof(folder));

	return length > 0 ? xstrndup(folder, (size_t)length) : NULL;
}
