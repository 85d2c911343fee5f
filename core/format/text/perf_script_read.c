#include "core/format/text/perf_script_read.h"

#include "core/base/string_pool.h"
#include "core/format/folded/folded_read.h"
#include "core/format/folded/folded_root.h"
#include "core/format/text/perf_script_events.h"

/* In `process_names`: the name is that of the main thread. */
#define FROM_MAIN_THREAD (UINT64_C(1) << 32)

enum script_state {
	BETWEEN_SAMPLES,
	IN_CHAIN,	 /* a head was read, and frames may follow */
	AFTER_ONE_FRAME, /* the head had the frame, and its source line may follow */
};

struct perf_script {
	struct text_samples samples;
	struct script_events events;

	enum script_state state;
	struct buffer head_line;
	struct perf_script_head head;
	uint64_t head_number;
	bool is_double_spaced; /* an empty line followed the head, so one does not end the chain */
	bool after_empty_line;

	/* All heads in a file have the same fields, so a line with less evidence is none. */
	enum head_evidence evidence;
	bool has_heads, has_paths;
	bool has_data_addresses; /* a head ended in what looked like a frame, but had a chain */

	bool has_origin;
	bool has_deltas; /* each time counts from the sample before */
	uint64_t origin, time;
	uint64_t early_count, broken_count, doubtful_count;
	uint32_t lone_id; /* of the last head that had only one */
	bool has_lone_ids;

	struct map process_names; /* by pid: ids in `names` */
	struct string_pool names;
};

static void perf_script_free(struct perf_script *script)
{
	text_samples_free(&script->samples);
	script_events_free(&script->events);
	buffer_free(&script->head_line);
	map_free(&script->process_names);
	string_pool_free(&script->names);
}

/* The text has only threads' names. A process keeps its first, until its main thread is renamed. */
static const char *process_name(struct perf_script *script, const char *comm)
{
	const struct perf_script_head *head = &script->head;

	if (!head->has_pid || !comm)
		return NULL;
	if (map_bytes(&script->process_names) + string_pool_bytes(&script->names) >
	    builder_memory_share(script->samples.builder)) {
		map_free(&script->process_names);
		string_pool_free(&script->names);
	}

	uint64_t name = map_get(&script->process_names, head->pid);
	bool is_main = head->pid == head->tid;

	if (!name || (is_main && name & FROM_MAIN_THREAD)) {
		name = string_pool_id(&script->names, comm) | (is_main ? FROM_MAIN_THREAD : 0);
		map_put(&script->process_names, head->pid, name);
	}
	return script->names.strings.items[(uint32_t)name - 1];
}

/* Time zero is the first sample. The last lasts for `length`, which is 1 if it is not known. */
static struct error *advance_time(struct perf_script *script, uint64_t length)
{
	struct run_facts *facts = builder_facts(script->samples.builder);
	uint64_t time = script->head.time;

	if (!script->has_origin)
		script->origin = time;
	script->has_origin = true;

	/* perf sorts by time, so one that starts at zero and then falls is a difference. */
	script->has_deltas |= !script->origin && time < script->time;
	if (script->has_deltas) {
		script->time = facts->duration = 0;
		return NULL;
	}
	script->early_count += script->origin - MIN(time, script->origin) > SLICE_LENGTH;
	script->time = time - MIN(time, script->origin);
	if (script->time >= PROFILE_TIME_MAX - SECOND)
		return lines_error(script->samples.lines,
				   "the last sample is over nine years after the first");
	if (script->time || length > 1)
		facts->duration = MAX(facts->duration, script->time + MIN(length, SECOND));
	return NULL;
}

/* Whether the chain reaches a function in which a thread starts, or is all the kernel's. */
static bool reaches_start(const struct text_samples *samples)
{
	for (size_t i = samples->frames.count; i-- > 0;)
		if (is_start_function(text_symbol(samples, i)))
			return true;
	return vec_last(&samples->frames).kind == CODE_KERNEL;
}

static struct error *count_sample(struct perf_script *script)
{
	const struct perf_script_head *head = &script->head;
	char *line = script->head_line.data;
	struct script_event event;

	TRY(script_events_find(&script->events, &script->samples, line, head, &event));
	if (head->evidence == HEAD_HAS_TIME && !event.is_off_cpu)
		TRY(advance_time(script, event.usual_weight));
	line[head->comm.start + head->comm.length] = '\0';

	const char *comm = head->comm.length ? line + head->comm.start : NULL;
	struct labels labels = {event.number, head->pid,    head->tid,
				head->cpu,    .comm = comm, .process = process_name(script, comm)};

	if (head->frame || !script->samples.frames.count)
		labels.status = STACK_NO_USER_STACK;
	else
		script->doubtful_count += !reaches_start(&script->samples);
	if (head->has_tid && !head->has_pid) {
		script->has_lone_ids |= script->lone_id && script->lone_id != head->tid;
		script->lone_id = head->tid;
	}
	script->evidence = head->evidence;
	script->has_heads |= comm || head->has_tid || head->has_period || head->evidence;
	return text_count(&script->samples, &labels, script->time, 1,
			  event.has_periods && head->has_period ? head->period
								: event.usual_weight);
}

/* A line with few fields is a head only if frames follow it, or if others like it had frames. */
static struct error *end_sample(struct perf_script *script)
{
	const struct perf_script_head *head = &script->head;
	bool is_open = script->state != BETWEEN_SAMPLES;

	script->state = BETWEEN_SAMPLES;
	if (!is_open)
		return NULL;
	if (script->samples.frames.count || head->evidence == HEAD_HAS_TIME ||
	    (head->evidence == HEAD_HAS_EVENT && head->has_tid) ||
	    (script->has_heads && (head->has_tid || head->has_period)))
		return count_sample(script);
	text_skip_earlier_line(&script->samples, script->head_number, script->head_line.data);
	return NULL;
}

static struct error *add_frame(struct perf_script *script, char *text)
{
	struct text_samples *samples = &script->samples;
	struct printed_frame frame;

	script->has_paths = ends_with(text, ")");
	if (!frame_parse_perf(text, &frame))
		return NULL;

	/* A walk by frame pointers often ends in garbage, which may look like a kernel address. */
	if (frame.kind == CODE_KERNEL && !*frame.symbol && samples->frames.count &&
	    vec_last(&samples->frames).kind != CODE_KERNEL)
		frame = (struct printed_frame){frame.address, "", ""};
	return text_add_frame(samples, &frame);
}

static struct error *begin_sample(struct perf_script *script, char *line,
				  const struct perf_script_head *head)
{
	TRY(end_sample(script));
	buffer_clear(&script->head_line);
	buffer_add_text(&script->head_line, line);
	script->head = *head;
	script->head_number = script->samples.lines->number;
	script->is_double_spaced = false;
	script->state = head->frame ? AFTER_ONE_FRAME : IN_CHAIN;
	return head->frame ? add_frame(script, line + (head->frame - line)) : NULL;
}

/* The length of "  FILE:LINE" or "  LIBRARY[ADDRESS]", without what follows it; or 0. */
static size_t source_line_length(const char *line)
{
	const char *note = strstr(line, " (discriminator ") ?: strstr(line, " " INLINED_MARK);
	size_t length = note ? (size_t)(note - line) : strlen(line), digits = length;

	if (!is_blank(*line) || !length)
		return 0;
	if (line[length - 1] == ']')
		return frame_has_address(line) ? 0 : length;
	while (digits && strchr(DIGITS "?", line[digits - 1]))
		digits--;
	return digits < length && digits && line[digits - 1] == ':' && !frame_has_address(line)
		       ? length
		       : 0;
}

static struct error *add_source_line(struct perf_script *script, char *line, size_t length)
{
	struct text_samples *samples = &script->samples;
	uint64_t number;

	vec_last(&samples->frames).inlined |= ends_with(line, INLINED_MARK);
	if (line[length - 1] == ']')
		return NULL;

	char *colon = memrchr(line, ':', length);

	read_decimal(colon + 1, &number);
	*colon = '\0';
	if (!number || number > INT32_MAX)
		return NULL;
	return text_set_source(samples, line + strspn(line, BLANKS), (uint32_t)number);
}

static struct error *read_record(struct perf_script *script, const char *record)
{
	static const char lost[] = "PERF_RECORD_LOST lost ";
	uint64_t *losses = &builder_facts(script->samples.builder)->losses[LOSS_KERNEL], count;

	if (starts_with(record, lost)) {
		read_decimal(record + strlen(lost), &count);
		*losses = add_saturating(*losses, count);
	}
	return end_sample(script);
}

/* A thread may be called "addr2line" or "#1". */
static bool is_timed_head(const char *line)
{
	struct perf_script_head head = perf_script_parse_head(line);

	return head.evidence == HEAD_HAS_TIME && head.has_tid &&
	       head.comm.length <= COMM_LENGTH_MAX;
}

/* What perf writes to its standard error, which is often saved with the rest. */
static bool is_message(const char *line)
{
	static const char *const starts[] = {"Warning:",	 "Processed ",
					     "Check IO/CPU",	 "Failed to open ",
					     "no symbols found", "[ perf record: ",
					     "addr2line",	 "BFD: ",
					     "unwind: ",	 NULL};

	return starts_with_any(line, starts) && !is_timed_head(line);
}

/* perf's output is buffered and its messages are not, so they can land in the middle of a line. */
static const char *const message_ends[] = {"continuing without symbols", "a debug package?",
					   "Warning:", NULL};

static void skip_message(struct perf_script *script, const char *line)
{
	struct text_samples *samples = &script->samples;

	if (starts_with(line, "Processed ") && strstr(line, " lost "))
		lines_report_loss(samples->lines, samples->notices);
	text_skip_line(samples);
}

/* Comments, and the source text of the field "srccode". */
static bool is_unused(const char *line)
{
	return strspn(line + strspn(line, BLANKS), "#|") && !is_timed_head(line);
}

/* What a head has before a call chain is no frame, but a field such as "addr" or "weight". */
static void drop_head_frame(struct perf_script *script)
{
	text_clear_frames(&script->samples);
	script->head.frame = NULL;
	script->has_data_addresses = true;
	script->state = IN_CHAIN;
}

static bool begins_chain_after_address(const struct perf_script *script, const char *line)
{
	return script->state == AFTER_ONE_FRAME && is_blank(*line) && frame_has_address(line) &&
	       (*line == '\t' || perf_script_parse_head(line).evidence < script->head.evidence);
}

/* A chain with an unknown line in it may lack frames, or have those of the next sample. */
static struct error *skip_line(struct perf_script *script)
{
	struct text_samples *samples = &script->samples;
	bool may_be_in_chain = script->state == IN_CHAIN && !script->after_empty_line &&
			       (samples->frames.count || script->head.evidence == HEAD_HAS_TIME);

	if (may_be_in_chain) {
		script->broken_count++;
		script->state = BETWEEN_SAMPLES;
		text_clear_frames(samples);
	}
	TRY(end_sample(script));
	text_skip_line(samples);
	return NULL;
}

static struct error *read_empty_line(struct perf_script *script)
{
	if (script->state == AFTER_ONE_FRAME && script->has_data_addresses)
		drop_head_frame(script);
	script->is_double_spaced |= script->state == IN_CHAIN && !script->samples.frames.count;
	return script->is_double_spaced && script->state == IN_CHAIN ? NULL : end_sample(script);
}

static bool is_head(const struct perf_script *script, const struct perf_script_head *head)
{
	if (head->evidence == HEAD_HAS_TIME)
		return true;
	if (head->evidence < script->evidence ||
	    (script->state != BETWEEN_SAMPLES && script->head.evidence == HEAD_HAS_TIME))
		return false;
	return script->state != IN_CHAIN || script->after_empty_line ||
	       !script->samples.frames.count || (head->evidence == HEAD_HAS_EVENT && head->has_tid);
}

/* With no field but those of frames, each head is an empty line. */
static bool begins_bare_chain(const struct perf_script *script, const char *line)
{
	return script->state == BETWEEN_SAMPLES && script->after_empty_line && !script->has_heads &&
	       *line == '\t' && frame_has_address(line);
}

/* `line` is not empty, and is neither a comment nor one of perf's messages. */
static struct error *read_data_line(struct perf_script *script, char *line)
{
	if (begins_chain_after_address(script, line))
		drop_head_frame(script);
	if (begins_bare_chain(script, line))
		TRY(begin_sample(script, (char[]){""}, &(struct perf_script_head){.cpu = -1}));

	/* Mail can lose the indentation, and a sentence can begin with "a". */
	bool may_be_frame = script->state == IN_CHAIN && frame_has_address(line) &&
			    (is_blank(*line) || ends_with(line, ")"));

	if (may_be_frame && starts_with(line, "\t") && !strstr(line, ": "))
		return add_frame(script, line);

	struct perf_script_head head = perf_script_parse_head(line);
	const char *record = strstr(line, "PERF_RECORD_");
	size_t source_length = script->samples.frames.count ? source_line_length(line) : 0;

	if (record && (head.evidence == HEAD_HAS_TIME || !may_be_frame))
		return read_record(script, record);
	if (head.evidence != HEAD_HAS_TIME && source_length)
		return add_source_line(script, line, source_length);

	bool is_sure_head = head.evidence == HEAD_HAS_TIME ||
			    (head.evidence == HEAD_HAS_EVENT && head.has_tid && !is_blank(*line));

	if (may_be_frame && !(is_sure_head && is_head(script, &head)))
		return add_frame(script, line);
	if (is_head(script, &head) && (is_sure_head || *line != '\t'))
		return begin_sample(script, line, &head);
	return skip_line(script);
}

/* Whether the file ends in the middle of a line: one with no ending, and less than the last. */
static bool is_cut_off(const struct perf_script *script, const char *line)
{
	if (script->samples.lines->terminated || !script->samples.stack_count)
		return false;
	return script->has_paths && !ends_with(line, ")") && !source_line_length(line);
}

static struct error *read_line(void *reader, char *line)
{
	struct perf_script *script = reader;

	if (*line != '\t' && !is_unused(line))
		perf_script_cut_last_fields(line);

	bool is_empty = !*line;

	if (is_empty) {
		TRY(read_empty_line(script));
	} else if (is_message(line)) {
		skip_message(script, line);
	} else if (is_unused(line)) {
		return NULL;
	} else if (ends_with_any(line, message_ends)) {
		TRY(skip_line(script));
	} else if (is_cut_off(script, line)) {
		lines_report_cut(script->samples.lines, script->samples.notices);
		if (script->state == IN_CHAIN)
			script->state = BETWEEN_SAMPLES;
	} else {
		TRY(read_data_line(script, line));
	}
	script->after_empty_line = is_empty;
	return NULL;
}

static void add_final_notices(const struct perf_script *script)
{
	struct notices *notices = script->samples.notices;
	const char *file = text_file_name(&script->samples);

	if (script->broken_count)
		notice_warning(notices, "perf-script-broken", file, script->broken_count);
	if (script->has_deltas)
		notice_warning(notices, "perf-script-deltas", file);
	if (script->early_count)
		notice_warning(notices, "perf-script-early", file, script->early_count);
	if (script->doubtful_count)
		notice_info(notices, "perf-script-maybe-cut", file, script->doubtful_count);
	if (script->has_lone_ids)
		notice_info(notices, "perf-script-no-pid", file);
}

bool perf_script_recognise(const char *line, const char *previous)
{
	struct perf_script_head head = perf_script_parse_head(line);

	/* A tracepoint's payload may end in a number. */
	if (folded_has_weight(line))
		return head.evidence == HEAD_HAS_TIME && head.has_tid && head.event.length &&
		       !memchr(line, ';', head.event.start);
	if (head.evidence == HEAD_HAS_TIME)
		return head.has_tid || head.event.length || head.frame || ends_with(line, ":");

	if (head.frame && head.frame > line + strspn(line, BLANKS))
		return !head.has_payload && strpbrk(head.frame, BLANKS);
	if (!frame_has_address(line))
		return false;

	/* bcc also prints addresses, but with other padding, and with no library. */
	size_t address_end = strspn(line, BLANKS) + strspn(line + strspn(line, BLANKS), HEX_DIGITS);

	if (address_end == ADDRESS_WIDTH && (*line == '\t' || line[address_end]))
		return true;
	if (ends_with(line, ")"))
		return strstr(line, " (/") || strstr(line, " ([");

	struct perf_script_head before = perf_script_parse_head(previous);

	return is_blank(*line) && before.evidence == HEAD_HAS_EVENT && before.has_tid;
}

struct error *perf_script_read(struct lines *lines, struct profile_builder *builder,
			       struct notices *notices)
{
	cleanup(perf_script_free) struct perf_script script = {
		.samples = {lines, builder, notices}};

	TRY(text_each_line(&script.samples, read_line, &script));

	/* The callers of a chain that broke off are missing. */
	if (script.state != IN_CHAIN || !lines_broke_off(lines))
		TRY(end_sample(&script));
	add_final_notices(&script);
	return text_finish(&script.samples, "perf script's samples, such as "
					    "\"app 100 5.000000: 1 cycles:\" and its call chain");
}
