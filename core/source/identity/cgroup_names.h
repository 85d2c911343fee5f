/* Finds a process's cgroup, container and systemd unit in the text of /proc/PID/cgroup. */
#pragma once

#include "core/base/text.h"

/* Each is NULL if there is none. */
struct cgroup_names {
	char *path, *container, *unit;
};

/* With cgroup v1 there are several paths: it prefers a container's, then v2's, then systemd's. */
struct cgroup_names cgroup_names_parse(const char *text);
void cgroup_names_free(struct cgroup_names *names);
