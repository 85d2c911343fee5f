#include "core/runtime/v8/v8_names.h"

#include <ctype.h>

#define FILE_URL "file://"

/* clang-format off */

/* These say why a thread is not running JavaScript, so they stay beside it. */
static const char *const kept_functions[] = {
	"v8::internal::Heap::CollectGarbage", "v8::internal::Compiler::Compile", NULL};

/* In any file: Node may have another name, and folded text has none. */
static const char *const engine_prefixes[] = {"Builtins_", "v8::internal::", NULL};

/* The rest of Node's file is libraries that do work of their own, such as OpenSSL and zlib. */
static const char *const node_prefixes[] = {
	"v8::", "v8impl::", "v8_", "node::", "napi_", "uv_", "cppgc::", "heap::base::", "std::",
	"unibrow::", "PushAllRegistersAndIterateStack", "non-virtual thunk to ", "libnode.so", "node+",
	"nodejs+", "[libnode.so", "[node", NULL};

/* clang-format on */

const char *v8_script_path(char *name)
{
	if (!name || !*name)
		return "<eval>";
	if (!starts_with(name, FILE_URL "/"))
		return name;

	/* A module's name is a URL. */
	char *to = name;

	for (const char *from = name + strlen(FILE_URL); *from && *from != '?'; to++) {
		bool is_escape = *from == '%' && isxdigit((unsigned char)from[1]) &&
				 isxdigit((unsigned char)from[2]);

		*to = (char)(is_escape ? strtol((char[]){from[1], from[2], '\0'}, NULL, 16)
				       : *from);
		from += is_escape ? 3 : 1;
	}
	*to = '\0';
	return name;
}

bool v8_is_node_file(const char *name)
{
	return same_text(name, "node") || same_text(name, "nodejs") ||
	       starts_with(name, "libnode.so");
}

bool v8_is_machinery(const struct library_info *library, const char *function)
{
	if (is_any_of(function, kept_functions))
		return false;
	if (starts_with_any(function, engine_prefixes))
		return true;
	return v8_is_node_file(library->name) &&
	       (!*function || same_text(function, "main") || ends_with(function, "@plt") ||
		starts_with_any(function, node_prefixes));
}

bool v8_is_installed_source(const char *path)
{
	return starts_with(path, "node:") || same_text(path, V8_BUILTIN_PATH) ||
	       strstr(path, "/node_modules/");
}
