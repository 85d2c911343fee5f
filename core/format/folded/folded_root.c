#include "core/format/folded/folded_root.h"

#include "core/format/io/text_lines.h"
#include "core/model/model.h"

#define COMM_LENGTH_MAX 15
#define SEARCHED_STACKS_MAX 1000

static const char *const start_functions[] = {"main",
					      "_start",
					      "__libc_start_main",
					      "__libc_start_call_main",
					      "start_thread",
					      "thread_start",
					      "clone",
					      "clone3",
					      "__clone",
					      "__clone3",
					      "__GI___clone",
					      "runtime.goexit",
					      "runtime.main",
					      "<main>",
					      "{main}",
					      "(root)",
					      NULL};

void folded_roots_free(struct folded_roots *roots)
{
	free(roots->first_thread);
	free(roots->first_function);
}

bool is_start_function(const char *name)
{
	return is_any_of(name, start_functions);
}

/* Whether any of these frames is the start of a stack, or says that the start is missing. */
static bool has_start(const char *frames)
{
	autofree char *copy = xstrdup_or_null(frames);

	for (char *rest = copy, *frame; (frame = strsep(&rest, ";"));)
		if (is_start_function(frame) || starts_with(frame, CUT_PREFIX))
			return true;
	return false;
}

/* A root may also be a command line or a captured query, so the first word decides. */
static bool looks_like_function(const char *name)
{
	static const char *const prefixes[] = {"java/", "java.lang.", "java.util.",
					       "jdk/",	"<main> ",    NULL};
	autofree char *word = xstrndup(name, strcspn(name, " "));
	bool is_qualified = strstr(word, "::") || ends_with(word, "()");

	if (is_start_function(name) || starts_with_any(name, prefixes))
		return true;

	/* google-pprof writes "main<0000000000401130>". */
	if (strstr(name, "<00000000") && ends_with(name, ">"))
		return true;
	if (strchr(word, '='))
		return false;
	return (is_qualified && strlen(name) > COMM_LENGTH_MAX) || strchr(word, '`') ||
	       strstr(word, "+0x") || ends_with(word, ".main");
}

/* Go programs and Java threads are often called "main". The first such line decides for all. */
static bool main_is_thread(struct folded_roots *roots, const char *rest)
{
	if (!roots->has_main)
		roots->main_is_thread = has_start(rest) || (rest && strstr(rest, ".main"));
	roots->has_main = true;
	return roots->main_is_thread;
}

bool folded_root_is_thread(struct folded_roots *roots, const char *first, const char *rest)
{
	bool is_thread = same_text(first, "main") ? main_is_thread(roots, rest)
						  : !looks_like_function(first);
	char **example = is_thread ? &roots->first_thread : &roots->first_function;

	if (!*example)
		*example = line_quote(first);
	if (is_thread && !roots->has_sure_thread && roots->searched_stacks++ < SEARCHED_STACKS_MAX)
		roots->has_sure_thread = has_start(rest);
	return is_thread;
}

void folded_roots_report(const struct folded_roots *roots, const char *file,
			 struct notices *notices)
{
	if (roots->first_function)
		notice_info(notices, "folded-root-function", file, roots->first_function);
	if (roots->first_thread && !roots->has_sure_thread)
		notice_info(notices, "folded-root-thread", file, roots->first_thread);
}
