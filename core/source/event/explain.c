/* Why an event does not open, or gives no samples, and what to do about it. */
#include <errno.h>

#include "core/base/file.h"
#include "core/source/event/trial.h"

static bool is_counter(const struct event *event)
{
	return event->parts.count && event->parts.items[0].may_multiplex;
}

static bool is_uprobe(const struct event *event)
{
	return event->parts.count && event->parts.items[0].reach != REACH_INHERITED;
}

static char *explain_refusal(const struct event *event, const struct perf_event_attr *attr, int pid)
{
	long long paranoid = file_read_number(PARANOID_PATH, 2);
	int needed = pid < 0 ? 0 : attr->exclude_kernel ? 2 : 1;

	if (geteuid() == 0)
		return xstrdup(
			"the kernel refuses even root: a container needs --cap-add SYS_ADMIN "
			"or PERFMON, and a seccomp profile that allows perf_event_open");
	if (is_uprobe(event) || event->tracepoint)
		return xasprintf("%s need root: run stacktop with sudo",
				 event->tracepoint ? "tracepoints" : "uprobes");
	if (paranoid > needed)
		return xasprintf("perf_event_paranoid is %lld, which forbids it: use sudo, or "
				 "'sudo sysctl kernel.perf_event_paranoid=%d'",
				 paranoid, needed);
	if (pid > 0)
		return xasprintf("task %d is another user's, or is not dumpable: use sudo", pid);
	return xstrdup("a seccomp filter or a security module forbids perf_event_open");
}

static const char *explain_counter(const struct perf_event_attr *attr, int code)
{
	cleanup(pmu_list_free) pmu_list pmus = {0};
	struct perf_event_attr counting = {.type = attr->type, .config = attr->config};

	pmu_list_read(PMU_ROOT, &pmus);
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return "this processor has no branch records for it: use --call-graph auto";
	if (event_try_attr(&counting, -1) == 0)
		return "its PMU can count it but not sample it: 'perf stat' gives the total";
	if (!pmu_core_count(&pmus))
		return "there are no hardware counters here, as in most virtual machines; "
		       "'stacktop events' lists what works";
	if (code == EBUSY)
		return "another program has the PMU to itself";
	return "this processor cannot sample it; 'stacktop events' lists what it can";
}

static char *explain_failure(const struct event *event, const struct perf_event_attr *attr, int pid,
			     int code)
{
	if (code == EACCES || code == EPERM)
		return explain_refusal(event, attr, pid);
	if (code == EMFILE || code == ENFILE)
		return xstrdup("too many open files: raise 'ulimit -n', or sample fewer events");
	if (code == ENOSYS)
		return xstrdup("this kernel, or its sandbox, has no perf events");
	if (code == ESRCH)
		return xasprintf("task %d has exited", pid);
	if (code == EOVERFLOW)
		return xstrdup("--max-stack is above kernel.perf_event_max_stack");
	if (attr->type == PERF_TYPE_BREAKPOINT && code == ENOSPC)
		return xstrdup("the processor's watchpoints are all in use; most have four");
	if (attr->type == PERF_TYPE_BREAKPOINT && code == EINVAL)
		return xstrdup("a watchpoint covers 1, 2, 4 or 8 aligned bytes, and x86 cannot "
			       "watch reads alone: use :w or :rw");
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK && !is_counter(event))
		return xstrdup("--call-graph lbr needs a hardware event, such as cycles");
	if (is_counter(event) && code != ENOMEM)
		return xstrdup(explain_counter(attr, code));
	return xstrdup(strerror(code));
}

struct error *event_open_error(const struct event *event, const struct perf_event_attr *attr,
			       int pid, int code)
{
	autofree char *reason = explain_failure(event, attr, pid, code);
	struct error *error = error_new("cannot sample %s: %s", event->name, reason);

	error->code = code;
	return error;
}

char *event_explain_silence(const struct event *event, const struct event_silence *silence)
{
	const struct perf_event_attr *attr = &event->parts.items[0].attr;

	if (event->kernel_only && attr->exclude_kernel)
		return xstrdup(
			"it fires only in the kernel, which is left out by :u or for want of "
			"privilege: use sudo, or 'sudo sysctl kernel.perf_event_paranoid=1'");
	if (event->role == ROLE_OFF_CPU || event->role == ROLE_WALL)
		return xstrdup("no thread of the target was seen to leave the CPU");
	if (event->parts.items[0].no_stack && silence->count)
		return xstrdup("no sample fell within a call of the function of --around");
	if (!silence->target_time && !silence->count)
		return xstrdup("the target was asleep the whole time; -e off-cpu shows where");
	if (attr_is_timer(attr) && silence->count >= 4 * event->period && attr->exclude_kernel)
		return xstrdup("the target ran only in the kernel, which is left out by :u or for "
			       "want of privilege: use sudo");
	if (attr_is_timer(attr) && silence->count >= 4 * event->period)
		return xstrdup(
			"the target was idle whenever the timer fired; -e off-cpu shows where");
	if (attr_is_timer(attr))
		return xasprintf("the target was asleep but for %s, and the period is too long for "
				 "that, at %s: raise -F, or see where it waits with -e off-cpu",
				 figure_duration(silence->count).text,
				 figure_duration(event->period).text);
	if (event->role == ROLE_CALL_TIME && silence->count)
		return xstrdup("the function was entered, but no call returned");
	if (silence->count && !attr->freq && attr->sample_period > 1)
		return xasprintf("it fired %s times, and the period of %s is too long: lower it "
				 "with -c or /period=N/",
				 figure_count(silence->count).text,
				 figure_count(attr->sample_period).text);
	if (silence->count)
		return xasprintf("it fired %s times, but in other tasks or in interrupts, on the "
				 "target's behalf: try -a",
				 figure_count(silence->count).text);
	if (is_uprobe(event))
		return xstrdup("it never fired: the function was not called, or its callers have "
			       "it inlined");
	if (starts_with(event->name, "block:"))
		return xstrdup("it never fired in the target: reads may come from the page cache, "
			       "and kernel threads write back buffered data; try -a");
	return xstrdup("it never fired in the target");
}
