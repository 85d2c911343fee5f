#include "core/format/pprof/pprof_encoder.h"

#include "core/format/pprof/pprof.h"

/* Numbers of up to this many digits fit pprof's signed ones. */
#define DIGITS_MAX 18

/* Among the mappings' hashes, the key of the main program's extra mapping. */
#define PROGRAM_KEY 1

void pprof_encoder_free(struct pprof_encoder *encoder)
{
	vec_each(location, &encoder->provisional)
		dso_unref(location->dso);
	vec_free(&encoder->provisional);
	buffer_free(&encoder->provisional_tables);
	buffer_free(&encoder->tables);
	buffer_free(&encoder->part);
	string_pool_free(&encoder->strings);
	map_free(&encoder->mappings);
	map_free(&encoder->functions);
	map_free(&encoder->locations);
	pprof_programs_free(&encoder->programs);
}

void pprof_encode_string(struct pprof_encoder *encoder, uint32_t field, const char *text,
			 struct buffer *message)
{
	const char *string = text ?: "";
	size_t known = encoder->strings.strings.count;
	uint32_t id = string_pool_id(&encoder->strings, string);

	if (id > known)
		protobuf_put_bytes(&encoder->tables, PROFILE_STRING, string, strlen(string));
	protobuf_put_number(message, field, id - 1);
}

static void put_string(struct pprof_encoder *encoder, uint32_t field, const char *text)
{
	pprof_encode_string(encoder, field, text, &encoder->part);
}

/* Sets `id` to the key's id, and returns whether that is new. */
static bool assign_id(struct map *ids, uint64_t key, uint64_t *id)
{
	*id = map_get(ids, key);
	if (*id)
		return false;
	*id = ids->count + 1;
	map_put(ids, key, *id);
	return true;
}

static void put_mapping(struct pprof_encoder *encoder, uint64_t id, enum code_kind kind,
			const struct library_info *library, struct buffer *out)
{
	struct buffer *part = &encoder->part;

	protobuf_put_number(part, MAPPING_ID, id);
	/* It starts at 0 and has no end, so an address is an offset in the file. */
	protobuf_put_number(part, MAPPING_LIMIT, UINT64_MAX);
	put_string(encoder, MAPPING_FILE, library->path ?: library->name);
	put_string(encoder, MAPPING_BUILD_ID, library->build_id);
	/* These keep pprof from looking for the binary to name the frames again. */
	for (uint32_t flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINES; flag++)
		protobuf_put_number(part, flag, true);
	protobuf_put_number(part, MAPPING_KIND, kind);
	put_string(encoder, MAPPING_NAME, library->name);
	protobuf_put_number(part, MAPPING_HAS_PATH, library->path != NULL);
	protobuf_put_part(out, PROFILE_MAPPING, part);
}

static uint64_t encode_mapping(struct pprof_encoder *encoder, const struct location_info *location)
{
	const struct library_info *library = &location->library;
	uint64_t id, key = hash_text(location->kind, library->name);

	key = hash_text(hash_text(key, library->path), library->build_id);
	if (assign_id(&encoder->mappings, key, &id))
		put_mapping(encoder, id, location->kind, library, &encoder->tables);
	return id;
}

void pprof_encode_program(struct pprof_encoder *encoder, struct buffer *out)
{
	struct library_info program = pprof_main_program(&encoder->programs);
	uint64_t id;

	if (!program.name)
		return;
	assign_id(&encoder->mappings, PROGRAM_KEY, &id);
	put_mapping(encoder, id, CODE_USER, &program, out);
}

bool pprof_name_program(struct pprof_encoder *encoder, struct buffer *tables)
{
	autobuffer struct buffer mapping = {0};

	pprof_encode_program(encoder, &mapping);
	return pprof_insert_first_mapping(tables, &mapping);
}

static uint64_t encode_function(struct pprof_encoder *encoder, const struct site_info *site)
{
	uint64_t id, key = hash_text(hash_text(0, site->name), site->signature);

	key = hash_text(hash_text(key, site->file), site->aliases);
	if (!assign_id(&encoder->functions, key, &id))
		return id;
	protobuf_put_number(&encoder->part, FUNCTION_ID, id);
	put_string(encoder, FUNCTION_NAME, site->name);
	put_string(encoder, FUNCTION_SIGNATURE, pprof_system_name(site));
	put_string(encoder, FUNCTION_FILE, site->file);
	put_string(encoder, FUNCTION_ALIASES, site->aliases);
	protobuf_put_part(&encoder->tables, PROFILE_FUNCTION, &encoder->part);
	return id;
}

static void encode_location(struct pprof_encoder *encoder, uint64_t id,
			    const struct location_info *location, struct buffer *out)
{
	autobuffer struct buffer message = {0};

	protobuf_put_number(&message, LOCATION_ID, id);
	protobuf_put_number(&message, LOCATION_MAPPING, encode_mapping(encoder, location));
	protobuf_put_number(&message, LOCATION_ADDRESS, location->offset);
	for (uint32_t i = location->site_count; i-- > 0;) {
		uint64_t function = encode_function(encoder, &location->sites[i]);

		protobuf_put_number(&encoder->part, LINE_FUNCTION, function);
		protobuf_put_number(&encoder->part, LINE_NUMBER, location->sites[i].line);
		protobuf_put_part(&message, LOCATION_LINE, &encoder->part);
	}
	protobuf_put_number(&message, LOCATION_INLINED, location->sites[0].inlined);
	protobuf_put_part(out, PROFILE_LOCATION, &message);
}

static uint64_t location_id(struct pprof_encoder *encoder, const struct sampled_frame *frame)
{
	/* Equal provisional names in two DSOs, such as two JITs, may end up different. */
	uint64_t provisional_key = hash_combine(frame->key, (uintptr_t)frame->dso);
	uint64_t id = map_get(&encoder->locations, frame->key)
			      ?: map_get(&encoder->locations, provisional_key);

	if (id)
		return id;

	uint64_t offset = frame->location.offset;
	bool provisional = encoder->profile && frame->dso &&
			   profile_name_is_provisional(encoder->profile, frame->dso, offset);

	id = ++encoder->location_count;
	map_put(&encoder->locations, provisional ? provisional_key : frame->key, id);
	if (provisional)
		vec_push(&encoder->provisional,
			 (struct provisional_location){id, provisional_key, dso_ref(frame->dso),
						       offset});
	encode_location(encoder, id, &frame->location,
			provisional ? &encoder->provisional_tables : &encoder->tables);
	return id;
}

void pprof_encode_renamed(struct pprof_encoder *encoder, bool all, struct buffer *out)
{
	struct site_info sites[INLINE_DEPTH_MAX];
	struct location_info names;
	size_t kept = 0;

	vec_each(old, &encoder->provisional) {
		if (!all && profile_name_is_provisional(encoder->profile, old->dso, old->offset)) {
			encoder->provisional.items[kept++] = *old;
			continue;
		}
		profile_name_code(encoder->profile, old->dso, old->offset, sites, &names);
		encode_location(encoder, old->id, &names, out);
		map_remove(&encoder->locations, old->key);
		dso_unref(old->dso);
	}
	encoder->provisional.count = kept;
}

void pprof_encode_type(struct pprof_encoder *encoder, uint32_t field, const char *name,
		       const char *unit)
{
	pprof_encode_string(encoder, TYPE_NAME, name, &encoder->part);
	pprof_encode_string(encoder, TYPE_UNIT, unit, &encoder->part);
	protobuf_put_part(&encoder->tables, field, &encoder->part);
}

void pprof_encode_stack(struct pprof_encoder *encoder, const struct sample_group *group,
			struct buffer *sample)
{
	if (!encoder->has_all_programs)
		pprof_programs_add(&encoder->programs, group);

	/* Encode the new locations first, since that uses `part` too. */
	for (uint32_t i = 0; i < group->frame_count; i++)
		location_id(encoder, &group->frames[i]);
	for (uint32_t i = group->frame_count; i-- > 0;)
		protobuf_put_varint(&encoder->part, location_id(encoder, &group->frames[i]));
	if (group->frame_count)
		protobuf_put_part(sample, SAMPLE_LOCATION, &encoder->part);
}

void pprof_encode_number(struct pprof_encoder *encoder, const char *key, uint64_t number,
			 const char *unit, struct buffer *sample)
{
	put_string(encoder, PPROF_LABEL_KEY, key);
	protobuf_put_number(&encoder->part, PPROF_LABEL_NUMBER, number);
	/* pprof drops a zero that has no unit, and takes the key for the unit of other numbers. */
	put_string(encoder, PPROF_LABEL_UNIT, unit || number ? unit : key);
	protobuf_put_part(sample, SAMPLE_LABEL, &encoder->part);
}

void pprof_encode_text(struct pprof_encoder *encoder, const char *key, const char *text,
		       struct buffer *sample)
{
	if (!text)
		return;
	put_string(encoder, PPROF_LABEL_KEY, key);
	put_string(encoder, PPROF_LABEL_TEXT, text);
	protobuf_put_part(sample, SAMPLE_LABEL, &encoder->part);
}

/* Whether the text survives being stored as a number. Zero does not: pprof drops it. */
static bool is_plain_number(const char *text)
{
	size_t digits = strspn(text, DIGITS);

	return digits && digits <= DIGITS_MAX && !text[digits] && text[0] != '0';
}

static void encode_list(struct pprof_encoder *encoder, struct label_list list,
			struct buffer *sample)
{
	for (struct label label; label_next(&list, &label);) {
		struct figure digits;
		const char *value = label_format(&label, &digits);

		if (is_length_label(label.key))
			pprof_encode_number(encoder, label.key, label.number, "nanoseconds",
					    sample);
		else if (same_text(label.key, LABEL_KEY_CONTINUED))
			pprof_encode_number(encoder, label.key, label.number, NULL, sample);
		else if (starts_with(label.key, LABEL_KEY_FIELD) && is_plain_number(value))
			pprof_encode_number(encoder, label.key, strtoull(value, NULL, 10), NULL,
					    sample);
		else
			pprof_encode_text(encoder, label.key, value, sample);
	}
}

void pprof_encode_labels(struct pprof_encoder *encoder, const struct labels *labels,
			 const char *event, struct buffer *sample)
{
	pprof_encode_text(encoder, KEY_EVENT, event, sample);
	pprof_encode_text(encoder, KEY_STACK, stack_status_name(labels->status), sample);
	if (labels->script != SCRIPT_NONE)
		pprof_encode_text(encoder, KEY_SCRIPT, script_status_name(labels->script), sample);
	pprof_encode_text(encoder, KEY_COMM, labels->comm, sample);
	if (!same_text(labels->process, labels->comm))
		pprof_encode_text(encoder, KEY_PROCESS, labels->process, sample);
	if (labels->pid)
		pprof_encode_number(encoder, KEY_PID, labels->pid, NULL, sample);
	if (labels->tid)
		pprof_encode_number(encoder, KEY_TID, labels->tid, NULL, sample);
	if (labels->cpu >= 0)
		pprof_encode_number(encoder, KEY_CPU, (uint64_t)labels->cpu, NULL, sample);
	if (labels->joined)
		pprof_encode_number(encoder, KEY_JOINED, labels->joined, NULL, sample);
	encode_list(encoder, labels->list, sample);
}
