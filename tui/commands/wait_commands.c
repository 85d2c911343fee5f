#include "tui/commands/wait_commands.h"

#include "core/model/wait.h"
#include "core/profile/query/call_costs.h"
#include "tui/state/length_text.h"

static bool is_cpu_event(const struct event_info *event)
{
	return event->unit == UNIT_CPU_TIME;
}

static bool is_call_time(const struct event_info *event)
{
	return call_role_of(event) == CALL_TIME;
}

/* The current event if it is of that kind, or else the first that is; or NULL. */
static const struct event_info *find_event(const struct ui *ui,
					   bool (*is_wanted)(const struct event_info *))
{
	const struct event_info *found = NULL;

	vec_each(event, &ui->snapshot->events)
		if (is_wanted(event) &&
		    (!found || event - ui->snapshot->events.items == ui->query.event))
			found = event;
	return found;
}

static void show_event(struct ui *ui, const struct event_info *event)
{
	uint32_t number = (uint32_t)(event - ui->snapshot->events.items);

	if (number == ui->query.event)
		return;
	ui->query.event = number;
	ui->query.events_known = 0;
	ui_select_key(ui, 0);
	ui_requery(ui);
}

static bool show_waits(struct ui *ui, bool may_add)
{
	if (!ui->snapshot)
		return false;

	const struct event_info *event = find_event(ui, is_wait_event);

	if (event) {
		show_event(ui, event);
		return true;
	}
	if (!ui_is_sampling(ui)) {
		ui_flash(ui, STYLE_WARM, "No waits were sampled; they need -e off-cpu or -e wall");
		return false;
	}
	if (ui->query.adds_waits && ui->query.events_known)
		return true;
	if (!may_add) {
		ui_flash(ui, STYLE_WARM, "No waits are being sampled; O adds them");
		return false;
	}
	ui_add_event(ui, "off-cpu");
	ui->query.adds_waits = true;
	ui_select_key(ui, 0);
	return true;
}

void waits_switch_event(struct ui *ui, enum action action)
{
	(void)action;
	if (!ui->snapshot)
		return;

	const struct event_info *waits = find_event(ui, is_wait_event);
	const struct event_info *cpu = find_event(ui, is_cpu_event);

	if (!waits || waits != &ui->snapshot->events.items[ui->query.event])
		show_waits(ui, true);
	else if (cpu)
		show_event(ui, cpu);
	else
		ui_flash(ui, STYLE_WARM, "These are the waits; F2 shows other events");
}

void waits_toggle_idle(struct ui *ui, enum action action)
{
	(void)action;
	if (!ui->filters.query.no_idle && !show_waits(ui, false))
		return;
	filters_change(ui)->query.no_idle ^= true;
	ui_select_key(ui, 0);
}

bool waits_show_wakers(struct ui *ui)
{
	if (!show_waits(ui, true))
		return false;
	if (ui_is_sampling(ui) && !ui->query.has_wakers)
		live_add_events(session_live(ui->session), WAKERS_EVENT);
	ui->query.has_wakers = true;
	if (!ui->filters.query.wakers)
		filters_change(ui)->query.wakers = true;
	return true;
}

void waits_toggle_wakers(struct ui *ui, enum action action)
{
	(void)action;
	if (!(ui_base_pane(ui)->view->flags & VIEW_SHOWS_WAKERS))
		ui_flash(ui, STYLE_WARM,
			 "Wakers are in Functions, Tree, Flame and Stacks: press 1");
	else if (ui->filters.query.wakers)
		filters_change(ui)->query.wakers = false;
	else
		waits_show_wakers(ui);
}

static void length_entered(struct ui *ui, struct choice choice)
{
	uint64_t length = 0;
	struct error *error = *choice.label ? parse_length(choice.label, &length) : NULL;

	if (error)
		ui_open_dialog(ui, ui->prompt, choice.label)->warning =
			"write it as 250us, 100ms or 1.5s";
	else if (length != ui->filters.query.longer_than)
		filters_change(ui)->query.longer_than = length;
	error_destroy(error);
}

void waits_ask_length(struct ui *ui, enum action action)
{
	static const struct prompt prompt = {{"Longer than", "such as 100ms; empty shows all"},
					     length_entered};

	(void)action;
	if (ui->snapshot && (ui->filters.query.longer_than || find_event(ui, is_call_time) ||
			     show_waits(ui, false)))
		ui_open_dialog(ui, &prompt, NULL);
}
