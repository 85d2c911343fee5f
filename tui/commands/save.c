#include "tui/commands/save.h"

#include <sys/stat.h>

#include "core/base/user.h"
#include "core/format/export.h"

/* How long a save waits for a symbol server before it uses the names known so far. */
#define DOWNLOAD_WAIT (2 * SECOND)

/* The row after the formats. */
#define CMDLINE_CHOICE FORMAT_COUNT

struct saving {
	struct notices *notices;
	struct query query;
	enum format format;
	char *path;
	uint64_t deadline;
	bool names_are_final;
	struct export_data data;
	struct error *error;
};

static bool is_ready(struct profile *profile, void *context)
{
	struct saving *saving = context;

	saving->names_are_final = profile_names_are_final(profile);
	return saving->names_are_final ||
	       (clock_now() > saving->deadline &&
		*symbolizer_download_progress(profile_symbolizer(profile)).text);
}

static void prepare(struct profile *profile, void *context)
{
	struct saving *saving = context;

	saving->data = export_prepare(profile, &saving->query, saving->format);
}

static void write_file(void *context)
{
	struct saving *saving = context;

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

static void start_saving(struct ui *ui, enum format format, const char *path)
{
	struct saving *saving = xnew(struct saving);
	struct query *query = &saving->query;

	*saving = (struct saving){ui->notices, .format = format, xstrdup(path),
				  clock_now() + DOWNLOAD_WAIT};
	ui_compose_shown(ui, query);
	query->no_cmdline = ui->saves_no_cmdline;
	query->through = ui->filters.query.through;
	query->folding.frames = ui->filters.query.folding.frames;
	filters_set_pattern(&query->filter, ui->filters.filter);
	ui_flash(ui, STYLE_PLAIN, "Saving %s…", path);
	ui_post_job(ui, (struct profile_job){prepare, saving, is_ready, write_file}, saved);
}

static void path_entered(struct ui *ui, struct choice choice)
{
	autofree char *path = expand_home(choice.label);
	bool was_warned = choice.note;
	struct stat status;

	if (!*path || same_text(path, "-")) {
		ui_flash(ui, STYLE_HOT, "Not saved: the file needs a name");
	} else if (!was_warned && lstat(path, &status) == 0) {
		struct dialog *again = ui_open_dialog(ui, ui->prompt, choice.label);

		again->value = choice.value;
		again->warning = "exists: Enter replaces it";
	} else {
		start_saving(ui, (enum format)choice.value, path);
	}
}

static void open_formats(struct ui *ui);

static void format_picked(struct ui *ui, struct choice choice)
{
	static const struct prompt prompt = {{"Save as", "Enter saves; Esc cancels"}, path_entered};
	time_t now = time(NULL);
	struct tm local;
	char stamp[32] = "";

	if (choice.value == CMDLINE_CHOICE) {
		ui->saves_no_cmdline = !ui->saves_no_cmdline;
		open_formats(ui);
		return;
	}
	if (localtime_r(&now, &local))
		strftime(stamp, sizeof(stamp), "-%Y%m%d-%H%M%S", &local);

	autofree char *name =
		xasprintf("stacktop%s%s", stamp, format_info((enum format)choice.value)->extension);

	ui_open_dialog(ui, &prompt, name)->value = choice.value;
}

static void open_formats(struct ui *ui)
{
	static const struct prompt prompt = {{"Save what is on screen", "type to narrow", true},
					     format_picked};
	enum format usual =
		ui->tab->view->flags & VIEW_SAVES_AS_SVG ? FORMAT_SVG : FORMAT_RECORDING;
	struct choice cmdlines = {ui->saves_no_cmdline ? "[ ] cmdlines" : "[x] cmdlines",
				  ui->saves_no_cmdline ? "left out; Enter saves command lines too"
						       : "can hold secrets; Enter leaves them out",
				  .value = CMDLINE_CHOICE};
	struct dialog *dialog = ui_open_dialog(ui, &prompt, NULL);

	for (enum format format = 0; format < FORMAT_COUNT; format++)
		dialog_add(dialog,
			   (struct choice){format_info(format)->name, format_info(format)->summary,
					   .value = format},
			   format == usual);
	dialog_add(dialog, cmdlines, false);
}

void save_open(struct ui *ui, enum action action)
{
	(void)action;
	open_formats(ui);
}
