/* The settings that the screen starts with, from the command line and the config file. */
#pragma once

#include "core/profile/query/query.h"
#include "tui/widgets/output_reader.h"

struct screen_options {
	const struct query *query; /* the filters to start with */
	bool window_given;	   /* the user chose the window, so no default replaces it */
	const char *event;	   /* the event to show first, by name, or NULL */
	const char *file;	   /* the file being viewed, or NULL */
	const char *symfs;	   /* where that file's binaries are, or NULL */
	struct output_reader *command_output; /* NULL unless a command was launched */
	bool no_mouse, first_keys;
	bool no_scripts;    /* nothing is read for script frames */
	bool has_no_target; /* the whole machine, or all of a user's processes */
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
	int theme;  /* enum theme_choice */
	int sort;   /* enum sort_key */
	int view;   /* a position in the view table */
	int frames; /* a position in frames_mode_names */
	int ascii, mouse, callees, own_code, kernel, fold_unnamed, collapse_recursion;
	uint64_t window; /* nanoseconds; 0 is all */
	uint64_t refresh;
};
