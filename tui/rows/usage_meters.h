/* The header's figures from /proc: the target's resident size, and the machine's load. */
#pragma once

#include "core/profile/query/snapshot.h"
#include "tui/term/pen.h"

/* A size in at most five characters, as in top: "812K", "9.5M", "1023G". */
struct figure figure_size(uint64_t bytes);

/* Draws at the end of the pen's room, and removes that from it. It leaves out what does not fit. */
void draw_resident_size(const struct size_trend *trend, struct pen *pen);

void draw_machine_meter(const struct usage_summary *usage, struct pen *pen);
