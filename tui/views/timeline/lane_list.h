/* The Timeline's rows: which lanes there are, their order, and the columns to their left. */
#pragma once

#include "core/profile/query/lanes.h"
#include "tui/state/ui.h"
#include "tui/widgets/command_label.h"

enum lane_order {
	LANES_AUTO, /* stable if all are visible; otherwise the busiest first */
	LANES_BY_TOTAL,
	LANES_BY_START,
	LANES_BY_LENGTH,
	LANES_BY_ALONE,
};

struct lane_list {
	enum lane_order order; /* as chosen */
	enum lane_order shown; /* as that came out; LANES_AUTO is by pid */

	/* Several known processes were seen. It stays set, so that the layout is steady. */
	bool has_processes;
	struct word_counts words;
};

/* Sets `has_processes` from the snapshot. Returns true if that changed it. */
bool lane_list_find_processes(struct lane_list *lanes, const struct snapshot *snapshot);

/* Whether it can be told when a process ran alone. */
bool knows_alone(const struct lane_list *lanes, const struct snapshot *snapshot);

/* A row's item is its thread_row. `height` is how many rows are visible. */
void lane_list_build(struct lane_list *lanes, struct ui *ui, struct list *list, int height);

/* Fills a dialog whose choices have a lane_order as their value. */
void lane_list_offer_orders(const struct lane_list *lanes, const struct ui *ui,
			    struct dialog *dialog);

/* Each drawing function takes lane_label_width columns from the pen. */
int lane_label_width(const struct lane_list *lanes);
void lane_draw_heading(const struct lane_list *lanes, struct ui *ui, struct pen *pen);
void lane_draw_label(const struct lane_list *lanes, const struct ui *ui, const struct row *row,
		     struct pen *pen);

/* "1.42 s"; ">1.40 s" if the start or the end is not known; or "". */
struct figure figure_life(const struct process_life *life);

/* NULL if it is not known, or empty. */
static inline const char *lane_command(const struct thread_row *thread)
{
	const char *line = thread->identity ? thread->identity->cmdline : NULL;

	return line && *line ? line : NULL;
}
