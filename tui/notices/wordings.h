/* The text for each notice id, in one table for each subject. A row of zeroes ends a table. */
#pragma once

/*
 * Each placeholder takes the next argument: {} as it is, {count} as 14,190, {bytes} as 3.5 MiB, and
 * {seconds} turns nanoseconds into 1.5.
 */
struct wording {
	const char *id, *text;
};

extern const struct wording memory_wordings[];
extern const struct wording process_wordings[];
extern const struct wording sampling_wordings[];
extern const struct wording symbol_wordings[];
extern const struct wording analyser_wordings[];
extern const struct wording recording_wordings[];
extern const struct wording report_wordings[];
extern const struct wording export_wordings[];
extern const struct wording text_input_wordings[];
extern const struct wording file_wordings[];
extern const struct wording push_wordings[];
