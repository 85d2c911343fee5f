/* Notices about symbols and unwinding. */
#include "tui/notices/wordings.h"

#define NO_FILE "no names or unwinding for {}: {}"
#define SERVER_DROPPED ", so it is not asked again and names may be missing"

const struct wording symbol_wordings[] = {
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
	{0},
};
