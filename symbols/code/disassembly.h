/* Disassembles machine code with capstone. Thread-safe. */
#pragma once

#include "core/base/arena.h"
#include "core/base/vec.h"
#include "symbols/dso/dso.h"

enum flow {
	FLOW_ONWARD,
	FLOW_JUMP,
	FLOW_CALL,
};

struct instruction {
	uint64_t offset;  /* in the DSO */
	uint64_t address; /* as objdump and addr2line show it */
	uint32_t size;
	enum flow flow;
	uint64_t target; /* the offset that a direct jump or call goes to, or 0 */
	const char *mnemonic, *operands;
};

typedef VEC(struct instruction) instruction_list;

/* Appends the instructions at offsets [start, end), with their text in `arena`. */
must_check struct error *disassemble(const struct dso *dso, uint64_t start, uint64_t end,
				     struct arena *arena, instruction_list *instructions);
