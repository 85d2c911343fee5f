/* Reads a DSO's machine code to judge whether one frame can have called another. */
#pragma once

#include "symbols/dso/dso.h"
#include "unwind/arch/code.h"

/* A function's bounds, as virtual addresses of the ELF file. */
struct extent {
	uint64_t start, end;
};

struct code code_at_offset(const struct dso *dso, uint64_t offset);
struct code code_at_address(const struct dso *dso, uint64_t address);

/* Returns the code just past the byte at `offset`, which may be the last of its segment. */
struct code code_after(const struct dso *dso, uint64_t offset);

/* Finds the bounds of the function at `address`, from .eh_frame or Go's table. */
bool function_around(struct dso *dso, uint64_t address, struct extent *function);

enum call_evidence {
	CALL_IMPOSSIBLE, /* no call ends there, or it leads somewhere else */
	CALL_POSSIBLE,	 /* an indirect call, tail calls, or code that cannot be read */
	CALL_CERTAIN,	 /* a direct call to the callee, or to a function that jumps to it */
};

/* `call` is the offset of the last byte before a return address. */
enum call_evidence call_reaches(struct dso *caller, uint64_t call, struct dso *callee,
				uint64_t offset);
