/* Keeps the annotation of one function up to date, by jobs on the profile's thread. */
#pragma once

#include "core/profile/annotate/annotation.h"

struct ui;

struct annotated_call {
	function_id function;
	uint64_t selected; /* the row that a call was followed from */
};

struct annotating {
	VEC(struct annotated_call) trail; /* the last is on screen */
	struct annotation *shown;	  /* NULL until the first is made */
	bool is_turned;	    /* from source to assembly, or with no source, from assembly to lines */
	bool seeks_hottest; /* until the user moves */

	/* While `busy`, the profile's thread has these. */
	struct annotator *annotator;
	struct query query;
	function_id asked;
	struct annotation *fresh;

	bool busy, closed;
	uint64_t basis; /* a hash of what the last job was based on */
	uint64_t asked_at;
};

/* Shows a function, or follows a call to it. */
void annotating_enter(struct ui *ui, function_id function);

/* Back to the caller, or to the view that annotation began in. */
void annotating_leave(struct ui *ui);
void annotating_close(struct ui *ui);

/* Starts a job if what is shown is out of date. */
void annotating_update(struct ui *ui);
bool annotating_awaits_names(const struct ui *ui);

/* Whether the view lists instructions in their order, and not under their lines. */
bool annotating_shows_assembly(const struct annotating *annotating);
