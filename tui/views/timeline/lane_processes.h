/* What the Timeline says about processes, above and below their lanes. */
#pragma once

#include "tui/views/timeline/lane_list.h"
#include "tui/views/timeline/timeline_axis.h"

/* The lane of all processes together, which marks where one ran alone. */
void draw_overall_lane(const struct lane_list *lanes, const struct snapshot *snapshot,
		       struct axis axis, struct pen *pen);

/* How many lines the whole of a command line takes. */
int command_height(const struct thread_row *thread);

/* Draws the command line, from line `y`. If it is cut and `can_grow`, names the key for that. */
void draw_command(struct ui *ui, const struct thread_row *thread, int y, int height, bool can_grow);

/* For the detail line: its start, its length, its work and its time alone. */
void describe_life(const struct snapshot *snapshot, const struct thread_row *thread,
		   struct pen *pen);
