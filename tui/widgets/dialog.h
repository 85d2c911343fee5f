/* Asks for a line of text, at the foot of the screen, or for one of some choices, in a box. */
#pragma once

#include "core/base/arena.h"
#include "tui/commands/actions.h"
#include "tui/term/terminal.h"

struct choice {
	const char *label;
	const char *note; /* shown after the label, and searched too; or NULL */
	double share;	  /* a percentage, or 0 to show none */
	uint64_t value;
};

struct dialog;

/* Any of the functions may be NULL. */
struct dialog_kind {
	const char *title;
	const char *hint;

	/* With `choice` NULL, the typed text is the answer. It may open another dialog. */
	void (*accept)(struct ui *ui, const struct dialog *dialog, const struct choice *choice);
	void (*change)(struct ui *ui, const char *text);
	void (*cancel)(struct ui *ui, const struct dialog *dialog);

	bool has_choices;
	const char *free_text; /* offers what was typed as a last choice, after this word */
};

struct dialog {
	const struct dialog_kind *kind;
	struct buffer text;
	uint64_t value; /* the opener's own */
	const char *warning;
	struct arena arena;
	VEC(struct choice) choices;
	VEC(const struct choice *) shown; /* those that match the text; NULL is the free text */
	size_t cursor, top;
	int first_y, height; /* of the choices, as last drawn */
};

never_null struct dialog *dialog_open(struct ui *ui, const struct dialog_kind *kind,
				      const char *text);
void dialog_destroy(struct dialog *dialog);

/* Copies the choice's text. The dialog opens on the one that `is_current`. */
void dialog_add(struct dialog *dialog, struct choice choice, bool is_current);

void dialog_input(struct ui *ui, const struct keystroke *stroke);
void dialog_draw(struct ui *ui);
