#include "core/pipeline/analyser.h"

#include "core/base/text.h"
#include "core/pipeline/sample_stack.h"

/* Each batch wakes another thread, so after the first second they leave less often. */
#define FIRST_FLUSH_INTERVAL (50 * MILLISECOND)
#define FLUSH_INTERVAL (400 * MILLISECOND)
#define SWEEP_INTERVAL SECOND
#define LARGEST_INTAKE (24 * MIB)

struct analysed_event {
	uint32_t number; /* in the intake */
	enum event_role role;
};

struct analyser {
	struct analyser_options options;
	struct notices *notices;
	struct intake *intake;
	struct tasks tasks;
	struct stack_maker maker;
	VEC(struct analysed_event) events;
	struct buffer fields;

	bool started;
	uint64_t time_zero;	 /* on the records' clock */
	uint64_t flushed, swept; /* since time zero */
};

struct analyser *analyser_create(const struct analyser_options *options, struct intake *intake,
				 struct notices *notices)
{
	struct analyser *analyser = xnew(struct analyser);

	analyser->options = *options;
	analyser->notices = notices;
	analyser->intake = intake;
	analyser->tasks.dsos = dso_cache_create(&options->dsos, notices);
	analyser->maker = (struct stack_maker){
		.intake = intake,
		.unwinder = unwinder_create(&options->unwinder, notices),
		.kernel = dso_cache_kernel(analyser->tasks.dsos),
	};
	return analyser;
}

void analyser_destroy(struct analyser *analyser)
{
	if (!analyser)
		return;
	tasks_free(&analyser->tasks);
	unwinder_destroy(analyser->maker.unwinder);
	dso_cache_destroy(analyser->tasks.dsos);
	vec_free(&analyser->events);
	buffer_free(&analyser->fields);
	free(analyser);
}

static void on_event(struct analyser *analyser, const struct record_event *record)
{
	struct event_info info = {record->name, record->unit, record->period, record->frequency};

	vec_push(&analyser->events,
		 (struct analysed_event){intake_event(analyser->intake, &info), record->role});
}

/* The time since time zero, which the profile now reaches at least to. */
static uint64_t advance_to(struct analyser *analyser, uint64_t time)
{
	struct run_facts *facts = intake_facts(analyser->intake);
	uint64_t elapsed = time - MIN(time, analyser->time_zero);

	facts->duration = MAX(facts->duration, elapsed);
	return elapsed;
}

static const char *fields_of(struct analyser *analyser, const struct record_sample *sample)
{
	if (!sample->fields_size)
		return NULL;
	buffer_clear(&analyser->fields);
	buffer_add(&analyser->fields, sample_fields(sample), sample->fields_size);
	return buffer_text(&analyser->fields);
}

static void on_sample(struct analyser *analyser, const struct record_sample *sample)
{
	if (sample->event >= analyser->events.count)
		return;

	const struct analysed_event *event = &analyser->events.items[sample->event];
	struct task *task = tasks_get(&analyser->tasks, sample->head.pid, sample->head.tid);
	struct labels labels = {.event = event->number, .fields = fields_of(analyser, sample)};
	uint32_t stack = make_stack(&analyser->maker, task, sample, &labels);

	intake_add(analyser->intake, advance_to(analyser, sample->head.time), stack,
		   intake_labels(analyser->intake, &labels), sample->samples, sample->weight);
}

static void steer_copy(struct analyser *analyser)
{
	struct live_status status;

	live_get_status(analyser->options.live, &status);

	uint32_t size = copy_advisor_decide(&analyser->maker.advisor, status.copy_size);

	if (size != status.copy_size)
		live_want_copy(analyser->options.live, size);
}

static void renew_intake(struct analyser *analyser)
{
	intake_renew(analyser->intake);
	map_each(slot, &analyser->tasks.by_tid) {
		struct task *task = slot->pointer;

		if (task->memory)
			thread_memory_drop_cookies(task->memory);
	}
}

static void sweep(struct analyser *analyser)
{
	size_t cap = analyser->options.max_memory;

	tasks_sweep(&analyser->tasks);
	dso_cache_sweep(analyser->tasks.dsos);
	if (intake_bytes(analyser->intake) > (cap ? MIN(cap / 16, LARGEST_INTAKE) : LARGEST_INTAKE))
		renew_intake(analyser);
}

static void on_tick(struct analyser *analyser, uint64_t time)
{
	struct live *live = analyser->options.live;

	if (!analyser->started) {
		analyser->started = true;
		analyser->time_zero = time;
		if (live)
			intake_facts(analyser->intake)->started =
				clock_read(CLOCK_REALTIME) - (clock_now() - time);
	}

	uint64_t elapsed = advance_to(analyser, time);
	uint64_t interval = elapsed < SECOND ? FIRST_FLUSH_INTERVAL : FLUSH_INTERVAL;

	if (elapsed >= analyser->flushed + interval) {
		analyser->flushed = elapsed;
		intake_flush(analyser->intake);
		if (live)
			steer_copy(analyser);
	}
	if (elapsed >= analyser->swept + SWEEP_INTERVAL) {
		analyser->swept = elapsed;
		sweep(analyser);
	}
}

static void analyse(struct analyser *analyser, const struct record *record)
{
	switch (record->type) {
	case RECORD_SAMPLE:
		on_sample(analyser, record_as(sample, record));
		break;
	case RECORD_EVENT:
		on_event(analyser, record_as(event, record));
		break;
	case RECORD_TICK:
		on_tick(analyser, record->time);
		break;
	case RECORD_LOSS:
		intake_facts(analyser->intake)->losses[record_as(loss, record)->kind] +=
			record_as(loss, record)->count;
		break;
	case RECORD_MMAP:
	case RECORD_COMM:
	case RECORD_FORK:
	case RECORD_EXIT:
		tasks_update(&analyser->tasks, record);
		break;
	case RECORD_SWITCH:
		break;
	}
}

void analyser_run(struct analyser *analyser, struct queue *queue)
{
	while (queue_wait_for(queue, unwinder_watch(analyser->maker.unwinder)))
		for (const struct record *record; (record = queue_peek(queue));
		     queue_release(queue))
			analyse(analyser, record);
	intake_flush(analyser->intake);
}
