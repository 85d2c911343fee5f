/* Finds the files that a command will map, before it runs. */
#pragma once

#include "symbols/dso/dso.h"

struct command_file {
	const char *path;
	struct dso *dso;
	bool is_program; /* and not one of its libraries */
};

typedef void file_visitor(void *context, const struct command_file *file);

/* Visits the program first. False if that is not an ELF file, as with a script. */
bool command_each_file(struct dso_cache *dsos, const char *command, file_visitor *visit,
		       void *context);

/* `name` may be a path, or the start of a library's name. The caller frees the path, if any. */
char *find_program_or_library(const char *name);

/* A new reference, or NULL if that is not an ELF file. */
struct dso *open_elf_file(struct dso_cache *dsos, const char *path);
