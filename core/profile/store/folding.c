#include "core/profile/store/folding.h"

const char *const frames_mode_names[] = {"all", "mixed", "script", "native", NULL};

void folding_copy(const struct folding *folding, struct folding *copy)
{
	*copy = *folding;
	copy->hide = xstrdup_or_null(folding->hide);
	copy->kept_library = xstrdup_or_null(folding->kept_library);
	vec_unshare(&copy->hidden);
}

void folding_free(struct folding *folding)
{
	free(take(folding->hide));
	free(take(folding->kept_library));
	vec_free(&folding->hidden);
}

bool folding_equal(const struct folding *a, const struct folding *b)
{
	size_t size = a->hidden.count * sizeof(*a->hidden.items);

	return same_text(a->hide, b->hide) && same_text(a->kept_library, b->kept_library) &&
	       a->hidden.count == b->hidden.count &&
	       (size == 0 || memcmp(a->hidden.items, b->hidden.items, size) == 0) &&
	       a->frames == b->frames && a->own_code == b->own_code &&
	       a->no_kernel == b->no_kernel && a->no_inline == b->no_inline &&
	       a->unnamed == b->unnamed && a->collapse_recursion == b->collapse_recursion &&
	       a->collapse_self_calls == b->collapse_self_calls && a->by_line == b->by_line;
}

bool folding_lists(const struct folding *folding, function_id id)
{
	vec_each(hidden, &folding->hidden)
		if (*hidden == id)
			return true;
	return false;
}

bool is_unnamed(const char *name, const char *library)
{
	size_t length = strlen(library);

	/* Folded text does not always say which library that is. */
	if (!length)
		return *name == '[' || strstr(name, "+0x");
	if (starts_with(name, library))
		return starts_with(name + length, "+0x") || (*name == '[' && !name[length]);
	return *name == '[' && starts_with(name + 1, library) && same_text(name + 1 + length, "]");
}
