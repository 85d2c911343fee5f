#include "unwind/rules/ocaml_rule.h"

#include "unwind/rules/call_check.h"

#define POP_RBP 0x5d

/* A check of the stack's size may come first. */
#define PROLOGUE_MAX 24

static bool returns_or_jumps(const uint8_t *at)
{
	const uint8_t *opcode = at + (at[0] == 0x41);

	return at[0] == 0xc3 || at[0] == 0xe9 || at[0] == 0xeb ||
	       (opcode[0] == 0xff && (opcode[1] & 0x38) == 0x20);
}

/* With frame pointers, it describes neither where rbp is saved nor that it is popped. */
static bool has_popped_fp(struct dso *dso, const struct eh_frame_entry *entry,
			  const struct code *code)
{
	struct code start = code_at_address(dso, entry->start);

	return returns_or_jumps(code->at) && start.at &&
	       memmem(start.at, MIN(start.after, MIN(PROLOGUE_MAX, code->address - entry->start)),
		      "\x55\x48\x89\xe5", 4);
}

/*
 * A function that lacks stack space runs "push $n; call; pop %r10; jmp" before it has a frame, but
 * is described as having one. The address is the call's last byte.
 */
static bool grows_stack(struct dso *dso, const struct eh_frame_entry *entry,
			const struct code *code)
{
	const uint8_t *at = code->at;
	int32_t distance = at[4] < 128 ? at[4] : at[4] - 256;

	if (at[-4] != 0xe8 || at[1] != 0x41 || at[2] != 0x5a || (at[3] != 0xeb && at[3] != 0xe9))
		return false;
	if (at[3] == 0xe9)
		memcpy(&distance, at + 4, sizeof(distance));

	uint64_t target = code->address + (at[3] == 0xe9 ? 8 : 5) + (uint64_t)(int64_t)distance;
	struct code start = code_at_address(dso, entry->start);

	/* It goes back to just after "lea -n(%rsp), %r10; cmp; jb". */
	return target - entry->start <= PROLOGUE_MAX && start.after >= 2 && start.at[0] == 0x4c &&
	       start.at[1] == 0x8d;
}

void ocaml_rule_correct(struct dso *dso, const struct eh_frame_entry *entry, uint64_t address,
			struct rule *rule)
{
	if (ARCH_HAS_LINK_REGISTER || rule->form != RULE_SP || rule->fp_offset ||
	    rule->cfa_offset == 8)
		return;

	struct code code = code_at_address(dso, address);

	if (code.before < 4 || code.after < 8)
		return;
	if (rule->cfa_offset == 16 && code.at[-1] == POP_RBP && has_popped_fp(dso, entry, &code))
		rule->cfa_offset = 8;
	else if (grows_stack(dso, entry, &code))
		rule->cfa_offset = 16;
	else
		return;
	rule->is_corrected = true;
}
