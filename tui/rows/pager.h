/* Shared by the text views, Help and Messages, which scroll without a cursor. */
#pragma once

#include "tui/state/ui.h"

/* Adds a row for each line of `text` when wrapped. Only the first has the `item`. */
void pager_add(struct list *list, int kind, const void *item, const char *text, int width);

bool pager_act(struct ui *ui, enum action action);
