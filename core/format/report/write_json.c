/* The whole snapshot for scripts, one record a line. man/stacktop-profile.5 has the schema. */
#include <inttypes.h>

#include "core/format/io/json_string.h"
#include "core/format/report/changes.h"
#include "core/profile/query/waits/durations.h"

#define JSON_VERSION 1

static const char *const unit_names[] = {[UNIT_EVENTS] = "events",
					 [UNIT_CPU_TIME] = "cpu-time",
					 [UNIT_WAIT_TIME] = "wait-time",
					 [UNIT_BYTES] = "bytes"};
static const char *const kind_names[] = {[CODE_USER] = "user",
					 [CODE_KERNEL] = "kernel",
					 [CODE_JIT] = "jit",
					 [CODE_MARK] = "mark",
					 [CODE_SCRIPT] = "script"};

struct json {
	const struct snapshot *snapshot;
	FILE *out;
	uint32_t *function_rank; /* from a position in the snapshot to one in the output */
	struct map processes;	 /* from an identity's id to its position in the output, plus one */
	const char *list_end;	 /* the text that closes the current list */
};

static void put_text(struct json *json, const char *before, const char *text)
{
	fputs(before, json->out);
	write_json_string(text, json->out);
}

static void put_weights(struct json *json, const char *key, const uint64_t *weights)
{
	fprintf(json->out, ", \"%s\": [", key);
	for (uint32_t column = 0; column < json->snapshot->column_count; column++)
		fprintf(json->out, "%s%" PRIu64, column ? ", " : "", weights[column]);
	fputc(']', json->out);
}

/* Closes the previous list, if any. A NULL key opens no new one. */
static void next_list(struct json *json, const char *key)
{
	fputs(json->list_end, json->out);
	if (key)
		fprintf(json->out, ",\n \"%s\": [", key);
	json->list_end = "]";
}

static void open_record(struct json *json)
{
	fputs(same_text(json->list_end, "]") ? "\n  {" : "},\n  {", json->out);
	json->list_end = "}\n ]";
}

static const char *json_bool(bool value)
{
	return value ? "true" : "false";
}

static void put_statuses(struct json *json, const char *key, const uint64_t *values)
{
	fprintf(json->out, ",\n \"%s\": {", key);
	for (enum stack_status status = 0; status < STACK_STATUS_COUNT; status++)
		fprintf(json->out, "%s\"%s\": %" PRIu64, status ? ", " : "",
			stack_status_name(status), values[status]);
	fputc('}', json->out);
}

static void put_run(struct json *json)
{
	const struct snapshot *snapshot = json->snapshot;
	const uint64_t *losses = snapshot->facts.losses;

	fprintf(json->out, "{\n \"version\": %d", JSON_VERSION);
	put_text(json, ",\n \"title\": ", snapshot->facts.title);
	fprintf(json->out,
		",\n \"started\": %.3f, \"from\": %.3f, \"to\": %.3f,\n \"samples\": %" PRIu64
		",\n \"lost\": {\"kernel\": %" PRIu64 ", \"queue\": %" PRIu64
		"}, \"throttled\": %" PRIu64,
		to_seconds(snapshot->facts.started), to_seconds(snapshot->from),
		to_seconds(snapshot->to), snapshot->columns[0].samples, losses[LOSS_KERNEL],
		losses[LOSS_QUEUE], losses[LOSS_THROTTLED]);
	if (snapshot->facts.cpu_time.counted)
		fprintf(json->out,
			",\n \"cpu_time\": {\"counted\": %" PRIu64 ", \"sampled\": %" PRIu64 "}",
			snapshot->facts.cpu_time.counted, snapshot->facts.cpu_time.sampled);
	put_statuses(json, "statuses", snapshot->statuses);
	put_statuses(json, "status_weights", snapshot->status_weights);
}

/* Leaves the object open. */
static void put_size(struct json *json, const char *before, const struct size_trend *size)
{
	fprintf(json->out, "%s{\"first\": %" PRIu64 ", \"last\": %" PRIu64 ", \"peak\": %" PRIu64,
		before, size->first, size->last, size->peak);
	for (size_t i = 0; i < TREND_BINS; i++)
		fprintf(json->out, "%s%" PRIu64, i ? ", " : ", \"trend\": [", size->bins[i]);
	fputc(']', json->out);
}

static void put_usage(struct json *json)
{
	static const char *const keys[CPU_PART_COUNT] = {"user", "system", "io_wait", "steal"};
	const struct usage_summary *usage = &json->snapshot->usage;

	if (usage->resident.peak) {
		put_size(json, ",\n \"resident\": ", &usage->resident);
		fprintf(json->out, ", \"processes\": %u, \"exited\": %s}",
			usage->resident.processes, json_bool(usage->resident.has_exited));
	}
	if (!usage->memory_total)
		return;
	put_size(json, ",\n \"machine\": {\"memory\": ", &usage->memory);
	fprintf(json->out, ", \"total\": %" PRIu64 "}", usage->memory_total);
	for (enum cpu_part part = 0; usage->has_cpu && part < CPU_PART_COUNT; part++)
		fprintf(json->out, ", \"%s\": %.1f", keys[part], usage->cpu[part]);
	fputc('}', json->out);
}

static void put_scripts(struct json *json)
{
	const struct script_coverage *scripts = &json->snapshot->scripts;

	if (!script_samples(scripts))
		return;
	next_list(json, "scripts");
	for (enum script_status status = SCRIPT_READ; status < SCRIPT_STATUS_COUNT; status++) {
		if (!scripts->samples[status])
			continue;
		open_record(json);
		fprintf(json->out,
			"\"status\": \"%s\", \"samples\": %" PRIu64 ", \"weight\": %" PRIu64,
			script_status_name(status), scripts->samples[status],
			json->snapshot->script_weights.samples[status]);
		put_text(json, ", \"remedy\": ", script_remedy(status));
	}
}

static void put_events(struct json *json)
{
	next_list(json, "events");
	for (uint32_t i = 0; i < json->snapshot->column_count; i++) {
		const struct column *column = &json->snapshot->columns[i];

		open_record(json);
		put_text(json, "\"name\": ", column->event.name);
		fprintf(json->out,
			", \"unit\": \"%s\", \"frequency\": %u, \"period\": %" PRIu64
			", \"baseline\": %s, \"samples\": %" PRIu64 ", \"weight\": %" PRIu64,
			unit_names[column->unit], column->event.frequency, column->event.period,
			json_bool(column->is_baseline), column->samples, column->weight);
		fprintf(json->out, ", \"exponent\": %u, \"from\": %.3f", column->exponent,
			to_seconds(column->is_baseline ? 0 : column->from));
		if (column->event.is_gauge)
			fputs(", \"gauge\": true", json->out);
		if (column->event.is_uncounted)
			fputs(", \"uncounted\": true", json->out);
	}
}

static int hottest_first(const void *left, const void *right)
{
	const struct function *a = *(const struct function *const *)left;
	const struct function *b = *(const struct function *const *)right;

	return COMPARE(b->self[0], a->self[0]) ?: COMPARE(b->total[0], a->total[0]) ?: COMPARE(a->id, b->id);
}

static void put_functions(struct json *json)
{
	const struct snapshot *snapshot = json->snapshot;
	autovec VEC(const struct function *) sorted = {0};

	for (size_t i = 1; i < snapshot->functions.count; i++)
		vec_push(&sorted, &snapshot->functions.items[i]);
	vec_sort(&sorted, hottest_first);
	next_list(json, "functions");
	for (uint32_t rank = 0; rank < sorted.count; rank++) {
		const struct function *function = sorted.items[rank];

		json->function_rank[function - snapshot->functions.items] = rank;
		open_record(json);
		put_text(json, "\"name\": ", function->name);
		put_text(json, ", \"signature\": ", function->signature);
		put_text(json, ", \"library\": ", function->library);
		put_text(json, ", \"file\": ", function->file);
		fprintf(json->out, ", \"kind\": \"%s\", \"listed\": %s",
			function->is_root ? "root" : kind_names[function->kind],
			json_bool(function->listed));
		put_weights(json, "self", function->self);
		put_weights(json, "total", function->total);
	}
}

static void put_libraries(struct json *json)
{
	next_list(json, "libraries");
	vec_each(row, &json->snapshot->libraries) {
		open_record(json);
		put_text(json, "\"name\": ", row->library.name);
		put_text(json, ", \"path\": ", row->library.path);
		put_text(json, ", \"build_id\": ", row->library.build_id);
		put_weights(json, "self", row->self);
		put_weights(json, "total", row->total);
	}
}

static void put_process_index(struct json *json, const char *key, const struct identity *identity)
{
	uint64_t found = identity ? map_get(&json->processes, identity->id) : 0;

	if (found)
		fprintf(json->out, ", \"%s\": %" PRIu64, key, found - 1);
	else
		fprintf(json->out, ", \"%s\": null", key);
}

static void put_time(struct json *json, const char *key, uint64_t time)
{
	if (time)
		fprintf(json->out, ", \"%s\": %.6f", key, to_seconds(time));
	else
		fprintf(json->out, ", \"%s\": null", key);
}

static void put_process(struct json *json, const struct identity *identity)
{
	map_put(&json->processes, identity->id, json->processes.count + 1);
	open_record(json);
	fprintf(json->out, "\"pid\": %u, \"ppid\": %u", identity->pid, identity->parent_pid);
	put_process_index(json, "parent", identity->parent);
	put_text(json, ", \"name\": ", identity->name);
	for (size_t i = 1; i < IDENTITY_TEXTS; i++) {
		fprintf(json->out, ", \"%s\": ", identity_keys[i]);
		put_text(json, "", identity_value(identity, identity_keys[i]));
	}
	put_time(json, "started", identity->started);
	put_time(json, "ended", identity->ended);
}

/* Those of the selected threads, and their ancestors. */
static void put_processes(struct json *json)
{
	cleanup(map_free) struct map wanted = {0};

	vec_each(row, &json->snapshot->threads)
		for (const struct identity *at = row->selected ? row->identity : NULL;
		     at && !map_get(&wanted, at->id); at = at->parent)
			map_put(&wanted, at->id, true);
	next_list(json, "processes");
	vec_each(identity, &json->snapshot->identities)
		if (map_get(&wanted, (*identity)->id))
			put_process(json, *identity);
}

static void put_threads(struct json *json)
{
	next_list(json, "threads");
	vec_each(row, &json->snapshot->threads) {
		if (!row->selected)
			continue;
		open_record(json);
		fprintf(json->out, "\"pid\": %u, \"tid\": %u", row->pid, row->tid);
		put_text(json, ", \"comm\": ", row->comm);
		put_text(json, ", \"process\": ", row->process);
		fprintf(json->out, ", \"samples\": %" PRIu64, row->samples);
		put_weights(json, "weight", row->weight);
		put_process_index(json, "process_index", row->identity);
	}
}

static void put_function(struct json *json, const char *key, const struct function *function)
{
	if (function)
		fprintf(json->out, ", \"%s\": %u", key,
			json->function_rank[function - json->snapshot->functions.items]);
	else
		fprintf(json->out, ", \"%s\": null", key);
}

static void put_duration(struct json *json, const char *key, uint64_t duration)
{
	if (duration)
		fprintf(json->out, ", \"%s\": %" PRIu64, key, duration);
	else
		fprintf(json->out, ", \"%s\": null", key);
}

static void put_durations(struct json *json)
{
	cleanup(duration_rows_free) duration_rows rows =
		duration_rows_of(json->snapshot, DURATIONS_BY_MAX);

	if (rows.count)
		next_list(json, "durations");
	vec_each(row, &rows) {
		open_record(json);
		fprintf(json->out, "\"event\": %u, \"kind\": \"%s\"", row->column,
			row->is_call ? "call" : "wait");
		put_text(json, ", \"reason\": ", row->is_call ? NULL : duration_row_kind(row));
		put_function(json, "function", row->function);
		put_function(json, "caller", row->caller);
		fprintf(json->out,
			", \"count\": %" PRIu64 ", \"unmeasured\": %" PRIu64
			", \"total\": %" PRIu64,
			row->count, row->unmeasured, row->total);
		put_duration(json, "median", row->median);
		put_duration(json, "p99", row->p99);
		put_duration(json, "max", row->max);
		fputs(", \"histogram\": [", json->out);
		vec_each(bin, &row->bins)
			fprintf(json->out, "%s[%" PRIu64 ", %" PRIu64 "]",
				bin == row->bins.items ? "" : ", ", bin->duration, bin->count);
		fputc(']', json->out);
	}
}

static void put_real(struct json *json, const char *key, double value)
{
	if (isfinite(value))
		fprintf(json->out, ", \"%s\": %.15g", key, value);
	else
		fprintf(json->out, ", \"%s\": null", key);
}

static void put_change(struct json *json, const char *key, struct change change)
{
	fprintf(json->out, ", \"%s\": {\"beyond_noise\": %s", key,
		json_bool(change_exceeds_noise(change)));
	put_real(json, "old", change.before);
	put_real(json, "new", change.now);
	put_real(json, "change", change_growth(change));
	put_real(json, "percent", change_percent(change));
	put_real(json, "noise", change.noise);
	fputc('}', json->out);
}

static void put_diff(struct json *json)
{
	const struct comparison *comparison = &json->snapshot->comparison;

	put_text(json, ",\n \"diff\": {\"basis\": ", basis_name(comparison->basis));
	put_text(json, ", \"reason\": ", basis_reason_text(comparison->reason));
	put_text(json, ", \"unit\": ", unit_names[comparison->unit]);
	put_real(json, "old_seconds", to_seconds(comparison->before.length));
	put_real(json, "new_seconds", to_seconds(comparison->now.length));
	put_change(json, "total", snapshot_total_change(json->snapshot));
	fputc('}', json->out);
}

static void put_changed_function(struct json *json, const struct function *function)
{
	open_record(json);
	put_text(json, "\"name\": ", function->name);
	put_text(json, ", \"library\": ", function->library);
	put_function(json, "function", function);
	put_change(json, "self", snapshot_change(json->snapshot, function->self));
	put_change(json, "total", snapshot_change(json->snapshot, function->total));
}

/* By the change of self, and then those of which only the total changed. */
static void put_changes(struct json *json)
{
	autovec changed_functions by_self = find_changes(json->snapshot, false);
	autovec changed_functions by_total = find_changes(json->snapshot, true);

	next_list(json, "changes");
	vec_each(row, &by_self)
		put_changed_function(json, row->function);
	vec_each(row, &by_total)
		if (change_growth(snapshot_change(json->snapshot, row->function->self)) == 0)
			put_changed_function(json, row->function);
}

/* A flat list, because a deep stack would exceed a JSON parser's nesting limit. */
static void put_tree(struct json *json)
{
	const struct snapshot *snapshot = json->snapshot;
	autofree struct tree_step *order = tree_in_order(snapshot);
	autofree uint32_t *rank = xcalloc(snapshot->nodes.count, sizeof(*rank));

	next_list(json, "tree");
	for (uint32_t i = 1; i < snapshot->nodes.count; i++) {
		const struct node *node = &snapshot->nodes.items[order[i].node];
		size_t weights = (size_t)order[i].node * snapshot->column_count;

		rank[order[i].node] = i - 1;
		open_record(json);
		if (node->parent == ROOT_NODE)
			fputs("\"parent\": null", json->out);
		else
			fprintf(json->out, "\"parent\": %u", rank[node->parent]);
		fprintf(json->out, ", \"function\": %u, \"inlined\": %s",
			json->function_rank[node->function], json_bool(node->inlined));
		put_weights(json, "self", &snapshot->selves.items[weights]);
		put_weights(json, "total", &snapshot->totals.items[weights]);
	}
}

static void put_stack(struct json *json, const struct backtrace *backtrace)
{
	const struct node *nodes = json->snapshot->nodes.items;
	autovec VEC(uint32_t) path = {0};
	uint32_t joined = 0;

	for (uint32_t node = backtrace->leaf; node != ROOT_NODE; node = nodes[node].parent) {
		vec_push(&path, json->function_rank[nodes[node].function]);
		if (joined || node == backtrace->joined)
			joined += !node_function(json->snapshot, node)->is_root;
	}
	fprintf(json->out,
		"\"samples\": %" PRIu64 ", \"weight\": %" PRIu64
		", \"status\": \"%s\", \"joined\": %u, \"frames\": [",
		backtrace->samples, backtrace->weight, stack_status_name(backtrace->status),
		joined);
	for (size_t i = path.count; i-- > 0;)
		fprintf(json->out, "%u%s", path.items[i], i ? ", " : "");
	fputc(']', json->out);
}

void write_json(const struct snapshot *snapshot, FILE *out)
{
	autofree uint32_t *ranks = xcalloc(snapshot->functions.count, sizeof(*ranks));
	struct json json = {
		.snapshot = snapshot, .out = out, .function_rank = ranks, .list_end = ""};

	put_run(&json);
	if (snapshot_judges_noise(snapshot))
		put_diff(&json);
	put_usage(&json);
	put_scripts(&json);
	put_events(&json);
	put_functions(&json);
	if (snapshot_judges_noise(snapshot))
		put_changes(&json);
	put_libraries(&json);
	put_processes(&json);
	put_threads(&json);
	map_free(&json.processes);
	put_durations(&json);
	put_tree(&json);
	next_list(&json, "stacks");
	vec_each(backtrace, &snapshot->backtraces) {
		open_record(&json);
		put_stack(&json, backtrace);
	}
	next_list(&json, NULL);
	fputs("\n}\n", out);
}
