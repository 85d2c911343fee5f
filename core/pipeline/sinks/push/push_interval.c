#include "core/pipeline/sinks/push/push_interval.h"

#include "core/base/vec_map.h"
#include "core/format/folded/folded_script.h"
#include "core/model/wait.h"
#include "core/profile/query/grouping.h"

#define LEFT_OUT_MARK "[frames left out]"

/* Of a stack that is too deep, this many of the outermost frames stay, and then the innermost. */
#define OUTER_FRAMES_KEPT 200

void push_interval_free(struct push_interval *interval)
{
	vec_each(series, &interval->series)
		tally_free(&series->rows);
	vec_each(frame, &interval->unsettled)
		dso_unref(frame->dso);
	vec_free(&interval->series);
	vec_free(&interval->frames);
	vec_free(&interval->unsettled);
	map_free(&interval->series_positions);
	map_free(&interval->frame_positions);
	string_pool_free(&interval->strings);
	arena_free(&interval->arena);
	buffer_free(&interval->row);
}

size_t push_interval_bytes(const struct push_interval *interval)
{
	size_t bytes = vec_bytes(&interval->series) + vec_bytes(&interval->frames) +
		       vec_bytes(&interval->unsettled) + map_bytes(&interval->frame_positions) +
		       string_pool_bytes(&interval->strings) + interval->arena.bytes;

	vec_each(series, &interval->series)
		bytes += tally_bytes(&series->rows);
	return bytes;
}

/* The server refuses a whole profile for one string that is not UTF-8. */
static const char *keep_text(struct push_interval *interval, const char *text)
{
	autofree char *valid = text ? text_sanitize(xstrdup(text)) : NULL;

	return string_pool_intern(&interval->strings, valid);
}

struct push_series *push_interval_series(struct push_interval *interval, const char *service,
					 uint32_t event, const struct push_type *type)
{
	struct push_series *series = vec_find_or_add(
		&interval->series, &interval->series_positions, hash_text(event, service),
		(struct push_series){keep_text(interval, service), *type});

	interval->count.profiles = interval->series.count;
	return series;
}

/* The server's flame graph goes by name alone, so a script's function takes its file's name. */
static const char *keep_name(struct push_interval *interval, const struct location_info *location,
			     const char *name)
{
	autobuffer struct buffer text = {0};

	if (location->kind != CODE_SCRIPT)
		return keep_text(interval, name);
	buffer_add_text(&text, name);
	folded_add_script_file(&text, location->library.name, location->library.path);
	return keep_text(interval, buffer_text(&text));
}

/* Addresses, signatures and aliases are left out: the server shows none of them. */
static struct push_frame keep_frame(struct push_interval *interval,
				    const struct location_info *location)
{
	const struct library_info *library = &location->library;
	struct site_info *sites =
		arena_alloc(&interval->arena, location->site_count * sizeof(*sites));

	for (uint32_t i = 0; i < location->site_count; i++)
		sites[i] = (struct site_info){
			.name = keep_name(interval, location, location->sites[i].name),
			.file = keep_text(interval, location->sites[i].file),
			.line = location->sites[i].line,
			.inlined = location->sites[i].inlined,
		};

	struct location_info kept = {
		.kind = location->kind,
		.library = {keep_text(interval, library->name), keep_text(interval, library->path),
			    keep_text(interval, library->build_id)},
		.sites = sites,
		.site_count = location->site_count,
	};

	return (struct push_frame){kept, location_hash(&kept)};
}

struct push_frame push_mark(const struct site_info *site)
{
	struct location_info location = {CODE_MARK, {""}, .sites = site, .site_count = 1};

	return (struct push_frame){location, location_hash(&location)};
}

static uint32_t new_frame(struct push_interval *interval, uint64_t key,
			  const struct location_info *location)
{
	vec_push(&interval->frames, keep_frame(interval, location));
	map_put(&interval->frame_positions, key, interval->frames.count);
	return (uint32_t)interval->frames.count;
}

static void add_to_row(struct push_interval *interval, uint32_t position)
{
	buffer_add(&interval->row, &position, sizeof(position));
}

static void add_mark(struct push_interval *interval, const char *name)
{
	struct site_info site = {name};
	struct push_frame mark = push_mark(&site);
	uint32_t number = map_get(&interval->frame_positions, mark.key)
				  ?: new_frame(interval, mark.key, &mark.location);

	add_to_row(interval, number - 1);
}

static void add_frame(struct push_interval *interval, struct profile *profile,
		      const struct sampled_frame *frame)
{
	/* Equal provisional names in two DSOs, such as two JITs, may end up different. */
	uint64_t key = hash_combine(frame->key, (uintptr_t)frame->dso);
	uint64_t offset = frame->location.offset;
	uint32_t number = (uint32_t)map_get(&interval->frame_positions, key);

	if (!number) {
		number = new_frame(interval, key, &frame->location);
		if (frame->dso && profile_name_is_provisional(profile, frame->dso, offset))
			vec_push(&interval->unsettled,
				 (struct unsettled_frame){number - 1, dso_ref(frame->dso), offset});
	}
	add_to_row(interval, number - 1);
}

static void add_roots(struct push_interval *interval, const struct labels *labels,
		      struct push_texts texts)
{
	struct query by_cmdline = {.by = BY_LABEL, .by_label = (char[]){LABEL_KEY_CMDLINE}};
	struct figure digits;
	const char *text =
		texts.capture ? label_value(labels->list, LABEL_KEY_CAPTURE, &digits) : NULL;
	autofree char *cmdline = texts.cmdline ? group_name(&by_cmdline, labels) : NULL;
	autofree char *capture = text ? xasprintf(CAPTURE_PREFIX "%s]", text) : NULL;
	autofree char *cut = cut_name(labels);

	add_mark(interval, cmdline ?: labels->process ?: labels->comm ?: "[unknown]");
	if (capture)
		add_mark(interval, capture);
	if (cut)
		add_mark(interval, cut);
}

/* A waker's captured text is a frame of the stack. */
static bool is_capture(const struct sampled_frame *frame)
{
	return frame->location.kind == CODE_MARK &&
	       starts_with(frame->location.sites[0].name, CAPTURE_PREFIX);
}

bool push_interval_add(struct push_interval *interval, struct push_series *series,
		       struct profile *profile, const struct sample_group *group,
		       struct push_texts texts)
{
	buffer_clear(&interval->row);
	add_roots(interval, group->labels, texts);

	uint32_t room = PUSH_DEPTH_MAX - (uint32_t)(interval->row.size / sizeof(uint32_t));
	bool fits = group->frame_count <= room;

	for (uint32_t i = 0; i < group->frame_count; i++) {
		if (!fits && i == OUTER_FRAMES_KEPT) {
			add_mark(interval, LEFT_OUT_MARK);
			i += group->frame_count - room + 1;
		}
		if (texts.capture || !is_capture(&group->frames[i]))
			add_frame(interval, profile, &group->frames[i]);
	}

	uint64_t *sums = tally_sums(&series->rows, &interval->row, ROW_SUMS);

	sums[ROW_SAMPLES] += group->samples;
	sums[ROW_WEIGHT] = add_saturating(sums[ROW_WEIGHT], group->weight);
	interval->count.samples += group->samples;
	return fits;
}

bool push_interval_settle_names(struct push_interval *interval, struct profile *profile, bool all)
{
	struct site_info sites[INLINE_DEPTH_MAX];
	struct location_info names;
	size_t kept = 0;

	vec_each(frame, &interval->unsettled) {
		if (!all && profile_name_is_provisional(profile, frame->dso, frame->offset)) {
			interval->unsettled.items[kept++] = *frame;
			continue;
		}
		profile_name_code(profile, frame->dso, frame->offset, sites, &names);
		interval->frames.items[frame->position] = keep_frame(interval, &names);
		dso_unref(frame->dso);
	}
	interval->unsettled.count = kept;
	return !kept;
}
