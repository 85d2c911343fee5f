/*
 * Reads the state and the resident size of the target's processes, and keeps their sum. It works
 * in rounds, on ticks that come anyway. A round reads a limited number: those that have run, and
 * the others in rotation.
 */
#include "core/pipeline/stages/stage.h"
#include "core/source/live/live.h"
#include "core/source/system/proc_usage.h"
#include "core/source/system/procfs.h"

/* The time between rounds grows with the run's age, so that a short command is read too. */
#define SHORTEST_ROUND (20 * MILLISECOND)
#define LONGEST_ROUND (900 * MILLISECOND)

/* A process with no samples is read no more often than this. */
#define IDLE_INTERVAL (3 * SECOND)

/* A read takes about 25 microseconds. A third of a round's are kept for the rotation. */
#define READS_IN_ROUND 18
#define ACTIVE_READS 12

/* Active processes that are read less often than this get a notice. */
#define STALE_SIZE (10 * SECOND)

/* New processes may also use saved-up reads, or a burst of forks would look like slow growth. */
#define SAVED_READS_MAX 2048
#define READS_SAVED_IN_ROUND 4

/* Listing a cgroup's members may take this fraction of the time. */
#define CGROUP_COST_RATIO 4000

/* In a process's slot. */
struct process_size {
	struct proc_size size; /* its state is 0 until it has been read */
	uint64_t read_at;      /* on the records' clock; 0 if no read has been tried */
	bool is_renewed;       /* by an exec, since that read */
};

struct due_process {
	struct process *process;
	uint64_t read_at;
};

/* The processes that were read longest ago, those first. */
struct shortlist {
	struct due_process items[READS_IN_ROUND];
	size_t count, offered;
};

struct process_sizes {
	struct stage stage;
	struct live_scope scope;
	struct map members; /* of the scope's cgroup */
	uint64_t next_round, next_members;
	size_t saved_reads;
	bool has_ended, reported_stale;

	uint64_t sum, peak;	   /* `peak` is the most of any one process since `sent` */
	uint32_t count;		   /* of the processes in `sum` */
	struct usage_reading sent; /* the target's last */
};

static struct process_sizes *sizes_of(struct stage *stage)
{
	return container_of(stage, struct process_sizes, stage);
}

static struct stage *create(struct analysis *analysis)
{
	if (!analysis->live)
		return NULL;

	struct process_sizes *sizes = xnew(struct process_sizes);

	sizes->scope = live_scope(analysis->live);
	sizes->saved_reads = SIZE_MAX / 2; /* the first round reads them all */
	return &sizes->stage;
}

static bool is_in_target(const struct process_sizes *sizes, const struct process *process)
{
	return process->pid && !process->ended && !process->is_outsider &&
	       (!sizes->scope.cgroup || map_get(&sizes->members, process->pid));
}

static struct process_size *state_of(struct stage *stage, struct process *process)
{
	return stage_state(stage, &process->slots, struct process_size);
}

static void send_process(struct process_sizes *sizes, const struct process *process,
			 struct proc_size size)
{
	struct analysis *analysis = sizes->stage.analysis;
	struct usage_reading reading = {analysis->time, size.resident,
					size.peak,	process->lineage->identity.started,
					process->pid,	.state = size.state};

	memcpy(reading.name, process->name, COMM_SIZE);
	builder_add_usage(analysis->builder, &reading);
}

static void change_sum(struct process_sizes *sizes, uint64_t before, uint64_t now)
{
	sizes->sum += now - before;
	sizes->count += (now > 0) - (before > 0);
}

static void read_process(struct process_sizes *sizes, struct process *process)
{
	const struct analysis *analysis = sizes->stage.analysis;
	struct process_size *known = state_of(&sizes->stage, process);
	struct proc_size before = known->size, now;

	known->read_at = analysis->time_zero + analysis->time;

	/* One that is exiting has no size, and keeps its last. */
	if (!proc_read_size(process->pid, &now) || (before.resident && !now.resident))
		return;
	known->size = now;

	/* The kernel's peak says nothing new unless it rose, and may be from before the run. */
	if (known->is_renewed || (before.state && now.peak > before.peak))
		now.peak = MAX(now.peak, now.resident);
	else
		now.peak = now.resident;
	if (known->is_renewed || now.state != before.state || now.resident != before.resident ||
	    now.peak > now.resident)
		send_process(sizes, process, now);
	known->is_renewed = false;
	change_sum(sizes, before.resident, now.resident);
	sizes->peak = MAX(sizes->peak, now.peak);
}

static void shortlist_offer(struct shortlist *list, struct due_process candidate)
{
	size_t at = list->count;

	list->offered++;
	if (at == READS_IN_ROUND && candidate.read_at >= list->items[--at].read_at)
		return;
	list->count = at + 1;
	for (; at && list->items[at - 1].read_at > candidate.read_at; at--)
		list->items[at] = list->items[at - 1];
	list->items[at] = candidate;
}

static void read_shortlists(struct process_sizes *sizes, const struct shortlist *active,
			    const struct shortlist *idle)
{
	size_t of_idle = MIN(idle->count, READS_IN_ROUND - MIN(active->count, ACTIVE_READS));

	for (size_t i = 0; i < MIN(active->count, READS_IN_ROUND - of_idle); i++)
		read_process(sizes, active->items[i].process);
	for (size_t i = 0; i < of_idle; i++)
		read_process(sizes, idle->items[i].process);
}

static bool may_have_changed(const struct process *process, const struct process_size *known)
{
	return known->is_renewed || process->active_at >= known->read_at ||
	       known->size.state == 'R' || known->size.state == 'D';
}

static void report_if_stale(struct process_sizes *sizes, size_t active)
{
	uint64_t interval = active * LONGEST_ROUND / ACTIVE_READS;

	if (interval <= STALE_SIZE || sizes->reported_stale)
		return;
	sizes->reported_stale = true;
	notice_info(sizes->stage.analysis->notices, "sizes-read-seldom", interval);
}

static void read_processes(struct process_sizes *sizes, uint64_t idle_interval)
{
	struct analysis *analysis = sizes->stage.analysis;
	uint64_t now = analysis->time_zero + analysis->time;
	struct shortlist active = {0}, idle = {0};
	size_t overdue = 0;

	map_each(slot, &analysis->tasks.by_pid) {
		struct process *process = slot->pointer;

		if (!is_in_target(sizes, process))
			continue;

		const struct process_size *known = state_of(&sizes->stage, process);

		if (!known->read_at && sizes->saved_reads) {
			sizes->saved_reads--;
			read_process(sizes, process);
		} else if (may_have_changed(process, known)) {
			shortlist_offer(&active, (struct due_process){process, known->read_at});
			overdue += known->read_at && now > known->read_at + STALE_SIZE;
		} else if (now >= known->read_at + idle_interval) {
			shortlist_offer(&idle, (struct due_process){process, known->read_at});
		}
	}
	if (overdue > READS_IN_ROUND)
		report_if_stale(sizes, active.offered);
	read_shortlists(sizes, &active, &idle);
	sizes->saved_reads = MIN(sizes->saved_reads + READS_SAVED_IN_ROUND, SAVED_READS_MAX);
}

/* With no process left, the target keeps its last size. */
static void send_sum(struct process_sizes *sizes, char state)
{
	struct analysis *analysis = sizes->stage.analysis;
	struct usage_reading *sent = &sizes->sent;
	uint64_t sum = sizes->sum ?: sent->resident, peak = MAX(sum, sizes->peak);
	uint32_t count = sizes->count ?: sent->processes;

	sizes->peak = 0;
	if (!sizes->scope.has_size || !peak ||
	    (sum == sent->resident && peak == sum && count == sent->processes && !state))
		return;
	*sent = (struct usage_reading){analysis->time,	   sum,		  peak, .pid = USAGE_TARGET,
				       .processes = count, .state = state};
	builder_add_usage(analysis->builder, sent);
}

static void on_process_end(struct stage *stage, struct process *process, void *state)
{
	struct process_sizes *sizes = sizes_of(stage);
	autofree struct process_size *known = state;

	if (sizes->has_ended)
		return;

	struct process *next = map_get_pointer(&stage->analysis->tasks.by_pid, process->pid);
	uint64_t last = known->size.resident;

	if (next && next != process) {
		*state_of(stage, next) = *known; /* it has called exec */
		return;
	}
	change_sum(sizes, last, 0);
	send_process(sizes, process, (struct proc_size){STATE_EXITED, last, last});
}

static void list_members(struct process_sizes *sizes)
{
	struct analysis *analysis = sizes->stage.analysis;
	uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);

	map_free(&sizes->members);
	cgroup_add_members(sizes->scope.cgroup, &sizes->members);
	sizes->next_members =
		analysis->time + CGROUP_COST_RATIO * (clock_read(CLOCK_THREAD_CPUTIME_ID) - start);
	map_each(slot, &analysis->tasks.by_pid) {
		struct process *process = slot->pointer;
		void **state = stage_slot(&sizes->stage, &process->slots);

		if (*state && !is_in_target(sizes, process))
			on_process_end(&sizes->stage, process, take(*state));
	}
}

static void on_tick(struct stage *stage)
{
	struct process_sizes *sizes = sizes_of(stage);
	uint64_t time = stage->analysis->time;

	if (time < sizes->next_round)
		return;
	sizes->next_round = time + CLAMP(time / 4, SHORTEST_ROUND, LONGEST_ROUND);
	if (sizes->scope.cgroup && time >= sizes->next_members)
		list_members(sizes);
	read_processes(sizes, MIN(time / 4, IDLE_INTERVAL));
	send_sum(sizes, 0);
}

/* One that exits before any round is still known to have exited. */
static void on_fork(struct stage *stage, struct process *parent, struct process *child)
{
	(void)parent;
	if (is_in_target(sizes_of(stage), child))
		state_of(stage, child);
}

static void on_exec(struct stage *stage, struct task *task)
{
	if (is_in_target(sizes_of(stage), task->process))
		state_of(stage, task->process)->is_renewed = true;
}

static void after_last_record(struct stage *stage)
{
	struct process_sizes *sizes = sizes_of(stage);
	struct live_status status;

	live_get_status(stage->analysis->live, &status);
	read_processes(sizes, 0);
	sizes->peak = MAX(sizes->peak, status.command_peak);
	send_sum(sizes, status.targets_exited ? STATE_EXITED : 0);
	sizes->has_ended = true;
}

static void finish(struct stage *stage)
{
	map_free(&sizes_of(stage)->members);
}

const struct stage_type process_sizes_stage = {
	.create = create,
	.fork = on_fork,
	.exec = on_exec,
	.tick = on_tick,
	.process_end = on_process_end,
	.after_last_record = after_last_record,
	.finish = finish,
};
