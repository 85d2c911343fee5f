/* Names common to all processors: perf's software, hardware, cache and raw events. */
#pragma once

#include "core/base/error.h"
#include "core/source/perf_event/abi.h"

/* Called for each name of a family. `description` may be NULL. */
typedef void event_name_visitor(void *context, const char *name, const char *description);

/* Sets the type and config. */
bool generic_event_find(const char *name, struct perf_event_attr *attr);

/* `type` is PERF_TYPE_SOFTWARE, PERF_TYPE_HARDWARE or PERF_TYPE_HW_CACHE. */
void generic_event_each(uint32_t type, event_name_visitor *visit, void *context);

/* Sets the type and configs of a vendor-specific event, through libpfm4. */
bool vendor_event_find(const char *name, struct perf_event_attr *attr);
must_check struct error *vendor_event_each(event_name_visitor *visit, void *context);
