#include "tui/state/length_text.h"

struct error *parse_length(const char *text, uint64_t *nanoseconds)
{
	static const struct {
		const char *name;
		double factor;
	} units[] = {{"ns", 1},	 {"us", 1e3}, {"µs", 1e3},   {"ms", 1e6},
		     {"s", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
	size_t digits = strspn(text, DIGITS ".");
	const char *unit = text + digits + strspn(text + digits, " ");
	char *end;
	double number = strtod(text, &end);

	for (size_t i = 0; digits && end == text + digits && i < ARRAY_SIZE(units); i++) {
		double length = number * units[i].factor + 0.5;

		if (same_text(unit, units[i].name) && length >= 1 && length < 0x1p62) {
			*nanoseconds = (uint64_t)length;
			return NULL;
		}
	}
	return error_usage("'%s' is not a duration; give a number above zero and a unit, such as "
			   "250us, 100ms or 1.5s",
			   text);
}
