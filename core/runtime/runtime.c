#include "core/runtime/runtime.h"

static const struct runtime *const runtimes[] = {&python_runtime};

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
