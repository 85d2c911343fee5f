/* JSON is written as a stream, and by builds that have no JSON library. */
#pragma once

#include <stdio.h>

/* Writes valid UTF-8 in quotes, or NULL as null. */
void write_json_string(const char *text, FILE *out);
