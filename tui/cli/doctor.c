/* stacktop doctor: what works on this machine, what does not, and the fix. It changes nothing. */
#include "tui/cli/doctor.h"

#include <sys/utsname.h>

#include "core/base/privilege.h"
#include "core/pipeline/sinks/push/push_http.h"
#include "core/source/target/task_set.h"
#include "symbols/download/debuginfod.h"
#include "tui/cli/commands.h"

void print_finding(enum health health, const char *subject, const char *format, ...)
{
	static const char *const words[] = {"ok", "limited", "BROKEN"};
	autofree char *text = FORMATTED(format);
	autofree char *line = xasprintf("%-8s %-22s %s", words[health], subject, text);

	puts(text_sanitize(line));
}

void print_fix(const char *format, ...)
{
	autofree char *text = FORMATTED(format);

	printf("%-8s %-22s fix: %s\n", "", "", text_sanitize(text));
}

void print_outcome(const char *subject, struct error *error, const char *works)
{
	print_finding(error ? HEALTH_LIMITED : HEALTH_OK, subject, "%s",
		      error ? error->message : works);
	error_destroy(error);
}

void print_memory_finding(const char *subject, bool readable, const char *refusal)
{
	if (readable) {
		print_finding(HEALTH_OK, subject, "deep and sleeping stacks can be read");
		return;
	}
	print_finding(HEALTH_LIMITED, subject,
		      "%s deep stacks may stay cut, and sleeping threads lack theirs", refusal);
	print_fix("%s", memory_read_fix());
}

/* 1 for a macro that is defined as 1, as the Makefile does, and 0 for one that is not defined. */
#define SPELLING(text) #text
#define IS_BUILT(macro) (SPELLING(macro)[0] == '1')

static void check_libraries(void)
{
	const struct {
		bool built;
		const char *name, *package, *feature;
	} libraries[] = {
		{IS_BUILT(HAVE_LIBTRACEEVENT), "libtraceevent", "libtraceevent-dev", "tracepoints"},
		{IS_BUILT(HAVE_LIBPFM), "libpfm4", "libpfm4-dev",
		 "the processor's own event names"},
		{IS_BUILT(HAVE_CAPSTONE), "capstone", "libcapstone-dev",
		 "disassembly and, on x86, --around"},
		{IS_BUILT(HAVE_LIBBPF), "libbpf", "libbpf-dev clang",
		 "script frames and --capture at every sample"},
		{IS_BUILT(HAVE_JANSSON), "libjansson", "libjansson-dev",
		 "opening speedscope's JSON and .cpuprofile"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++) {
		print_finding(libraries[i].built ? HEALTH_OK : HEALTH_LIMITED, libraries[i].name,
			      "%s, for %s", libraries[i].built ? "built in" : "missing",
			      libraries[i].feature);
		if (!libraries[i].built)
			print_fix("sudo apt-get install %s, then: make", libraries[i].package);
	}
	print_outcome("libdebuginfod", debuginfod_load(),
		      "loaded, for symbols from the servers in DEBUGINFOD_URLS");
	print_outcome("libcurl", libcurl_load(), "loaded, for record --push");
	if (!IS_BUILT(HAVE_RUST_DEMANGLER))
		print_finding(HEALTH_LIMITED, "libiberty",
			      "too old to demangle Rust's names: build with that of binutils 2.34 "
			      "or later");
}

struct error *command_doctor(struct options *options, int *status)
{
	struct target target = {.pids = options->session.target.pids, .no_inherit = true};
	cleanup(task_set_free) struct task_set task_set = {.cgroup_fd = -1};
	struct utsname system = {0};

	if (target.pids)
		TRY(task_set_init(&target, true, NULL, &task_set));
	uname(&system);
	printf("stacktop %s on Linux %s, %s\n", STACKTOP_VERSION, system.release, system.machine);
	*status = examine_machine() == HEALTH_BROKEN;
	check_libraries();
	vec_each(pid, &task_set.pids)
		*status |= examine_process(*pid) == HEALTH_BROKEN;
	return NULL;
}
