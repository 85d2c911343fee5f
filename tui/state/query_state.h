/* The screen's side of the session: its query, the latest snapshot, and its profile jobs. */
#pragma once

#include "core/pipeline/session.h"
#include "tui/state/settings.h"
#include "tui/state/view.h"

struct pending_job {
	struct profile_job job;
	void (*finish)(struct ui *ui, void *context); /* or NULL */
};

struct query_state {
	uint32_t event;
	char *wanted_event;  /* to switch to once the profile has it, or NULL */
	size_t events_known; /* if not 0: switch to the next event that appears */
	bool adds_waits;     /* that event is off-cpu */
	bool has_wakers;     /* they have been asked for, so they are running if they can */
	bool comparing, has_baseline;
	bool changed;	     /* the query differs from the one last sent */
	bool awaiting;	     /* the snapshot for the latest change has not arrived */
	uint64_t generation; /* counts the changes sent */
	uint64_t refresh;    /* the interval last sent */
	VEC(struct pending_job *) jobs;
	bool save_failed; /* the most recent save failed */
};

/* Computed from the snapshot on demand, and freed with it. */
struct snapshot_cache {
	struct map branches;
	struct map main_processes; /* by function and measure; each is allocated */
	VEC(const struct function *) sorted;
	enum sort_key sorted_by;
};

/* Call it after a change to anything that ui_compose_query reads. */
void ui_requery(struct ui *ui);
void ui_compose_query(struct ui *ui, struct query *query);

/* Whether events can still be added. */
bool ui_is_sampling(const struct ui *ui);

/* Starts sampling an event, and switches to it once it appears. There must be a snapshot. */
void ui_add_event(struct ui *ui, const char *event);

/* Like ui_compose_query, but without the samples that are newer than the snapshot. */
void ui_compose_shown(struct ui *ui, struct query *query);

/* Takes ownership of `snapshot`, which may be NULL. Drops every view's rows with the old one. */
void ui_set_snapshot(struct ui *ui, struct snapshot *snapshot);

/* Runs `job` on the profile's thread, then `finish` on this one, even if the user has quit. */
void ui_post_job(struct ui *ui, struct profile_job job, void (*finish)(struct ui *, void *));

/* Calls `finish` for each completed job. Returns false if there was none. */
bool ui_finish_jobs(struct ui *ui);

/* Returns why an event has no samples. The caller frees it. */
never_null char *explain_silence(struct ui *ui, const char *event);
