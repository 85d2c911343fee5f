/*
 * The rss event: memory that became resident during the run and still is, by the stack that first
 * touched it. This passes each process's faults and scans to its resident_set, in order of time.
 */
#include "core/base/privilege.h"
#include "core/model/sampling.h"
#include "core/pipeline/memory/resident_set.h"
#include "core/pipeline/memory/scanner.h"
#include "core/pipeline/stages/gauge.h"
#include "core/source/event/event.h"
#include "core/source/live/live.h"

/* Less than this with no fault is usual: the kernel fills some pages at exec. */
#define REPORTED_WITHOUT_FAULT MIB
#define REPORTED_INTERVAL (3 * SECOND)

struct rss_process {
	struct resident_set set;
	struct process *process;
	struct watch *watch;
	uint64_t created_at, checked_at; /* on the records' clock */
	uint32_t parent_pid;		 /* 0 unless it was forked during the run */
	page_ranges touched;		 /* since the last tick, for scanner_add_touched */
	int scan_error; /* the errno of its last scan, unless that came after its exit */
	bool reported_error;
};

struct rss {
	struct stage stage;
	struct rss_context context;
	struct scanner *scanner;
	uint32_t event;
	uint64_t unchecked_time; /* the longest before an exit, since the last fork or exec */
	bool has_started, has_ended, has_no_scanner;
	bool skips_faults; /* by the user's choice, so memory without one is not the target's */
	bool sees_kernel, reported_no_fault, reported_interval;
};

static struct rss *rss_of(struct stage *stage)
{
	return container_of(stage, struct rss, stage);
}

static uint64_t record_time(const struct rss *rss)
{
	return rss->stage.analysis->time_zero + rss->stage.analysis->time;
}

static struct stage *create(struct analysis *analysis, const struct record_event *event,
			    uint32_t number)
{
	if (event->role != ROLE_RSS)
		return NULL;

	struct rss *rss = xnew(struct rss);
	struct error *error = scanner_create(&rss->scanner);

	rss->context = (struct rss_context){gauge_start(analysis, "rss"), page_sizes_read()};
	rss->event = number;
	rss->sees_kernel = event->sees_all_modes;
	rss->skips_faults =
		analysis->sampling->around || live_scope(analysis->live).splits_processes;
	rss->has_no_scanner = error;
	notice_from_error(analysis->notices, "rss-no-scanner", error);
	return &rss->stage;
}

static struct rss_process *find_state(struct rss *rss, struct process *process)
{
	return process ? *stage_slot(&rss->stage, &process->slots) : NULL;
}

/* With no `scan`, what the first one finds does not count. */
static struct rss_process *add_state(struct rss *rss, struct process *process,
				     struct page_scan *scan)
{
	struct rss_process *state = xnew(struct rss_process);

	*state = (struct rss_process){
		.set = {&rss->context, ledger_open_account(), scan, .predates_run = !scan},
		.process = process,
		.watch = scanner_watch(rss->scanner, process->pid, !scan),
		.created_at = record_time(rss),
		.checked_at = record_time(rss),
	};
	return *stage_slot(&rss->stage, &process->slots) = state;
}

static struct rss_process *state_of(struct rss *rss, struct process *process)
{
	return find_state(rss, process) ?: add_state(rss, process, NULL);
}

/* The stage has no slot yet when it is created. */
static void watch_existing_processes(struct rss *rss)
{
	if (rss->has_started)
		return;
	rss->has_started = true;
	map_each(slot, &rss->stage.analysis->tasks.by_pid)
		if (slot->key && !((struct process *)slot->pointer)->ended)
			state_of(rss, slot->pointer);
}

static void update_set(struct rss *rss, struct rss_process *state, struct page_scan *scan)
{
	struct analysis *analysis = rss->stage.analysis;
	const struct task *leader = map_get_pointer(&analysis->tasks.by_tid, state->process->pid);
	struct task unknown = {.tid = state->process->pid, .process = state->process};
	struct labels no_fault = {.event = rss->event, .cpu = -1};

	memcpy(unknown.comm, state->process->name, COMM_SIZE);
	label_task(leader && leader->process == state->process ? leader : &unknown, &no_fault);

	/* After the end, faults are no longer sampled. */
	resident_set_update(&state->set, scan, analysis->time,
			    rss->has_ended || rss->skips_faults ? NULL : &no_fault);
}

static void apply_scan(struct rss *rss, struct rss_process *state, struct page_scan *scan)
{
	if (scan->error != ESRCH)
		state->scan_error = scan->error;
	if (!scan->error && scan->interval >= REPORTED_INTERVAL && !rss->reported_interval) {
		rss->reported_interval = true;
		notice_info(rss->stage.analysis->notices, "rss-checked-seldom",
			    figure_duration(scan->interval).text);
	}
	if (!scan->error)
		state->checked_at = scan->began;
	if (scan->error || scan->is_repeat)
		page_scan_unref(scan);
	else
		update_set(rss, state, scan);
}

static void charge_unchecked(struct rss *rss, struct rss_process *state)
{
	if (state->scan_error && state->set.touches.touchers.count && !state->reported_error) {
		state->reported_error = true;
		notice_warning(rss->stage.analysis->notices, "rss-no-pagemap", state->process->pid,
			       is_refusal(state->scan_error) ? privilege_fix(NEEDS_SYS_PTRACE)
							     : strerror(state->scan_error));
	}
	resident_set_charge_unchecked(&state->set);
}

/* A scan waits until the faults from before its end have been seen. */
static void apply_scans(struct rss *rss, struct rss_process *state)
{
	for (struct page_scan *scan;
	     (scan = scanner_take(rss->scanner, state->watch, record_time(rss)));)
		apply_scan(rss, state, scan);
}

static struct charge describe_fault(struct analysis *analysis, const struct stage_sample *sample)
{
	if (!sample->record->weight || !gauge_wants(analysis, sample))
		return (struct charge){analysis->time};

	struct charge charge = gauge_describe(analysis, sample);

	charge.stack = builder_user_stack(analysis->builder, charge.stack)
			       ?: builder_push_code(analysis->builder, EMPTY_STACK, NULL, 0);
	charge.samples = sample->record->weight;
	return charge;
}

static bool on_sample(struct stage *stage, const struct stage_sample *sample)
{
	struct rss *rss = rss_of(stage);
	const struct record_sample *record = sample->record;
	uint64_t page = record->address / rss->context.sizes.bytes;

	if (sample->event != rss->event || sample->task->process->ended)
		return sample->event == rss->event;
	watch_existing_processes(rss);

	struct rss_process *state = state_of(rss, sample->task->process);
	const struct page_scan *last;

	apply_scans(rss, state);
	last = state->set.scan;
	if (!last || !last->ended || last->has_zero_pages)
		ranges_add(&state->touched, range_block(page, rss->context.sizes.table));
	if (resident_set_may_grow(&state->set, page, record->was_mapped))
		touches_add(&state->set.touches, stage->analysis->builder,
			    &(struct fault){page, record->head.time, record->was_mapped,
					    describe_fault(stage->analysis, sample)});
	return true;
}

static void count_relative(struct rss *rss, struct rss_process *state, int change)
{
	state->set.relatives += change;
	state->set.relatives_changed_at = record_time(rss);
	scanner_check_sharing(rss->scanner, state->watch);
}

static void release_ended(struct rss *rss)
{
	ledger_release_ended(&rss->context.ledger);
	rss->unchecked_time = 0;
}

static void on_fork(struct stage *stage, struct process *parent, struct process *child)
{
	struct rss *rss = rss_of(stage);
	struct rss_process *parent_state = state_of(rss, parent), *state = state_of(rss, child);

	release_ended(rss);
	apply_scans(rss, parent_state);
	resident_set_inherit(&state->set, &parent_state->set);
	state->parent_pid = parent->pid;
	count_relative(rss, state, 1);
	count_relative(rss, parent_state, 1);
}

static void on_exec(struct stage *stage, struct task *task)
{
	release_ended(rss_of(stage));
	add_state(rss_of(stage), task->process, page_scan_create());
}

static void report_no_fault(struct rss *rss)
{
	if (rss->reported_no_fault || rss->context.bytes_without_fault < REPORTED_WITHOUT_FAULT)
		return;
	rss->reported_no_fault = true;
	if (rss->sees_kernel)
		notice_info(rss->stage.analysis->notices, "rss-no-fault");
	else
		notice_warning(rss->stage.analysis->notices, "rss-no-user-fault",
			       privilege_fix(NEEDS_PERFMON));
}

static void on_tick(struct stage *stage)
{
	struct rss *rss = rss_of(stage);

	watch_existing_processes(rss);
	map_each(slot, &stage->analysis->tasks.by_pid) {
		struct rss_process *state = find_state(rss, slot->pointer);

		if (!state)
			continue;
		apply_scans(rss, state);
		if (state->scan_error || rss->has_no_scanner)
			charge_unchecked(rss, state);
		scanner_add_touched(rss->scanner, state->watch, &state->touched, record_time(rss));
		vec_free(&state->touched);
	}
	ledger_tick(&rss->context.ledger, stage->analysis->time);
	report_no_fault(rss);
}

/* A parent that is younger than the child has only the pid in common with the real one. */
static void leave_parent(struct rss *rss, const struct rss_process *state)
{
	struct rss_process *parent = find_state(
		rss, map_get_pointer(&rss->stage.analysis->tasks.by_pid, state->parent_pid));

	if (state->parent_pid && parent && parent->created_at <= state->created_at &&
	    parent->set.relatives)
		count_relative(rss, parent, -1);
}

static void on_process_end(struct stage *stage, struct process *process, void *pointer)
{
	struct rss *rss = rss_of(stage);
	struct rss_process *state = pointer;

	(void)process;
	if (!rss->has_ended) {
		apply_scans(rss, state);
		charge_unchecked(rss, state);
		leave_parent(rss, state);
		rss->unchecked_time =
			MAX(rss->unchecked_time,
			    record_time(rss) - MIN(record_time(rss), state->checked_at));
	}
	ledger_end_account(&rss->context.ledger, state->set.account, stage->analysis->time);
	scanner_unwatch(rss->scanner, state->watch);
	resident_set_free(&state->set);
	vec_free(&state->touched);
	free(state);
}

static void on_flush(struct stage *stage)
{
	ledger_forget_numbers(&rss_of(stage)->context.ledger);
	map_each(slot, &stage->analysis->tasks.by_pid) {
		struct rss_process *state = find_state(rss_of(stage), slot->pointer);

		if (state)
			touches_forget_numbers(&state->set.touches);
	}
}

/* The sooner after the end, the better: memory that is touched after it has no faults. */
static void check_at_end(struct rss *rss, struct rss_process *state)
{
	struct page_scan *scan = scanner_take(rss->scanner, state->watch, UINT64_MAX - 1);

	if (scan && scan->began < record_time(rss)) {
		apply_scan(rss, state, scan);
		scan = scanner_take(rss->scanner, state->watch, UINT64_MAX - 1);
	}
	if (!scan && !state->set.touches.touchers.count && !state->set.held.groups.count)
		return;
	apply_scan(rss, state, scan ?: scanner_scan_now(rss->scanner, state->watch));
	charge_unchecked(rss, state);
}

static void after_last_record(struct stage *stage)
{
	struct rss *rss = rss_of(stage);
	struct analysis *analysis = stage->analysis;

	scanner_stop(rss->scanner);
	on_tick(stage);
	rss->has_ended = true;
	map_each(slot, &analysis->tasks.by_pid)
		if (find_state(rss, slot->pointer))
			check_at_end(rss, find_state(rss, slot->pointer));
	if (gauge_end(analysis, &rss->context.ledger, "rss"))
		notice_info(analysis->notices, "rss-checked-before-exit",
			    figure_duration(rss->unchecked_time).text);
}

static void finish(struct stage *stage)
{
	scanner_destroy(rss_of(stage)->scanner);
}

const struct stage_type rss_stage = {
	.create_for_event = create,
	.sample = on_sample,
	.fork = on_fork,
	.exec = on_exec,
	.tick = on_tick,
	.process_end = on_process_end,
	.flush = on_flush,
	.after_last_record = after_last_record,
	.finish = finish,
};
