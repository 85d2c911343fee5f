#include "core/pipeline/memory/resident_set.h"

#include "core/pipeline/memory/moved_pages.h"

/* A fault is sampled before it is handled, which may take a while. */
#define FAULT_TIME (20 * MILLISECOND)

/* The work on one scan. */
struct update {
	struct resident_set *set;
	const struct page_scan *before, *scan;
	uint64_t time; /* from time zero */
	struct page_changes changes;
	struct page_owners found,
		missing;      /* the touches whose pages are resident, and the others */
	page_ranges vanished; /* the pages that only `before` has */
};

void resident_set_inherit(struct resident_set *set, const struct resident_set *parent)
{
	set->scan = parent->scan;
	if (set->scan)
		set->scan->references++;
	set->is_inherited = true;
	set->predates_run = parent->predates_run;
}

static bool is_shared(const struct resident_set *set, uint64_t page)
{
	if (set->scan->knows_shared && set->scan->began > set->relatives_changed_at)
		return ranges_find(&set->scan->shared, page);
	return set->relatives;
}

bool resident_set_may_grow(const struct resident_set *set, uint64_t page, bool was_mapped)
{
	if (!was_mapped)
		return true;
	if (!set->scan)
		return set->relatives;

	/* If it was mapped but not resident, it was the zero page. */
	return !ranges_find(&set->scan->resident, page) || ranges_find(&set->scan->file, page) ||
	       is_shared(set, page);
}

static void release(struct resident_set *set, struct page_range range)
{
	autovec owned_ranges held = page_owners_take(&set->held, range);

	vec_each(each, &held)
		ledger_release(&set->context->ledger, each->owner.pointer,
			       range_size(each->range) * each->owner.weight);
}

/* The charge's weight is that of one page. */
static void hold(struct resident_set *set, struct page_range range, struct charge charge)
{
	uint64_t each = charge.weight;

	release(set, range);
	if (!each)
		return;
	charge.weight *= range_size(range);
	page_owners_put(&set->held, range,
			(struct page_owner){
				ledger_charge(&set->context->ledger, set->account, &charge), each});
}

/* `faults` of the range's pages had a fault of their own. */
static struct charge charge_of(const struct resident_set *set, const struct toucher *toucher,
			       uint64_t faults)
{
	return (struct charge){toucher->time,
			       builder_held_stack(set->context->ledger.builder, toucher->stack),
			       *toucher->labels, faults * toucher->faults,
			       toucher->faults * set->context->sizes.bytes};
}

static void forget(struct page_owners *table, struct page_range range)
{
	free(page_owners_take(table, range).items);
}

/* A write to a shared mapping of a file faults too, but copies nothing. */
static bool is_same_file_page(const struct update *update, const struct toucher *toucher,
			      uint64_t page)
{
	return toucher->was_mapped && ranges_find(&update->scan->file, page) &&
	       ranges_find(&update->before->resident, page);
}

static void sort_touch(struct update *update, struct owned_range touch, page_ranges *faulted)
{
	const struct toucher *toucher = touch.owner.pointer;
	autovec page_ranges found = ranges_within(&update->scan->resident, touch.range);
	autovec page_ranges missing = ranges_without(&(page_ranges){&touch.range, 1, 1}, &found);

	vec_each(range, &found) {
		if (is_same_file_page(update, toucher, range->start))
			continue;
		page_owners_put(&update->found, *range, touch.owner);
		forget(&update->changes.unexplained, *range);
		if (!toucher->was_mapped)
			ranges_append(faulted, *range);
	}
	vec_each(range, &missing) {
		page_owners_put(&update->missing, *range, touch.owner);
		ranges_append(&update->changes.missing, *range);
	}
}

static void sort_touches(struct update *update)
{
	autovec owned_ranges touched = page_owners_take_all(&update->set->touches.pages);
	autovec page_ranges faulted = {0};

	vec_each(each, &touched)
		sort_touch(update, *each, &faulted);

	autovec page_ranges untouched = ranges_without(&update->scan->resident, &faulted);

	update->changes.gone = ranges_without(&update->before->resident, &untouched);
}

static void charge_extents(struct update *update, struct page_range touched,
			   const struct toucher *toucher)
{
	struct resident_set *set = update->set;

	for (uint64_t page = touched.start;
	     page < touched.end && update->changes.unexplained.groups.count;) {
		struct page_range extent = fault_extent(&set->context->sizes, update->scan,
							&update->changes.unexplained, page);
		autovec owned_ranges claimed =
			page_owners_take(&update->changes.unexplained, extent);

		vec_each(each, &claimed)
			hold(set, each->range, charge_of(set, toucher, 0));
		page = extent.end;
	}
}

/* A huge page is new as a whole, even if another was there at the last scan. */
static bool charge_huge_page(struct update *update, struct page_range touched,
			     const struct toucher *toucher)
{
	struct resident_set *set = update->set;
	struct page_range block = range_block(touched.start, set->context->sizes.table);

	if (toucher->was_mapped || range_size(touched) > 1 ||
	    !ranges_find(&update->scan->huge, touched.start) ||
	    !ranges_find(&update->before->huge, touched.start))
		return false;
	hold(set, block, charge_of(set, toucher, 1));
	return true;
}

static void charge_found(struct update *update)
{
	autovec owned_ranges found = page_owners_take_all(&update->found);

	vec_each(each, &found) {
		const struct toucher *toucher = each->owner.pointer;

		if (charge_huge_page(update, each->range, toucher))
			continue;
		hold(update->set, each->range,
		     charge_of(update->set, toucher, range_size(each->range)));
		charge_extents(update, each->range, toucher);
	}
}

/* The faults of these pages cannot be told from others, so they go to the block's last toucher. */
static void charge_grown(struct update *update, struct page_range grown, const struct holding *last)
{
	struct resident_set *set = update->set;
	autovec page_ranges resident = ranges_within(&update->scan->resident, grown);

	vec_each(range, &resident) {
		forget(&update->found, *range);
		if (!last) {
			release(set, *range);
			page_owners_put(&update->changes.unexplained, *range,
					(struct page_owner){0});
			continue;
		}

		struct charge charge = ledger_describe(&set->context->ledger, last);

		charge.time = update->time;
		charge.samples = range_size(*range);
		charge.weight = set->context->sizes.bytes;
		forget(&update->changes.unexplained, *range);
		hold(set, *range, charge);
	}
}

static void follow_move(struct update *update, const struct page_move *move,
			const owned_ranges *held)
{
	uint64_t shift = move->to - move->from.start;
	struct page_range to = {move->to, move->from.end + shift};
	autovec page_ranges resident = ranges_within(&update->scan->resident, to);
	autovec page_ranges absent = ranges_without(&(page_ranges){&to, 1, 1}, &resident);
	autovec page_ranges moved = ranges_within(&update->before->resident, move->from);

	release(update->set, to);
	vec_each(range, &moved) {
		struct page_range now = {range->start + shift, range->end + shift};

		forget(&update->found, now);
		forget(&update->changes.unexplained, now);
	}
	vec_each(each, held)
		page_owners_put(
			&update->set->held,
			(struct page_range){each->range.start + shift, each->range.end + shift},
			each->owner);
	charge_grown(update, move->grown, held->count ? vec_last(held).owner.pointer : NULL);
	vec_each(range, &absent)
		release(update->set, *range);
}

/* One block may move to where another was, so all are taken up before any is put down. */
static void follow_moves(struct update *update)
{
	autovec page_moves moves = find_moves(&update->changes);
	autofree owned_ranges *held = xcalloc(moves.count + 1, sizeof(*held));

	for (size_t i = 0; i < moves.count; i++)
		held[i] = page_owners_take(&update->set->held, moves.items[i].from);
	for (size_t i = 0; i < moves.count; i++) {
		follow_move(update, &moves.items[i], &held[i]);
		vec_free(&held[i]);
	}
}

static void keep_unfinished_faults(struct update *update)
{
	autovec owned_ranges missing = page_owners_take_all(&update->missing);

	vec_each(each, &missing) {
		struct toucher *toucher = each->owner.pointer;

		if (!toucher->has_waited ||
		    toucher->latest + FAULT_TIME > update->scan->complete_at)
			touches_keep(&update->set->touches, each->range, toucher);
	}
	touches_sweep(&update->set->touches, update->set->context->ledger.builder);
}

/* Leaves out what may be older than the run, or than the fork. */
static void charge_unexplained(struct update *update, const struct labels *labels)
{
	struct resident_set *set = update->set;
	autovec owned_ranges left = page_owners_take_all(&update->changes.unexplained);
	autovec page_ranges ranges = {0};

	vec_each(each, &left)
		ranges_append(&ranges, each->range);
	if (set->predates_run)
		ranges_remove(&ranges, &update->before->skipped);
	if (set->is_inherited) {
		ranges_remove(&ranges, &update->scan->shared);
		ranges_remove(&ranges, &update->scan->file);
	}
	if (!ranges.count)
		return;

	struct charge charge = {
		update->time,
		builder_push_mark(set->context->ledger.builder, EMPTY_STACK, NO_FAULT_MARK),
		*labels, 1, set->context->sizes.bytes};

	vec_each(range, &ranges)
		hold(set, *range, charge);
	set->context->bytes_without_fault += ranges_size(&ranges) * charge.weight;
}

/* A page that is new, anonymous and not exclusive is the zero page, unless there was a fork. */
static void remove_zero_pages(const struct resident_set *set, struct page_scan *scan)
{
	if (!scan->has_zero_pages || !set->scan || set->relatives)
		return;

	autovec page_ranges zero = ranges_without(&scan->shared, &set->scan->resident);

	ranges_remove(&scan->resident, &zero);
}

static void find_new_pages(struct update *update)
{
	const struct page_scan *before = update->before;

	/* A child gets no entries for most pages of files, and faults on them itself. */
	autovec page_ranges old = ranges_without(
		&before->resident, update->set->is_inherited ? &before->file : &(page_ranges){0});
	autovec page_ranges added = ranges_without(&update->scan->resident, &old);

	vec_each(range, &added)
		page_owners_put(&update->changes.unexplained, *range, (struct page_owner){0});
	update->vanished = ranges_without(&old, &update->scan->resident);
}

void resident_set_update(struct resident_set *set, struct page_scan *scan, uint64_t time,
			 const struct labels *no_fault)
{
	const struct page_scan *before = set->scan ?: scan;
	struct update update = {set, before, scan, time, {before, scan}};

	remove_zero_pages(set, scan);
	find_new_pages(&update);
	sort_touches(&update);
	follow_moves(&update);
	charge_found(&update);
	vec_each(range, &update.vanished)
		release(set, *range);
	keep_unfinished_faults(&update);
	if (no_fault)
		charge_unexplained(&update, no_fault);
	page_owners_free(&update.changes.unexplained);
	vec_free(&update.changes.gone);
	vec_free(&update.changes.missing);
	vec_free(&update.vanished);
	page_scan_unref(set->scan);
	set->scan = scan;
	set->is_inherited = false;
}

void resident_set_charge_unchecked(struct resident_set *set)
{
	struct profile_builder *builder = set->context->ledger.builder;
	autovec owned_ranges touched = page_owners_take_all(&set->touches.pages);

	vec_each(each, &touched) {
		const struct toucher *toucher = each->owner.pointer;
		struct charge charge = charge_of(set, toucher, range_size(each->range));

		/* A scan says nothing of a page that was touched while it was being read. */
		if (toucher->has_waited && toucher->latest < set->scan->complete_at)
			continue;
		if (charge.weight)
			charge.stack = builder_push_mark(builder, charge.stack, UNCHECKED_MARK);
		hold(set, each->range, charge);
	}
	touches_sweep(&set->touches, builder);
}

void resident_set_free(struct resident_set *set)
{
	touches_free(&set->touches, set->context->ledger.builder);
	page_owners_free(&set->held);
	page_scan_unref(set->scan);
}
