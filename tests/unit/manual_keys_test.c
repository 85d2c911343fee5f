/* The manual's KEYS section names each key of the action table, and no other. */
#include "core/base/file.h"
#include "core/base/string_pool.h"
#include "tests/unit/unit.h"
#include "tui/commands/actions.h"

/* A heading is ".B key", or ".BR key ", " key"; a backslash and a hyphen are escaped. */
static void add_heading(char *line, struct string_pool *keys)
{
	strsep(&line, " ");
	for (char *word; (word = strsep(&line, " "));) {
		if (word[0] != '"')
			string_pool_id(keys,
				       same_text(word, "\\e") ? "\\" : word + (word[0] == '\\'));
	}
}

static void read_manual(struct string_pool *keys)
{
	autofree char *manual = file_read_text("man/stacktop.1");

	require(manual);

	char *rest = strstr(manual, "\n.SH KEYS\n"), *line;

	require(rest);
	rest += strlen("\n.SH KEYS\n");
	while ((line = strsep(&rest, "\n")) && !starts_with(line, ".SH"))
		if (same_text(line, ".TP"))
			add_heading(strsep(&rest, "\n"), keys);
}

TEST(the_manual_and_the_table_have_the_same_keys)
{
	cleanup(string_pool_free) struct string_pool documented = {0};
	size_t bound = 0;

	read_manual(&documented);

	size_t count = documented.strings.count;

	for (enum action action = 1; action < ACTION_COUNT; action++) {
		const uint32_t *keys = action_info(action)->keys;

		for (size_t i = 0; i < ACTION_KEYS_MAX && keys[i]; i++, bound++)
			if (string_pool_id(&documented, key_label(keys[i]).text) > count)
				fail_msg("the manual lacks the key %s", key_label(keys[i]).text);
	}
	assert_int_equal(bound, count);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_manual_and_the_table_have_the_same_keys),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
