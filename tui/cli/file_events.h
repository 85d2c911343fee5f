/* On a file, -e chooses among the events that the file has. */
#pragma once

#include "core/base/text.h"
#include "tui/options/options.h"

/* The first name given to -e, which the caller frees; NULL if there is none. */
char *first_event_name(const struct sampling *sampling);

/* Narrows the query to the events that -e names. An unknown name is a usage error. */
must_check struct error *choose_file_events(const struct sampling *sampling,
					    const struct profile *profile, struct query *query);

/* Appends the profile's event names, separated by commas. */
void list_events(const struct profile *profile, struct buffer *list);
