#include "tui/term/pen.h"

#include <math.h>
#include <wchar.h>

/* As a fraction of a cell. Taller sparklines in adjacent rows merge visually. */
#define SPARK_HEIGHT 0.7

static wchar_t nearest_ascii(uint32_t character)
{
	static const wchar_t fancy[] = L"▸▾…├└│─╭╮╰╯✕·›→←↑↓▁▂▃▄▅▆▇▏Δ━╸";
	static const wchar_t plain[] = L"+-~|`|-++++x.>><^v_.,-=*#|d=-";
	const wchar_t *found = wcschr(fancy, (wchar_t)character);

	_Static_assert(sizeof(fancy) == sizeof(plain), "one for each");
	return found ? plain[found - fancy] : L'?';
}

/* Consumes one character and returns its width. An unprintable one is replaced. */
static int next_character(const char **text, wchar_t *printable)
{
	uint32_t character = (uint8_t) * *text;

	if (likely(character >= ' ' && character < 127)) {
		*printable = (wchar_t)character;
		++*text;
		return 1;
	}

	size_t length = text_decode(*text, &character);
	int width = length ? wcwidth((wchar_t)character) : -1;

	*text += MAX(length, 1);
	*printable = width < 0 ? nearest_ascii(character) : (wchar_t)character;
	return width < 0 ? 1 : width;
}

int text_width(const char *text)
{
	wchar_t character;
	int width = 0;

	while (*text)
		width += next_character(&text, &character);
	return width;
}

size_t text_fit(const char *text, int width)
{
	const char *end = text;
	wchar_t character;

	for (const char *next = text; *next && (width -= next_character(&next, &character)) >= 0;)
		end = next;
	return (size_t)(end - text);
}

void text_wrap(const char *text, int width, struct arena *arena, text_lines *lines)
{
	do {
		size_t length = MIN(text_fit(text, MAX(width, 2)), strcspn(text, "\n"));
		const char *space = memrchr(text, ' ', length);

		if (text[length] && !strchr(" \n", text[length]) && space && space > text)
			length = (size_t)(space - text);
		vec_push(lines, arena_strndup(arena, text, length));
		text += length + (text[length] == ' ' || text[length] == '\n');
	} while (*text);
}

struct pen pen_take(struct pen *pen, int width)
{
	struct pen part = *pen;

	pen_skip(pen, width);
	part.limit = pen->x;
	return part;
}

struct pen pen_take_end(struct pen *pen, int width)
{
	struct pen part = *pen;

	pen->limit -= CLAMP(width, 0, pen_room(pen));
	part.x = pen->limit;
	return part;
}

void pen_skip(struct pen *pen, int width)
{
	pen->x += CLAMP(width, 0, pen_room(pen));
}

static void put(struct pen *pen, struct look look, const char *text, const char *end)
{
	if (text >= end || move(pen->y, pen->x) == ERR)
		return;

	bool has_colour = pen->theme->colours && (look.foreground >= 0 || look.background >= 0);
	int pair = has_colour ? alloc_pair(look.foreground, look.background) : 0, start = pen->x;

	attr_set(look.attributes, (short)MAX(pair, 0), NULL);
	while (text < end) {
		wchar_t character;
		int width = next_character(&text, &character);

		/* A combining mark with nothing before it would modify the previous cell. */
		if (!width && (pen->x == start || pen->theme->ascii))
			continue;
		if (pen->x + width > pen->limit)
			break;
		if (pen->theme->ascii && character > 127)
			character = nearest_ascii((uint32_t)character);
		addnwstr(&character, 1);
		pen->x += width;
	}
}

void pen_paint(struct pen *pen, struct look look, const char *text)
{
	put(pen, look, text, text + strlen(text));
}

void pen_repeat(struct pen *pen, struct look look, const char *text, int count)
{
	for (count = MIN(count, pen_room(pen)); count > 0; count--)
		put(pen, look, text, text + strlen(text));
}

void pen_fill(struct pen *pen, enum style backdrop)
{
	struct pen brush = *pen;

	pen->backdrop = backdrop;
	pen_repeat(&brush, theme_look(pen->theme, STYLE_PLAIN, backdrop), " ", pen_room(pen));
}

static void put_marked(struct pen *pen, enum style style, const char *text, size_t from, size_t to)
{
	size_t length = text_fit(text, pen_room(pen));
	bool is_cut = text[length];
	struct look look = theme_look(pen->theme, style, pen->backdrop);

	if (is_cut)
		length = text_fit(text, pen_room(pen) - 1);
	from = MIN(from, length);
	to = MIN(to, length);
	put(pen, look, text, text + from);
	put(pen, theme_look(pen->theme, STYLE_MATCH, pen->backdrop), text + from, text + to);
	put(pen, look, text + to, text + length);
	if (is_cut)
		pen_paint(pen, look, "…");
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
	put_marked(pen, style, text, 0, 0);
}

void pen_searchable(struct pen *pen, enum style style, const char *text)
{
	size_t from, to;

	if (!pen->search || !pattern_find(pen->search, text, &from, &to))
		from = to = 0;
	put_marked(pen, style, text, from, to);
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
	autofree char *text = FORMATTED(format);

	pen_text(pen, style, text);
}

void pen_right(struct pen *pen, enum style style, int width, const char *text)
{
	struct pen cell = pen_take(pen, width);

	pen_skip(&cell, pen_room(&cell) - text_width(text));
	pen_text(&cell, style, text);
}

void pen_percentage(struct pen *pen, enum style style, double share)
{
	char text[16] = "<0.1%";

	if (share >= 0.05)
		snprintf(text, sizeof(text), "%.1f%%", share);
	pen_right(pen, share > 0 ? style : STYLE_FAINT, SHARE_WIDTH, share > 0 ? text : "-");
}

void pen_share(struct pen *pen, double share)
{
	enum style small = share >= 0.5 ? STYLE_PLAIN : STYLE_QUIET;

	pen_percentage(pen, share >= 20 ? STYLE_HOT : share >= 5 ? STYLE_WARM : small, share);
}

/* A line and not a block, so that the bars of neighbouring rows stay apart. */
void pen_bar(struct pen *pen, enum style style, int width, double fraction)
{
	struct look look = theme_look(pen->theme, style, pen->backdrop);
	struct pen cell = pen_take(pen, width);
	int halves = (int)lround(fmin(fmax(fraction, 0), 1) * width * 2);

	pen_repeat(&cell, look, "━", halves / 2);
	pen_repeat(&cell, look, "╸", halves % 2);
}

const char *spark_glyph(double fraction)
{
	/* Short of a full block, so that one row's blocks do not merge with the next row's. */
	static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇"};

	return blocks[fraction > 0 ? MAX(lround(fmin(fraction, 1) * 7), 1) : 0];
}

void pen_spark(struct pen *pen, enum style style, const float *values, int count)
{
	struct look look = theme_look(pen->theme, style, pen->backdrop);
	float peak = 0;

	for (int i = 0; i < count; i++)
		peak = MAX(peak, values[i]);
	for (int i = 0; i < count; i++)
		pen_paint(pen, look, spark_glyph(peak > 0 ? SPARK_HEIGHT * values[i] / peak : 0));
}
