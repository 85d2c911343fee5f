/* The screen's defaults, from $XDG_CONFIG_HOME/stacktop/config: lines of "name = value". */
#pragma once

#include "tui/state/settings.h"
#include "tui/views/view_table.h"

/* Starts from the built-in defaults. An error names the line. */
must_check struct error *config_parse(const char *text, size_t size, struct config *config);

/* A missing file is not an error. */
must_check struct error *config_load(struct config *config);
