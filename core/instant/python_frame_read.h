/* Finds a thread's CPython state, and follows its list of frames. None of it is trusted. */
#pragma once

#include "core/instant/python_code_read.h"

#define FIRST_SHIM_OWNER 3
#define REFERENCE_TAGS UINT64_C(7)
#define CODE_COPIES_ENTRIES 8
#define CFRAME_SIZE 24

/* Frames on the data stack lie next to each other, so one read of the page has many. */
#define NEIGHBOUR_DISTANCE 1024

/* An address of 0 gives an empty one. */
RUN_INLINE bool python_read_cframe(struct plan_run *run, uint64_t address, struct cframe *cframe)
{
	const struct python_offsets *at = &run->plan.python.at;

	*cframe = (struct cframe){address};
	if (!address)
		return true;
	if (!run_read(run, address, run->text, CFRAME_SIZE))
		return false;
	cframe->frame = member_at(run->text, RUN_OBJECT_WORDS, at->cframe_frame);
	cframe->previous = member_at(run->text, RUN_OBJECT_WORDS, at->cframe_previous);
	return true;
}

/*
 * Starts on the frames, if this is the sampled thread's state and it has any. The state's own
 * thread id is absent before 3.11 and stale after a fork, so this asks the C library's.
 */
RUN_STEP int python_try_thread(RUN_PARAMETER, uint64_t state)
{
	RUN_DECLARE(run);
	const struct python_plan *plan = &run->plan.python;
	const struct python_offsets *at = &plan->at;
	uint32_t tid;

	run->state = 0;
	if (!run_read(run, state, run->object, at_most(at->thread_id + 8, sizeof(run->object))))
		return false;
	run->state = object_member(run, at->thread_next);
	run->frame = object_member(run, at->thread_frame);
	run->reading.pthread = object_member(run, at->thread_id);
	if (!run->frame ||
	    !run_read(run, run->reading.pthread + plan->pthread_tid, &tid, sizeof(tid)))
		return false;
	if (tid != run->reading.own_tid) {
		host_passed_thread(run, tid, state);
		return false;
	}
	if (at->cframe_previous) {
		run->cframe = run->frame;
		if (!python_read_cframe(run, run->cframe, &run->outer))
			return false;
		run->frame = run->outer.frame;
	}
	if (!run->frame || (at->boundary == BOUNDARY_ENTRY_FLAG &&
			    !python_read_cframe(run, run->outer.previous, &run->outer)))
		return false;
	run->hint.interpreter = run->interpreter;
	run->hint.state = state;
	run->hint.next_search = 0;
	run->phase = PHASE_FRAMES;
	return true;
}

RUN_INLINE void python_begin(struct plan_run *run)
{
	const struct python_plan *plan = &run->plan.python;
	uint64_t last = plan->at.frame_boundary > plan->at.frame_instruction
				? plan->at.frame_boundary
				: plan->at.frame_instruction;

	run->frame_size = last / 8 * 8 + 8;
	run->page = run->last_frame = run->cycle_check = run->file = 0;
	run->state = 0;
	run->may_list = run->reading.began >= run->hint.next_search;
	if (run->may_list)
		run->hint.next_search = run->reading.began;
	if (run_read(run, plan->runtime + plan->at.runtime_interpreters, &run->next_interpreter, 8))
		run->phase = PHASE_SEARCH;
}

/*
 * A thread that calls into a subinterpreter has frames in both. The newest interpreter comes first
 * in the list, and is the one that runs, so the hint is tried only when its own is reached.
 */
RUN_INLINE void python_enter_interpreter(struct plan_run *run)
{
	const struct python_offsets *at = &run->plan.python.at;
	uint64_t interpreter = run->interpreter = run->next_interpreter;

	if (interpreter && interpreter == run->hint.interpreter &&
	    python_try_thread(RUN_ARGUMENT(run), run->hint.state))
		return;
	run->state = 0;
	if (!interpreter ||
	    !run_read(run, interpreter + at->interpreter_next, &run->next_interpreter, 8) ||
	    (run->may_list &&
	     !run_read(run, interpreter + at->interpreter_threads, &run->state, 8)))
		run_end_frames(run, FRAMES_NONE);
}

/* Tries one thread, or moves to the next interpreter. */
RUN_INLINE void python_search(struct plan_run *run)
{
	if (run->may_list)
		run->hint.next_search += run->search_pause;
	run->is_listing = run->state;
	if (run->state)
		python_try_thread(RUN_ARGUMENT(run), run->state);
	else
		python_enter_interpreter(run);
	run->is_listing = false;
}

/* Returns the current frame's words, or NULL. */
RUN_INLINE const uint64_t *python_load_frame(struct plan_run *run)
{
	uint64_t frame = run->frame, offset = frame % RUN_PAGE, page = frame - offset;
	uint64_t size = at_most(run->frame_size, sizeof(uint64_t[RUN_FRAME_WORDS]));
	uint64_t *single = run->frames + RUN_PAGE / 8;
	bool has_neighbour = run->last_frame - frame < NEIGHBOUR_DISTANCE &&
			     run->plan.python.at.boundary != BOUNDARY_EACH_FRAME;

	run->last_frame = frame;
	if (frame % 8 || !page)
		return 0;
	if (offset + size > RUN_PAGE || (page != run->page && !has_neighbour))
		return run_read(run, frame, single, size) ? single : 0;
	if (page != run->page && !run_read(run, page, run->frames, RUN_PAGE))
		return 0;
	run->page = page;
	return run->frames + offset / 8;
}

RUN_INLINE uint64_t frame_member(const uint64_t *frame, uint64_t offset)
{
	return member_at(frame, RUN_FRAME_WORDS, offset);
}

RUN_INLINE uint32_t python_instruction(struct plan_run *run, const uint64_t *frame, uint64_t code)
{
	const struct python_offsets *at = &run->plan.python.at;
	uint64_t instruction = frame_member(frame, at->frame_instruction);
	uint64_t copy =
		at->frame_copy_index ? (uint32_t)frame_member(frame, at->frame_copy_index) : 0;
	uint64_t start = code + at->code_size;

	if (copy && (!run_read(run, code + at->code_copies, &start, 8) ||
		     !run_read(run, start + CODE_COPIES_ENTRIES + copy * 8, &start, 8)))
		return UINT32_MAX;

	int64_t offset = at->instruction_unit ? (int64_t)(int32_t)instruction * at->instruction_unit
					      : (int64_t)(instruction - start);

	/* A frame that has not started points one instruction before its code. */
	return offset < -2 || offset > INT32_MAX ? UINT32_MAX : offset < 0 ? 0 : (uint32_t)offset;
}

RUN_INLINE bool python_add_code(struct plan_run *run, const uint64_t *frame)
{
	const struct python_offsets *at = &run->plan.python.at;
	uint64_t code = frame_member(frame, at->frame_code) & ~REFERENCE_TAGS;
	const struct seen_code *seen = python_seen_slot(run, code);

	if ((seen->address != code || seen->serial != run->serial) &&
	    !python_identify(RUN_ARGUMENT(run), code, frame_member(frame, at->frame_globals)))
		return false;
	run_add_frame(run, (struct reading_frame){seen->frame.value,
						  python_instruction(run, frame, code),
						  seen->frame.kind});
	run->is_in_run = true;
	return true;
}

RUN_INLINE void python_add_boundary(struct plan_run *run, uint64_t address)
{
	run_add_frame(run, (struct reading_frame){address, .kind = FRAME_BOUNDARY});
	run->is_in_run = false;
}

/* Adds the current frame, and moves to its caller. False if it is no frame. */
RUN_INLINE bool python_add_frame(struct plan_run *run)
{
	const struct python_offsets *at = &run->plan.python.at;
	const uint64_t *frame = python_load_frame(run);

	if (!frame)
		return false;

	uint8_t marker = (uint8_t)frame_member(frame, at->frame_boundary);

	run->frame = frame_member(frame, at->frame_previous);
	if (at->boundary == BOUNDARY_SHIM_FRAME && marker >= FIRST_SHIM_OWNER) {
		/* From 3.15 the list ends with a shim that belongs to no native call. */
		if (run->frame || run->is_in_run)
			python_add_boundary(run, run->last_frame);
		return true;
	}
	if (!python_add_code(run, frame))
		return false;
	if (at->boundary == BOUNDARY_EACH_FRAME)
		python_add_boundary(run, 0);

	/* A generator's flag stays set while throw() passes through it with no native call. */
	if (at->boundary != BOUNDARY_ENTRY_FLAG || !marker || run->frame != run->outer.frame)
		return true;
	python_add_boundary(run, run->cframe);
	run->cframe = run->outer.address;
	return python_read_cframe(run, run->outer.previous, &run->outer);
}

RUN_INLINE void python_follow(struct plan_run *run)
{
	uint32_t count = run->reading.frame_count;

	if (!run->frame)
		run_end_frames(run, run->is_in_run ? FRAMES_INCONSISTENT : FRAMES_WHOLE);
	else if (count + 2 > READING_FRAMES_MAX)
		run_end_frames(run, FRAMES_TOO_DEEP);
	else if (run->frame == run->cycle_check || !python_add_frame(run))
		run_end_frames(run, FRAMES_INCONSISTENT);
	else if (!(count & (count - 1)))
		run->cycle_check = run->last_frame; /* Brent's method */
}
