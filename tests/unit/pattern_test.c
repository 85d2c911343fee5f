/* Patterns mean what they do to glibc's regcomp, and stay within their limits. */
#include "core/base/pattern.h"

#include <locale.h>
#include <regex.h>

#include "core/base/text.h"
#include "tests/unit/unit.h"

#define PICK(seed, array) (array)[random_below(seed, ARRAY_SIZE(array))]

static const char *const names[] = {
	"",
	"a",
	"d",
	"7",
	"aab",
	"abab",
	"a{2}",
	"a b-c",
	"A_b::ab(a)",
	"b\\a]",
	"ba.aaa[1]",
	"café",
	"CAFÉ aé",
	"operator()",
	"libstdc++.so.6",
	"std::vector<int>::push_back",
	"{lambda(int)#1}",
	"__memcpy_avx_unaligned",
};

/* Returns whether the expression is valid. */
static bool compare_with_glibc(const char *text)
{
	bool ignores_case = !strpbrk(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
	struct pattern *pattern = pattern_create(text);
	struct error *error = pattern_check(text);
	regex_t reference;
	bool is_valid = !regcomp(&reference, text, REG_EXTENDED | (ignores_case ? REG_ICASE : 0));

	if (is_valid == !!error)
		fail_msg("%s: %s", text, error ? error->message : "should be invalid");
	for (size_t i = 0; is_valid && strpbrk(text, "\\^$.[]|()*+?{}") && i < ARRAY_SIZE(names);
	     i++) {
		regmatch_t match = {0};
		size_t start = 0, end = 0;

		if ((ignores_case ? strcasestr : strstr)(names[i], text))
			continue;

		bool expected = regexec(&reference, names[i], 1, &match, 0) == 0;

		if (pattern_matches(pattern, names[i]) != expected ||
		    pattern_find(pattern, names[i], &start, &end) != expected ||
		    start != (size_t)match.rm_so || end != (size_t)match.rm_eo)
			fail_msg("%s in '%s': %zu-%zu, not %d-%d", text, names[i], start, end,
				 match.rm_so, match.rm_eo);
	}
	if (is_valid)
		regfree(&reference);
	error_destroy(error);
	pattern_destroy(pattern);
	return is_valid;
}

TEST(syntax_that_differs_in_pcre2_keeps_its_posix_meaning)
{
	static const char *const valid[] = {"\\<ab",
					    "b\\>",
					    "\\`a",
					    "b\\'",
					    "\\bab\\b",
					    "a\\Bb",
					    "[\\a]",
					    "[\\]]",
					    "[]a]+",
					    "[^]a]",
					    "a{,2}b",
					    "a{,}",
					    "a)",
					    "a+?",
					    "a*+ab",
					    "a??b",
					    "a{1}{2}",
					    "a{1,2}?",
					    "A?\\d",
					    "\\Q.",
					    "\\A.",
					    "a|ab|aba",
					    "(a|ab)(a|bab)?",
					    "(ab)\\1",
					    "(a)\\12?",
					    "[:alpha:]",
					    "[[:upper:]]+",
					    "A[[:lower:]_]",
					    "[[.-.]]",
					    "[[=a=]]b",
					    "[--/]",
					    "[[:digit:]-]",
					    "caf.$",
					    "caf..$",
					    "é+",
					    "^\\w+$",
					    "\\S\\s\\W",
					    "c++",
					    "r()",
					    "(|a)b",
					    "a||b",
					    "a}",
					    "#1.",
					    "a b?",
					    "\\++",
					    "\\(+"};
	static const char *const invalid[] = {
		"(",	    "[",	 "[]",	     "a\\",	 "*a",	    "a|+",
		"^*",	    "\\<*",	 "(?i)a",    "(?:a)",	 "(*UTF)a", "a{",
		"a{}",	    "a{x}",	 "a{2,1}",   "a{1,2,3}", "{lambda", "[b-a]",
		"[[:no:]]", "[[:alpha]", "[[.ab.]]", "\\1"};

	for (size_t i = 0; i < ARRAY_SIZE(valid); i++)
		assert_true(compare_with_glibc(valid[i]));
	for (size_t i = 0; i < ARRAY_SIZE(invalid); i++)
		assert_false(compare_with_glibc(invalid[i]));
}

/* Anchors stay outside groups: glibc misplaces those that it copies for a repeat. */
TEST(random_expressions_agree_with_glibc)
{
	static const char *const anchors[] = {"", "", "", "", "^", "$", "\\<", "\\>", "\\b"};
	static const char *const pieces[] = {
		"a",	"a",   "b",    "b",    "A",	"é",	".", ".",	    "(",
		"(",	")",   ")",    "|",    "*",	"+",	"?", "{2}",	    "{,2}",
		"{1,}", "}",   "[ab]", "[^a]", "[a-c]", "[\\]", "]", "[[:alpha:]]", "[[:punct:]]",
		"\\w",	"\\W", "\\.",  "\\(",  "\\\\",	" ",	":", "(a|ab)",	    "(b*)"};
	uint64_t seed = 1, valid = 0;

	for (int round = 0; round < 5000; round++) {
		autobuffer struct buffer text = {0};

		buffer_add_text(&text, PICK(&seed, anchors));
		for (uint64_t left = 1 + random_below(&seed, 6); left; left--)
			buffer_add_text(&text, PICK(&seed, pieces));
		buffer_add_text(&text, PICK(&seed, anchors));
		valid += compare_with_glibc(text.data);
	}
	assert_true(valid > 2500);
}

/* Matches against `count` a's and then `tail`. */
static void check_long_name(const char *text, size_t count, const char *tail, bool matches,
			    bool warns)
{
	struct notices *notices = notices_create();
	struct pattern *pattern = pattern_report_to(pattern_create(text), notices);
	autofree char *name = xasprintf("%*s%s", (int)count, "", tail);

	memset(name, 'a', count);
	assert_int_equal(pattern_matches(pattern, name), matches);
	assert_int_equal(notices_count(notices), warns);
	pattern_destroy(pattern);
	notices_destroy(notices);
}

TEST(exponential_backtracking_still_ends_in_the_right_result)
{
	check_long_name("(a+)+$", 20000, "!", false, false);
	check_long_name("^(a|aa)*b|!$", 20000, "!", true, false);
	check_long_name("(\\w+\\s?)*\\<b", 20000, "b", false, false);
	check_long_name("a.*a.+a.*[bc]", 20000, "", false, false);
	check_long_name("^(a*)\\1b", 2500, "b", true, false);
	check_long_name("(|)(\\1\\1)*", 3, "", true, false);
}

TEST(a_pattern_that_exceeds_a_limit_warns)
{
	check_long_name("^(a*)*\\1b|!$", 100, "!", false, true);
	check_long_name("((a{255}){255}){255}", 3, "", false, true);
	check_long_name("((a{255}){255}){255}", 3, "((a{255}){255}){255}", true, true);
}

TEST(a_name_with_invalid_utf8_can_match)
{
	check_long_name("^a+", 3, "\xff", true, false);
	check_long_name("b+$", 3,
			"\xe6\x97"
			"b",
			true, false);
	check_long_name("c+$", 3,
			"\xff"
			"b",
			false, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(syntax_that_differs_in_pcre2_keeps_its_posix_meaning),
		cmocka_unit_test(random_expressions_agree_with_glibc),
		cmocka_unit_test(exponential_backtracking_still_ends_in_the_right_result),
		cmocka_unit_test(a_pattern_that_exceeds_a_limit_warns),
		cmocka_unit_test(a_name_with_invalid_utf8_can_match),
	};
	int failed = cmocka_run_group_tests_name("bytes", tests, NULL, NULL);

	setlocale(LC_CTYPE, "C.UTF-8");
	return failed + cmocka_run_group_tests_name("UTF-8", tests, NULL, NULL);
}
