#include "core/format/pprof/identity_lookup.h"

#include "core/format/pprof/pprof_sample.h"

#define TEXT_LENGTH_MAX (8 * KIB)

/* The texts follow, each with a NUL. */
struct stored_identity {
	uint64_t fields[IDENTITY_NUMBER_FIELDS];
	uint32_t offsets[IDENTITY_TEXTS]; /* from the start of the struct; 0 if absent */
};

static bool parse(struct reader message, struct buffer *record)
{
	struct stored_identity stored = {0};
	struct protobuf_field field;

	buffer_add(record, &stored, sizeof(stored));
	while (protobuf_next(&message, &field)) {
		uint64_t text = field.number - IDENTITY_FIRST_TEXT;

		if (field.number < IDENTITY_NUMBER_FIELDS && field.type == WIRE_VARINT)
			stored.fields[field.number] = field.value;
		if (text >= IDENTITY_TEXTS || field.type != WIRE_BYTES)
			continue;
		stored.offsets[text] = (uint32_t)record->size;
		buffer_add(record, field.bytes.data, MIN(field.bytes.size, TEXT_LENGTH_MAX));
		buffer_add_byte(record, 0);
	}
	memcpy(record->data, &stored, sizeof(stored));
	return !message.failed && stored.fields[IDENTITY_NUMBER] &&
	       (stored.fields[IDENTITY_PID] | stored.fields[IDENTITY_PARENT_PID]) <= UINT32_MAX &&
	       MAX(stored.fields[IDENTITY_STARTED], stored.fields[IDENTITY_ENDED]) <=
		       PROFILE_TIME_MAX;
}

static struct error *send_to_builder(struct pprof_tables *tables, uint64_t number, bool is_latest,
				     identity_id *id)
{
	const struct stored_identity *stored =
		id_table_get(&tables->identities, &tables->scratch, number, &tables->cache.arena);

	if (!stored)
		return pprof_malformed("a reference to a process");

	struct identity identity = {.pid = (uint32_t)stored->fields[IDENTITY_PID],
				    .parent_pid = (uint32_t)stored->fields[IDENTITY_PARENT_PID],
				    .started = stored->fields[IDENTITY_STARTED],
				    .parent_started = stored->fields[IDENTITY_PARENT_STARTED],
				    .ended = stored->fields[IDENTITY_ENDED]};

	for (size_t i = 0; i < IDENTITY_TEXTS; i++)
		if (stored->offsets[i])
			*identity_text(&identity, i) = (const char *)stored + stored->offsets[i];
	*id = is_latest ? builder_identity(tables->builder, &identity)
			: builder_past_identity(tables->builder, &identity);
	map_put(&tables->cache.identities, number, *id);
	return NULL;
}

struct error *pprof_add_identity(struct pprof_tables *tables, const struct protobuf_field *field)
{
	autobuffer struct buffer record = {0};
	identity_id id;

	if (field->number == PROFILE_LATEST_IDENTITY) {
		pprof_tables_make_room(tables);
		return send_to_builder(tables, field->value, true, &id);
	}
	if (field->type != WIRE_BYTES || !parse(field->bytes, &record))
		return pprof_malformed("a process");

	/* A record may be repeated. */
	id_table_add(&tables->identities, &tables->scratch,
		     ((const struct stored_identity *)(void *)record.data)->fields[IDENTITY_NUMBER],
		     record.data, record.size);
	return NULL;
}

struct error *pprof_identity(struct pprof_tables *tables, uint64_t number, identity_id *id)
{
	*id = map_get(&tables->cache.identities, number);
	return *id ? NULL : send_to_builder(tables, number, false, id);
}
