/* cmocka, with the headers that it expects before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/base/error.h"
#include "core/base/hash.h"
#include "tui/notices/notice_wording.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_ok(call)                                                                            \
	do {                                                                                       \
		struct error *unexpected_ = (call);                                                \
		if (unexpected_) {                                                                 \
			fail_msg("%s", unexpected_->message);                                      \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

/* cmocka's own assertions look as if they return, so the static analyser needs this one. */
#define require(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fail_msg("%s", #condition);                                                \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

/* Seeded, so that a failure repeats. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	return hash_word(++*seed) % limit;
}

static inline void assert_notice_has(struct notices *notices, size_t position, const char *words)
{
	autofree char *text = notice_text(notices, position);

	assert_non_null(strstr(text, words));
}
