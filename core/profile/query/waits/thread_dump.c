#include "core/profile/query/waits/thread_dump.h"

#include "core/base/pattern.h"
#include "core/profile/query/visit.h"

/* Each is better than those before it. */
enum completeness {
	NO_STACK,
	NO_USER_CALLERS,
	SCRIPT_MISSING,
	CUT,
	COMPLETE,
};

/* A thread's best sample so far, either on the CPU or off it. */
struct dump_candidate {
	enum completeness completeness;
	uint32_t cut_depth;
	uint64_t time, weight;
	uint64_t id;
	enum dump_state state;
	const char *name;
	struct dump_stack stack;
	uint64_t state_weight; /* of all the samples that competed */
};

struct dump_choice {
	struct dump_candidate runnable, blocked;
	uint64_t chosen_id;
};

struct dump_build {
	struct thread_dump *dump;
	struct profile *profile;
	struct dump_choice *choices; /* one for each thread */
};

static const char *keep_text(struct thread_dump *dump, const char *text)
{
	return text ? string_pool_intern(&dump->strings, text) : NULL;
}

static const char *keep_untrusted(struct thread_dump *dump, const char *text)
{
	autofree char *safe = text_sanitize(xstrdup(text));

	return keep_text(dump, safe);
}

void thread_dump_free(struct thread_dump *dump)
{
	vec_each(thread, &dump->threads)
		vec_free(&thread->stack.frames);
	vec_free(&dump->threads);
	map_free(&dump->positions);
	string_pool_free(&dump->strings);
}

void thread_dump_add(struct thread_dump *dump, const struct dumped_thread *thread)
{
	if (thread_dump_find(dump, thread->tid))
		return;
	vec_push(&dump->threads, *thread);
	vec_last(&dump->threads).name = keep_untrusted(dump, thread->name);
	vec_last(&dump->threads).process = keep_untrusted(dump, thread->process);
	vec_last(&dump->threads).stack.reason = REASON_COUNT;
	map_put(&dump->positions, thread->tid, dump->threads.count);
}

struct dumped_thread *thread_dump_find(const struct thread_dump *dump, uint32_t tid)
{
	uint64_t position = map_get(&dump->positions, tid);

	return position ? &dump->threads.items[position - 1] : NULL;
}

/* The same under any filter. */
static uint64_t sample_id(const struct sample_group *group)
{
	uint64_t hash = hash_combine(labels_hash(group->labels), group->time);

	for (const struct sampled_frame *frame = group->frames;
	     frame < group->frames + group->frame_count; frame++)
		hash = hash_combine(hash, frame->dso ? frame->location.offset : frame->key);
	return hash;
}

static enum completeness completeness_of(const struct sample_group *group)
{
	const struct labels *labels = group->labels;

	if (!group->frame_count ||
	    (labels->status == STACK_NO_USER_STACK && group->frames[0].location.kind == CODE_MARK))
		return NO_STACK;
	if (labels->status == STACK_NO_USER_STACK)
		return NO_USER_CALLERS;
	if (script_is_missing(labels->script))
		return SCRIPT_MISSING;
	return stack_is_cut(labels->status) || labels->script == SCRIPT_PARTLY_NAMED ? CUT
										     : COMPLETE;
}

static bool may_improve(const struct labels *labels, enum dump_state state)
{
	enum script_status script = labels->script;

	if (labels->status == STACK_MAX_STACK)
		return false;
	if (script > SCRIPT_READ && script != SCRIPT_DENIED && script != SCRIPT_UNKNOWN_VERSION)
		return true;

	/* A thread that stays blocked gains frames only if more of its memory is read. */
	if (state == DUMP_BLOCKED)
		return labels->status == STACK_COPY_ENDED || labels->status == STACK_OTHER_STACK ||
		       labels->status == STACK_NO_USER_STACK;
	return stack_is_cut(labels->status);
}

static bool is_preemption_mark(const struct location_info *location)
{
	return location->kind == CODE_MARK && same_text(location->sites[0].name, PREEMPTED_MARK);
}

/* Only waits that began after the attach have kernel frames, which would split equal stacks. */
static uint32_t frames_shown(const struct sample_group *group, enum dump_state state)
{
	uint32_t count = group->frame_count;

	if (count > 1 && is_preemption_mark(&group->frames[count - 1].location))
		count--;
	if (state == DUMP_RUNNING || group->frames[0].location.kind == CODE_KERNEL)
		return count;
	while (group->frames[count - 1].location.kind == CODE_KERNEL)
		count--;
	return count;
}

static void copy_stack(struct dump_build *build, const struct sample_group *group,
		       enum dump_state state, struct dump_stack *stack)
{
	struct thread_dump *dump = build->dump;
	const struct labels *labels = group->labels;
	struct figure digits;

	stack->frames.count = 0;
	*stack = (struct dump_stack){
		.frames = stack->frames,
		.status = labels->status == STACK_JOINED ? STACK_WHOLE : labels->status,
		.script = labels->script,
		.reason = state == DUMP_BLOCKED ? wait_reason_in(labels->list) : REASON_COUNT,
		.lock = keep_text(dump, label_value(labels->list, LABEL_KEY_LOCK, &digits)),
		.may_improve = may_improve(labels, state),
	};
	for (uint32_t depth = frames_shown(group, state); depth-- > 0;) {
		const struct sampled_frame *frame = &group->frames[depth];
		const struct location_info *location = &frame->location;

		if (frame->dso && location->kind == CODE_USER)
			stack->is_provisional |= profile_name_is_provisional(
				build->profile, frame->dso, location->offset);
		for (uint32_t i = location->site_count; i-- > 0;) {
			const struct site_info *site = &location->sites[i];

			vec_push(&stack->frames,
				 (struct dump_frame){keep_text(dump, site->name),
						     keep_text(dump, location->library.name),
						     keep_text(dump, site->file), site->line,
						     location->kind, site->inlined});
		}
	}
}

/* Samples come oldest first. Early ones are nearest in time to those of the other threads. */
static bool is_better(const struct dump_candidate *next, const struct dump_candidate *best)
{
	int order = COMPARE(next->completeness, best->completeness)
			    ?: COMPARE(next->cut_depth, best->cut_depth);

	return order ? order > 0 : next->time == best->time && next->weight > best->weight;
}

static void consider_sample(void *context, const struct sample_group *group)
{
	struct dump_build *build = context;
	const struct labels *labels = group->labels;
	struct dumped_thread *thread = thread_dump_find(build->dump, labels->tid);
	enum thread_state state = thread_state_in(labels->list);

	if (!thread || thread->pid != labels->pid || state == THREAD_LOST)
		return;

	struct dump_choice *choice = &build->choices[thread - build->dump->threads.items];
	struct dump_candidate next = {
		.completeness = completeness_of(group),
		.cut_depth = labels->status == STACK_COPY_ENDED ? group->frame_count : 0,
		.time = group->time,
		.weight = group->weight,
		.state = state == THREAD_BLOCKED     ? DUMP_BLOCKED
			 : state == THREAD_PREEMPTED ? DUMP_RUNNABLE
						     : DUMP_RUNNING,
	};
	struct dump_candidate *best =
		next.state == DUMP_BLOCKED ? &choice->blocked : &choice->runnable;

	thread->has_run |= next.state == DUMP_RUNNING;
	best->state_weight += group->weight;
	if (next.completeness == NO_STACK || !is_better(&next, best))
		return;
	next.id = sample_id(group);
	next.name = keep_text(build->dump, labels->comm);
	next.stack = best->stack;
	next.state_weight = best->state_weight;
	copy_stack(build, group, next.state, &next.stack);
	*best = next;
}

static void adopt_choice(struct dumped_thread *thread, struct dump_choice *choice)
{
	struct dump_candidate *best = &choice->blocked, *other = &choice->runnable;

	/* A cut stack of the usual state says more than a complete one of a rare state. */
	if ((COMPARE(MIN(other->completeness, CUT), MIN(best->completeness, CUT))
		     ?: COMPARE(other->state_weight, best->state_weight)) > 0) {
		best = &choice->runnable;
		other = &choice->blocked;
	}
	vec_free(&other->stack.frames);
	if (best->completeness == NO_STACK)
		return;
	vec_free(&thread->stack.frames);
	thread->stack = best->stack;
	thread->stack.may_improve |= other->state_weight > best->state_weight;
	thread->name = best->name ?: thread->name;

	/* Samples do not tell a stopped or uninterruptible thread from other blocked ones. */
	if (best->state != DUMP_BLOCKED || thread->has_run ||
	    (thread->state != DUMP_STOPPED && thread->state != DUMP_UNINTERRUPTIBLE))
		thread->state = best->state;
	thread->obstacle = OBSTACLE_NONE;
	choice->chosen_id = best->id;
}

static void pass_sample(void *context, const struct sample_group *group)
{
	struct dump_build *build = context;
	struct dumped_thread *thread = thread_dump_find(build->dump, group->labels->tid);

	if (thread && thread->is_left_out &&
	    build->choices[thread - build->dump->threads.items].chosen_id == sample_id(group))
		thread->is_left_out = false;
}

/* Only a name can rule out a thread with no stack, since that stack might pass any filter. */
static void apply_filters(struct dump_build *build, const struct query *query)
{
	struct pattern *comm = query->comm ? pattern_create(query->comm) : NULL;

	vec_each(thread, &build->dump->threads)
		thread->is_left_out = thread->stack.frames.count ||
				      (comm && !pattern_matches(comm, thread->name) &&
				       !pattern_matches(comm, thread->process));
	pattern_destroy(comm);
	profile_each_sample(build->profile, query, pass_sample, build);
}

void thread_dump_choose(struct thread_dump *dump, struct profile *profile,
			const struct query *query)
{
	autofree struct dump_choice *choices = xcalloc(dump->threads.count + 1, sizeof(*choices));
	struct dump_build build = {dump, profile, choices};
	struct query unfiltered = {.folding = query->folding}; /* borrows its strings */

	profile_each_sample(profile, &unfiltered, consider_sample, &build);
	for (size_t i = 0; i < dump->threads.count; i++)
		adopt_choice(&dump->threads.items[i], &choices[i]);
	if (query_filters(query))
		apply_filters(&build, query);
}
