#include "symbols/dso/open_dsos.h"

#include "core/base/clock.h"

/* A build runs its compiler again within this time, and keeps its rules and its symbol index. */
#define UNUSED_KEPT (4 * SECOND)

/* How often to check that a library is still loaded. */
#define CHECK_INTERVAL (5 * SECOND / 2)
#define CHECK_INTERVAL_IF_DELETED (200 * MILLISECOND)

void open_dsos_add(struct open_dsos *open, struct dso *dso)
{
	dso->is_retired = false;
	dso_mark_used(dso);
	vec_push(&open->list, dso);
}

void open_dsos_remove(struct open_dsos *open, const struct dso *dso)
{
	for (size_t i = open->list.count; i--;)
		if (open->list.items[i] == dso)
			open->list.items[i] = open->list.items[--open->list.count];
}

void dso_mark_used(struct dso *dso)
{
	dso->is_in_doubt = false;
	dso->use.unused_since = 0;
}

static bool is_deleted(const struct dso *dso)
{
	const struct watched_image *image = image_watched(&dso->file->image);

	return image && image->deleted_since;
}

void dso_note_file(struct dso *dso, uint64_t file_key, uint64_t inode, int fd)
{
	uint64_t now = clock_now();

	if (file_key != dso->file_key) {
		dso->has_copies = true;

		/* A move costs page faults, so two files in use must not take turns. */
		if ((!is_deleted(dso) && now < dso->seen_at + CHECK_INTERVAL) ||
		    elf_file_changed(dso->file) || !image_move_to_file(&dso->file->image, fd))
			return;
		dso->file_key = file_key;
		dso->inode = inode;
	}
	dso->seen_at = now;
}

bool open_dsos_begin_check(struct open_dsos *open, uint64_t now)
{
	bool checks_all = now >= open->all_checked_at + CHECK_INTERVAL, any = false;

	if (now < open->checked_at + CHECK_INTERVAL_IF_DELETED)
		return false;
	open->checked_at = now;
	open->all_checked_at = checks_all ? now : open->all_checked_at;
	vec_each(each, &open->list) {
		struct dso *dso = *each;

		dso->is_in_doubt = dso->mappings && (checks_all || is_deleted(dso));
		any |= dso->is_in_doubt;
	}
	return any;
}

static void retire(struct dso *dso, dso_list *retired)
{
	dso->is_retired = true;
	vec_push(retired, dso_ref(dso));
}

static void mark_unused(struct dso *dso, uint64_t now)
{
	dso->is_in_doubt = false;
	if (!dso->use.unused_since)
		dso->use.unused_since = now;
}

bool open_dsos_retire(struct open_dsos *open, uint64_t now, dso_list *retired)
{
	bool any_deleted = false;
	size_t kept = 0;

	vec_each(each, &open->list) {
		struct dso *dso = *each;

		if (!dso->mappings || dso->is_in_doubt)
			mark_unused(dso, now);
		if (!dso->mappings &&
		    (is_deleted(dso) || now >= dso->use.unused_since + UNUSED_KEPT)) {
			any_deleted |= is_deleted(dso);
			retire(dso, retired);
		} else {
			open->list.items[kept++] = dso;
		}
	}
	open->list.count = kept;
	return any_deleted;
}

void open_dsos_retire_all(struct open_dsos *open, dso_list *retired)
{
	vec_each(dso, &open->list) {
		mark_unused(*dso, clock_now());
		retire(*dso, retired);
	}
	vec_free(&open->list);
}
