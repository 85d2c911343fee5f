#include "core/source/identity/identity_files.h"

#include "core/base/file.h"
#include "core/model/identity.h"
#include "core/source/identity/cgroup_names.h"
#include "core/source/identity/user_names.h"
#include "core/source/system/procfs.h"

#define CUT_MARK "..."

/* Flags of a task. */
#define PF_EXITING 0x4
#define PF_KTHREAD 0x200000

/* Arguments end in NULs, and a rewritten title is padded with them or with spaces. */
static size_t join_arguments(char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		text[i] = (char)(text[i] ?: ' ');
	while (size && text[size - 1] == ' ')
		size--;
	return size;
}

/* Returns the size that was read, or -1. It adds nothing for a line that is blank. */
static ssize_t add_cmdline(uint32_t id, struct buffer *labels)
{
	char path[32], text[CMDLINE_MAX + sizeof(CUT_MARK)];

	snprintf(path, sizeof(path), "/proc/%u/cmdline", id);

	/* In one read, so that it cannot have parts of two titles far apart in time. */
	ssize_t size = file_read_start(path, text, CMDLINE_MAX + 3);
	size_t length = size > 0 ? join_arguments(text, (size_t)size) : 0;

	text[length] = '\0';
	if (length > CMDLINE_MAX)
		memcpy(text + CMDLINE_MAX, CUT_MARK, sizeof(CUT_MARK));
	if (length)
		label_add_text(labels, LABEL_KEY_CMDLINE, text);
	return size;
}

/* Handles a task with no arguments in its memory. False if it may have them soon. */
static bool add_absent_cmdline(uint32_t pid, struct buffer *labels)
{
	struct proc_thread thread;
	uint32_t flags = proc_read_thread(pid, pid, &thread) ? thread.flags : PF_EXITING;
	autovec id_list tids = {0};

	if (flags & PF_KTHREAD)
		label_add_text(labels, LABEL_KEY_CMDLINE, "");
	else if (flags & PF_EXITING)
		proc_list_threads(pid, &tids);

	/* The main thread may have exited alone. */
	if (tids.count > 1)
		add_cmdline(vec_last(&tids), labels);
	return flags & (PF_KTHREAD | PF_EXITING);
}

/* Returns the parent's pid, or 0. */
static uint32_t add_user(uint32_t pid, struct buffer *labels)
{
	autofree char *text = file_read_text("/proc/%u/status", pid);
	const char *parent = text ? strstr(text, "\nPPid:") : NULL;
	char *uids = text ? strstr(text, "\nUid:\t") : NULL;
	const char *effective = uids ? strchr(uids + strlen("\nUid:\t"), '\t') : NULL;

	if (!parent || !effective)
		return 0;

	autofree char *name = user_name_or_number((uid_t)strtoul(effective, NULL, 10));

	label_add_text(labels, LABEL_KEY_USER, name);
	return (uint32_t)strtoul(parent + strlen("\nPPid:"), NULL, 10);
}

static void add_cgroup(uint32_t pid, struct buffer *labels)
{
	autofree char *text = file_read_text("/proc/%u/cgroup", pid);
	cleanup(cgroup_names_free) struct cgroup_names names = cgroup_names_parse(text ?: "");

	if (names.path)
		label_add_text(labels, LABEL_KEY_CGROUP, names.path);
	if (names.container)
		label_add_text(labels, LABEL_KEY_CONTAINER, names.container);
	if (names.unit)
		label_add_text(labels, LABEL_KEY_UNIT, names.unit);
}

struct record_identity *identity_files_read(uint32_t pid, bool is_whole, bool *is_early)
{
	struct record_identity fixed = {{.type = RECORD_IDENTITY, .cpu = -1, pid, pid}};
	autobuffer struct buffer labels = {0};

	*is_early = add_cmdline(pid, &labels) == 0 && !add_absent_cmdline(pid, &labels);
	if (is_whole && !*is_early) {
		add_cgroup(pid, &labels);
		fixed.parent_pid = add_user(pid, &labels);
	}

	struct record_identity *record = xmalloc(sizeof(fixed) + labels.size);

	fixed.labels_size = (uint32_t)labels.size;
	*record = fixed;
	memcpy(record->labels, buffer_text(&labels), labels.size);
	return record;
}
