#include "core/format/pprof/identity_records.h"

#include "core/format/pprof/pprof.h"
#include "core/profile/store/identity_table.h"

/* Past this many, all are forgotten, and written again when they are needed. */
#define REMEMBERED_MAX 32768

/* In a file that is written as the run goes on, later identities have no labels. */
#define LABEL_BYTES_MAX (2 * MIB)
#define STRING_OVERHEAD 32

struct written_identity {
	uint64_t number;
	struct buffer fields; /* of a Sample; empty until one has it */
};

static void forget_all(struct identity_records *records)
{
	map_each(slot, &records->written) {
		buffer_free(&((struct written_identity *)slot->pointer)->fields);
		free(slot->pointer);
	}
	map_free(&records->written);
	map_free(&records->latest);
}

void identity_records_free(struct identity_records *records)
{
	forget_all(records);
	buffer_free(&records->out);
}

static const char *saved_text(const struct identity_records *records,
			      const struct identity *identity, size_t position)
{
	if (records->no_cmdline && same_text(identity_keys[position], LABEL_KEY_CMDLINE))
		return NULL;
	return *identity_text((struct identity *)identity, position);
}

static uint64_t file_time(const struct identity_records *records, uint64_t time)
{
	return time - MIN(time, records->from);
}

static struct written_identity *write_once(struct identity_records *records,
					   const struct identity *identity)
{
	struct written_identity *written = map_get_pointer(&records->written, identity->id);
	autobuffer struct buffer part = {0};

	if (written)
		return written;
	written = xnew(struct written_identity);
	written->number = ++records->count;
	map_put_pointer(&records->written, identity->id, written);
	protobuf_put_number(&part, IDENTITY_NUMBER, written->number);
	protobuf_put_number(&part, IDENTITY_PID, identity->pid);
	protobuf_put_number(&part, IDENTITY_PARENT_PID, identity->parent_pid);
	protobuf_put_number(&part, IDENTITY_STARTED, file_time(records, identity->started));
	protobuf_put_number(&part, IDENTITY_PARENT_STARTED,
			    file_time(records, identity->parent_started));
	if (identity->ended)
		protobuf_put_number(&part, IDENTITY_ENDED,
				    file_time(records, identity->ended) ?: 1);
	for (uint32_t i = 0; i < IDENTITY_TEXTS; i++) {
		const char *text = saved_text(records, identity, i);

		if (text)
			protobuf_put_bytes(&part, IDENTITY_FIRST_TEXT + i, text, strlen(text));
	}
	protobuf_put_part(&records->out, PROFILE_IDENTITY, &part);
	return written;
}

void identity_records_add_process(struct identity_records *records, const struct identity *identity)
{
	const struct identity_table *table = profile_identities(records->profile);

	for (const struct identity *at = latest_identity(table, identity);
	     at && map_get(&records->latest, identity_key(at)) != at->id;
	     at = parent_identity(table, at)) {
		uint64_t number = write_once(records, at)->number;

		protobuf_put_number(&records->out, PROFILE_LATEST_IDENTITY, number);
		map_put(&records->latest, identity_key(at), at->id);
	}
}

void identity_records_update(struct identity_records *records)
{
	map_each(slot, &profile_identities(records->profile)->latest)
		if (map_get(&records->latest, slot->key))
			identity_records_add_process(records, slot->pointer);
	if (records->written.count > REMEMBERED_MAX)
		forget_all(records);
}

static void encode_labels(struct identity_records *records, struct pprof_encoder *encoder,
			  const struct identity *identity, struct buffer *fields)
{
	size_t size = encoder->tables.size, count = encoder->strings.strings.count;

	if (records->label_bytes > LABEL_BYTES_MAX && !records->keeps_all_labels)
		return;
	for (size_t i = 1; i < IDENTITY_TEXTS; i++) {
		const char *text = saved_text(records, identity, i);

		if (text && *text)
			pprof_encode_text(encoder, identity_keys[i], text, fields);
	}
	records->label_bytes += encoder->tables.size - size +
				(encoder->strings.strings.count - count) * STRING_OVERHEAD;
	if (records->label_bytes > LABEL_BYTES_MAX && !records->keeps_all_labels)
		notice_info(profile_notices(records->profile), "recording-has-many-cmdlines");
}

void identity_records_label(struct identity_records *records, struct pprof_encoder *encoder,
			    const struct identity *identity, struct buffer *sample)
{
	if (!identity)
		return;

	struct written_identity *written = write_once(records, identity);

	if (!written->fields.size) {
		identity_records_add_process(records, identity);
		encode_labels(records, encoder, identity, &written->fields);
		protobuf_put_number(&written->fields, SAMPLE_IDENTITY, written->number);
	}
	buffer_add(sample, written->fields.data, written->fields.size);
}
