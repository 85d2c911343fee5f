/* Draws the Processes view's heading, rows and detail line. Each row's item is a process_entry. */
#pragma once

#include "tui/state/ui.h"
#include "tui/views/processes/process_entries.h"

struct processes_state {
	enum process_layout layout;
	enum process_column order;
	struct process_entries entries; /* those of the current rows */
};

void draw_process_heading(struct ui *ui, struct pen *pen);
void draw_process_row(struct ui *ui, const struct row *row, struct pen *pen);
void describe_process_row(struct ui *ui, const struct row *row, struct pen *pen);
