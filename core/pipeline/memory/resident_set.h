/*
 * Who first touched each resident page of one process. Scans say which pages are resident, and
 * faults say whose they are: a fault is charged only once a scan has found its page.
 */
#pragma once

#include "core/pipeline/memory/fault_extent.h"
#include "core/pipeline/memory/ledger.h"
#include "core/pipeline/memory/touches.h"

#define NO_FAULT_MARK "[no fault seen]"
#define UNCHECKED_MARK "[not checked]"

/* What the processes of one event share. */
struct rss_context {
	struct ledger ledger;
	struct page_sizes sizes;
	uint64_t bytes_without_fault; /* ever charged */
};

/* Set the first three members, and zero the rest. */
struct resident_set {
	struct rss_context *context;
	struct account *account;

	/* NULL if the first scan is to find what was there before the run. */
	struct page_scan *scan;

	bool is_inherited; /* `scan` is its parent's */
	bool predates_run;
	uint32_t relatives; /* processes that share its pages since a fork */
	uint64_t relatives_changed_at;
	struct touches touches;
	struct page_owners held; /* each owner is a holding */
};

/* For a new set, before any other call. */
void resident_set_inherit(struct resident_set *set, const struct resident_set *parent);

/* False for a fault that cannot have made a page, as after mprotect. */
bool resident_set_may_grow(const struct resident_set *set, uint64_t page, bool was_mapped);

/*
 * Takes over a scan that is newer than every fault so far. `time` is from time zero. Pages that
 * came with no fault get the labels `no_fault`, or are not counted if that is NULL.
 */
void resident_set_update(struct resident_set *set, struct page_scan *scan, uint64_t time,
			 const struct labels *no_fault);

/* If there can be no scan: charges the faults since the last one, under UNCHECKED_MARK. */
void resident_set_charge_unchecked(struct resident_set *set);

/* Frees all but the account, and releases nothing. */
void resident_set_free(struct resident_set *set);
