#include "tui/views/processes/process_entries.h"

#include "core/profile/query/processes/thread_weights.h"
#include "tui/views/processes/process_order.h"
#include "tui/widgets/process_rows.h"

/* A process with more ancestors than this starts a tree of its own. */
#define DEPTH_MAX 100

struct entries_build {
	const struct snapshot *snapshot;
	struct arena *arena;
	VEC(struct process_entry *) entries;
	struct process_entry **threads; /* by position in the snapshot */
	struct map by_key, by_identity, seen_tids;
};

static void build_free(struct entries_build *build)
{
	vec_free(&build->entries);
	map_free(&build->by_key);
	map_free(&build->by_identity);
	map_free(&build->seen_tids);
}

static struct process_entry *add_entry(struct entries_build *build, struct process_entry entry)
{
	entry.command = entry.name;
	vec_push(&build->entries, arena_copy(build->arena, &entry, sizeof(entry)));
	return vec_last(&build->entries);
}

static const char *without_folder(const char *cmdline)
{
	const char *slash = memrchr(cmdline, '/', strcspn(cmdline, " "));

	return slash && strchr("/.", *cmdline) ? slash + 1 : cmdline;
}

/*
 * A kernel thread is in brackets, as in ps. A process that has renamed itself shows both, unless it
 * has a title, which needs the room.
 */
static const char *command_of(const char *name, const char *cmdline, struct arena *arena)
{
	if (!cmdline || strstr(cmdline, name) || is_title(cmdline))
		return cmdline ? without_folder(cmdline) : name;

	autofree char *text = *cmdline ? xasprintf("%s (%s)", without_folder(cmdline), name)
				       : xasprintf("[%s]", name);

	return arena_strdup(arena, text);
}

static void set_identity(struct entries_build *build, struct process_entry *process,
			 const struct identity *identity)
{
	if (!identity || process->identity)
		return;
	process->identity = identity;
	process->user = identity->user;
	process->name = identity->name ?: process->name;
	process->command = command_of(process->name, identity->cmdline, build->arena);
	map_put_pointer(&build->by_identity, (uintptr_t)identity, process);
}

/* A reused pid has an entry for each identity. Folded text has only names. */
static struct process_entry *process_of(struct entries_build *build, uint32_t pid, const char *name,
					const struct identity *identity)
{
	uint64_t key = pid ? hash_word(pid) : hash_text(0, name);
	struct process_entry *process = map_get_pointer(&build->by_key, key);

	if (process && identity && process->identity && process->identity != identity) {
		key = identity_key(identity);
		process = map_get_pointer(&build->by_key, key);
	}
	if (!process) {
		process = add_entry(
			build, (struct process_entry){ENTRY_PROCESS, key | 1, pid, .name = name});
		map_put_pointer(&build->by_key, key, process);
	}
	set_identity(build, process, identity);
	return process;
}

static void add_process(struct entries_build *build, const struct process_status *status)
{
	struct process_entry *process =
		process_of(build, status->pid, status->name, status->identity);

	process->state = status->state;
	process->own_resident = status->resident;
	process->selected = status->selected;
	process->is_shown =
		status->state != STATE_EXITED && (status->selected || !build->snapshot->query.comm);
}

static struct process_entry *add_thread(struct entries_build *build, const struct thread_row *row)
{
	struct process_entry *process =
		process_of(build, row->pid, process_name(row), row->identity);
	uint64_t key = hash_combine(process->key, row->tid);

	/* A thread has a row for each name that it has had. */
	process->threads += !row->tid || !map_get(&build->seen_tids, key);
	map_put(&build->seen_tids, key, true);
	return add_entry(build, (struct process_entry){
					ENTRY_THREAD, thread_key(row), row->pid, row->tid,
					.name = thread_name(row), .selected = row->selected,
					.is_shown = row->selected || !build->snapshot->query.comm,
					.parent = process});
}

/* Parents come first among the identities. One that is not of the target has no entry. */
static void link_to_parents(struct entries_build *build)
{
	cleanup(map_free) struct map nearest = {0};

	vec_each(identity, &build->snapshot->identities) {
		struct process_entry *above =
			map_get_pointer(&nearest, (uintptr_t)(*identity)->parent);
		struct process_entry *process =
			map_get_pointer(&build->by_identity, (uintptr_t)*identity);

		if (process && above && above->depth < DEPTH_MAX) {
			process->parent = above;
			process->depth = above->depth + 1;
		}
		if (process || above)
			map_put_pointer(&nearest, (uintptr_t)*identity, process ?: above);
	}
}

static const char *group_name_of(const struct process_entry *process, enum process_layout layout)
{
	if (layout == LAYOUT_BY_NAME)
		return process->name;
	if (!process->identity || !process->identity->cgroup)
		return "(not known)";
	return identity_service(process->identity) ?: "(no container or unit)";
}

static void link_to_groups(struct entries_build *build, enum process_layout layout)
{
	for (size_t i = 0, count = build->entries.count; i < count; i++) {
		struct process_entry *process = build->entries.items[i];

		if (process->kind != ENTRY_PROCESS)
			continue;

		const char *name = group_name_of(process, layout);
		uint64_t key = hash_text(layout, name) | 1;

		process->parent =
			map_get_pointer(&build->by_key, key)
				?: add_entry(build, (struct process_entry){ENTRY_GROUP, key,
									   .name = name});
		map_put_pointer(&build->by_key, key, process->parent);
	}
}

static void mark_ancestors(struct entries_build *build)
{
	vec_each(entry, &build->entries) {
		for (struct process_entry *at = (*entry)->parent; (*entry)->is_shown && at;
		     at = at->parent) {
			at->is_shown = true;
			at->selected |= (*entry)->selected;
		}
	}
}

/* Loops over the entry and those above it whose sums include it. */
#define each_sum(sum, entry)                                                                       \
	for (struct process_entry * (sum) = (entry);                                               \
	     (sum) && (sum)->selected == (entry)->selected; (sum) = (sum)->parent)

static void add_to_group(struct process_entry *group, const struct process_entry *process)
{
	group->user =
		!group->processes || same_text(group->user, process->user) ? process->user : NULL;
	if (state_rank(process->state) < state_rank(group->state))
		group->state = process->state;
}

static void sum_process(struct process_entry *process)
{
	each_sum(sum, process) {
		if (sum->kind == ENTRY_GROUP)
			add_to_group(sum, process);
		sum->processes++;
		sum->resident += process->state == STATE_EXITED ? 0 : process->own_resident;
	}
}

static void sum_thread(struct entries_build *build, size_t position)
{
	const uint64_t *weight = build->snapshot->threads.items[position].weight;

	each_sum(sum, build->threads[position])
		for (uint32_t column = 0; column < build->snapshot->weight_count; column++)
			sum->weight[column] = add_saturating(sum->weight[column], weight[column]);
}

static void add_to_function(struct map *sums, struct process_entry *entry,
			    const struct function *function, uint64_t weight)
{
	uint64_t key = hash_combine(hash_word((uintptr_t)entry), function->id);
	uint64_t sum = map_get(sums, key) + weight;

	map_put(sums, key, sum);
	if (sum > entry->hottest_weight ||
	    (sum == entry->hottest_weight && function->id < entry->hottest->id)) {
		entry->hottest = function;
		entry->hottest_weight = sum;
	}
}

static void find_hottest_functions(struct entries_build *build)
{
	cleanup(map_free) struct map sums = {0};

	if (!build->snapshot->thread_weights)
		return;
	for (uint32_t node = ROOT_NODE + 1; node < build->snapshot->nodes.count; node++) {
		const struct function *function = node_function(build->snapshot, node);

		if (function->is_root)
			continue;
		each_thread_weight(part, build->snapshot, node)
			each_sum(sum, build->threads[part.thread])
				add_to_function(&sums, sum, function, part.weight);
	}
}

static void count_process(struct process_entries *all, const struct process_entry *process,
			  const char **user)
{
	all->processes++;
	all->has_states |= process->state != 0;
	all->has_users |= process->user != NULL;
	all->has_several_users |= *user && process->user && !same_text(*user, process->user);
	*user = process->user ?: *user;
}

static struct process_entries link_children(struct entries_build *build, enum process_column order)
{
	struct process_entries all = {.weight = threads_weight(build->snapshot)};
	const char *user = NULL;

	sort_entries(build->entries.items, build->entries.count, order);
	for (size_t i = build->entries.count; i-- > 0;) {
		struct process_entry *entry = build->entries.items[i];
		struct process_entry **first =
			entry->parent ? &entry->parent->first_child : &all.first;

		if (!entry->is_shown)
			continue;
		entry->next_sibling = *first;
		*first = entry;
		all.largest_id = MAX(all.largest_id, MAX(entry->pid, entry->tid));
		if (entry->kind == ENTRY_PROCESS)
			count_process(&all, entry, &user);
	}
	return all;
}

struct process_entries process_entries_of(const struct snapshot *snapshot,
					  enum process_layout layout, enum process_column order,
					  struct arena *arena)
{
	cleanup(build_free) struct entries_build build = {
		snapshot, arena,
		.threads = arena_alloc(arena, snapshot->threads.count * sizeof(*build.threads))};

	vec_each(status, &snapshot->processes)
		add_process(&build, status);
	for (size_t i = 0; i < snapshot->threads.count; i++)
		build.threads[i] = add_thread(&build, &snapshot->threads.items[i]);
	if (layout == LAYOUT_TREE)
		link_to_parents(&build);
	else if (layout != LAYOUT_LIST)
		link_to_groups(&build, layout);
	mark_ancestors(&build);
	vec_each(entry, &build.entries)
		if ((*entry)->kind == ENTRY_PROCESS && (*entry)->is_shown)
			sum_process(*entry);
	for (size_t i = 0; i < snapshot->threads.count; i++)
		sum_thread(&build, i);
	find_hottest_functions(&build);
	return link_children(&build, order);
}
