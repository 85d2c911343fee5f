#include "tui/views/annotate_state.h"

#include "tui/state/ui.h"

#define NAMES_RETRY (150 * MILLISECOND)

static void destroy(struct annotating *annotating)
{
	annotator_destroy(annotating->annotator);
	annotation_destroy(annotating->shown);
	annotation_destroy(annotating->fresh);
	query_free(&annotating->query);
	vec_free(&annotating->trail);
	free(annotating);
}

static void start_afresh(struct ui *ui, uint64_t selected)
{
	struct list *list = &ui->lists[VIEW_ANNOTATE];

	annotation_destroy(take(ui->annotating->shown));
	ui->annotating->seeks_hottest = !selected;
	ui->annotating->basis = 0;
	list->selected = selected;
	list->cursor = list->top = 0;
	ui->rows.count = 0;
	ui_requery(ui);
}

void annotating_enter(struct ui *ui, function_id function)
{
	if (ui->annotating) {
		vec_last(&ui->annotating->trail).selected = ui->lists[VIEW_ANNOTATE].selected;
	} else {
		ui->annotating = xnew(struct annotating);
		ui->annotating->annotator = annotator_create(ui->options->symfs);
		map_free(&ui->lists[VIEW_ANNOTATE].folds);
	}
	vec_push(&ui->annotating->trail, (struct annotated_call){function});
	start_afresh(ui, 0);
}

void annotating_leave(struct ui *ui)
{
	if (--ui->annotating->trail.count)
		start_afresh(ui, vec_last(&ui->annotating->trail).selected);
	else
		annotating_close(ui);
}

void annotating_close(struct ui *ui)
{
	struct annotating *annotating = take(ui->annotating);

	if (!annotating)
		return;
	annotating->closed = true;
	if (!annotating->busy)
		destroy(annotating);
	ui->rows.count = 0;
	ui_requery(ui);
}

void annotate_open(struct ui *ui, enum action action)
{
	const struct function *function = ui_selected_frame(ui);

	(void)action;
	if (!function)
		return;
	list_select(ui, ui_list(ui)->cursor);
	annotating_enter(ui, function->id);
}

static void annotate_job(struct profile *profile, void *context)
{
	struct annotating *annotating = context;

	annotating->fresh = annotator_run(annotating->annotator, profile, &annotating->query,
					  annotating->asked);
}

static void annotated(struct ui *ui, void *context)
{
	struct annotating *annotating = context;

	annotating->busy = false;
	if (annotating->closed) {
		destroy(annotating);
	} else if (annotating->asked == vec_last(&annotating->trail).function) {
		const char *warning = annotating->fresh->warning;
		bool is_news =
			!annotating->shown || !same_text(warning, annotating->shown->warning);

		/* The detail line keeps it too, but has room for only its start. */
		if (warning && is_news && !annotating->fresh->provisional &&
		    text_width(warning) > COLS - 2)
			ui_flash(ui, STYLE_WARM, "%s", warning);
		annotation_destroy(annotating->shown);
		annotating->shown = take(annotating->fresh);
		ui->rows.count = 0;
		ui->rows_are_stale = true;
	} else {
		annotation_destroy(take(annotating->fresh));
	}
}

bool annotating_awaits_names(const struct ui *ui)
{
	return ui->annotating && ui->annotating->shown && ui->annotating->shown->provisional;
}

/* Each job brings a snapshot too, so a new snapshot alone is no reason for another job. */
static uint64_t basis_of(const struct ui *ui)
{
	const struct snapshot *snapshot = ui->snapshot;
	uint64_t hash = hash_combine(ui->questions_asked, snapshot->columns[0].weight);

	return hash_combine(hash, snapshot->nodes.count) | 1;
}

void annotating_update(struct ui *ui)
{
	struct annotating *annotating = ui->annotating;

	if (!annotating || annotating->busy || !ui->snapshot)
		return;

	uint64_t now = clock_now(), basis = basis_of(ui);
	bool retries = annotating_awaits_names(ui) && !ui->paused &&
		       now >= annotating->asked_at + NAMES_RETRY;
	bool is_due = !annotating->basis || ui->status.finished || ui->paused ||
		      now >= annotating->asked_at + ui->refresh / 2;

	if (!retries && (basis == annotating->basis || !is_due))
		return;
	query_free(&annotating->query);
	ui_compose_query(ui, &annotating->query);
	annotating->asked = vec_last(&annotating->trail).function;
	annotating->basis = basis;
	annotating->asked_at = now;
	annotating->busy = true;
	ui_post_job(ui, annotate_job, annotated, annotating);
}

bool annotating_shows_assembly(const struct annotating *annotating)
{
	const struct annotation *annotation = annotating->shown;
	bool has_source = false;

	if (!annotation || !annotation->instructions.count)
		return false;
	vec_each(line, &annotation->lines)
		has_source |= line->text != NULL;
	return !annotation->lines.count || annotating->is_turned == has_source;
}
