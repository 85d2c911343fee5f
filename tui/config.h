/* The screen's defaults, from $XDG_CONFIG_HOME/stacktop/config: lines of "name = value". */
#pragma once

#include "core/base/error.h"

enum theme_choice {
	THEME_AUTO,
	THEME_DARK,
	THEME_LIGHT,
	THEME_NONE,
};

enum sort_key {
	SORT_SELF,
	SORT_TOTAL,
	SORT_NAME,
	SORT_LIBRARY,
	SORT_CHANGE,
};

/* Each choice is its position in a list of words, where "no" is 0 and "yes" is 1. */
struct config {
	int theme; /* enum theme_choice */
	int sort;  /* enum sort_key */
	int view;  /* the tab */
	int ascii, mouse, callees, own_code, kernel, collapse_recursion;
	uint64_t window; /* nanoseconds; 0 is all */
	uint64_t refresh;
};

/* Starts from the built-in defaults. An error names the line. */
must_check struct error *config_parse(const char *text, size_t size, struct config *config);

/* Having no file is no error. */
must_check struct error *config_load(struct config *config);
