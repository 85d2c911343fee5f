#include "unwind/rules/inferred_rules.h"

#include "core/base/clock.h"
#include "core/base/hash.h"
#include "symbols/dso/dso_private.h"

#define RULES_MAX 40000 /* for one DSO, as are the verdicts; a full table is cleared */

/* Generated code is freed and its addresses reused, and no record says so. */
#define JIT_CHECK_INTERVAL (250 * MILLISECOND)

static void clear_rules(struct inferred_rules *rules)
{
	map_each(slot, &rules->by_address)
		free(slot->pointer);
	map_free(&rules->by_address);
}

void inferred_rules_free(struct inferred_rules *rules)
{
	clear_rules(rules);
	map_free(&rules->verdicts);
	code_pages_free(&rules->pages);
}

static bool is_jit(const struct frame_site *site)
{
	return dso_identity(site->dso)->kind == DSO_JIT;
}

static uint64_t key_of(const struct frame_site *site)
{
	return (is_jit(site) ? site->pc : site->offset) << 1 | site->is_return;
}

static struct dso_code code_of(const struct frame_site *site)
{
	return is_jit(site)
		       ? code_of_jit(site->dso, site->map, &inferred_rules_of(site->dso)->pages)
		       : code_of_file(site->dso);
}

/* In the terms of the site's code source; 0 if there is none. */
static uint64_t address_of(const struct frame_site *site)
{
	uint64_t address;

	if (is_jit(site))
		return site->pc;
	return dso_offset_to_address(site->dso, site->offset, &address) ? address + site->is_return
									: 0;
}

static bool has_changed(const struct frame_site *site, struct inferred_rule *rule)
{
	if (!is_jit(site) || site->time < rule->checked_at + JIT_CHECK_INTERVAL)
		return false;

	struct dso_code code = code_of(site);

	rule->checked_at = site->time;
	return !rule->version.pages[0] || code_has_changed(&code, &rule->version);
}

/* Going forward, a context switch takes its new stack from an argument, and returns there. */
static bool may_switch_stacks(const struct frame_candidates *candidates)
{
	return candidates->count && ARCH_ARGUMENTS >> candidates->frames->cfa.base & 1;
}

/* An interpreter's stack grows between its jumps, so its frame pointer is better than a doubt. */
static bool needs_certainty(const struct frame_site *site)
{
	return is_jit(site) && site->dso->jit_runtime;
}

/* Returns whether a search for the entry can add no more. */
static bool find_candidates(const struct frame_site *site, struct code_source *source,
			    bool with_entry, struct frame_candidates *found)
{
	infer_to_return(source, address_of(site), site->is_return, found);
	if (may_switch_stacks(found))
		found->frames->confidence = FRAME_GUESSED;
	if (needs_certainty(site)) {
		found->count = found->count && found->frames->confidence == FRAME_CERTAIN;
		return true;
	}
	if (!with_entry && found->count && found->frames->confidence > FRAME_GUESSED)
		return false;
	infer_from_entry(source, address_of(site), site->is_return, found);
	return true;
}

static struct inferred_rule *infer(const struct frame_site *site, bool with_entry)
{
	struct dso_code code = code_of(site);
	struct code here = code.source.read(&code.source, address_of(site) - site->is_return);
	struct frame_candidates found = {.skips_jumps = needs_certainty(site)};
	bool is_final = !here.at || find_candidates(site, &code.source, with_entry, &found);
	struct inferred_rule *rule = xmalloc(sizeof(*rule) + found.count * sizeof(*found.frames));

	*rule = (struct inferred_rule){.left_to = is_jit(site) ? found.left_to : 0,
				       .version = code.version,
				       .checked_at = site->time,
				       .is_final = is_final,
				       .used = -1,
				       .count = (uint8_t)found.count};
	memcpy(rule->frames, found.frames, found.count * sizeof(*found.frames));
	return rule;
}

struct inferred_rule *inferred_rule_find(const struct frame_site *site, bool with_entry)
{
	struct inferred_rules *rules = inferred_rules_of(site->dso);
	uint64_t key = key_of(site);
	struct inferred_rule *rule = map_get_pointer(&rules->by_address, key);

	if (likely(rule && (rule->is_final || !with_entry) && !has_changed(site, rule)))
		return rule;
	if (!rule && rules->by_address.count >= RULES_MAX)
		clear_rules(rules);
	free(rule);
	rule = infer(site, with_entry);
	map_put_pointer(&rules->by_address, key, rule);
	return rule;
}

const struct inferred_rule *inferred_rule_used(const struct frame_site *site)
{
	const struct inferred_rule *rule =
		map_get_pointer(&inferred_rules_of(site->dso)->by_address, key_of(site));

	return rule && rule->used >= 0 ? rule : NULL;
}

/* A call from generated code is judged only by the entry that it leads to. */
static bool find_call(const struct frame_site *caller, const struct frame_site *callee,
		      uint64_t *entry)
{
	if (is_jit(caller)) {
		struct dso_code code = code_of(caller);
		struct code after = code.source.read(&code.source, caller->pc);

		if (after.at && !arch_follows_call(&after, entry))
			return false;

		const struct mapping *target = address_map_find(caller->map, *entry);

		if (!is_jit(callee))
			*entry = target && target->dso == callee->dso
					 ? *entry - callee->pc + address_of(callee)
					 : 0;
		return true;
	}

	struct code after = code_after(caller->dso, caller->offset);

	if (call_reaches(caller->dso, caller->offset, callee->dso, callee->offset) ==
	    CALL_IMPOSSIBLE)
		return false;
	if (caller->dso == callee->dso && after.at)
		arch_follows_call(&after, entry);
	return true;
}

/* A runtime patches its calls, so the one before a return address may now lead elsewhere. */
static bool may_mislead(const struct frame_site *site, const struct inferred_frame *frame)
{
	return frame->confidence != FRAME_CERTAIN || (frame->assumes_return && !is_jit(site));
}

static enum reach judge(const struct frame_site *caller, const struct frame_site *callee,
			const struct inferred_frame *frame)
{
	uint64_t entry = 0;

	if (!find_call(caller, callee, &entry))
		return REACH_NEVER;
	if (!entry || !may_mislead(callee, frame))
		return REACH_PERHAPS;

	struct dso_code code = code_of(callee);

	return entry_reaches(&code.source, entry, address_of(callee), callee->is_return, frame);
}

enum reach inferred_verdict(const struct frame_site *caller, const struct frame_site *callee,
			    const struct inferred_frame *frame)
{
	struct map *verdicts = &inferred_rules_of(callee->dso)->verdicts;
	uint64_t key = hash_combine(address_map_version(caller->map), caller->pc);

	key = hash_combine(key, callee->pc << 1 | callee->is_return);
	key = hash_combine(key, (uint64_t)frame->cfa.offset << 16 | frame->cfa.base << 8 |
					frame->confidence);
	if (is_jit(caller) || is_jit(callee))
		key = hash_combine(key, caller->time / SECOND);

	uint64_t known = map_get(verdicts, key);

	if (likely(known))
		return (enum reach)(known - 1);

	enum reach verdict = judge(caller, callee, frame);

	if (verdicts->count >= RULES_MAX)
		map_free(verdicts);
	map_put(verdicts, key, verdict + 1);
	return verdict;
}

static bool has_other_cfa(struct code_source *source, uint64_t address, bool is_return,
			  int32_t cfa_offset, bool *assumes_return)
{
	struct frame_candidates found = {.skips_jumps = true};
	const struct place *cfa = &found.frames->cfa;

	infer_to_return(source, address, is_return, &found);
	if (!found.count || found.frames->confidence != FRAME_CERTAIN)
		return false;
	*assumes_return = found.frames->assumes_return;
	if (cfa->base == ARCH_SP)
		return cfa->is_in_memory || cfa->offset != cfa_offset;

	/* Just after a function has set its frame pointer, both describe the frame. */
	return cfa_offset == RETURN_ADDRESS_SIZE && ARCH_CALLEE_SAVED >> cfa->base & 1 &&
	       !cfa->is_in_memory && cfa->offset != cfa_offset;
}

bool inference_contradicts(struct dso *dso, const struct extent *function, uint64_t address,
			   bool is_return, int32_t cfa_offset)
{
	struct dso_code code = code_of_file(dso);
	bool assumes_return;

	if (!has_other_cfa(&code.source, address, is_return, cfa_offset, &assumes_return))
		return false;
	if (!assumes_return)
		return true;

	/*
	 * A call that never returns is followed by unrelated code. Cold parts, whose first rows
	 * have a frame, are full of such calls, and many other functions end with one.
	 */
	if (cfa_offset != RETURN_ADDRESS_SIZE)
		return false;
	code = code_of_function(dso, function->start, function->end);
	return has_other_cfa(&code.source, address, is_return, cfa_offset, &assumes_return);
}
