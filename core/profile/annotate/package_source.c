#include "core/profile/annotate/package_source.h"

/* Maven's classes are two folders below the project, and Gradle's four. */
#define PARENTS_MAX 4
#define PATHS_MAX 1024

static const char *const source_folders[] = {
	"", "src/main/java/", "src/main/kotlin/", "src/main/scala/", "src/test/java/", "src/"};
static const char *const class_path_options[] = {"-cp", "-classpath", "--class-path", "-jar", NULL};

static void add_project(const char *project, int length, const char *path, source_paths *paths)
{
	for (size_t i = 0; i < ARRAY_SIZE(source_folders) && paths->count < PATHS_MAX; i++)
		vec_push(paths, xasprintf("%.*s/%s%s", length, project, source_folders[i], path));
}

static void add_class_path(char *class_path, const char *path, source_paths *paths)
{
	for (const char *entry; (entry = strsep(&class_path, ":"));) {
		const char *end = entry + strlen(entry);

		for (int up = 0; up <= PARENTS_MAX && end && end > entry; up++) {
			add_project(entry, (int)(end - entry), path, paths);
			end = memrchr(entry, '/', (size_t)(end - entry));
		}
	}
}

static void add_from_command(uint32_t pid, const char *path, source_paths *paths)
{
	autofree char *name = xasprintf("/proc/%u/cmdline", pid), *argument = NULL;
	autofclose FILE *command = fopen(name, "re");
	bool is_class_path = false;

	for (size_t size = 0; command && getdelim(&argument, &size, '\0', command) > 0;) {
		/* As in `java App.java`. */
		if (same_text(path_basename(argument), path_basename(path)) &&
		    ends_with(argument, path))
			vec_push(paths, xstrdup(argument));
		else if (is_class_path)
			add_class_path(argument, path, paths);
		is_class_path = is_any_of(argument, class_path_options);
	}
}

void package_source_paths(uint32_t pid, const char *path, source_paths *paths)
{
	if (pid)
		add_from_command(pid, path, paths);
	add_project(".", 1, path, paths);
}
