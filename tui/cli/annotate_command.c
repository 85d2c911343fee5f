/* stacktop annotate: a text report whose subject is one function's lines or instructions. */
#include "tui/cli/annotate_command.h"

#include "core/base/pattern.h"
#include "core/format/share/annotation_write.h"
#include "tui/cli/commands.h"

#define NAMES_LISTED 8

/* For the lines of instructions that were never sampled. */
#define NAMES_WAIT (10 * SECOND)
#define NAMES_POLL (20 * MILLISECOND)

typedef VEC(const struct function *) function_matches;

/* Only the functions of the best kind of match count. */
enum name_match {
	NAME_DIFFERS,
	NAME_HAS_PATTERN,
	NAME_IS_EQUAL,
	NAME_IS_EQUAL_IN_DSO, /* and its library matches --dso, if that is given */
};

static enum name_match match_name(const struct function *function, const char *wanted,
				  const struct pattern *pattern)
{
	autofree char *qualified = qualified_function_name(function);

	if (same_text(wanted, function->name) || same_text(wanted, function->signature) ||
	    same_text(wanted, qualified))
		return function->listed ? NAME_IS_EQUAL_IN_DSO : NAME_IS_EQUAL;
	return pattern_matches_name(pattern, function->name, function->aliases) ? NAME_HAS_PATTERN
										: NAME_DIFFERS;
}

static bool is_sampled_code(const struct function *function)
{
	return !function->is_root && function->total[0];
}

static int heavier_function(const void *left, const void *right)
{
	const struct function *const *a = left, *const *b = right;

	return COMPARE((*b)->total[0], (*a)->total[0]) ?: COMPARE((*b)->self[0], (*a)->self[0]) ?: COMPARE((*a)->id, (*b)->id);
}

static int hotter_function(const void *left, const void *right)
{
	const struct function *const *a = left, *const *b = right;

	return COMPARE((*b)->self[0], (*a)->self[0]) ?: heavier_function(left, right);
}

/* Heaviest first. */
static function_matches find_matches(const struct run *run, const struct snapshot *snapshot)
{
	const char *wanted = run->options->pattern;
	struct pattern *pattern = pattern_report_to(pattern_create(wanted), run->notices);
	enum name_match best = NAME_HAS_PATTERN;
	function_matches matches = {0};

	vec_each(function, &snapshot->functions) {
		enum name_match match = is_sampled_code(function)
						? match_name(function, wanted, pattern)
						: NAME_DIFFERS;

		if (match > best)
			matches.count = 0;
		best = MAX(best, match);
		if (match == best)
			vec_push(&matches, function);
	}
	pattern_destroy(pattern);
	vec_sort(&matches, heavier_function);
	return matches;
}

/* One a line, with its share, as FUNCTION takes it. */
static void list_functions(const struct snapshot *snapshot, const function_matches *functions,
			   bool by_self, struct buffer *lines)
{
	for (size_t i = 0; i < MIN(functions->count, NAMES_LISTED); i++) {
		const struct function *function = functions->items[i];
		autofree char *name = qualified_function_name(function);
		uint64_t weight = by_self ? function->self[0] : function->total[0];

		buffer_printf(lines, "\n  %5.1f%%  %s", snapshot_share(snapshot, 0, weight), name);
	}
}

/* Whether the function would be found with no filter and no hidden frame. */
static bool is_filtered_out(const struct run *run, const struct snapshot *snapshot)
{
	struct query everything = {.event = snapshot->query.event};
	struct snapshot *whole = profile_snapshot(run->profile, &everything);
	autovec function_matches matches = find_matches(run, whole);

	snapshot_destroy(whole);
	return matches.count;
}

static struct error *explain_no_function(const struct run *run, const struct snapshot *snapshot)
{
	const char *wanted = run->options->pattern;
	const char *event = snapshot->columns[0].event.name ?: "any event";
	autovec function_matches hottest = {0};
	autobuffer struct buffer lines = {0};

	if (is_filtered_out(run, snapshot))
		return error_new("'%s' has samples, but the filters leave it out; drop them, or if "
				 "it is part of a script's runtime, add --frames all",
				 wanted);
	vec_each(function, &snapshot->functions)
		if (is_sampled_code(function))
			vec_push(&hottest, function);
	if (!hottest.count)
		return error_new("there are no samples of %s to annotate", event);
	vec_sort(&hottest, hotter_function);
	list_functions(snapshot, &hottest, true, &lines);
	return error_new("no function with samples of %s matches '%s'; the hottest are:%s", event,
			 wanted, lines.data);
}

static void explain_choice(const struct run *run, const struct snapshot *snapshot,
			   const function_matches *matches)
{
	autobuffer struct buffer text = {0};

	buffer_printf(&text,
		      "%s functions match '%s', and the heaviest is shown; for another, give its "
		      "name as it is here:",
		      figure_count(matches->count).text, run->options->pattern);
	list_functions(snapshot, matches, false, &text);
	print_message(text.data);
}

static struct annotation *annotate(const struct run *run, const struct query *query,
				   function_id function)
{
	struct annotator *annotator = annotator_create(run->options->session.symfs);
	struct annotation *annotation = annotator_run(annotator, run->profile, query, function);
	uint64_t deadline = clock_now() + NAMES_WAIT;

	while (annotation->provisional && clock_now() < deadline) {
		clock_sleep(NAMES_POLL);
		if (!profile_names_are_final(run->profile))
			continue;
		annotation_destroy(annotation);
		annotation = annotator_run(annotator, run->profile, query, function);
	}
	annotator_destroy(annotator);
	return annotation;
}

static void explain_gaps(const struct run *run, const struct annotation *annotation)
{
	/* The text has the warning too. */
	bool is_seen = !run->options->output && isatty(STDOUT_FILENO);

	if (annotation->warning && !is_seen)
		notice_warning(run->notices, "annotation-incomplete", annotation->name,
			       annotation->warning);
	if (annotation->lines.count && !annotation_has_source(annotation) &&
	    !strstr(annotation->warning ?: "", "--symfs"))
		notice_info(run->notices, "annotation-source-elsewhere");
	if (annotation->provisional)
		notice_warning(run->notices, "annotation-names-pending");
	if (run->options->assembly && !annotation->instructions.count)
		notice_warning(run->notices, "annotation-no-assembly", annotation->name);
}

struct error *annotate_report(struct run *run, struct export_data *data)
{
	const struct snapshot *snapshot = data->snapshot;
	autovec function_matches matches = find_matches(run, snapshot);

	if (!matches.count)
		return explain_no_function(run, snapshot);
	if (matches.count > 1)
		explain_choice(run, snapshot, &matches);
	data->annotation = annotate(run, &snapshot->query, matches.items[0]->id);
	data->assembly = run->options->assembly;
	TRY(annotation_check(data->annotation));
	explain_gaps(run, data->annotation);
	return NULL;
}

struct error *command_annotate(struct options *options, int *status)
{
	enum format named = FORMAT_TEXT;

	if (options->output && format_for_path(options->output, &named) && named != FORMAT_TEXT)
		return error_usage(
			"'annotate' writes text, but %s is named as %s; end it with .txt",
			options->output, format_info(named)->name);
	options->format = FORMAT_TEXT;
	return command_report(options, status);
}
