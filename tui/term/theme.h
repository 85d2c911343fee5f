/* The colours and attributes of each style, for terminals with 256, 8 or no colours. */
#pragma once

#include <curses.h>

#include "core/base/text.h"
#include "core/model/model.h"

enum theme_choice {
	THEME_AUTO,
	THEME_DARK,
	THEME_LIGHT,
	THEME_NONE,
};

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_QUIET,
	STYLE_FAINT,
	STYLE_ACCENT,
	STYLE_GOOD,
	STYLE_WARM,
	STYLE_HOT,
	STYLE_KERNEL,
	STYLE_JIT,
	STYLE_SCRIPT,
	STYLE_LIBRARY,
	STYLE_BAR,
	STYLE_TREND,
	STYLE_RUNNING, /* this and the next four: a thread's state */
	STYLE_PREEMPTED,
	STYLE_LOCK,
	STYLE_DISK,
	STYLE_NETWORK,
	STYLE_BRAND,
	STYLE_BADGE,
	STYLE_ALERT,
	STYLE_MATCH,
	STYLE_KEY,
	STYLE_BAND,	/* behind headings and the function bar */
	STYLE_SELECTED, /* behind the selected row */
	STYLE_CURSOR,	/* the selected flame box, and a text field's cursor */
	STYLE_COUNT,
};

/* A colour of -1 is the terminal's default. */
struct look {
	short foreground, background;
	attr_t attributes;
};

struct theme {
	int colours; /* 0, 8 or 256 */
	bool light;
	bool ascii;
};

/* The terminal must be open. */
struct theme theme_choose(enum theme_choice choice, bool ascii);

/* `style` as it appears on a row or band of `backdrop`. */
struct look theme_look(const struct theme *theme, enum style style, enum style backdrop);

/* A flame box. The seed varies its shade, so that neighbours differ. */
struct look theme_flame(const struct theme *theme, enum code_kind kind, uint64_t seed);

/* A flame box whose share rose or fell by this fraction, from -1 to 1. */
struct look theme_flame_change(const struct theme *theme, double change);
