/*
 * Prints "MEMBER VALUE" for struct python_layout, from the headers of one CPython. Members that are
 * left out must be 0. The value is "private" if no header has it: tests on processes cover those.
 */
#if __has_include(<Python.h>) /* linters run without it */

#define Py_BUILD_CORE 1
#include <Python.h>

#define MINOR PY_MINOR_VERSION

#include <frameobject.h>
#include <pycore_pystate.h>
#if MINOR >= 9
#include <pycore_interp.h>
#endif
#if MINOR >= 10
#include <pycore_moduleobject.h>
#endif
#if MINOR >= 11
#include <pycore_dict.h>
#include <pycore_frame.h>
#include <pycore_object.h>
#endif
#if MINOR >= 14
#include <pycore_interpframe_structs.h>
#endif

#include "core/runtime/python/python_layout.h"

#define VALUE(name, value) printf(#name " %zu\n", (size_t)(value))
#define OFFSET(name, type, member) VALUE(name, offsetof(type, member))
#define PRIVATE(name) puts(#name " private")

static void print_text(void)
{
	PyASCIIObject text = {.state = {.kind = 1, .compact = 1, .ascii = 1}};
	uint32_t state;

	/* We take the two flags to follow the kind's three bits. */
	memcpy(&state, &text.state, sizeof(state));
	VALUE(text_kind_shift, state >> __builtin_ctz(state) == 0x19 ? __builtin_ctz(state) : -1);
	OFFSET(text_state, PyASCIIObject, state);
	VALUE(text_ascii_data, sizeof(PyASCIIObject));
	VALUE(text_wide_data, sizeof(PyCompactUnicodeObject));
	_Static_assert(offsetof(PyASCIIObject, length) == offsetof(PyVarObject, ob_size), "length");
}

static void print_for_all_versions(void)
{
	VALUE(minor, MINOR);
	PRIVATE(line_format);
	OFFSET(runtime_interpreters, _PyRuntimeState, interpreters.head);
	OFFSET(interpreter_next, PyInterpreterState, next);
	OFFSET(thread_next, PyThreadState, next);
	OFFSET(thread_id, PyThreadState, thread_id);
	OFFSET(code_file, PyCodeObject, co_filename);
	OFFSET(code_first_line, PyCodeObject, co_firstlineno);
	OFFSET(code_constants, PyCodeObject, co_consts);
	OFFSET(code_names, PyCodeObject, co_names);
	OFFSET(object_type, PyObject, ob_type);
	OFFSET(object_length, PyVarObject, ob_size);
	OFFSET(bytes_data, PyBytesObject, ob_sval);
	OFFSET(type_size, PyTypeObject, tp_basicsize);
	OFFSET(type_name, PyTypeObject, tp_name);
	OFFSET(type_flags, PyTypeObject, tp_flags);
	OFFSET(type_dict_offset, PyTypeObject, tp_dictoffset);
	OFFSET(dict_keys, PyDictObject, ma_keys);
	OFFSET(dict_values, PyDictObject, ma_values);
#if MINOR >= 10
	OFFSET(code_lines, PyCodeObject, co_linetable);
	OFFSET(module_dict, PyModuleObject, md_dict);
#else
	OFFSET(code_lines, PyCodeObject, co_lnotab);
	PRIVATE(module_dict);
#endif
#if MINOR >= 12
	OFFSET(interpreter_modules, PyInterpreterState, imports.modules);
#else
	OFFSET(interpreter_modules, PyInterpreterState, modules);
#endif
}

#if MINOR <= 10

static void print_frames(void)
{
	OFFSET(interpreter_threads, PyInterpreterState, tstate_head);
	OFFSET(thread_frame, PyThreadState, frame);
	OFFSET(frame_previous, PyFrameObject, f_back);
	OFFSET(frame_code, PyFrameObject, f_code);
	OFFSET(frame_globals, PyFrameObject, f_globals);
	OFFSET(frame_instruction, PyFrameObject, f_lasti);
	VALUE(boundary, BOUNDARY_EACH_FRAME);
	PRIVATE(instruction_unit);
	VALUE(code_size, sizeof(PyCodeObject));
	OFFSET(code_name, PyCodeObject, co_name);
	VALUE(has_short_names, true);
}

static void print_objects(void)
{
	PRIVATE(keys_size);
	PRIVATE(keys_count);
	PRIVATE(keys_indices);
	PRIVATE(property_functions);
	OFFSET(object_references, PyObject, ob_refcnt);
	OFFSET(type_base, PyTypeObject, tp_base);
	OFFSET(type_dict, PyTypeObject, tp_dict);
	OFFSET(tuple_items, PyTupleObject, ob_item);
	OFFSET(function_code, PyFunctionObject, func_code);
	OFFSET(function_globals, PyFunctionObject, func_globals);
	OFFSET(function_name, PyFunctionObject, func_qualname);
	OFFSET(function_closure, PyFunctionObject, func_closure);
	OFFSET(function_dict, PyFunctionObject, func_dict);
	OFFSET(code_flags, PyCodeObject, co_flags);
	OFFSET(code_bytecode, PyCodeObject, co_code);
	OFFSET(wrapper_target, PyCellObject, ob_ref);
	_Static_assert(offsetof(PyMethodObject, im_func) == offsetof(PyCellObject, ob_ref),
		       "method");
}

#else

static void print_frames(void)
{
	OFFSET(interpreter_threads, PyInterpreterState, threads.head);
	OFFSET(frame_previous, _PyInterpreterFrame, previous);
	OFFSET(frame_globals, _PyInterpreterFrame, f_globals);
	OFFSET(code_size, PyCodeObject, co_code_adaptive);
	OFFSET(code_name, PyCodeObject, co_qualname);
#if MINOR == 11
	OFFSET(frame_boundary, _PyInterpreterFrame, is_entry);
	VALUE(boundary, BOUNDARY_ENTRY_FLAG);
#else
	OFFSET(frame_boundary, _PyInterpreterFrame, owner);
	VALUE(boundary, BOUNDARY_SHIM_FRAME);
	OFFSET(code_version, PyCodeObject, co_version);
#endif
#if MINOR <= 12
	OFFSET(thread_frame, PyThreadState, cframe);
	OFFSET(cframe_frame, _PyCFrame, current_frame);
	OFFSET(cframe_previous, _PyCFrame, previous);
	OFFSET(frame_code, _PyInterpreterFrame, f_code);
	OFFSET(frame_instruction, _PyInterpreterFrame, prev_instr);
#else
	OFFSET(thread_frame, PyThreadState, current_frame);
	OFFSET(frame_code, _PyInterpreterFrame, f_executable);
	OFFSET(frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if MINOR >= 14 && defined(Py_GIL_DISABLED)
	OFFSET(frame_copy_index, _PyInterpreterFrame, tlbc_index);
	OFFSET(code_copies, PyCodeObject, co_tlbc);
#endif
}

#define DISTANCE(name, pointer_to) VALUE(name, (char *)instance - (char *)pointer_to(instance))

static void print_objects(void)
{
	static PyTypeObject type = {.tp_flags = Py_TPFLAGS_MANAGED_DICT};
	PyObject room[4] = {[3] = {.ob_type = &type}}, *instance = &room[3];

	OFFSET(type_shared_keys, PyHeapTypeObject, ht_cached_keys);
	OFFSET(keys_size, PyDictKeysObject, dk_log2_size);
	OFFSET(keys_index_size, PyDictKeysObject, dk_log2_index_bytes);
	OFFSET(keys_kind, PyDictKeysObject, dk_kind);
	OFFSET(keys_count, PyDictKeysObject, dk_nentries);
	OFFSET(keys_indices, PyDictKeysObject, dk_indices);
	OFFSET(values_items, PyDictValues, values);
#if MINOR == 11
	VALUE(attribute_form, ATTRIBUTES_TWO_POINTERS);
	DISTANCE(managed_dict, _PyObject_ManagedDictPointer);
	DISTANCE(managed_values, _PyObject_ValuesPointer);
#elif MINOR == 12
	VALUE(attribute_form, ATTRIBUTES_TAGGED);
	DISTANCE(managed_dict, _PyObject_DictOrValuesPointer);
#else
	VALUE(attribute_form, ATTRIBUTES_INLINE);
	DISTANCE(managed_dict, _PyObject_ManagedDictPointer);
	OFFSET(values_valid, PyDictValues, valid);
	OFFSET(values_capacity, PyDictValues, capacity);
#endif
}

#endif

int main(void)
{
	print_for_all_versions();
	print_text();
	print_frames();
	print_objects();
	return 0;
}

#endif
