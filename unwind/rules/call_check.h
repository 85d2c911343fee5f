/* Reads a DSO's machine code to judge whether one frame can have called another. */
#pragma once

#include "symbols/dso/dso.h"
#include "unwind/arch/code.h"

/* A function's bounds, in the addresses of the ELF file's own tables. */
struct extent {
	uint64_t start, end;
};

struct code code_at_offset(const struct dso *dso, uint64_t offset);
struct code code_at_address(const struct dso *dso, uint64_t address);

/* Just past the byte at `offset`, which may be the last of its segment. */
struct code code_after(const struct dso *dso, uint64_t offset);

/* From .eh_frame or Go's table. */
bool function_around(struct dso *dso, uint64_t address, struct extent *function);

enum call_evidence {
	CALL_IMPOSSIBLE, /* no call ends there, or it leads somewhere else */
	CALL_POSSIBLE,	 /* an indirect call, tail calls, or code that cannot be read */
	CALL_CERTAIN,	 /* it names the callee, or a function that jumps to it */
};

/* `call` is the offset of the last byte before a return address. */
enum call_evidence call_reaches(struct dso *caller, uint64_t call, struct dso *callee,
				uint64_t offset);
