#include "core/runtime/python/python_owners.h"

#include "core/base/clock.h"
#include "core/runtime/python/python_dict.h"

/*
 * A search may go this far from the globals. A step into data counts more than one into a class or
 * a function, and only small containers are read: decorators keep functions there, but so does the
 * program its data.
 */
#define DISTANCE_MAX 9
#define STEP_INTO_CODE 1
#define STEP_INTO_DATA 3
#define DATA_ITEMS_MAX 64
#define NAMESPACE_ITEMS_MAX 16384
#define OBJECTS_MAX 32768
#define BASES_MAX 16
#define PROPERTY_FUNCTIONS 3

#define OWNERS_MAX 262144

/* A class can gain a method while the globals stay the same. */
#define SEARCH_AGAIN_AFTER SECOND

/* Searches may take a twentieth of the time, after a first second's worth. */
#define TIME_SHARE 20
#define BURST (TIME_SHARE * SECOND)

struct pending_object {
	uint64_t address;
	unsigned distance;
};

struct owner_search {
	struct python_objects *objects;
	uint64_t globals;
	VEC(struct pending_object) queue;
	struct map queued;
	struct map base_kinds; /* the kind plus one, by a type's address */
	unsigned distance;     /* of the object being visited */
	size_t offered;	       /* counts repeats too, since reading them also takes time */
};

static void enqueue(struct owner_search *search, uint64_t address, unsigned step)
{
	unsigned distance = search->distance + step;

	search->offered++;
	if (!address || distance > DISTANCE_MAX || search->queue.count == OBJECTS_MAX ||
	    map_get(&search->queued, address))
		return;
	map_put(&search->queued, address, 1);
	vec_push(&search->queue, (struct pending_object){address, distance});
}

static void enqueue_values(struct owner_search *search, const struct python_dict *dict,
			   unsigned step)
{
	struct python_entry entries[DICT_BATCH_MAX];

	if (search->distance + step > DISTANCE_MAX ||
	    (step == STEP_INTO_DATA && dict->entry_count > DATA_ITEMS_MAX))
		return;
	for (uint32_t first = 0; first < NAMESPACE_ITEMS_MAX; first += DICT_BATCH_MAX) {
		size_t count =
			python_dict_entries(search->objects, dict, first, entries, DICT_BATCH_MAX);

		if (!count)
			break;
		for (size_t i = 0; i < count; i++)
			enqueue(search, entries[i].value, step);
	}
}

static void enqueue_dict(struct owner_search *search, uint64_t address, unsigned step)
{
	struct python_dict dict;

	if (python_dict_open(search->objects, address, &dict))
		enqueue_values(search, &dict, step);
}

static void enqueue_closure(struct owner_search *search, uint64_t closure)
{
	uint64_t cells[DATA_ITEMS_MAX];
	size_t count = python_tuple_items(search->objects, closure, 0, cells, ARRAY_SIZE(cells));

	for (size_t i = 0; i < count; i++)
		enqueue(search, cells[i], 0);
}

static void visit_function(struct owner_search *search, uint64_t address,
			   const struct python_object *function)
{
	const struct python_object_offsets *in = &search->objects->layout->in;
	uint64_t code = python_member(function, in->function_code);

	/* Another module's function matters only as a wrapper around one of this module's. */
	if (python_member(function, in->function_globals) == search->globals) {
		map_put(&search->objects->owners.functions, code, address);
		enqueue(search, code, 0);
	}
	enqueue_closure(search, python_member(function, in->function_closure));
	enqueue_dict(search, python_member(function, in->function_dict), STEP_INTO_CODE);
}

static void visit_code(struct owner_search *search, uint64_t address,
		       const struct python_object *code)
{
	struct python_objects *objects = search->objects;
	uint64_t constants[CONSTANTS_MAX];
	uint64_t tuple = python_member(code, objects->layout->at.code_constants);
	size_t count = python_tuple_items(objects, tuple, 0, constants, CONSTANTS_MAX);

	search->offered += count;
	for (size_t i = 0; i < count; i++) {
		struct python_object constant;

		if (python_read_as(objects, constants[i], PYTHON_CODE, &constant)) {
			map_put(&objects->owners.parents, constants[i], address);
			enqueue(search, constants[i], 0);
		}
	}
}

/* The kind of the type or of its nearest base that has one, as for a metaclass. */
static enum python_kind base_kind(struct owner_search *search, uint64_t type)
{
	struct python_objects *objects = search->objects;
	uint64_t known = map_get(&search->base_kinds, type), base = type;
	enum python_kind kind = PYTHON_OTHER;

	if (known)
		return known - 1;
	for (unsigned i = 0; base && kind == PYTHON_OTHER && i < BASES_MAX; i++) {
		kind = python_kind_of_type(objects, base);
		base = python_read_word(objects, base, objects->layout->in.type_base);
	}
	map_put(&search->base_kinds, type, kind + 1);
	return kind;
}

static void visit(struct owner_search *search, uint64_t address)
{
	struct python_objects *objects = search->objects;
	const struct python_object_offsets *in = &objects->layout->in;
	struct python_object object;
	struct python_dict attributes;

	if (!python_read_object(objects, address, &object))
		return;
	switch (base_kind(search, object.type)) {
	case PYTHON_FUNCTION:
		visit_function(search, address, &object);
		break;
	case PYTHON_CODE:
		visit_code(search, address, &object);
		break;
	case PYTHON_TYPE:
		if (python_read_word(objects, address, in->type_flags) & TYPE_IS_ON_HEAP)
			enqueue_dict(search, python_read_word(objects, address, in->type_dict),
				     STEP_INTO_CODE);
		break;
	case PYTHON_CELL:
	case PYTHON_CLASSMETHOD:
	case PYTHON_METHOD:
	case PYTHON_STATICMETHOD:
		enqueue(search, python_member(&object, in->wrapper_target), STEP_INTO_CODE);
		break;
	case PYTHON_PROPERTY:
		for (size_t i = 0; i < PROPERTY_FUNCTIONS; i++)
			enqueue(search,
				python_member(&object, in->property_functions + i * POINTER_SIZE),
				STEP_INTO_CODE);
		break;
	case PYTHON_DICT:
		enqueue_dict(search, address, STEP_INTO_DATA);
		break;
	case PYTHON_OTHER:
		if (python_attributes_open(objects, address, object.type, &attributes))
			enqueue_values(search, &attributes, STEP_INTO_DATA);
		break;
	default:
		break;
	}
}

/* Breadth first, so that the limits cut off the objects that are least likely to be functions. */
static void search_from(struct python_objects *objects, uint64_t globals,
			const struct python_dict *names)
{
	struct owner_search search = {.objects = objects, .globals = globals};

	enqueue_values(&search, names, 0);
	for (size_t i = 0; i < search.queue.count && search.offered < 4 * OBJECTS_MAX; i++) {
		search.distance = search.queue.items[i].distance;
		visit(&search, search.queue.items[i].address);
	}
	vec_free(&search.queue);
	map_free(&search.queued);
	map_free(&search.base_kinds);
}

bool python_search_owners(struct python_objects *objects, uint64_t globals)
{
	struct code_owners *owners = &objects->owners;
	uint64_t now = clock_now(), cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
	struct python_dict names;

	if (owners->busy_until > now + BURST || !python_dict_open(objects, globals, &names))
		return false;

	uint64_t stamp = python_dict_stamp(&names), last = map_get(&owners->searches, stamp);

	if (last && now - last < SEARCH_AGAIN_AFTER)
		return false;
	if (owners->functions.count + owners->parents.count + owners->searches.count > OWNERS_MAX) {
		map_free(&owners->functions);
		map_free(&owners->parents);
		map_free(&owners->searches);
	}
	map_put(&owners->searches, stamp, now);
	search_from(objects, globals, &names);
	owners->busy_until = MAX(owners->busy_until, now) +
			     (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before) * TIME_SHARE;
	return true;
}
