#include "core/source/identity/cgroup_names.h"

#define ID_LENGTH 64
#define SHORT_ID_LENGTH 12 /* as `docker ps` prints it */

/* The runtime of a container whose cgroup is named `prefix` and an id, in `parent`; or NULL. */
static const char *runtime_of(const char *prefix, const char *parent, bool in_pod)
{
	static const struct {
		const char *prefix, *runtime;
	} prefixes[] = {
		{"docker-", "docker"},	    {"cri-containerd-", "containerd"},
		{"nerdctl-", "containerd"}, {"crio-", "cri-o"},
		{"libpod-", "podman"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (same_text(prefix, prefixes[i].prefix))
			return prefixes[i].runtime;
	if (ends_with(prefix, ":cri-containerd:"))
		return "containerd";
	if (*prefix)
		return NULL;
	if (in_pod)
		return "kubernetes";
	if (same_text(parent, "docker") || same_text(parent, "moby"))
		return "docker";
	return same_text(parent, "default") || same_text(parent, "k8s.io") ? "containerd"
									   : "container";
}

static char *container_in(const char *name, const char *parent, bool in_pod)
{
	size_t length = strlen(name) - (ends_with(name, ".scope") ? strlen(".scope") : 0);

	if (starts_with(name, "lxc.payload."))
		return xasprintf("lxc:%s", name + strlen("lxc.payload."));
	if (same_text(parent, "lxc") || same_text(parent, "lxc.payload"))
		return xasprintf("lxc:%s", name);
	if (length < ID_LENGTH)
		return NULL;

	const char *id = name + length - ID_LENGTH;
	autofree char *prefix = xstrndup(name, length - ID_LENGTH);
	const char *runtime = runtime_of(prefix, parent, in_pod);

	if (!runtime || strspn(id, HEX_DIGITS) != ID_LENGTH)
		return NULL;
	return xasprintf("%s:%.*s", runtime, SHORT_ID_LENGTH, id);
}

static bool is_unit(const char *name)
{
	return ends_with(name, ".service") || ends_with(name, ".scope") ||
	       ends_with(name, ".socket") || ends_with(name, ".mount");
}

/* Containers and units both nest, and the innermost says the most. */
static struct cgroup_names names_in(const char *path)
{
	struct cgroup_names names = {xstrdup(path)};
	autofree char *copy = xstrdup(path);
	const char *parent = "";
	bool in_pod = false;

	for (char *rest = copy, *name; (name = strsep(&rest, "/")); parent = name) {
		in_pod |= starts_with(name, "kubepods");

		char *container = container_in(name, parent, in_pod);

		if (container) {
			free(names.container);
			free(take(names.unit));
			names.container = container;
		} else if (is_unit(name)) {
			free(names.unit);
			names.unit = xstrdup(name);
		}
	}
	return names;
}

static int rank_of(const char *controllers, const struct cgroup_names *names)
{
	int rank = !*controllers ? 4 : same_text(controllers, "name=systemd") ? 3 : 2;

	return same_text(names->path, "/") ? 1 : rank + (names->container ? 4 : 0);
}

struct cgroup_names cgroup_names_parse(const char *text)
{
	autofree char *copy = xstrdup(text);
	struct cgroup_names best = {0};
	int best_rank = 0;

	/* Each line is "number:controllers:path". */
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");

		const char *controllers = strsep(&line, ":");

		if (!line || *line != '/')
			continue;

		struct cgroup_names names = names_in(line);
		int rank = rank_of(controllers, &names);

		cgroup_names_free(rank > best_rank ? &best : &names);
		if (rank > best_rank)
			best = names;
		best_rank = MAX(best_rank, rank);
	}
	return best;
}

void cgroup_names_free(struct cgroup_names *names)
{
	free(take(names->path));
	free(take(names->container));
	free(take(names->unit));
}
