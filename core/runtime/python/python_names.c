#include "core/runtime/python/python_names.h"

#include <ctype.h>

/* What `python -X perf` puts between the interpreter's calls: "py::function:file". */
#define TRAMPOLINE_PREFIX "py::"

/* clang-format off */

/* Libraries that portable builds link into the interpreter. Their work is not the script's. */
static const char *const bundled_prefixes[] = {
	"deflate", "inflate", "crc32", "adler32", "BZ2_", "lzma_", "ZSTD_", "sqlite3", "XML_",
	"PyExpat_XML_", "SSL_", "EVP_", "mpd_", NULL};

/* The C API is "PyFAMILY_name". The prefix alone will not do: numpy has PyArray_ and PyUFunc_. */
static const char *const api_families[] = {
	"", "Arg", "AsyncGen", "Bool", "Buffer", "ByteArray", "Bytes", "CFunction", "CMethod",
	"Callable", "Capsule", "Cell", "Code", "Codec", "Complex", "Context", "ContextVar", "Coro",
	"Descr", "Dict", "Err", "Eval", "Exception", "File", "Float", "Frame", "FrozenSet",
	"Function", "GC", "GILState", "Gen", "Import", "Index", "Iter", "List", "Long", "Mapping",
	"Marshal", "Mem", "Member", "MemoryView", "Method", "Module", "Mutex", "Number", "OS",
	"Object", "Run", "Sequence", "Set", "Slice", "Sys", "Thread", "ThreadState", "Time",
	"TraceBack", "Tuple", "Type", "Unicode", "Vectorcall", "Weakref", NULL};

/* The interpreter's static functions that are most often between two frames of a script. */
static const char *const internal_prefixes[] = {
	"_Py", "_TAIL_CALL_", "pymain_", "pyrun_", "pymalloc_", "pythread_wrapper",
	"run_eval_code_obj", "cfunction_call", "cfunction_vectorcall", "method_vectorcall",
	"object_vacall", "slot_tp_", "slot_nb_", "slot_sq_", "slot_mp_", "gen_send_ex",
	"gen_iternext", "builtin_exec", "builtin_eval", "builtin___", "function_code_fastcall",
	"do_call_core", "import_find_and_load", "gc_collect_", NULL};
static const char *const internal_names[] = {
	"run_mod", "type_call", "call_function", "thread_run", "t_bootstrap", "context_run",
	"take_gil", "drop_gil", "subtype_dealloc", NULL};

/* clang-format on */

static bool is_listed(const char *text, size_t length, const char *const *words)
{
	for (; *words; words++)
		if (strlen(*words) == length && strncmp(text, *words, length) == 0)
			return true;
	return false;
}

/* Skips a version with its ABI flags, such as "3", "3.11" or "3.13td", if there is one. */
static const char *skip_version(const char *text)
{
	if (!isdigit((unsigned char)*text))
		return text;
	while (isdigit((unsigned char)*text) || (*text == '.' && isdigit((unsigned char)text[1])))
		text++;
	return text + strspn(text, "dmtu");
}

/* What follows the name of an interpreter's file at the start of `text`, or NULL. */
static const char *skip_interpreter_file(const char *text)
{
	if (starts_with(text, "libpython")) {
		text = skip_version(text + strlen("libpython"));
		return starts_with(text, ".so") ? text + strspn(text, ".so" DIGITS) : NULL;
	}
	text += starts_with(text, "platform-") ? strlen("platform-") : 0;
	if (!starts_with(text, "python"))
		return NULL;
	text = skip_version(text + strlen("python"));
	return text + (starts_with(text, "-dbg") ? strlen("-dbg") : 0);
}

bool python_is_interpreter_file(const char *name)
{
	const char *rest = skip_interpreter_file(name);

	return rest && (!*rest || same_text(rest, " (deleted)"));
}

static bool is_extension(const struct library_info *library)
{
	return strstr(library->name, ".cpython-") || strstr(library->name, ".abi3.");
}

static bool is_api_function(const char *function)
{
	const char *underscore = strchr(function, '_');

	return starts_with(function, "Py") && underscore &&
	       is_listed(function + 2, (size_t)(underscore - function) - 2, api_families);
}

/* For a program that embeds the interpreter, and for folded text, which names no libraries. */
static bool is_interpreter_function(const char *function)
{
	const char *offset = skip_interpreter_file(function);

	/* A name may end in a label, such as " [call.c]", or in older profiles in ".cold". */
	return (offset && starts_with(offset, "+0x")) || is_api_function(function) ||
	       starts_with_any(function, internal_prefixes) ||
	       is_listed(function, strcspn(function, ". "), internal_names);
}

/* A C++ namespace may be called "py" too, but its names have no single colon. */
static bool is_trampoline(const char *function)
{
	if (!starts_with(function, TRAMPOLINE_PREFIX))
		return false;

	const char *colon = strchr(function + strlen(TRAMPOLINE_PREFIX), ':');

	return colon && colon[1] != ':';
}

bool python_is_machinery(const struct library_info *library, const char *function)
{
	if (is_trampoline(function))
		return true;
	if (python_is_interpreter_file(library->name))
		return !starts_with_any(function, bundled_prefixes) || ends_with(function, "@plt");
	return !is_extension(library) && is_interpreter_function(function);
}

/* Whether the path is under "lib/python3.N/", "lib64/python3.N/" or "lib/python3N.zip/". */
static bool is_in_standard_library(const char *path)
{
	for (const char *at = path; (at = strstr(at, "/python3")); at++) {
		const char *rest = skip_version(at + strlen("/python"));
		const char *parent = at;

		while (parent > path && parent[-1] != '/')
			parent--;
		if ((starts_with(parent, "lib/") || starts_with(parent, "lib64/")) &&
		    (*rest == '/' || starts_with(rest, ".zip/")))
			return true;
	}
	return false;
}

bool python_is_installed_source(const char *path)
{
	return starts_with(path, "<frozen ") || strstr(path, "/site-packages/") ||
	       strstr(path, "/dist-packages/") || is_in_standard_library(path);
}
