#include "core/pipeline/memory/scanner.h"

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/hash.h"
#include "core/base/thread.h"
#include "core/source/system/procfs.h"

/* A process that exits cannot be scanned any more, so its last scan should be recent. */
#define SHORTEST_INTERVAL (10 * MILLISECOND)
#define IDLE_INTERVAL (100 * MILLISECOND)
#define INTERVAL_PER_PROCESS (2 * MILLISECOND)

/* The thread sleeps this many times as long as it has worked. */
#define REST_FACTOR 20
#define LONGEST_SLEEP (500 * MILLISECOND)

/* The kernel's count of resident pages lags by some pages for each CPU. */
#define RESCAN_INTERVAL (2 * SECOND)
#define RESCAN_REST_FACTOR 1000

/* Scans that the analyser has not reached yet. */
#define WAITING_SCANS_MAX 64

struct watch {
	/* Under the lock. */
	VEC(struct page_scan *) scans; /* oldest first */
	_Atomic uint64_t first_ended;  /* of those, or UINT64_MAX */
	page_ranges new_touched;
	uint64_t touched_until;
	bool sharing_changed, is_dropped;

	/* The thread's own. */
	uint32_t pid, tid;
	uint64_t due, rescan_due, changed_at;
	uint64_t counts; /* a hash of them, from before the last scan; 0 to force a scan */
	page_ranges touched;
	bool may_share;
};

struct scanner {
	struct thread thread;
	pthread_mutex_t lock;
	pthread_cond_t wakeup;
	VEC(struct watch *) watches; /* only the thread removes any */
	uint64_t due;		     /* of the next round */
	uint64_t not_before;	     /* only an urgent scan comes before this */
	bool is_stopping;
};

/* A hash of the fields of /proc/PID/stat that change with the resident pages, or 0. */
static uint64_t read_counts(uint32_t tid)
{
	enum {
		STATE = 3,
		MINOR_FAULTS = 10,
		MAJOR_FAULTS = 12,
		SIZE = 23,
		RESIDENT = 24
	};
	autofree char *text = file_read_text("/proc/%u/stat", tid);
	char *rest = text ? strrchr(text, ')') : NULL, *word;
	uint64_t hash = 0;

	for (int field = STATE - 1; field <= RESIDENT && (word = strsep(&rest, " ")); field++)
		if (field == MINOR_FAULTS || field == MAJOR_FAULTS || field >= SIZE)
			hash = hash_text(hash, word);
	return hash;
}

static bool find_running_thread(struct watch *watch)
{
	autovec id_list tids = {0};

	proc_list_threads(watch->pid, &tids);
	vec_each(tid, &tids) {
		if (*tid != watch->tid && !proc_thread_has_ended(watch->pid, *tid)) {
			watch->tid = *tid;
			return true;
		}
	}
	return false;
}

static struct page_scan *read_scan(struct watch *watch, uint64_t touched_until)
{
	struct scan_request request = {watch->tid, watch->may_share, &watch->touched,
				       touched_until};
	struct page_scan *scan = page_scan_read(&request);

	/* A thread that has exited has no address space, and its files belong to root. */
	if (scan->error && proc_thread_has_ended(watch->pid, watch->tid)) {
		scan->error = ESRCH;
		if (find_running_thread(watch)) {
			page_scan_unref(scan);
			request.tid = watch->tid;
			scan = page_scan_read(&request);
		}
	}
	if (!scan->error)
		watch->may_share = scan->shared.count;
	return scan;
}

/* Takes what the analyser has asked for, and returns `touched_until`. */
static uint64_t take_requests(struct scanner *scanner, struct watch *watch)
{
	HOLD(&scanner->lock);
	if (watch->new_touched.count || watch->sharing_changed)
		watch->counts = 0;
	vec_each(range, &watch->new_touched)
		vec_push(&watch->touched, *range);
	if (watch->new_touched.count)
		ranges_sort(&watch->touched);
	vec_free(&watch->new_touched);
	watch->may_share |= watch->sharing_changed;
	watch->sharing_changed = false;
	return watch->touched_until;
}

static struct page_scan *scan_if_changed(struct scanner *scanner, struct watch *watch)
{
	uint64_t touched_until = take_requests(scanner, watch);
	uint64_t now = clock_now(), counts = read_counts(watch->tid);
	struct page_scan *scan;

	if (counts && counts == watch->counts && now < watch->rescan_due) {
		scan = page_scan_create();
		scan->is_repeat = true;
		scan->began = scan->ended = now;
		return scan;
	}
	scan = read_scan(watch, touched_until);
	if (counts != watch->counts)
		watch->changed_at = now;
	watch->counts = scan->error ? 0 : counts;
	watch->rescan_due = now + MAX(RESCAN_INTERVAL, (scan->ended - now) * RESCAN_REST_FACTOR);
	return scan;
}

/* Returns the CPU time that it took. It is called without the lock. */
static uint64_t check(struct scanner *scanner, struct watch *watch, size_t watch_count)
{
	uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	struct page_scan *scan = scan_if_changed(scanner, watch);
	uint64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
	uint64_t idle = (scan->ended - watch->changed_at) / REST_FACTOR;
	uint64_t interval = MAX(CLAMP(idle, SHORTEST_INTERVAL, IDLE_INTERVAL),
				watch_count * INTERVAL_PER_PROCESS);

	scan->interval = scan->error ? RESCAN_INTERVAL : MAX(interval, cost * REST_FACTOR);
	watch->due = scan->ended + scan->interval;

	HOLD(&scanner->lock);
	if (scan->is_repeat && watch->scans.count && vec_last(&watch->scans)->is_repeat)
		page_scan_unref(watch->scans.items[--watch->scans.count]);
	if (!watch->scans.count)
		watch->first_ended = scan->ended;
	vec_push(&watch->scans, scan);
	return cost;
}

static void watch_destroy(struct watch *watch)
{
	vec_each(scan, &watch->scans)
		page_scan_unref(*scan);
	vec_free(&watch->scans);
	vec_free(&watch->new_touched);
	vec_free(&watch->touched);
	free(watch);
}

/* It is called with the lock. */
static void run_round(struct scanner *scanner)
{
	uint64_t due = clock_now() + LONGEST_SLEEP, cost = 0;

	scanner->due = UINT64_MAX;

	/* Newest first, as a process's first scan is the most urgent. */
	for (size_t i = scanner->watches.count; i-- > 0 && !scanner->is_stopping;) {
		struct watch *watch = scanner->watches.items[i];
		size_t count = scanner->watches.count;

		if (watch->is_dropped) {
			scanner->watches.items[i] =
				scanner->watches.items[--scanner->watches.count];
			watch_destroy(watch);
			continue;
		}
		if (watch->due <= clock_now() && watch->scans.count < WAITING_SCANS_MAX) {
			pthread_mutex_unlock(&scanner->lock);
			cost += check(scanner, watch, count);
			pthread_mutex_lock(&scanner->lock);
		}
		due = MIN(due, watch->due);
	}
	scanner->not_before =
		clock_now() + CLAMP(cost * REST_FACTOR, SHORTEST_INTERVAL, LONGEST_SLEEP);
	if (scanner->due)
		scanner->due = MAX(MIN(scanner->due, due), scanner->not_before);
}

static void *run(void *argument)
{
	struct scanner *scanner = argument;

	HOLD(&scanner->lock);
	while (!scanner->is_stopping) {
		if (clock_now() < scanner->due)
			condition_wait_until(&scanner->wakeup, &scanner->lock, scanner->due);
		else
			run_round(scanner);
	}
	return NULL;
}

struct error *scanner_create(struct scanner **scanner)
{
	*scanner = xnew(struct scanner);
	pthread_mutex_init(&(*scanner)->lock, NULL);
	condition_init(&(*scanner)->wakeup);
	return thread_start("page-scan", run, *scanner, &(*scanner)->thread);
}

void scanner_stop(struct scanner *scanner)
{
	pthread_mutex_lock(&scanner->lock);
	scanner->is_stopping = true;
	pthread_cond_signal(&scanner->wakeup);
	pthread_mutex_unlock(&scanner->lock);
	thread_join(&scanner->thread);
}

void scanner_destroy(struct scanner *scanner)
{
	scanner_stop(scanner);
	vec_each(watch, &scanner->watches)
		watch_destroy(*watch);
	vec_free(&scanner->watches);
	pthread_cond_destroy(&scanner->wakeup);
	pthread_mutex_destroy(&scanner->lock);
	free(scanner);
}

struct watch *scanner_watch(struct scanner *scanner, uint32_t pid, bool is_urgent)
{
	struct watch *watch = xnew(struct watch);

	*watch = (struct watch){
		.first_ended = UINT64_MAX, .pid = pid, .tid = pid, .may_share = true};

	HOLD(&scanner->lock);
	vec_push(&scanner->watches, watch);
	if (is_urgent || scanner->not_before < scanner->due) {
		scanner->due = is_urgent ? 0 : scanner->not_before ?: 1;
		pthread_cond_signal(&scanner->wakeup);
	}
	return watch;
}

void scanner_unwatch(struct scanner *scanner, struct watch *watch)
{
	HOLD(&scanner->lock);
	watch->is_dropped = true;
}

void scanner_check_sharing(struct scanner *scanner, struct watch *watch)
{
	HOLD(&scanner->lock);
	watch->sharing_changed = true;
}

void scanner_add_touched(struct scanner *scanner, struct watch *watch, const page_ranges *touched,
			 uint64_t until)
{
	HOLD(&scanner->lock);
	vec_each(range, touched)
		vec_push(&watch->new_touched, *range);
	watch->touched_until = until;
}

struct page_scan *scanner_take(struct scanner *scanner, struct watch *watch, uint64_t time)
{
	if (likely(watch->first_ended > time))
		return NULL;

	HOLD(&scanner->lock);
	struct page_scan *scan = watch->scans.items[0];

	vec_remove_first(&watch->scans);
	watch->first_ended = watch->scans.count ? watch->scans.items[0]->ended : UINT64_MAX;
	return scan;
}

struct page_scan *scanner_scan_now(struct scanner *scanner, struct watch *watch)
{
	return read_scan(watch, take_requests(scanner, watch));
}
