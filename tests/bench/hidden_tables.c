/*
 * Infers the frame at instructions of files that have unwind tables, and compares it with theirs.
 * This is the first candidate, before a walk has checked it against any call.
 *
 *   hidden_tables [-v] STRIDE FILE...     takes every STRIDE-th instruction; -v lists each error
 */
#include <stdio.h>

#include "core/base/clock.h"
#include "symbols/dso/eh_frame.h"
#include "unwind/rules/call_check.h"
#include "unwind/rules/inferred_rules.h"

struct tally {
	uint64_t right, wrong, missing;
	uint64_t other_base; /* one uses sp and the other fp, so only a walk could compare them */
	uint64_t nanoseconds;
};

static bool is_verbose;
static unsigned long stride, seen;

static bool is_saved_at(struct place place, int32_t offset, unsigned number)
{
	return offset ? place.base == BASE_CFA && place.is_in_memory && place.offset == offset
		      : place.base == number && !place.is_in_memory;
}

static bool agrees(const struct inferred_frame *frame, const struct rule *rule)
{
	struct place fp = frame->saved[saved_register_index(ARCH_FP)];
	struct place address = frame->return_address;

	/* Tables keep a slot that has been popped, and may list one before the register changes. */
	bool is_in_both = fp.base == ARCH_FP && !fp.is_in_memory && !fp.offset;

	return !frame->cfa.is_in_memory && frame->cfa.offset == rule->cfa_offset &&
	       (is_saved_at(address, rule->return_offset, ARCH_RETURN_COLUMN) ||
		(ARCH_HAS_LINK_REGISTER && is_saved_at(address, 0, ARCH_RETURN_COLUMN))) &&
	       (fp.base == BASE_UNKNOWN || is_in_both || is_saved_at(fp, rule->fp_offset, ARCH_FP));
}

/* A walk sees this at once, and tries the next candidate. */
static bool is_misaligned(const struct inferred_frame *frame, const struct rule *rule)
{
	return frame->cfa.base == ARCH_SP && rule->form == RULE_SP &&
	       (frame->cfa.offset - rule->cfa_offset) % STACK_POINTER_ALIGNMENT;
}

static void compare(struct dso *dso, uint64_t address, bool is_return, struct tally *tally)
{
	struct rule rule = rule_find_described(dso, address - is_return);
	struct frame_site site = {dso, .is_return = is_return};

	if (rule.form > RULE_FP || !dso_address_to_offset(dso, address - is_return, &site.offset))
		return;

	uint64_t start = clock_now();
	const struct inferred_rule *inferred = inferred_rule_find(&site, false);
	const struct inferred_frame *frame = inferred->frames, *end = frame + inferred->count;

	tally->nanoseconds += clock_now() - start;
	while (frame < end && frame->confidence == FRAME_LIKELY && is_misaligned(frame, &rule))
		frame++;
	if (frame == end || frame->confidence == FRAME_GUESSED) {
		tally->missing++;
	} else if (frame->cfa.base != (rule.form == RULE_SP ? ARCH_SP : ARCH_FP)) {
		tally->other_base++;
	} else if (agrees(frame, &rule)) {
		tally->right++;
	} else {
		tally->wrong++;
		if (is_verbose)
			printf("%#lx%s: %d, but %d with confidence %d\n", (unsigned long)address,
			       is_return ? " (return)" : "", rule.cfa_offset, frame->cfa.offset,
			       frame->confidence);
	}
}

/* Padding never runs, and its rows are whatever came before it. */
static void compare_function(struct dso *dso, const struct eh_frame_entry *entry,
			     struct tally tallies[2])
{
	for (uint64_t pc = entry->start; pc < entry->end;) {
		struct code code = code_at_address(dso, pc);
		struct effects effects = code.at ? arch_effects(&code) : (struct effects){0};

		if (!effects.size)
			return;
		if (!effects.is_padding && ++seen % stride == 0) {
			compare(dso, pc, false, &tallies[0]);
			if (effects.flow == FLOW_CALL)
				compare(dso, pc + effects.size, true, &tallies[1]);
		}
		pc += effects.size;
	}
}

static void compare_file(struct dso *dso)
{
	const struct eh_frame *tables = dso_eh_frame(dso);
	struct tally tallies[2] = {0};
	struct eh_frame_entry entry;

	for (size_t i = 0; tables && i < tables->row_count; i++)
		if (eh_frame_find(tables, tables->table_base + (uint64_t)tables->rows[i].start,
				  &entry))
			compare_function(dso, &entry, tallies);
	for (const struct tally *tally = tallies; tally < tallies + 2; tally++)
		printf("%s %s right=%lu wrong=%lu missing=%lu other_base=%lu nanoseconds=%lu\n",
		       dso_identity(dso)->name, tally == tallies ? "leaf" : "caller",
		       (unsigned long)tally->right, (unsigned long)tally->wrong,
		       (unsigned long)tally->missing, (unsigned long)tally->other_base,
		       (unsigned long)tally->nanoseconds);
}

int main(int argc, char **argv)
{
	is_verbose = argc > 1 && strcmp(argv[1], "-v") == 0;
	argv += 1 + is_verbose;
	stride = *argv ? strtoul(*argv++, NULL, 10) : 0;
	if (!stride) {
		fputs("usage: hidden_tables [-v] STRIDE FILE...\n", stderr);
		return 2;
	}

	struct dso_cache *cache = dso_cache_create(&(struct dso_cache_options){0}, NULL);
	int status = 0;

	for (; *argv; argv++) {
		struct dso *dso = NULL;
		struct error *error = dso_cache_open(cache, 0, *argv, &dso);

		if (error)
			fprintf(stderr, "%s\n", error->message);
		else
			compare_file(dso);
		status |= error != NULL;
		error_destroy(error);
		dso_unref(dso);
	}
	dso_cache_destroy(cache);
	return status;
}
