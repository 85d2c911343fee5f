#include "unwind/rules/trampoline_rule.h"

#include "symbols/dso/dso_private.h"
#include "symbols/jit/jit.h"
#include "symbols/jit/trampoline_template.h"
#include "unwind/arch/code.h"

#define NAME_PREFIX "py::"

const struct trampoline *trampoline_made_by(const struct dso *dso)
{
	if (!dso->file)
		return NULL;

	struct reader code = trampoline_template(dso->file);

	return trampoline_identify(code.data, code.size);
}

static bool is_in_memory_at(const struct trampoline *trampoline, struct jit *jit, uint64_t start)
{
	uint8_t bytes[TRAMPOLINE_SIZE_MAX];
	size_t size = trampoline_size(trampoline);

	return jit_read_code(jit, start, bytes, size) == (ssize_t)size &&
	       trampoline_identify(bytes, size) == trampoline;
}

/* CPython lists each copy that it makes of its template, and nothing else under such a name. */
static bool is_listed_at(const struct trampoline *trampoline, const struct symbol *listed,
			 uint64_t start)
{
	return listed->start == start && listed->end == start + trampoline_size(trampoline) &&
	       starts_with(listed->name, NAME_PREFIX);
}

static bool find_listed(const struct dso *dso, uint64_t pc, struct symbol *symbol)
{
	while (dso && !jit_latest_function(dso->jit, pc, symbol))
		dso = dso->jit_parent;
	return dso;
}

static void describe(const struct trampoline *trampoline, bool in_frame, struct rule *rule)
{
	int32_t return_size = ARCH_HAS_LINK_REGISTER ? 0 : 8;

	rule->form = RULE_SP;
	rule->cfa_offset = in_frame ? FRAME_RECORD_SIZE : return_size;
	rule->return_offset = in_frame ? -8 : -return_size;
	rule->fp_offset = in_frame && trampoline->saves_fp ? -FRAME_RECORD_SIZE : 0;
}

struct rule trampoline_compile(const struct trampoline *trampoline, const struct dso *dso,
			       uint64_t pc, bool is_return)
{
	struct rule rule = {.form = RULE_NONE, .after_call = true};
	struct symbol listed;
	uint32_t offset = 0;
	uint8_t byte;

	/* Not for a recording, or a process that has exited or may not be read. */
	bool has_memory = jit_read_code(dso->jit, pc, &byte, 1) == 1;

	if (!has_memory && !find_listed(dso, pc, &listed)) {
		/* It may still be one. A known runtime's code is more likely, and does set fp. */
		rule.distrusts_fp = !trampoline->saves_fp && !dso->jit_runtime;
		return rule;
	}

	/* Try `pc` as each instruction. Only the one after the call can be a return address. */
	for (const struct trampoline_instruction *next = trampoline->instructions; next->size;
	     offset += next++->size) {
		if (is_return && !(offset && next[-1].is_call))
			continue;
		if (has_memory ? is_in_memory_at(trampoline, dso->jit, pc - offset)
			       : is_listed_at(trampoline, &listed, pc - offset)) {
			describe(trampoline, next->in_frame, &rule);
			rule.into_function = offset - is_return;
			break;
		}
	}
	return rule;
}
