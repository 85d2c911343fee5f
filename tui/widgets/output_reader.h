/* Reads a launched command's output on a thread, so that the command never waits for the screen. */
#pragma once

#include "core/base/error.h"
#include "tui/widgets/transcript.h"

struct output_reader;

/* `fd` must be non-blocking, and outlive the reader. */
must_check struct error *output_reader_start(int fd, struct output_reader **reader);
void output_reader_destroy(struct output_reader *reader);

/* Readable when there is output to take. */
int output_reader_fd(const struct output_reader *reader);

/* Brings `transcript` up to date. Pass the same one each time. */
void output_reader_take(struct output_reader *reader, struct transcript *transcript);
