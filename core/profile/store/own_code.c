#include "core/profile/store/own_code.h"

#include "core/runtime/runtime.h"

static const char *const system_folders[] = {"/lib/",	    "/lib32/",	   "/lib64/", "/usr/lib/",
					     "/usr/lib32/", "/usr/lib64/", NULL};

/* These count as the system's wherever they are installed. */
static const char *const system_libraries[] = {
	"[vdso]",    "libc.so", "libc-",     "libm.so",	 "libpthread", "libdl.", "librt.",
	"libstdc++", "libc++",	"libgcc_s.", "ld-linux", "ld-musl",    NULL};

/* The standard libraries of C++, Rust and Go, which are compiled into the user's own binary. */
static const char *const standard_names[] = {
	"std::",   "__gnu_cxx::", "__cxxabiv1::", "core::",   "alloc::", "hashbrown::", "<std::",
	"<core::", "<alloc::",	  "__rust_",	  "runtime.", "__libc_", NULL};

static const char *const standard_sources[] = {"/usr/include/", "/usr/lib/", "/rustc/", NULL};

/* A program is the user's own even if a package installed it; a shared library there is not. */
static bool is_system_library(const struct library_info *library)
{
	return starts_with_any(library->name, system_libraries) ||
	       (starts_with_any(library->path, system_folders) && strstr(library->name, ".so"));
}

static bool is_standard_function(const struct known_function *function)
{
	return starts_with_any(function->name, standard_names) ||
	       starts_with_any(function->file, standard_sources) ||
	       (function->file && strstr(function->file, "/include/c++/")) ||
	       strcmp(function->name, "_start") == 0 || ends_with(function->name, "@plt");
}

bool is_own_code(const struct known_function *function, const struct library_info *library)
{
	if (function->kind == CODE_SCRIPT)
		return !runtime_is_installed_source(library_identity(library, CODE_SCRIPT));
	return function->kind != CODE_KERNEL && !is_system_library(library) &&
	       !is_standard_function(function);
}

/* Whether a library is in PREFIX/lib and a runtime there or in PREFIX/bin, as with conda. */
static bool is_beside_runtime(const struct tables *tables, const struct library_info *library)
{
	autofree char *folder =
		xstrndup(library->path, (size_t)(path_basename(library->path) - library->path));

	if (!ends_with(folder, "/lib/") || !strstr(library->name, ".so"))
		return false;

	autofree char *programs =
		xasprintf("%.*sbin/", (int)(strlen(folder) - strlen("lib/")), folder);

	vec_each(other, &tables->libraries)
		if (other->path &&
		    (starts_with(other->path, folder) || starts_with(other->path, programs)) &&
		    runtime_is_machinery(other, ""))
			return true;
	return false;
}

bool is_installed_with_runtime(const struct tables *tables, const struct known_function *function)
{
	const struct library_info *library = &tables->libraries.items[function->library];

	return runtime_is_machinery(library, function->name) ||
	       (library->path &&
		(runtime_is_installed_source(library->path) || is_beside_runtime(tables, library)));
}
