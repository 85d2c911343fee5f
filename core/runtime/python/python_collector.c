/*
 * Every collection, automatic or not, runs in one function. Where that has no symbol, two facts
 * identify it: PyGC_Collect calls it, and it prints a message for gc.DEBUG_STATS.
 */
#include "core/runtime/python/python_collector.h"

#include "symbols/code/text_use.h"
#include "symbols/lookup.h"

#define DEBUG_MESSAGE "gc: collecting generation %d"

/* Until 3.12 a function that runs gc.callbacks is in between, and the compiler may split one. */
#define CALL_DEPTH_MAX 3
#define FUNCTIONS_MAX 64
#define FUNCTION_SIZE_MAX (64 * KIB)
#define SHORT_JUMP_MAX 129

/* In 3.8 and 3.9 it is "collect", which a program that embeds Python may define too. */
static const char *const collector_names[] = {"gc_collect_main", "_PyGC_Collect"};

struct functions {
	size_t count;
	struct extent items[FUNCTIONS_MAX];
};

static bool contains(struct extent function, uint64_t address)
{
	return address >= function.start && address < function.end;
}

static size_t scanned_size(struct extent function)
{
	return MIN(function.end - function.start, FUNCTION_SIZE_MAX);
}

static void add_function(struct functions *list, struct extent function)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].start == function.start)
			return;
	if (list->count < FUNCTIONS_MAX)
		list->items[list->count++] = function;
}

/* Most bytes that only resemble a call or a jump do not lead to the start of a function. */
static void add_function_at(struct dso *dso, uint64_t start, struct functions *list)
{
	struct extent function;

	if (start && function_around(dso, start, &function) && function.start == start)
		add_function(list, function);
}

/* Bytes that resemble a short jump would lead into the neighbouring functions. */
static bool next_long_jump(const struct code *code, size_t size, size_t *at, struct jump *jump)
{
	while (arch_next_jump(code, size, at, jump))
		if (MAX(jump->target, jump->address) - MIN(jump->target, jump->address) >
		    SHORT_JUMP_MAX)
			return true;
	return false;
}

static bool jumps_into_middle(struct dso *dso, struct extent from, struct extent to)
{
	struct code code = code_at_address(dso, from.start);
	struct jump jump;

	for (size_t at = 0; next_long_jump(&code, scanned_size(from), &at, &jump);)
		if (jump.target != to.start && contains(to, jump.target))
			return true;
	return false;
}

/*
 * The compiler moves unlikely code to a cold part, which has an unwind entry of its own. Unlike the
 * target of a tail call, it jumps back. A stack has a frame in only one of the parts.
 */
static void add_with_cold_part(struct dso *dso, struct extent function, struct functions *parts)
{
	struct code code = code_at_address(dso, function.start);
	struct functions targets = {0};
	struct extent other;
	struct jump jump;

	for (size_t at = 0; next_long_jump(&code, scanned_size(function), &at, &jump);)
		if (!contains(function, jump.target) && function_around(dso, jump.target, &other))
			add_function(&targets, other);
	add_function(parts, function);
	for (size_t i = 0; i < targets.count; i++)
		if (jumps_into_middle(dso, targets.items[i], function))
			add_function(parts, targets.items[i]);
}

/* Includes tail calls, and the cold part. */
static void add_callees(struct dso *dso, struct extent function, struct functions *callees)
{
	struct code code = code_at_address(dso, function.start);
	size_t size = MIN(scanned_size(function), code.after);
	struct jump jump;
	uint64_t target;

	for (size_t at = 1; at <= size; at++) {
		struct code after = {code.at + at, at, code.after - at, code.address + at};

		if (arch_follows_call(&after, &target))
			add_function_at(dso, target, callees);
	}
	for (size_t at = 0; arch_next_jump(&code, size, &at, &jump);)
		add_function_at(dso, jump.target, callees);
}

static bool prints_message(struct dso *dso, const struct functions *parts)
{
	for (const struct extent *part = parts->items; part < parts->items + parts->count; part++)
		if (code_uses_text(dso, part->start, part->start + scanned_size(*part),
				   DEBUG_MESSAGE))
			return true;
	return false;
}

static void find_by_symbol(struct dso *dso, struct functions *parts)
{
	for (size_t i = 0; i < ARRAY_SIZE(collector_names) && !parts->count; i++) {
		autovec symbol_list symbols = {0};

		dso_find_symbols(dso, collector_names[i], &symbols);
		vec_each(symbol, &symbols) {
			struct extent function = {symbol->address, symbol->address + symbol->size};

			if (symbol->kind == SYMBOL_FUNCTION && function.end > function.start)
				add_with_cold_part(dso, function, parts);
		}
	}
}

/* Searches breadth first, so that the limit on functions cuts off only the most distant ones. */
static void find_by_calls(struct dso *dso, struct functions *parts)
{
	struct functions reached = {0};
	struct found_symbol exported;
	size_t next = 0;

	if (dso_find_symbol(dso, "PyGC_Collect", &exported))
		add_function_at(dso, exported.address, &reached);
	for (unsigned depth = 0; depth <= CALL_DEPTH_MAX; depth++) {
		for (size_t end = reached.count; next < end; next++) {
			struct functions candidate = {0};

			add_with_cold_part(dso, reached.items[next], &candidate);
			if (prints_message(dso, &candidate)) {
				for (size_t i = 0; i < candidate.count; i++)
					add_function(parts, candidate.items[i]);
				return;
			}
			add_callees(dso, reached.items[next], &reached);
		}
	}
}

size_t python_find_collector(struct dso *dso, struct extent *found, size_t room)
{
	struct functions parts = {0};

	find_by_symbol(dso, &parts);
	find_by_calls(dso, &parts);
	for (size_t i = 0; i < MIN(parts.count, room); i++)
		found[i] = parts.items[i];
	return MIN(parts.count, room);
}
