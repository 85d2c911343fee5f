#include "core/model/sql_mask.h"

#include "core/base/text.h"
#include "tests/unit/unit.h"

TEST(literals_are_masked_and_names_are_not)
{
	static const char *const cases[][2] = {
		{"UPDATE t1 SET a = a + -12 WHERE id = 7;",
		 "UPDATE t1 SET a = a + ? WHERE id = ?;"},
		{"a-1 < 1.5e-3 + .5 * 0x1F", "a-? < ? + ? * ?"},
		{"x = 'it''s' AND y = E'a\\'b' AND z = 'C:\\'", "x = ? AND y = ? AND z = ?"},
		{"DO $f$ 1 $$ 2 $f$; SELECT $$a$$ || $1", "DO ?; SELECT ? || $1"},
		{"id IN (1, 2,3, 'x') AND f(a, 1)", "id IN (?) AND f(a, ?)"},
		{"VALUES (1, 'a'), (2, 'b'),(3, 'c');", "VALUES (?);"},
		{"\"t 1\".c2 /* it's 3 */ = 4 -- it's\n+ 5",
		 "\"t 1\".c2 /* it's 3 */ = ? -- it's\n+ ?"},
		{"name = 'cut sho (approximate)", "name = ? (approximate)"},
		{"-- don't SELECT x = 'secret'", "-- don't SELECT x = ?"},
		{"-- users' date's 90's B's x = 'a b'", "-- users' date's ?s B's x = ?"},
		{"-- it's x LIKE'a' OR y = E'b' OR z = _utf8'c'",
		 "-- it's x LIKE? OR y = ? OR z = _utf8?"},
		{"-- a \" in src/*.c x = 'secret'", "-- a \" in src/*.c x = ?"},
		{"x = inet'::1' AND y = 's t'", "x = inet? AND y = ?"},
		{"", ""},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		autofree char *text = xstrdup(cases[i][0]);

		assert_string_equal(sql_mask(text), cases[i][1]);
	}
}

TEST(masking_any_text_again_changes_nothing)
{
	static const char alphabet[] = "''\"$$?(()),,--+/*\\ \n.11eEa\xc3";
	uint64_t seed = 1;

	for (int round = 0; round < 200000; round++) {
		size_t size = (size_t)round % 16;
		autofree char *text = xcalloc(size + 1, 1);

		for (size_t i = 0; i < size; i++) {
			seed = seed * 6364136223846793005 + 1442695040888963407;
			text[i] = alphabet[(seed >> 33) % (sizeof(alphabet) - 1)];
		}

		autofree char *once = sql_mask(xstrdup(text));
		autofree char *twice = sql_mask(xstrdup(once));

		if (strlen(once) > size || !same_text(once, twice))
			fail_msg("<%s> gave <%s> and then <%s>", text, once, twice);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(literals_are_masked_and_names_are_not),
		cmocka_unit_test(masking_any_text_again_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
