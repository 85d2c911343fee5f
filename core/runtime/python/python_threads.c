#include "core/runtime/python/python_threads.h"

#include "core/runtime/python/python_dict.h"

#define NAMED_THREADS_MAX 65536

static bool open_threading(struct python_objects *objects, uint64_t interpreter,
			   struct threading_hints *hints, struct python_dict *globals)
{
	const struct python_object_offsets *in = &objects->layout->in;
	uint64_t address = python_read_word(objects, interpreter, in->interpreter_modules);
	struct python_object module;
	struct python_dict modules;

	if (!python_dict_open(objects, address, &modules) ||
	    python_dict_stamp(&modules) == hints->modules_without)
		return false;
	address = python_dict_get_text(objects, &modules, "threading", &hints->module);
	if (!address)
		hints->modules_without = python_dict_stamp(&modules);
	return python_read_as(objects, address, PYTHON_MODULE, &module) &&
	       python_dict_open(objects, python_member(&module, in->module_dict), globals);
}

static uint64_t find_thread(struct python_objects *objects, uint64_t active, uint64_t pthread_id)
{
	struct python_dict threads;

	return python_dict_open(objects, active, &threads)
		       ? python_dict_get_int(objects, &threads, pthread_id)
		       : 0;
}

/* `threading` also makes up objects for threads that it did not start. */
static bool is_started_by_threading(const struct python_objects *objects, uint64_t type)
{
	struct python_type_name name = python_type_name(objects, type);

	return name.text[0] && !same_text(name.text, "_DummyThread") &&
	       !same_text(name.text, "_MainThread");
}

/*
 * A rename frees the old str, and any other str may take its place at once. So the text counts only
 * if it is the same twice, and the thread points to it before, between and after.
 */
static bool read_name(struct python_objects *objects, uint64_t thread,
		      struct threading_hints *hints, struct buffer *name)
{
	uint64_t type = python_read_word(objects, thread, objects->layout->at.object_type);
	struct python_dict attributes;
	struct python_entry between, after;

	if (!is_started_by_threading(objects, type) ||
	    !python_attributes_open(objects, thread, type, &attributes))
		return false;

	uint64_t text = python_dict_get_text(objects, &attributes, "_name", &hints->name);

	return python_read_text(objects, text, name) &&
	       python_dict_entries(objects, &attributes, hints->name, &between, 1) &&
	       between.value == text && python_text_equals(objects, text, buffer_text(name)) &&
	       python_attributes_open(objects, thread, type, &attributes) &&
	       python_dict_entries(objects, &attributes, hints->name, &after, 1) &&
	       after.key == between.key && after.value == text;
}

static uint64_t hash_named_thread(uint64_t thread, const struct buffer *name)
{
	return hash_text(thread, buffer_text(name)) | 1;
}

/* The usual case: the same object with the same name as last time needs no further checks. */
static bool read_unchanged_name(struct python_objects *objects, struct threading_hints *hints,
				uint64_t pthread_id, struct buffer *name)
{
	uint64_t known = map_get(&objects->named_threads, pthread_id);
	uint64_t thread = known ? find_thread(objects, hints->active_dict, pthread_id) : 0;
	uint64_t type = python_read_word(objects, thread, objects->layout->at.object_type);
	struct python_dict attributes;

	return type && python_attributes_open(objects, thread, type, &attributes) &&
	       python_read_text(objects,
				python_dict_get_text(objects, &attributes, "_name", &hints->name),
				name) &&
	       hash_named_thread(thread, name) == known;
}

static bool name_in_interpreter(struct python_objects *objects, uint64_t interpreter,
				struct threading_hints *hints, uint64_t pthread_id,
				struct buffer *name)
{
	struct python_dict globals;

	buffer_clear(name);
	if (read_unchanged_name(objects, hints, pthread_id, name))
		return true;
	buffer_clear(name);
	if (!open_threading(objects, interpreter, hints, &globals))
		return false;

	uint64_t active = python_dict_get_text(objects, &globals, "_active", &hints->active);
	uint64_t thread = find_thread(objects, active, pthread_id);

	/* After a fork the main thread is the one that forked, whatever its class. */
	if (!thread ||
	    thread == python_dict_get_text(objects, &globals, "_main_thread", &hints->main_thread))
		return false;

	/* If the thread has ended meanwhile, its object may be another's by now. */
	if (!read_name(objects, thread, hints, name) || !name->size ||
	    find_thread(objects, active, pthread_id) != thread)
		return false;
	if (objects->named_threads.count == NAMED_THREADS_MAX)
		map_free(&objects->named_threads);
	map_put(&objects->named_threads, pthread_id, hash_named_thread(thread, name));
	hints->active_dict = active;
	return true;
}

bool python_thread_name(struct python_objects *objects, uint64_t pthread_id, struct buffer *name)
{
	const struct python_offsets *at = &objects->layout->at;
	uint64_t interpreter =
		python_read_word(objects, objects->runtime, at->runtime_interpreters);
	autobuffer struct buffer text = {0};

	for (size_t i = 0; interpreter && i < INTERPRETERS_MAX; i++) {
		if (name_in_interpreter(objects, interpreter, &objects->threading[i], pthread_id,
					&text)) {
			buffer_add(name, text.data, text.size);
			return true;
		}
		interpreter = python_read_word(objects, interpreter, at->interpreter_next);
	}
	return false;
}
