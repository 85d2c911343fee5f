#include "core/format/text/bpftrace_read.h"

#include <ctype.h>

#include "core/format/folded/folded_read.h"
#include "core/format/folded/folded_root.h"
#include "core/format/text/text_samples.h"

#define OTHER_KEYS_MAX 16
#define STACK_KEYS_MAX 2
#define NO_KEY SIZE_MAX

struct traced_map {
	uint32_t event;
	bool has_event, has_stacks;
	bool is_reported;	     /* as left out, or as printed again */
	size_t kernel_key, user_key; /* their positions in the key, once known; or NO_KEY */
	uint64_t last_value;
};

/* A stack in a key: its position there, and its first frame among those gathered. */
struct stack_key {
	size_t position, start;
};

enum bpftrace_state {
	BETWEEN_ENTRIES,
	IN_KEY,
	IN_HISTOGRAM,
};

struct bpftrace {
	struct text_samples samples;
	VEC(struct traced_map) maps;
	struct map by_name; /* positions in `maps`, plus one */
	bool guessed_order;

	/* The entry being read. */
	enum bpftrace_state state;
	struct buffer name, comm, fields;
	struct traced_map *map;
	size_t position; /* of the part of the key */
	struct stack_key stacks[STACK_KEYS_MAX];
	size_t stack_count; /* it may exceed the array */
	bool has_empty_key;
	uint64_t histogram_count;
};

static void bpftrace_free(struct bpftrace *trace)
{
	text_samples_free(&trace->samples);
	vec_free(&trace->maps);
	map_free(&trace->by_name);
	buffer_free(&trace->name);
	buffer_free(&trace->comm);
	buffer_free(&trace->fields);
}

/* The length of "@name" at the start of a map's entry, or 0. */
static size_t name_length(const char *text)
{
	size_t length = 1;

	if (*text != '@')
		return 0;
	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return text[length] == '[' || text[length] == ':' ? length : 0;
}

static size_t stack_end(const struct bpftrace *trace, size_t stack)
{
	return stack + 1 < trace->stack_count ? trace->stacks[stack + 1].start
					      : trace->samples.frames.count;
}

static bool has_user_code(const struct text_samples *samples, size_t start, size_t end)
{
	for (size_t i = start; i < end; i++)
		if (samples->frames.items[i].address || is_start_function(text_symbol(samples, i)))
			return true;
	return false;
}

/* bpftrace does not say which stack is the kernel's, but one entry that shows it does for all. */
static size_t learn_stack_kinds(struct bpftrace *trace)
{
	size_t kernel_count = 0;

	for (size_t i = 0; i < trace->stack_count; i++) {
		struct stack_key stack = trace->stacks[i];

		if (text_find_kernel(&trace->samples, stack.start, stack_end(trace, i))) {
			trace->map->kernel_key = stack.position;
			kernel_count++;
		} else if (has_user_code(&trace->samples, stack.start, stack_end(trace, i))) {
			trace->map->user_key = stack.position;
		}
	}
	return kernel_count;
}

/* Puts the kernel's frames before the user's. Returns false if the stacks are no such pair. */
static bool join_stacks(struct bpftrace *trace)
{
	struct text_samples *samples = &trace->samples;
	const struct traced_map *map = trace->map;
	size_t count = samples->frames.count;

	if (trace->stack_count > STACK_KEYS_MAX || learn_stack_kinds(trace) > 1)
		return false;
	if (trace->stack_count < 2) {
		if (trace->stack_count && trace->stacks[0].position == map->kernel_key)
			text_set_kernel(samples, 0, count);
		return true;
	}

	size_t first = trace->stacks[0].position, second = trace->stacks[1].position;
	size_t kernel_count = trace->stacks[1].start;

	if (map->kernel_key == second || (map->kernel_key != first && map->user_key == first)) {
		kernel_count = count - kernel_count;
		text_reverse_frames(samples, 0, count);
		text_reverse_frames(samples, 0, kernel_count);
		text_reverse_frames(samples, kernel_count, count);
	}
	trace->guessed_order |= map->kernel_key == NO_KEY && map->user_key == NO_KEY;
	text_set_kernel(samples, 0, kernel_count);
	return true;
}

static void leave_out(struct bpftrace *trace)
{
	if (!trace->map->is_reported)
		notice_info(trace->samples.notices, "bpftrace-left-out",
			    text_file_name(&trace->samples), trace->name.data,
			    trace->samples.lines->number);
	trace->map->is_reported = true;
}

/* `count` is 0 if the value is all that is known. */
static struct error *count_entry(struct bpftrace *trace, uint64_t count, uint64_t weight)
{
	struct text_samples *samples = &trace->samples;
	struct traced_map *map = trace->map;

	trace->state = BETWEEN_ENTRIES;
	map->has_stacks |= trace->stack_count || trace->has_empty_key;
	if (!map->has_stacks || !join_stacks(trace)) {
		leave_out(trace);
		return NULL;
	}
	if (!map->has_event) {
		map->event = builder_event(
			samples->builder,
			&(struct event_info){.name = trace->name.data, .is_uncounted = !count});
		notice_info(samples->notices, "bpftrace-assumed", text_file_name(samples));
	}
	map->has_event = true;

	struct labels labels = {.event = map->event,
				.cpu = -1,
				.comm = trace->comm.size ? trace->comm.data : NULL,
				.list = label_list_in(&trace->fields)};

	return text_count(samples, &labels, 0, count ?: 1, weight);
}

/* A map is printed in rising order, so a smaller value begins another printing. */
static void check_order(struct bpftrace *trace, uint64_t value)
{
	struct traced_map *map = trace->map;

	if (value < map->last_value && map->has_event && !map->is_reported) {
		notice_warning(trace->samples.notices, "bpftrace-printed-again",
			       text_file_name(&trace->samples), trace->name.data);
		map->is_reported = true;
	}
	map->last_value = value;
}

/* A number, or the "count 3, average 2, total 6" of stats(), or nothing before a histogram. */
static struct error *read_value(struct bpftrace *trace, const char *text)
{
	const char *total = strstr(text, "total ");
	uint64_t count, value;

	if (!*text) {
		trace->state = IN_HISTOGRAM;
		trace->histogram_count = 0;
		return NULL;
	}
	if (consists_of(text, DIGITS)) {
		read_decimal(text, &value);
		check_order(trace, value);
		return count_entry(trace, 0, value);
	}
	if (starts_with(text, "count ") && total && consists_of(total + strlen("total "), DIGITS)) {
		read_decimal(text + strlen("count "), &count);
		read_decimal(total + strlen("total "), &value);
		return count_entry(trace, count, value);
	}
	trace->state = BETWEEN_ENTRIES;
	leave_out(trace);
	return NULL;
}

/* The first part that is text is taken as the thread's name. */
static void add_key(struct bpftrace *trace, const char *text)
{
	bool is_stack = trace->stack_count && trace->stack_count <= STACK_KEYS_MAX &&
			trace->stacks[trace->stack_count - 1].position == trace->position;
	char key[32];

	if (!*text) {
		trace->has_empty_key |= !is_stack;
	} else if (!trace->comm.size && !consists_of(text, "-" DIGITS) &&
		   !starts_with(text, "0x")) {
		buffer_add_text(&trace->comm, text);
	} else if (trace->position < OTHER_KEYS_MAX) {
		snprintf(key, sizeof(key), LABEL_KEY_FIELD "key%zu", trace->position + 1);
		label_add_text(&trace->fields, key, text);
	}
}

/* The "]:" that ends the key, or NULL. */
static char *find_key_end(char *text)
{
	char *found = NULL;

	for (char *at = text; (at = strstr(at, "]:")); at++)
		if (!at[2] || is_blank(at[2]))
			found = at;
	return found;
}

/* A comma beside a stack needs no blank after it. Any other may be part of a name. */
static char *find_separator(char *text)
{
	if (*text == ',')
		return text;
	return strstr(text, ", ") ?: ends_with(text, ",") ? strrchr(text, ',') : NULL;
}

/* The parts of a key that are on one line. A stack is empty here, and has the lines that follow. */
static struct error *read_keys(struct bpftrace *trace, char *text)
{
	char *end = find_key_end(text);

	if (end)
		*end = '\0';
	for (char *comma; (comma = find_separator(text)); trace->position++) {
		*comma = '\0';
		add_key(trace, text);
		text = comma + 1 + strspn(comma + 1, BLANKS);
	}
	if (!end)
		return NULL;
	add_key(trace, text);
	return read_value(trace, end + 2 + strspn(end + 2, BLANKS));
}

static struct error *begin_entry(struct bpftrace *trace, char *text, size_t length)
{
	buffer_clear(&trace->name);
	buffer_add(&trace->name, text, MIN(length, TEXT_EVENT_NAME_MAX));

	uint64_t key = hash_text(0, trace->name.data);

	if (!map_get(&trace->by_name, key)) {
		TRY(text_check_event_count(&trace->samples, trace->maps.count));
		vec_push(&trace->maps,
			 (struct traced_map){.kernel_key = NO_KEY, .user_key = NO_KEY});
		map_put(&trace->by_name, key, trace->maps.count);
	}
	trace->map = &trace->maps.items[map_get(&trace->by_name, key) - 1];
	text_clear_frames(&trace->samples);
	buffer_clear(&trace->comm);
	buffer_clear(&trace->fields);
	trace->position = trace->stack_count = 0;
	trace->has_empty_key = false;
	trace->state = IN_KEY;
	if (text[length] == '[')
		return read_keys(trace, text + length + 1);
	return read_value(trace, text + length + 1 + strspn(text + length + 1, BLANKS));
}

/* "vfs_read+207", or in perf mode "ffffffff8170 vfs_read+207 ([kernel.kallsyms])". */
static struct error *add_frame(struct bpftrace *trace, char *text)
{
	size_t count = trace->stack_count, digits = strspn(text, HEX_DIGITS);
	struct printed_frame frame;

	if (count < STACK_KEYS_MAX + 1 &&
	    (!count || trace->stacks[count - 1].position != trace->position)) {
		if (count < STACK_KEYS_MAX)
			trace->stacks[count] =
				(struct stack_key){trace->position, trace->samples.frames.count};
		trace->stack_count++;
	}
	if (!is_blank(text[digits]) || !frame_parse_perf(text, &frame))
		frame = frame_parse_symbol(text);
	return text_add_frame(&trace->samples, &frame);
}

/* "[4, 8)    12 |@@@@    |" */
static bool add_bucket(struct bpftrace *trace, const char *text)
{
	const char *bar = strchr(text, '|');
	uint64_t count;

	if (!bar || !strchr("[(", *text))
		return false;

	size_t start = trimmed_length(text, (size_t)(bar - text));

	while (start && isdigit((unsigned char)text[start - 1]))
		start--;
	read_decimal(text + start, &count);
	trace->histogram_count = add_saturating(trace->histogram_count, count);
	return true;
}

static struct error *end_histogram(struct bpftrace *trace)
{
	if (trace->state != IN_HISTOGRAM)
		return NULL;
	trace->state = BETWEEN_ENTRIES;
	return trace->histogram_count
		       ? count_entry(trace, trace->histogram_count, trace->histogram_count)
		       : NULL;
}

static bool is_banner(const char *text)
{
	return (starts_with(text, "Attaching ") || starts_with(text, "Attached ")) &&
	       strstr(text, " probe") && !folded_has_weight(text);
}

static struct error *read_line(void *reader, char *line)
{
	struct bpftrace *trace = reader;
	char *text = line + strspn(line, BLANKS);

	text += starts_with(text, "^C") ? strlen("^C") : 0;
	if (!*text || *text == '#' || is_banner(text) ||
	    (trace->state == IN_HISTOGRAM && add_bucket(trace, text)))
		return NULL;
	TRY(end_histogram(trace));
	if (trace->state == IN_KEY && (*text == ',' || *text == ']'))
		return read_keys(trace, text);
	if (trace->state == IN_KEY && text > line && !name_length(text))
		return add_frame(trace, text);

	/* An entry that is interrupted is left out. */
	if (trace->state == IN_KEY || !name_length(text))
		text_skip_line(&trace->samples);
	trace->state = BETWEEN_ENTRIES;
	return name_length(text) ? begin_entry(trace, text, name_length(text)) : NULL;
}

bool bpftrace_recognise(const char *line, const char *previous)
{
	const char *text = line + strspn(line, BLANKS);

	(void)previous;
	return is_banner(text) ||
	       (name_length(text) && (ends_with(text, "[") || ends_with(text, ",")));
}

struct error *bpftrace_read(struct lines *lines, struct profile_builder *builder,
			    struct notices *notices)
{
	cleanup(bpftrace_free) struct bpftrace trace = {.samples = {lines, builder, notices}};

	TRY(text_each_line(&trace.samples, read_line, &trace));
	if (!lines_broke_off(lines)) {
		TRY(end_histogram(&trace));
		if (trace.state == IN_KEY)
			lines_report_cut(lines, notices);
	}
	if (trace.guessed_order)
		notice_warning(notices, "bpftrace-order", text_file_name(&trace.samples));
	return text_finish(&trace.samples, "a map of bpftrace's with kstack or ustack in its key, "
					   "such as @[kstack, ustack, comm] = count()");
}
