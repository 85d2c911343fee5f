#include "core/runtime/python/python_names.h"
#include "core/runtime/runtime.h"

const struct runtime python_runtime = {
	.name = "Python",
	.is_machinery = python_is_machinery,
	.is_installed_source = python_is_installed_source,
};
