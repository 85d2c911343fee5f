#include "core/runtime/v8/v8_source.h"
#include "tests/unit/unit.h"

static struct arena arena;

static struct source_index index_of(const char *source)
{
	autovec utf16_text text = {0};

	arena_free(&arena);
	for (const char *at = source; *at; at++)
		vec_push(&text, *at == '~' ? 0x2028 : (uint8_t)*at);
	return source_index_create(&text, &arena);
}

/* The class of the function whose parameters follow "here". */
static const char *class_here(const char *source)
{
	struct source_index index = index_of(source);

	return source_class(&index, (int32_t)(strstr(source, "here(") - source) + 4) ?: "none";
}

TEST(every_kind_of_line_end_counts_once)
{
	struct source_index index = index_of("a\nb\r\nc\rd~e");
	static const uint32_t lines[] = {1, 1, 2, 2, 2, 3, 3, 4, 4, 5};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_int_equal(source_line(&index, (int32_t)i), lines[i]);
	assert_int_equal(source_line(&index, -1), 0);
	assert_int_equal(source_line(&(struct source_index){0}, 3), 0);
}

TEST(a_method_has_the_class_whose_body_it_is_directly_in)
{
	assert_string_equal(class_here("class A { static async *here() {} }"), "A");
	assert_string_equal(class_here("class A extends mix({b() {}}) { here() {} }"), "A");
	assert_string_equal(class_here("class A { m() { class B { here() {} } } }"), "B");
	assert_string_equal(class_here("class A { m() { class B {} } here() {} }"), "A");
	assert_string_equal(class_here("class A { m() { function here() {} } }"), "none");
	assert_string_equal(class_here("class A {} x = { here() {} }"), "none");
	assert_string_equal(class_here("x = class extends A { here() {} }"), "none");
	assert_string_equal(class_here("x.class\nif (y) { here() }"), "none");
}

TEST(brackets_in_text_do_not_count)
{
	assert_string_equal(class_here("#!/bin/x }\nclass A { m() { '}\\''; \"}\" } here() {} }"),
			    "A");
	assert_string_equal(class_here("class A { // }\n /* } */ here() {} }"), "A");
	assert_string_equal(class_here("class A { m() { return /[/}]\\/}/ } here() {} }"), "A");
	assert_string_equal(class_here("class A { m() { `}${ {a: `${1}}`} }{` } here() {} }"), "A");
	assert_string_equal(class_here("class A { m() { (a) / 2; b++ / 2 } here() { c / 2 } }"),
			    "A");
}

TEST(text_that_is_not_understood_has_no_classes)
{
	assert_string_equal(class_here("class A { m() { if (a) /{/.test(b) } here() {} }"), "none");
	assert_string_equal(class_here("class A { here() {}"), "none");
	arena_free(&arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_line_end_counts_once),
		cmocka_unit_test(a_method_has_the_class_whose_body_it_is_directly_in),
		cmocka_unit_test(brackets_in_text_do_not_count),
		cmocka_unit_test(text_that_is_not_understood_has_no_classes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
