/* --capture: labels each sample with the string that a global of its process holds or points to. */
#pragma once

#include "core/bpf/string_probe.h"
#include "core/pipeline/sample/tasks.h"

struct capture;

/* With no probe, strings are read as samples arrive, and are marked approximate. */
never_null struct capture *capture_create(const char *symbol, struct string_probe *probe,
					  struct notices *notices);

/* Says so if no process had the symbol. NULL is allowed. */
void capture_destroy(struct capture *capture);

/* Takes every record, once `tasks` has been updated with it. */
void capture_observe(struct capture *capture, struct tasks *tasks, const struct record *record);

/* NULL if there is no such global, or no text in it. Valid until the next call. */
const char *capture_text(struct capture *capture, const struct record_sample *sample);
