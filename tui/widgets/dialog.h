/* A text field on the last line of the screen, or a box with a list of choices. */
#pragma once

#include "tui/term/pen.h"
#include "tui/term/terminal.h"

struct choice {
	const char *label;
	const char *note; /* shown after the label, and searched too; or NULL */
	double share;	  /* a percentage, or 0 to show none */
	uint64_t value;
	bool is_typed; /* label, note and value are then the dialog's text, warning and value */
};

#define PICKER_HINT "type to narrow; Enter applies"

struct dialog_kind {
	const char *title;
	const char *hint;
	bool has_choices;
	const char *free_text; /* offers the typed text as a choice, after this label; or NULL */
};

enum dialog_result {
	DIALOG_UNCHANGED,
	DIALOG_EDITED,
	DIALOG_ACCEPTED,
	DIALOG_CANCELLED,
	DIALOG_MOVEMENT, /* a movement key, in a dialog with no choices to move among */
};

struct dialog {
	const struct dialog_kind *kind;
	struct buffer text;
	uint64_t value; /* for the caller's use */
	const char *warning;
	struct arena arena;
	VEC(struct choice) choices;
	VEC(const struct choice *) shown; /* those that match the text; NULL is the free text */
	size_t cursor, top;
	int first_y, height; /* of the choices, as last drawn */
};

never_null struct dialog *dialog_create(const struct dialog_kind *kind, const char *text);
void dialog_destroy(struct dialog *dialog);

/* Copies the choice's text. The dialog opens on the one that `is_current`. */
void dialog_add(struct dialog *dialog, struct choice choice, bool is_current);

enum dialog_result dialog_input(struct dialog *dialog, const struct keystroke *stroke);

/* Returns the accepted choice, which is valid until the dialog is destroyed. */
struct choice dialog_choice(const struct dialog *dialog);
void dialog_draw(struct dialog *dialog, const struct theme *theme);
