#include "core/format/pprof/pprof_program.h"

#include "core/base/vec_map.h"
#include "core/format/pprof/pprof.h"
#include "core/format/pprof/protobuf.h"

void pprof_programs_free(struct pprof_programs *programs)
{
	vec_free(&programs->candidates);
	map_free(&programs->positions);
	arena_free(&programs->arena);
}

static bool is_executable(const struct location_info *location)
{
	const char *name = location->library.name;

	return location->kind == CODE_USER && location->library.path && *name && *name != '[' &&
	       !ends_with(name, ".so") && !strstr(name, ".so.");
}

static struct library_info outermost_executable(const struct sample_group *group)
{
	for (uint32_t i = 0; i < group->frame_count; i++)
		if (is_executable(&group->frames[i].location))
			return group->frames[i].location.library;
	return (struct library_info){0};
}

void pprof_programs_add(struct pprof_programs *programs, const struct sample_group *group)
{
	struct arena *arena = &programs->arena;
	struct library_info library = outermost_executable(group);
	const struct labels *labels = group->labels;
	const char *process = labels ? labels->process ?: labels->comm : NULL;
	struct program_candidate *candidate = vec_find_or_add(
		&programs->candidates, &programs->positions,
		hash_text(hash_text(0, process), library.path),
		(struct program_candidate){arena_strdup(arena, process),
					   {arena_strdup(arena, library.name),
					    arena_strdup(arena, library.path),
					    arena_strdup(arena, library.build_id)}});

	candidate->samples = add_saturating(candidate->samples, group->samples);
}

static const char *busiest_process(const struct pprof_programs *programs)
{
	cleanup(map_free) struct map sums = {0};
	const char *busiest = NULL;
	uint64_t most = 0;

	vec_each(candidate, &programs->candidates) {
		uint64_t key = hash_text(0, candidate->process);
		uint64_t sum = add_saturating(map_get(&sums, key), MAX(candidate->samples, 1));

		map_put(&sums, key, sum);
		if (sum > most) {
			most = sum;
			busiest = candidate->process;
		}
	}
	return busiest;
}

struct library_info pprof_main_program(const struct pprof_programs *programs)
{
	const char *process = busiest_process(programs);
	const struct program_candidate *best = NULL;

	vec_each(candidate, &programs->candidates)
		if (candidate->library.name && same_text(candidate->process, process) &&
		    (!best || candidate->samples > best->samples))
			best = candidate;
	return best ? best->library : (struct library_info){process};
}

bool pprof_insert_first_mapping(struct buffer *tables, struct buffer *mapping)
{
	struct reader fields = reader_over(buffer_text(tables), tables->size);
	struct protobuf_field field;

	for (size_t at = 0; protobuf_next(&fields, &field); at = fields.position) {
		if (field.number != PROFILE_MAPPING)
			continue;
		buffer_add(mapping, tables->data + at, tables->size - at);
		tables->size = at;
		buffer_add(tables, mapping->data, mapping->size);
		buffer_clear(mapping);
		return true;
	}
	return false;
}
