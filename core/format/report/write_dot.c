/* A call graph for Graphviz: the heaviest functions, and the calls between them. */
#include <math.h>

#include "core/base/vec_map.h"
#include "core/format/report/writers.h"

/* A larger graph is slow to lay out, and unreadable. The shares are percentages. */
#define NODES_MAX 80
#define NODE_SHARE_MIN 0.5
#define EDGE_SHARE_MIN 0.1
#define NAME_CHARACTERS_MAX 100
#define LEGEND_CHARACTERS_MAX 400

struct edge {
	uint32_t caller, callee; /* ranks among the functions that are kept, from 1 */
	uint64_t weight;
	uint32_t on_path; /* how many times it is on the current path */
	bool direct;	  /* some call has no pruned function in between */
};

struct graph {
	const struct snapshot *snapshot;
	VEC(const struct function *) kept;
	uint32_t *rank; /* by function; 0 if it is pruned */
	VEC(struct edge) edges;
	struct map edge_by_ends; /* to a position plus one */
};

/* At one depth of the path being walked. */
struct level {
	uint32_t nearest; /* the rank of the innermost function that is kept */
	uint32_t edge;	  /* the edge into this level, plus one; or 0 */
	bool is_kept;
};

/* Self weight counts ten times as much as the weight of callees. */
static int most_important_first(const void *left, const void *right)
{
	const struct function *a = *(const struct function *const *)left;
	const struct function *b = *(const struct function *const *)right;
	double first = (double)a->total[0] + 9 * (double)a->self[0];
	double second = (double)b->total[0] + 9 * (double)b->self[0];

	return COMPARE(second, first) ?: COMPARE(a->id, b->id);
}

static void choose_functions(struct graph *graph)
{
	const struct snapshot *snapshot = graph->snapshot;

	for (size_t i = 1; i < snapshot->functions.count; i++)
		if (snapshot_share(snapshot, 0, snapshot->functions.items[i].total[0]) >=
		    NODE_SHARE_MIN)
			vec_push(&graph->kept, &snapshot->functions.items[i]);
	vec_sort(&graph->kept, most_important_first);
	graph->kept.count = MIN(graph->kept.count, NODES_MAX);
	for (uint32_t i = 0; i < graph->kept.count; i++)
		graph->rank[graph->kept.items[i] - snapshot->functions.items] = i + 1;
}

/* A stack adds to an edge once, however often recursion repeats it. */
static uint32_t enter_edge(struct graph *graph, struct level above, uint32_t callee, uint32_t node)
{
	struct edge *edge = vec_find_or_add(
		&graph->edges, &graph->edge_by_ends, pair_key(above.nearest, callee),
		(struct edge){.caller = above.nearest, .callee = callee});

	if (!edge->on_path++)
		edge->weight += node_total(graph->snapshot, node, 0);
	edge->direct |= above.is_kept;
	return (uint32_t)(edge - graph->edges.items) + 1;
}

static void find_edges(struct graph *graph)
{
	const struct snapshot *snapshot = graph->snapshot;
	autofree struct tree_step *order = tree_in_order(snapshot);
	autovec VEC(struct level) path = {0};

	vec_push(&path, (struct level){0});
	for (size_t i = 1; i < snapshot->nodes.count; i++) {
		uint32_t node = order[i].node,
			 rank = graph->rank[snapshot->nodes.items[node].function];

		for (; path.count > order[i].depth; path.count--)
			if (vec_last(&path).edge)
				graph->edges.items[vec_last(&path).edge - 1].on_path--;

		struct level above = vec_last(&path);
		struct level here = {.nearest = rank ?: above.nearest, .is_kept = rank != 0};

		if (rank && above.nearest)
			here.edge = enter_edge(graph, above, rank, node);
		vec_push(&path, here);
	}
}

/* Inside quotes, Graphviz interprets backslashes and HTML entities. */
static void put_line(const char *text, size_t most, FILE *out)
{
	size_t characters = 0;

	for (; *text; text++) {
		if ((*text & 0xc0) != 0x80 && ++characters > most) {
			fputs("...", out);
			break;
		}
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		if (*text == '&')
			fputs("&amp;", out);
		else
			fputc(*text, out);
	}
	fputs("\\n", out);
}

static void put_legend(const struct graph *graph, FILE *out)
{
	autobuffer struct buffer run = {0}, column = {0}, stacks = {0}, scripts = {0};

	describe_run(graph->snapshot, &run);
	describe_column(graph->snapshot, 0, &column);
	describe_stacks(graph->snapshot, &stacks);
	describe_scripts(graph->snapshot, "", &scripts);
	fputs("\tlabelloc=t; fontname=\"sans-serif\"; label=\"", out);
	put_line(run.data, LEGEND_CHARACTERS_MAX, out);
	put_line(column.data, LEGEND_CHARACTERS_MAX, out);
	put_line(stacks.data, LEGEND_CHARACTERS_MAX, out);
	if (scripts.size)
		put_line(scripts.data, LEGEND_CHARACTERS_MAX, out);
	fprintf(out, "%zu of %zu nodes; a dashed call passes through pruned ones\";\n",
		graph->kept.count, graph->snapshot->functions.count - 1);
}

static void put_node(const struct graph *graph, uint32_t rank, FILE *out)
{
	const struct function *function = graph->kept.items[rank - 1];
	double self = snapshot_share(graph->snapshot, 0, function->self[0]);

	fprintf(out, "\tn%u [label=\"", rank);
	put_line(function->name, NAME_CHARACTERS_MAX, out);
	if (*function->library_label)
		put_line(function->library_label, NAME_CHARACTERS_MAX, out);
	if (graph->snapshot->columns[0].unit == UNIT_BYTES)
		put_line(figure_weight(graph->snapshot->columns, function->total[0]).text,
			 NAME_CHARACTERS_MAX, out);
	if (self > 0)
		fprintf(out, "self %.1f%%, ", self);
	fprintf(out, "total %.1f%%\", fontsize=%.0f, fillcolor=\"0.04 %.2f 1\"%s];\n",
		snapshot_share(graph->snapshot, 0, function->total[0]), 10 + 1.4 * sqrt(self),
		0.07 * sqrt(self), function->is_root ? ", shape=ellipse" : "");
}

void write_dot(const struct snapshot *snapshot, FILE *out)
{
	autofree uint32_t *ranks = xcalloc(snapshot->functions.count, sizeof(*ranks));
	struct graph graph = {.snapshot = snapshot, .rank = ranks};

	choose_functions(&graph);
	find_edges(&graph);
	fputs("digraph stacktop {\n", out);
	put_legend(&graph, out);
	fputs("\tnode [shape=box, style=filled, fontname=\"sans-serif\"];\n"
	      "\tedge [fontname=\"sans-serif\", fontsize=10];\n",
	      out);
	for (uint32_t rank = 1; rank <= graph.kept.count; rank++)
		put_node(&graph, rank, out);
	vec_each(edge, &graph.edges) {
		double share = snapshot_share(snapshot, 0, edge->weight);

		if (share >= EDGE_SHARE_MIN)
			fprintf(out, "\tn%u -> n%u [label=\" %.1f%%\", penwidth=%.1f%s];\n",
				edge->caller, edge->callee, share, 1 + share / 25,
				edge->direct ? "" : ", style=dashed");
	}
	fputs("}\n", out);
	vec_free(&graph.kept);
	vec_free(&graph.edges);
	map_free(&graph.edge_by_ends);
}
