#include "core/pipeline/sum/sum_tasks.h"

/* Ids for when no multiple of the step is left. No task of Linux has one. */
#define FIRST_SPARE (RENUMBERING_STEP / 2)

struct summed_task {
	uint32_t shown_id;
	uint64_t name;		 /* a hash of all that names it; 0 if nothing does */
	const struct part *part; /* the latest file that has it */

	/* Of the latest process with this id: before that file, and up to now. */
	uint64_t started_before, started;
};

void sum_tasks_free(struct sum_tasks *tasks)
{
	map_free(&tasks->by_run_and_id);
	map_free(&tasks->by_shown_id);
	map_free(&tasks->identity_ids);
	arena_free(&tasks->arena);
}

void sum_tasks_begin(struct sum_tasks *tasks, const struct part *part, bool has_time)
{
	tasks->part = part;
	tasks->has_time = has_time;
	map_free(&tasks->identity_ids);
}

/* Recordings of one server, made one after the other, should show it as one process. */
static bool may_share(const struct sum_tasks *tasks, const struct summed_task *owner, uint64_t name)
{
	const struct part *last = owner->part, *part = tasks->part;

	return name && name == owner->name && last->run != part->run &&
	       (!tasks->has_time || last->offset + last->facts.duration <= part->offset);
}

static uint32_t choose_id(struct sum_tasks *tasks, uint32_t id, uint64_t name)
{
	for (uint64_t shown = id; shown <= MAX(id, INT32_MAX); shown += RENUMBERING_STEP) {
		const struct summed_task *owner = map_get_pointer(&tasks->by_shown_id, shown);

		if (!owner || may_share(tasks, owner, name))
			return (uint32_t)shown;
	}
	do
		tasks->last_spare = MAX(tasks->last_spare + 1, FIRST_SPARE);
	while (map_get(&tasks->by_shown_id, tasks->last_spare));
	return tasks->last_spare;
}

static struct summed_task *add_task(struct sum_tasks *tasks, uint32_t id, uint64_t name)
{
	struct summed_task *task = arena_alloc(&tasks->arena, sizeof(*task));

	task->shown_id = choose_id(tasks, id, name);
	map_put_pointer(&tasks->by_run_and_id, pair_key(tasks->part->run, id), task);
	map_put_pointer(&tasks->by_shown_id, task->shown_id, task);
	if (task->shown_id != id && name && !tasks->has_renumbered) {
		tasks->has_renumbered = true;
		notice_info(tasks->notices, "sum-renumbered", id, tasks->part->name,
			    task->shown_id);
	}
	return task;
}

static struct summed_task *find_task(struct sum_tasks *tasks, uint32_t id, uint64_t name)
{
	struct summed_task *task =
		map_get_pointer(&tasks->by_run_and_id, pair_key(tasks->part->run, id))
			?: add_task(tasks, id, name);

	if (task->part != tasks->part)
		task->started_before = task->started;
	task->part = tasks->part;
	task->name = task->name ?: name;
	return task;
}

/* In a rotated file, a process that was forked during an earlier one has a start of 0. */
static void convert_process(struct sum_tasks *tasks, uint64_t name, uint32_t *pid,
			    uint64_t *started)
{
	if (!*pid)
		return;

	struct summed_task *task = find_task(tasks, *pid, name);

	*pid = task->shown_id;
	*started = *started ? part_time(tasks->part, *started) : task->started_before;
	task->started = MAX(task->started, *started);
}

static void convert_identities(struct sum_tasks *tasks, struct batch *batch)
{
	/* Parents come second, so that each is first seen with its name. */
	vec_each(identity, &batch->identities)
		convert_process(tasks, hash_text(hash_text(0, identity->name), identity->cmdline),
				&identity->pid, &identity->started);
	vec_each(identity, &batch->identities) {
		identity_id old = identity->id;

		convert_process(tasks, 0, &identity->parent_pid, &identity->parent_started);
		if (identity->ended)
			identity->ended = part_time(tasks->part, identity->ended);
		identity->id = identity_hash(identity);
		map_put(&tasks->identity_ids, old, identity->id);
	}
	vec_each(id, &batch->latest)
		*id = map_get(&tasks->identity_ids, *id);
}

static void convert_labels(struct sum_tasks *tasks, struct labels *labels)
{
	uint64_t process_name = hash_text(0, labels->process ?: labels->comm);

	labels->identity_id = map_get(&tasks->identity_ids, labels->identity_id);
	if (labels->pid)
		labels->pid = find_task(tasks, labels->pid, process_name)->shown_id;
	if (labels->tid)
		labels->tid = find_task(tasks, labels->tid, hash_text(labels->pid, labels->comm))
				      ->shown_id;
}

void sum_tasks_convert(struct sum_tasks *tasks, struct batch *batch)
{
	convert_identities(tasks, batch);
	vec_each(labels, &batch->labels)
		convert_labels(tasks, labels);
	vec_each(reading, &batch->usage)
		if (reading->pid != USAGE_MACHINE)
			convert_process(tasks, hash_text(0, reading->name), &reading->pid,
					&reading->started);
}
