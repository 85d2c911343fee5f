#include "symbols/dso/process_table.h"

#include <sys/uio.h>

#include "symbols/jit/jit.h"

#define HUGE_PAGE (2 * MIB)
#define MOST_PINNED 32
#define SWEEPS_PINNED 10
#define COMPARED_BYTES ((size_t)256)

static struct shared_target *find_shared(struct process_table *table, const struct target *target)
{
	vec_each(shared, &table->targets)
		if (target_equal(shared->target, target))
			return shared;
	return NULL;
}

static void drop_target(struct process_table *table, struct process_files *process)
{
	struct shared_target *shared = process->target ? find_shared(table, process->target) : NULL;

	if (shared)
		shared->processes--;
	target_unref(take(process->target));
}

void process_table_refresh(struct process_table *table, struct process_files *process)
{
	struct target *target = target_of_process(process->pid);

	/* A process that has just exited shows no root, which must not pass for ours. */
	if (!target || (target_is_foreign(process->target) && !target_is_foreign(target))) {
		target_unref(target);
		return;
	}
	drop_target(table, process);

	struct shared_target *shared = find_shared(table, target);

	if (!shared) {
		bool pin = target_is_foreign(target) && table->pinned_count < MOST_PINNED;

		if (pin)
			target_pin(target);
		table->pinned_count += pin;
		vec_push(&table->targets,
			 (struct shared_target){target_ref(target), .pinned = pin});
		shared = &vec_last(&table->targets);
	}
	shared->processes++;
	shared->idle_sweeps = 0;

	/* A root that is not pinned is reached through the process's own pid. */
	process->target =
		target_ref(shared->pinned || !target_is_foreign(target) ? shared->target : target);
	target_unref(target);
}

struct process_files *process_table_get(struct process_table *table, uint32_t pid, bool live)
{
	struct process_files *process = map_get_pointer(&table->by_pid, pid);

	if (process)
		return process;
	process = xnew(struct process_files);
	process->pid = pid;
	if (live)
		process_table_refresh(table, process);
	map_put_pointer(&table->by_pid, pid, process);
	return process;
}

static void destroy_process(struct process_table *table, struct process_files *process)
{
	dso_unref(process->jit);
	vec_each(placement, &process->placements)
		dso_unref(placement->dso);
	vec_free(&process->placements);
	drop_target(table, process);
	free(process);
}

void process_table_forget(struct process_table *table, uint32_t pid)
{
	struct process_files *process = map_get_pointer(&table->by_pid, pid);

	if (!process)
		return;
	if (process->jit)
		jit_finish(process->jit->jit);
	map_remove(&table->by_pid, pid);
	destroy_process(table, process);
}

void process_table_sweep(struct process_table *table)
{
	size_t kept = 0;

	map_each(slot, &table->by_pid) {
		struct process_files *process = slot->pointer;

		/* Code that has been sampled has been looked up, and only that is worth reading. */
		if (process->jit && !process->jit->offline && jit_in_use(process->jit->jit))
			jit_poll(process->jit->jit);
	}
	vec_each(shared, &table->targets) {
		if (shared->processes || ++shared->idle_sweeps < SWEEPS_PINNED) {
			table->targets.items[kept++] = *shared;
			continue;
		}
		table->pinned_count -= shared->pinned;
		target_unpin(shared->target);
		target_unref(shared->target);
	}
	table->targets.count = kept;
}

void process_table_free(struct process_table *table)
{
	map_each(slot, &table->by_pid)
		destroy_process(table, slot->pointer);
	map_free(&table->by_pid);
	vec_each(shared, &table->targets)
		target_unref(shared->target);
	vec_free(&table->targets);
}

static bool is_program(const struct elf_file *file)
{
	return file->type == ET_EXEC || (elf_dynamic(file, DT_FLAGS_1) & DF_1_PIE);
}

void process_place(struct process_files *process, struct dso *dso, uint64_t bias)
{
	if (dso->file->image.size < HUGE_PAGE && !is_program(dso->file))
		return;
	vec_each(placement, &process->placements) {
		if (placement->dso == dso) {
			placement->bias = bias;
			return;
		}
	}
	vec_push(&process->placements, (struct placement){dso_ref(dso), bias});
}

/* A program is never unloaded, but a library's addresses may have gone to JIT code since. */
static bool holds_same_code(const struct process_files *process, const struct placement *placement,
			    uint64_t address)
{
	struct reader expected = elf_bytes_at(placement->dso->file, address - placement->bias);
	size_t size = MIN(expected.size, COMPARED_BYTES);
	char actual[COMPARED_BYTES];
	struct iovec local = {actual, size}, remote = {(void *)(uintptr_t)address, size};

	if (is_program(placement->dso->file))
		return true;
	return process->target && size &&
	       process_vm_readv((pid_t)process->pid, &local, 1, &remote, 1, 0) == (ssize_t)size &&
	       memcmp(actual, expected.data, size) == 0;
}

struct dso *process_moved_text(const struct process_files *process,
			       const struct mapping_info *mapping, uint64_t *offset)
{
	vec_each(placement, &process->placements) {
		vec_each(segment, &placement->dso->file->segments) {
			uint64_t start = placement->bias + segment->address;
			uint64_t end = start + segment->memory_size;

			if (segment->type != PT_LOAD || !(segment->flags & PF_X) ||
			    mapping->start >= end || mapping->end <= start ||
			    mapping->start + HUGE_PAGE <= start ||
			    mapping->end >= end + HUGE_PAGE ||
			    !holds_same_code(process, placement, MAX(start, mapping->start)))
				continue;
			*offset = mapping->start - start + segment->offset;
			return placement->dso;
		}
	}
	return NULL;
}
