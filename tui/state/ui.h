/* The state of the screen, which belongs to the main thread, and the parts that share it. */
#pragma once

#include "core/profile/query/branch.h"
#include "tui/rows/figures.h"
#include "tui/screen.h"
#include "tui/state/filters.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/process_rows.h"
#include "tui/widgets/transcript.h"

/* A part of the screen that can be clicked: it runs an action, or else removes a filter. */
struct hotspot {
	int y, from, to;
	enum action action;
	enum active_filter filter;
};

/* Work on the profile's thread. `finish` runs on ours afterwards, even if the user has quit. */
struct pending_job {
	uint64_t ticket;
	void (*finish)(struct ui *ui, void *context);
	void *context;
};

struct ui {
	struct session *session;
	const struct screen_options *options;
	struct notices *notices;
	struct config config;
	struct theme theme;
	uint64_t started;
	bool quitting;

	/* The question. */
	struct filters filters;
	VEC(struct undo_step) undo;
	uint32_t event;
	char *wanted_event;  /* to switch to once the profile has it */
	size_t events_known; /* if not 0: switch to the next event that appears */
	uint64_t window;
	uint64_t until; /* where the window ends, or 0 for now */
	bool paused, comparing, has_baseline;
	bool must_ask;
	uint64_t asked_at; /* 0 once it is answered */
	uint64_t questions_asked;
	uint64_t refresh; /* as last asked for */
	VEC(struct pending_job) jobs;

	/* The answer. */
	struct snapshot *snapshot; /* NULL until the first comes */
	struct session_status status;
	struct map branches; /* of the snapshot, made as they are needed */
	VEC(const struct function *) sorted;
	enum sort_key sorted_by;

	/* How it is shown. */
	enum view_id tab;
	enum view_id pane; /* the help or the messages, over the tab; or 0 */
	enum direction direction;
	enum sort_key sort;
	struct list lists[VIEW_COUNT];
	VEC(struct row) rows;
	struct arena row_arena;
	double bar_scale; /* the percentage that fills a bar, or the weight that fills a lane */
	bool rows_are_stale, reveal_children;
	struct {
		function_id function;
		uint64_t key;
	} carried; /* the selection, on its way from another view */
	struct {
		uint64_t cursor, mark; /* times, or 0 for none */
	} timeline;
	size_t flame_top;	       /* the depth of the first line of boxes */
	struct annotating *annotating; /* or NULL */
	struct pattern *search;
	struct dialog *dialog;

	/* Around it. */
	struct {
		int y, height;
	} body;
	VEC(struct hotspot) hotspots;
	char *flash; /* in place of the detail line, until the next key */
	enum style flash_style;
	size_t notices_flashed, notices_read;
	struct transcript output;
	uint64_t output_read;
	size_t message_rows;  /* as last built */
	double own_cost;      /* percent of a core; negative until known */
	uint64_t watch_until; /* notices wake nobody, so look for them until then */
};

/* ui.c */

enum view_id ui_view_id(const struct ui *ui);
enum view_id ui_view_under_pane(const struct ui *ui);
const struct view *ui_view(const struct ui *ui);
struct list *ui_list(struct ui *ui);

/* The row under the cursor, or NULL. */
const struct row *ui_selected(struct ui *ui);

/* Its function, if that is a frame of a stack; otherwise NULL, and the user is told. */
const struct function *ui_selected_frame(struct ui *ui);

void ui_update_rows(struct ui *ui);
struct pen ui_pen(const struct ui *ui, int y);
void ui_flash(struct ui *ui, enum style style, const char *format, ...) printf_like(3, 4);
void ui_act(struct ui *ui, enum action action);
void ui_input(struct ui *ui, const struct keystroke *stroke);

/* Makes what the pen has written since `from` clickable. */
void ui_add_hotspot(struct ui *ui, const struct pen *pen, int from, enum action action,
		    enum active_filter filter);

action_handler ui_switch_view, ui_toggle_pane, ui_explain_action, ui_repaint, ui_quit;

/* question.c */

void ui_requery(struct ui *ui);
void ui_compose_query(struct ui *ui, struct query *query);

/* The same, for just the time that is on screen. */
void ui_compose_shown(struct ui *ui, struct query *query);
void ui_set_snapshot(struct ui *ui, struct snapshot *snapshot);
void ui_post_job(struct ui *ui, profile_job *job, void (*finish)(struct ui *, void *),
		 void *context);

/* False if none was done. */
bool ui_finish_jobs(struct ui *ui);

/* header.c draws from the top down and gives the first free line; layout.c draws everything. */
int header_draw(struct ui *ui);
void layout_draw(struct ui *ui);

/* empty.c: says why there are no rows. */
void empty_draw(struct ui *ui);

/* Why an event has had no samples. The caller frees it. */
never_null char *explain_silence(struct ui *ui, const char *event);

/* search.c */
void search_clear(struct ui *ui);
bool search_matches(const struct pattern *pattern, const struct row *row);

/* By its name or an alias, so that "memcpy" finds whichever variant the C library chose. */
bool function_is_named(const struct pattern *pattern, const struct function *function);
action_handler search_open, search_again, filter_open;

/* history.c */
action_handler time_pause, time_resize, time_step, time_reset, time_baseline, time_compare;

/* pickers.c, save.c */
action_handler pick_task, pick_library, pick_capture, pick_event, pick_grouping, pick_sort,
	save_open;

/* annotating.c */
action_handler annotate_open;
