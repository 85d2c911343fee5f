/* What the help and the messages share: they scroll with no cursor, and close to the view below. */
#pragma once

#include "tui/widgets/list.h"

/* Adds a row for each line of `text` when wrapped. Only the first has the `item`. */
void pager_add(struct ui *ui, int kind, const void *item, const char *text, int width);

bool pager_act(struct ui *ui, enum action action);
