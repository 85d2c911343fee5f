#include "core/source/heap/heap_probes.h"

#include "core/base/clock.h"

#define SWEEP_INTERVAL SECOND

/* Closing a link would delay a new process's probes, so it waits for a pause or for this many. */
#define OLD_LINKS_MAX 256
#define PAUSE (100 * MILLISECOND)

/* Returns false to quit. */
static bool do_posted_work(struct heap_probes *probes)
{
	pthread_mutex_lock(&probes->lock);

	cleanup(map_free) struct map changed = probes->changed;
	cleanup(map_free) struct map main_exits = probes->main_exits;
	cleanup(map_free) struct map execs = probes->execs;
	bool quit = probes->quit;

	probes->changed = probes->main_exits = probes->execs = (struct map){0};
	pthread_mutex_unlock(&probes->lock);
	map_each(slot, &main_exits)
		probed_processes_note_main_exit(&probes->processes, (uint32_t)slot->key,
						slot->value);
	map_each(slot, &execs)
		probed_processes_note_exec(&probes->processes, (uint32_t)slot->key, slot->value);
	map_each(slot, &changed)
		probed_processes_scan(&probes->processes, (uint32_t)slot->key);
	return !quit;
}

static void *run(void *argument)
{
	struct heap_probes *probes = argument;
	struct probed_processes *processes = &probes->processes;
	uint64_t worked = 0, swept = clock_now();

	thread_raise_priority();
	map_each(slot, &probes->first)
		probed_processes_scan(processes, (uint32_t)slot->key);
	map_free(&probes->first);
	processes->is_running = true;
	while (do_posted_work(probes)) {
		if (clock_now() >= swept + SWEEP_INTERVAL) {
			probed_processes_sweep(processes);
			swept = clock_now();
		}
		if (processes->old_links.count && clock_now() >= worked + PAUSE)
			probed_processes_close_one(processes);
		while (processes->old_links.count > OLD_LINKS_MAX)
			probed_processes_close_one(processes);
		if (wakeup_wait(&probes->has_work,
				processes->old_links.count ? PAUSE / 10 : SWEEP_INTERVAL))
			worked = clock_now();
	}
	probed_processes_sweep(processes);
	return NULL;
}

struct error *heap_probes_start(struct heap_probes *probes)
{
	TRY(wakeup_open(&probes->has_work));
	pthread_mutex_init(&probes->lock, NULL);

	struct error *error = thread_start("heap-probes", run, probes, &probes->thread);

	if (error) {
		wakeup_close(&probes->has_work);
		map_free(&probes->first);
	}
	return error;
}

void heap_probes_post_change(struct heap_probes *probes, uint32_t pid)
{
	pthread_mutex_lock(&probes->lock);
	map_put(&probes->changed, pid, true);
	pthread_mutex_unlock(&probes->lock);
	wakeup_signal(&probes->has_work);
}

void heap_probes_post_main_exit(struct heap_probes *probes, uint32_t pid, uint64_t time)
{
	HOLD(&probes->lock);
	map_put(&probes->main_exits, pid, time);
}

void heap_probes_post_exec(struct heap_probes *probes, uint32_t pid, uint64_t time)
{
	HOLD(&probes->lock);
	map_put(&probes->execs, pid, time);
}

void heap_probes_stop(struct heap_probes *probes)
{
	if (!probes->thread.running)
		return;
	pthread_mutex_lock(&probes->lock);
	probes->quit = true;
	pthread_mutex_unlock(&probes->lock);
	wakeup_signal(&probes->has_work);
	thread_join(&probes->thread);
	wakeup_close(&probes->has_work);
	pthread_mutex_destroy(&probes->lock);
}
