/* One function for each subcommand, in a file of its name. */
#pragma once

#include "tui/options/options.h"

/* `status` starts as 0, and is the exit status unless an error is returned. */
typedef struct error *command_function(struct options *options, int *status);

command_function command_top; /* and `view` */
command_function command_report;
command_function command_record;
command_function command_diff;
command_function command_annotate;
command_function command_dump;
command_function command_events;
command_function command_doctor;
