/* On a file, -e chooses among the events that the file has. */
#pragma once

#include "core/base/text.h"
#include "tui/cli/options.h"

/* The first name that -e gave, which the caller frees; NULL if there is none. */
char *first_event_name(const struct sampling *sampling);

/* Narrows the query to the events that -e names. A name that none has is a usage error. */
must_check struct error *choose_file_events(const struct sampling *sampling,
					    const struct profile *profile, struct query *query);

void list_events(const struct profile *profile, struct buffer *list);
