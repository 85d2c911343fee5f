#include "core/runtime/python/python_names.h"

bool python_is_interpreter_file(const char *name)
{
	return starts_with(name, "python") || starts_with(name, "libpython");
}

bool python_is_machinery(const struct library_info *library, const char *function)
{
	return python_is_interpreter_file(library->name) || starts_with(function, "_Py");
}

bool python_is_installed_source(const char *path)
{
	return strstr(path, "/lib/python3");
}
