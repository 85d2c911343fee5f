/* The screen's config file. */
#include "tests/fuzz/fuzz.h"
#include "tui/config.h"
#include "tui/state/view.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct config config;
	struct error *error = config_parse(size ? (const char *)data : "", size, &config);

	if (error) {
		promise(!strpbrk(error->message, "\033\n\r\a"));
		error_destroy(error);
		return 0;
	}
	promise(config.view >= 0 && view_table[config.view].tab);
	promise(config.theme >= THEME_AUTO && config.theme <= THEME_NONE);
	promise(config.sort >= SORT_SELF && config.sort < SORT_CHANGE);
	promise(config.refresh >= SLICE_LENGTH &&
		(!config.window || config.window >= SLICE_LENGTH));
	return 0;
}
