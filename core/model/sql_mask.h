/* Masks the literals in SQL, so that statements which differ only in their values are equal. */
#pragma once

/* Ends captured text that was read late. It is never masked as part of an unclosed string. */
#define APPROXIMATE " (approximate)"

/*
 * Rewrites `text` in place, and returns it. Each number, quoted string and dollar-quoted string
 * becomes "?", and so does a list of them; a list of such rows becomes one row. Names, comments and
 * parameters such as $1 stay. Any text is accepted, even if it is cut short. It takes linear time,
 * never grows, and is not changed by being masked again.
 */
char *sql_mask(char *text);
