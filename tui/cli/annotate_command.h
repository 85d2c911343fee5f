/* What `stacktop annotate` adds to a report. */
#pragma once

#include "core/format/export.h"
#include "tui/cli/run.h"

/* Turns a prepared text report into the annotation of the function that the user named. */
must_check struct error *annotate_report(struct run *run, struct export_data *data);
