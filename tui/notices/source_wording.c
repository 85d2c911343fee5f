/* The notices of core/source, in order of id. */
#include "tui/notices/wording.h"

const struct wording source_wordings[] = {
	{"block-request-events",
	 "block:block_rq_* often fire in a kernel thread or an interrupt, not in the task that "
	 "caused the I/O: block:block_bio_queue attributes best"},
	{"blocked-stack-denied",
	 "some waits have no stack, since the thread's memory may not be read: {}"},
	{"calls-ignore-cpu-list", "calls are timed on every CPU, whatever -C says"},
	{"capture-not-attached", "--capture is approximate for {}: {}"},
	{"capture-without-bpf",
	 "--capture is approximate, since strings are read a moment after their samples: {}"},
	{"copy-resize-failed", "the stack copy keeps its size: {}"},
	{"copy-size-limited",
	 "at this rate the buffers allow stack copies of only {} KiB, so deep stacks may be cut:"
	 " lower -F, or raise ulimit -l"},
	{"counters-multiplexed",
	 "{} shares the CPU's counters with other events: its counts are scaled estimates"},
	{"cpu-not-sampled", "CPU {} came online, and is not sampled: {}"},
	{"cpu-offline", "CPU {} went offline; sampling goes on"},
	{"cpu-online", "CPU {} came online, and is sampled from now on"},
	{"cycles-failed", "{}; falling back to cpu-clock"},
	{"event-fails-on-some-cpus", "on some CPUs: {}"},
	{"event-not-added", "{}"},
	{"event-not-opened", "{} is left out: {}"},
	{"event-not-opened-on-cpu", "{}"},
	{"event-unavailable", "{}"},
	{"guests-not-excluded", "{}: this processor cannot leave out guests, as :H asks"},
	{"jumps-not-timed",
	 "{}: a call that leaves by a computed or conditional jump is not timed, and may be "
	 "charged with later events; a switch statement is harmless"},
	{"kernel-not-sampled",
	 "without privilege, what happens in the kernel is not sampled: {}, or 'sudo sysctl "
	 "kernel.perf_event_paranoid=1'"},
	{"many-maps-unreadable",
	 "/proc/{}/maps and {} more may not be read, so code that is already loaded there is "
	 "[unknown] and has no callers: {}"},
	{"maps-unreadable",
	 "/proc/{}/maps may not be read, so code that is already loaded there is [unknown] and "
	 "has no callers: {}"},
	{"new-process-left-out", "a new process is left out: {}"},
	{"new-task-missed", "some new tasks may be missed: {}"},
	{"new-task-no-descriptors", "some new tasks may be missed: {}; raise ulimit -n"},
	{"no-hardware-counters",
	 "{} cannot be sampled here, where there are no hardware counters: falling back to "
	 "cpu-clock"},
	{"no-kernel-build-ids",
	 "this kernel is older than 5.12 and does not give build ids: files are told apart by "
	 "device and inode"},
	{"no-lbr",
	 "{} has no LBR call stacks here (they need -e cycles on an Intel CPU): its stacks are "
	 "unwound instead"},
	{"other-variable-not-watched",
	 "{}: another of that name, in {}, is not watched; DSO:SYMBOL or an address chooses"},
	{"own-processes-only", "sampling only your own processes: for the whole machine, {}"},
	{"perf-data-cores-summed", "{}: {} is added up over the kinds of core"},
	{"perf-data-cut-off", "{} is cut off after byte {}; the whole records were read"},
	{"perf-data-deferred-chains",
	 "{}: deferred call chains are not read, so user callers are missing; record with "
	 "--call-graph dwarf, or fp without defer"},
	{"perf-data-features-cut-off",
	 "{} is cut off before the end of its event names and build ids, so binaries may be "
	 "taken by their path alone"},
	{"perf-data-fields-unread", "{}: the fields of {} are not read: {}"},
	{"perf-data-foreign-stacks",
	 "{} was recorded on {}, so its stack copies cannot be unwound here; on such a machine, "
	 "convert it with stacktop report --format pprof"},
	{"perf-data-jitdump-clock",
	 "{}: its clock is not that of its jitdump, so JIT code at a reused address may get the "
	 "wrong name; record with perf's -k mono"},
	{"perf-data-out-of-order",
	 "{}: {count} records were too far out of order, and count as later than they were"},
	{"perf-data-trace-skipped",
	 "{} holds a processor trace, which is skipped; perf inject --itrace turns that into "
	 "samples"},
	{"perf-data-unfinished",
	 "{} is unfinished: perf record was killed or is still running. It has no event names or"
	 " build ids, so binaries may be taken by their path alone"},
	{"perf-data-unknown-event",
	 "{}: {count} samples belong to no event in the file, and are left out"},
	{"precision-lowered",
	 "{}: this processor gives precision {}, not {}, so a sample may land a little after its"
	 " cause"},
	{"probe-attaches-late",
	 "a probe in {} joins each new thread a moment after it starts, and may miss its first "
	 "calls; -a misses none, but slows every process that has the library"},
	{"probe-follows-ifunc",
	 "{}: probing the version for this processor, which related functions may share"},
	{"probe-in-loop",
	 "{}: the function loops back to its first instruction, so each turn counts as a call"},
	{"probe-left-out", "{}: one in {} is left out: {}"},
	{"proc-unreadable", "new processes and libraries may be missed: {}"},
	{"randomization-off",
	 "the command runs without address randomization, so that the watched variable's address"
	 " is known from its start"},
	{"rate-at-kernel-limit",
	 "{}: sampling at {} Hz, the kernel's limit; for more, run 'sudo sysctl "
	 "kernel.perf_event_max_sample_rate={}'"},
	{"rate-change-failed", "cannot change the rate: {}"},
	{"rate-lowered",
	 "{}: cannot keep up, so the rate is lowered {} times, with weights to match"},
	{"rate-lowered-for-cpus", "sampling at {} Hz, as there are {} CPUs; -F sets the rate"},
	{"set-id-ended",
	 "a set-ID or unreadable program ended before it could be sampled; -a misses none"},
	{"set-id-needs-root",
	 "a set-ID or unreadable program was run, which only root may sample: {}"},
	{"set-id-not-sampled", "a set-ID or unreadable program is not sampled; -a misses none"},
	{"set-id-start-missed",
	 "the start of a set-ID or unreadable program is not sampled; -a misses none"},
	{"several-functions-probed",
	 "{}: {} functions have that name, and all count; DSO:FUNCTION, or a mangled name from "
	 "nm, chooses among them"},
	{"short-tasks",
	 "the target has many short tasks, which are under-counted, since each task's timer "
	 "starts with the task: raise -F, or use -a, whose timers never restart"},
	{"small-rings",
	 "locked memory allows only {} KiB of buffer for each CPU, so samples may be lost: raise"
	 " ulimit -l, or {}"},
	{"small-rings-lower-rate",
	 "locked memory allows only {} KiB of buffer for each CPU, so the default rate is {} Hz:"
	 " raise ulimit -l, or {}"},
	{"some-processes-refused", "{} of the processes may not be sampled: {}"},
	{"switch-stacks-thinned",
	 "{}: a storm of context switches, so stacks are thinned to 1 in {}; times stay exact, "
	 "and short waits are shared out among the stacks that are taken"},
	{"tail-calls-not-timed",
	 "{}: some tail calls cannot be followed, as into another library, so the time in them "
	 "is left out"},
	{"task-records-lost",
	 "the kernel had no room for some records of new tasks and mappings, so /proc was read "
	 "again: samples from just before may lack names"},
	{"too-few-descriptors",
	 "too few file descriptors for {} threads (ulimit -n is {}): sampling every CPU, and "
	 "keeping only the target's samples"},
	{"user-has-no-process", "{} has no process yet"},
	{"variable-partly-watched", "{}: only its first {} bytes are watched"},
	{"waits-ignore-cpu-list", "waits are taken from every CPU, whatever -C says"},
	{0},
};
