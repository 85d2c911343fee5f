#include "core/profile/store/builder.h"

#include "core/base/text.h"
#include "core/profile/store/batch.h"
#include "tests/unit/unit.h"

/* The stacks and locations since the last renewal, as text, by number less one. */
struct bench {
	VEC(char *) locations, stacks;
};

static void forget(struct bench *bench)
{
	vec_each(text, &bench->locations)
		free(*text);
	vec_each(text, &bench->stacks)
		free(*text);
	vec_free(&bench->locations);
	vec_free(&bench->stacks);
}

static const char *stack_text(const struct bench *bench, uint32_t stack)
{
	require(stack <= bench->stacks.count);
	return stack ? bench->stacks.items[stack - 1] : "";
}

static const char *location_text(const struct bench *bench, uint32_t location)
{
	require(location <= bench->locations.count);
	return location ? bench->locations.items[location - 1] : "native";
}

static void absorb(void *context, struct batch *batch)
{
	struct bench *bench = context;

	if (batch->renewed)
		forget(bench);
	vec_each(location, &batch->locations) {
		const struct site_info *site = location->sites;

		assert_int_equal(location->kind, CODE_SCRIPT);
		vec_push(&bench->locations,
			 xasprintf("%s@%s:%u", site->name, site->file ?: "", site->line));
	}
	vec_each(stack, &batch->stacks) {
		char *text = xasprintf("%s%s ", stack_text(bench, stack->parent),
				       location_text(bench, stack->location));

		vec_push(&bench->stacks, text);
	}
	batch_destroy(batch);
}

/* The code table may free a function's texts at any time after this. */
static uint32_t push(struct profile_builder *builder, uint32_t parent, const char *name,
		     const char *path, uint32_t line)
{
	autofree char *own_name = xstrdup(name);
	autofree char *own_path = path ? xstrdup(path) : NULL;
	struct script_function function = script_function_of(own_name, own_path);
	uint32_t stack = builder_push_script(builder, parent, &function, line);

	explicit_bzero(own_name, strlen(own_name));
	return stack;
}

TEST(held_stacks_keep_their_script_frames_through_renewals)
{
	cleanup(forget) struct bench bench = {0};
	struct profile_builder *builder = builder_create(absorb, &bench);

	/* This one is not held, so every number changes. */
	push(builder, EMPTY_STACK, "gone", "/a", 1);

	uint32_t native =
		builder_push_code(builder, push(builder, EMPTY_STACK, "main", "/a", 3), NULL, 0);
	stack_handle first = builder_hold_stack(builder, push(builder, native, "f", "/b", 7));
	stack_handle second = builder_hold_stack(
		builder, push(builder, push(builder, native, "f", "/b", 8), "[mark]", NULL, 0));

	for (int i = 0; i < 3; i++) {
		builder_renew(builder);
		builder_flush(builder);
		assert_string_equal(stack_text(&bench, builder_held_stack(builder, first)),
				    "main@/a:3 native f@/b:7 ");
		assert_string_equal(stack_text(&bench, builder_held_stack(builder, second)),
				    "main@/a:3 native f@/b:8 [mark]@:0 ");
		assert_int_equal(bench.stacks.count, 5);
	}

	uint32_t again = push(builder, EMPTY_STACK, "gone", "/a", 1);

	builder_flush(builder);
	assert_string_equal(stack_text(&bench, again), "gone@/a:1 ");
	builder_destroy(builder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(held_stacks_keep_their_script_frames_through_renewals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
