#include "core/format/folded/folded_root.h"

#include "core/model/model.h"

#define SEARCHED_STACKS_MAX 1000
#define SEARCHED_BYTES_MAX (4 * MIB)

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

bool is_kernel_entry(const char *symbol)
{
	static const char *const prefixes[] = {"entry_SYSCALL_",
					       "entry_SYSENTER_",
					       "asm_sysvec_",
					       "asm_exc_",
					       "asm_common_interrupt",
					       "apic_timer_interrupt",
					       "system_call_fastpath",
					       "do_syscall_64",
					       "ret_from_fork",
					       "ret_from_intr",
					       "secondary_startup_64",
					       "common_startup_64",
					       "el0t_64_",
					       "el0_sync",
					       "el0_svc",
					       "__secondary_switched",
					       "__primary_switched",
					       NULL};

	return starts_with_any(symbol, prefixes);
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

/* What follows the root "main" in a line, or NULL if it has another root. */
static const char *after_main(const char *line)
{
	const char *text = line + strspn(line, BLANKS);

	if (!starts_with(text, "main"))
		return NULL;
	text += strlen("main");
	return *text == ';' || is_blank(*text) ? text + 1 : NULL;
}

/* Programs and Java threads are often called "main". A line may lack the start that shows it. */
static bool shows_main_as_thread(const char *line)
{
	const char *rest = after_main(line);
	autofree char *frames = xstrdup(rest ?: "");
	char *weight = strrchr(frames, ' ');

	if (weight)
		*weight = '\0';
	return has_start(frames) || strstr(frames, ".main");
}

struct error *folded_roots_look_ahead(struct folded_roots *roots, struct lines *lines)
{
	if (roots->has_main || !after_main(lines->text.data))
		return NULL;
	roots->has_main = true;
	roots->main_is_thread = shows_main_as_thread(lines->text.data);

	autobuffer struct buffer current = lines->text;
	bool terminated = lines->terminated, found = terminated;

	lines->text = (struct buffer){0};
	lines_mark(lines);
	for (size_t i = 0; found && !roots->main_is_thread && i < SEARCHED_STACKS_MAX &&
			   lines->marked.size < SEARCHED_BYTES_MAX;
	     i++) {
		TRY(lines_next(lines, &found));
		roots->main_is_thread = shows_main_as_thread(lines->text.data);
	}
	lines_rewind(lines);
	buffer_clear(&lines->text);
	buffer_add_text(&lines->text, current.data);
	lines->terminated = terminated;
	return NULL;
}

bool folded_root_is_thread(struct folded_roots *roots, const char *first, const char *rest)
{
	bool is_thread =
		same_text(first, "main") ? roots->main_is_thread : !looks_like_function(first);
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
