#include "core/model/script_status.h"

#include "core/base/util.h"

static const char *const names[SCRIPT_STATUS_COUNT] = {
	[SCRIPT_NONE] = "none",
	[SCRIPT_READ] = "read",
	[SCRIPT_PARTLY_NAMED] = "partly named",
	[SCRIPT_TOO_DEEP] = "too deep",
	[SCRIPT_DENIED] = "denied",
	[SCRIPT_UNKNOWN_VERSION] = "unknown version",
	[SCRIPT_NOT_RECORDED] = "not recorded",
	[SCRIPT_STARTING] = "starting",
	[SCRIPT_NO_READER] = "no reader",
	[SCRIPT_READ_LATE] = "read late",
	[SCRIPT_LOST] = "lost",
	[SCRIPT_INCONSISTENT] = "inconsistent",
	[SCRIPT_EXITED] = "exited",
	[SCRIPT_NO_STACK_COPY] = "no stack copy",
};

const char *script_status_name(enum script_status status)
{
	return names[status];
}

bool script_status_parse(const char *name, enum script_status *status)
{
	for (enum script_status each = 0; each < SCRIPT_STATUS_COUNT; each++) {
		if (same_text(name, names[each])) {
			*status = each;
			return true;
		}
	}
	return false;
}
