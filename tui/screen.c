/* The event loop. It waits for keys, signals, the session, notices and the command's output. */
#include "tui/screen.h"

#include <poll.h>
#include <signal.h>

#include "core/profile/query/missing_fields.h"
#include "tui/config.h"
#include "tui/key_routing.h"
#include "tui/layout.h"
#include "tui/term/interrupts.h"

/* Refresh quickly at the start, so that the first figures appear at once. */
#define STARTUP_TIME SECOND
#define STARTUP_REFRESH (100 * MILLISECOND)

/* Most snapshots arrive this soon after a query. Waiting avoids drawing stale rows first. */
#define SNAPSHOT_WAIT (8 * MILLISECOND)

#define PROGRESS_INTERVAL (200 * MILLISECOND)
#define REPAIR_DELAY SECOND
#define COST_INTERVAL (900 * MILLISECOND)

struct loop {
	struct ui ui;
	struct wakeup notice_added;
	uint64_t draw_at; /* 0 if the screen is up to date */
	bool has_noise;	  /* something else has written to the terminal since the last drawing */
	double own_cost;  /* percent of a core; negative until known */
	uint64_t cost_time, cost_cpu;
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

static void send_query(struct loop *loop)
{
	struct ui *ui = &loop->ui;
	bool is_starting = clock_now() < ui->started + STARTUP_TIME && ui->status.is_live;
	uint64_t running =
		is_starting ? MIN(ui->config.refresh, STARTUP_REFRESH) : ui->config.refresh;
	uint64_t refresh = ui->time.paused ? 0 : running;
	cleanup(query_free) struct query query = {0};

	if (!ui->query.changed && refresh == ui->query.refresh)
		return;
	ui_compose_query(ui, &query);
	session_ask(ui->session, &query, refresh);
	if (ui->query.changed) {
		ui->query.awaiting = true;
		ui->query.generation++;
		loop->draw_at = clock_now() + SNAPSHOT_WAIT;
	}
	ui->query.changed = false;
	ui->query.refresh = refresh;
}

/* The CPU use of all threads. Smoothed, since one interval has only milliseconds of work. */
static void measure_own_cost(struct loop *loop)
{
	uint64_t now = clock_now();
	double *cost = &loop->own_cost;

	if (now < loop->cost_time + COST_INTERVAL || loop->ui.time.paused)
		return;

	uint64_t cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	double latest = 100.0 * (double)(cpu - loop->cost_cpu) / (double)(now - loop->cost_time);

	/* Skip the first interval: start-up is not typical of the running cost. */
	if (loop->cost_cpu)
		*cost = *cost < 0 || *cost > 2 * latest ? latest : (*cost + latest) / 2;
	loop->cost_time = now;
	loop->cost_cpu = cpu;
}

/* Whether the file lacks what -e, --no-idle or --longer-than asked for. */
static bool file_fails_options(const struct ui *ui)
{
	const struct wait_summary *waits = &ui->snapshot->waits;
	const struct query *given = ui->options->query;

	return ui->query.wanted_event ||
	       (ui->options->file && ((given->no_idle && waits->lacks_reasons) ||
				      (given->longer_than && waits->lacks_durations)));
}

/* The first samples of a live run or a pipe may lack a field that later ones have. */
static bool has_run_a_while(const struct ui *ui)
{
	return !ui->status.bytes_in_all && clock_now() > ui->started + 2 * STARTUP_TIME;
}

static void read_session(struct loop *loop)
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

	/* The first snapshots of a file may not have its events and samples yet. */
	if (snapshot && snapshot->columns[0].samples && !ui->query.changed)
		snapshot_explain_baseline(snapshot, ui->notices);
	if (ui->snapshot && ui->snapshot->columns[0].samples &&
	    (earlier.finished || has_run_a_while(ui)))
		snapshot_explain_fields(ui->snapshot, earlier.finished, ui->notices);

	/* Only a file that has been read to its end can be refused. The caller says why. */
	ui->quitting |=
		earlier.finished && ui->snapshot && file_fails_options(ui) && !ui->time.paused;
	if (ui->status.finished && !had_finished && ui->status.failure)
		ui_flash(ui, STYLE_HOT, "%s", ui->status.failure);

	bool job_done = ui_finish_jobs(ui);
	bool has_progress = ui->status.finished != had_finished ||
			    strcmp(download.text, ui->status.download.text) != 0;

	if (snapshot || job_done || (has_progress && !ui->time.paused))
		draw_within(loop, 0);
}

/* Schedules a rate-limited redraw if the new messages are visible. */
static void messages_changed(struct loop *loop, bool header_changed)
{
	struct ui *ui = &loop->ui;

	ui->rows_are_stale |= ui->pager != NULL;
	if (!ui->time.paused && (ui->pager || header_changed))
		draw_within(loop, PROGRESS_INTERVAL);
}

static void read_command_output(struct loop *loop)
{
	struct ui *ui = &loop->ui;
	bool had_unread = ui->messages.output.count > ui->messages.output_read;

	output_reader_take(ui->options->command_output, &ui->messages.output);
	messages_changed(loop, !had_unread);
}

/* Without a command, a write to /dev/tty is most likely another session's, so there is no hurry. */
static void schedule_repair(struct loop *loop)
{
	const struct ui *ui = &loop->ui;

	if (!ui->time.paused)
		draw_within(loop, ui->options->command_output ? PROGRESS_INTERVAL : REPAIR_DELAY);
}

static void read_noise(struct loop *loop)
{
	loop->has_noise = terminal_read_noise();
	if (loop->has_noise)
		schedule_repair(loop);
}

static void read_keys(struct loop *loop)
{
	struct keystroke stroke;

	while (!loop->ui.quitting && keyboard_read(&stroke))
		ui_input(&loop->ui, &stroke);
	draw_within(loop, 0);
}

static int milliseconds_to_sleep(const struct loop *loop, bool view_polls)
{
	const struct ui *ui = &loop->ui;
	uint64_t now = clock_now(), wake = loop->draw_at ?: UINT64_MAX;

	/* Download progress does not wake the loop, so poll when a download is likely. */
	if (!ui->time.paused &&
	    (view_polls || *ui->status.download.text || now < ui->started + 2 * STARTUP_TIME))
		wake = MIN(wake, now + PROGRESS_INTERVAL);
	if (wake == UINT64_MAX)
		return -1;
	return wake <= now ? 0 : (int)((wake - now + MILLISECOND - 1) / MILLISECOND);
}

static void wait_for_events(struct loop *loop, int timeout)
{
	struct ui *ui = &loop->ui;
	const struct output_reader *reader = ui->options->command_output;
	struct pollfd sources[] = {
		{terminal_input_fd(), POLLIN},
		{terminal_signal_fd(), POLLIN},
		{reader ? output_reader_fd(reader) : -1, POLLIN},
		{loop->notice_added.fd, POLLIN},
		{session_fd(ui->session), POLLIN},
		{loop->has_noise ? -1 : terminal_noise_fd(), POLLIN},
		{interrupts_fd(), POLLIN},
	};
	const struct pollfd *keys = &sources[0], *signals = &sources[1], *output = &sources[2],
			    *notices = &sources[3], *session = &sources[4], *noise = &sources[5];
	int ready = poll(sources, ARRAY_SIZE(sources), timeout);

	if (keys->revents & (POLLHUP | POLLERR | POLLNVAL))
		ui->quitting = true;
	else if (keys->revents)
		read_keys(loop);
	if (signals->revents) {
		terminal_handle_signals();
		ui_requery(ui); /* a view's query can depend on the width */
	}
	ui->quitting |= interrupts_first().time != 0;
	if (noise->revents)
		read_noise(loop);
	if (output->revents)
		read_command_output(loop);
	if (notices->revents) {
		wakeup_clear(&loop->notice_added);
		messages_changed(loop, false);
	}

	/* Last, so that the keys apply to the rows that the user saw. */
	if (session->revents || !ready)
		read_session(loop);
}

static void draw_if_due(struct loop *loop)
{
	struct ui *ui = &loop->ui;

	if (!loop->draw_at || clock_now() < loop->draw_at)
		return;
	loop->draw_at = 0;
	measure_own_cost(loop);
	ui_update_rows(ui);
	layout_draw(ui, loop->own_cost);

	/* Noise that came during the repair cannot be told from our own writes. */
	if (loop->has_noise)
		schedule_repair(loop);
	loop->has_noise = false;
	if (!ui->status.is_live && !ui->status.finished && ui->status.bytes_in_all &&
	    !ui->time.paused)
		draw_within(loop, PROGRESS_INTERVAL); /* for the percentage loaded */
}

/* Lets another signal end a save that hangs. That must not leave a command running. */
static void allow_signals(struct ui *ui)
{
	interrupts_take();
	if (ui->options->command_output)
		session_end_command(ui->session, interrupts_first());
	interrupts_release();

	int number = interrupts_take();

	if (number)
		raise(number);
}

static void wait_for_jobs(struct ui *ui)
{
	struct pollfd session = {session_fd(ui->session), POLLIN};

	if (*ui->status.download.text && ui->query.jobs.count)
		notice_warning(ui->notices, "screen-downloads-skipped");
	session_skip_downloads(ui->session);
	for (ui_finish_jobs(ui); ui->query.jobs.count; ui_finish_jobs(ui)) {
		poll(&session, 1, 100);
		ui_set_snapshot(ui, session_take_snapshot(ui->session));
	}
}

static void run_loop(struct loop *loop)
{
	struct ui *ui = &loop->ui;

	while (!ui->quitting) {
		const struct view *view = ui_base_pane(ui)->view;

		if (ui_announce_notices(ui))
			draw_within(loop, 0);
		send_query(loop);

		bool view_polls = view->update && view->update(ui);

		send_query(loop); /* the update may have changed it */
		draw_if_due(loop);
		wait_for_events(loop, milliseconds_to_sleep(loop, view_polls));
	}
}

/* A pipe's writer, such as ssh or stacktop record, writes on our terminal too. */
static bool expects_noise(const struct ui *ui)
{
	return ui->options->command_output || (!ui->status.is_live && !ui->status.bytes_in_all) ||
	       getenv("DEBUGINFOD_VERBOSE");
}

struct error *screen_run(struct session *session, const struct screen_options *options,
			 struct notices *notices, size_t *notices_shown, bool *save_failed)
{
	struct loop loop = {
		.ui = {session, options, notices, .started = clock_now()},
		.own_cost = -1,
		.cost_time = clock_now(),
	};
	struct ui *ui = &loop.ui;
	cleanup(wakeup_close) struct wakeup notice_added = {-1};

	TRY(config_load(&ui->config));
	TRY(wakeup_open(&notice_added));
	session_get_status(session, &ui->status);
	TRY(terminal_open(ui->config.mouse && !options->no_mouse, expects_noise(ui)));
	ui->theme = theme_choose((enum theme_choice)ui->config.theme, ui->config.ascii);
	ui_init(ui, view_table);
	loop.notice_added = notice_added;
	notices_set_wakeup(notices, &notice_added);
	run_loop(&loop);
	notices_set_wakeup(notices, NULL);
	terminal_close();

	if (ui->query.jobs.count)
		allow_signals(ui);
	*notices_shown = MAX(ui->messages.notices_announced, ui->messages.notices_read);
	wait_for_jobs(ui);
	*save_failed = ui->query.save_failed;
	ui_free(ui);
	return NULL;
}
