/* The displayed names and the units of a perf.data file's events. */
#pragma once

#include "core/model/record.h"
#include "core/source/perf_data/perf_header.h"

/*
 * perf's name, without the modifiers that do not affect what is counted ("cycles:ppp"), and
 * without the kind of core on a hybrid CPU ("cpu_atom/cycles/"). The caller frees it.
 */
never_null char *perf_event_name(const struct perf_header *header, const struct perf_attr *attr);

/* Fills in all but the head and the name. */
void perf_event_describe(const struct perf_attr *attr, struct record_event *record);

/* Whether two attributes of one name count it on different kinds of core. */
bool perf_events_differ_in_core(const struct perf_attr *a, const struct perf_attr *b);

/* Whether it is the event under which perf record --off-cpu writes its waits. */
bool perf_event_is_off_cpu(const struct perf_attr *attr);
