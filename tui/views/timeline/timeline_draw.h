/* Lays out and draws the Timeline's body and its detail line. */
#pragma once

#include "tui/state/ui.h"

/* The lines of the body, from the top. */
struct timeline_layout {
	int overall, lanes, footer, command;
};

struct timeline_layout timeline_layout(const struct ui *ui);

void timeline_draw_heading(struct ui *ui, struct pen *pen);
void timeline_draw(struct ui *ui, struct list *list);
void timeline_describe(struct ui *ui, const struct row *row, struct pen *pen);
