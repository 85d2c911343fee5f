/* Notices about sampling, and about perf.data. */
#include "tui/notices/wordings.h"

const struct wording sampling_wordings[] = {
	{"backup-samples-used",
	 "a burst filled a ring buffer, so some samples have only the top of their stacks, and may "
	 "be cut: lower the rate with -c"},
	{"block-request-events",
	 "block:block_rq_* often fire in a kernel thread or an interrupt, not in the task that "
	 "caused the I/O; to see that task, use block:block_bio_queue"},
	{"blocked-stack-denied",
	 "some waits have no stack, since the thread's memory may not be read: {}"},
	{"calls-ignore-cpu-list", "calls are timed on every CPU, whatever -C says"},
	{"capture-without-bpf", "--capture is approximate where it is marked so, as some strings "
				"are read a moment after their samples: {}"},
	{"command-not-ended",
	 "{} of the command's processes could not be ended: they belong to another user, or are "
	 "blocked in the kernel"},
	{"copy-resize-failed", "the stack copy keeps its size: {}"},
	{"copy-size-limited",
	 "at this rate the buffers allow stack copies of only {} KiB, so deep stacks may be cut:"
	 " lower -F, or raise ulimit -l"},
	{"counters-multiplexed",
	 "{} shares the CPU's counters with other events: its counts are scaled estimates"},
	{"cpu-not-sampled", "CPU {} came online, and is not sampled: {}"},
	{"cpu-offline", "CPU {} went offline; sampling goes on"},
	{"cpu-online", "CPU {} came online, and is sampled from now on"},
	{"cpu-time-not-counted",
	 "the samples are not checked against the target's CPU time, which takes a file "
	 "descriptor for each thread (see ulimit -n), and with --no-inherit Linux 5.13"},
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
	{"losing-in-queue",
	 "samples are being lost, as unwinding falls behind: lower the rate with -F or -c"},
	{"losing-in-ring",
	 "samples are being lost, as a ring buffer is full: lower the rate with -F or -c"},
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
	 "this kernel is older than 5.12 and does not report build ids: files are identified by "
	 "device and inode"},
	{"no-lbr",
	 "{} has no LBR call stacks here (they need -e cycles on an Intel CPU): its stacks are "
	 "unwound instead"},
	{"other-variable-not-watched",
	 "{}: another of that name, in {}, is not watched; DSO:SYMBOL or an address chooses"},
	{"own-processes-only", "sampling only your own processes: for the whole machine, {}"},
	{"perf-data-cores-summed", "{}: {} is added up over the kinds of core"},
	{"perf-data-cut-off", "{} is cut off after byte {}; the complete records were read"},
	{"perf-data-deferred-chains",
	 "{}: deferred call chains are not read, so user callers are missing; record with "
	 "--call-graph dwarf, or fp without defer"},
	{"perf-data-features-cut-off",
	 "{} is cut off before the end of its event names and build ids, so binaries may be "
	 "matched by path alone"},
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
	 " build ids, so binaries may be matched by path alone"},
	{"perf-data-unknown-event",
	 "{}: {count} samples belong to no event in the file, and are left out"},
	{"precision-lowered",
	 "{}: this processor gives precision {}, not {}, so a sample may land a little after its"
	 " cause"},
	{"probe-attaches-late",
	 "a probe in {} attaches to each new thread a moment after it starts, and may miss its "
	 "first calls; -a misses none, but slows every process that has the library"},
	{"probe-follows-ifunc",
	 "{}: probing the version for this processor, which related functions may share"},
	{"probe-in-shared-code",
	 "{}: other functions have the same address, as when a linker folds identical ones, so "
	 "their calls count too"},
	{"probe-in-loop", "{}: the function loops back to its first instruction, so each iteration "
			  "counts as a call"},
	{"probe-left-out", "{}: one in {} is left out: {}"},
	{"proc-unreadable", "new processes and libraries may be missed: {}"},
	{"instant-read-not-attached",
	 "samples of {} lack script frames, and --capture is approximate: {}"},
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
	{"rate-lowered-for-readers",
	 "sampling {} at {} Hz, as reading among this many threads without BPF slows them; threads "
	 "that run only briefly may be missed, and -F sets the rate"},
	{"reader-not-started",
	 "samples lack script frames, deep stacks are cut, and --capture is approximate: {}"},
	{"scripts-need-bpf", "script frames are not read on the whole machine without BPF ({}); "
			     "name the process with -p"},
	{"scripts-need-stack-copy",
	 "script frames need a stack copy of 4 KiB, so leave out --call-graph; or else BPF: {}"},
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
	 "starts with the task: raise -F, or for timers that never restart, {}"},
	{"samples-slow-target", "sampling takes about {}% of the target's time, which distorts its "
				"timings: lower the rate with -F or -c"},
	{"switches-slow-target",
	 "the target switches threads so often that following them takes about {}% of its time, "
	 "which distorts its timings; -a costs it less"},
	{"small-rings",
	 "locked memory allows only {} KiB of buffer for each CPU, so samples may be lost: raise"
	 " ulimit -l, or {}"},
	{"small-rings-lower-rate",
	 "locked memory allows only {} KiB of buffer for each CPU, so the default rate is {} Hz:"
	 " raise ulimit -l, or {}"},
	{"some-processes-refused", "{} of the processes may not be sampled: {}"},
	{"switch-stacks-thinned",
	 "{}: very frequent context switches, so stacks are thinned to 1 in {}; every switch is "
	 "still timed, and short waits are divided among the stacks that are taken"},
	{"tail-calls-not-timed",
	 "{}: some tail calls cannot be followed, as into another library, so the time in them "
	 "is left out"},
	{"timer-missed-time",
	 "the timer missed some of the target's CPU time: lower -F if this is a virtual machine on "
	 "a busy host, or raise it if the target runs in bursts that are in step with timers"},
	{"timer-ticks-skipped",
	 "the kernel discarded some samples itself, which a lower -F avoids; the timer runs for "
	 "all tasks, so they are not counted as the target's"},
	{"timer-period-too-long",
	 "the target's threads run too briefly for the timer's period: raise -F"},
	{"timers-oversampled",
	 "the target has many tasks for its CPU time, so the timers run up to 4 times as fast to "
	 "catch the short ones, which costs it up to 5%; -F sets a fixed rate"},
	{"task-records-lost",
	 "the kernel had no room for some records of new tasks and mappings, so /proc was read "
	 "again: samples from just before may lack names"},
	{"too-few-descriptors",
	 "too few file descriptors for {} threads (ulimit -n is {}): sampling every CPU, and "
	 "keeping only the target's samples"},
	{"user-has-no-process", "{} has no process yet"},
	{"variable-partly-watched", "{}: only its first {} bytes are watched"},
	{"waits-slow-target",
	 "the target switches threads so often that timing its waits takes about {}% of its time, "
	 "which distorts them; -e cpu costs it less, and -t times only some threads"},
	{"waker-outside-target", "some wakers, such as {}, have no stack, since they are not in "
				 "the target: name them with -p too, or use -a"},
	{"wakers-delay-waits",
	 "with wakers, a wait is shown once it has ended, or after {seconds} s"},
	{"wakers-in-namespace",
	 "in a pid namespace, a wait that began before sampling has no waker, and a waker outside "
	 "the target has no stack: run stacktop on the host"},
	{"waits-ignore-cpu-list", "waits are taken from every CPU, whatever -C says"},
	{0},
};
