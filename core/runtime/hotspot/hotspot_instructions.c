#include "core/runtime/hotspot/hotspot_instructions.h"

#define PUSH_RBP 0x55
#define POP_RBP 0x5d
#define LEAVE 0xc9
#define RET 0xc3

/* From `pop rbp` to `ret` there is at most a safepoint poll or a test for an exception. */
#define EPILOGUE_TAIL_MAX 24

struct instruction_pattern {
	const char *start;
	uint8_t size;
};

static const struct instruction_pattern epilogue_tail[] = {
	{"\x49\x3b\xa7", 7}, /* cmp rsp, [r15 + x] */
	{"\x49\x3b\x67", 4}, /* the same, with a short x */
	{"\x0f\x87", 6},     /* ja */
	{"\x4d\x8b\x97", 7}, /* mov r10, [r15 + x] */
	{"\x41\x85\x02", 3}, /* test [r10], eax */
	{"\x49\x81\x7f", 8}, /* cmp qword [r15 + x], 0 */
	{"\x49\x83\x7f", 5}, /* the same, with a short 0 */
	{"\x0f\x85", 6},     /* jne */
	{"\xc5\xf8\x77", 3}, /* vzeroupper */
	{NULL},
};

/* Whether these bytes start `back` bytes before the address. */
static bool has_bytes(const struct code *code, size_t back, const char *bytes)
{
	return back <= code->before && strlen(bytes) <= back + code->after &&
	       memcmp(code->at - back, bytes, strlen(bytes)) == 0;
}

/* Whether the whole of an instruction that starts so is in the last `done` bytes. */
static bool has_run(const struct code *code, size_t done, struct instruction_pattern instruction)
{
	for (size_t back = instruction.size; back <= done; back++)
		if (has_bytes(code, back, instruction.start))
			return true;
	return false;
}

/* It is `push rbp; sub rsp, n` or `sub rsp, n; mov [rsp + x], rbp`, after some checks. */
enum frame_state hotspot_prologue_state(const struct code *code, uint64_t done)
{
	done = MIN(done, code->before);

	bool is_reserved = has_run(code, done, (struct instruction_pattern){"\x48\x83\xec", 4}) ||
			   has_run(code, done, (struct instruction_pattern){"\x48\x81\xec", 7});
	bool sets_rbp = has_run(code, done, (struct instruction_pattern){"\x48\x8b\xec", 3});

	if (is_reserved)
		return sets_rbp ? FRAME_BUILT : FRAME_RESERVED;
	if (sets_rbp || (done && code->at[-1] == PUSH_RBP && has_bytes(code, 0, "\x48")))
		return FRAME_BEGUN;
	return FRAME_NOT_BEGUN;
}

/* Whether `add rsp, n` ends `back` bytes before the address, and leaves just the frame record. */
static bool releases_frame(const struct code *code, size_t back, uint64_t frame_size)
{
	uint32_t size;

	if (has_bytes(code, back + 4, "\x48\x83\xc4"))
		size = code->at[-(ptrdiff_t)back - 1];
	else if (has_bytes(code, back + 7, "\x48\x81\xc4"))
		memcpy(&size, code->at - back - sizeof(size), sizeof(size));
	else
		return false;
	return size + FRAME_RECORD_SIZE == frame_size;
}

/* Whether the last `back` bytes are all instructions that follow a frame's removal. */
static bool is_epilogue_tail(const struct code *code, size_t back)
{
	while (back) {
		const struct instruction_pattern *next = epilogue_tail;

		while (next->start && !has_bytes(code, back, next->start))
			next++;
		if (!next->start || next->size > back)
			return false;
		back -= next->size;
	}
	return true;
}

static bool is_in_tail(const struct code *code)
{
	for (const struct instruction_pattern *next = epilogue_tail; next->start; next++)
		if (has_bytes(code, 0, next->start))
			return true;
	return false;
}

enum frame_state hotspot_epilogue_state(const struct code *code, uint64_t frame_size)
{
	if (code->at[0] == RET)
		return FRAME_ENDED;
	if (code->at[0] == POP_RBP && releases_frame(code, 0, frame_size))
		return FRAME_ENDING;
	for (size_t back = 0; back < MIN(code->before, EPILOGUE_TAIL_MAX); back++) {
		uint8_t last = code->at[-(ptrdiff_t)back - 1];

		if (((last == POP_RBP && releases_frame(code, back + 1, frame_size)) ||
		     (last == LEAVE && is_in_tail(code))) &&
		    is_epilogue_tail(code, back))
			return FRAME_ENDED;
	}
	return FRAME_BUILT;
}

/* test [register], eax */
bool hotspot_may_be_poll(const struct code *code)
{
	size_t prefix = has_bytes(code, 0, "\x41");

	return code->after > prefix + 1 && code->at[prefix] == 0x85 &&
	       (code->at[prefix + 1] & 0xb8) == 0;
}

bool hotspot_follows_call(const struct code *code, uint64_t *target)
{
	/* mov r10, target; call r10 */
	if (has_bytes(code, 13, "\x49\xba") && has_bytes(code, 3, "\x41\xff\xd2")) {
		memcpy(target, code->at - 11, sizeof(*target));
		return true;
	}
	return arch_follows_call(code, target);
}
