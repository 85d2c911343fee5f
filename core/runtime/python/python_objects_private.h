/*
 * What the readers of CPython's objects share. The process changes its objects meanwhile, so any
 * address may be invalid: these never fault, but a caller must read again to trust a result.
 */
#pragma once

#include "core/base/map.h"
#include "core/runtime/python/python_objects.h"

#define INTERPRETERS_MAX 32
#define POINTER_SIZE sizeof(uint64_t)

/* Bits of tp_flags, which are the same in every version that has them. */
#define TYPE_HAS_INLINE_VALUES (1U << 2)
#define TYPE_HAS_MANAGED_DICT (1U << 4)
#define TYPE_IS_ON_HEAP (1U << 9)

/* The built-in types that we read. */
enum python_kind {
	PYTHON_OTHER,
	PYTHON_BYTES,
	PYTHON_CELL,
	PYTHON_CLASSMETHOD,
	PYTHON_CODE,
	PYTHON_DICT,
	PYTHON_FUNCTION,
	PYTHON_INT,
	PYTHON_METHOD,
	PYTHON_MODULE,
	PYTHON_PROPERTY,
	PYTHON_STATICMETHOD,
	PYTHON_STR,
	PYTHON_TUPLE,
	PYTHON_TYPE,
	PYTHON_KIND_COUNT,
};

/* The entries at which one interpreter's dicts last had the keys that lead to a thread's name. */
struct threading_hints {
	uint32_t module, active, main_thread, name;
	uint64_t modules_without; /* the stamp of sys.modules when it last lacked `threading` */
	uint64_t active_dict;	  /* where `_active` last was */
};

/* The objects that were last seen to refer to each code object. Any of them may be gone. */
struct code_owners {
	struct map functions, parents; /* by the code's address; a parent has it as a constant */
	struct map searches; /* by the stamp of a module's globals: when they were searched */
	uint64_t busy_until; /* limits the rate of searches */
};

struct python_objects {
	const struct python_layout *layout;
	uint32_t pid;
	uint64_t runtime;
	struct map static_types; /* the kind plus one, by address; such a type is never freed */
	struct threading_hints threading[INTERPRETERS_MAX];
	struct map named_threads; /* by pthread id: a hash of the object and the name it last had */
	struct code_owners owners;
};

/* A copy of an object's first bytes, which spares a system call for each member. */
struct python_object {
	uint64_t type;
	enum python_kind kind; /* PYTHON_OTHER for an instance of a subclass */
	size_t size;
	uint8_t bytes[128];
};

bool python_read(const struct python_objects *objects, uint64_t address, void *bytes, size_t size);

/* The pointer or size at `offset` from `address`; 0 if that is 0 or cannot be read. */
uint64_t python_read_word(const struct python_objects *objects, uint64_t address, size_t offset);

/* On failure the kind is PYTHON_OTHER and every member is 0. */
bool python_read_object(struct python_objects *objects, uint64_t address,
			struct python_object *object);

/* As python_read_object, and false for any other kind. */
bool python_read_as(struct python_objects *objects, uint64_t address, enum python_kind kind,
		    struct python_object *object);

/* PYTHON_OTHER for a subclass. */
enum python_kind python_kind_of_type(struct python_objects *objects, uint64_t type);

/* Reads a tuple's items from `first` on, up to `room` of them. Returns how many. */
size_t python_tuple_items(struct python_objects *objects, uint64_t address, uint64_t first,
			  uint64_t *items, size_t room);

/* 0 if it lies past the copy. */
uint64_t python_member(const struct python_object *object, size_t offset);

/* The start of tp_name; empty if it cannot be read. */
struct python_type_name {
	char text[32];
};

struct python_type_name python_type_name(const struct python_objects *objects, uint64_t type);

/* Appends a str as UTF-8. False, with nothing appended, if it is none or too long for a name. */
bool python_read_text(struct python_objects *objects, uint64_t address, struct buffer *utf8);
bool python_text_equals(struct python_objects *objects, uint64_t address, const char *utf8);
