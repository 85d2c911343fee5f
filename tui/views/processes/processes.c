/* Processes as a list, a tree or groups. Each expands into its threads. */
#include "tui/views/processes/process_columns.h"

/* A list with no more processes than this starts with their threads shown. */
#define FEW_PROCESSES 3

/* A sole thread says nothing more than its row, unless it is a notable part of the row's sums. */
static bool is_listed(const struct processes_state *state, const struct process_entry *entry)
{
	const struct process_entry *parent = entry->parent;

	return entry->kind != ENTRY_THREAD || parent->threads > 1 ||
	       (parent->processes > 1 && entry->weight[0] > state->entries.weight / 100);
}

static const struct process_entry *next_listed(const struct processes_state *state,
					       const struct process_entry *entry)
{
	while (entry && !is_listed(state, entry))
		entry = entry->next_sibling;
	return entry;
}

static const char *row_text(const struct processes_state *state, struct list *list,
			    const struct process_entry *entry)
{
	if (entry->kind != ENTRY_THREAD || state->layout != LAYOUT_TREE)
		return entry->command;

	autofree char *marked = xasprintf("{%s}", entry->name); /* as in pstree */

	return arena_strdup(&list->arena, marked);
}

static bool starts_expanded(const struct processes_state *state, const struct process_entry *entry)
{
	if (state->layout == LAYOUT_TREE)
		return entry->processes > 1;
	return state->layout == LAYOUT_LIST && state->entries.processes <= FEW_PROCESSES;
}

/* Adds the entry and its later siblings. `guides` are their parent's. */
static void add_rows(const struct processes_state *state, struct list *list,
		     const struct process_entry *entry, uint32_t depth, uint64_t guides)
{
	for (const struct process_entry *next; entry; entry = next) {
		const struct process_entry *child = next_listed(state, entry->first_child);

		next = next_listed(state, entry->next_sibling);

		struct row row = {.key = entry->key,
				  .text = row_text(state, list, entry),
				  .item = entry,
				  .pid = entry->pid,
				  .tid = entry->tid,
				  .depth = depth,
				  .indent = depth,
				  .guides = depth ? guides << 1 | (next != NULL) : 0};

		if (!child)
			list_add(list, row);
		else if (list_add_parent(list, row, starts_expanded(state, entry)))
			add_rows(state, list, child, depth + 1, row.guides);
	}
}

static void build(struct ui *ui, struct list *list)
{
	struct processes_state *state = ui_pane(ui)->state;

	state->entries =
		process_entries_of(ui->snapshot, state->layout, state->order, &list->arena);
	add_rows(state, list, state->entries.first, 0, 0);
}

static void extend_query(struct ui *ui, struct query *query)
{
	(void)ui;
	query->processes = true;
}

static void order_picked(struct ui *ui, struct choice choice)
{
	((struct processes_state *)ui_pane(ui)->state)->order = (enum process_column)choice.value;
	ui_select_key(ui, 0);
}

static void pick_order(struct ui *ui, const struct processes_state *state)
{
	static const struct prompt prompt = {{"Sort by", PICKER_HINT, true}, order_picked};
	static const struct choice choices[] = {
		{"total", "samples, and so CPU or wait time", .value = PROCESS_WEIGHT},
		{"rss", "resident memory, the largest first", .value = PROCESS_RESIDENT},
		{"pid", .value = PROCESS_PID},
		{"user", .value = PROCESS_USER},
		{"state", "running first, then in disk wait", .value = PROCESS_STATE},
		{"command", .value = PROCESS_COMMAND},
		{"function", "the name of the hottest", .value = PROCESS_FUNCTION},
	};
	struct dialog *dialog = ui_open_dialog(ui, &prompt, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		dialog_add(dialog, choices[i], choices[i].value == state->order);
}

/* Names the layout that the key leads to. */
static const char *layout_label(struct ui *ui)
{
	static const char *const labels[] = {"Tree", "Names", "Units", "List"};

	return labels[((const struct processes_state *)ui_base_pane(ui)->state)->layout];
}

/* What is expanded in one layout means something else in another. */
static void next_layout(struct ui *ui, struct processes_state *state)
{
	state->layout = (state->layout + 1) % LAYOUT_COUNT;
	map_free(&ui_list(ui)->folds);
	ui_list(ui)->all_collapsed = false;
	ui_select_key(ui, state->layout >= LAYOUT_BY_NAME ? 0 : ui_list(ui)->selected);
}

static void add_pids(const struct process_entry *entry, struct query *query)
{
	if (entry->kind == ENTRY_PROCESS && entry->pid)
		vec_push(&query->pids, entry->pid);
	for (entry = entry->first_child; entry; entry = entry->next_sibling)
		add_pids(entry, query);
}

/* A row with sums leads to the functions of all that it sums. */
static void zoom(struct ui *ui)
{
	const struct row *row = ui_selected(ui);
	const struct process_entry *entry = row ? row->item : NULL;

	if (!entry || (entry->kind != ENTRY_GROUP && entry->processes <= 1)) {
		filters_zoom_task(ui);
		return;
	}
	ui_select(ui, ui_list(ui)->cursor);

	struct filters *filters = filters_change(ui);

	filters_set_task(filters, 0, 0);
	add_pids(entry, &filters->query);
	if (!filters->query.pids.count && entry->processes == 1)
		filters_set_exact(&filters->query.comm, entry->first_child->name);
	filters_show_functions(ui);
}

static bool act(struct ui *ui, enum action action)
{
	if (action == ACTION_ZOOM)
		zoom(ui);
	else if (action == ACTION_SORT)
		pick_order(ui, ui_pane(ui)->state);
	else if (action == ACTION_DIRECTION)
		next_layout(ui, ui_pane(ui)->state);
	else
		return false;
	return true;
}

const struct view processes_view = {
	.name = "Processes",
	.flags = VIEW_PROCESS_COLUMNS,
	.filter = FILTER_THREADS,
	.state_size = sizeof(struct processes_state),
	.extend_query = extend_query,
	.build = build,
	.draw_heading = draw_process_heading,
	.draw_row = draw_process_row,
	.describe = describe_process_row,
	.direction_label = layout_label,
	.act = act,
};
