/* A snapshot's processes and threads as a sorted tree; each entry has the sums below it. */
#pragma once

#include "core/profile/query/snapshot.h"

enum process_layout {
	LAYOUT_LIST,
	LAYOUT_TREE,
	LAYOUT_BY_NAME,
	LAYOUT_BY_SERVICE, /* a container, or else a unit */
	LAYOUT_COUNT,
};

/* In the order that they are drawn. Each is also an order of the rows. */
enum process_column {
	PROCESS_WEIGHT,
	PROCESS_PID,
	PROCESS_USER,
	PROCESS_STATE,
	PROCESS_RESIDENT,
	PROCESS_COMMAND,
	PROCESS_FUNCTION,
	PROCESS_COLUMN_COUNT,
};

enum entry_kind {
	ENTRY_THREAD,
	ENTRY_PROCESS,
	ENTRY_GROUP,
};

/* What is not known is 0 or NULL. */
struct process_entry {
	enum entry_kind kind;
	uint64_t key; /* the same in every snapshot */
	uint32_t pid, tid;
	const char *name;
	const char *command; /* its command line without the program's folder, or else its name */
	const char *user;    /* a group's, if all its members have the same */
	const struct identity *identity;
	char state;	       /* a group's is the most active of its members' */
	uint64_t own_resident; /* the last that was read, if it has exited */
	uint32_t threads;      /* its own that have samples */
	bool selected;	       /* it passes the filters, or one below it does */
	bool is_shown;

	/* Of itself and all below it. If it is selected, only of those that are. */
	uint64_t weight[COLUMNS_MAX];
	uint64_t resident; /* without those that have exited */
	uint32_t processes;
	const struct function *hottest;
	uint64_t hottest_weight;

	uint32_t depth;
	struct process_entry *parent, *first_child, *next_sibling; /* children are those shown */
};

struct process_entries {
	struct process_entry *first; /* at the top level */
	uint32_t processes;	     /* that are shown */
	uint64_t weight;	     /* of all, in column 0 */
	uint32_t largest_id;
	bool has_states, has_users, has_several_users;
};

/* The entries are allocated in `arena`, and point into the snapshot. */
struct process_entries process_entries_of(const struct snapshot *snapshot,
					  enum process_layout layout, enum process_column order,
					  struct arena *arena);

/* A process that has exited shows its last size, which is in no sum. */
static inline uint64_t entry_size(const struct process_entry *entry)
{
	return entry->resident ?: entry->own_resident;
}
