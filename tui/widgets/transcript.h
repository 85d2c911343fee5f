/* The latest lines of a launched command's output, sanitized. A zeroed struct is empty. */
#pragma once

#include "core/base/text.h"

#define TRANSCRIPT_LINES 2000

struct transcript {
	char *lines[TRANSCRIPT_LINES]; /* a ring: line N is at N % TRANSCRIPT_LINES */
	uint64_t count;		       /* all complete lines so far, including overwritten ones */
	struct buffer partial;	       /* the unfinished last line */
	enum {
		IN_TEXT,
		AFTER_RETURN,
		AFTER_ESCAPE,
		IN_SEQUENCE,
		IN_STRING
	} state;
};

/* Escape sequences are dropped, and a carriage return starts its line again. */
void transcript_add(struct transcript *transcript, const char *bytes, size_t size);

/* Moves the lines that `to` lacks, and copies the unfinished one. `from` can then go on growing. */
void transcript_move(struct transcript *from, struct transcript *to);
void transcript_free(struct transcript *transcript);
