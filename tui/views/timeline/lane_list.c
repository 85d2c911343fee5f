#include "tui/views/timeline/lane_list.h"

#include "core/format/report/writers.h"
#include "tui/views/timeline/timeline_lanes.h"
#include "tui/widgets/process_rows.h"

#define TIME_WIDTH 8
#define TID_WIDTH 8

/* Word counts start again once they have this many lines of processes that are gone. */
#define STALE_LINES_MAX 10000

bool lane_list_find_processes(struct lane_list *lanes, const struct snapshot *snapshot)
{
	const struct identity *first = NULL;

	if (lanes->has_processes || !snapshot)
		return false;
	lanes->has_processes = snapshot->lanes && snapshot->lanes->concurrency.identities > 1;
	vec_each(thread, &snapshot->threads) {
		first = first ?: thread->identity;
		lanes->has_processes |= thread->identity && thread->identity != first;
	}
	return lanes->has_processes;
}

static const struct lane *lane_of(const void *row)
{
	return ((const struct thread_row *)((const struct row *)row)->item)->lane;
}

static int by_pid_and_tid(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid) ?: strcmp(a->text, b->text);
}

static int least_idle_first(const void *a, const void *b)
{
	return COMPARE(lane_of(b)->busy, lane_of(a)->busy) ?: by_pid_and_tid(a, b);
}

/* Processes that are older than the run have no start, and come first. */
static int first_started_first(const void *a, const void *b)
{
	return COMPARE(lane_of(a)->life->started, lane_of(b)->life->started)
		       ?: by_pid_and_tid(a, b);
}

static int first_sampled_first(const void *a, const void *b)
{
	return COMPARE(lane_of(a)->first_slice, lane_of(b)->first_slice) ?: by_pid_and_tid(a, b);
}

static int longest_first(const void *a, const void *b)
{
	return COMPARE(life_length(lane_of(b)->life), life_length(lane_of(a)->life))
		       ?: by_pid_and_tid(a, b);
}

static int most_alone_first(const void *a, const void *b)
{
	return COMPARE(lane_of(b)->life->alone, lane_of(a)->life->alone) ?: longest_first(a, b);
}

static void sort_rows(const struct lane_list *lanes, const struct snapshot *snapshot,
		      struct list *list)
{
	if (lanes->shown == LANES_AUTO)
		vec_sort(&list->rows, by_pid_and_tid);
	else if (lanes->shown == LANES_BY_START)
		vec_sort(&list->rows,
			 lanes->has_processes ? first_started_first : first_sampled_first);
	else if (lanes->shown == LANES_BY_LENGTH)
		vec_sort(&list->rows, longest_first);
	else if (lanes->shown == LANES_BY_ALONE)
		vec_sort(&list->rows, most_alone_first);
	else if (lanes_have_states(snapshot->lanes)) /* otherwise they are heaviest first already */
		vec_sort(&list->rows, least_idle_first);
}

/* A search finds a lane by its thread's name or by its whole command line. */
static const char *searched_text(const struct thread_row *thread, struct arena *arena)
{
	const char *name = thread_name(thread), *line = lane_command(thread);

	if (!line || strstr(line, name))
		return line ?: name;

	autofree char *both = xasprintf("%s %s", name, line);

	return arena_strdup(arena, both);
}

void lane_list_build(struct lane_list *lanes, struct ui *ui, struct list *list, int height)
{
	const struct snapshot *snapshot = ui->snapshot;

	if (lanes->words.seen.count > 2 * snapshot->threads.count + STALE_LINES_MAX)
		word_counts_free(&lanes->words);
	vec_each(thread, &snapshot->threads) {
		if (lane_command(thread))
			word_counts_add(&lanes->words, identity_key(thread->identity),
					lane_command(thread));
		if (thread->selected || !ui->filters.query.comm)
			list_add(list, (struct row){.key = thread_key(thread),
						    .text = searched_text(thread, &list->arena),
						    .item = thread,
						    .pid = thread->pid,
						    .tid = thread->tid});
	}
	lanes->shown = lanes->order;
	if (lanes->order == LANES_AUTO && list->rows.count > (size_t)height)
		lanes->shown = LANES_BY_TOTAL;
	else if (lanes->order == LANES_AUTO && lanes->has_processes)
		lanes->shown = LANES_BY_START;
	sort_rows(lanes, snapshot, list);
}

bool knows_alone(const struct lane_list *lanes, const struct snapshot *snapshot)
{
	return lanes->has_processes && snapshot && snapshot->lanes &&
	       snapshot->lanes->concurrency.is_known;
}

void lane_list_offer_orders(const struct lane_list *lanes, const struct ui *ui,
			    struct dialog *dialog)
{
	static const struct choice choices[] = {
		{"total", "the busiest first", .value = LANES_BY_TOTAL},
		{"start", "in the order that they began", .value = LANES_BY_START},
		{"length", "the longest duration, from fork to exit", .value = LANES_BY_LENGTH},
		{"alone", "the most time with nothing else running", .value = LANES_BY_ALONE},
	};
	size_t count = knows_alone(lanes, ui->snapshot) ? 4 : lanes->has_processes ? 3 : 2;

	for (size_t i = 0; i < count; i++)
		dialog_add(dialog, choices[i], choices[i].value == lanes->shown);
}

int lane_label_width(const struct lane_list *lanes)
{
	if (COLS < 60)
		return lanes->has_processes ? COLS / 2 : COLS / 3;
	if (!lanes->has_processes)
		return COLS >= 100 ? 34 : 24;
	return COLS >= 120 ? MIN(COLS * 2 / 5 + 8, 76) : MIN(COLS / 2 - 2, 46);
}

/* A column that is not shown has no room. */
struct label_pens {
	struct pen total, length, alone, name, tid;
};

static struct label_pens take_label(const struct lane_list *lanes, const struct snapshot *snapshot,
				    struct pen *pen)
{
	struct pen label = pen_take(pen, lane_label_width(lanes));
	bool has_times = lanes->has_processes && COLS >= 60;
	bool by_alone = lanes->shown == LANES_BY_ALONE;
	bool has_alone = has_times && knows_alone(lanes, snapshot) && (COLS >= 120 || by_alone);
	struct label_pens pens;

	/* On a narrow screen, the time alone takes the total's place while it is the order. */
	pens.total = pen_take(&label, COLS >= 60 && (COLS >= 120 || !has_alone) ? SHARE_WIDTH : 0);
	pens.length = pen_take(&label, has_times ? TIME_WIDTH : 0);
	pens.alone = pen_take(&label, has_alone ? TIME_WIDTH : 0);
	pen_skip(&label, 1 + (has_times && COLS >= 100));
	pen_take_end(&label, 1);
	pens.tid = pen_take_end(&label, COLS >= (lanes->has_processes ? 160 : 100) ? TID_WIDTH : 0);
	pens.name = label;
	return pens;
}

static void draw_title(struct pen *pen, const char *title, bool is_order)
{
	autofree char *marked = xasprintf("%s%s", title, is_order ? "▾" : "");

	pen_right(pen, is_order ? STYLE_ACCENT : STYLE_STRONG, pen_room(pen), marked);
}

void lane_draw_heading(const struct lane_list *lanes, struct ui *ui, struct pen *pen)
{
	int from = pen->x;
	struct label_pens pens = take_label(lanes, ui->snapshot, pen);

	draw_title(&pens.total, "TOTAL", lanes->shown == LANES_BY_TOTAL);
	draw_title(&pens.length, "LENGTH", lanes->shown == LANES_BY_LENGTH);
	draw_title(&pens.alone, "ALONE", lanes->shown == LANES_BY_ALONE);
	pen_text(&pens.name, STYLE_STRONG, lanes->has_processes ? "COMMAND" : "THREAD");
	if (lanes->shown == LANES_BY_START)
		pen_text(&pens.name, STYLE_ACCENT, " by start");
	if (lanes->has_processes)
		draw_title(&pens.tid, "TID", false);
	ui_add_hotspot(ui, pen, from, ACTION_SORT);
}

struct figure figure_life(const struct process_life *life)
{
	struct figure figure = {""};

	if (life_length(life) && (life->started || life->ended))
		snprintf(figure.text, sizeof(figure.text), "%s%.30s",
			 life_is_whole(life) ? "" : ">", figure_duration(life_length(life)).text);
	return figure;
}

static void draw_name(const struct lane_list *lanes, const struct thread_row *thread,
		      struct pen *pen)
{
	const char *line = lanes->has_processes ? lane_command(thread) : NULL;
	enum style style = thread->selected ? STYLE_PLAIN : STYLE_FAINT;
	bool has_own_name =
		thread->tid != thread->pid && !same_text(thread_name(thread), process_name(thread));

	if (!line || has_own_name)
		pen_searchable(pen, style, thread_name(thread));
	if (!line || (has_own_name && pen_room(pen) < 8))
		return;
	pen_skip(pen, has_own_name ? 2 : 0);

	autofree char *label = command_label(&lanes->words, line, pen_room(pen));

	pen_searchable(pen, has_own_name ? STYLE_FAINT : style, label);
}

void lane_draw_label(const struct lane_list *lanes, const struct ui *ui, const struct row *row,
		     struct pen *pen)
{
	const struct thread_row *thread = row->item;
	const struct process_life *life = thread->lane->life;
	struct label_pens pens = take_label(lanes, ui->snapshot, pen);

	if (thread->selected)
		pen_share(&pens.total, snapshot_share(ui->snapshot, 0, thread->weight[0]));
	pen_right(&pens.length, life_is_whole(life) ? STYLE_PLAIN : STYLE_QUIET, TIME_WIDTH,
		  figure_life(life).text);
	if (life->alone > 0)
		pen_right(&pens.alone, life->alone >= SLICE_LENGTH ? STYLE_ALONE : STYLE_QUIET,
			  TIME_WIDTH, figure_value(UNIT_CPU_TIME, life->alone).text);
	if (thread->tid)
		pen_printf(&pens.tid, STYLE_QUIET, "%8u", thread->tid);
	draw_name(lanes, thread, &pens.name);
}
