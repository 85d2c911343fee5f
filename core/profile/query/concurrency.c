#include "core/profile/query/concurrency.h"

#include "core/profile/query/lanes.h"

/* Of a core. A process that does less is idle, even if no other runs. */
#define LEAST_LOAD 0.05

/* Beside more processes than this, none runs alone. It bounds the search for the busiest. */
#define CROWD 64

/* Samples are kept by slice, so a process's work is spread over the part in which it was alive. */
struct edge {
	uint64_t time;
	struct process_life *life;
	double load; /* in cores; negative where that part ends */
};

typedef VEC(struct edge) edge_list;

static float *new_bins(struct snapshot *snapshot)
{
	return arena_alloc(&snapshot->arena, snapshot->query.timeline_bins * sizeof(float));
}

void concurrency_create(struct snapshot *snapshot)
{
	const struct event_info *event = &snapshot->columns[0].event;
	bool is_wall = snapshot->waits.column == 0 && snapshot->waits.running;

	snapshot->lanes->concurrency = (struct concurrency){
		.is_known = (event->unit == UNIT_CPU_TIME || is_wall) && !event->exponent,
		.work = new_bins(snapshot),
		.alone_bins = new_bins(snapshot),
	};
}

void concurrency_build_free(struct concurrency_build *build)
{
	map_free(&build->lives);
	vec_free(&build->in_slice);
}

struct process_life *concurrency_life(struct concurrency_build *build, struct snapshot *snapshot,
				      uint32_t pid, const struct identity *identity)
{
	uint64_t key = identity ? identity_key(identity) : pid;
	struct process_life *life = map_get_pointer(&build->lives, key);

	if (life)
		return life;
	life = arena_alloc(&snapshot->arena, sizeof(*life));
	life->started = identity ? identity->started : 0;
	life->ended = identity && identity->ended > life->started ? identity->ended : 0;
	snapshot->lanes->concurrency.identities += identity != NULL;
	map_put_pointer(&build->lives, key, life);
	return life;
}

void concurrency_add(struct concurrency_build *build, struct process_life *life,
		     const struct slice *slice, double work)
{
	if (!life->sampled_to)
		life->first_slice = slice->start;
	life->last_slice = slice->start;
	life->sampled_to = slice->start + slice->length;
	if (work > 0 && life->work <= 0)
		vec_push(&build->in_slice, life);
	life->work += work;
}

/* Spreads `load` over the bins that the span covers. */
static void add_to_bins(const struct snapshot *snapshot, float *bins, struct time_window span,
			double load)
{
	const struct lanes *lanes = snapshot->lanes;
	uint64_t from = MAX(span.from, lanes->from), to = MIN(span.to, lanes->to);

	if (from >= to)
		return;

	struct time_bins covered =
		time_bins_for(&(struct slice){.start = from, .length = to - from}, lanes->from,
			      lanes->to, snapshot->query.timeline_bins);

	time_bins_add(bins, &covered, (float)(load * (double)(to - from)));
}

static void credit_if_alone(struct snapshot *snapshot, const edge_list *running,
			    struct time_window span)
{
	struct concurrency *all = &snapshot->lanes->concurrency;
	const struct edge *busiest = running->items;
	double sum = 0;

	if (!running->count || running->count > CROWD || span.from == span.to)
		return;
	vec_each(edge, running) {
		sum += edge->load;
		busiest = edge->load > busiest->load ? edge : busiest;
	}
	if (busiest->load < MAX(ALONE_SHARE * sum, LEAST_LOAD))
		return;

	struct process_life *life = busiest->life;

	life->alone_bins = life->alone_bins ?: new_bins(snapshot);
	life->alone += (double)(span.to - span.from);
	all->alone += (double)(span.to - span.from);
	add_to_bins(snapshot, life->alone_bins, span, 1);
	add_to_bins(snapshot, all->alone_bins, span, 1);
}

static int earliest_first(const void *left, const void *right)
{
	return COMPARE(((const struct edge *)left)->time, ((const struct edge *)right)->time);
}

static void sweep(struct snapshot *snapshot, edge_list *edges)
{
	autovec edge_list running = {0};
	uint64_t time = 0;

	vec_sort(edges, earliest_first);
	vec_each(edge, edges) {
		credit_if_alone(snapshot, &running, (struct time_window){time, edge->time});
		time = edge->time;
		if (edge->load > 0) {
			edge->life->position = running.count;
			vec_push(&running, *edge);
		} else if (running.count) {
			vec_last(&running).life->position = edge->life->position;
			running.items[edge->life->position] = vec_last(&running);
			running.count--;
		}
	}
}

void concurrency_end_slice(struct concurrency_build *build, struct snapshot *snapshot,
			   const struct slice *slice)
{
	uint64_t end = MIN(slice->start + slice->length, snapshot->facts.duration);
	autovec edge_list edges = {0};

	vec_each(listed, &build->in_slice) {
		struct process_life *life = *listed;
		struct time_window span = {MAX(slice->start, life->started),
					   MIN(end, life->ended ?: end)};

		if (span.from < span.to) {
			double load = life->work / (double)(span.to - span.from);

			add_to_bins(snapshot, snapshot->lanes->concurrency.work, span, load);
			vec_push(&edges, (struct edge){span.from, life, MIN(load, 1)});
			vec_push(&edges, (struct edge){span.to, life, -1});
		}
		life->work = 0;
	}
	build->in_slice.count = 0;
	sweep(snapshot, &edges);
}
