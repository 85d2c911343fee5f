#include "core/profile/store/script_coverage.h"

#include "core/base/privilege.h"
#include "core/base/text.h"

static const char *const remedies[SCRIPT_STATUS_COUNT] = {
	[SCRIPT_TOO_DEEP] = "only the innermost ones were read; --focus on an outer function "
			    "misses these samples",
	[SCRIPT_UNKNOWN_VERSION] =
		"stacktop reads CPython 3.8 to 3.15; run the script with one of those",
	[SCRIPT_NOT_RECORDED] = "a perf.data file has none; record with stacktop",
	[SCRIPT_STARTING] = "they were taken before the interpreter was found; sample for longer",
	[SCRIPT_READ_LATE] = "the thread ran on before it could be read; use sudo, since root "
			     "reads at the sample",
	[SCRIPT_LOST] = "the buffer for them was full; lower the rate with -F or -c",
	[SCRIPT_INCONSISTENT] =
		"the interpreter was between two states; a few are normal, and need no fix",
};

uint64_t script_samples(const struct script_coverage *coverage)
{
	return coverage->samples[SCRIPT_READ] + coverage->samples[SCRIPT_TOO_DEEP] +
	       script_samples_missing(coverage);
}

uint64_t script_samples_missing(const struct script_coverage *coverage)
{
	uint64_t missing = 0;

	for (enum script_status status = 0; status < SCRIPT_STATUS_COUNT; status++)
		missing += script_is_missing(status) ? coverage->samples[status] : 0;
	return missing;
}

char *script_remedy(enum script_status status)
{
	if (status == SCRIPT_DENIED)
		return xasprintf("no permission to read the process's memory (Yama, or another "
				 "user's process); %s",
				 memory_read_fix());
	return xstrdup_or_null(remedies[status]);
}

char *script_explain(const struct script_coverage *coverage, enum script_status status)
{
	autofree char *remedy = script_remedy(status);

	return xasprintf("%s of %s samples in a script lack its %sframes (%s): %s",
			 figure_count(coverage->samples[status]).text,
			 figure_count(script_samples(coverage)).text,
			 script_is_missing(status) ? "" : "outer ", script_status_name(status),
			 remedy);
}
