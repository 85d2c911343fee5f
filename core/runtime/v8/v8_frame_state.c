#include "core/runtime/v8/v8_frame_state.h"

#include "unwind/arch/x86_flow.h"

#define INSTRUCTIONS_MAX 512
#define BRANCHES_MAX 16
#define WINDOW_SIZE 128

static const struct {
	const char *bytes;
	enum v8_frame_state state;
} telling[] = {
	{"\x55\x48\x89\xe5", V8_FRAME_ABSENT}, /* push rbp; mov rbp, rsp */
	{"\x55\x48\x8b\xec", V8_FRAME_ABSENT},
	{"\x48\x89\xe5", V8_FRAME_PUSHED}, /* mov rbp, rsp */
	{"\x48\x8b\xec", V8_FRAME_PUSHED},
	{"\x48\x89\xec", V8_FRAME_BUILT}, /* mov rsp, rbp */
	{"\x48\x8b\xe5", V8_FRAME_BUILT},
	{"\xc9", V8_FRAME_BUILT}, /* leave */
	{"\x5d", V8_FRAME_BUILT}, /* pop rbp */
};

struct state_search {
	struct target_memory *memory;
	uint64_t branches[BRANCHES_MAX];
	size_t branch_count, instructions;
	uint8_t window[WINDOW_SIZE];
	uint64_t window_start;
};

static const uint8_t *bytes_at(struct state_search *search, uint64_t pc)
{
	if (pc - search->window_start > WINDOW_SIZE - X86_INSTRUCTION_MAX) {
		if (!target_read(search->memory, pc, search->window, WINDOW_SIZE))
			return NULL;
		search->window_start = pc;
	}
	return search->window + (pc - search->window_start);
}

static enum v8_frame_state follow(struct state_search *search, uint64_t pc)
{
	for (const uint8_t *bytes; search->instructions++ < INSTRUCTIONS_MAX && (bytes = bytes_at(search, pc));) {
		for (size_t i = 0; i < ARRAY_SIZE(telling); i++)
			if (*bytes == (uint8_t)*telling[i].bytes && memcmp(bytes, telling[i].bytes, strlen(telling[i].bytes)) == 0)
				return telling[i].state;

		struct x86_instruction next = x86_decode(bytes, X86_INSTRUCTION_MAX, pc);

		if (!next.size || next.flow == X86_TRAP || (next.flow == X86_JUMP && !next.target))
			break;
		if (next.flow == X86_RETURN)
			return V8_FRAME_ABSENT;

		/* Code without a frame calls only to abort, and then a trap follows. */
		if (next.flow == X86_CALL)
			return next.size < X86_INSTRUCTION_MAX && bytes[next.size] == 0xcc ? V8_FRAME_UNKNOWN : V8_FRAME_BUILT;
		if (next.flow == X86_BRANCH && search->branch_count < BRANCHES_MAX)
			search->branches[search->branch_count++] = next.target;

		/* In a loop, the way out is one of the branches. */
		if (next.flow == X86_JUMP && next.target <= pc && search->branch_count)
			break;
		pc = next.flow == X86_JUMP ? next.target : pc + next.size;
	}
	return V8_FRAME_UNKNOWN;
}

enum v8_frame_state v8_frame_state_at(struct target_memory *memory, uint64_t pc)
{
	struct state_search search = {memory, {pc}, 1};
	enum v8_frame_state state = V8_FRAME_UNKNOWN;

	for (size_t i = 0; i < search.branch_count && state == V8_FRAME_UNKNOWN; i++)
		state = follow(&search, search.branches[i]);
	return state;
}
