#include "core/format/pprof/pprof_chunk.h"

#include "core/format/pprof/pprof_writer_private.h"

/* Fewer bytes of changes than this are not worth a copy of the file. */
#define WORTH_RESTATING MIB

static void move_bytes(struct buffer *from, struct buffer *to)
{
	buffer_add(to, buffer_text(from), from->size);
	buffer_free(from);
}

void pprof_chunk_free(struct pprof_chunk *chunk)
{
	buffer_free(&chunk->tables);
	buffer_free(&chunk->changes);
	buffer_free(&chunk->samples);
	buffer_free(&chunk->restated);
}

/* It waits until changes are half of the file, so that all copies together take linear time. */
static void restate_if_due(struct pprof_writer *writer, struct pprof_chunk *chunk)
{
	writer->change_bytes += chunk->changes.size;
	writer->other_bytes += chunk->tables.size + chunk->final_size;
	if (writer->change_bytes <
	    MAX(WORTH_RESTATING, writer->other_bytes + writer->restated_bytes))
		return;
	change_writer_restate(&writer->changes, &chunk->restated);
	buffer_add(&chunk->restated, chunk->samples.data + chunk->final_size,
		   chunk->samples.size - chunk->final_size);
	writer->restated_bytes = chunk->restated.size;
	writer->change_bytes = 0;
}

/* A stream names the program of its first samples. The final file chooses again, by all. */
static void take_tables(struct pprof_writer *writer, struct buffer *tables)
{
	struct pprof_encoder *encoder = &writer->encoder;
	autobuffer struct buffer program = {0};

	if (!writer->names_program)
		pprof_encode_program(encoder, &program);
	if (encoder->profile)
		buffer_add(&writer->final_tables, buffer_text(&encoder->tables),
			   encoder->tables.size);
	move_bytes(&encoder->tables, tables);
	move_bytes(&encoder->provisional_tables, tables);
	if (!writer->names_program)
		writer->names_program = pprof_insert_first_mapping(tables, &program);
}

struct pprof_chunk pprof_writer_take_chunk(struct pprof_writer *writer, uint64_t dropped,
					   bool is_last)
{
	pprof_writer_put_usage(writer);

	struct pprof_encoder *encoder = &writer->encoder;
	struct buffer *identities = &writer->identities.out;
	struct pprof_chunk chunk = {.is_last = is_last};

	identity_records_update(&writer->identities);
	chunk.final_size = identities->size + writer->samples.size;
	pprof_writer_put_progress(writer, dropped, is_last);
	if (is_last)
		chunk.final_size = identities->size + writer->samples.size;
	take_tables(writer, &chunk.tables);

	/* Changes refer to identities too, and come before the copy that the final file keeps. */
	if (writer->changes.pending.count)
		buffer_add(&chunk.tables, buffer_text(identities), identities->size);
	change_writer_flush(&writer->changes, &chunk.changes);
	move_bytes(identities, &chunk.samples);
	move_bytes(&writer->samples, &chunk.samples);
	if (encoder->profile && !is_last)
		restate_if_due(writer, &chunk);
	return chunk;
}

bool pprof_writer_update_names(struct pprof_writer *writer)
{
	pprof_encode_renamed(&writer->encoder, false, &writer->final_tables);
	return !writer->encoder.provisional.count;
}

struct buffer pprof_writer_final_tables(struct pprof_writer *writer)
{
	struct buffer tables = writer->final_tables;

	writer->final_tables = (struct buffer){0};
	pprof_encode_renamed(&writer->encoder, true, &tables);
	pprof_name_program(&writer->encoder, &tables);
	move_bytes(&writer->encoder.tables, &tables);
	return tables;
}
