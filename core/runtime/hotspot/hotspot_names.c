#include "core/runtime/hotspot/hotspot_names.h"

#define LAMBDA "$$Lambda"

/* clang-format off */

/* These say why a thread is not running Java code, so they stay beside it. */
static const char *const kept_functions[] = {
	"ObjectMonitor::enter", "ObjectMonitor::wait", "SafepointSynchronize::block",
	"VMThread::execute", "Deoptimization::uncommon_trap", NULL};

/* The launcher, and the JDK's native methods. Its compression library does work of its own. */
static const char *const jdk_libraries[] = {
	"libjli.so", "libjava.so", "libnio.so", "libnet.so", NULL};

static const char *const jdk_packages[] = {"java/", "javax/", "jdk/", "sun/", "com/sun/", NULL};
static const char *const source_suffixes[] = {
	".java", ".class", ".kt", ".scala", ".groovy", ".clj", NULL};

/* clang-format on */

/* A generated class's name ends with its address or a serial number, which differ in each run. */
static void drop_run_suffix(char *class)
{
	char *lambda = strstr(class, LAMBDA), *address = strstr(class, "+0x");

	if (lambda)
		lambda[strlen(LAMBDA)] = '\0';
	else if (address)
		*address = '\0';
}

const struct script_function *hotspot_function(struct scope_table *table, char *class,
					       const char *method, const char *source)
{
	drop_run_suffix(class);

	int package = (int)(path_basename(class) - class);

	/* A generated class may give its own name as its source. */
	autofree char *path = strchr(source, '.')
				      ? xasprintf("%.*s%s", package, class, path_basename(source))
				      : xasprintf("%s.class", class);

	for (char *at = class; (at = strchr(at, '/'));)
		*at = '.';

	autofree char *name = xasprintf("%s.%s", class, method);

	return scope_table_function(table, name, path);
}

bool hotspot_is_machinery(const struct library_info *library, const char *function)
{
	return starts_with(library->name, HOTSPOT_LIBRARY)
		       ? !is_any_of(function, kept_functions)
		       : starts_with_any(library->name, jdk_libraries);
}

bool hotspot_is_package_source(const char *path)
{
	return *path != '/' && ends_with_any(path, source_suffixes);
}

bool hotspot_is_installed_source(const char *path)
{
	return starts_with_any(path, jdk_packages) && !ends_with(path, ".py") &&
	       !ends_with(path, ".js");
}
