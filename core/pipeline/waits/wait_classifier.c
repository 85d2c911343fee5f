/*
 * The system call, or the kernel's frames, give a first reason. Every lock and condition is the
 * same call to the kernel, so the callers then refine it, from the innermost outwards.
 */
#include "core/pipeline/waits/wait_classifier.h"

#include <linux/futex.h>

#include "core/runtime/runtime.h"
#include "symbols/elf_names.h"
#include "symbols/kernel/kallsyms.h"

/* A function further out than this says nothing about the wait. */
#define CALLERS_EXAMINED 20

/* A finding is a reason and these flags. It is never 0. */
enum {
	REASON_MASK = 0xff,
	IS_KNOWN = 1 << 8,
	FUTEX_IS_THE_LOCK = 1 << 9,
	IN_SELECT = 1 << 10,
	IN_POLL = 1 << 11,
	IN_GLIBC = 1 << 12, /* in one of its own functions, and not in syscall() */
};

/* The first row wins that has a word in any frame's name. */
static const struct {
	uint32_t finding;
	const char *words[8];
} kernel_rules[] = {
	{REASON_PAGE_FAULT, {"handle_mm_fault", "page_fault"}},
	{REASON_FUTEX, {"futex"}},
	{REASON_SLEEP, {"nanosleep", "sys_pause", "sigsuspend", "sigtimedwait"}},
	{REASON_CHILD, {"do_wait", "kernel_wait", "sys_wait", "kernel_clone", "vfork"}},
	{REASON_POLL, {"ep_poll", "epoll_", "io_uring_enter"}},
	{REASON_POLL | IN_SELECT, {"do_select", "sys_select", "pselect"}},
	{REASON_POLL | IN_POLL, {"sys_poll", "sys_ppoll"}},
	{REASON_LOCK, {"sys_flock", "locks_lock_", "fcntl_setlk", "semtimedop"}},
	{REASON_PIPE, {"pipe_read", "pipe_write", "pipe_wait", "fifo_open"}},
	{REASON_TERMINAL, {"tty_read", "tty_write"}},
	{REASON_NETWORK,
	 {"sock_read", "sock_write", "recvmsg", "sendmsg", "_accept", "_connect", "sys_recv",
	  "sys_send"}},
	{REASON_DISK, {"io_schedule", "jbd2_", "fsync", "blk_", "bio_", "balance_dirty_pages"}},
	{REASON_LOCK, {"rwsem_down", "mutex_lock"}},
};

enum rule_scope {
	ANY_CALLER,
	OWN_FUTEX,	  /* the futex is the lock itself, and not the thread's place to sleep */
	INNERMOST_SCRIPT, /* only the innermost frame of a script, written "name (file)" */
};

static const struct {
	enum wait_reason from, to;
	enum rule_scope scope;
	const char *words[12];
} caller_rules[] = {
	{REASON_FUTEX,
	 REASON_LOCK,
	 OWN_FUTEX,
	 {"pthread_mutex_", "pthread_rwlock_", "lll_lock_wait", "lock_contended", "read_contended",
	  "write_contended", "runtime.lock2", "PyThread_acquire_lock"}},
	{REASON_FUTEX,
	 REASON_LOCK,
	 ANY_CALLER,
	 {"RawMutex::lock", "RawRwLock::lock", "Mutex::Lock", "PyMutex_Lock", "LWLockAcquire"}},
	{REASON_FUTEX,
	 REASON_CONDITION,
	 ANY_CALLER,
	 {"pthread_cond_", "pthread_barrier_wait", "Condvar::wait", "Parker::park", "thread::park",
	  "__atomic_futex_unsigned", "runtime.notesleep", "runtime.notetsleep", "uv_sem_wait"}},
	{REASON_FUTEX,
	 REASON_CHILD,
	 ANY_CALLER,
	 {"pthread_join", "pthread_clockjoin", "pthread_timedjoin"}},
	{REASON_CONDITION,
	 REASON_LOCK,
	 ANY_CALLER,
	 {"ObjectMonitor::enter", "ObjectMonitor::EnterI", "locks.ReentrantLock",
	  "locks.ReentrantReadWriteLock"}},
	{REASON_CONDITION, REASON_SLEEP, ANY_CALLER, {"JVM_Sleep", "java.lang.Thread.sleep"}},
	{REASON_CONDITION, REASON_CHILD, ANY_CALLER, {"java.lang.Thread.join"}},

	/* Python builds its conditions, queues and joins from locks. */
	{REASON_LOCK,
	 REASON_CONDITION,
	 INNERMOST_SCRIPT,
	 {"wait (threading.py)", "_worker (thread.py)"}},
	{REASON_LOCK,
	 REASON_CHILD,
	 INNERMOST_SCRIPT,
	 {"join (threading.py)", "_wait_for_tstate_lock (threading.py)",
	  "_shutdown (threading.py)"}},

	/* PostgreSQL waits for everything on one latch. */
	{REASON_POLL, REASON_LOCK, ANY_CALLER, {"ProcSleep"}},
	{REASON_POLL, REASON_SLEEP, ANY_CALLER, {"pg_sleep"}},
};

static bool has_word(const char *name, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count && words[i]; i++)
		if (strstr(name, words[i]))
			return true;
	return false;
}

static bool is_kernel_frame(const struct built_frame *frame)
{
	return frame->dso && dso_kernel(frame->dso);
}

static const char *kernel_name(const struct built_frame *frame)
{
	return kernel_function_at(dso_kernel(frame->dso), frame->offset, NULL).name ?: "";
}

static uint32_t examine_kernel_frames(const struct profile_builder *builder, uint32_t stack)
{
	size_t best = ARRAY_SIZE(kernel_rules);

	for (struct built_frame frame;
	     builder_frame(builder, stack, &frame) && is_kernel_frame(&frame);
	     stack = frame.callers) {
		const char *name = kernel_name(&frame);

		for (size_t i = 0; i < best; i++)
			if (has_word(name, kernel_rules[i].words,
				     ARRAY_SIZE(kernel_rules[i].words)))
				best = i;
	}
	return best < ARRAY_SIZE(kernel_rules) ? kernel_rules[best].finding : REASON_OTHER;
}

static const char *caller_name(const struct built_frame *frame, struct buffer *name)
{
	const struct symbol *symbol;
	uint64_t address;

	buffer_clear(name);
	if (frame->script)
		buffer_printf(name, "%s (%s)", frame->script->name,
			      path_basename(frame->script->path ?: ""));
	else if (frame->dso && dso_identity(frame->dso)->kind == DSO_FILE &&
		 dso_offset_to_address(frame->dso, frame->offset, &address) &&
		 (symbol = dso_function_at(frame->dso, address)))
		buffer_add_text(name, symbol->name);
	return buffer_text(name);
}

static uint32_t apply_caller_rules(uint32_t finding, const char *name, bool is_innermost_script)
{
	for (size_t i = 0; i < ARRAY_SIZE(caller_rules); i++)
		if ((finding & REASON_MASK) == caller_rules[i].from &&
		    (caller_rules[i].scope != INNERMOST_SCRIPT || is_innermost_script) &&
		    has_word(name, caller_rules[i].words, ARRAY_SIZE(caller_rules[i].words)))
			return caller_rules[i].to |
			       (caller_rules[i].scope == OWN_FUTEX ? FUTEX_IS_THE_LOCK : 0);
	return finding;
}

/* A stripped interpreter has no name for take_gil, but it waits on no other condition. */
static bool is_interpreter(const struct built_frame *frame, const char *name)
{
	const struct dso_identity *file = frame->dso ? dso_identity(frame->dso) : NULL;

	return file &&
	       python_runtime.is_machinery(&(struct library_info){file->name, file->path}, name);
}

static uint32_t examine_callers(const struct profile_builder *builder, uint32_t stack,
				uint32_t finding)
{
	autobuffer struct buffer text = {0};
	bool has_passed_script = false, is_in_condition = false;
	struct built_frame frame;

	stack = builder_user_stack(builder, stack);
	for (size_t depth = 0; depth < CALLERS_EXAMINED && builder_frame(builder, stack, &frame);
	     depth++, stack = frame.callers) {
		const char *name = caller_name(&frame, &text);

		if ((frame.script && same_text(frame.script->name, GIL_WAIT_NAME)) ||
		    (is_in_condition && is_interpreter(&frame, name)))
			return REASON_GIL;
		if (!depth && frame.dso && same_text(dso_identity(frame.dso)->name, "libc.so.6") &&
		    !same_text(name, "syscall"))
			finding |= IN_GLIBC;
		finding = apply_caller_rules(finding, name, frame.script && !has_passed_script);
		has_passed_script |= frame.script != NULL;
		is_in_condition = strstr(name, "pthread_cond_");
	}
	return finding;
}

static uint32_t examine(struct wait_classifier *classifier, uint32_t stack, enum wait_reason known)
{
	uint64_t key = pair_key(stack, known);
	uint32_t finding = (uint32_t)map_get(&classifier->by_stack, key);

	if (finding)
		return finding;
	finding = known ?: examine_kernel_frames(classifier->builder, stack);
	if ((finding & REASON_MASK) == REASON_FUTEX || (finding & REASON_MASK) == REASON_POLL)
		finding = examine_callers(classifier->builder, stack, finding);
	map_put(&classifier->by_stack, key, finding | IS_KNOWN);
	return finding;
}

struct wait_cause classify_wait(struct wait_classifier *classifier, uint32_t stack,
				const struct record_sample *sample)
{
	const struct user_regs *regs = &sample->regs;
	uint32_t finding = examine(classifier, stack, sample->reason);
	struct wait_cause cause = {finding & REASON_MASK};

	if (!regs_has(regs, ARCH_ARG0) || regs->is_32bit)
		return cause;

	uint32_t first = (uint32_t)regs->value[ARCH_ARG0],
		 second = (uint32_t)regs->value[ARCH_ARG1];

	/* With no descriptors to watch, it is a sleep. */
	if ((finding & IN_SELECT && !first) || (finding & IN_POLL && !second))
		cause.reason = REASON_SLEEP;
	if (cause.reason != REASON_FUTEX && !(finding & FUTEX_IS_THE_LOCK))
		return cause;
	cause.lock = regs->value[ARCH_ARG0];
	cause.is_shared = !(second & FUTEX_PRIVATE_FLAG);
	cause.futex_value = (uint32_t)regs->value[ARCH_ARG2];
	if (finding & IN_GLIBC && cause.futex_value == CONTENDED_MUTEX &&
	    (!cause.is_shared || (second & FUTEX_CMD_MASK) == FUTEX_WAIT))
		cause.reason = REASON_LOCK;
	return cause;
}

void wait_classifier_clear(struct wait_classifier *classifier)
{
	map_free(&classifier->by_stack);
}

struct interrupt_cause classify_interrupt(const struct profile_builder *builder, uint32_t stack)
{
	static const char *const timers[] = {"hrtimer_wakeup", "hrtimer_run", "hrtimer_interrupt",
					     "timer_fn", "run_timer"};
	static const char *const entries[] = {"_interrupt", "sysvec_", "irq_exit", "run_ksoftirqd"};
	struct built_frame frame;

	for (; builder_frame(builder, stack, &frame) && is_kernel_frame(&frame);
	     stack = frame.callers) {
		const char *name = kernel_name(&frame);

		if (has_word(name, timers, ARRAY_SIZE(timers)))
			return (struct interrupt_cause){INTERRUPT_TIMER};
		if (strstr(name, "dev_queue_xmit"))
			return (struct interrupt_cause){INTERRUPT_OWN_PACKET};
		if (has_word(name, entries, ARRAY_SIZE(entries)))
			return (struct interrupt_cause){INTERRUPT_DEVICE, frame.callers};
	}
	return (struct interrupt_cause){INTERRUPT_DEVICE};
}
