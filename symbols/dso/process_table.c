#include "symbols/dso/process_table.h"

#include "core/base/remote_memory.h"
#include "symbols/dso/jit_watcher.h"
#include "symbols/files/releaser.h"
#include "symbols/jit/jit.h"

#define HUGE_PAGE (2 * MIB)
#define PINNED_MAX 32
#define COMPARED_BYTES ((size_t)256)

static struct shared_fs *find_shared(struct process_table *table, const struct process_fs *fs)
{
	vec_each(shared, &table->filesystems)
		if (process_fs_equal(shared->fs, fs))
			return shared;
	return NULL;
}

static void drop_fs(struct process_table *table, struct process_files *process)
{
	struct shared_fs *shared = process->fs ? find_shared(table, process->fs) : NULL;

	if (shared) {
		shared->processes--;
		shared->left_at = clock_now();
	}
	process_fs_unref(take(process->fs));
}

void process_table_refresh(struct process_table *table, struct process_files *process)
{
	struct process_fs *fs = process_fs_of(process->pid);

	/* A process that has just exited has no root, which must not be mistaken for ours. */
	if (!fs || (process_fs_is_foreign(process->fs) && !process_fs_is_foreign(fs))) {
		process_fs_unref(fs);
		return;
	}
	drop_fs(table, process);

	struct shared_fs *shared = find_shared(table, fs);

	if (!shared) {
		bool pin = process_fs_is_foreign(fs) && table->pinned_count < PINNED_MAX;

		if (pin)
			process_fs_pin(fs);
		table->pinned_count += pin;
		vec_push(&table->filesystems,
			 (struct shared_fs){process_fs_ref(fs), .pinned = pin});
		shared = &vec_last(&table->filesystems);
	}
	shared->processes++;

	/* A root that is not pinned is reached through the process's own pid. */
	process->fs =
		process_fs_ref(shared->pinned || !process_fs_is_foreign(fs) ? shared->fs : fs);
	process_fs_unref(fs);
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
	vec_each(loaded, &process->loaded_dsos)
		dso_unref(loaded->dso);
	vec_free(&process->loaded_dsos);
	drop_fs(table, process);
	free(process);
}

void process_table_forget(struct process_table *table, uint32_t pid)
{
	struct process_files *process = map_get_pointer(&table->by_pid, pid);

	if (!process)
		return;
	if (process->jit)
		jit_mark_exited(process->jit->jit);
	if (process->jit && process->jit->is_watched)
		jit_watch(process->jit);
	map_remove(&table->by_pid, pid);
	destroy_process(table, process);
}

void process_table_sweep(struct process_table *table)
{
	size_t kept = 0;

	vec_each(shared, &table->filesystems) {
		if (shared->processes || clock_now() < shared->left_at + ROOT_KEPT) {
			table->filesystems.items[kept++] = *shared;
			continue;
		}
		table->pinned_count -= shared->pinned;
		process_fs_unpin(shared->fs);
		process_fs_unref(shared->fs);
	}
	table->filesystems.count = kept;
}

void process_table_free(struct process_table *table)
{
	map_each(slot, &table->by_pid)
		destroy_process(table, slot->pointer);
	map_free(&table->by_pid);
	vec_each(shared, &table->filesystems)
		process_fs_unref(shared->fs);
	vec_free(&table->filesystems);
}

static bool is_program(const struct elf_file *file)
{
	return file->type == ET_EXEC || (elf_dynamic(file, DT_FLAGS_1) & DF_1_PIE);
}

void process_add_loaded_dso(struct process_files *process, struct dso *dso, uint64_t bias)
{
	if (dso->file->image.size < HUGE_PAGE && !is_program(dso->file))
		return;
	vec_each(loaded, &process->loaded_dsos) {
		if (loaded->dso == dso) {
			loaded->bias = bias;
			return;
		}
	}
	vec_push(&process->loaded_dsos, (struct loaded_dso){dso_ref(dso), bias});
}

/* A program is never unloaded, but a library's addresses may have been reused for JIT code. */
static bool holds_same_code(const struct process_files *process, const struct loaded_dso *loaded,
			    uint64_t address)
{
	struct reader expected = elf_bytes_at(loaded->dso->file, address - loaded->bias);
	size_t size = MIN(expected.size, COMPARED_BYTES);
	char actual[COMPARED_BYTES];

	if (is_program(loaded->dso->file))
		return true;
	return process->fs && size &&
	       remote_read(process->pid, address, actual, size) == (ssize_t)size &&
	       memcmp(actual, expected.data, size) == 0;
}

struct dso *process_moved_text(const struct process_files *process,
			       const struct mapping_info *mapping, uint64_t *offset)
{
	vec_each(loaded, &process->loaded_dsos) {
		if (loaded->dso->is_retired)
			continue;
		vec_each(segment, &loaded->dso->file->segments) {
			uint64_t start = loaded->bias + segment->address;
			uint64_t end = start + segment->memory_size;

			if (segment->type != PT_LOAD || !(segment->flags & PF_X) ||
			    mapping->start >= end || mapping->end <= start ||
			    mapping->start + HUGE_PAGE <= start ||
			    mapping->end >= end + HUGE_PAGE ||
			    !holds_same_code(process, loaded, MAX(start, mapping->start)))
				continue;
			*offset = mapping->start - start + segment->offset;
			return loaded->dso;
		}
	}
	return NULL;
}
