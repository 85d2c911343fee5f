#include "core/profile/query/waits/wait_reasons.h"

#include "core/base/vec_map.h"

/* A reason with this percentage of a row's waits stands for them all. */
#define ONLY_REASON_SHARE 99

struct node_reason {
	struct labelled_reason why;
	uint64_t weight;
	uint32_t next; /* of the same node: its position plus one, or 0 */
};

struct wait_reasons {
	VEC(struct node_reason) all;
	struct map by_node_and_key, first_of_node; /* positions plus one */
};

struct labelled_reason labelled_reason_of(struct snapshot *snapshot, const struct labels *labels)
{
	struct labelled_reason why = {wait_reason_in(labels->list)};
	struct figure digits;

	if (why.reason == REASON_COUNT || why.reason == REASON_RUNNING)
		return (struct labelled_reason){REASON_COUNT};
	if (why.reason == REASON_LOCK || why.reason == REASON_FUTEX)
		why.lock = arena_strdup(&snapshot->arena,
					label_value(labels->list, LABEL_KEY_LOCK, &digits));
	why.key = hash_text(why.reason, why.lock ?: "");
	return why;
}

static struct node_reason new_reason(struct wait_reasons *reasons, uint32_t node,
				     const struct labelled_reason *why)
{
	uint32_t next = (uint32_t)map_get(&reasons->first_of_node, node);

	map_put(&reasons->first_of_node, node, reasons->all.count + 1);
	return (struct node_reason){*why, .next = next};
}

void wait_reasons_count(struct snapshot *snapshot, uint32_t node, const struct labelled_reason *why,
			uint64_t weight)
{
	if (why->reason == REASON_COUNT)
		return;
	if (why->reason == REASON_LOCK)
		snapshot->waits.on_locks += weight;
	if (!snapshot->waits.reasons)
		snapshot->waits.reasons = xnew(struct wait_reasons);

	struct wait_reasons *reasons = snapshot->waits.reasons;
	struct node_reason *sum =
		vec_find_or_add(&reasons->all, &reasons->by_node_and_key,
				hash_combine(why->key, node), new_reason(reasons, node, why));

	sum->weight += weight;
}

void wait_reasons_destroy(struct wait_reasons *reasons)
{
	if (!reasons)
		return;
	vec_free(&reasons->all);
	map_free(&reasons->by_node_and_key);
	map_free(&reasons->first_of_node);
	free(reasons);
}

char *reason_of_nodes(const struct snapshot *snapshot, const uint32_t *nodes, size_t count)
{
	const struct wait_reasons *reasons = snapshot->waits.reasons;
	const struct node_reason *heaviest = NULL;
	cleanup(map_free) struct map sums = {0};
	uint64_t all = 0, most = 0;

	for (size_t i = 0; reasons && i < count; i++) {
		for (uint64_t at = map_get(&reasons->first_of_node, nodes[i]); at;) {
			const struct node_reason *reason = &reasons->all.items[at - 1];
			uint64_t sum = map_get(&sums, reason->why.key) + reason->weight;

			if (sum)
				map_put(&sums, reason->why.key, sum);
			heaviest = sum > most ? reason : heaviest;
			most = MAX(most, sum);
			all += reason->weight;
			at = reason->next;
		}
	}
	if (!heaviest)
		return NULL;

	double share = 100 * (double)most / (double)all;
	struct buffer text = {0};

	if (share < ONLY_REASON_SHARE)
		buffer_printf(&text, MIXED_REASONS "%.0f%% ", share);
	buffer_add_text(&text, wait_reason_name(heaviest->why.reason));
	if (heaviest->why.lock)
		buffer_printf(&text, " %s", heaviest->why.lock);
	return text.data;
}

char *reason_of_function(const struct snapshot *snapshot, const struct function *function)
{
	autovec VEC(uint32_t) nodes = {0};

	for (uint32_t at = function->first_node; at && snapshot->waits.reasons;
	     at = snapshot->nodes.items[at].next_of_function)
		vec_push(&nodes, at);
	return reason_of_nodes(snapshot, nodes.items, nodes.count);
}

char *reason_of_branch(const struct snapshot *snapshot, const struct branch *branch)
{
	autovec VEC(uint32_t) nodes = {0};

	for (size_t i = 0; i < branch->parts.count && snapshot->waits.reasons; i++)
		vec_push(&nodes, branch_innermost(branch, branch->parts.items[i]));
	return reason_of_nodes(snapshot, nodes.items, nodes.count);
}
