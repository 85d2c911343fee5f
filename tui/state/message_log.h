/* Messages for the user: the flash line, notices, and a launched command's output. */
#pragma once

#include "tui/state/view.h"
#include "tui/widgets/transcript.h"

struct message_log {
	char *flash; /* replaces the detail line until the next key; or NULL */
	enum style flash_style;
	enum notice_severity flash_severity; /* a less severe notice does not replace it */
	size_t notices_announced;	     /* how many were flashed or counted in the header */
	size_t notices_read;		     /* how many the Messages view has listed */
	struct transcript output;
	uint64_t output_read; /* how many of its lines the Messages view has shown */
};

void ui_flash(struct ui *ui, enum style style, const char *format, ...) printf_like(3, 4);

/*
 * Flashes the most severe of the new notices, and returns false if it announced none. A paused
 * screen must not change, so new notices wait for it to resume unless one of them is an error.
 */
bool ui_announce_notices(struct ui *ui);

enum style severity_style(enum notice_severity severity);
