/* How Java methods are named, and which names belong to the JVM and the JDK. */
#pragma once

#include "core/runtime/scope_table.h"

#define HOTSPOT_LIBRARY "libjvm.so"

/*
 * "java.util.HashMap.get" in "java/util/HashMap.java". `class` is the JVM's name for it, and is
 * changed. `source` is empty if the class names none.
 */
never_null const struct script_function *hotspot_function(struct scope_table *table, char *class,
							  const char *method, const char *source);

bool hotspot_is_machinery(const struct library_info *library, const char *function);
bool hotspot_is_installed_source(const char *path);
bool hotspot_is_package_source(const char *path);
