/* Notices about rss, heap and alloc. */
#include "tui/notices/wordings.h"

const struct wording memory_wordings[] = {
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
	{0},
};
