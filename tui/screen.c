/* The screen's loop. It sleeps until a key, a signal, an answer or the command's output comes. */
#include "tui/screen.h"

#include <errno.h>
#include <poll.h>

#include "tui/notices/wording.h"
#include "tui/state/ui.h"
#include "tui/views/annotate_state.h"

/* The first figures should come at once, and later ones no faster than they can be read. */
#define EAGER_TIME SECOND
#define EAGER_REFRESH (100 * MILLISECOND)

/* Most answers come this soon, and waiting for one saves drawing a frame that is out of date. */
#define ANSWER_PATIENCE (8 * MILLISECOND)

#define PROGRESS_INTERVAL (200 * MILLISECOND)
#define COST_INTERVAL (900 * MILLISECOND)

struct loop {
	struct ui ui;
	uint64_t draw_at; /* 0 if the screen is up to date */
	uint64_t cost_time, cost_cpu;
	int output;
	bool has_news; /* from the session, since the last drawing */
};

struct error *screen_check(void)
{
	struct config config;

	TRY(config_load(&config));
	return terminal_check();
}

static void draw_within(struct loop *loop, uint64_t delay)
{
	uint64_t time = clock_now() + delay;

	loop->draw_at = loop->draw_at ? MIN(loop->draw_at, time) : time;
}

static void apply_defaults(struct ui *ui)
{
	const struct screen_options *options = ui->options;
	const struct config *config = &ui->config;
	struct query *query = &ui->filters.query;
	bool is_finite = options->file || options->command_output >= 0;

	query_copy(options->query, query);
	query->folding.own_code |= config->own_code;
	query->folding.no_kernel |= !config->kernel;
	query->folding.collapse_recursion |= config->collapse_recursion;
	ui->window = options->window_given || is_finite ? query->window.length : config->window;
	ui->event = query->event;
	ui->comparing = query->compare;
	filters_set_pattern(&ui->wanted_event, options->event);
	ui->tab = (enum view_id)config->view;
	ui->sort = ui->comparing ? SORT_CHANGE : (enum sort_key)config->sort;
	ui->direction = config->callees ? TO_CALLEES : TO_CALLERS;
	ui->own_cost = -1;
	ui_requery(ui);
}

static void ask_if_needed(struct loop *loop)
{
	struct ui *ui = &loop->ui;
	bool eager = clock_now() < ui->started + EAGER_TIME && ui->status.is_live;
	uint64_t refresh =
		ui->paused ? 0 : MIN(ui->config.refresh, eager ? EAGER_REFRESH : UINT64_MAX);
	cleanup(query_free) struct query query = {0};

	if (!ui->must_ask && refresh == ui->refresh)
		return;
	ui_compose_query(ui, &query);
	session_ask(ui->session, &query, refresh);
	if (ui->must_ask) {
		ui->asked_at = clock_now();
		ui->questions_asked++;
		loop->draw_at = ui->asked_at + ANSWER_PATIENCE;
	}
	ui->must_ask = false;
	ui->refresh = refresh;
}

/* Of every thread, and smoothed, since one interval holds only a few milliseconds of work. */
static void measure_own_cost(struct loop *loop)
{
	uint64_t now = clock_now();
	double *cost = &loop->ui.own_cost;

	if (now < loop->cost_time + COST_INTERVAL || loop->ui.paused)
		return;

	uint64_t cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	double latest = 100.0 * (double)(cpu - loop->cost_cpu) / (double)(now - loop->cost_time);

	/* The first interval is the start, which says nothing of what it costs to leave running. */
	if (loop->cost_cpu)
		*cost = *cost < 0 || *cost > 2 * latest ? latest : (*cost + latest) / 2;
	loop->cost_time = now;
	loop->cost_cpu = cpu;
}

static bool flash_new_notice(struct ui *ui)
{
	size_t count = notices_count(ui->notices);

	if (count == ui->notices_flashed || ui->paused)
		return false;
	autofree char *text = notice_text(ui->notices, count - 1);

	if (!ui->flash || ui->flash_style == STYLE_WARM)
		ui_flash(ui, STYLE_WARM, "%s", text);
	ui->notices_flashed = count;
	ui->rows_are_stale |= ui->pane == VIEW_MESSAGES;
	return true;
}

static void hear_session(struct loop *loop)
{
	struct ui *ui = &loop->ui;
	bool had_finished = ui->status.finished;
	struct download_progress download = ui->status.download;
	struct session_status earlier;

	session_get_status(ui->session, &earlier);

	struct snapshot *snapshot = session_take_snapshot(ui->session);

	session_get_status(ui->session, &ui->status);
	if (snapshot)
		ui_set_snapshot(ui, snapshot);

	/* A file's first answers may come before its events and samples do. */
	if (snapshot && snapshot->columns[0].samples && !ui->must_ask)
		snapshot_explain_baseline(snapshot, ui->notices);

	/* The whole file is in, without the event that -e named; the caller will say so. */
	ui->quitting |= earlier.finished && ui->snapshot && ui->wanted_event && !ui->paused;
	if (ui->status.finished && !had_finished && ui->status.failure)
		ui_flash(ui, STYLE_HOT, "%s", ui->status.failure);

	bool job_done = ui_finish_jobs(ui), has_notice = flash_new_notice(ui);

	bool has_progress = ui->status.finished != had_finished ||
			    strcmp(download.text, ui->status.download.text) != 0;

	if (snapshot || job_done || has_notice || (has_progress && !ui->paused)) {
		loop->has_news = true;
		draw_within(loop, 0);
	}
}

static void hear_command(struct loop *loop)
{
	struct ui *ui = &loop->ui;
	char bytes[8 * KIB];
	bool had_unread = ui->output.count > ui->output_read;
	ssize_t size = read(loop->output, bytes, sizeof(bytes));

	/* A pseudo-terminal ends with EIO. */
	if (size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN))
		loop->output = -1;
	if (size <= 0)
		return;
	transcript_add(&ui->output, bytes, (size_t)size);
	ui->rows_are_stale |= ui->pane == VIEW_MESSAGES;
	if (!ui->paused && (ui->pane == VIEW_MESSAGES || !had_unread))
		draw_within(loop, PROGRESS_INTERVAL);
}

static void hear_keys(struct loop *loop)
{
	struct keystroke stroke;

	while (!loop->ui.quitting && terminal_read(&stroke))
		ui_input(&loop->ui, &stroke);
	draw_within(loop, 0);
}

static int milliseconds_to_sleep(const struct loop *loop)
{
	const struct ui *ui = &loop->ui;
	uint64_t now = clock_now(), wake = loop->draw_at ?: UINT64_MAX;

	if (!ui->paused &&
	    (now < ui->watch_until || annotating_awaits_names(ui) || *ui->status.download.text))
		wake = MIN(wake, now + PROGRESS_INTERVAL);
	if (wake == UINT64_MAX)
		return -1;
	return wake <= now ? 0 : (int)((wake - now + MILLISECOND - 1) / MILLISECOND);
}

static void wait_and_listen(struct loop *loop)
{
	struct ui *ui = &loop->ui;
	enum {
		KEYS,
		SIGNALS,
		SESSION,
		OUTPUT
	};
	struct pollfd sources[] = {
		[KEYS] = {terminal_input_fd(), POLLIN},
		[SIGNALS] = {terminal_signal_fd(), POLLIN},
		[SESSION] = {session_fd(ui->session), POLLIN},
		[OUTPUT] = {loop->output, POLLIN},
	};
	int ready = poll(sources, ARRAY_SIZE(sources), milliseconds_to_sleep(loop));

	if (sources[KEYS].revents & (POLLHUP | POLLERR | POLLNVAL))
		ui->quitting = true;
	else if (sources[KEYS].revents)
		hear_keys(loop);
	if (sources[SIGNALS].revents) {
		ui->quitting |= !terminal_handle_signals();
		ui_requery(ui); /* what a view needs can depend on the width */
	}
	if (sources[OUTPUT].revents)
		hear_command(loop);

	/* After the keys, which were meant for what the user saw. */
	if (sources[SESSION].revents || !ready)
		hear_session(loop);
}

static void draw_if_due(struct loop *loop)
{
	struct ui *ui = &loop->ui;

	if (!loop->draw_at || clock_now() < loop->draw_at)
		return;
	loop->draw_at = 0;
	measure_own_cost(loop);
	ui_update_rows(ui);

	/* A pipe's writer, such as ssh or stacktop record, writes on our terminal too. */
	if (!ui->status.is_live && !ui->status.bytes_in_all && loop->has_news)
		terminal_redraw_all();
	loop->has_news = false;
	layout_draw(ui);

	bool is_loading = !ui->status.is_live && !ui->status.finished && ui->status.bytes_in_all;

	if (is_loading && !ui->paused)
		draw_within(loop, PROGRESS_INTERVAL);
}

static void wait_for_jobs(struct ui *ui)
{
	struct pollfd session = {session_fd(ui->session), POLLIN};

	if (*ui->status.download.text && ui->jobs.count)
		old_notice(ui->notices,
			   "the remaining downloads were skipped, so names may be missing");
	session_skip_downloads(ui->session);
	for (ui_finish_jobs(ui); ui->jobs.count; ui_finish_jobs(ui)) {
		poll(&session, 1, 100);
		ui_set_snapshot(ui, session_take_snapshot(ui->session));
	}
}

static void free_ui(struct ui *ui)
{
	ui_set_snapshot(ui, NULL);
	annotating_close(ui);
	filters_free(&ui->filters);
	vec_each(step, &ui->undo)
		filters_free(&step->filters);
	vec_free(&ui->undo);
	vec_free(&ui->jobs);
	vec_free(&ui->sorted);
	vec_free(&ui->rows);
	vec_free(&ui->hotspots);
	for (enum view_id id = 0; id < VIEW_COUNT; id++)
		map_free(&ui->lists[id].folds);
	arena_free(&ui->row_arena);
	pattern_destroy(ui->search);
	dialog_destroy(ui->dialog);
	transcript_free(&ui->output);
	free(ui->wanted_event);
	free(ui->flash);
}

struct error *screen_run(struct session *session, const struct screen_options *options,
			 struct notices *notices, size_t *notices_shown)
{
	struct loop loop = {
		.ui = {.session = session,
		       .options = options,
		       .notices = notices,
		       .started = clock_now()},
		.cost_time = clock_now(),
		.output = options->command_output,
	};
	struct ui *ui = &loop.ui;

	TRY(config_load(&ui->config));
	TRY(terminal_open(ui->config.mouse && !options->no_mouse));
	theme_choose(&ui->config, &ui->theme);
	apply_defaults(ui);
	session_get_status(session, &ui->status);
	ui->watch_until = ui->started + 2 * EAGER_TIME;
	while (!ui->quitting) {
		ask_if_needed(&loop);
		annotating_update(ui);
		draw_if_due(&loop);
		wait_and_listen(&loop);
	}
	terminal_close();
	*notices_shown = notices_count(notices);
	wait_for_jobs(ui);
	free_ui(ui);
	return NULL;
}
