#include "tui/views/processes/process_order.h"

size_t state_rank(char state)
{
	static const char order[] = "RDTtSIPZX";

	return (size_t)(strchrnul(order, state) - order);
}

static int compare_texts(const char *a, const char *b)
{
	return a && b ? strcasecmp(a, b) : COMPARE(!a, !b);
}

static const char *hottest_name(const struct process_entry *entry)
{
	return entry->hottest ? entry->hottest->name : NULL;
}

static int compare_by(const struct process_entry *a, const struct process_entry *b,
		      enum process_column column)
{
	switch (column) {
	case PROCESS_PID:
		return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid);
	case PROCESS_USER:
		return compare_texts(a->user, b->user);
	case PROCESS_STATE:
		return COMPARE(state_rank(a->state), state_rank(b->state));
	case PROCESS_RESIDENT:
		return COMPARE(entry_size(b), entry_size(a));
	case PROCESS_COMMAND:
		return compare_texts(a->command, b->command);
	case PROCESS_FUNCTION:
		return compare_texts(hottest_name(a), hottest_name(b));
	default:
		return COMPARE(b->weight[0], a->weight[0]);
	}
}

/* Among those with no samples, the largest come first. */
static int compare_entries(const void *left, const void *right, void *chosen)
{
	static const enum process_column ties[] = {PROCESS_WEIGHT, PROCESS_RESIDENT, PROCESS_PID,
						   PROCESS_COMMAND};
	const struct process_entry *a = *(struct process_entry *const *)left;
	const struct process_entry *b = *(struct process_entry *const *)right;
	int order = COMPARE(a->kind, b->kind) ?: compare_by(a, b, *(enum process_column *)chosen);

	for (size_t i = 0; !order && i < ARRAY_SIZE(ties); i++)
		order = compare_by(a, b, ties[i]);
	return order ?: COMPARE(a->key, b->key);
}

void sort_entries(struct process_entry **entries, size_t count, enum process_column order)
{
	if (count > 1)
		qsort_r(entries, count, sizeof(*entries), compare_entries, &order);
}
