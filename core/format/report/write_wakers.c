/* The text report's table of who ended the heaviest waits. */
#include "core/base/vec_map.h"
#include "core/format/report/writers.h"
#include "core/profile/query/waits/wait_reasons.h"
#include "core/profile/query/waits/waker_list.h"

#define WAITS_MAX 8
#define SITES_SEARCHED 200
#define WAKERS_MAX 4
#define FRAMES_MAX 10

/* A waker is shown if it ended this fraction of the wait, and a wait if it has this percentage. */
#define WAKER_PART_MIN 0.02
#define WAIT_SHARE_MIN 0.5

/* The waits in one blocking call, from one caller. */
struct wait_site {
	const struct function *call, *caller;
	uint64_t weight;
};

typedef VEC(struct wait_site) site_list;

static struct wait_site site_at(const struct snapshot *snapshot, uint32_t node)
{
	return (struct wait_site){node_function(snapshot, node),
				  node_function(snapshot, snapshot->nodes.items[node].parent)};
}

static int heavier_site(const void *left, const void *right)
{
	const struct wait_site *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->call->id, b->call->id) ?: COMPARE(a->caller->id, b->caller->id);
}

static site_list find_sites(const struct snapshot *snapshot)
{
	cleanup(map_free) struct map positions = {0};
	site_list sites = {0};

	for (uint32_t node = 1; node < snapshot->nodes.count; node++) {
		struct wait_site site = site_at(snapshot, node);
		uint64_t weight = node_self(snapshot, node,
					    snapshot->waits.waiting ?: snapshot->waits.column);

		if (weight)
			vec_find_or_add(&sites, &positions,
					hash_combine(site.call->id, site.caller->id), site)
				->weight += weight;
	}
	vec_sort(&sites, heavier_site);
	return sites;
}

static void write_weight(const struct snapshot *snapshot, uint64_t weight, FILE *out)
{
	uint32_t column = snapshot->waits.column;

	write_amount(&snapshot->columns[column], weight, 10, out);
	fprintf(out, "%7.1f%%", snapshot_share(snapshot, column, weight));
}

static void write_path(const struct snapshot *snapshot, const struct waker_row *waker, FILE *out)
{
	for (size_t i = 0; i < MIN(waker->path->count, FRAMES_MAX); i++) {
		const struct waker_frame *frame = &waker->path->frames[i];
		bool is_cut = i + 1 == FRAMES_MAX && waker->path->count > FRAMES_MAX;
		autofree char *label = xasprintf("    %s%s%s", i ? "called by " : "", frame->name,
						 is_cut ? " ..." : "");

		fprintf(out, "%10s%7.1f%%", "",
			snapshot_share(snapshot, snapshot->waits.column, waker->path_weights[i]));
		write_name_and_library(label, frame->library, out);
	}
}

static void write_waker(const struct snapshot *snapshot, const struct waker_row *waker,
			bool with_path, FILE *out)
{
	autofree char *title = waker_title(waker);

	write_weight(snapshot, waker->weight, out);
	fprintf(out, "    %s\n", title);
	if (waker->capture)
		fprintf(out, "%24s%s\n", "", waker->capture);

	/* A timer's or an interrupt's frames say little. */
	if (with_path && waker->tid)
		write_path(snapshot, waker, out);
}

static const struct waker_row *heaviest_known(const waker_rows *wakers)
{
	vec_each(waker, wakers)
		if (waker->thread)
			return waker;
	return NULL;
}

/* Writes nothing, and returns false, unless its heaviest known waker is of the kind asked for. */
static bool write_site(const struct snapshot *snapshot, const struct wait_site *site,
		       bool by_thread, FILE *out)
{
	cleanup(arena_free) struct arena arena = {0};
	autofree bool *chosen = xcalloc(snapshot->nodes.count, sizeof(*chosen));
	autovec VEC(uint32_t) nodes = {0};

	for (uint32_t at = site->call->first_node; at;
	     at = snapshot->nodes.items[at].next_of_function) {
		chosen[at] = site_at(snapshot, at).caller == site->caller;
		if (chosen[at])
			vec_push(&nodes, at);
	}

	autovec waker_rows wakers = wakers_of_nodes(snapshot, chosen, &arena);
	autofree char *reason = reason_of_nodes(snapshot, nodes.items, nodes.count);
	const struct waker_row *known = heaviest_known(&wakers);
	uint64_t rest = 0;
	size_t shown = 0;

	if (!known || (known->tid != 0) != by_thread)
		return false;
	write_weight(snapshot, site->weight, out);
	fprintf(out, "  %s in %s", site->call->name, site->caller->name);
	fprintf(out, reason ? " (%s)\n" : "\n", reason);
	vec_each(waker, &wakers) {
		if (waker == known ||
		    ((shown < WAKERS_MAX || !waker->mark) &&
		     (double)waker->weight >= WAKER_PART_MIN * (double)site->weight))
			write_waker(snapshot, waker, waker == known, out);
		else
			rest += waker->weight;
		shown++;
	}
	if (rest) {
		write_weight(snapshot, rest, out);
		fputs("    others\n", out);
	}
	return true;
}

void write_wakers(const struct snapshot *snapshot, FILE *out)
{
	if (!snapshot_has_wakers(snapshot))
		return;

	autovec site_list sites = find_sites(snapshot);
	size_t shown = 0;

	fprintf(out, "\n%10s%8s  WAIT, AND WHO ENDED IT\n", "TIME", "TOTAL");

	/* The waits that another thread ended come first: timers and interrupts hold nothing. */
	for (int by_thread = 1; by_thread >= 0; by_thread--) {
		for (size_t i = 0;
		     i < MIN(sites.count, SITES_SEARCHED) && shown < row_limit(snapshot, WAITS_MAX);
		     i++) {
			const struct wait_site *site = &sites.items[i];

			if (shown && snapshot_share(snapshot, snapshot->waits.column,
						    site->weight) < WAIT_SHARE_MIN)
				break;
			shown += write_site(snapshot, site, by_thread, out);
		}
	}
	if (!shown)
		fprintf(out, "%18s  none of the heaviest waits has a known waker\n", "");
}
