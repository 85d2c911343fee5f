#include "symbols/code/code_extent.h"

#include "symbols/code/x86_flow.h"

#define CALLER_DISTANCE MIB
#define FUNCTION_ALIGNMENT 16
#define JUMPS_TRIED_MAX 256

#define X86_CALL_OPCODE 0xe8
#define ARM64_NOP 0xd503201f

struct code_step {
	uint64_t next;	 /* the address after it */
	uint64_t target; /* of a direct jump or branch, or 0 */
	bool continues, is_call, is_padding;
};

struct code_walk {
	const struct elf_file *file;
	struct code_bounds bounds;
	const uint8_t *bytes; /* from the start to the limit, as is `reached` */
	bool *reached;
	bool is_cautious;
	VEC(struct code_step) doubtful; /* jumps and returns from calls, which caution left out */
	const bool *reached_before;	/* while one of those is tried */
	bool leads_back;		/* to that code */
};

static uint64_t arm64_target(uint64_t address, uint32_t word, unsigned shift, unsigned bits)
{
	uint64_t sign = (uint64_t)1 << (bits - 1);

	return address + (((word >> shift & (2 * sign - 1)) ^ sign) - sign) * 4;
}

static bool is_arm64_call(uint32_t word)
{
	return (word & 0xfc000000) == 0x94000000;
}

static struct code_step decode_arm64(struct reader code, uint64_t address)
{
	uint32_t word = reader_u32(&code);
	struct code_step step = {.next = code.failed ? address : address + 4,
				 .continues = true,
				 .is_padding = word == ARM64_NOP || !word};

	if (is_arm64_call(word) || (word & 0xfefff000) == 0xd63f0000) /* bl, blr */
		step.is_call = true;
	else if ((word & 0xfc000000) == 0x14000000) /* b */
		step = (struct code_step){step.next, arm64_target(address, word, 0, 26)};
	else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
		step.target = arm64_target(address, word, 5, 19);
	else if ((word & 0x7e000000) == 0x36000000) /* tbz */
		step.target = arm64_target(address, word, 5, 14);
	else if (word >> 25 == 0x6b || word >> 21 == 0x6a1 || !(word >> 16)) /* br, ret, brk, udf */
		step.continues = false;
	return step;
}

static bool is_x86_padding(struct reader code)
{
	uint8_t opcode = reader_u8(&code);

	while (opcode == 0x66 || opcode == 0x2e)
		opcode = reader_u8(&code);
	return opcode == 0x90 || opcode == 0xcc || (opcode == 0x0f && reader_u8(&code) == 0x1f);
}

static struct code_step decode_x86(struct reader code, uint64_t address)
{
	struct x86_instruction found = x86_decode(code.data, code.size, address);

	return (struct code_step){
		.next = address + found.size,
		.target = found.flow == X86_CALL ? 0 : found.target,
		.continues = found.flow == X86_NEXT || found.flow == X86_BRANCH ||
			     found.flow == X86_CALL,
		.is_call = found.flow == X86_CALL,
		.is_padding = is_x86_padding(reader_over(code.data, found.size)),
	};
}

static bool is_inside(const struct code_walk *walk, uint64_t address)
{
	return address >= walk->bounds.start && address < walk->bounds.limit;
}

static bool is_reached(const struct code_walk *walk, uint64_t address)
{
	return is_inside(walk, address) && walk->reached[address - walk->bounds.start];
}

/* `next` is the address itself if there is no valid instruction. */
static struct code_step decode(const struct code_walk *walk, uint64_t address)
{
	if (!is_inside(walk, address))
		return (struct code_step){address};

	struct reader code = reader_over(walk->bytes + (address - walk->bounds.start),
					 walk->bounds.limit - address);

	if (walk->file->machine == EM_AARCH64)
		return decode_arm64(code, address);
	return walk->file->machine == EM_X86_64 ? decode_x86(code, address)
						: (struct code_step){address};
}

static uint64_t skip_padding(const struct code_walk *walk, uint64_t address)
{
	for (struct code_step step; !is_reached(walk, address) &&
				    (step = decode(walk, address)).is_padding &&
				    step.next > address;)
		address = step.next;
	return address;
}

/* A call may never return. What follows it is then the next function, which is usually aligned. */
static bool may_end_function(const struct code_walk *walk, const struct code_step *step)
{
	return step->is_call && skip_padding(walk, step->next) % FUNCTION_ALIGNMENT == 0;
}

static void explore(struct code_walk *walk, uint64_t first)
{
	autovec VEC(uint64_t) pending = {0};

	vec_push(&pending, first);
	while (pending.count) {
		uint64_t address = pending.items[--pending.count];
		struct code_step step = decode(walk, address);

		walk->leads_back |= walk->reached_before && is_reached(walk, address) &&
				    address != walk->bounds.start &&
				    walk->reached_before[address - walk->bounds.start];
		if (step.next == address || is_reached(walk, address) ||
		    (address != walk->bounds.start && map_get(walk->bounds.called, address)))
			continue;
		memset(walk->reached + (address - walk->bounds.start), true, step.next - address);
		if (walk->is_cautious && !step.continues && step.target >= step.next)
			vec_push(&walk->doubtful, step);
		else if (step.target)
			vec_push(&pending, step.target);
		if (walk->is_cautious && may_end_function(walk, &step))
			vec_push(&walk->doubtful, (struct code_step){step.next, step.next});
		else if (step.continues)
			vec_push(&pending, step.next);
	}
}

/*
 * Keeps the code at the target only if it leads back: into what is reached, or to just after the
 * jump, as does a loop that is entered at its test.
 */
static void try_doubtful(struct code_walk *walk, struct code_step jump)
{
	size_t size = walk->bounds.limit - walk->bounds.start, count = walk->doubtful.count;
	uint64_t skipped = skip_padding(walk, jump.next);
	bool skips_code = skipped < jump.target && !is_reached(walk, skipped);
	autofree bool *before = xmemdup(walk->reached, size);

	walk->reached_before = before;
	walk->leads_back = false;
	explore(walk, jump.target);
	walk->reached_before = NULL;
	if (walk->leads_back || (skips_code && is_reached(walk, skipped)))
		return;
	memcpy(walk->reached, before, size);
	walk->doubtful.count = count;
}

static struct code_walk walk_from_start(const struct elf_file *file,
					const struct code_bounds *bounds, bool is_cautious)
{
	struct reader code = elf_bytes_at(file, bounds->start);
	size_t size = MIN(MIN(code.size, CODE_EXTENT_MAX), bounds->limit - bounds->start);
	struct code_walk walk = {file, *bounds, code.data, xcalloc(size, sizeof(bool)),
				 is_cautious};

	walk.bounds.limit = bounds->start + size;
	explore(&walk, bounds->start);
	return walk;
}

static void walk_free(struct code_walk *walk)
{
	free(walk->reached);
	vec_free(&walk->doubtful);
}

uint64_t code_reach(const struct elf_file *file, const struct code_bounds *bounds)
{
	cleanup(walk_free) struct code_walk walk = walk_from_start(file, bounds, false);
	uint64_t end = walk.bounds.limit;

	while (end > bounds->start && !is_reached(&walk, end - 1))
		end--;
	return end;
}

uint64_t code_certain_end(const struct elf_file *file, const struct code_bounds *bounds)
{
	cleanup(walk_free) struct code_walk walk = walk_from_start(file, bounds, true);
	uint64_t end = bounds->start;

	for (size_t i = 0; i < MIN(walk.doubtful.count, JUMPS_TRIED_MAX); i++)
		try_doubtful(&walk, walk.doubtful.items[i]);
	for (uint64_t at = end; is_reached(&walk, at); at = skip_padding(&walk, end))
		end = at + 1;
	return end;
}

void code_find_called(const struct elf_file *file, uint64_t address, struct map *called)
{
	const struct elf_segment *segment = elf_segment_at(file, address);

	if (!segment)
		return;

	bool is_arm64 = file->machine == EM_AARCH64;
	uint64_t first = address - MIN(address - segment->address, CALLER_DISTANCE);
	struct reader code = elf_bytes_at(file, first);

	code.size = MIN(code.size, 2 * CALLER_DISTANCE);
	while (reader_left(&code)) {
		uint64_t at = first + code.position, target = 0;

		if (is_arm64) {
			uint32_t word = reader_u32(&code);

			target = is_arm64_call(word) ? arm64_target(at, word, 0, 26) : 0;
		} else if (reader_u8(&code) == X86_CALL_OPCODE) {
			struct reader operand = code;
			int32_t distance = (int32_t)reader_u32(&operand);

			target = distance ? first + operand.position + (uint64_t)distance : 0;
		}
		if (target && target - address + CODE_EXTENT_MAX < 2 * CODE_EXTENT_MAX)
			map_put(called, target, true);
	}
}
