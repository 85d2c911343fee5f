/* Copies into a snapshot the identities that its rows need. */
#pragma once

#include "core/profile/snapshot/snapshot_build.h"

/* The latest identity of the labels' process, linked to its ancestors. NULL if it has none. */
const struct identity *row_identity(struct snapshot_build *build, const struct labels *labels);
