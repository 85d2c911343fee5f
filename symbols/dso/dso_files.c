#include "symbols/dso/dso_files.h"

#include "core/base/clock.h"
#include "symbols/dso/dso_private.h"

bool dso_hold_files(struct dso *dso)
{
	HOLD(&dso->holds_lock);
	return dso->holds && ++dso->holds;
}

void dso_drop_files(struct dso *dso)
{
	HOLD(&dso->holds_lock);
	if (--dso->holds)
		return;
	dso_free_file_data(dso);
	elf_file_close(dso->file);
}

bool dso_reopen_files_from(struct dso *dso, struct elf_file *opened)
{
	HOLD(&dso->holds_lock);
	if (!dso->holds) {
		if (!elf_file_reopen(dso->file, opened))
			return false;
		dso_free_file_data(dso);
		dso->use.unused_since = clock_now();
		dso_watch_file(dso, dso->file);
	}
	return ++dso->holds;
}

struct error *dso_reopen_files(struct dso *dso)
{
	const char *path = dso->identity.path;
	autoelf struct elf_file *file = NULL;

	if (dso_hold_files(dso))
		return NULL;
	if (!dso->file)
		return error_new("the code of %s is in no file", dso->identity.name);

	struct error *error = elf_file_open(dso->fs, path, OPEN_MAPPED, &file);

	/* A container's root goes with its last process, but its file may be ours too. */
	if (error && process_fs_is_foreign(dso->fs))
		error_destroy(elf_file_open(NULL, path, OPEN_MAPPED, &file));
	if (file && dso_reopen_files_from(dso, file)) {
		error_destroy(error);
		return NULL;
	}
	if (error && error->code != ENOENT)
		return error;

	const char *change = error ? "been removed" : "changed";

	error_destroy(error);
	return error_new("%s has %s since it ran", path, change);
}

bool dso_is_retired(const struct dso *dso)
{
	return dso->is_retired;
}
