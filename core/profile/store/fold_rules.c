/* Decides which functions a folding hides. */
#include "core/profile/store/fold.h"
#include "core/profile/store/own_code.h"
#include "core/runtime/runtime.h"

enum visibility {
	UNDECIDED,
	SHOWN,
	HIDDEN,
};

static bool hides_function(const struct folded_tree *tree, const struct known_function *function)
{
	const struct folding *folding = &tree->folding;
	const struct library_info *libraries = tree->profile->tables.libraries.items;

	return folding_lists(folding, function->id) ||
	       (folding->no_kernel && function->kind == CODE_KERNEL) ||
	       (folding->own_code && !is_own_code(function, &libraries[function->library])) ||
	       (tree->hide && pattern_matches_name(tree->hide, function->name, function->aliases));
}

static bool has_line(const char *lines, const char *wanted)
{
	for (const char *line = lines; line;
	     line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL)
		if (strcspn(line, "\n") == strlen(wanted) && starts_with(line, wanted))
			return true;
	return false;
}

bool is_timed_function(const struct profile *profile, const struct known_function *function)
{
	vec_each(event, &profile->sampled.events) {
		if (!starts_with(event->name, CALLS_PREFIX))
			continue;
		for (const char *name = strchr(event->name, ':'); name;
		     name = strchr(name + 1, ':'))
			if (same_text(name + 1, function->name) ||
			    has_line(function->aliases, name + 1))
				return true;
	}
	return false;
}

static bool is_kept_library(const struct folded_tree *tree, const struct library_info *library)
{
	return tree->kept_library &&
	       pattern_matches(tree->kept_library,
			       strchr(tree->folding.kept_library, '/') && library->path
				       ? library->path
				       : library->name);
}

/* What is hidden as well in a stack that has script frames. */
static bool hides_beside_script(const struct folded_tree *tree,
				const struct known_function *function, enum stack_content content)
{
	const struct tables *tables = &tree->profile->tables;
	const struct library_info *library = &tables->libraries.items[function->library];
	enum frames_mode mode = tree->folding.frames;
	bool is_script_code = function->kind == CODE_JIT && content == STACK_WITH_COMPILED_SCRIPT;

	if (function->kind == CODE_SCRIPT)
		return mode == FRAMES_NATIVE;

	/* The calls of --around are its function's self weight, and would pass for its caller's. */
	if (mode == FRAMES_NATIVE || function->kind == CODE_MARK ||
	    is_timed_function(tree->profile, function))
		return false;
	if (mode == FRAMES_SCRIPT ||
	    (tree->folding.own_code &&
	     (is_script_code || is_installed_with_runtime(tables, function))))
		return true;
	return mode == FRAMES_MIXED && function->kind != CODE_KERNEL &&
	       !is_kept_library(tree, library) &&
	       (is_script_code || runtime_is_machinery(library, function->name));
}

bool folds_away(struct folded_tree *tree, const struct site *site, enum stack_content content)
{
	const struct tables *tables = &tree->profile->tables;

	if (site->inlined && tree->folding.no_inline)
		return true;
	vec_extend(&tree->visibility, STACK_CONTENTS * tables->functions.count);

	uint8_t *visibility =
		&tree->visibility.items[STACK_CONTENTS * (size_t)site->function + content];

	if (*visibility == UNDECIDED) {
		const struct known_function *function = &tables->functions.items[site->function];
		bool hidden =
			hides_function(tree, function) ||
			(content != STACK_NATIVE && hides_beside_script(tree, function, content));

		*visibility = hidden ? HIDDEN : SHOWN;
	}
	return *visibility == HIDDEN;
}
