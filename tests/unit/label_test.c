#include "core/model/label.h"
#include "tests/unit/unit.h"

static struct buffer packed(void)
{
	static const struct label labels[] = {
		{"empty", LABEL_TEXT, ""},
		{"text", LABEL_TEXT, "a=b"},
		{"bytes", LABEL_UNSIGNED, .number = 4096},
		{"error", LABEL_SIGNED, .number = (uint64_t)-11},
		{"address", LABEL_ADDRESS, .number = 0xff00},
		{"device", LABEL_DEVICE, .number = 254 << 20 | 16},
		{"saved", LABEL_TEXT, "0x10"},
		{"text", LABEL_TEXT, "second"},
	};
	struct buffer list = {0};

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		label_add(&list, &labels[i]);
	return list;
}

TEST(each_type_is_shown_in_its_own_form)
{
	autobuffer struct buffer bytes = packed();
	struct label_list list = label_list_in(&bytes);
	struct figure digits;

	assert_string_equal(label_value(list, "empty", &digits), "");
	assert_string_equal(label_value(list, "text", &digits), "a=b");
	assert_string_equal(label_value(list, "bytes", &digits), "4096");
	assert_string_equal(label_value(list, "error", &digits), "-11");
	assert_string_equal(label_value(list, "address", &digits), "0xff00");
	assert_string_equal(label_value(list, "device", &digits), "254:16");
	assert_null(label_value(list, "tex", &digits));
	assert_null(label_value(NO_LABELS, "text", &digits));
}

TEST(an_error_code_or_a_missing_label_weighs_nothing)
{
	autobuffer struct buffer bytes = packed();
	struct label_list list = label_list_in(&bytes);

	assert_int_equal(label_amount(list, "bytes"), 4096);
	assert_int_equal(label_amount(list, "address"), 0xff00);
	assert_int_equal(label_amount(list, "saved"), 16);
	assert_int_equal(label_amount(list, "error"), 0);
	assert_int_equal(label_amount(list, "text"), 0);
	assert_int_equal(label_amount(list, "absent"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_type_is_shown_in_its_own_form),
		cmocka_unit_test(an_error_code_or_a_missing_label_weighs_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
