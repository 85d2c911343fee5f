/* Why an event does not open, or has no samples, and what to do about it. */
#include "core/base/file.h"
#include "core/base/privilege.h"
#include "core/source/event/event.h"
#include "core/source/event/pmu.h"
#include "core/source/perf_event/attr.h"

static bool is_counter(const struct event *event)
{
	return event->parts.count && event->parts.items[0].may_multiplex;
}

static bool is_uprobe(const struct event *event)
{
	return event->parts.count && event->parts.items[0].reach != REACH_INHERITED;
}

static struct error *paranoid_error(enum capability capability, long long paranoid, int needed)
{
	return error_append(error_privilege(capability,
					    "perf_event_paranoid is %lld, which forbids it",
					    paranoid),
			    ", or 'sudo sysctl kernel.perf_event_paranoid=%d'", needed);
}

static struct error *explain_refusal(const struct event *event, const struct perf_event_attr *attr,
				     int pid)
{
	long long paranoid = file_read_number(PARANOID_PATH, 2);
	int needed = pid < 0 ? 0 : attr->exclude_kernel ? 2 : 1;

	/* Above 2, Debian's and Ubuntu's kernels require more than CAP_PERFMON. */
	enum capability capability = paranoid > 2 ? NEEDS_SYS_ADMIN : NEEDS_PERFMON;

	if (is_uprobe(event) && !has_capability(NEEDS_SYS_ADMIN))
		return error_privilege(NEEDS_SYS_ADMIN, "uprobes need root");
	if (event->tracepoint && !has_capability(capability))
		return error_privilege(capability, "tracepoints need root");
	if (paranoid > needed && !has_capability(capability))
		return paranoid_error(capability, paranoid, needed);
	if (pid > 0 && !has_capability(NEEDS_SYS_PTRACE))
		return error_privilege(NEEDS_SYS_PTRACE,
				       "task %d is another user's, or is not dumpable", pid);
	return error_new(
		"a seccomp filter or a security module forbids perf_event_open; a container "
		"needs --cap-add SYS_ADMIN");
}

/* AMD's instruction-based sampling. */
static const char *explain_ibs(const struct perf_event_attr *attr)
{
	if (attr->exclude_kernel || attr->exclude_user)
		return "IBS cannot tell user code from the kernel: it needs root, and neither :u "
		       "nor :k";
	if (!attr->freq && attr->sample_period % 16)
		return "IBS needs a period that is a multiple of 16";
	return "IBS refused it; before Linux 6.2 it samples only whole CPUs, with -a";
}

static const char *explain_counter(const struct perf_event_attr *attr, int code)
{
	cleanup(pmu_list_free) pmu_list pmus = {0};
	struct perf_event_attr counting = {.type = attr->type, .config = attr->config};

	pmu_list_read(PMU_ROOT, &pmus);

	const struct pmu *pmu = pmu_of_type(&pmus, attr->type);

	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return "this processor has no branch records for it: use --call-graph auto";
	if (pmu && starts_with(pmu->name, "ibs_"))
		return explain_ibs(attr);
	if (attr_try_here(&counting, -1) == 0)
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
	autofree char *reason = is_refusal(code) ? NULL : explain_failure(event, attr, pid, code);
	struct error *error = reason ? error_new("%s", reason) : explain_refusal(event, attr, pid);

	error->code = code;
	return error_context(error, "cannot sample %s", event->name);
}

char *event_explain_silence(const struct event_silence *silence)
{
	const struct event *event = silence->event;
	const struct perf_event_attr *attr = &event->parts.items[0].attr;
	autofree char *why_no_kernel =
		has_capability(NEEDS_PERFMON)
			? xstrdup("which is left out by :u")
			: xasprintf("which is left out by :u or for want of privilege: %s, or "
				    "'sudo sysctl kernel.perf_event_paranoid=1'",
				    privilege_fix(NEEDS_PERFMON));

	if (silence->lost_to_set_id)
		return xstrdup(
			"the kernel stopped it when the target ran a set-ID or unreadable program");
	if (silence->has_short_tasks && event->unit == UNIT_CPU_TIME)
		return xstrdup("no task ran for as long as the timer's period");
	if (event->kernel_only && attr->exclude_kernel)
		return xasprintf("it fires only in the kernel, %s", why_no_kernel);
	if (event->role == ROLE_RSS)
		return xstrdup("no memory that became resident during the run is still resident");
	if (event->role == ROLE_OFF_CPU || event->role == ROLE_WALL)
		return xstrdup("no thread of the target was seen to leave the CPU");
	if (event->allocations.is_set)
		return xstrdup(
			"no call of malloc or the like was seen; -e rss sees any memory that "
			"becomes resident");
	if (!silence->has_counts)
		return xstrdup("no sample has arrived yet");
	if (event->parts.items[0].no_stack && silence->count)
		return xstrdup(
			"no sample fell within a call of the function of --around that has ended");
	if (!silence->target_time && !silence->count)
		return xstrdup("the target was asleep the whole time; -e off-cpu shows where");
	if (attr_is_timer(attr) && silence->count >= 4 * event->period && attr->exclude_kernel)
		return xasprintf("the target ran only in the kernel, %s", why_no_kernel);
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
