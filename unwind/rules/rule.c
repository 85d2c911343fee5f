#include "unwind/rules/rule.h"

#include <fnmatch.h>

#include "core/base/clock.h"
#include "core/base/map.h"
#include "core/base/vec.h"
#include "unwind/rules/call_check.h"
#include "unwind/rules/cfi.h"
#include "unwind/rules/go_rule.h"
#include "unwind/rules/inferred_rules.h"
#include "unwind/rules/trampoline_rule.h"

#define RULES_MAX 80000 /* for one DSO; the table is cleared when it is full */

/* Generated code is freed and its addresses reused, and no record says so. */
#define JIT_RULES_EXPIRY SECOND

/* The largest size of the hand-written code at an entry point, such as the dynamic linker's. */
#define ENTRY_CODE_SIZE 128

struct rule_table {
	struct cfi cfi;
	struct inferred_rules inferred;
	struct map positions; /* in `rules`, plus one */
	VEC(struct rule) rules;

	const struct trampoline *trampoline; /* what a file generates, or a JIT DSO may contain */
	bool trampoline_searched;	     /* for a file */
	uint64_t expires;		     /* for a JIT DSO, by the samples' clock */
};

static void table_destroy(void *data)
{
	struct rule_table *table = data;

	cfi_close(&table->cfi);
	inferred_rules_free(&table->inferred);
	map_free(&table->positions);
	vec_free(&table->rules);
	free(table);
}

static struct rule_table *table_of(struct dso *dso)
{
	return dso_unwind_data(dso, sizeof(struct rule_table), table_destroy);
}

/* No linker emits CFI for the PLT on aarch64, and lld does not on x86-64 either. */
static bool compile_stub(const struct code *code, struct rule *rule)
{
	int32_t pushed;

	if (!arch_is_inside_stub(code, &pushed))
		return false;
	rule->form = RULE_SP;
	rule->cfa_offset = pushed + RETURN_ADDRESS_SIZE;
	rule->return_offset = -RETURN_ADDRESS_SIZE;
	rule->fp_offset = 0;
	return true;
}

/* It runs up to a jump, or to the first of the functions that it calls. */
static bool is_entry_code(struct dso *dso, uint64_t address)
{
	uint64_t pc = dso_entry_point(dso), end = pc + ENTRY_CODE_SIZE;

	while (pc && pc <= address && address < end) {
		struct code code = code_at_address(dso, pc);
		struct effects effects = code.at ? arch_effects(&code) : (struct effects){0};

		pc += effects.size;
		if (pc > address)
			return true;
		if (effects.flow == FLOW_CALL && effects.target >= pc)
			end = MIN(end, effects.target);
		if (!effects.size || (effects.flow > FLOW_BRANCH && effects.flow != FLOW_CALL))
			break;
	}
	return false;
}

/* While the kernel handles a probe, the thread is one byte into the probed instruction. */
static bool is_past_breakpoint(struct dso *dso, uint64_t function, uint64_t address)
{
	for (uint64_t pc = function, size = 1; size && pc < address; pc += size) {
		struct code code = code_at_address(dso, pc);

		size = code.at ? arch_effects(&code).size : 0;
		if (pc + 1 == address)
			return size > 1;
	}
	return false;
}

/*
 * Assembly often has one row for a whole function, or for many, whatever they push. So a row that
 * is still the function's first is checked against the code.
 */
static bool is_contradicted(struct cfi *cfi, struct dso *dso, const struct eh_frame_entry *entry,
			    uint64_t address, bool is_return, const struct rule *rule)
{
	struct rule first = {0};

	if (rule->form != RULE_SP || (is_return && rule->cfa_offset != RETURN_ADDRESS_SIZE))
		return false;
	if (rule->cfa_offset != RETURN_ADDRESS_SIZE &&
	    (!cfi_compile(cfi, dso, entry, entry->start, &first) ||
	     first.cfa_offset != rule->cfa_offset))
		return false;
	return inference_contradicts(dso, &(struct extent){entry->start, entry->end},
				     address + is_return, is_return, rule->cfa_offset) &&
	       (is_return || !is_past_breakpoint(dso, entry->start, address));
}

/* makecontext returns to the start of a function; Boost's fibers, to just after a jump. */
static bool is_fiber_end(struct dso *dso, const struct code *code)
{
	struct extent function;

	return arch_follows_indirect_jump(code) ||
	       (function_around(dso, code->address, &function) && function.start == code->address);
}

/* perf inject makes a file of each function in a jitdump, where CPython 3.15 puts no real code. */
static bool is_from_jitdump(const struct dso *dso)
{
	const char *name = dso_identity(dso)->name;

	/* fnmatch is slow in a UTF-8 locale, and each new address asks. */
	return *name == 'j' && fnmatch("jitted-[0-9]*-[0-9]*.so", name, 0) == 0;
}

static struct rule compile(struct cfi *cfi, struct dso *dso, uint64_t offset, bool is_return)
{
	struct code code = is_return ? code_after(dso, offset) : code_at_offset(dso, offset);
	uint64_t address = code.address - is_return, target;
	struct rule rule = {.form = RULE_NONE, .after_call = true};
	struct eh_frame_entry entry;

	if (!code.at)
		return rule;
	if (arch_is_sigreturn(&code)) {
		rule.form = RULE_SIGNAL;
		return rule;
	}
	if (go_rule_compile(dso, address, is_return, &rule))
		return rule;

	bool has_entry = eh_frame_find(dso_eh_frame(dso), address, &entry);
	bool described = cfi_compile(cfi, dso, has_entry ? &entry : NULL, address, &rule) ||
			 (!is_return && compile_stub(&code, &rule));

	rule.into_function = has_entry ? (uint32_t)(address - entry.start) : 0;
	rule.after_call = arch_follows_call(&code, &target) || (has_entry && is_from_jitdump(dso));
	if (!described && is_entry_code(dso, address))
		rule.form = RULE_ENTRY;
	else if (!described && is_return && rule.after_call && arch_is_thread_start(&code))
		rule.form = RULE_ROOT;
	else if (has_entry && (rule.after_call || !is_return) && !is_from_jitdump(dso) &&
		 is_contradicted(cfi, dso, &entry, address, is_return, &rule))
		rule = (struct rule){.form = RULE_NONE,
				     .into_function = rule.into_function,
				     .after_call = rule.after_call};
	if (!is_return || rule.after_call || rule.form == RULE_ROOT || rule.form == RULE_SIGNAL)
		return rule;
	if (is_fiber_end(dso, &code))
		rule.form = RULE_FIBER_END;
	else if (described)
		rule.form = RULE_INVALID;
	return rule;
}

static void table_clear(struct rule_table *table)
{
	map_free(&table->positions);
	table->rules.count = 0;
}

static struct rule table_add(struct rule_table *table, uint64_t key, struct rule rule)
{
	if (table->rules.count == RULES_MAX)
		table_clear(table);
	vec_push(&table->rules, rule);
	map_put(&table->positions, key, table->rules.count);
	return rule;
}

struct rule rule_find(struct dso *dso, uint64_t offset, bool is_return)
{
	struct rule_table *table = table_of(dso);
	uint64_t key = offset << 1 | is_return, position = map_get(&table->positions, key);

	return position ? table->rules.items[position - 1]
			: table_add(table, key, compile(&table->cfi, dso, offset, is_return));
}

static const struct trampoline *trampoline_of_process(const struct address_map *map)
{
	const struct mapping *mapping;

	for (size_t i = 0; (mapping = address_map_at(map, i)); i++) {
		if (dso_identity(mapping->dso)->kind != DSO_FILE)
			continue;

		struct rule_table *table = table_of(mapping->dso);

		if (!table->trampoline_searched)
			table->trampoline = trampoline_made_by(mapping->dso);
		table->trampoline_searched = true;
		if (table->trampoline)
			return table->trampoline;
	}
	return NULL;
}

struct rule rule_find_in_jit(struct dso *dso, const struct address_map *map, uint64_t pc,
			     bool is_return, uint64_t time)
{
	struct rule_table *table = table_of(dso);

	if (time >= table->expires) {
		table_clear(table);
		table->trampoline = table->trampoline ?: trampoline_of_process(map);
		table->expires = time + JIT_RULES_EXPIRY;
	}
	if (!table->trampoline)
		return (struct rule){.form = RULE_NONE, .after_call = true};

	uint64_t key = pc << 1 | is_return, position = map_get(&table->positions, key);

	if (position)
		return table->rules.items[position - 1];
	return table_add(table, key, trampoline_compile(table->trampoline, dso, pc, is_return));
}

struct inferred_rules *inferred_rules_of(struct dso *dso)
{
	return &table_of(dso)->inferred;
}

struct rule rule_find_described(struct dso *dso, uint64_t address)
{
	struct rule rule = {.form = RULE_NONE};
	struct eh_frame_entry entry;

	if (eh_frame_find(dso_eh_frame(dso), address, &entry))
		cfi_compile(&table_of(dso)->cfi, dso, &entry, address, &rule);
	return rule;
}

enum saved_place rule_find_register(struct dso *dso, uint64_t offset, unsigned number,
				    int32_t *cfa_offset)
{
	uint64_t address;

	if (!dso_offset_to_address(dso, offset, &address))
		return SAVED_UNKNOWN;
	return cfi_find_register(&table_of(dso)->cfi, dso, address, number, cfa_offset);
}
