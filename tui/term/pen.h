/*
 * Writes along one line of the screen, and never past its limit. Text is UTF-8; on a terminal
 * without it, each character is replaced by a similar ASCII one.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/pattern.h"
#include "core/base/vec.h"
#include "tui/term/theme.h"

#define SHARE_WIDTH 7

struct pen {
	const struct theme *theme;
	int y, x;
	int limit; /* the first column past the area that it may write in */
	enum style backdrop;
	const struct pattern *search; /* what pen_searchable highlights, or NULL */
};

/* Returns the width in screen cells. */
int text_width(const char *text);

/* How many bytes of `text` fit in `width` cells. */
size_t text_fit(const char *text, int width);

typedef VEC(const char *) text_lines;

/* Appends the lines of `text`, wrapped at spaces where possible. */
void text_wrap(const char *text, int width, struct arena *arena, text_lines *lines);

static inline int pen_room(const struct pen *pen)
{
	return MAX(pen->limit - pen->x, 0);
}

/* Each splits off a pen for the first or the last `width` remaining cells. */
struct pen pen_take(struct pen *pen, int width);
struct pen pen_take_end(struct pen *pen, int width);

/* Fills the rest of the line with `backdrop`, without moving. Later text is drawn on it. */
void pen_fill(struct pen *pen, enum style backdrop);

void pen_skip(struct pen *pen, int width);
void pen_paint(struct pen *pen, struct look look, const char *text);
void pen_repeat(struct pen *pen, struct look look, const char *text, int count);

/* Text that does not fit ends in an ellipsis. */
void pen_text(struct pen *pen, enum style style, const char *text);
void pen_printf(struct pen *pen, enum style style, const char *format, ...) printf_like(3, 4);

/* Like pen_text, but highlights the match of the current search. */
void pen_searchable(struct pen *pen, enum style style, const char *text);

/* Right-aligned in the next `width` cells. */
void pen_right(struct pen *pen, enum style style, int width, const char *text);

/* A percentage in a cell of SHARE_WIDTH. pen_share colours it by its size. */
void pen_percentage(struct pen *pen, enum style style, double share);
void pen_share(struct pen *pen, double share);

void pen_bar(struct pen *pen, enum style style, int width, double fraction);

/* A block whose height is the fraction; a space for 0. */
const char *spark_glyph(double fraction);

/* One cell for each value, scaled to the greatest. */
void pen_spark(struct pen *pen, enum style style, const float *values, int count);
