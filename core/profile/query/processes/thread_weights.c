#include "core/profile/query/processes/thread_weights.h"

#include "core/base/text.h"
#include "core/base/vec_map.h"

/* In percent: a share above this is not worth showing. */
#define NEARLY_ALL 95

static void add_shared(struct thread_weights *weights, uint32_t node, uint32_t thread,
		       uint64_t weight)
{
	uint32_t first = weights->of_node.items[node].position, at = first;
	uint64_t key = pair_key(node, thread);

	if (weights->shared.items[first - 1].thread != thread)
		at = (uint32_t)map_get(&weights->positions, key);
	if (!at) {
		vec_push(&weights->shared, (struct thread_weight){thread, first});
		at = weights->of_node.items[node].position = (uint32_t)weights->shared.count;
		map_put(&weights->positions, key, at);
	}
	weights->shared.items[at - 1].weight += weight;
}

void thread_weights_add(struct snapshot *snapshot, uint32_t node, const struct thread_row *thread,
			uint64_t weight)
{
	struct thread_weights *weights = snapshot->thread_weights =
		snapshot->thread_weights ?: xnew(struct thread_weights);

	vec_extend(&weights->of_node, snapshot->nodes.count);

	struct node_threads *threads = &weights->of_node.items[node];

	if (!threads->position) {
		*threads = (struct node_threads){thread->number + 1};
	} else if (!threads->is_shared && threads->position != thread->number + 1) {
		vec_push(&weights->shared,
			 (struct thread_weight){threads->position - 1U,
						.weight = node_self(snapshot, node, 0) - weight});
		*threads = (struct node_threads){(uint32_t)weights->shared.count, true};
	}
	if (threads->is_shared)
		add_shared(weights, node, thread->number, weight);
}

struct thread_weight next_thread_weight(const struct snapshot *snapshot, struct thread_weight part)
{
	for (part.weight = 0; part.next && !part.weight;)
		part = snapshot->thread_weights->shared.items[part.next - 1];
	return part;
}

struct thread_weight first_thread_weight(const struct snapshot *snapshot, uint32_t node)
{
	struct node_threads threads = snapshot->thread_weights->of_node.items[node];

	if (threads.is_shared || !threads.position)
		return next_thread_weight(snapshot,
					  (struct thread_weight){.next = threads.position});
	return (struct thread_weight){threads.position - 1U,
				      .weight = node_self(snapshot, node, 0)};
}

static const char *name_of(const struct thread_row *thread)
{
	return thread->identity && thread->identity->name ? thread->identity->name
							  : thread->process;
}

static uint64_t process_of(const struct thread_row *thread)
{
	if (thread->identity)
		return identity_key(thread->identity);
	return thread->pid ? hash_word(thread->pid) : hash_text(0, thread->process);
}

void thread_weights_finish(struct snapshot *snapshot)
{
	struct thread_weights *weights = snapshot->thread_weights;

	if (!weights)
		return;

	const struct thread_row *threads = snapshot->threads.items, *first = NULL;
	autofree uint32_t *positions = xcalloc(snapshot->threads.count, sizeof(*positions));

	for (uint32_t i = 0; i < snapshot->threads.count; i++) {
		positions[threads[i].number] = i;
		if (!threads[i].selected || !threads[i].pid)
			continue;
		first = first ?: &threads[i];
		weights->has_several_processes |= threads[i].pid != first->pid;
		weights->has_several_names |= !same_text(name_of(&threads[i]), name_of(first));
	}
	vec_each(part, &weights->shared)
		part->thread = positions[part->thread];
	vec_each(node, &weights->of_node)
		if (node->position && !node->is_shared)
			node->position = positions[node->position - 1] + 1;
	vec_extend(&weights->of_node, snapshot->nodes.count);
	map_free(&weights->positions);
}

void thread_weights_destroy(struct thread_weights *weights)
{
	if (!weights)
		return;
	vec_free(&weights->of_node);
	vec_free(&weights->shared);
	map_free(&weights->positions);
	free(weights);
}

/* The processes without samples count too, so that the answer does not change with each window. */
bool snapshot_has_several_processes(const struct snapshot *snapshot)
{
	const struct query *query = &snapshot->query;
	bool is_narrowed = query->pids.count == 1 || query->tids.count == 1;

	return snapshot->thread_weights && !is_narrowed &&
	       (snapshot->thread_weights->has_several_processes || snapshot->usage.memory_total ||
		snapshot->usage.resident.processes > 1);
}

/* The weight of a process, or of all those with one name. */
struct process_sum {
	const struct thread_row *thread;
	uint32_t processes;
	uint64_t weight;
};

struct process_sums {
	VEC(struct process_sum) all;
	struct map positions;
};

static void sums_free(struct process_sums *sums)
{
	vec_free(&sums->all);
	map_free(&sums->positions);
}

static void add_to_sum(struct process_sums *sums, uint64_t key, const struct thread_row *thread,
		       uint64_t weight)
{
	struct process_sum *sum =
		vec_find_or_add(&sums->all, &sums->positions, key, (struct process_sum){thread});

	sum->processes++;
	sum->weight += weight;
}

static void add_node(const struct snapshot *snapshot, uint32_t node, struct process_sums *sums)
{
	each_thread_weight(part, snapshot, node) {
		const struct thread_row *thread = &snapshot->threads.items[part.thread];

		add_to_sum(sums, process_of(thread), thread, part.weight);
	}
}

static void add_subtree(const struct snapshot *snapshot, uint32_t top, struct process_sums *sums)
{
	const struct node *nodes = snapshot->nodes.items;

	for (uint32_t node = top;;) {
		add_node(snapshot, node, sums);
		if (nodes[node].first_child) {
			node = nodes[node].first_child;
			continue;
		}
		while (node != top && !nodes[node].next_sibling)
			node = nodes[node].parent;
		if (node == top)
			return;
		node = nodes[node].next_sibling;
	}
}

static const struct process_sum *majority(const struct process_sums *sums, uint64_t all)
{
	vec_each(sum, &sums->all)
		if (sum->weight > all / 2)
			return sum;
	return NULL;
}

struct main_process main_process_of(const struct snapshot *snapshot,
				    const struct function *function, bool by_total)
{
	const struct node *nodes = snapshot->nodes.items;
	cleanup(sums_free) struct process_sums by_process = {0}, by_name = {0};

	by_total |= !function->self[0];
	for (uint32_t at = function->first_node; at; at = nodes[at].next_of_function) {
		if (!by_total)
			add_node(snapshot, at, &by_process);
		else if (!nodes[at].recurs_from)
			add_subtree(snapshot, at, &by_process);
	}
	vec_each(sum, &by_process.all)
		add_to_sum(&by_name, hash_text(0, name_of(sum->thread)), sum->thread, sum->weight);

	uint64_t all = by_total ? function->total[0] : function->self[0];
	const struct process_sum *one = majority(&by_process, all);
	const struct process_sum *most = one ?: majority(&by_name, all);

	if (!most)
		return (struct main_process){.processes = (uint32_t)by_process.all.count};
	return (struct main_process){name_of(most->thread), one ? one->thread->pid : 0,
				     one ? 1 : most->processes,
				     100.0 * (double)most->weight / (double)all};
}

char *main_process_text(const struct main_process *process, size_t width)
{
	struct figure which = {""}, share = {""};

	if (!process->name)
		return process->processes ? xasprintf("%u processes", process->processes)
					  : xstrdup("");
	if (process->pid)
		snprintf(which.text, sizeof(which.text), "[%u]", process->pid);
	else if (process->processes > 1)
		snprintf(which.text, sizeof(which.text), " x%u", process->processes);
	if (process->share <= NEARLY_ALL)
		snprintf(share.text, sizeof(share.text), " %.0f%%", process->share);

	size_t length = strlen(process->name) + strlen(which.text);

	return xasprintf("%s%s%s", process->name, length <= width ? which.text : "",
			 length + strlen(share.text) <= width ? share.text : "");
}
