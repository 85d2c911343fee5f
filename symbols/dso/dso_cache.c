#include "core/base/clock.h"
#include "symbols/dso/dso_files.h"
#include "symbols/dso/generated_code.h"
#include "symbols/dso/jit_watcher.h"
#include "symbols/dso/locate.h"
#include "symbols/dso/open_dsos.h"
#include "symbols/files/releaser.h"
#include "symbols/jit/jit.h"
#include "symbols/kernel/kallsyms.h"

#define SWEEPS_KEPT 30

/* A process may map one file thousands of times in a row, so a result is reused this long. */
#define RECENT (5 * MILLISECOND)

/* What a key in the cache is made from. */
enum key_kind {
	KEY_FILE,     /* a file on this machine, identified by stat */
	KEY_BUILD_ID, /* with the path, so that a library keeps the name that it was loaded by */
	KEY_MAPPING,  /* the mapping's fields: tried last when live, and first in a recording */
};

struct dso_cache {
	bool offline;
	char *symfs;
	uint64_t run_started;		 /* 0 for a recording */
	struct jit_watcher *jit_watcher; /* NULL until a process has JIT code */
	struct notices *notices;
	struct dso *kernel, *vdso;
	VEC(struct dso *) dsos; /* a reference each */
	struct map by_key;	/* borrowed from `dsos` */
	struct open_dsos open;
	struct releaser *releaser; /* or NULL */
	struct process_table processes;
	uint64_t recent_key, recent_at;
	struct dso *recent; /* borrowed too */
};

struct dso_cache *dso_cache_create(const struct dso_cache_options *options, struct notices *notices)
{
	struct dso_cache *cache = xnew(struct dso_cache);

	cache->offline = options->offline;
	cache->symfs = xstrdup_or_null(options->symfs);
	cache->run_started = options->offline ? 0 : clock_now();
	cache->notices = notices;
	cache->kernel = dso_create(DSO_KERNEL, "[kernel]", NULL);
	cache->kernel->kernel = kernel_create(KERNEL_SYMBOL_LIST, options->offline);
	if (!options->offline)
		cache->kernel->identity.build_id = kernel_build_id();
	cache->vdso = dso_create(DSO_VDSO, "[vdso]", own_vdso());
	if (options->max_copied)
		notice_from_error(notices, "releaser-failed",
				  releaser_create(options->max_copied, notices, &cache->releaser));
	return cache;
}

void dso_cache_destroy(struct dso_cache *cache)
{
	if (!cache)
		return;
	jit_watcher_destroy(cache->jit_watcher);
	releaser_destroy(cache->releaser);
	process_table_free(&cache->processes);
	vec_free(&cache->open.list);
	vec_each(dso, &cache->dsos)
		dso_unref(*dso);
	vec_free(&cache->dsos);
	map_free(&cache->by_key);
	dso_unref(cache->kernel);
	dso_unref(cache->vdso);
	free(cache->symfs);
	free(cache);
}

struct dso *dso_cache_kernel(struct dso_cache *cache)
{
	return cache->kernel;
}

static uint64_t file_key(const struct stat *status, const char *path)
{
	uint64_t words[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
			    (uint64_t)status->st_mtim.tv_sec, (uint64_t)status->st_mtim.tv_nsec};

	return hash_text(hash_bytes(KEY_FILE, words, sizeof(words)), path);
}

static uint64_t build_id_key(enum key_kind kind, const struct build_id *id, const char *path)
{
	return hash_text(hash_bytes(kind, id->bytes, id->size), path);
}

static uint64_t mapping_key(const struct mapping_info *mapping)
{
	uint64_t words[] = {mapping->inode, pair_key(mapping->device_major, mapping->device_minor),
			    mapping->file_offset, mapping->end - mapping->start};

	return hash_bytes(build_id_key(KEY_MAPPING, &mapping->build_id, mapping->path), words,
			  sizeof(words));
}

static struct dso *add_dso(struct dso_cache *cache, const char *path, struct elf_file *file)
{
	struct dso *dso = dso_create(same_text(path, "[vdso]") ? DSO_VDSO : DSO_FILE, path, file);

	dso->offline = cache->offline;
	dso->symfs = xstrdup_or_null(cache->symfs);
	vec_push(&cache->dsos, dso);
	return dso;
}

static void set_mapped_file(struct dso *dso, const struct stat *status)
{
	dso->file_key = file_key(status, dso->identity.path);
	dso->inode = status->st_ino;
}

/*
 * Gives the cache a hold on the DSO, if it has none. False if the files are closed, unless `opened`
 * is the same file: then its image is taken.
 */
static bool ensure_open(struct dso_cache *cache, struct dso *dso, struct elf_file *opened)
{
	if (!dso->is_retired)
		return true;
	if (!(opened ? dso_reopen_files_from(dso, opened) : dso_hold_files(dso)))
		return false;
	if (opened && !opened->image.data)
		set_mapped_file(dso, &opened->status);
	open_dsos_add(&cache->open, dso);
	return true;
}

/* NULL unless there is a DSO for the key, and its files are open. */
static struct dso *find_open(struct dso_cache *cache, uint64_t key)
{
	struct dso *dso = map_get_pointer(&cache->by_key, key);

	return dso && ensure_open(cache, dso, NULL) ? dso : NULL;
}

static bool can_share(const struct dso *dso, const struct elf_file *file)
{
	/* A file rewritten in place also changes in its old DSO, and would compare equal. */
	return dso->inode != file->status.st_ino &&
	       dso->file->status.st_uid == file->status.st_uid && files_are_copies(dso->file, file);
}

/* Takes ownership of the file. */
static struct dso *intern_file(struct dso_cache *cache, struct process_fs *fs, const char *path,
			       struct elf_file *file)
{
	uint64_t by_id = build_id_key(KEY_BUILD_ID, &file->build_id, path);
	uint64_t by_file = file_key(&file->status, path);
	struct dso *dso = map_get_pointer(&cache->by_key, by_file);

	if (dso && !ensure_open(cache, dso, file))
		dso = NULL;
	if (!dso && (dso = find_open(cache, by_id)) && !can_share(dso, file))
		dso = NULL;
	if (dso) {
		elf_file_destroy(file);
	} else {
		dso = add_dso(cache, path, file);
		dso->fs = process_fs_for_binary(fs, &file->status);
		set_mapped_file(dso, &file->status);
		open_dsos_add(&cache->open, dso);
		map_put_pointer(&cache->by_key, by_id, dso);
	}
	map_put_pointer(&cache->by_key, by_file, dso);
	return dso;
}

static struct error *try_candidate(struct dso_cache *cache, struct process_fs *fs,
				   const struct candidate *candidate,
				   const struct mapping_info *mapping, struct dso **dso)
{
	autoelf struct elf_file *file = NULL;
	autoclose int fd = -1;
	struct stat status;

	TRY(process_fs_open(candidate->fs, candidate->path, candidate->rule, &status, &fd));

	uint64_t key = file_key(&status, mapping->path);
	struct dso *known = find_open(cache, key);

	if (!known)
		TRY(elf_file_map(fd, mapping->path, &file));
	if (!file_matches_mapping(known ? known->file : file, &status, candidate, mapping))
		return error_new("%s is not the file that was mapped", candidate->path);
	*dso = known ?: intern_file(cache, candidate->fs ?: fs, mapping->path, take(file));
	dso_note_file(*dso, key, status.st_ino, fd);
	return NULL;
}

static candidate_list list_candidates(const struct dso_cache *cache,
				      const struct process_files *process,
				      const struct mapping_info *mapping)
{
	candidate_list candidates = {0};

	if (cache->offline)
		recorded_candidates(cache->symfs, mapping, &candidates);
	else
		live_candidates(&cache->processes, process, mapping, &candidates);
	return candidates;
}

static struct error *search_candidates(struct dso_cache *cache, const struct process_files *process,
				       const struct mapping_info *mapping, struct dso **dso)
{
	cleanup(candidates_free) candidate_list candidates =
		list_candidates(cache, process, mapping);
	struct error *failure = NULL;

	vec_each(candidate, &candidates) {
		struct error *error = try_candidate(cache, process->fs, candidate, mapping, dso);

		if (!error) {
			error_destroy(failure);
			return NULL;
		}

		/* Prefer the error for a file that exists, under its usual path. */
		if (candidate->rule == OPEN_PROC_LINK)
			error_destroy(error);
		else if (failure && failure->code == ENOENT && error->code != ENOENT)
			failure = error_first(error, failure);
		else
			failure = error_first(failure, error);
	}
	return failure ?: error_new("the recording does not say which one it was");
}

/* Without a build id, a mapping has only an inode, which a new file may take once we let it go. */
static bool identifies_file(const struct mapping_info *mapping, const struct dso *dso)
{
	const struct watched_image *image = dso->file ? image_watched(&dso->file->image) : NULL;

	return mapping->build_id.size || !image || !image->is_copy;
}

/* The result is borrowed. If no matching file is found, the DSO is marked as missing. */
static struct dso *file_dso(struct dso_cache *cache, const struct process_files *process,
			    const struct mapping_info *mapping)
{
	uint64_t key = mapping_key(mapping);
	struct dso *dso = cache->offline ? map_get_pointer(&cache->by_key, key) : NULL;

	if (dso)
		return dso;

	struct error *error = search_candidates(cache, process, mapping, &dso);

	if (!dso && (dso = find_open(cache, key)) && !identifies_file(mapping, dso))
		dso = NULL;
	if (!dso) {
		dso = add_dso(cache, mapping->path, NULL);
		dso->identity.build_id = mapping->build_id;
		dso_set_problem(dso, take(error));
	} else if (cache->offline && !mapping->build_id.size && !mapping->inode) {
		notice_warning(cache->notices, "recording-lacks-build-ids");
	}
	error_destroy(error);
	map_put_pointer(&cache->by_key, key, dso);
	return dso;
}

static struct dso *recent_file_dso(struct dso_cache *cache, const struct process_files *process,
				   const struct mapping_info *mapping)
{
	uint64_t key = hash_combine(build_id_key(KEY_MAPPING, &mapping->build_id, mapping->path),
				    hash_combine(mapping->pid, mapping->inode));
	uint64_t now = clock_now();

	if (cache->offline || !cache->recent || key != cache->recent_key ||
	    now - cache->recent_at > RECENT) {
		cache->recent = file_dso(cache, process, mapping);
		cache->recent_key = key;
		cache->recent_at = now;
	}
	return cache->recent;
}

/* For code with no file, such as [vsyscall] and [uprobes]. It causes no notice. */
static struct dso *fileless_dso(struct dso_cache *cache, const char *path)
{
	uint64_t key = hash_text(KEY_MAPPING, path);
	struct dso *dso = map_get_pointer(&cache->by_key, key) ?: add_dso(cache, path, NULL);

	map_put_pointer(&cache->by_key, key, dso);
	return dso;
}

static struct dso *vdso_dso(struct dso_cache *cache, const struct process_files *process,
			    const struct mapping_info *mapping)
{
	/* A 32-bit process has a different vdso from ours. */
	if (mapping->end <= UINT32_MAX)
		return fileless_dso(cache, mapping->path);
	if (!cache->offline ||
	    build_id_matches(&mapping->build_id, &cache->vdso->identity.build_id) ||
	    (!mapping->build_id.size && kernel_matches_recording(cache->kernel->kernel)))
		return cache->vdso;
	return file_dso(cache, process, mapping);
}

static struct dso *jit_dso(struct dso_cache *cache, struct process_files *process)
{
	if (process->jit)
		return process->jit;
	if (!cache->offline)
		process_table_refresh(&cache->processes, process);
	if (!cache->jit_watcher)
		notice_from_error(cache->notices, "jit-watcher-failed",
				  jit_watcher_create(&cache->jit_watcher));
	process->jit = dso_create(DSO_JIT, "[jit]", NULL);
	process->jit->jit = jit_create(process->pid, process->fs, cache->symfs, cache->run_started);
	process->jit->jit_runtime = process->jit_runtime;
	process->jit->jit_watcher = cache->jit_watcher;
	return process->jit;
}

static struct error *open_file(struct dso_cache *cache, struct process_fs *fs, const char *path,
			       enum open_rule rule, const char *known_as, struct dso **dso)
{
	struct elf_file *file = NULL;

	TRY(elf_file_open(fs, path, rule, &file));
	*dso = intern_file(cache, fs, known_as, file);
	return NULL;
}

static char *without_deleted(const char *path)
{
	return xstrndup(path,
			strlen(path) -
				(ends_with(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0));
}

/* If all of a program's text moved to huge pages before we attached, no mapping names its file. */
static void find_program(struct dso_cache *cache, struct process_files *process)
{
	autofree char *link = xasprintf("/proc/%u/exe", process->pid);
	char text[PATH_MAX] = "";
	struct dso *dso = NULL;

	process->program_searched = true;
	if (readlink(link, text, sizeof(text) - 1) < 0)
		return;

	autofree char *path = without_deleted(text);

	error_destroy(open_file(cache, process->fs, link, OPEN_PROC_LINK, path, &dso));

	uint64_t entry = dso ? program_entry(process->pid, dso->file->is_64_bit) : 0;

	if (entry)
		process_add_loaded_dso(process, dso, entry - dso->file->entry);
}

static struct dso *moved_text(struct dso_cache *cache, struct process_files *process,
			      const struct mapping_info *mapping, uint64_t *offset)
{
	if (process->fs && !process->program_searched)
		find_program(cache, process);
	return process_moved_text(process, mapping, offset);
}

static struct dso *anonymous_dso(struct dso_cache *cache, struct process_files *process,
				 const struct mapping_info *mapping, uint64_t *offset)
{
	*offset = mapping->start;
	return moved_text(cache, process, mapping, offset) ?: jit_dso(cache, process);
}

/* For a mapping with no ELF file: the DSO of its code if the file serves as memory, or NULL. */
static struct dso *memory_file_dso(struct dso_cache *cache, struct process_files *process,
				   const struct mapping_info *mapping, uint64_t *offset)
{
	cleanup(candidates_free) candidate_list candidates =
		list_candidates(cache, process, mapping);

	if (is_scratch_file(process, mapping, &candidates))
		return anonymous_dso(cache, process, mapping, offset);

	/* Text that was copied to huge pages may start with its ELF header. */
	return may_be_memory(mapping->path) ? moved_text(cache, process, mapping, offset) : NULL;
}

static void note_file(struct process_files *process, struct dso *dso,
		      const struct mapping_info *mapping)
{
	const struct jit_runtime *runtime = jit_runtime_of(dso->identity.name);
	uint64_t bias;

	if (runtime)
		process->jit_runtime = runtime;
	if (runtime && process->jit)
		process->jit->jit_runtime = runtime;
	if (dso_load_bias(dso, mapping, &bias))
		process_add_loaded_dso(process, dso, bias);
}

static struct dso *user_dso(struct dso_cache *cache, const struct mapping_info *mapping,
			    uint64_t *offset)
{
	struct process_files *process =
		process_table_get(&cache->processes, mapping->pid, !cache->offline);

	if (is_jitdump(mapping->path)) {
		jit_add_dump(jit_dso(cache, process)->jit, mapping->path);

		/* Read it now: samples queued behind this mapping would overtake the watcher. */
		jit_read_files(process->jit->jit, NULL);
		jit_watch(process->jit);
	}
	if (is_jitdump(mapping->path) || is_anonymous(mapping->path))
		return anonymous_dso(cache, process, mapping, offset);
	if (same_text(mapping->path, "[vdso]")) {
		*offset = 0;
		return vdso_dso(cache, process, mapping);
	}
	if (*mapping->path == '[')
		return fileless_dso(cache, mapping->path);

	struct dso *dso = recent_file_dso(cache, process, mapping);
	struct dso *memory = dso->file ? NULL : memory_file_dso(cache, process, mapping, offset);

	if (memory)
		return memory;
	note_file(process, dso, mapping);
	return dso;
}

struct dso *dso_cache_map(struct dso_cache *cache, const struct mapping_info *mapping,
			  uint64_t *offset)
{
	autofree char *path = without_deleted(mapping->path ?: "");
	struct mapping_info plain = *mapping;

	plain.path = path;
	plain.build_id.size = MIN(plain.build_id.size, BUILD_ID_MAX);
	if (is_kernel_mapping(&plain)) {
		kernel_add_mapping(cache->kernel->kernel, &plain);
		*offset = mapping->start;
		return dso_ref(cache->kernel);
	}
	*offset = mapping->file_offset;

	struct dso *dso = user_dso(cache, &plain, offset);

	dso->idle_sweeps = 0;
	dso_mark_used(dso);
	return dso_ref(dso);
}

struct error *dso_cache_open(struct dso_cache *cache, uint32_t pid, const char *path,
			     struct dso **dso)
{
	struct process_fs *fs = pid ? process_table_get(&cache->processes, pid, true)->fs : NULL;

	TRY(open_file(cache, fs, path, OPEN_MAPPED, path, dso));
	dso_ref(*dso);
	return NULL;
}

struct dso *dso_cache_inherit_jit(struct dso_cache *cache, uint32_t pid, struct dso *parent,
				  uint64_t time)
{
	struct process_files *process = process_table_get(&cache->processes, pid, !cache->offline);
	bool is_new = !process->jit;
	struct dso *own = jit_dso(cache, process);

	if (is_new) {
		own->jit_parent = dso_ref(parent);
		own->forked_at = time;
		own->jit_runtime = parent->jit_runtime;

		/* Map entries are dated when they are read, so read the parent's now. */
		jit_watch(parent);
	}
	return dso_ref(own);
}

void dso_cache_forget_process(struct dso_cache *cache, uint32_t pid)
{
	process_table_forget(&cache->processes, pid);
}

static bool has_expired(const struct dso *dso)
{
	return dso->idle_sweeps > (dso->is_retired ? 0 : SWEEPS_KEPT);
}

void dso_cache_sweep(struct dso_cache *cache)
{
	autovec VEC(uint64_t) expired_keys = {0};

	process_table_sweep(&cache->processes);
	cache->recent = NULL;
	vec_each(dso, &cache->dsos)
		(*dso)->idle_sweeps = (*dso)->references > 1 ? 0 : (*dso)->idle_sweeps + 1;
	map_each(slot, &cache->by_key)
		if (has_expired(slot->pointer))
			vec_push(&expired_keys, slot->key);
	vec_each(key, &expired_keys)
		map_remove(&cache->by_key, *key);
	for (size_t i = cache->dsos.count; i--;) {
		if (has_expired(cache->dsos.items[i])) {
			if (!cache->dsos.items[i]->is_retired)
				open_dsos_remove(&cache->open, cache->dsos.items[i]);
			dso_unref(cache->dsos.items[i]);
			cache->dsos.items[i] = cache->dsos.items[--cache->dsos.count];
		}
	}
}

bool dso_cache_begin_check(struct dso_cache *cache, uint64_t now)
{
	return open_dsos_begin_check(&cache->open, now);
}

bool dso_is_in_doubt(const struct dso *dso)
{
	return dso->is_in_doubt;
}

void dso_cache_confirm(struct dso_cache *cache, struct dso *dso, const struct mapping_info *mapping)
{
	struct mapping_info named = *mapping;
	struct dso *found = NULL;

	dso_mark_used(dso);
	if (!dso->has_copies)
		return;

	/* Opening this process's file lets the DSO move to it, from one that is no longer used. */
	named.path = dso->identity.path;
	named.build_id = dso->identity.build_id;
	error_destroy(search_candidates(
		cache, process_table_get(&cache->processes, mapping->pid, true), &named, &found));
}

bool dso_cache_retire(struct dso_cache *cache, uint64_t now, dso_list *retired)
{
	cache->recent = NULL;
	return open_dsos_retire(&cache->open, now, retired);
}

void dso_cache_retire_all(struct dso_cache *cache, dso_list *retired)
{
	cache->recent = NULL;
	open_dsos_retire_all(&cache->open, retired);
	vec_each(shared, &cache->processes.filesystems)
		if (shared->pinned && cache->releaser)
			releaser_unpin_at(cache->releaser, shared->fs,
					  (shared->processes ? clock_now() : shared->left_at) +
						  ROOT_KEPT);
}
