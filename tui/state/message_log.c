#include "tui/notices/notice_wording.h"
#include "tui/state/ui.h"

void ui_flash(struct ui *ui, enum style style, const char *format, ...)
{
	free(ui->messages.flash);
	ui->messages.flash = text_sanitize(FORMATTED(format));
	ui->messages.flash_style = style;

	/* A hint may be replaced by a warning, but the result of a command only by an error. */
	ui->messages.flash_severity = style == STYLE_WARM ? NOTICE_WARNING : NOTICE_ERROR;
}

enum style severity_style(enum notice_severity severity)
{
	return severity == NOTICE_ERROR	    ? STYLE_HOT
	       : severity == NOTICE_WARNING ? STYLE_WARM
					    : STYLE_PLAIN;
}

bool ui_announce_notices(struct ui *ui)
{
	struct message_log *log = &ui->messages;
	size_t count = notices_count(ui->notices), chosen = count;
	enum notice_severity severity = ui->time.paused ? NOTICE_ERROR : NOTICE_INFO;

	for (size_t i = log->notices_announced; i < count; i++) {
		if (notices_get(ui->notices, i)->severity >= severity) {
			severity = notices_get(ui->notices, i)->severity;
			chosen = i;
		}
	}
	if (chosen == count)
		return false;
	if (!log->flash || severity >= log->flash_severity) {
		autofree char *text = notice_text(ui->notices, chosen);

		ui_flash(ui, severity_style(severity), "%s", text);
		log->flash_severity = severity;
	}
	log->notices_announced = count;
	ui->rows_are_stale |= ui->pager != NULL;
	return true;
}
