#include "tui/widgets/dialog.h"

#include <limits.h>
#include <wchar.h>
#include <wctype.h>

#define LONGEST_TEXT 1024
#define BOX_WIDTH 76

struct dialog *dialog_create(const struct dialog_kind *kind, const char *text)
{
	struct dialog *dialog = xnew(struct dialog);

	dialog->kind = kind;
	buffer_add_text(&dialog->text, text ?: "");
	return dialog;
}

void dialog_destroy(struct dialog *dialog)
{
	if (!dialog)
		return;
	buffer_free(&dialog->text);
	arena_free(&dialog->arena);
	vec_free(&dialog->choices);
	vec_free(&dialog->shown);
	free(dialog);
}

void dialog_add(struct dialog *dialog, struct choice choice, bool is_current)
{
	choice.label = arena_strdup(&dialog->arena, choice.label);
	choice.note = arena_strdup(&dialog->arena, choice.note);
	if (is_current)
		dialog->cursor = dialog->choices.count;
	vec_push(&dialog->choices, choice);
}

static void filter_choices(struct dialog *dialog)
{
	struct pattern *pattern = pattern_create(dialog->text.data);

	dialog->shown.count = 0;
	vec_each(choice, &dialog->choices)
		if (pattern_matches(pattern, choice->label))
			vec_push(&dialog->shown, choice);
	if (dialog->kind->free_text && dialog->text.size)
		vec_push(&dialog->shown, NULL);
	vec_each(choice, &dialog->choices)
		if (choice->note && !pattern_matches(pattern, choice->label) &&
		    pattern_matches(pattern, choice->note))
			vec_push(&dialog->shown, choice);
	pattern_destroy(pattern);
}

/* Returns false if the key is not an editing key. */
static bool edit(struct buffer *text, uint32_t key)
{
	char bytes[MB_LEN_MAX];

	if (key == SPECIAL_KEY(KEY_BACKSPACE)) {
		while (text->size && (text->data[--text->size] & 0xc0) == 0x80)
			;
	} else if (key == CONTROL_KEY('W')) {
		while (text->size && --text->size && !strchr(" /", text->data[text->size - 1]))
			;
	} else if (key == CONTROL_KEY('U')) {
		text->size = 0;
	} else if (key < SPECIAL_KEY(0) && iswprint(key) && text->size < LONGEST_TEXT) {
		size_t length = wcrtomb(bytes, (wchar_t)key, &(mbstate_t){0});

		buffer_add(text, bytes, length <= sizeof(bytes) ? length : 0);
	} else {
		return false;
	}
	text->data[text->size] = '\0';
	return true;
}

/* Returns false if nothing was added. */
static bool paste(struct buffer *text, const char *pasted)
{
	size_t before = text->size, length;

	for (uint32_t character;
	     text->size < LONGEST_TEXT && (length = text_decode(pasted, &character));
	     pasted += length)
		buffer_add(text, pasted, length);
	return text->size > before;
}

static long movement(const struct dialog *dialog, const struct keystroke *stroke)
{
	if (stroke->gesture == GESTURE_WHEEL_UP || stroke->gesture == GESTURE_WHEEL_DOWN)
		return stroke->gesture == GESTURE_WHEEL_UP ? -1 : 1;
	switch (stroke->key) {
	case SPECIAL_KEY(KEY_UP):
	case CONTROL_KEY('P'):
		return -1;
	case SPECIAL_KEY(KEY_DOWN):
	case CONTROL_KEY('N'):
	case '\t':
		return 1;
	case SPECIAL_KEY(KEY_PPAGE):
		return -dialog->height;
	case SPECIAL_KEY(KEY_NPAGE):
		return dialog->height;
	case SPECIAL_KEY(KEY_HOME):
		return -INT_MAX;
	case SPECIAL_KEY(KEY_END):
		return INT_MAX;
	default:
		return 0;
	}
}

/* A click on a choice accepts it, and a click elsewhere cancels. */
static enum dialog_result click(struct dialog *dialog, int y)
{
	int line = y - dialog->first_y;

	if (line < 0 || line >= dialog->height || dialog->top + (size_t)line >= dialog->shown.count)
		return DIALOG_CANCELLED;
	dialog->cursor = dialog->top + (size_t)line;
	return DIALOG_ACCEPTED;
}

enum dialog_result dialog_input(struct dialog *dialog, const struct keystroke *stroke)
{
	long step = movement(dialog, stroke);
	bool has_choices = dialog->kind->has_choices;

	if (!dialog->shown.count)
		filter_choices(dialog);
	if (stroke->key == ESCAPE_KEY)
		return DIALOG_CANCELLED;
	if (stroke->key == '\n' && (!has_choices || dialog->shown.count))
		return DIALOG_ACCEPTED;
	if (stroke->gesture == GESTURE_PRESS && has_choices)
		return click(dialog, stroke->y);
	if (step) {
		long last = (long)dialog->shown.count - 1;

		dialog->cursor = (size_t)CLAMP((long)dialog->cursor + step, 0, last);
		return has_choices ? DIALOG_UNCHANGED : DIALOG_MOVEMENT;
	}
	if (stroke->pasted ? !paste(&dialog->text, stroke->pasted)
			   : !edit(&dialog->text, stroke->key))
		return DIALOG_UNCHANGED;
	dialog->cursor = 0;
	dialog->warning = NULL;
	filter_choices(dialog);
	return DIALOG_EDITED;
}

struct choice dialog_choice(const struct dialog *dialog)
{
	if (dialog->kind->has_choices && dialog->shown.items[dialog->cursor])
		return *dialog->shown.items[dialog->cursor];
	return (struct choice){dialog->text.data, dialog->warning, .value = dialog->value,
			       .is_typed = true};
}

static void draw_text(const struct dialog *dialog, struct pen *pen)
{
	const char *text = dialog->text.data;
	int excess = text_width(text) + 2 - pen_room(pen);

	pen_text(pen, STYLE_STRONG, text + (excess > 0 ? text_fit(text, excess) : 0));
	pen_text(pen, STYLE_CURSOR, " ");
	pen_skip(pen, 2);
	if (dialog->warning)
		pen_text(pen, STYLE_HOT, dialog->warning);
	else if (text_width(dialog->kind->hint) < pen_room(pen))
		pen_right(pen, STYLE_QUIET, pen_room(pen) - 1, dialog->kind->hint);
}

static void draw_choice(const struct dialog *dialog, const struct choice *choice, int label_width,
			struct pen *pen)
{
	pen_skip(pen, 1);
	if (!choice) {
		pen_printf(pen, STYLE_QUIET, "%s ", dialog->kind->free_text);
		pen_text(pen, STYLE_STRONG, dialog->text.data);
		return;
	}
	if (choice->share > 0 && pen_room(pen) > 24) {
		struct pen end = pen_take_end(pen, SHARE_WIDTH + 1);

		pen_share(&end, choice->share);
	}

	int start = pen->x;

	pen_text(pen, STYLE_PLAIN, choice->label);
	pen_skip(pen, MAX(start + label_width - pen->x, 0) + 2);
	pen_text(pen, STYLE_QUIET, choice->note ?: "");
}

/* Draws one line of the box's frame, and returns a pen for its inside. */
static struct pen frame_line(const struct theme *theme, int y, const char *left, const char *fill,
			     const char *right)
{
	struct look look = theme_look(theme, STYLE_BAR, STYLE_PLAIN);
	struct pen line = {.theme = theme, .y = y, .limit = COLS};

	pen_skip(&line, (COLS - BOX_WIDTH) / 2);
	line = pen_take(&line, BOX_WIDTH);

	struct pen end = pen_take_end(&line, 1);

	pen_paint(&line, look, left);

	struct pen inside = line;

	pen_repeat(&line, look, fill, pen_room(&line));
	pen_paint(&end, look, right);
	return inside;
}

static void draw_box(const struct theme *theme, struct dialog *dialog)
{
	size_t wanted = dialog->choices.count + !!dialog->kind->free_text;
	int height = CLAMP((int)MIN(wanted, 20), 1, LINES - (LINES > 12 ? 8 : 3));
	int y = CLAMP((LINES - height - 3) / 2, 0, 5), label_width = 0;
	struct pen pen = frame_line(theme, y, "╭", "─", "╮");

	pen_skip(&pen, 1);
	pen_printf(&pen, STYLE_ACCENT, " %s ", dialog->kind->title);
	pen = frame_line(theme, y + 1, "│", " ", "│");
	pen_text(&pen, STYLE_KEY, " › ");
	draw_text(dialog, &pen);

	dialog->first_y = y + 2;
	dialog->height = height;
	dialog->top = CLAMP(dialog->top, dialog->cursor - MIN((size_t)height - 1, dialog->cursor),
			    dialog->cursor);
	vec_each(choice, &dialog->choices)
		label_width = MAX(label_width, MIN(text_width(choice->label), 24));
	for (int line = 0; line < height; line++) {
		size_t at = dialog->top + (size_t)line;

		pen = frame_line(theme, dialog->first_y + line, "│", " ", "│");
		if (at == dialog->cursor && dialog->shown.count)
			pen_fill(&pen, STYLE_SELECTED);
		if (at < dialog->shown.count)
			draw_choice(dialog, dialog->shown.items[at], label_width, &pen);
		else if (!at)
			pen_text(&pen, STYLE_QUIET, " no match");
	}
	frame_line(theme, dialog->first_y + height, "╰", "─", "╯");
}

void dialog_draw(struct dialog *dialog, const struct theme *theme)
{
	struct pen pen = {.theme = theme, .y = LINES - 1, .limit = COLS};

	if (!dialog->shown.count)
		filter_choices(dialog);
	if (dialog->kind->has_choices) {
		draw_box(theme, dialog);
		return;
	}
	pen_fill(&pen, STYLE_BAND);
	pen_printf(&pen, STYLE_KEY, " %s: ", dialog->kind->title);
	draw_text(dialog, &pen);
}
