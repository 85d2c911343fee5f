#include "tui/notices/notice_wording.h"

#include <inttypes.h>

#include "core/base/clock.h"
#include "core/base/text.h"

#define NO_FILE "no names or unwinding for {}: {}"
#define SERVER_DROPPED ", so it is not asked again and names may be missing"

/*
 * Each placeholder takes the next argument: {} as it is, {count} as 14,190, {bytes} as 3.5 MiB, and
 * {seconds} turns nanoseconds into 1.5.
 */
static const struct {
	const char *id, *text;
} wordings[] = {
	/* Memory */
	{"gauge-all-freed", "{} holds nothing: all the memory that it sampled was freed again"},
	{"gauge-saved-empty", "{} holds nothing: the file has only what was still held at its end"},
	{"window-holds-nothing", "nothing that was allocated in that time is still held: the "
				 "profile is {seconds} s long; widen --from, --to or --window"},
	{"allocations-slow-target",
	 "the target allocates {count} times a second, so about {}% of its time goes to the "
	 "probes, whatever the rate of samples: keep the run short, or use -e rss"},
	{"allocations-unseen",
	 "some allocations are unseen, since the allocator returned by a way that has no probe: "
	 "compare with -e rss"},
	{"allocator-not-probed", "the allocations of {} are unseen, as it cannot be probed: {}"},
	{"allocator-partly-probed",
	 "calls of these in {} are unseen, as they cannot be probed: {}"},
	{"allocator-probed-late",
	 "a new process or allocator gets its probes some milliseconds after it starts, so its "
	 "first allocations are unseen"},
	{"allocator-without-main-thread",
	 "the main thread of process {} has exited, so the kernel places no new probe in it and "
	 "its "
	 "allocations are unseen: launch it under stacktop, or use -e rss"},
	{"heap-before-attach",
	 "memory that was allocated before sampling began is unseen: heap has only what is new"},
	{"heap-table-full", "heap is inexact, since the kernel's table of sampled blocks was full: "
			    "sample less, with -c BYTES"},
	{"no-allocator-found",
	 "{} has no malloc that can be probed, so its allocations are unseen: it may be static and "
	 "stripped, 32-bit, or have an allocator of its own; use -e rss"},
	{"runtime-has-own-heap",
	 "{} are not allocated with malloc, so alloc and heap do not see them: use -e rss"},
	{"too-many-allocators", "only {} processes are probed at a time, so the allocations of the "
				"others are unseen: name fewer with -p, or use -e rss"},
	{"held-at-exit",
	 "the target has ended, so {} has what its last processes still held as they exited"},
	{"gauge-around", "with --around, {} has the memory that was gained within the calls, under "
			 "its own stacks, whatever their duration"},
	{"rss-checked-before-exit",
	 "rss was last checked {} before the exit: memory returned after that still shows, and "
	 "memory touched after that is under [not checked]"},
	{"rss-checked-seldom",
	 "the target is so large that rss is brought up to date only every {}, and at the end"},
	{"rss-faults-lost", "some page faults were lost, so rss has their memory under [no fault "
			    "seen], or under an earlier toucher of the same address"},
	{"rss-no-fault", "rss has [no fault seen] for memory that came with no sampled fault, as "
			 "by MAP_POPULATE, mlock or the merging of huge pages"},
	{"rss-no-user-fault", "rss has [no fault seen] for memory that the kernel filled, as by "
			      "read() or MAP_POPULATE; to see the stacks of reads, {}"},
	{"rss-no-pagemap", "the page map of process {} cannot be read, so rss has all that it "
			   "touched under [not checked], even if that was returned: {}"},
	{"rss-no-scanner", "rss cannot check what is still resident, and has all that was touched "
			   "under [not checked]: {}"},
	{"rss-old-kernel", "before Linux 5.11, rss takes any fault on a resident page, as after "
			   "fork or mprotect, for a first touch"},
	{"rss-stacks-thinned", "{}: page faults are frequent, so only some have their stacks taken "
			       "and the sizes are estimates; -c 1 takes all, but slows the target"},

	/* Processes */
	{"cmdlines-missed",
	 "{count} samples have no command line: their processes ended before it was read, or /proc "
	 "hides it"},
	{"identity-missing", "no sample has a {}: perf.data, folded text and older recordings lack "
			     "it, and --no-cmdline "
			     "leaves command lines out; 'stacktop record' saves it"},
	{"no-sample-in-service",
	 "no sample is known to be from a {}; --by cgroup shows the cgroups"},
	{"recording-has-many-cmdlines",
	 "the recording has so many command lines that only stacktop will see the later ones; for "
	 "other pprof tools, use --rotate, or convert it with 'stacktop report --format pprof'"},
	{"cmdlines-not-read", "command lines, users and cgroups are not read: {}"},
	{"cmdlines-read-seldom",
	 "so many processes are active that each command line is read only every {seconds} s, and "
	 "a "
	 "rewritten title may be shown that late: name fewer processes with -p"},
	{"sizes-read-seldom",
	 "so many processes are active that each one's state and RSS are read only every {seconds} "
	 "s: name fewer processes with -p"},
	{"titles-read-seldom",
	 "so many processes rewrite their titles that each is read only every {seconds} s, and a "
	 "sample may have an older one: name fewer processes with -p"},

	/* Sampling and perf.data */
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

	/* Symbols and unwinding */
	{"dso-incomplete", "names may be missing for {}: {}"},
	{"dso-missing", NO_FILE},
	{"dso-missing-recorded", NO_FILE "; give a copy with --symfs DIR"},
	{"dso-missing-needs-root",
	 NO_FILE "; root can read a deleted or replaced file while it is in use"},
	{"dso-missing-needs-capability",
	 NO_FILE "; reading a deleted or replaced file takes CAP_SYS_ADMIN"},
	{"recording-lacks-build-ids", "the recording has no build ids for some files, so they are "
				      "not verified: record with perf's --buildid-all"},
	{"file-not-released",
	 "{} stays open, and keeps its disk space, while its names are needed: "
	 "it does not fit in memory; raise --max-memory"},
	{"releaser-failed", "deleted files may stay open for some seconds: {}"},
	{"symbol-thread-failed", "no inlined frames or lines: {}"},

	{"jit-no-map",
	 "JIT code has no names: have its runtime write /tmp/perf-PID.map or a jitdump"},
	{"jit-file-unusable", "JIT code has no names: {}"},
	{"jit-map-incomplete", "some JIT code has no name, as its runtime's map does not list it"},
	{"jit-needs-option", "JIT code lacks names: start {} with {}"},
	{"jit-needs-java-map",
	 "JIT code lacks names: start Java with -XX:+PreserveFramePointer, then run 'jcmd {} "
	 "Compiler.perfmap', or add -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"},
	{"jit-needs-luajit-build",
	 "JIT code lacks names: build LuaJIT with -DLUAJIT_USE_PERFTOOLS"},
	{"jit-map-unverified", "JIT names come from this machine's /tmp/perf-PID.map, which cannot "
			       "be checked against the recording"},
	{"jit-watcher-failed", "JIT code that is replaced during the run may be misnamed: {}"},

	{"kernel-symbols-unreadable", "kernel frames may lack names: cannot open {}: {}"},
	{"kernel-addresses-hidden", "kernel frames have no names: {}"},
	{"kernel-differs", "kernel frames have no names, as the recording is of another kernel: "
			   "read it on the machine that made it"},
	{"kernel-unidentified", "kernel frames have no names, as the recording does not say which "
				"kernel it is of, or where that was loaded"},

	{"download-enabled",
	 "asking DEBUGINFOD_URLS for debug files; unset it to disable downloads"},
	{"download-unavailable", "DEBUGINFOD_URLS is set: {}"},
	{"download-not-started", "a debug file was not downloaded: {}"},
	{"download-stalled", "the symbol server {} sent nothing for {} s" SERVER_DROPPED
			     "; DEBUGINFOD_TIMEOUT=60 waits for a minute"},
	{"download-failed", "cannot download from the symbol server {} ({})" SERVER_DROPPED},
	{"download-over-limit", "the symbols of {} were not downloaded: see {}"},
	{"download-unusable", "the downloaded symbols of {}"},

	{"unwind-32-bit",
	 "32-bit processes show no callers; if they have frame pointers, use --call-graph fp"},
	{"live-stack-denied", "some stacks go on beyond the kernel's copy, and reading the rest "
			      "from the process is not allowed: {}"},
	{"deep-stacks-need-bpf",
	 "some stacks go on beyond the kernel's copy, and are cut; without BPF ({}), reading "
	 "the rest needs a process as the target and a copy of 4 KiB"},
	{"deep-stacks-skipped", "some stacks are cut, as they are too deep to read at every sample "
				"without slowing the target: lower the rate with -F or -c"},
	{"go-stacks-unknown-layout",
	 "{} has a Go runtime that stacktop does not know, so C calls and "
	 "the runtime's own work are cut from their goroutines"},
	{"deep-stacks-old-kernel", "some stacks go on beyond the kernel's copy, and may be cut: "
				   "reading the rest needs Linux 5.15 with BTF"},

	/* The analyser */
	{"around-short-calls", "--around: each call's time includes the probes' own, from a few to "
			       "tens of microseconds, which is significant for calls this short"},
	{"around-untimed-calls",
	 "--around: {count} calls are counted but not timed, since no return was seen: they were "
	 "still running, left by an exception or a jump, or lost a sample. Per-call figures leave "
	 "them out, and other events from their entry on are under [no return seen], which may "
	 "include work done after they left"},
	{"around-untimed-charged",
	 "--around: {count} calls with no return had too many samples to set aside, so the other "
	 "events' per-call figures include some of theirs and are too high"},
	{"capture-no-symbol",
	 "--capture: no process of the target has a global named '{}'; it must be a string or a "
	 "pointer to one, in a symbol table, and not thread-local"},
	{"capture-unreadable", "--capture: the memory of process {} may not be read: {}"},
	{"scripts-denied", "no {} frames, since the memory of process {} may not be read: {}"},
	{"scripts-not-read",
	 "{} frames are not read: the stacks show only its interpreter's native code"},
	{"scripts-not-recorded",
	 "no {} frames, as perf does not record them; stacktop record does"},
	{"scripts-unknown-version",
	 "no frames of {} {}: stacktop reads the usual builds of {} (process {})"},
	{"scripts-second-runtime",
	 "no {} frames in process {}: only its first runtime is read, which is {}"},
	{"java-layout-unknown", "no Java frames in process {}, whose JVM does not describe {}"},
	{"java-no-counters", "process {} runs with -XX:-UsePerfData, so code that is unloaded just "
			     "after a sample may get the name of what replaces it"},
	{"node-baseline-lines",
	 "JavaScript functions that run as baseline code have no lines, since this Node is "
	 "stripped; install its debug package, or use the build from nodejs.org"},
	{"node-source-unreadable", "the functions of {} have no lines or classes, since its text "
				   "could not be read from the process"},
	{"java-inlining-approximate",
	 "Java records inlining only at calls and in loops, so the innermost line is approximate, "
	 "and a small inlined method may count as its caller; to be exact, start Java with "
	 "-XX:+UnlockDiagnosticVMOptions "
	 "-XX:+DebugNonSafepoints"},
	{"precise-sample-returned",
	 "some precise samples are of a function that had ended when the stack was taken: it is "
	 "shown under the function that ran by then"},
	{"unwind-options-unused", "--max-stack and --no-join control unwinding, so they change "
				  "nothing in a file of finished stacks"},

	/* Recordings and other output */
	{"recording-cut-off", "{} is cut off, as when its recorder was killed or still runs; "
			      "showing its complete samples"},
	{"pprof-cut-off", "{} is cut off; showing its complete samples"},
	{"pprof-negative-values", "{count} negative values were left out; to see a difference, "
				  "give the two profiles as FILE and --base FILE"},
	{"memory-cap-reached",
	 "memory reached its cap of {bytes}, so old samples keep only their thread's name and "
	 "their waits' reasons and durations, and the rarest stacks are merged under [others]; "
	 "totals stay right. Raise it with --max-memory"},
	{"no-temporary-file", "cannot create a temporary file in {} ({}), so reading this profile "
			      "exceeds --max-memory; set TMPDIR"},
	{"perf-data-order-needs-memory",
	 "{}: too few records fit in memory to put them all in order, so some frames may be "
	 "misnamed; raise --max-memory"},
	{"output-stays-roots", "{} is private to root, since it cannot be given to user {}: {}"},
	{"no-io-thread", "a slow disk may delay the profile: {}"},
	{"output-too-slow", "the output is not keeping up, so samples are being left out of it"},
	{"output-dropped-samples",
	 "{count} samples were left out of the recording, which counts them as lost, because the "
	 "output was too slow; lower the rate with -F or -c, or raise --max-memory"},
	{"recording-not-rewritten",
	 "the recording is complete, but may lack names that were found late: {}"},
	{"recording-not-compacted",
	 "the recording goes on, but keeps growing with memory that was freed again: {}"},
	{"recording-names-too-slow", "{} files were waiting for downloads or debug information, so "
				     "the oldest keep the names known so far"},
	{"old-recording-not-removed", "{}"},
	{"wrote-recording", "wrote {} ({bytes}); open it with: stacktop view {}"},
	{"wrote-recordings", "wrote {count} files; the last is {}"},
	{"interrupted-reading", "interrupted: this is only the start of the file"},
	{"interrupted-downloads",
	 "interrupted: the remaining downloads were skipped, so names may be missing"},
	{"dump-skipped-download",
	 "some names and lines may be missing, since a download was too slow; to wait for it, add "
	 "--duration 600"},
	{"dump-skipped-names",
	 "some lines and inlined functions are missing, since debug information was still being "
	 "read; to wait for it, add --duration 60"},
	{"interrupted-naming",
	 "interrupted: some names, inlined functions and lines may be missing"},

	/* Reports and their input */
	{"command-runs-as-root", "the command runs as root; --as {} would run it as you"},
	{"file-has-no-samples", "{} holds no samples"},
	{"events-silent", "no samples of {}: {}"},
	{"frame-pointer-stacks-cut", "most stacks are cut, as code without frame pointers ends the "
				     "kernel's chain; leave out --call-graph fp"},

	{"cpu-time-missed", "{}% of CPU time not sampled: the kernel counted {} for the target, "
			    "and the samples cover {}"},
	{"loss-discarded", "the kernel discarded {count} samples itself, though no ring was full"},
	{"loss-ring-full", "the kernel lost {count} records because a ring was full; {}"},
	{"loss-queue-full", "{count} samples were dropped because unwinding fell behind; {}"},
	{"loss-throttled",
	 "the kernel throttled sampling {count} times, so some time is missing; {}"},

	{"format-shows-one-event", "{} shows one event, {}; -e picks another of: {}"},
	{"window-has-no-samples", "no samples lie in that time: the profile is {seconds} s long; "
				  "widen --from, --to or --window"},
	{"filters-match-nothing", "no match: none of the {count} samples passes the filters"},
	{"weights-divided", "the weights of {} add up to 2^63 or more, so each is divided by 10^{} "
			    "and rounded up; shares stay right"},
	{"sample-counts-saturated",
	 "the events' samples add up to 2^63 or more, so the counts below saturate at 2^63 - 1"},
	{"stacks-by-weight", "{} by weight: {}; the counts below are of samples"},
	{"field-missing", "no sample has a field '{}' (their fields: {}); 'stacktop events' lists "
			  "each tracepoint's"},
	{"field-missing-so-far",
	 "no sample so far has a field '{}'; 'stacktop events' lists each tracepoint's"},
	{"weight-field-is-zero", "nothing to weigh: no sample has a field '{}' above zero"},
	{"pattern-too-complex", "the pattern '{}' is too complex for some names, which count as "
				"not matching; simplify it"},
	{"library-is-hidden",
	 "--frames, --own-code, --no-kernel or --hide folded away every function of the "
	 "library that --dso chose"},

	{"baseline-ignored", "--base is ignored: only text, svg and json show a comparison"},
	{"baseline-no-match",
	 "no sample of the baseline passes the filters, so every function appears new"},
	{"baseline-other-event", "the baseline has no event {}, so its {} is compared instead"},
	{"baseline-own-code", "folded text names no libraries, so own code is not the same on both "
			      "sides, and some changes are false"},

	{"folded-fraction", "{}: weights with a fraction, such as {} on line {}, are rounded; "
			    "scale them up to keep the precision"},
	{"folded-truncated", "{} is cut off in line {}; the rest was read"},
	{"folded-latin1", "{}: lines that are not UTF-8, such as line {}, are read as Latin-1"},
	{"folded-two-numbers", "{}: every line ends in two numbers, and only the last is taken as "
			       "its weight; to compare two profiles, give one to --base"},

	/* The screen */
	{"screen-saved", "Saved {}{}"},
	{"screen-save-failed", "Not saved: {}"},
	{"screen-downloads-skipped",
	 "the remaining downloads were skipped, so names may be missing"},
};

static const char *find_wording(const char *id)
{
	for (size_t i = 0; i < ARRAY_SIZE(wordings); i++)
		if (strcmp(wordings[i].id, id) == 0)
			return wordings[i].text;
	return id;
}

static void add_argument(struct buffer *text, const char *placeholder,
			 const struct notice_argument *argument)
{
	if (argument->text)
		buffer_add_text(text, argument->text);
	else if (starts_with(placeholder, "{count}"))
		buffer_add_text(text, figure_count(argument->number).text);
	else if (starts_with(placeholder, "{bytes}"))
		buffer_add_text(text, figure_bytes(argument->number).text);
	else if (starts_with(placeholder, "{seconds}"))
		buffer_printf(text, "%.1f", to_seconds(argument->number));
	else
		buffer_printf(text, "%" PRId64, (int64_t)argument->number);
}

char *notice_text(struct notices *notices, size_t position)
{
	const struct notice *notice = notices_get(notices, position);
	const char *rest = find_wording(notice->id), *placeholder;
	struct buffer text = {0};

	for (size_t i = 0; i < notice->argument_count && (placeholder = strchr(rest, '{')); i++) {
		buffer_add(&text, rest, (size_t)(placeholder - rest));
		add_argument(&text, placeholder, &notice->arguments[i]);
		rest = placeholder + strcspn(placeholder, "}") + 1;
	}
	buffer_add_text(&text, rest);
	return text_sanitize(text.data);
}

char *notice_omitted_text(struct notices *notices, size_t position)
{
	uint64_t omitted = notices_omitted_after(notices, position);
	autofree char *last = omitted ? notice_text(notices, position) : NULL;

	return last ? xasprintf("%s more like this: %s", figure_count(omitted).text, last) : NULL;
}
