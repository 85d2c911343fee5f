/* The notices of symbols and unwind. */
#include "tui/notices/wording.h"

#define NO_FILE "no names or unwinding for {}: {}"
#define SERVER_DROPPED ", so it is not asked again and names may be missing"

const struct wording symbols_wordings[] = {
	{"dso-incomplete", "names may be missing for {}: {}"},
	{"dso-missing", NO_FILE},
	{"dso-missing-recorded", NO_FILE "; give a copy with --symfs DIR"},
	{"dso-missing-needs-root",
	 NO_FILE "; root can read a deleted or replaced file while it is in use"},
	{"dso-missing-needs-capability",
	 NO_FILE "; reading a deleted or replaced file takes CAP_SYS_ADMIN"},
	{"recording-lacks-build-ids", "the recording has no build ids for some files, so they are "
				      "taken on trust: record with perf's --buildid-all"},
	{"symbol-thread-failed", "no inlined frames or lines: {}"},

	{"jit-no-map",
	 "JIT code has no names: have its runtime write /tmp/perf-PID.map or a jitdump"},
	{"jit-file-unusable", "JIT code has no names: {}"},
	{"jit-map-incomplete", "some JIT code has no name, as its runtime's map does not list it"},
	{"jit-needs-option", "JIT code lacks names: start {} with {}"},
	{"jit-needs-java-map",
	 "JIT code lacks names: start Java with -XX:+PreserveFramePointer, then run 'jcmd PID "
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

	{"download-enabled", "asking DEBUGINFOD_URLS for debug files; unset it to go without"},
	{"download-unavailable", "DEBUGINFOD_URLS is set: {}"},
	{"download-not-started", "a debug file was not downloaded: {}"},
	{"download-stalled", "the symbol server {} sent nothing for {} s" SERVER_DROPPED
			     "; DEBUGINFOD_TIMEOUT=60 waits for a minute"},
	{"download-failed", "cannot download from the symbol server {} ({})" SERVER_DROPPED},
	{"download-over-limit", "the symbols of {} were not downloaded: see {}"},
	{"download-unusable", "the downloaded symbols of {}"},

	{"unwind-32-bit",
	 "32-bit processes show no callers; if they have frame pointers, use --call-graph fp"},
	{"live-stack-denied", "some stacks are deeper than the kernel's copy, and reading the rest "
			      "from the process is not allowed: {}"},
	{0},
};
