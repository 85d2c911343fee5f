#include "core/profile/store/script_coverage.h"

#include "core/base/privilege.h"
#include "core/base/text.h"

#define DENIED_CAUSE "no permission to read the process's memory (Yama, or another user's process)"

uint64_t script_samples(const struct script_coverage *coverage)
{
	return coverage->samples[SCRIPT_READ] + coverage->samples[SCRIPT_PARTLY_NAMED] +
	       coverage->samples[SCRIPT_TOO_DEEP] + script_samples_missing(coverage);
}

uint64_t script_samples_missing(const struct script_coverage *coverage)
{
	uint64_t missing = 0;

	for (enum script_status status = 0; status < SCRIPT_STATUS_COUNT; status++)
		missing += script_is_missing(status) ? coverage->samples[status] : 0;
	return missing;
}

const char *script_remedy(enum script_status status)
{
	switch (status) {
	case SCRIPT_PARTLY_NAMED:
		return "their code was moved or freed, or its process exited, before it was read; "
		       "for JavaScript, sudo names more closures";
	case SCRIPT_TOO_DEEP:
		return "only the innermost ones were read, so outer functions miss these samples";
	case SCRIPT_DENIED:
		return DENIED_CAUSE "; sample with sudo";
	case SCRIPT_UNKNOWN_VERSION:
		return "stacktop reads CPython 3.8 to 3.15, Java 11, 17, 21 and 25, and Node 18, "
		       "20, 22 and 24 to 26; run it with one of those";
	case SCRIPT_NOT_RECORDED:
		return "a perf.data file has none; record with stacktop";
	case SCRIPT_STARTING:
		return "they were taken before the interpreter was found; sample for longer";
	case SCRIPT_NO_READER:
		return "without BPF, none are read on the whole machine, at probes, in brief "
		       "waits, or with under 4 KiB of stack; use sudo";
	case SCRIPT_READ_LATE:
		return "the thread ran on before it could be read; use sudo, since root reads at "
		       "the sample";
	case SCRIPT_LOST:
		return "the buffer for them was full; lower the rate with -F or -c";
	case SCRIPT_INCONSISTENT:
		return "the interpreter was between two states; a few are normal, and need no fix";
	case SCRIPT_EXITED:
		return "the process exited before its last samples were named; a few are normal";
	case SCRIPT_NO_STACK_COPY:
		return "Java and JavaScript frames are found in the copy of the stack; leave out "
		       "--call-graph";
	default:
		return NULL;
	}
}

char *script_explain(const struct script_coverage *coverage, enum script_status status,
		     bool is_live)
{
	autofree char *remedy = is_live && status == SCRIPT_DENIED
					? xasprintf(DENIED_CAUSE "; %s", memory_read_fix())
					: xstrdup(script_remedy(status));

	return xasprintf("%s of %s samples in a script lack %s frames (%s): %s",
			 figure_count(coverage->samples[status]).text,
			 figure_count(script_samples(coverage)).text,
			 script_is_missing(status)   ? "its"
			 : status == SCRIPT_TOO_DEEP ? "its outer"
						     : "the names of some",
			 script_status_name(status), remedy);
}
