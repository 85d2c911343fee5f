#include "core/format/export.h"

#include "core/format/io/output_file.h"
#include "core/format/pprof/pprof_write.h"
#include "core/format/report/writers.h"

static const struct {
	struct format_info info;
	void (*write)(const struct snapshot *snapshot, FILE *out); /* NULL for pprof */
} formats[FORMAT_COUNT] = {
	[FORMAT_TEXT] = {{"text", ".txt", "hot functions with their callers", .compares = true},
			 write_text},
	[FORMAT_FOLDED] = {{"folded", ".folded", "one line a stack, for flame graph tools",
			    .one_event = true},
			   write_folded},
	[FORMAT_STACKS] = {{"stacks", ".stacks", "backtraces with file and line, heaviest first",
			    .one_event = true},
			   write_stacks},
	[FORMAT_JSON] = {{"json", ".json", "functions, threads and the call tree, for scripts",
			  .compares = true},
			 write_json},
	[FORMAT_SVG] = {{"svg", ".svg", "a flame graph with zoom and search", .one_event = true,
			 .compares = true},
			write_svg},
	[FORMAT_DOT] = {{"dot", ".dot", "a call graph for Graphviz", .one_event = true}, write_dot},
	[FORMAT_PPROF] = {{"pprof", ".pprof", "pprof merged over time, for a profile store",
			   .is_binary = true}},
	[FORMAT_RECORDING] = {{"recording", ".pb.gz", "pprof with time and threads, to open again",
			       .is_binary = true}},
};

const struct format_info *format_info(enum format format)
{
	return &formats[format].info;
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

/* The result borrows the query's strings. */
static struct query adapt_query(const struct profile *profile, const struct query *query,
				enum format format)
{
	const struct format_info *info = format_info(format);
	struct query adapted = *query;

	adapted.compare &= info->compares;
	adapted.other_events &= !info->one_event && !(format == FORMAT_TEXT && adapted.compare);
	adapted.timeline_bins = 0;
	adapted.backtraces = format == FORMAT_STACKS || format == FORMAT_JSON ? SIZE_MAX : 0;
	adapted.folding.by_line = format == FORMAT_STACKS;
	adapted.folding.collapse_self_calls = format == FORMAT_TEXT;
	if (format == FORMAT_FOLDED && query->weight == WEIGH_DEFAULT &&
	    query->event < profile_event_count(profile) &&
	    profile_event(profile, query->event)->unit == UNIT_CPU_TIME)
		adapted.weight = WEIGH_SAMPLES;
	return adapted;
}

static struct error *export_pprof(struct profile *profile, const struct query *query,
				  enum format format, FILE *out)
{
	struct pprof_span span = {0};

	profile_window(profile, &query->window, &span.from, &span.to);
	return format == FORMAT_PPROF ? pprof_write_merged(profile, query, &span, out)
				      : pprof_write_recording(profile, query, &span, out);
}

struct error *export_to_stream(struct profile *profile, const struct query *query,
			       enum format format, FILE *out)
{
	struct query adapted = adapt_query(profile, query, format);

	profile_settle_names(profile);
	if (format == FORMAT_PPROF || format == FORMAT_RECORDING)
		return export_pprof(profile, &adapted, format, out);

	struct snapshot *snapshot = profile_snapshot(profile, &adapted);

	formats[format].write(snapshot, out);
	snapshot_destroy(snapshot);
	return output_flush(out);
}

struct error *export_to_path(struct profile *profile, const struct query *query, enum format format,
			     const char *path)
{
	struct output_file *file;

	TRY(output_file_create(path, profile_notices(profile), &file));

	struct error *error = export_to_stream(profile, query, format, output_file_stream(file));

	error = error ? error_context(error, "%s", path) : output_file_publish(file);
	output_file_destroy(file);
	return error;
}
