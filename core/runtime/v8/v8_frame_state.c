#include "core/runtime/v8/v8_frame_state.h"

#include "symbols/code/x86_flow.h"

#define INSTRUCTIONS_MAX 512
#define BRANCHES_MAX 16
#define WINDOW_SIZE 128

#define BYTES(text) text, sizeof(text) - 1

static const struct {
	const char *bytes;
	size_t size;
	struct v8_frame frame;
} frame_instructions[] = {
	{BYTES("\x55\x48\x89\xe5"), {V8_FRAME_ABSENT}}, /* push rbp; mov rbp, rsp */
	{BYTES("\x55\x48\x8b\xec"), {V8_FRAME_ABSENT}},
	{BYTES("\x48\x89\xe5"), {V8_FRAME_ABSENT, 8}}, /* mov rbp, rsp */
	{BYTES("\x48\x8b\xec"), {V8_FRAME_ABSENT, 8}},
	{BYTES("\x48\x89\xec"), {V8_FRAME_BUILT}}, /* mov rsp, rbp */
	{BYTES("\x48\x8b\xe5"), {V8_FRAME_BUILT}},
	{BYTES("\x48\x8b\x6d\x00"), {V8_FRAME_BUILT}}, /* mov rbp, [rbp], before a tail call */
	{BYTES("\xc9"), {V8_FRAME_BUILT}},	       /* leave */
	{BYTES("\x5d"), {V8_FRAME_BUILT}},	       /* pop rbp */
};

struct search_path {
	uint64_t pc;
	int32_t popped; /* since the search began */
};

struct state_search {
	struct target_memory *memory;
	struct search_path branches[BRANCHES_MAX];
	size_t branch_count, instructions;
	uint8_t window[WINDOW_SIZE];
	uint64_t window_start;
};

static const uint8_t *bytes_at(struct state_search *search, uint64_t pc)
{
	if (pc - search->window_start > WINDOW_SIZE - X86_INSTRUCTION_MAX - 1) {
		if (!target_read(search->memory, pc, search->window, WINDOW_SIZE))
			return NULL;
		search->window_start = pc;
	}
	return search->window + (pc - search->window_start);
}

/* What a push, a pop or a short `add rsp` or `sub rsp` adds to the stack pointer. */
static int32_t stack_change(const uint8_t *bytes)
{
	uint8_t opcode = bytes[bytes[0] == 0x41];

	if (opcode >> 4 == 5)
		return opcode & 8 ? 8 : -8;
	if (bytes[0] != 0x48 || bytes[1] != 0x83)
		return 0;
	return bytes[2] == 0xc4 ? (int8_t)bytes[3] : bytes[2] == 0xec ? -(int8_t)bytes[3] : 0;
}

/* A trap follows the first kind, and the second restores the registers that it saved. */
static bool is_call_without_frame(const uint8_t *after)
{
	return *after == 0xcc || *after == 0x5f || *after == 0x5b;
}

static struct v8_frame follow(struct state_search *search, struct search_path path)
{
	const uint8_t *bytes;

	while (search->instructions++ < INSTRUCTIONS_MAX && (bytes = bytes_at(search, path.pc))) {
		for (size_t i = 0; i < ARRAY_SIZE(frame_instructions); i++)
			if (*bytes == (uint8_t)*frame_instructions[i].bytes &&
			    memcmp(bytes, frame_instructions[i].bytes,
				   frame_instructions[i].size) == 0)
				return (struct v8_frame){frame_instructions[i].frame.state,
							 frame_instructions[i].frame.pushed +
								 path.popped};

		struct x86_instruction next = x86_decode(bytes, X86_INSTRUCTION_MAX, path.pc);

		if (!next.size || next.flow == X86_TRAP || (next.flow == X86_JUMP && !next.target))
			break;
		if (next.flow == X86_RETURN)
			return (struct v8_frame){V8_FRAME_ABSENT, path.popped};

		/* Code with no frame calls only to abort, or for the collector's write barrier. */
		if (next.flow == X86_CALL && !is_call_without_frame(bytes + next.size))
			return (struct v8_frame){V8_FRAME_BUILT};
		if (next.flow == X86_BRANCH && search->branch_count < BRANCHES_MAX)
			search->branches[search->branch_count++] =
				(struct search_path){next.target, path.popped};

		/* In a loop, the way out is one of the branches. */
		if (next.flow == X86_JUMP && next.target <= path.pc && search->branch_count > 1)
			break;
		path.popped += stack_change(bytes);
		path.pc = next.flow == X86_JUMP ? next.target : path.pc + next.size;
	}
	return (struct v8_frame){V8_FRAME_UNKNOWN};
}

struct v8_frame v8_frame_at(struct target_memory *memory, uint64_t pc)
{
	struct state_search search = {memory, {{pc}}, 1};
	struct v8_frame frame = {V8_FRAME_UNKNOWN};

	for (size_t i = 0; i < search.branch_count && frame.state == V8_FRAME_UNKNOWN; i++)
		frame = follow(&search, search.branches[i]);
	return frame;
}
