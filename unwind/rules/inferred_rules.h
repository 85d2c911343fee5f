/* A DSO's inferred frames, by code address, and what is known of the calls that return to them. */
#pragma once

#include "unwind/infer/frame_inference.h"
#include "unwind/rules/call_check.h"
#include "unwind/rules/code_sources.h"
#include "unwind/rules/rule.h"

/* A zeroed struct is empty. */
struct inferred_rules {
	struct map by_address;
	struct map verdicts; /* see inferred_verdict */
	struct code_pages pages;
};

/* An instruction about to run, or a return address. */
struct frame_site {
	struct dso *dso;
	uint64_t offset; /* as in a rule */
	uint64_t pc;
	bool is_return;
	struct address_map *map;
	uint64_t time; /* the sample's */
};

struct inferred_rule {
	uint64_t left_to; /* generated code jumps out to this address of the process, or 0 */
	struct code_version version; /* of generated code */
	uint64_t checked_at;
	bool is_final; /* a search for the entry would add nothing */
	int8_t used;   /* the frame that the last walk here accepted, or -1; the walk sets it */
	uint8_t count;
	struct inferred_frame frames[]; /* the best first */
};

struct inferred_rules *inferred_rules_of(struct dso *dso);
void inferred_rules_free(struct inferred_rules *rules);

/*
 * Infers the site's frames once. The slow search for its function's entry is made only when
 * `with_entry` asks for it. The result is valid until the next call for that DSO.
 */
never_null struct inferred_rule *inferred_rule_find(const struct frame_site *site, bool with_entry);

/* NULL unless the last walk through the site accepted one of its frames. */
const struct inferred_rule *inferred_rule_used(const struct frame_site *site);

/* Whether the call that returns to `caller` can have made that frame at `callee`. It is cached. */
enum reach inferred_verdict(const struct frame_site *caller, const struct frame_site *callee,
			    const struct inferred_frame *frame);

/* What a file's call frame information says at an address, even if the code contradicts it. */
struct rule rule_find_described(struct dso *dso, uint64_t address);

/* Whether the code at a file's address surely has another CFA than sp + `cfa_offset`. */
bool inference_contradicts(struct dso *dso, const struct extent *function, uint64_t address,
			   bool is_return, int32_t cfa_offset);
