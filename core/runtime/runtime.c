#include "core/runtime/runtime.h"

static const struct runtime *const runtimes[] = {&python_runtime, &hotspot_runtime, &v8_runtime};

static const struct {
	const char *prefix, *language;
} unread_languages[] = {
	{"ruby", "Ruby"}, {"php", "PHP"}, {"perl", "Perl"}, {"luajit", "Lua"}, {"lua", "Lua"},
};

const char *runtime_unread_language(const char *file_name)
{
	const char *name = file_name + (starts_with(file_name, "lib") ? strlen("lib") : 0);

	/* A version or a suffix may follow, as in "php-fpm8.2" and "liblua5.4.so.0". */
	for (size_t i = 0; i < ARRAY_SIZE(unread_languages); i++)
		if (starts_with(name, unread_languages[i].prefix) &&
		    strchr(DIGITS ".-", name[strlen(unread_languages[i].prefix)]))
			return unread_languages[i].language;
	return NULL;
}

struct runtime_file *runtime_inspect(struct dso *dso)
{
	struct runtime_file *file = NULL;

	for (size_t i = 0; !file && i < ARRAY_SIZE(runtimes); i++)
		file = runtimes[i]->inspect(dso);
	return file;
}

bool runtime_is_machinery(const struct library_info *library, const char *function)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->is_machinery && runtimes[i]->is_machinery(library, function))
			return true;
	return false;
}

bool runtime_is_installed_source(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->is_installed_source && runtimes[i]->is_installed_source(path))
			return true;
	return false;
}

bool runtime_is_package_source(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->is_package_source && runtimes[i]->is_package_source(path))
			return true;
	return false;
}
