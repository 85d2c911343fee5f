/* stacktop doctor -p: the command that installs a file's debug package. */
#include "symbols/elf/elf_file.h"
#include "tui/cli/doctor.h"

/* After an upgrade, a process still runs a file that no installed package has. */
static bool is_at_its_path(struct process_fs *fs, const struct dso_identity *file)
{
	autoelf struct elf_file *found = NULL;

	error_destroy(elf_file_open(fs, file->path, OPEN_SUGGESTED, &found));
	return found &&
	       (!file->build_id.size || build_id_matches(&found->build_id, &file->build_id));
}

/* A service may have its own mounts, and still our packages. */
static bool is_in_container(uint32_t pid)
{
	autofree char *root = xasprintf("/proc/%u/root", pid);
	struct stat theirs, ours;

	return stat(root, &theirs) == 0 && stat("/", &ours) == 0 &&
	       (theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino);
}

static void add_archive(const struct distribution *system, struct buffer *text)
{
	if (same_text(system->id.text, "debian") && *system->codename.text)
		buffer_printf(text, "the debian-debug archive, suite %s-debug",
			      system->codename.text);
	else if (same_text(system->id.text, "ubuntu"))
		buffer_add_text(text, "Ubuntu's ddebs archive");
	else
		buffer_add_text(text, "the distribution's archive of debug packages");
}

static void add_apt_command(const struct distribution *system, const struct debug_package *package,
			    struct buffer *text)
{
	buffer_printf(text, "apt-get install %s", package->name.text);
	if (*package->architecture.text)
		buffer_printf(text, ":%s", package->architecture.text);
	if (*package->version.text)
		buffer_printf(text, "=%s", package->version.text);
	if (package->is_certain)
		return;
	buffer_add_text(text, " (the usual name, though a few end in -dbg; it needs ");
	add_archive(system, text);
	buffer_add_text(text, ")");
}

static void add_dnf_command(const struct dso_identity *file, struct buffer *text)
{
	struct build_id_text id = build_id_text(&file->build_id);

	if (file->build_id.size && starts_with(file->path, "/usr/") &&
	    !starts_with(file->path, "/usr/local/"))
		buffer_printf(
			text,
			"dnf --enablerepo='*debug*' install /usr/lib/debug/.build-id/%.2s/%s.debug "
			"(if the file is from a package)",
			id.text, id.text + 2);
}

void suggest_debug_package(uint32_t pid, const struct dso_identity *file,
			   struct packages **packages)
{
	struct process_fs *fs = process_fs_of(pid);
	bool is_current = fs && is_at_its_path(fs, file);

	if (is_current && !*packages)
		*packages = packages_open(fs);
	process_fs_unref(fs);
	if (!is_current)
		return;

	const struct distribution *system = packages_distribution(*packages);
	autobuffer struct buffer command = {0};
	struct debug_package package;

	if (system->manager == PACKAGES_DNF)
		add_dnf_command(file, &command);
	else if (!packages_find_debug(*packages, file->path, &file->build_id, &package))
		return;
	else if (system->manager == PACKAGES_APT)
		add_apt_command(system, &package, &command);
	else
		buffer_printf(&command, "apk add %s (the usual name; only some packages have one)",
			      package.name.text);
	if (command.size)
		print_fix("for its debug package, run%s: %s",
			  is_in_container(pid) ? " in its container" : "", command.data);
}
