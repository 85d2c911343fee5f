/*
 * A thread that scans the pages of processes, so that the analyser never waits for a scan. It skips
 * a process whose size and fault counts have not changed, and slows down as scans get longer.
 */
#pragma once

#include "core/base/error.h"
#include "core/pipeline/memory/page_scan.h"

struct scanner;

/* One process's place in the scanner. */
struct watch;

/* The scanner is created even if its thread does not start. */
must_check struct error *scanner_create(struct scanner **scanner);

/* Ends the thread. Scans can still be taken. */
void scanner_stop(struct scanner *scanner);
void scanner_destroy(struct scanner *scanner);

/* With `is_urgent`, the first scan is made at once. */
never_null struct watch *scanner_watch(struct scanner *scanner, uint32_t pid, bool is_urgent);
void scanner_unwatch(struct scanner *scanner, struct watch *watch);

/* The process has begun or ceased to share pages with another, which its counts do not show. */
void scanner_check_sharing(struct scanner *scanner, struct watch *watch);

/* Adds to the `touched` of later requests. */
void scanner_add_touched(struct scanner *scanner, struct watch *watch, const page_ranges *touched,
			 uint64_t until);

/* The oldest scan, if it ended by `time`; otherwise NULL, and no lock is taken. */
struct page_scan *scanner_take(struct scanner *scanner, struct watch *watch, uint64_t time);

/* After scanner_stop: scans on the calling thread. */
never_null struct page_scan *scanner_scan_now(struct scanner *scanner, struct watch *watch);
