#include "symbols/dso/dso_private.h"

#include "core/base/hash.h"
#include "core/base/privilege.h"
#include "symbols/dso/dso_files.h"
#include "symbols/dso/jit_watcher.h"
#include "symbols/jit/jit.h"
#include "symbols/kernel/kallsyms.h"

struct dso *dso_create(enum dso_kind kind, const char *path, struct elf_file *file)
{
	struct dso *dso = xnew(struct dso);

	dso->identity = (struct dso_identity){
		.kind = kind,
		.path = xstrdup(path),
		.missing = !file && (kind == DSO_FILE || kind == DSO_VDSO),
	};
	dso->identity.name = path_basename(dso->identity.path);
	dso->references = 1;
	dso->file = file;
	for (size_t i = 0; i < PART_COUNT; i++)
		pthread_mutex_init(&dso->parts[i].lock, NULL);
	pthread_mutex_init(&dso->holds_lock, NULL);
	dso->holds = file != NULL;
	dso_watch_file(dso, file);
	if (file)
		dso->identity.build_id = file->build_id;
	if (file && file->damaged)
		dso_set_problem(dso, error_new("it is damaged or truncated"));
	return dso;
}

struct dso *dso_ref(struct dso *dso)
{
	if (dso)
		atomic_fetch_add_explicit(&dso->references, 1, memory_order_relaxed);
	return dso;
}

static void free_part(struct lazy *part)
{
	if (part->value)
		part->destroy(take(part->value));
	part->made = false;
}

void dso_free_file_data(struct dso *dso)
{
	if (dso->unwind_data)
		dso->destroy_unwind_data(take(dso->unwind_data));
	elf_end(take(dso->elf));
	for (struct lazy *part = dso->parts; part < dso->parts + PART_NAMES; part++)
		free_part(part);
}

void dso_watch_file(struct dso *dso, const struct elf_file *file)
{
	if (file)
		image_watch(&file->image, file == dso->file ? dso->identity.path : file->path,
			    &dso->use, file != dso->file);
}

void dso_unref(struct dso *dso)
{
	if (!dso || --dso->references)
		return;
	dso_free_file_data(dso);
	for (struct lazy *part = dso->parts; part < dso->parts + PART_COUNT; part++) {
		free_part(part);
		pthread_mutex_destroy(&part->lock);
	}
	pthread_mutex_destroy(&dso->holds_lock);
	jit_destroy(dso->jit);
	dso_unref(dso->jit_parent);
	kernel_destroy(dso->kernel);
	elf_file_destroy(dso->file);
	process_fs_unref(dso->fs);
	free(dso->symfs);
	free(dso->problem);
	free((char *)dso->identity.path);
	free(dso);
}

void *dso_part(struct dso *dso, enum dso_part part, void *(*make)(struct dso *dso),
	       void (*destroy)(void *value))
{
	struct lazy *lazy = &dso->parts[part];

	if (likely(lazy->made))
		return lazy->value;

	HOLD(&lazy->lock);
	if (!lazy->made) {
		lazy->value = dso->file ? make(dso) : NULL;
		lazy->destroy = destroy;
		lazy->made = true;
	}
	return lazy->value;
}

void dso_set_problem(struct dso *dso, struct error *error)
{
	char *none = NULL;

	if (error && atomic_compare_exchange_strong(&dso->problem, &none, error->message))
		error->message = NULL;
	error_destroy(error);
}

void dso_report_problem(struct dso *dso, struct notices *notices)
{
	if (dso->problem_reported)
		return;
	if (dso_hold_files(dso)) {
		if (elf_file_changed(dso->file))
			dso_set_problem(dso,
					error_new("it was truncated or overwritten while in use"));
		dso_drop_files(dso);
	}

	const char *path = dso->identity.path, *problem = dso->problem;

	if (!problem || atomic_exchange(&dso->problem_reported, true))
		return;
	if (!dso->identity.missing)
		notice_warning(notices, "dso-incomplete", path, problem);
	else if (dso->offline)
		notice_warning(notices, "dso-missing-recorded", path, problem);
	else if (has_capability(NEEDS_SYS_ADMIN))
		notice_warning(notices, "dso-missing", path, problem);
	else if (geteuid())
		notice_warning(notices, "dso-missing-needs-root", path, problem);
	else
		notice_warning(notices, "dso-missing-needs-capability", path, problem);
}

const struct dso_identity *dso_identity(const struct dso *dso)
{
	return &dso->identity;
}

struct kernel *dso_kernel(const struct dso *dso)
{
	return dso->kernel;
}

bool dso_offset_to_address(const struct dso *dso, uint64_t offset, uint64_t *address)
{
	if (!dso->file)
		return false;
	vec_each(segment, &dso->file->segments) {
		if (segment->type == PT_LOAD && offset - segment->offset < segment->file_size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

bool dso_address_to_offset(const struct dso *dso, uint64_t address, uint64_t *offset)
{
	const struct elf_segment *segment = dso->file ? elf_segment_at(dso->file, address) : NULL;

	if (!segment || address - segment->address >= segment->file_size)
		return false;
	*offset = address - segment->address + segment->offset;
	return true;
}

uint64_t dso_key(const struct dso *dso, uint64_t inode)
{
	const struct dso_identity *file = &dso->identity;

	if (file->build_id.size)
		return hash_bytes(hash_text(0, file->path), file->build_id.bytes,
				  file->build_id.size);

	/* A deleted file's inode is given to a new one. */
	struct timespec written = dso->file ? dso->file->status.st_mtim : (struct timespec){0};

	return hash_bytes(hash_text(inode, file->path), &written, sizeof(written));
}

bool dso_load_bias(const struct dso *dso, const struct mapping_info *mapping, uint64_t *bias)
{
	if (!dso->file)
		return false;
	vec_each(segment, &dso->file->segments) {
		if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
		    segment->offset < mapping->file_offset + (mapping->end - mapping->start) &&
		    segment->offset + segment->file_size > mapping->file_offset) {
			*bias = mapping->start - mapping->file_offset + segment->offset -
				segment->address;
			return true;
		}
	}
	return false;
}

const uint8_t *dso_image(const struct dso *dso, size_t *size)
{
	*size = dso->file ? dso->file->image.size : 0;
	return dso->file ? dso->file->image.data : NULL;
}

uint64_t dso_entry_point(const struct dso *dso)
{
	return dso->file ? dso->file->entry : 0;
}

int64_t dso_modified(const struct dso *dso)
{
	return dso->file ? dso->file->status.st_mtime : 0;
}

struct error *dso_open_source(const struct dso *dso, const char *path, int *fd)
{
	struct stat status;

	if (dso->symfs) {
		autofree char *inside = xasprintf("%s/%s", dso->symfs, path);
		struct error *error = process_fs_open(dso->fs, inside, OPEN_SUGGESTED, &status, fd);

		if (!error)
			return NULL;
		error_destroy(error);
	}
	return process_fs_open(dso->fs, path, OPEN_SUGGESTED, &status, fd);
}

void dso_add_process(struct dso *dso, uint32_t pid)
{
	struct process_fs *fs = dso->fs ? process_fs_of(pid) : NULL;

	if (fs && !process_fs_same_root(fs, dso->fs))
		dso->has_several_roots = true;
	process_fs_unref(fs);
}

bool dso_has_several_roots(const struct dso *dso)
{
	return dso->has_several_roots;
}

uint64_t dso_jit_offset(struct dso *dso, uint64_t address, uint64_t time)
{
	if (unlikely(!dso->is_watched))
		jit_watch(dso);
	return jit_offset(dso->jit, address, time);
}

void dso_mark_named_by_runtime(struct dso *dso)
{
	atomic_store_explicit(&dso->is_named_by_runtime, true, memory_order_relaxed);
}

bool dso_has_jit_names(const struct dso *dso)
{
	return jit_progress(dso->jit) > jit_finished(dso->jit);
}

const char *dso_jit_name(const struct dso *dso, uint64_t address)
{
	struct symbol symbol;

	return dso_has_jit_names(dso) && jit_latest_function(dso->jit, address, &symbol)
		       ? symbol.name
		       : NULL;
}

Elf *dso_elf(struct dso *dso)
{
	/* libelf allocates for every section that a file declares, so the headers must be valid. */
	if (!dso->elf && dso->file && dso->file->sections.count && !dso->file->damaged)
		dso->elf = elf_memory((char *)dso->file->image.data, dso->file->image.size);
	return dso->elf;
}

void *dso_unwind_data(struct dso *dso, size_t size, void (*destroy)(void *data))
{
	if (unlikely(!dso->unwind_data)) {
		dso->unwind_data = xcalloc(1, size);
		dso->destroy_unwind_data = destroy;
	}
	return dso->unwind_data;
}
