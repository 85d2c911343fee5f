/* pcre2_pattern_convert is no substitute: it lacks GNU's escapes, and misreads a+? and a{,2}. */
#include "core/base/posix_regex.h"

#include <ctype.h>

#define NO_ATOM SIZE_MAX

static void add_literal(struct buffer *out, uint8_t byte)
{
	buffer_printf(out, byte < 0x80 && !isalnum(byte) ? "\\%c" : "%c", byte);
}

/* Returns whether the escape matches text, and so can be repeated. */
static bool add_escape(struct buffer *out, uint8_t byte)
{
	static const char *const anchors[UINT8_MAX + 1] = {
		['<'] = "\\b(?=\\w)", ['>'] = "\\b(?!\\w)", ['b'] = "\\b",
		['B'] = "\\B",	      ['`'] = "^",	    ['\''] = "$"};

	if (anchors[byte])
		buffer_add_text(out, anchors[byte]);
	else if (strchr("wWsS123456789", byte))
		buffer_printf(out, isdigit(byte) ? "\\g{%c}" : "\\%c", byte);
	else
		add_literal(out, byte);
	return !anchors[byte];
}

/* Translates "[...]", where a backslash is literal. Returns its last byte, or NULL if invalid. */
static const char *add_set(struct buffer *out, const char *in, bool ignores_case)
{
	const char *first = in + 1 + (in[1] == '^');

	buffer_add(out, in, (size_t)(first - in));
	for (in = first; *in && (*in != ']' || in == first); in++) {
		if (starts_with(in, "[:")) {
			int length = (int)strspn(in + 2, "abcdefghijklmnopqrstuvwxyz");
			bool is_case = starts_with(in, "[:upper:") || starts_with(in, "[:lower:");

			if (!starts_with(in + 2 + length, ":]"))
				return NULL;
			buffer_printf(out, "[:%.*s:]", length,
				      is_case && ignores_case ? "alpha" : in + 2);
			in += length + 3;
		} else if (starts_with(in, "[.") || starts_with(in, "[=")) {
			if (!in[2] || in[3] != in[1] || in[4] != ']')
				return NULL;
			add_literal(out, in[2]);
			in += 4;
		} else if (*in == '-') {
			buffer_add_byte(out, '-');
		} else {
			add_literal(out, *in);
		}
	}
	buffer_add_byte(out, ']');
	return *in ? in : NULL;
}

/* Repeats `out` from `atom` on. Returns the operator's last byte, or NULL if it is invalid. */
static const char *add_repeat(struct buffer *out, const char *in, size_t atom)
{
	autofree char *operand = xstrdup(out->data + atom);
	bool is_repeated = strchr("*+?}", out->data[out->size - 1]);

	/* The group keeps PCRE2 from reading a second operator as "lazy" or "possessive". */
	out->size = atom;
	buffer_printf(out, is_repeated ? "(?:%s)" : "%s", operand);

	/* For x+ the DFA matcher needs a state for each length of the run, but only one for xx*. */
	if (*in == '+' && !is_repeated && *operand != '(')
		buffer_printf(out, "%s*", operand);
	else
		buffer_printf(out, starts_with(in, "{,") ? "%c0" : "%c", *in);
	if (*in != '{')
		return in;

	const char *end = in + 1 + strspn(in + 1, DIGITS);

	if (*end == ',')
		end += 1 + strspn(end + 1, DIGITS);
	if (*end != '}' || end == in + 1)
		return NULL;
	buffer_add(out, in + 1, (size_t)(end - in));
	return end;
}

const char *posix_regex_translate(const char *in, bool ignores_case, struct buffer *out)
{
	autovec VEC(size_t) open_groups = {0};

	/* `atom` is where in `out` the operand of a following *, +, ? or { would start. */
	for (size_t atom = NO_ATOM; *in; in++) {
		if (strchr("*+?{", *in)) {
			if (atom == NO_ATOM)
				return "nothing to repeat";
			if (!(in = add_repeat(out, in, atom)))
				return "invalid count in { }";
			continue;
		}
		if (MB_CUR_MAX == 1 || (*in & 0xc0) != 0x80)
			atom = strchr("(|^$", *in) ? NO_ATOM : out->size;
		if (*in == '[') {
			if (!(in = add_set(out, in, ignores_case)))
				return "invalid or unclosed [ ]";
		} else if (*in == '\\') {
			if (!*++in)
				return "trailing backslash";
			atom = add_escape(out, *in) ? atom : NO_ATOM;
		} else {
			if (*in == '(')
				vec_push(&open_groups, out->size);
			else if (*in == ')' && open_groups.items && open_groups.count)
				atom = open_groups.items[--open_groups.count];
			else if (*in == ')')
				buffer_add_byte(out, '\\'); /* an unmatched one is literal */
			buffer_add_byte(out, *in);
		}
	}
	return open_groups.count ? "unclosed (" : NULL;
}
