#include "tui/commands/pickers.h"

#include "core/model/wait.h"
#include "tui/commands/navigation.h"
#include "tui/commands/wait_commands.h"
#include "tui/widgets/process_rows.h"

#define EVERYTHING UINT64_MAX

static struct dialog *open_with_all(struct ui *ui, const struct prompt *prompt, const char *all)
{
	struct dialog *dialog = ui_open_dialog(ui, prompt, NULL);

	dialog_add(dialog, (struct choice){.label = all, .value = EVERYTHING}, true);
	return dialog;
}

static void task_picked(struct ui *ui, struct choice choice)
{
	struct filters *filters = filters_change(ui);
	uint64_t task = choice.value == EVERYTHING ? 0 : choice.value;

	filters_set_task(filters, (uint32_t)(task >> 32), (uint32_t)task);

	/* Folded input has thread names but no ids, so filter by name. */
	if (!task)
		filters_set_exact(&filters->query.comm, choice.value ? NULL : choice.label);
}

static char *describe_process(const struct process_row *process)
{
	const struct identity *identity = process->threads[0]->identity;
	struct buffer note = {0};

	buffer_printf(&note, "pid %u", process->pid);
	if (!identity)
		return note.data;

	const char *parts[] = {identity->user, identity->container, identity->cmdline,
			       identity->unit};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i] && *parts[i])
			buffer_printf(&note, "  %s", parts[i]);
	return note.data;
}

static void add_processes(struct ui *ui, struct dialog *dialog, uint32_t current)
{
	uint64_t all = threads_weight(ui->snapshot);
	size_t count;
	struct process_row *processes = process_rows(ui->snapshot, &dialog->arena, &count);

	for (struct process_row *process = processes; process < processes + count; process++) {
		autofree char *note = describe_process(process);

		dialog_add(dialog,
			   (struct choice){process->name, process->pid ? note : NULL,
					   percent_of(process->weight[0], all),
					   pair_key(process->pid, 0)},
			   current ? process->pid == current : process == processes);
	}
}

static void add_threads(struct ui *ui, struct dialog *dialog, uint32_t current)
{
	uint64_t all = threads_weight(ui->snapshot);

	vec_each(thread, &ui->snapshot->threads) {
		autofree char *note =
			xasprintf("tid %u in %s  %s", thread->tid, process_name(thread),
				  identity_value(thread->identity, LABEL_KEY_CMDLINE) ?: "");

		dialog_add(dialog,
			   (struct choice){thread_name(thread), thread->tid ? note : NULL,
					   percent_of(thread->weight[0], all), thread->tid},
			   current ? thread->tid == current : dialog->choices.count == 1);
	}
}

void pick_task(struct ui *ui, enum action action)
{
	static const struct prompt processes = {{"Process", PICKER_HINT, true}, task_picked};
	static const struct prompt threads = {{"Thread", PICKER_HINT, true}, task_picked};
	const struct query *query = &ui->filters.query;
	const struct row *row = ui_selected(ui) ?: &(const struct row){0};
	uint32_t pid = query->pids.count ? query->pids.items[0] : 0;
	uint32_t tid = query->tids.count ? query->tids.items[0] : 0;

	if (!ui->snapshot)
		return;
	if (action == ACTION_PICK_PROCESS)
		add_processes(ui, open_with_all(ui, &processes, "all processes"), row->pid ?: pid);
	else
		add_threads(ui, open_with_all(ui, &threads, "all threads"), row->tid ?: tid);
}

static void set_chosen(char **pattern, struct choice choice)
{
	if (!choice.is_typed)
		filters_set_exact(pattern, choice.value == EVERYTHING ? NULL : choice.label);
	else
		filters_set_pattern(pattern, choice.label);
}

static void library_picked(struct ui *ui, struct choice choice)
{
	set_chosen(&filters_change(ui)->query.dso, choice);
}

void pick_library(struct ui *ui, enum action action)
{
	static const struct prompt prompt = {{"Library", PICKER_HINT, true, "all that match"},
					     library_picked};
	const struct row *row = ui_selected(ui);
	const char *current = !row	      ? NULL
			      : row->function ? row->function->library_label
					      : row->text;

	(void)action;
	if (!ui->snapshot)
		return;

	struct dialog *dialog = open_with_all(ui, &prompt, "all libraries");

	vec_each(library, &ui->snapshot->libraries) {
		const char *name = library_filter_text(library);
		double share = snapshot_share(ui->snapshot, 0, library->self[0]);

		if (*name)
			dialog_add(dialog, (struct choice){name, .share = share},
				   same_text(library->label, current));
	}
}

static void capture_picked(struct ui *ui, struct choice choice)
{
	set_chosen(&filters_change(ui)->query.label_value, choice);
}

void pick_capture(struct ui *ui, enum action action)
{
	static const struct prompt masked = {{"Captured text", PICKER_HINT, true, "all that match"},
					     capture_picked};
	static const struct prompt plain = {{"Captured text",
					     "type to narrow; Esc, then M masks SQL values", true,
					     "all that match"},
					    capture_picked};
	const struct row *row = ui_selected(ui);

	(void)action;
	if (!ui->snapshot || (!ui->snapshot->label_rows.count && !ui->filters.query.label_value)) {
		ui_flash(ui, STYLE_WARM,
			 "No text was captured; --capture SYMBOL attaches it to samples");
		return;
	}

	struct dialog *dialog =
		open_with_all(ui, ui->filters.query.masks_literals ? &masked : &plain, "any text");
	uint64_t all = threads_weight(ui->snapshot);

	vec_each(capture, &ui->snapshot->label_rows)
		dialog_add(
			dialog,
			(struct choice){capture->text, .share = percent_of(capture->weight, all)},
			row && same_text(row->text, capture->text));
}

static void event_picked(struct ui *ui, struct choice choice)
{
	free(take(ui->query.wanted_event));
	if (!choice.is_typed && choice.value != EVERYTHING) {
		ui->query.event = (uint32_t)choice.value;
		ui->query.events_known = 0;
		ui_requery(ui);
		return;
	}
	ui_add_event(ui, choice.label);
}

static void suggest_events(const struct snapshot *snapshot, struct dialog *dialog)
{
	static const struct choice suggestions[] = {
		{"cpu", "add: time on a CPU"},
		{"off-cpu", "add: time asleep or waiting for a CPU"},
		{"wall", "add: both of those together"},
		{"rss", "add: memory made resident, and still so"},
		{"heap", "add: bytes from malloc, not yet freed; needs root"},
		{"alloc", "add: bytes from malloc, freed or not; needs root"},
		{"page-faults", "add: first touches of memory, and paging"},
		{"context-switches", "add: each time a thread leaves its CPU"},
		{"block:block_bio_queue", "add: disk I/O, where it is caused"},
		{"cache-misses", "add: needs hardware counters"},
		{"branch-misses", "add: needs hardware counters"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(suggestions); i++) {
		struct choice choice = {suggestions[i].label, suggestions[i].note,
					.value = EVERYTHING};
		bool is_open = false;

		vec_each(event, &snapshot->events)
			is_open |= strcmp(event->name, choice.label) == 0;
		if (!is_open)
			dialog_add(dialog, choice, false);
	}
}

void pick_event(struct ui *ui, enum action action)
{
	static const struct prompt fixed = {{"Event", PICKER_HINT, true}, event_picked};
	static const struct prompt extensible = {
		{"Event", "or type any event, as for -e", true, "add"}, event_picked};
	const struct snapshot *snapshot = ui->snapshot;
	bool can_add = ui_is_sampling(ui);

	(void)action;
	if (!snapshot)
		return;

	struct dialog *dialog = ui_open_dialog(ui, can_add ? &extensible : &fixed, NULL);

	for (uint32_t i = 0; i < snapshot->events.count; i++) {
		const char *name = snapshot->events.items[i].name;
		uint64_t samples = snapshot->event_samples.items[i];
		autofree char *note =
			samples && snapshot->events.items[i].is_uncounted ? xstrdup("weights only")
			: samples ? xasprintf("%s samples", figure_count(samples).text)
				  : text_sanitize(explain_silence(ui, name));

		dialog_add(dialog, (struct choice){name, note, .value = i}, i == ui->query.event);
	}
	if (can_add)
		suggest_events(snapshot, dialog);
}

static void grouping_picked(struct ui *ui, struct choice choice)
{
	bool is_field = choice.is_typed || (!same_text(choice.label, LABEL_KEY_CAPTURE) &&
					    !identity_key_position(choice.label));

	if (!choice.is_typed && same_text(choice.label, label_name(LABEL_KEY_WAKER)) &&
	    !waits_show_wakers(ui))
		return;

	struct query *query = &filters_change(ui)->query;
	struct pane *tree = ui_pane_opened_by(ui, ACTION_TREE);

	query->by = choice.is_typed ? BY_LABEL : (enum grouping)choice.value;
	free(take(query->by_label));
	if (query->by == BY_LABEL)
		query->by_label = xasprintf("%s%s", is_field ? LABEL_KEY_FIELD : "", choice.label);
	if (!(ui->tab->view->flags & VIEW_REGROUPS_IN_PLACE))
		navigate_view(ui, ACTION_TREE);

	/* Collapse the tree, so that it lists the groups. */
	list_free(&tree->list);
	tree->list.all_collapsed = true;
	ui->carried.function = 0;
}

static void add_grouping(const struct query *query, struct dialog *dialog, struct choice choice)
{
	dialog_add(dialog, choice,
		   choice.value == query->by &&
			   (query->by != BY_LABEL ||
			    same_text(label_name(query->by_label), choice.label)));
}

void pick_grouping(struct ui *ui, enum action action)
{
	static const struct prompt prompt = {{"Group by", PICKER_HINT, true, "the event's field"},
					     grouping_picked};
	static const struct choice choices[] = {
		{"comm", "the thread's name", .value = BY_COMM},
		{"pid", "process", .value = BY_PID},
		{"tid", "thread", .value = BY_TID},
		{"cpu", "where it ran", .value = BY_CPU},
		{LABEL_KEY_CMDLINE, "the command line, or a server's title", .value = BY_LABEL},
		{LABEL_KEY_USER, "who runs the process", .value = BY_LABEL},
		{LABEL_KEY_CGROUP, "the process's control group", .value = BY_LABEL},
		{LABEL_KEY_CONTAINER, "docker, podman, Kubernetes and others", .value = BY_LABEL},
		{LABEL_KEY_UNIT, "of systemd", .value = BY_LABEL},
		{LABEL_KEY_CAPTURE, "the text that --capture read", .value = BY_LABEL},
		{"nothing", "merge all stacks", .value = BY_NOTHING},
	};
	static const struct choice of_waits[] = {
		{"reason", "why it waited", .value = BY_LABEL},
		{"lock", "the lock that it waited for", .value = BY_LABEL},
		{"waker", "the thread that ended the wait", .value = BY_LABEL},
	};
	struct dialog *dialog = ui_open_dialog(ui, &prompt, NULL);
	bool has_waits = ui->snapshot && ui->snapshot->waits.column == 0;

	(void)action;
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		add_grouping(&ui->filters.query, dialog, choices[i]);
	for (size_t i = 0; has_waits && i < ARRAY_SIZE(of_waits); i++)
		add_grouping(&ui->filters.query, dialog, of_waits[i]);
}

static void sort_picked(struct ui *ui, struct choice choice)
{
	ui->sort = (enum sort_key)choice.value;
	vec_each(pane, &ui->panes)
		if (pane->view->flags & VIEW_SORTED)
			pane->list.selected = 0;
	ui_select_key(ui, 0);
}

void pick_sort(struct ui *ui, enum action action)
{
	static const struct prompt prompt = {{"Sort by", PICKER_HINT, true}, sort_picked};
	static const struct choice choices[] = {
		{"self", "samples in the function itself", .value = SORT_SELF},
		{"total", "with all that it calls", .value = SORT_TOTAL},
		{"name", .value = SORT_NAME},
		{"library", .value = SORT_LIBRARY},
		{"change", "the furthest from the baseline first", .value = SORT_CHANGE},
	};

	(void)action;
	if (!(ui_view(ui)->flags & VIEW_SORTED)) {
		ui_flash(ui, STYLE_WARM,
			 "This view has one order; Functions, Processes, Libraries and "
			 "Durations can be sorted");
		return;
	}

	struct dialog *dialog = ui_open_dialog(ui, &prompt, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (choices[i].value != SORT_CHANGE || ui->query.comparing)
			dialog_add(dialog, choices[i], choices[i].value == ui->sort);
}
