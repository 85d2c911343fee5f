/*
 * Finds the runtime of each process, and has its instant reads made. It names threads, and says why
 * a process has no script frames. make_stack adds the frames.
 */
#include "core/base/privilege.h"
#include "core/pipeline/stages/stage.h"
#include "core/source/live/instant_reads.h"
#include "core/source/live/live.h"

/* A thread may be renamed. One that is just starting may not have its name yet. */
#define NAME_INTERVAL SECOND
#define FIRST_NAME_RETRY (20 * MILLISECOND)

/* A build makes new programs without end. */
#define OTHER_FILES_MAX 4096

/* A process's state, if it has an interpreter. */
struct script_process {
	const char *unread_language; /* until that has been reported */
	bool is_planned, was_sampled;
};

struct script_thread {
	uint64_t next_name_read;
};

struct scripts {
	struct stage stage;
	struct instant_reads *reads; /* NULL for a file */
	struct map files;	     /* each runtime_file, by dso_key */
	struct map other_files;	     /* the keys of those with no runtime */
	bool reported_denial;
};

static struct scripts *scripts_of(struct stage *stage)
{
	return container_of(stage, struct scripts, stage);
}

static struct stage *create(struct analysis *analysis)
{
	if (analysis->sampling->no_scripts)
		return NULL;

	struct scripts *scripts = xnew(struct scripts);

	scripts->reads = analysis->live ? live_instant_reads(analysis->live) : NULL;
	return &scripts->stage;
}

static struct script_process *state_of(struct stage *stage, struct process *process)
{
	return stage_state(stage, &process->slots, struct script_process);
}

static void start_reading(struct scripts *scripts, struct process *process,
			  struct runtime_process *runtime)
{
	struct script_process *state = state_of(&scripts->stage, process);

	process->runtime = runtime;
	if (!scripts->reads)
		runtime->obstacle = SCRIPT_NOT_RECORDED;
	state->is_planned = !runtime->obstacle && runtime->plan.frames_id;
	if (state->is_planned)
		instant_reads_post(
			scripts->reads,
			&(struct plan_change){CHANGE_FRAMES, process->pid, runtime->plan});
}

static struct runtime_file *runtime_in(struct scripts *scripts, struct dso *dso, uint64_t inode)
{
	uint64_t key = dso_key(dso, inode);
	struct runtime_file *file = map_get_pointer(&scripts->files, key);

	if (file || map_get(&scripts->other_files, key))
		return file;
	file = runtime_inspect(dso);
	if (scripts->other_files.count == OTHER_FILES_MAX)
		map_free(&scripts->other_files);
	map_put(file ? &scripts->files : &scripts->other_files, key, (uintptr_t)file ?: true);
	return file;
}

static void on_mmap(struct stage *stage, struct process *process, const struct record_mmap *record)
{
	const struct mapping *mapping = address_map_find(process->map, record->mapping.start);

	if (!mapping || dso_identity(mapping->dso)->kind != DSO_FILE)
		return;

	const char *language = runtime_unread_language(dso_identity(mapping->dso)->name);

	if (language)
		state_of(stage, process)->unread_language = language;
	if (dso_identity(mapping->dso)->missing)
		return;

	struct runtime_file *file =
		runtime_in(scripts_of(stage), mapping->dso, record->mapping.inode);

	if (file && process->runtime && process->runtime->file->runtime != file->runtime)
		notice_warning(stage->analysis->notices, "scripts-second-runtime",
			       file->runtime->name, process->pid,
			       process->runtime->file->runtime->name);
	if (!file || process->runtime)
		return;
	dso_add_process(mapping->dso, process->pid);
	start_reading(scripts_of(stage), process,
		      file->runtime->attach(file, process->pid, process->map, mapping,
					    scripts_of(stage)->reads));
}

static void on_fork(struct stage *stage, struct process *parent, struct process *child)
{
	const struct script_process *state = *stage_slot(stage, &parent->slots);

	if (state && state->unread_language)
		state_of(stage, child)->unread_language = state->unread_language;
	if (parent->runtime)
		start_reading(scripts_of(stage), child,
			      parent->runtime->file->runtime->fork(parent->runtime, child->pid));
}

static void on_process_end(struct stage *stage, struct process *process, void *state)
{
	code_table_end_process(&stage->analysis->maker.codes, process->pid, stage->analysis->time);
	if (((struct script_process *)state)->is_planned)
		instant_reads_post(scripts_of(stage)->reads,
				   &(struct plan_change){CHANGE_END, process->pid});
	free(state);
}

static void on_task_end(struct stage *stage, struct task *task, void *state)
{
	(void)stage;
	(void)task;
	free(state);
}

static void name_thread(struct stage *stage, struct task *task, const struct reading *reading)
{
	struct script_thread *thread = stage_state(stage, &task->slots, struct script_thread);
	struct runtime_process *runtime = task->process->runtime;
	autobuffer struct buffer name = {0};

	if (stage->analysis->time < thread->next_name_read)
		return;
	thread->next_name_read =
		stage->analysis->time + (thread->next_name_read ? NAME_INTERVAL : FIRST_NAME_RETRY);
	if (!runtime->file->runtime->thread_name(runtime, reading, &name))
		return;
	free(task->script_name);
	task->script_name = take(name.data);
}

static void report_denial(struct stage *stage, const struct process *process)
{
	if (!scripts_of(stage)->reported_denial)
		notice_warning(stage->analysis->notices, "scripts-denied",
			       process->runtime->file->runtime->name, process->pid,
			       memory_read_fix());
	scripts_of(stage)->reported_denial = true;
}

/* These wait for a sample, so that a process which stays idle causes none. */
static void report_process(struct stage *stage, const struct process *process,
			   struct script_process *state)
{
	struct notices *notices = stage->analysis->notices;
	const struct runtime_file *file = process->runtime ? process->runtime->file : NULL;

	if (state->unread_language)
		notice_warning(notices, "scripts-not-read", take(state->unread_language));
	if (file && process->runtime->obstacle == SCRIPT_DENIED)
		report_denial(stage, process);
	if (!file || state->was_sampled)
		return;
	state->was_sampled = true;
	if (process->runtime->obstacle == SCRIPT_NOT_RECORDED)
		notice_warning(notices, "scripts-not-recorded", file->runtime->name);
	else if (process->runtime->obstacle == SCRIPT_UNKNOWN_VERSION)
		notice_warning(notices, "scripts-unknown-version", file->runtime->name,
			       file->version, file->runtime->versions, process->pid);
}

static bool on_sample(struct stage *stage, const struct stage_sample *sample)
{
	struct process *process = sample->task->process;
	struct script_process *state =
		process->slots.count ? *stage_slot(stage, &process->slots) : NULL;
	const struct reading *reading = sample_reading(sample->record);

	if (likely(!state))
		return false;
	report_process(stage, process, state);
	if (!state->is_planned || !reading)
		return false;
	if (reading->frames_result == FRAMES_DENIED)
		report_denial(stage, process);
	if (reading->frame_count && reading->frames_id == process->runtime->plan.frames_id &&
	    process->runtime->file->runtime->thread_name)
		name_thread(stage, sample->task, reading);
	return false;
}

static void on_tick(struct stage *stage)
{
	if (code_table_renew(&stage->analysis->maker.codes))
		instant_reads_next_epoch(scripts_of(stage)->reads);
}

static void finish(struct stage *stage)
{
	struct scripts *scripts = scripts_of(stage);

	map_each(slot, &scripts->files)
		free(slot->pointer);
	map_free(&scripts->other_files);
	map_free(&scripts->files);
}

const struct stage_type script_stage = {
	.create = create,
	.sample = on_sample,
	.fork = on_fork,
	.mmap = on_mmap,
	.tick = on_tick,
	.task_end = on_task_end,
	.process_end = on_process_end,
	.finish = finish,
};
