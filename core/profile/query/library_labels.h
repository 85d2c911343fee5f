/* Names for the LIBRARY column that tell scripts of the same name apart. */
#pragma once

#include "core/profile/query/snapshot.h"

#define LABEL_FOLDERS_MAX 8

/* A file's name with this many of its folders; beyond LABEL_FOLDERS_MAX, the whole path. */
const char *path_tail(const char *path, unsigned folders);

/* Sets each row's label to its name, or to the shortest end of its path that no other row has. */
void label_libraries(struct library_row *rows, size_t count);
