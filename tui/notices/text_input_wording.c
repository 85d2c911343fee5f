/* Notices about text that holds stacks. */
#include "tui/notices/wordings.h"

const struct wording text_input_wordings[] = {
	{"folded-fraction", "{}: weights with a fraction, such as {} on line {}, are rounded; "
			    "scale them up to keep the precision"},
	{"folded-truncated", "{} is cut off in line {}; the rest was read"},
	{"folded-latin1", "{}: lines that are not UTF-8, such as line {}, are read as Latin-1"},
	{"folded-two-numbers", "{}: every line ends in two numbers, and only the last is taken as "
			       "its weight; to compare two profiles, give one to --base"},
	{0},
};
