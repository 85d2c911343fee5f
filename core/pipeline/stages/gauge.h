/* What the stages of heap and rss have in common. `name` is the event's, for notices. */
#pragma once

#include "core/pipeline/memory/ledger.h"
#include "core/pipeline/stages/stage.h"

/* For a stage's `create_for_event`. */
struct ledger gauge_start(struct analysis *analysis, const char *name);

/* False for a sample outside the calls of --around. */
bool gauge_wants(const struct analysis *analysis, const struct stage_sample *sample);

/* The sample's time, labels and stack. The labels are valid until the next call. */
struct charge gauge_describe(struct analysis *analysis, const struct stage_sample *sample);

/* For its `after_last_record`. Returns as ledger_close does, and has then told the user. */
bool gauge_end(struct analysis *analysis, struct ledger *ledger, const char *name);
