#include "tui/term/theme.h"

#include <langinfo.h>
#include <math.h>

#define OWN (-1) /* the terminal's default colour */
#define INK 16	 /* black, which unlike colour 0 no terminal theme changes */

struct variants {
	struct look dark, light, eight;
	attr_t colourless;
};

/* clang-format off */
static const struct variants styles[STYLE_COUNT] = {
	/*                   dark                light               8 colours */
	[STYLE_PLAIN]    = {{OWN, OWN},         {OWN, OWN},         {OWN, OWN}},
	[STYLE_STRONG]   = {{OWN, OWN, A_BOLD}, {OWN, OWN, A_BOLD}, {OWN, OWN, A_BOLD}, A_BOLD},
	[STYLE_QUIET]    = {{246, OWN},         {242, OWN},         {OWN, OWN}},
	[STYLE_FAINT]    = {{241, OWN},         {247, OWN},         {OWN, OWN, A_DIM}, A_DIM},
	[STYLE_ACCENT]   = {{75, OWN, A_BOLD},  {26, OWN, A_BOLD},  {COLOR_CYAN, OWN, A_BOLD}, A_BOLD},
	[STYLE_GOOD]     = {{114, OWN},         {28, OWN},          {COLOR_GREEN, OWN}},
	[STYLE_WARM]     = {{215, OWN},         {130, OWN},         {COLOR_YELLOW, OWN}},
	[STYLE_HOT]      = {{203, OWN, A_BOLD}, {160, OWN, A_BOLD}, {COLOR_RED, OWN, A_BOLD}, A_BOLD},
	[STYLE_KERNEL]   = {{141, OWN},         {91, OWN},          {COLOR_MAGENTA, OWN}},
	[STYLE_JIT]      = {{114, OWN},         {28, OWN},          {COLOR_GREEN, OWN}},
	[STYLE_SCRIPT]   = {{80, OWN},          {24, OWN},          {COLOR_GREEN, OWN, A_BOLD}},
	[STYLE_LIBRARY]  = {{109, OWN},         {30, OWN},          {COLOR_CYAN, OWN}},
	[STYLE_BAR]      = {{68, OWN},          {68, OWN},          {COLOR_CYAN, OWN}},
	[STYLE_TREND]    = {{173, OWN},         {173, OWN},         {COLOR_YELLOW, OWN}},
	[STYLE_RUNNING]  = {{78, OWN},          {35, OWN},          {COLOR_GREEN, OWN}},
	[STYLE_PREEMPTED] = {{221, OWN},        {172, OWN},         {COLOR_YELLOW, OWN}},
	[STYLE_LOCK]     = {{203, OWN},         {160, OWN},         {COLOR_RED, OWN}},
	[STYLE_DISK]     = {{177, OWN},         {91, OWN},          {COLOR_MAGENTA, OWN}},
	[STYLE_NETWORK]  = {{75, OWN},          {26, OWN},          {COLOR_CYAN, OWN}},
	[STYLE_BRAND]    = {{INK, 209, A_BOLD}, {INK, 209, A_BOLD}, {COLOR_BLACK, COLOR_YELLOW}, A_REVERSE},
	[STYLE_BADGE]    = {{INK, 110},         {INK, 153},         {COLOR_BLACK, COLOR_CYAN}, A_REVERSE},
	[STYLE_ALERT]    = {{INK, 221, A_BOLD}, {INK, 221, A_BOLD}, {COLOR_BLACK, COLOR_YELLOW}, A_REVERSE},
	[STYLE_MATCH]    = {{INK, 213},         {INK, 219},         {COLOR_BLACK, COLOR_MAGENTA}, A_UNDERLINE | A_BOLD},
	[STYLE_KEY]      = {{209, OWN, A_BOLD}, {166, OWN, A_BOLD}, {COLOR_YELLOW, OWN, A_BOLD}, A_BOLD},
	[STYLE_BAND]     = {{252, 236},         {236, 254},         {COLOR_WHITE, COLOR_BLUE}, A_UNDERLINE},
	[STYLE_SELECTED] = {{231, 24},          {INK, 189},         {COLOR_BLACK, COLOR_CYAN}, A_REVERSE},
	[STYLE_CURSOR]   = {{INK, 231, A_BOLD}, {231, 25, A_BOLD},  {COLOR_BLACK, COLOR_WHITE}, A_REVERSE},
};
/* clang-format on */

/* Some terminals publish their colours as "foreground;background". */
static bool background_is_light(void)
{
	const char *colours = getenv("COLORFGBG");

	return colours && (ends_with(colours, ";7") || ends_with(colours, ";15"));
}

struct theme theme_choose(enum theme_choice choice, bool ascii)
{
	const char *no_colour = getenv("NO_COLOR");
	bool plain = choice == THEME_NONE || (choice == THEME_AUTO && no_colour && *no_colour);
	struct theme theme = {
		.light = choice == THEME_LIGHT || (choice == THEME_AUTO && background_is_light()),
		.ascii = ascii || strcmp(nl_langinfo(CODESET), "UTF-8") != 0,
	};

	/* With direct colour, numbers are RGB values and not palette indices: use only 8. */
	if (!plain && has_colors() && start_color() == OK && use_default_colors() == OK)
		theme.colours = COLORS == 256 ? 256 : 8;
	return theme;
}

static struct look look_of(const struct theme *theme, enum style style)
{
	if (!theme->colours)
		return (struct look){OWN, OWN, styles[style].colourless};
	if (theme->colours == 8)
		return styles[style].eight;
	return theme->light ? styles[style].light : styles[style].dark;
}

struct look theme_look(const struct theme *theme, enum style style, enum style backdrop)
{
	struct look look = look_of(theme, style), behind = look_of(theme, backdrop);
	bool is_grey = style == STYLE_QUIET || style == STYLE_FAINT;

	if (backdrop == STYLE_PLAIN || look.background != OWN)
		return look;
	if (backdrop == STYLE_SELECTED && is_grey && theme->colours == 256)
		look.foreground = theme->light ? 240 : 152;
	if (backdrop == STYLE_SELECTED && style == STYLE_HOT && theme->colours == 256 &&
	    !theme->light)
		look.foreground = 217;
	if (look.foreground == OWN || (theme->colours == 8 && style != STYLE_KEY))
		look.foreground = behind.foreground;
	if (theme->colours == 8 && backdrop == STYLE_SELECTED)
		look.attributes = 0; /* bold black is grey */
	look.background = behind.background;
	look.attributes = (look.attributes & ~A_DIM) | behind.attributes;
	return look;
}

struct look theme_flame(const struct theme *theme, enum code_kind kind, uint64_t seed)
{
	static const short shades[][8] = {
		[CODE_USER] = {209, 215, 216, 222, 210, 173, 179, 221},
		[CODE_KERNEL] = {140, 141, 146, 147, 183, 111, 182, 105},
		[CODE_JIT] = {114, 150, 108, 149, 115, 151, 113, 72},
		[CODE_MARK] = {250, 248, 250, 248, 250, 248, 250, 248},
		[CODE_SCRIPT] = {80, 116, 73, 123, 44, 159, 37, 87},
	};
	static const short basics[][2] = {
		[CODE_USER] = {COLOR_YELLOW, COLOR_RED},   [CODE_KERNEL] = {COLOR_CYAN, COLOR_BLUE},
		[CODE_JIT] = {COLOR_GREEN, COLOR_GREEN},   [CODE_MARK] = {COLOR_CYAN, COLOR_CYAN},
		[CODE_SCRIPT] = {COLOR_GREEN, COLOR_CYAN},
	};

	if (!theme->colours)
		return look_of(theme, STYLE_PLAIN);
	if (theme->colours == 8)
		return (struct look){COLOR_BLACK, basics[kind][seed % 2]};
	return (struct look){INK, shades[kind][seed % 8]};
}

struct look theme_flame_change(const struct theme *theme, double change)
{
	static const short shades[] = {69, 111, 153, 251, 224, 217, 203};
	int step = (int)lround(3 * copysign(sqrt(fmin(fabs(change), 1)), change));

	if (!theme->colours)
		return look_of(theme, step > 0 ? STYLE_STRONG : STYLE_PLAIN);
	if (theme->colours == 8)
		return (struct look){COLOR_BLACK, !step	     ? COLOR_GREEN
						  : step > 0 ? COLOR_RED
							     : COLOR_CYAN};
	return (struct look){INK, shades[3 + step]};
}
