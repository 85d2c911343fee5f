/* What an ELF file tells about the CPython in it. */
#pragma once

#include "core/runtime/python/python_layout.h"
#include "core/runtime/runtime.h"
#include "unwind/rules/call_check.h"

#define COLLECTOR_FUNCTIONS_MAX 16

struct python_file {
	struct runtime_file file;
	struct python_layout layout;
	uint64_t runtime, code_type; /* the file's own addresses of _PyRuntime and PyCode_Type */
	uint32_t pthread_tid;
	bool has_other_code; /* it is a program that embeds the interpreter */

	/* The function that runs bytecode, and the part that the compiler split from it. */
	struct extent eval, cold_eval;

	/* Found when the first sample with frames needs them, as is `cold_eval`. */
	bool is_examined;
	struct extent collector[COLLECTOR_FUNCTIONS_MAX];
	size_t collector_count;
};

/* See `struct runtime`. */
struct runtime_file *python_inspect(struct dso *dso);

/* Finds the rest, if that has not been done. */
void python_examine(struct python_file *file, struct dso *dso);
