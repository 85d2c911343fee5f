#include <linux/hw_breakpoint.h>
#include <sys/personality.h>

#include "core/base/file.h"
#include "core/source/probe/probe.h"
#include "core/source/probe/symbol_search.h"

#define LONGEST_WATCH 8
#define DEFAULT_WATCH 4

/* Removes ":rw", and returns its HW_BREAKPOINT_ bits. As in perf, the default is both. */
static uint32_t take_access(char *where)
{
	char *colon = strrchr(where, ':');

	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "rwx")] ||
	    (colon > where && colon[-1] == ':'))
		return HW_BREAKPOINT_RW;
	*colon++ = '\0';
	return (strchr(colon, 'r') ? HW_BREAKPOINT_R : 0) |
	       (strchr(colon, 'w') ? HW_BREAKPOINT_W : 0) |
	       (strchr(colon, 'x') ? HW_BREAKPOINT_X : 0);
}

/* Removes "/8", and returns the number or 0. */
static uint64_t take_length(char *where)
{
	char *slash = strrchr(where, '/');
	uint64_t length;

	if (!slash || !event_parse_number(slash + 1, &length))
		return 0;
	*slash = '\0';
	return length;
}

/* The longest aligned watch at `address` that fits in `size` bytes. */
static uint64_t fitting_length(uint64_t address, uint64_t size)
{
	uint64_t length = LONGEST_WATCH;

	while (length > 1 && (length > size || address % length))
		length /= 2;
	return length;
}

static void add_watchpoint(struct perf_event_attr attr, uint64_t address, uint64_t size,
			   uint32_t pid, struct event *event)
{
	attr.bp_addr = address;
	if (!attr.bp_len)
		attr.bp_len = attr.bp_type & HW_BREAKPOINT_X ? sizeof(long)
							     : fitting_length(address, size);
	vec_push(&event->parts, (struct event_part){.attr = attr, .pid = pid});
}

/* With no randomization, the kernel loads a program two thirds of the way up the address space. */
static uint64_t unrandomized_bias(const struct code_layout *layout)
{
	uint64_t page = sysconf(_SC_PAGESIZE);
	uint64_t top = UINT64_C(1) << (64 - __builtin_clzll((uintptr_t)__builtin_frame_address(0)));

	return (top - page) / 3 * 2 & ~(MAX(layout->alignment, page) - 1);
}

struct error *probe_check_fixed_addresses(void)
{
	unsigned long before = (unsigned long)personality(0xffffffff);

	if (file_read_number("/proc/sys/kernel/randomize_va_space", 2) == 0 ||
	    (before != -1UL && before & ADDR_NO_RANDOMIZE))
		return NULL;
	if (personality(before | ADDR_NO_RANDOMIZE) < 0)
		return error_new("address randomization cannot be turned off here (%m), as under a "
				 "container's seccomp profile, so a command's variables have no "
				 "known address: start the program, then use -p");
	personality(before);
	return NULL;
}

/* For a file that is not running yet. */
static struct error *predict_bias(struct event_resolver *resolver, struct symbol_place *place)
{
	struct code_layout layout;

	if (code_layout_read(place->dso, &layout) && !layout.is_relocatable)
		return NULL;
	if (!place->is_command || !layout.has_interpreter)
		return error_new("its address is not known until %s is loaded: start the program, "
				 "then use -p",
				 dso_identity(place->dso)->name);
	TRY(probe_check_fixed_addresses());
	notice_info(resolver->notices, "randomization-off");
	resolver->fixed_addresses = true;
	place->bias = unrandomized_bias(&layout);
	return NULL;
}

static void report_unwatched(struct event_resolver *resolver, const struct symbol_place *watched,
			     const struct symbol_place *other, const struct event *event)
{
	/* A program's own copy of a library's variable, such as optind, is the only one in use. */
	if (other->dso != watched->dso && watched->symbol.is_global &&
	    !dso_is_library(watched->dso))
		return;
	notice_warning(resolver->notices, "other-variable-not-watched", event->name,
		       dso_identity(other->dso)->name);
}

static struct error *watch_symbol(struct event_resolver *resolver, const char *where,
				  const struct perf_event_attr *attr, struct event *event)
{
	cleanup(symbol_search_free) struct symbol_search search = {0};

	TRY(symbol_search_run(&resolver->context, where, &search));

	const struct symbol_place *watched = search.places.items;

	vec_each(place, &search.places) {
		const struct found_symbol *symbol = &place->symbol;

		if (place->is_duplicate_name) {
			report_unwatched(resolver, watched, place, event);
			continue;
		}
		watched = place;
		if (symbol->kind == SYMBOL_THREAD_LOCAL)
			return error_new("each thread has a copy of its own: give one's address");
		if (!place->pid)
			TRY(predict_bias(resolver, place));
		add_watchpoint(*attr, symbol->address + place->bias, symbol->size ?: DEFAULT_WATCH,
			       place->pid, event);

		unsigned length = vec_last(&event->parts).attr.bp_len;

		if (symbol->kind == SYMBOL_DATA && length < symbol->size)
			notice_warning(resolver->notices, "variable-partly-watched", event->name,
				       length);
	}
	return NULL;
}

struct error *probe_memory(struct event_resolver *resolver, const char *where, struct event *event)
{
	autofree char *place = xstrdup(where);
	struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT, .bp_type = take_access(place)};
	uint64_t address;

	attr.bp_len = take_length(place);
	if (!event_parse_number(place, &address))
		return watch_symbol(resolver, place, &attr, event);
	add_watchpoint(attr, address, DEFAULT_WATCH, 0, event);
	return NULL;
}
