/* The state that the views and commands share. Only the main thread uses it. */
#pragma once

#include "tui/state/active_filters.h"
#include "tui/state/message_log.h"
#include "tui/state/query_state.h"
#include "tui/state/settings.h"
#include "tui/state/time_state.h"
#include "tui/widgets/dialog.h"

/* A clickable part of the screen. It runs `action`, or if there is none, removes `filter`. */
struct hotspot {
	int y, from, to;
	enum action action;
	enum active_filter filter;
};

/* A dialog and its callbacks, any of which may be NULL. */
struct prompt {
	struct dialog_kind kind;
	void (*accept)(struct ui *ui, struct choice choice); /* it may open another dialog */
	void (*change)(struct ui *ui, const char *text);
	void (*cancel)(struct ui *ui, uint64_t value);
};

struct ui {
	struct session *session;
	const struct screen_options *options;
	struct notices *notices;
	struct config config;
	struct theme theme;
	uint64_t started;
	bool quitting;

	struct filters filters;
	VEC(struct undo_step) undo;
	struct time_state time;
	struct query_state query;
	struct session_status status;
	struct snapshot *snapshot; /* NULL at first; only ui_set_snapshot changes it */
	struct snapshot_cache cache;

	VEC(struct pane) panes; /* one for each view, the tabs first */
	struct pane *tab;
	struct pane *overlay, *pager; /* or NULL; an overlay covers the tab, a pager covers both */
	bool rows_are_stale;
	enum sort_key sort;
	struct {
		function_id function;
		uint64_t key;
	} carried; /* the previous view's selection, which applies until the cursor is moved */
	struct pattern *search;

	struct dialog *dialog; /* or NULL */
	const struct prompt *prompt;
	bool saves_no_cmdline;
	struct message_log messages;
	struct {
		int y, height;
	} body;
	VEC(struct hotspot) hotspots;
};

/* Applies ui->options and ui->config. `views` ends with a row that has no view. */
void ui_init(struct ui *ui, const struct pane *views);
void ui_free(struct ui *ui);

/* The pane on screen. ui_base_pane ignores an open pager. */
struct pane *ui_pane(const struct ui *ui);
struct pane *ui_base_pane(const struct ui *ui);

struct pane *ui_pane_of(const struct ui *ui, const struct view *view);
struct pane *ui_pane_opened_by(const struct ui *ui, enum action action);

#define ui_view(ui) (ui_pane(ui)->view)
#define ui_list(ui) (&ui_pane(ui)->list)

/* Returns the row under the cursor, or NULL. */
const struct row *ui_selected(const struct ui *ui);

/* Returns the selected function. If the row has none, flashes a hint and returns NULL. */
const struct function *ui_selected_frame(struct ui *ui);

/* Each clears ui->carried. A key takes effect when the rows are rebuilt; 0 is the top. */
void ui_select(struct ui *ui, size_t position);
void ui_select_key(struct ui *ui, uint64_t key);

/* Rebuilds the rows if they are stale. */
void ui_update_rows(struct ui *ui);

never_null struct dialog *ui_open_dialog(struct ui *ui, const struct prompt *prompt,
					 const char *text);
struct pen ui_pen(const struct ui *ui, int y);

/* Makes what the pen has written since column `from` clickable. */
void ui_add_hotspot(struct ui *ui, const struct pen *pen, int from, enum action action);
