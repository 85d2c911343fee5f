#include "tui/options/values.h"

#include <ctype.h>
#include <strings.h>

#include "core/base/text.h"

struct unit {
	const char *suffix;
	double factor;
};

/* Parses a number with one of `units`, which ends with a NULL suffix. Returns -1 if invalid. */
static double scaled(const char *text, const struct unit *units)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || !(isdigit((unsigned char)text[0]) || text[0] == '.'))
		return -1;
	for (; units->suffix; units++)
		if (strcasecmp(end, units->suffix) == 0 && value * units->factor < 0x1p62)
			return value * units->factor;
	return -1;
}

struct error *parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)text[0]) || *end || errno || *number < least || *number > most)
		return error_usage("'%s' is not a whole number from %s to %s", text,
				   figure_count(least).text, figure_count(most).text);
	return NULL;
}

struct error *parse_seconds(const char *text, bool may_be_zero, uint64_t *nanoseconds)
{
	static const struct unit units[] = {{"", 1e9},	 {"s", 1e9},	{"ms", 1e6},
					    {"m", 60e9}, {"h", 3600e9}, {NULL}};
	double value = scaled(text, units);

	if (value < (may_be_zero ? 0 : 1))
		return error_usage("'%s' is not a time; give seconds%s, such as 10 or 0.5", text,
				   may_be_zero ? "" : " above zero");
	*nanoseconds = (uint64_t)value;
	return NULL;
}

struct error *parse_size(const char *text, size_t least, size_t *bytes)
{
	static const struct unit units[] = {{"", 1},	     {"K", 0x1p10}, {"KB", 0x1p10},
					    {"KiB", 0x1p10}, {"M", 0x1p20}, {"MB", 0x1p20},
					    {"MiB", 0x1p20}, {"G", 0x1p30}, {"GB", 0x1p30},
					    {"GiB", 0x1p30}, {NULL}};
	double value = scaled(text, units);

	if (value < (double)least)
		return error_usage("'%s' is not a size of at least %s; write it as 64M or 2G", text,
				   figure_bytes(least).text);
	*bytes = (size_t)value;
	return NULL;
}

struct error *parse_percent(const char *text, double *percent)
{
	char *end;

	*percent = strtod(text, &end);
	if (end == text || (size_t)(end - text) > strspn(text, DIGITS ".") ||
	    (*end && !same_text(end, "%")))
		return error_usage("'%s' is not a percentage, such as 10%%", text);
	return NULL;
}

struct error *parse_choice(const char *text, const char *const *choices, int *choice)
{
	autobuffer struct buffer known = {0};

	for (*choice = 0; choices[*choice]; ++*choice) {
		if (strcmp(text, choices[*choice]) == 0)
			return NULL;
		buffer_printf(&known, "%s%s", *choice ? ", " : "", choices[*choice]);
	}
	return error_usage("'%s' is not one of %s", text, buffer_text(&known));
}
