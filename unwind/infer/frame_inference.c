#include "unwind/infer/frame_inference.h"

#include "unwind/infer/entry_search.h"

/* In instructions. */
#define SEARCH_BUDGET 20000
#define CALLEE_BUDGET 2000

#define RETURNS_MAX 64 /* each may need a search of its callees */
#define ENTRIES_MAX 4

static const struct place lost = {.base = BASE_UNKNOWN};

static bool is_same_place(struct place a, struct place b)
{
	return a.base == b.base && a.offset == b.offset && a.is_in_memory == b.is_in_memory;
}

static bool is_unchanged(const struct machine_state *state, unsigned number)
{
	struct value original = value_of_register(number);

	return value_equals(&state->regs[number], &original);
}

static void add_candidate(struct frame_candidates *candidates, const struct inferred_frame *frame)
{
	for (unsigned i = 0; i < candidates->count; i++) {
		struct inferred_frame *known = &candidates->frames[i];

		if (!is_same_place(known->cfa, frame->cfa) ||
		    !is_same_place(known->return_address, frame->return_address))
			continue;
		if (frame->confidence <= known->confidence) {
			known->assumes_return &= frame->assumes_return;
			return;
		}
		memmove(known, known + 1, (--candidates->count - i) * sizeof(*known));
		break;
	}

	unsigned at = 0;

	while (at < candidates->count && candidates->frames[at].confidence >= frame->confidence)
		at++;
	if (at == FRAME_CANDIDATES_MAX)
		return;
	candidates->count = MIN(candidates->count + 1, FRAME_CANDIDATES_MAX);
	memmove(candidates->frames + at + 1, candidates->frames + at,
		(candidates->count - 1 - at) * sizeof(*frame));
	candidates->frames[at] = *frame;
}

/* Forward. The state is the caller's, in terms of the registers and the stack at the pc. */

static struct place place_of(const struct value *value, const struct value *cfa)
{
	struct value address;
	int32_t offset;

	if (value->base >= BASE_UNKNOWN)
		return lost;
	if (!value->loads)
		return (struct place){value->offsets[0], (uint8_t)value->base};
	if (!value_source(value, &address))
		return lost;
	if (value_distance(&address, cfa, &offset))
		return (struct place){offset, BASE_CFA, true};
	return address.loads ? lost
			     : (struct place){address.offsets[0], (uint8_t)address.base, true};
}

static bool describe_return(const struct machine_state *state, struct inferred_frame *frame)
{
	const struct value *cfa = &state->regs[ARCH_SP];

	if (cfa->base >= BASE_UNKNOWN || cfa->loads > 1)
		return false;
	frame->cfa = (struct place){cfa->offsets[0], (uint8_t)cfa->base, cfa->loads};
	frame->cfa_addend = cfa->offsets[1];
	frame->return_address = place_of(&state->regs[ARCH_PC], cfa);
	for (unsigned number = 0; number < ARCH_REG_COUNT; number++)
		if (ARCH_CALLEE_SAVED >> number & 1)
			frame->saved[saved_register_index(number)] =
				place_of(&state->regs[number], cfa);

	/* Whatever is below the stack pointer has been overwritten, or soon may be. */
	if (cfa->base == ARCH_SP && !cfa->loads &&
	    cfa->offsets[0] + (int64_t)(frame->return_address.base == BASE_CFA
						? MIN(frame->return_address.offset, 0)
						: 0) <
		    0)
		return false;
	return frame->return_address.base != BASE_UNKNOWN;
}

static bool surely_returns(struct code_source *source, uint64_t entry)
{
	cleanup(path_search_free) struct path_search search = {source, 0, CALLEE_BUDGET};
	struct path path;
	enum path_end end;

	path_search_start(&search, entry, false);
	while ((end = path_search_next(&search, &path))) {
		const struct value *sp = &path.state.regs[ARCH_SP];

		if (end == PATH_RETURN && sp->base == ARCH_SP && !sp->loads &&
		    sp->offsets[0] == RETURN_ADDRESS_SIZE)
			return true;
	}
	return false;
}

/*
 * After a call that never returns, a path may run into the next function. The call then seems to
 * have been made with the stack misaligned. Real code does that only to a private helper.
 */
static bool has_plausible_calls(struct code_source *source, const struct path *path)
{
	for (const struct passed_call *call = path->calls; call < path->calls + path->call_count;
	     call++) {
		int32_t size;

		if (value_distance(&path->state.regs[ARCH_SP], &call->sp, &size) &&
		    (size % STACK_POINTER_ALIGNMENT || size < 0) &&
		    !(call->target && surely_returns(source, call->target)))
			return false;
	}
	return true;
}

/* A context switch returns on another thread's or fiber's stack. */
static bool leaves_stack(const struct machine_state *state)
{
	return state->has_exported_sp && state->regs[ARCH_SP].base != ARCH_SP &&
	       state->regs[ARCH_SP].base != ARCH_FP;
}

static bool add_return(struct code_source *source, const struct path *path,
		       enum confidence confidence, struct frame_candidates *candidates)
{
	struct inferred_frame frame = {.confidence = confidence,
				       .assumes_return = path->call_count};

	if (leaves_stack(&path->state) || !describe_return(&path->state, &frame) ||
	    !has_plausible_calls(source, path))
		return false;
	add_candidate(candidates, &frame);
	return true;
}

/* From the entry. The state is that at the pc, in terms of the caller's registers. */

static bool cfa_distance(const struct value *value, int32_t *distance)
{
	struct value cfa = {.base = ARCH_SP, .offsets = {RETURN_ADDRESS_SIZE}};

	return value_distance(value, &cfa, distance) && *distance != INT32_MIN;
}

static struct place where_saved(const struct machine_state *state, unsigned number)
{
	struct value original = value_of_register(number);
	int32_t top = INT32_MIN, offset;

	cfa_distance(&state->regs[ARCH_SP], &top);
	for (unsigned i = 0; i < state->store_count; i++)
		if (value_equals(&state->stores[i].value, &original) &&
		    cfa_distance(&state->stores[i].address, &offset) && offset >= top)
			return (struct place){offset, BASE_CFA, true};
	return is_unchanged(state, number) ? (struct place){0, (uint8_t)number} : lost;
}

static bool base_cfa_on(const struct machine_state *state, unsigned number,
			struct inferred_frame *frame)
{
	int32_t offset;

	if (!cfa_distance(&state->regs[number], &offset))
		return false;
	frame->cfa = (struct place){-offset, (uint8_t)number};
	return true;
}

/* Realigned code keeps the old stack pointer in its new frame, or in a register. */
static bool find_old_sp(const struct machine_state *state, struct inferred_frame *frame)
{
	int32_t offset, slot;

	for (unsigned i = 0; i < state->store_count; i++) {
		if (cfa_distance(&state->stores[i].value, &offset) &&
		    value_distance(&state->stores[i].address, &state->regs[ARCH_SP], &slot)) {
			frame->cfa = (struct place){slot, ARCH_SP, true};
			frame->cfa_addend = -offset;
			return true;
		}
	}
	for (unsigned number = 0; number < ARCH_REG_COUNT; number++)
		if (base_cfa_on(state, number, frame))
			return true;
	return false;
}

static void add_entered(const struct machine_state *state, struct frame_candidates *candidates)
{
	struct inferred_frame frame = {.return_address = {-RETURN_ADDRESS_SIZE, BASE_CFA, true},
				       .confidence = FRAME_LIKELY};
	const struct place *saved_fp = &frame.saved[saved_register_index(ARCH_FP)];

	if (ARCH_HAS_LINK_REGISTER)
		frame.return_address = where_saved(state, ARCH_RETURN_COLUMN);
	if (frame.return_address.base == BASE_UNKNOWN)
		return;
	for (unsigned number = 0; number < ARCH_REG_COUNT; number++)
		if (ARCH_CALLEE_SAVED >> number & 1)
			frame.saved[saved_register_index(number)] = where_saved(state, number);

	/* A frame pointer is right even if another path has called alloca, but may not be known. */
	bool has_fp = base_cfa_on(state, ARCH_FP, &frame) && saved_fp->is_in_memory &&
		      saved_fp->offset == -frame.cfa.offset;

	if (has_fp)
		add_candidate(candidates, &frame);
	if (base_cfa_on(state, ARCH_SP, &frame) || (!has_fp && find_old_sp(state, &frame)))
		add_candidate(candidates, &frame);
}

static bool find_path(struct path_search *search, uint64_t entry, struct path *path)
{
	enum path_end end;

	path_search_start(search, entry, false);
	do
		end = path_search_next(search, path);
	while (end != PATH_NONE && end != PATH_GOAL);
	return end == PATH_GOAL;
}

/* Finds the nearest function's entry that leads to `pc`, and the path from it. */
static bool find_entered(struct code_source *source, uint64_t pc, bool is_return, struct path *path)
{
	uint64_t entry = pc + !is_return;

	for (int tries = 0; tries < ENTRIES_MAX && (entry = entry_before(source, entry, pc));
	     tries++) {
		cleanup(path_search_free) struct path_search search = {source, pc, SEARCH_BUDGET,
								       is_return, true};

		if (find_path(&search, entry, path))
			return true;
	}
	return false;
}

/*
 * Whether the function still has a frame at the jump that ends the path, as at a computed goto. If
 * the path left that frame alone, it is a candidate.
 */
static bool jumps_within_frame(struct code_source *source, const struct path *path,
			       struct frame_candidates *candidates)
{
	struct path entered;

	if (!find_entered(source, path->last, false, &entered) ||
	    is_unchanged(&entered.state, ARCH_SP))
		return false;
	if (is_unchanged(&path->state, ARCH_SP) && is_unchanged(&path->state, ARCH_FP) &&
	    !path->call_count)
		add_entered(&entered.state, candidates);
	return true;
}

/* A jump to the word that was just popped is a return. Any other may be a tail call. */
static void add_indirect_jump(struct code_source *source, struct path *path, bool is_first,
			      struct frame_candidates *candidates)
{
	struct place target = place_of(&path->state.regs[ARCH_PC], &path->state.regs[ARCH_SP]);
	bool is_popped = target.base == BASE_CFA && target.offset == -(int32_t)sizeof(uint64_t);

	if (is_popped && !ARCH_HAS_LINK_REGISTER)
		add_return(source, path, FRAME_LIKELY, candidates);

	/* The search for an entry is too slow for every jump. An old link register looks valid. */
	bool is_likely = !path->is_doubtful &&
			 (path->has_popped || (!ARCH_HAS_LINK_REGISTER && is_first &&
					       !jumps_within_frame(source, path, candidates)));

	machine_return(&path->state);
	add_return(source, path, is_likely ? FRAME_LIKELY : FRAME_GUESSED, candidates);
}

void infer_to_return(struct code_source *source, uint64_t pc, bool is_return,
		     struct frame_candidates *candidates)
{
	cleanup(path_search_free) struct path_search search = {source, 0, SEARCH_BUDGET};
	struct path path;
	enum path_end end;
	unsigned jumps = 0;

	path_search_start(&search, pc, is_return);
	for (int count = 0; count < RETURNS_MAX && (end = path_search_next(&search, &path));
	     count++) {
		if (end == PATH_INDIRECT && candidates->skips_jumps)
			continue;
		if (end == PATH_INDIRECT)
			add_indirect_jump(source, &path, !jumps++, candidates);
		else if (add_return(source, &path, path.is_doubtful ? FRAME_LIKELY : FRAME_CERTAIN,
				    candidates))
			break;
	}
	candidates->left_to = search.left_to;
}

void infer_from_entry(struct code_source *source, uint64_t pc, bool is_return,
		      struct frame_candidates *candidates)
{
	struct path path;

	if (find_entered(source, pc, is_return, &path))
		add_entered(&path.state, candidates);
	if (is_return)
		return;
	path = (struct path){0};
	machine_init(&path.state);
	machine_return(&path.state);
	add_return(source, &path, FRAME_GUESSED, candidates);
}

enum reach entry_reaches(struct code_source *source, uint64_t entry, uint64_t pc, bool is_return,
			 const struct inferred_frame *frame)
{
	cleanup(path_search_free) struct path_search search = {source, pc, SEARCH_BUDGET,
							       is_return};
	struct inferred_frame entered;
	struct path path;

	if (!find_path(&search, entry, &path))
		return search.is_incomplete || search.left_to ? REACH_PERHAPS : REACH_NEVER;

	/* A helper that has popped its return address has no frame to compare. */
	if (frame->cfa.is_in_memory || !base_cfa_on(&path.state, frame->cfa.base, &entered))
		return REACH_PERHAPS;
	if (entered.cfa.offset == frame->cfa.offset)
		return REACH_FOUND;
	return path.is_doubtful ? REACH_PERHAPS : REACH_NEVER;
}
