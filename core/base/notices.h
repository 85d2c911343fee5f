/*
 * Messages for the user about a run: a fallback, a loss, a missing name. A notice is an id and
 * arguments; tui/notices has the wording for each id. Any thread may add or read notices.
 */
#pragma once

#include "core/base/wakeup.h"

#define NOTICE_ARGUMENTS_MAX 4

enum notice_severity {
	NOTICE_INFO,	/* the result is as asked */
	NOTICE_WARNING, /* the result lacks something, or came from a fallback */
	NOTICE_ERROR,	/* something that the user asked for failed */
};

struct notice_argument {
	const char *text; /* NULL if it is a number */
	uint64_t number;
};

struct notice {
	const char *id; /* a string literal, such as "jit-no-map" */
	enum notice_severity severity;
	uint64_t time; /* when it was first added, by clock_now */
	size_t argument_count;
	struct notice_argument arguments[NOTICE_ARGUMENTS_MAX];
};

struct notices;

never_null struct notices *notices_create(void);
void notices_destroy(struct notices *notices);

/*
 * Each takes (notices, id, arguments...), where an argument is a string or a whole number. They
 * take a lock, so do not call them for every sample. A NULL `notices` discards the notice.
 *
 * An exact repeat is ignored. The first few of each id are kept, and later ones only counted.
 */
#define notice_info(notices, ...) NOTICE_ADD(notices, NOTICE_INFO, __VA_ARGS__)
#define notice_warning(notices, ...) NOTICE_ADD(notices, NOTICE_WARNING, __VA_ARGS__)
#define notice_error(notices, ...) NOTICE_ADD(notices, NOTICE_ERROR, __VA_ARGS__)

/* Adds a warning whose argument is the error's message, and destroys the error. Ignores NULL. */
void notice_from_error(struct notices *notices, const char *id, struct error *error);

void notices_add(struct notices *notices, const struct notice *notice);

/* The kept notices, oldest first. Each lives, unchanged, as long as `notices`. */
size_t notices_count(struct notices *notices);
const struct notice *notices_get(struct notices *notices, size_t position);

/* If this is the last kept notice of its id, returns how many more were omitted; otherwise 0. */
uint64_t notices_omitted_after(struct notices *notices, size_t position);

/* Signals `wakeup` whenever a notice is kept or counted. NULL stops that. */
void notices_set_wakeup(struct notices *notices, const struct wakeup *wakeup);

static inline struct notice_argument notice_text_argument(const char *text)
{
	return (struct notice_argument){.text = text ?: ""};
}

static inline struct notice_argument notice_number_argument(uint64_t number)
{
	return (struct notice_argument){.number = number};
}

/* clang-format off */
#define NOTICE_ARGUMENT(value) _Generic((value), char *: notice_text_argument, \
	const char *: notice_text_argument, default: notice_number_argument)(value)
#define NOTICE_0(name) .id = "" name
#define NOTICE_1(name, a) NOTICE_0(name), .arguments[0] = NOTICE_ARGUMENT(a)
#define NOTICE_2(name, a, b) NOTICE_1(name, a), .arguments[1] = NOTICE_ARGUMENT(b)
#define NOTICE_3(name, a, b, c) NOTICE_2(name, a, b), .arguments[2] = NOTICE_ARGUMENT(c)
#define NOTICE_4(name, a, b, c, d) NOTICE_3(name, a, b, c), .arguments[3] = NOTICE_ARGUMENT(d)
#define NOTICE_PICK(name, a, b, c, d, picked, ...) picked
#define NOTICE_ADD(notices, level, ...) notices_add(notices, &(struct notice){.severity = (level), \
	.argument_count = NOTICE_PICK(__VA_ARGS__, 4, 3, 2, 1, 0, ),                               \
	NOTICE_PICK(__VA_ARGS__, NOTICE_4, NOTICE_3, NOTICE_2, NOTICE_1, NOTICE_0, )(__VA_ARGS__)})
/* clang-format on */
