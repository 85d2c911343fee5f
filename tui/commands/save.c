#include "tui/commands/save.h"

#include <sys/stat.h>

#include "core/base/user.h"
#include "core/format/export.h"

/* How long a save waits for a symbol server before it uses the names known so far. */
#define DOWNLOAD_WAIT (2 * SECOND)

/* The rows after the formats. */
#define LINES_CHOICE "annotate"
#define ASSEMBLY_CHOICE "assembly"

#define PATH_DIALOG                                                                                \
	{                                                                                          \
		"Save as", "Enter saves; Esc cancels"                                              \
	}

/* What to write: a format, or with `function`, its annotation as text. */
struct save_subject {
	enum format format;
	function_id function;
	bool assembly;
};

struct saving {
	struct notices *notices;
	struct query query;
	struct save_subject subject;
	char *path;
	uint64_t deadline;
	struct annotator *annotator; /* only for an annotation */
	bool names_are_final;
	struct export_data data;
	struct error *error;
};

/* Instructions that were never sampled may need debug information that is not read yet. */
static bool is_annotation_final(struct profile *profile, struct saving *saving)
{
	struct annotation *annotation =
		annotator_run(saving->annotator, profile, &saving->query, saving->subject.function);
	bool is_final = !annotation->provisional;

	annotation_destroy(annotation);
	return is_final;
}

static bool is_ready(struct profile *profile, void *context)
{
	struct saving *saving = context;
	bool is_late = clock_now() > saving->deadline;

	saving->names_are_final = profile_names_are_final(profile);
	if (saving->names_are_final)
		return !saving->annotator || is_late || is_annotation_final(profile, saving);
	return is_late && *symbolizer_download_progress(profile_symbolizer(profile)).text;
}

static void prepare(struct profile *profile, void *context)
{
	struct saving *saving = context;
	struct export_data *data = &saving->data;

	*data = export_prepare(profile, &saving->query, saving->subject.format);
	if (!saving->annotator)
		return;
	data->annotation = annotator_run(saving->annotator, profile, &data->snapshot->query,
					 saving->subject.function);
	data->assembly = saving->subject.assembly;
	saving->error = annotation_check(data->annotation);
	annotator_destroy(take(saving->annotator));
}

static void write_file(void *context)
{
	struct saving *saving = context;

	if (!saving->error)
		saving->error = export_write_file(&saving->data, saving->path, saving->notices);
	export_free(&saving->data);
}

static void saved(struct ui *ui, void *context)
{
	autofree struct saving *saving = context;
	const char *caveat = saving->names_are_final ? "" : ", without the names still downloading";

	ui->query.save_failed = saving->error;
	if (saving->error) {
		ui_flash(ui, STYLE_HOT, "Not saved: %s", saving->error->message);
		notice_error(ui->notices, "screen-save-failed", saving->error->message);
	} else {
		ui_flash(ui, *caveat ? STYLE_WARM : STYLE_GOOD, "Saved %s%s", saving->path, caveat);
		notice_info(ui->notices, "screen-saved", saving->path, caveat);
	}
	if (saving->annotator)
		annotator_destroy(saving->annotator);
	error_destroy(saving->error);
	query_free(&saving->query);
	free(saving->path);
}

/* The path is typed into a dialog, so no shell has expanded it. */
static char *expand_home(const char *path)
{
	autofree char *home = caller_home();

	return home && starts_with(path, "~/") ? xasprintf("%s%s", home, path + 1) : xstrdup(path);
}

static void start_saving(struct ui *ui, struct save_subject subject, const char *path)
{
	struct saving *saving = xnew(struct saving);
	struct query *query = &saving->query;

	*saving = (struct saving){ui->notices, .subject = subject, xstrdup(path),
				  clock_now() + DOWNLOAD_WAIT};
	ui_compose_shown(ui, query);
	query->no_cmdline = ui->saves_no_cmdline;
	query->through = ui->filters.query.through;
	query->folding.frames = ui->filters.query.folding.frames;
	filters_set_pattern(&query->filter, ui->filters.filter);
	if (subject.function) {
		saving->annotator = annotator_create(ui->options->symfs);
		query->other_events = query->compare = false;

		/* A zoom on the function drops none of its samples, but makes its share 100 %. */
		if (query->through == subject.function)
			query->through = 0;
	}
	ui_flash(ui, STYLE_PLAIN, "Saving %s…", path);
	ui_post_job(ui, (struct profile_job){prepare, saving, is_ready, write_file}, saved);
}

/* Why the user should confirm the path, or NULL. */
static const char *doubt_about(enum format format, const char *path)
{
	struct stat status;
	bool exists = lstat(path, &status) == 0;

	if (!format_is_misnamed(format, path))
		return exists ? "exists: Enter replaces it" : NULL;
	return exists ? "exists, as another format: Enter replaces it"
		      : "another format's: Enter saves";
}

static void confirm_path(struct ui *ui, struct choice choice, struct save_subject subject)
{
	autofree char *path = expand_home(choice.label);
	bool was_warned = choice.note;
	const char *doubt = was_warned ? NULL : doubt_about(subject.format, path);

	if (!*path || same_text(path, "-")) {
		ui_flash(ui, STYLE_HOT, "Not saved: the file needs a name");
	} else if (doubt) {
		struct dialog *again = ui_open_dialog(ui, ui->prompt, choice.label);

		again->value = choice.value;
		again->warning = doubt;
	} else {
		start_saving(ui, subject, path);
	}
}

static void format_path_entered(struct ui *ui, struct choice choice)
{
	confirm_path(ui, choice, (struct save_subject){(enum format)choice.value});
}

static void lines_path_entered(struct ui *ui, struct choice choice)
{
	confirm_path(ui, choice, (struct save_subject){FORMAT_TEXT, choice.value});
}

static void assembly_path_entered(struct ui *ui, struct choice choice)
{
	confirm_path(ui, choice, (struct save_subject){FORMAT_TEXT, choice.value, true});
}

static void ask_for_path(struct ui *ui, const struct prompt *prompt, enum format format,
			 uint64_t value)
{
	time_t now = time(NULL);
	struct tm local;
	char stamp[32] = "";

	if (localtime_r(&now, &local))
		strftime(stamp, sizeof(stamp), "-%Y%m%d-%H%M%S", &local);

	autofree char *name = xasprintf("stacktop%s%s", stamp, format_info(format)->extension);

	ui_open_dialog(ui, prompt, name)->value = value;
}

/* A row is known by its label. The value of each is the function on offer. */
static void format_picked(struct ui *ui, struct choice choice)
{
	static const struct prompt of_format = {PATH_DIALOG, format_path_entered};
	static const struct prompt of_lines = {PATH_DIALOG, lines_path_entered};
	static const struct prompt of_assembly = {PATH_DIALOG, assembly_path_entered};

	for (enum format format = 0; format < FORMAT_COUNT; format++)
		if (same_text(choice.label, format_info(format)->name))
			return ask_for_path(ui, &of_format, format, format);
	if (same_text(choice.label, LINES_CHOICE))
		return ask_for_path(ui, &of_lines, FORMAT_TEXT, choice.value);
	if (same_text(choice.label, ASSEMBLY_CHOICE))
		return ask_for_path(ui, &of_assembly, FORMAT_TEXT, choice.value);
	ui->saves_no_cmdline = !ui->saves_no_cmdline;
	save_open_with(ui, choice.value);
}

static void offer_annotation(struct dialog *dialog, const struct function *function)
{
	autofree char *lines = xasprintf("hot lines of %s", function->name);
	autofree char *instructions = xasprintf("hot instructions of %s", function->name);

	dialog_add(dialog, (struct choice){LINES_CHOICE, lines, .value = function->id}, false);
	if (function->kind != CODE_SCRIPT)
		dialog_add(dialog,
			   (struct choice){ASSEMBLY_CHOICE, instructions, .value = function->id},
			   false);
}

void save_open_with(struct ui *ui, function_id id)
{
	static const struct prompt prompt = {{"Save what is on screen", "type to narrow", true},
					     format_picked};
	enum format usual =
		ui->tab->view->flags & VIEW_SAVES_AS_SVG ? FORMAT_SVG : FORMAT_RECORDING;
	struct choice cmdlines = {ui->saves_no_cmdline ? "[ ] cmdlines" : "[x] cmdlines",
				  ui->saves_no_cmdline ? "left out; Enter saves command lines too"
						       : "can hold secrets; Enter leaves them out",
				  .value = id};
	const struct function *function =
		id && ui->snapshot ? snapshot_find(ui->snapshot, id) : NULL;
	struct dialog *dialog = ui_open_dialog(ui, &prompt, NULL);

	for (enum format format = 0; format < FORMAT_COUNT; format++)
		dialog_add(dialog,
			   (struct choice){format_info(format)->name, format_info(format)->summary},
			   format == usual);
	if (function && !function->is_root && function->kind != CODE_MARK)
		offer_annotation(dialog, function);
	dialog_add(dialog, cmdlines, false);
}

void save_open(struct ui *ui, enum action action)
{
	const struct row *row = ui_selected(ui);

	(void)action;
	save_open_with(ui, row && row->function ? row->function->id : 0);
}
