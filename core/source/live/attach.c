#include "core/source/live/attach.h"

#include <errno.h>

#include "core/base/clock.h"
#include "core/source/live/descriptors.h"

/* Scans of /proc, after which the tasks that are still unknown have fork records on their way. */
#define MOST_SCANS 4

/* A child inherits early in a fork and is announced at its end, up to this much later. */
#define LONGEST_FORK (50 * MILLISECOND)

/* A chain of forks that always outruns us is given up after this long. */
#define LONGEST_CHASE SECOND

/* Removes the task unless all went well. An error says why, unless it has merely exited. */
static struct error *adopt(struct streams *streams, struct roster_task *task)
{
	vec_each(stream, &streams->all) {
		int code = descriptors_open_on_task(streams, *stream, task, ANY_CPU);

		if (!code)
			continue;

		struct error *error =
			code == ESRCH ? NULL
				      : descriptors_explain(streams, *stream, (int)task->tid, code);

		if (is_refusal(code))
			map_put(&streams->scope->refused, task->pid, true);
		roster_remove(streams->tasks, task);
		return error;
	}
	return NULL;
}

void attach_found(struct streams *streams, task_list *found)
{
	size_t kept = 0;

	vec_each(task, found) {
		uint32_t tid = (*task)->tid;
		struct error *error = adopt(streams, *task);

		if (roster_find(streams->tasks, tid))
			found->items[kept++] = *task;
		if (error && is_refusal(error->code))
			error_destroy(error);
		else
			notice_error(streams->notices,
				     error_context(error, "a new process is left out"));
	}
	found->count = kept;
}

bool attach_again(struct streams *streams, struct roster_task *task, task_list *found)
{
	uint32_t pid = task->pid;

	vec_push(found, task);
	attach_found(streams, found);

	/* A later scan may find it running an ordinary program. */
	map_remove(&streams->scope->refused, pid);
	if (!found->count)
		return false;

	autovec task_list heirs = {0};

	scope_rescan(streams->scope, streams->tasks, &heirs);
	attach_found(streams, &heirs);
	vec_each(heir, &heirs)
		vec_push(found, *heir);
	return true;
}

/* Some tasks may refuse, if others do not. One refusal is kept, by choice a named task's. */
static struct error *adopt_first(struct streams *streams, const task_list *found,
				 struct error **refusal)
{
	vec_each(task, found) {
		bool named = scope_names(streams->scope, *task);
		struct error *error = adopt(streams, *task);

		if (error && !is_refusal(error->code))
			return error;
		*refusal = named ? error_first(error, *refusal) : error_first(*refusal, error);
	}
	return NULL;
}

/* `found` is the first scan. A task born before its parent was attached shows in a later one. */
static struct error *attach_until_settled(struct streams *streams, task_list *found)
{
	struct error *error = NULL, *refusal = NULL;

	for (int scan = 1; found->count && !error; scan++) {
		error = adopt_first(streams, found, &refusal);
		found->count = 0;
		if (scan < MOST_SCANS && streams->scope->kind != SCOPE_COMMAND)
			scope_scan(streams->scope, streams->tasks, found);
	}
	if (error || !streams->tasks->sampled)
		return error_first(error, refusal);
	if (refusal)
		notice(streams->notices, "%zu of the processes may not be sampled: %s",
		       streams->scope->refused.count, refusal->message);
	error_destroy(refusal);
	return NULL;
}

struct error *attach_to_scope(struct streams *streams)
{
	const struct scope *scope = streams->scope;
	autovec task_list found = {0};

	streams->machine_wide = scope->kind == SCOPE_MACHINE;
	if (scope->kind == SCOPE_COMMAND)
		vec_push(&found, roster_add(streams->tasks, scope->pids.items[0],
					    scope->pids.items[0], true));
	else if (!streams->machine_wide)
		scope_scan(streams->scope, streams->tasks, &found);
	if (found.count > 1 && streams->features.may_watch_machine &&
	    descriptors_wanted(streams) > descriptors_limit()) {
		notice(streams->notices,
		       "too few file descriptors for %zu threads (ulimit -n is %zu): sampling "
		       "every CPU, and keeping only the target's samples",
		       found.count, descriptors_limit());
		streams->machine_wide = true;
	}

	struct stream *tracker = stream_create(streams, RING_TASKS);

	stream_set_attr(streams, tracker, attr_of_tracker(&streams->features));
	tracker->enabled = scope->kind != SCOPE_COMMAND;
	if (streams->machine_wide) {
		TRY(streams_install(streams, tracker));
		scope_scan(streams->scope, streams->tasks, &found);
		return NULL;
	}
	vec_push(&streams->all, tracker);
	TRY(attach_until_settled(streams, &found));
	tracker->opened_at = clock_now();
	return NULL;
}

void attach_newborn(struct streams *streams, const struct roster_task *parent,
		    struct roster_task *child, uint64_t time)
{
	bool raced = parent->attached_at && time < parent->attached_at + LONGEST_FORK;

	child->attached_at = MAX(child->attached_at, parent->attached_at);
	vec_each(each, &streams->all) {
		struct stream *stream = *each;
		bool missed = raced && time < stream->opened_at + LONGEST_CHASE;
		int code = missed || (stream->part && stream->part->reach == REACH_EACH_TASK)
				   ? descriptors_open_on_task(streams, stream, child, ANY_CPU)
				   : 0;

		if (code && code != ESRCH)
			notice(streams->notices, "some new tasks may be missed: %s%s",
			       strerror(code), code == EMFILE ? "; raise ulimit -n" : "");
	}
}
