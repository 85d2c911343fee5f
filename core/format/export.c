#include "core/format/export.h"

#include "core/format/io/output_file.h"
#include "core/format/pprof/pprof_sample.h"
#include "core/format/pprof/pprof_write.h"
#include "core/format/report/writers.h"
#include "core/format/share/annotation_write.h"
#include "core/format/share/speedscope_write.h"

static const struct format_row {
	struct format_info info;

	/* A format prints a snapshot, encodes the samples, or collects data to print later. */
	void (*write)(const struct snapshot *snapshot, FILE *out);
	void (*encode)(struct profile *profile, const struct query *query, struct buffer *out);
	void *(*collect)(struct profile *profile, const struct query *query);
	void (*write_collected)(const void *collected, FILE *out);
	void (*destroy_collected)(void *collected);

	bool backtraces, by_line, collapse_self_calls, call_costs, durations; /* as in a query */
	bool thread_weights, source_lines;				      /* likewise */
	bool has_bare_weights;	 /* it prints them as they are, even if they were divided to fit */
	bool compares_one_event; /* with a baseline it shows no other events */
	bool counts_timer_samples; /* by default, not their nanoseconds */
	bool all_frames; /* by default, since programs read it and expect the native ones */
	enum wait_style wait_style;
} formats[FORMAT_COUNT] = {
	[FORMAT_TEXT] = {{"text", ".txt", "hot functions with their callers", .compares = true},
			 write_text,
			 .collapse_self_calls = true,
			 .call_costs = true,
			 .thread_weights = true,
			 .source_lines = true,
			 .durations = true,
			 .compares_one_event = true,
			 .wait_style = WAITS_IN_LIST},
	[FORMAT_FOLDED] = {{"folded", ".folded", "one line a stack, for flame graph tools",
			    .one_event = true},
			   write_folded,
			   .has_bare_weights = true,
			   .counts_timer_samples = true,
			   .all_frames = true},
	[FORMAT_STACKS] = {{"stacks", ".stacks", "backtraces with file and line, heaviest first",
			    .one_event = true},
			   write_stacks,
			   .backtraces = true,
			   .by_line = true,
			   .wait_style = WAITS_IN_TREE},
	[FORMAT_JSON] = {{"json", ".json", "functions, threads and the call tree, for scripts",
			  .compares = true},
			 write_json,
			 .has_bare_weights = true,
			 .backtraces = true,
			 .durations = true,
			 .all_frames = true},
	[FORMAT_SVG] = {{"svg", ".svg", "a flame graph with zoom and search", .one_event = true,
			 .compares = true},
			write_svg,
			.source_lines = true,
			.wait_style = WAITS_IN_TREE},
	[FORMAT_DOT] = {{"dot", ".dot", "a call graph for Graphviz", .one_event = true},
			write_dot,
			.wait_style = WAITS_IN_TREE},
	[FORMAT_SPEEDSCOPE] = {{"speedscope", ".speedscope.json", "each thread in order of time",
				.one_event = true},
			       .collect = speedscope_collect,
			       .write_collected = write_speedscope,
			       .destroy_collected = speedscope_export_destroy,
			       .wait_style = WAITS_IN_TREE},
	[FORMAT_PPROF] = {{"pprof", ".pprof", "pprof merged over time, for a profile store",
			   .is_binary = true},
			  .encode = pprof_write_merged,
			  .all_frames = true},
	[FORMAT_RECORDING] = {{"recording", ".pb.gz", "pprof with time and threads, to open again",
			       .is_binary = true},
			      .encode = pprof_write_recording,
			      .all_frames = true},
};

const struct format_info *format_info(enum format format)
{
	return &formats[format].info;
}

enum frames_mode format_frames(enum format format)
{
	return formats[format].all_frames ? FRAMES_ALL : FRAMES_MIXED;
}

struct error *format_parse(const char *name, enum format *format)
{
	autobuffer struct buffer names = {0};

	for (enum format candidate = 0; candidate < FORMAT_COUNT; candidate++) {
		if (strcmp(name, formats[candidate].info.name) == 0) {
			*format = candidate;
			return NULL;
		}
		buffer_printf(&names, "%s%s", candidate ? ", " : "", formats[candidate].info.name);
	}
	return error_usage("unknown format '%s'; the formats are %s", name, buffer_text(&names));
}

bool format_for_path(const char *path, enum format *format)
{
	size_t length = strlen(path), longest = 0;

	for (enum format candidate = 0; candidate < FORMAT_COUNT; candidate++) {
		const char *extension = formats[candidate].info.extension;
		size_t size = strlen(extension);

		if (size > longest && size <= length &&
		    strcasecmp(path + length - size, extension) == 0) {
			*format = candidate;
			longest = size;
		}
	}
	return longest;
}

bool format_is_misnamed(enum format format, const char *path)
{
	enum format named = format;

	format_for_path(path, &named);
	if (named == FORMAT_TEXT)
		return format != FORMAT_TEXT && format != FORMAT_FOLDED && format != FORMAT_STACKS;
	if (named == FORMAT_JSON)
		return format != FORMAT_JSON && format != FORMAT_SPEEDSCOPE;
	if (named == FORMAT_PPROF || named == FORMAT_RECORDING)
		return format != FORMAT_PPROF && format != FORMAT_RECORDING;
	return named != format;
}

static void explain_divided_weights(const struct snapshot *snapshot, struct notices *notices)
{
	for (const struct column *column = snapshot->columns;
	     column < snapshot->columns + snapshot->column_count; column++)
		if (column->exponent)
			notice_warning(notices, "weights-divided", column->event.name,
				       column->exponent);
}

static enum weighting choose_weight(const struct format_row *row, const struct query *query,
				    const struct profile *profile)
{
	const struct event_info *event = profile_event(profile, query->event);
	bool has_counts = !event->is_uncounted || weighs_whole_periods(event);

	if (query->weight == WEIGH_SAMPLES && !has_counts) {
		notice_warning(profile_notices(profile), "no-counts-to-weigh", event->name);
		return WEIGH_PERIOD;
	}
	if (query->weight == WEIGH_DEFAULT && row->counts_timer_samples && has_counts &&
	    event->unit == UNIT_CPU_TIME)
		return WEIGH_SAMPLES;
	return query->weight;
}

/* Folded text that came with lines, as py-spy's does, is written with them again. */
static bool came_as_folded(const struct profile *profile, const struct query *query)
{
	return query->event < profile_event_count(profile) &&
	       profile_event(profile, query->event)->is_folded_text;
}

struct export_data export_prepare(struct profile *profile, const struct query *query,
				  enum format format)
{
	const struct format_row *row = &formats[format];
	struct export_data data = {format};
	struct query adapted = *query; /* borrows its strings */

	adapted.compare &= row->info.compares;
	adapted.other_events &=
		!row->info.one_event && !(row->compares_one_event && adapted.compare);
	adapted.timeline_bins = 0;
	adapted.wait_style = row->wait_style;
	adapted.call_costs = row->call_costs;
	adapted.durations = row->durations;
	adapted.thread_weights = row->thread_weights;
	adapted.source_lines = row->source_lines;
	adapted.processes = false;
	adapted.backtraces = row->backtraces ? SIZE_MAX : 0;
	adapted.folding.by_line = row->by_line || row->source_lines ||
				  (format == FORMAT_FOLDED && came_as_folded(profile, query));
	adapted.folding.collapse_self_calls = row->collapse_self_calls;
	if (query->folding.frames == FRAMES_DEFAULT)
		adapted.folding.frames = format_frames(format);
	if (query->event < profile_event_count(profile))
		adapted.weight = choose_weight(row, query, profile);
	if (row->collect)
		data.collected = row->collect(profile, &adapted);
	else if (row->encode)
		row->encode(profile, &adapted, &data.bytes);
	else
		data.snapshot = profile_snapshot(profile, &adapted);
	if (data.snapshot && row->has_bare_weights)
		explain_divided_weights(data.snapshot, profile_notices(profile));
	return data;
}

void export_free(struct export_data *data)
{
	snapshot_destroy(take(data->snapshot));
	if (data->collected)
		formats[data->format].destroy_collected(take(data->collected));
	annotation_destroy(take(data->annotation));
	buffer_free(&data->bytes);
}

struct error *export_write(const struct export_data *data, FILE *out)
{
	if (data->annotation)
		write_annotation(data->snapshot, data->annotation, data->assembly, out);
	else if (data->collected)
		formats[data->format].write_collected(data->collected, out);
	else if (data->snapshot)
		formats[data->format].write(data->snapshot, out);
	else
		fwrite(data->bytes.data, 1, data->bytes.size, out);
	return output_flush(out);
}

struct error *export_write_file(const struct export_data *data, const char *path,
				struct notices *notices)
{
	struct output_file *file;

	TRY(output_file_create(path, notices, &file));

	struct error *error = export_write(data, output_file_stream(file));

	error = error ? error_context(error, "%s", path) : output_file_publish(file);
	output_file_destroy(file);
	return error;
}
