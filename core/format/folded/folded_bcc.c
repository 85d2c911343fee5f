#include "core/format/folded/folded_bcc.h"

#include <ctype.h>

#include "core/format/folded/folded_root.h"
#include "core/model/wait.h"

#define KERNEL_SUFFIX "_[k]"

void folded_bcc_free(struct folded_bcc *bcc)
{
	buffer_free(&bcc->rewritten);
}

/* In Lisp or Haskell "-" is a function, but its callees are seldom all named as in C. */
static bool could_be_kernel(const char *frames)
{
	for (const char *at = frames; *at; at++) {
		if (starts_with(at, BCC_MISSED_PREFIX))
			at += strcspn(at, ";") - 1;
		else if (!isalnum((unsigned char)*at) && !strchr("_.;[]", *at))
			return false;
	}
	return *frames;
}

/* Only bcc has delimiters beside a missed stack, or beside kernel functions with no suffix. */
static bool shows_bcc(const char *frames)
{
	static const char *const switches[] = {"schedule", "__schedule", "try_to_wake_up", NULL};
	autofree char *copy = xstrdup(frames);

	for (char *rest = copy, *frame; (frame = strsep(&rest, ";"));)
		if (starts_with(frame, BCC_MISSED_PREFIX) || is_any_of(frame, switches) ||
		    (is_kernel_entry(frame) && !ends_with(frame, KERNEL_SUFFIX)))
			return true;
	return false;
}

static void add_frame(struct buffer *out, const char *frame, bool in_kernel)
{
	buffer_printf(out, ";%s%s", frame,
		      in_kernel && !ends_with(frame, KERNEL_SUFFIX) ? KERNEL_SUFFIX : "");
}

static char *find_kernel_delimiter(char *frames)
{
	char *delimiter = strstr(frames, ";-;");

	return delimiter && could_be_kernel(delimiter + strlen(";-;")) ? delimiter : NULL;
}

/* "comm;user;-;kernel" */
static void add_target(struct buffer *out, char *frames)
{
	char *delimiter = find_kernel_delimiter(frames);
	char *kernel = delimiter ? delimiter + strlen(";-;") : NULL;

	buffer_add(out, frames, delimiter ? (size_t)(delimiter - frames) : strlen(frames));
	for (char *frame; (frame = strsep(&kernel, ";"));)
		add_frame(out, frame, true);
}

/* "kernel;-;user;comm", which follows a semicolon at `start`. */
static void add_waker(struct buffer *out, char *start)
{
	char *end = strrchr(start, ';');
	bool in_kernel = false;

	buffer_printf(out, ";" WOKEN_BY_PREFIX "%s]", end + 1);
	while (end > start) {
		*end = '\0';
		end = memrchr(start, ';', (size_t)(end - start));
		if (same_text(end + 1, "-"))
			in_kernel = true;
		else
			add_frame(out, end + 1, in_kernel);
	}
}

char *folded_bcc_rewrite(struct folded_bcc *bcc, char *frames)
{
	char *waker = strstr(frames, ";--;");

	bcc->missed_stacks += strstr(frames, ";" BCC_MISSED_PREFIX) != NULL;
	if ((!waker && !find_kernel_delimiter(frames)) ||
	    !(bcc->has_delimiters || shows_bcc(frames)))
		return frames;
	bcc->has_delimiters = true;
	buffer_clear(&bcc->rewritten);
	if (waker)
		*waker = '\0';
	add_target(&bcc->rewritten, frames);
	if (waker)
		add_waker(&bcc->rewritten, waker + strlen(";--"));
	return bcc->rewritten.data;
}

void folded_bcc_report(const struct folded_bcc *bcc, const char *file, struct notices *notices)
{
	if (bcc->has_delimiters)
		notice_info(notices, "folded-bcc-delimiters", file);
	if (bcc->missed_stacks)
		notice_warning(notices, "bcc-missed-stacks", file, bcc->missed_stacks);
}

bool bcc_report_warning(const struct lines *lines, struct notices *notices)
{
	if (!starts_with(lines->text.data, "WARNING: ") ||
	    !strstr(lines->text.data, " stack traces "))
		return false;
	lines_report_loss(lines, notices);
	return true;
}
