#include "core/source/event/generic.h"

#include <strings.h>

#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id

static const struct named_event {
	const char *name, *alias;
	uint32_t type;
	uint64_t config;
	const char *description;
} named_events[] = {
	{"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "a timer on each CPU"},
	{"task-clock", NULL, SOFTWARE(TASK_CLOCK), "a timer on each task"},
	{"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "first touches of memory, and paging"},
	{"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "page faults that need no I/O"},
	{"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "page faults that wait for I/O"},
	{"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "a thread leaves the CPU"},
	{"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "a thread moves to another CPU"},
	{"cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "a switch to another cgroup's task"},
	{"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "unaligned accesses that trap"},
	{"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "instructions that are emulated"},
	{"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "processor cycles"},
	{"instructions", NULL, HARDWARE(INSTRUCTIONS), "instructions retired"},
	{"cache-references", NULL, HARDWARE(CACHE_REFERENCES), "accesses to the last-level cache"},
	{"cache-misses", NULL, HARDWARE(CACHE_MISSES), "misses in the last-level cache"},
	{"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "branches retired"},
	{"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "mispredicted branches"},
	{"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "bus cycles"},
	{"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "cycles at the nominal frequency"},
	{"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	 "cycles with nothing to issue"},
	{"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	 "cycles with nothing to retire"},
};

/* A cache event is "CACHE-OPERATION-RESULT". Each table is in the kernel's order. */
#define SPELLINGS 4
typedef const char *const spellings[SPELLINGS];

static spellings caches[] = {
	{"L1-dcache", "l1-d", "l1d", "L1-data"},
	{"L1-icache", "l1-i", "l1i", "L1-instruction"},
	{"LLC", "L2"},
	{"dTLB", "d-tlb", "Data-TLB"},
	{"iTLB", "i-tlb", "Instruction-TLB"},
	{"branch", "bpu", "btb", "bpc"},
	{"node"},
};
static spellings operations[] = {
	{"load", "loads", "read"},
	{"store", "stores", "write"},
	{"prefetch", "prefetches"},
};
static spellings results[] = {
	{"refs", "access", "ops", "reference"},
	{"misses", "miss"},
};

static bool cache_has_operation(int cache, int operation)
{
	if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
		return operation == PERF_COUNT_HW_CACHE_OP_READ;
	return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

/* Consumes a word of the table and its dash, and returns its row; or returns `absent`. */
static int take_word(const char **text, spellings *table, size_t rows, int absent)
{
	for (size_t row = 0; row < rows; row++) {
		for (size_t i = 0; i < SPELLINGS && table[row][i]; i++) {
			size_t length = strlen(table[row][i]);

			if (strncasecmp(*text, table[row][i], length) != 0)
				continue;

			const char *rest = *text + length;

			if (!*rest || (*rest == '-' && rest[1])) {
				*text = rest + (*rest == '-');
				return row;
			}
		}
	}
	return absent;
}

static bool find_cache_event(const char *name, struct perf_event_attr *attr)
{
	int cache = take_word(&name, caches, ARRAY_SIZE(caches), -1);
	int operation = take_word(&name, operations, ARRAY_SIZE(operations), 0);
	int result = take_word(&name, results, ARRAY_SIZE(results), 0);

	if (cache < 0 || *name || !cache_has_operation(cache, operation))
		return false;
	attr->type = PERF_TYPE_HW_CACHE;
	attr->config = cache | operation << 8 | result << 16;
	return true;
}

static bool find_raw_event(const char *name, struct perf_event_attr *attr)
{
	if (name[0] != 'r')
		return false;

	const char *digits = name + (starts_with(name, "r0x") ? 3 : 1);
	size_t count = strspn(digits, "0123456789abcdefABCDEF");

	if (!count || count > 16 || digits[count])
		return false;
	attr->type = PERF_TYPE_RAW;
	attr->config = strtoull(digits, NULL, 16);
	return true;
}

bool generic_event_find(const char *name, struct perf_event_attr *attr)
{
	for (size_t i = 0; i < ARRAY_SIZE(named_events); i++) {
		const struct named_event *event = &named_events[i];

		if (same_text(name, event->name) || same_text(name, event->alias)) {
			attr->type = event->type;
			attr->config = event->config;
			return true;
		}
	}
	return find_cache_event(name, attr) || find_raw_event(name, attr);
}

static void each_cache_event(event_name_visitor *visit, void *context)
{
	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		for (size_t operation = 0; operation < ARRAY_SIZE(operations); operation++) {
			const char *const *words = operations[operation];
			autofree char *accesses = xasprintf("%s-%s", caches[cache][0], words[1]);
			autofree char *misses =
				xasprintf("%s-%s-misses", caches[cache][0], words[0]);

			if (!cache_has_operation(cache, operation))
				continue;
			visit(context, accesses, NULL);
			visit(context, misses, NULL);
		}
	}
}

void generic_event_each(uint32_t type, event_name_visitor *visit, void *context)
{
	if (type == PERF_TYPE_HW_CACHE)
		each_cache_event(visit, context);
	for (size_t i = 0; i < ARRAY_SIZE(named_events); i++)
		if (named_events[i].type == type)
			visit(context, named_events[i].name, named_events[i].description);
}
