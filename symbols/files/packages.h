/*
 * Finds the debug package for a file, from the databases of dpkg, apt and apk in a process's root.
 * They are untrusted, and are only read: no program is run.
 */
#pragma once

#include "symbols/files/build_id.h"
#include "symbols/files/process_fs.h"

enum package_manager {
	PACKAGES_UNKNOWN,
	PACKAGES_APT,
	PACKAGES_APK,
	PACKAGES_DNF, /* its database is not read, but it can find a debug file by itself */
};

/* A name or a version, which is safe to paste into a shell; empty if it is unknown. */
struct package_word {
	char text[128];
};

struct debug_package {
	struct package_word name, version;
	struct package_word architecture; /* empty if it is the system's own */
	bool is_certain; /* otherwise the name follows a convention, and may not exist */
};

struct distribution {
	enum package_manager manager;
	struct package_word id, codename; /* "debian", "bookworm" */
};

struct packages;

/* It keeps its own reference to `fs`. */
never_null struct packages *packages_open(struct process_fs *fs);
void packages_close(struct packages *packages);

const struct distribution *packages_distribution(const struct packages *packages);

/* False if no installed package is known to have the path. */
bool packages_find_debug(const struct packages *packages, const char *path,
			 const struct build_id *id, struct debug_package *found);
