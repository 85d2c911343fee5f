/*
 * Identifies a CPython code object at the instant of a sample, and copies its names the first time.
 * Code objects are freed and their addresses reused, so neither can be left until later.
 */
#pragma once

#include "core/instant/plan_run.h"

#define TEXT_FIRST_READ 128 /* covers the header and a short string */
#define TEXT_HASHED_MAX 256

struct remote_bytes {
	uint64_t address, size, unit;
};

RUN_INLINE uint64_t object_member(const struct plan_run *run, uint64_t offset)
{
	return member_at(run->object, RUN_OBJECT_WORDS, offset);
}

/* Reads the start of a string into `text`. Returns how many bytes that is, or 0. */
RUN_INLINE uint64_t python_find_text(struct plan_run *run, uint64_t string,
				     struct remote_bytes *data)
{
	const struct python_offsets *at = &run->plan.python.at;
	uint64_t size = RUN_PAGE - string % RUN_PAGE;

	/* The next page may not be mapped. */
	size = at_most(size > at->text_ascii_data ? size : at->text_ascii_data, TEXT_FIRST_READ);
	if (!run_read(run, string, run->text, size))
		return 0;

	uint64_t state =
		member_at(run->text, RUN_OBJECT_WORDS, at->text_state) >> at->text_kind_shift % 32;

	data->address = string + (state & TEXT_IS_ASCII ? at->text_ascii_data : at->text_wide_data);
	data->unit = state & TEXT_IS_COMPACT ? state & 7 : 0;
	data->size = member_at(run->text, RUN_OBJECT_WORDS, at->object_length) * data->unit;
	return size;
}

/* Hashes a string's length and its last bytes. 0 if it is unreadable. */
RUN_STEP uint64_t python_hash_text(RUN_PARAMETER, uint64_t string)
{
	RUN_DECLARE(run);
	struct remote_bytes data;
	uint64_t have = python_find_text(run, string, &data);

	if (!have)
		return 0;

	uint64_t size = at_most(data.size, TEXT_HASHED_MAX), offset = data.address - string;
	uint64_t hash = data.size;

	if (offset + size > have) {
		offset = 0;
		if (!run_read(run, data.address + data.size - size, run->text, size))
			return 0;
	}
	run->text[(offset + size) / 8 % RUN_OBJECT_WORDS] &= (1ULL << size % 8 * 8) - 1;

	/* Older verifiers need a constant bound. at_most keeps the compiler from losing it. */
	for (uint64_t word = 0;
	     word <= TEXT_HASHED_MAX / 8 && at_most(word, TEXT_HASHED_MAX) * 8 <= size; word++)
		hash = run_mix(hash, run->text[(offset / 8 + word) % RUN_OBJECT_WORDS]);
	return hash | 1;
}

/*
 * Equal for the same code, and different for other code at the same address. That takes the names'
 * bytes: a new name is often allocated where the old one was, and after an exec even the version
 * numbers repeat.
 */
RUN_INLINE uint64_t python_fingerprint(struct plan_run *run, uint64_t code)
{
	const struct python_offsets *at = &run->plan.python.at;
	uint64_t name = object_member(run, at->code_name), file = object_member(run, at->code_file);
	uint64_t version = at->code_version ? (uint32_t)object_member(run, at->code_version) : 0;
	uint64_t hash = run_mix(run->plan.frames_id + run->epoch, run->reading.pid);

	hash = run_mix(run_mix(run_mix(hash, code), name), file);
	hash = run_mix(hash, object_member(run, at->object_length));
	hash = run_mix(hash, object_member(run, at->code_lines));
	hash = run_mix(hash, object_member(run, at->code_constants));
	hash = run_mix(hash, object_member(run, at->code_names));
	hash = run_mix(hash, version << 32 | (uint32_t)object_member(run, at->code_first_line));
	if (file != run->file) {
		run->file_hash = python_hash_text(RUN_ARGUMENT(run), file);
		run->file = run->file_hash ? file : 0;
	}

	uint64_t name_hash = run->file ? python_hash_text(RUN_ARGUMENT(run), name) : 0;

	return name_hash ? run_mix(run_mix(hash, run->file_hash), name_hash) ?: 1 : 0;
}

RUN_INLINE bool python_copy_part(struct plan_run *run, enum code_part part,
				 const struct remote_bytes *data, uint64_t limit, uint64_t *used)
{
	uint64_t size = at_most(data->size, limit);
	uint8_t *to = run->copy_bytes + at_most(*used, CODE_NAME_MAX + CODE_FILE_MAX);

	run->copy.sizes[part] = (uint32_t)size;
	run->copy.units[part] = (uint8_t)data->unit;
	run->copy.is_cut[part] = size < data->size;
	*used += size;
	return run_read(run, data->address, to, size);
}

/* Sends the names and the line table of the code that is in `object`. */
RUN_STEP int python_send_code(RUN_PARAMETER)
{
	RUN_DECLARE(run);
	const struct python_offsets *at = &run->plan.python.at;
	uint64_t lines = object_member(run, at->code_lines), used = 0;
	struct remote_bytes data;

	if (!python_find_text(run, object_member(run, at->code_name), &data) ||
	    !python_copy_part(run, CODE_PART_NAME, &data, CODE_NAME_MAX, &used) ||
	    !python_find_text(run, object_member(run, at->code_file), &data) ||
	    !python_copy_part(run, CODE_PART_FILE, &data, CODE_FILE_MAX, &used))
		return false;
	data = (struct remote_bytes){.address = lines + at->bytes_data, .unit = 1};
	if (!run_read(run, lines + at->object_length, &data.size, sizeof(data.size)) ||
	    !python_copy_part(run, CODE_PART_LINES, &data, CODE_LINES_MAX, &used))
		return false;

	uint64_t size = sizeof(run->copy) + at_most((used + 7) / 8 * 8, sizeof(run->copy_bytes));

	run->copy.head = (struct instant_message){INSTANT_CODE, (uint32_t)size};
	run->copy.first_line = (uint32_t)object_member(run, at->code_first_line);

	bool is_sent = host_send(run, &run->copy.head, size);

	run->copy_budget = is_sent && size < run->copy_budget ? run->copy_budget - size : 0;
	return is_sent;
}

RUN_INLINE struct seen_code *python_seen_slot(struct plan_run *run, uint64_t code)
{
	return &run->seen[(code >> 4 ^ code >> 10) % RUN_SEEN_CODES];
}

/* Fills in the slot for the code object at an address. False if there is none. */
RUN_STEP int python_identify(RUN_PARAMETER, uint64_t code, uint64_t globals)
{
	RUN_DECLARE(run);
	struct seen_code *seen = python_seen_slot(run, code);
	const struct python_plan *plan = &run->plan.python;

	if (!run_read(run, code, run->object, at_most(plan->at.code_size, sizeof(run->object))) ||
	    object_member(run, plan->at.object_type) != plan->code_type)
		return false;

	uint64_t fingerprint = python_fingerprint(run, code);
	uint64_t *sent = fingerprint ? host_sent_slot(run, fingerprint) : 0;

	*seen = (struct seen_code){code, run->serial, {fingerprint, .kind = FRAME_CODE}};
	if (sent && *sent == fingerprint)
		return true;
	run->copy.fingerprint = fingerprint;
	run->copy.address = code;
	run->copy.globals = globals;
	if (sent)
		run->unreadable = 0;
	if (sent && run->copy_budget && python_send_code(RUN_ARGUMENT(run)))
		*sent = fingerprint;
	else
		seen->frame = (struct reading_frame){run->unreadable, .kind = FRAME_UNCOPIED};
	return true;
}
