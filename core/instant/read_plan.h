/*
 * What an instant read copies from one process at each sample. A plan is plain data, so that the
 * BPF program and the reader threads can both follow it. This header is compiled for BPF too.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The global variable of --capture. */
struct string_plan {
	uint64_t address;    /* 0 if there is none */
	uint64_t is_pointer; /* the variable points to the text, rather than holding it */

	/* The size of the defining file's code, and the variable's offset from its start. */
	uint64_t code_size, from_code;
};

/* How a version of CPython marks the outermost frame that one native call runs. */
enum python_boundary {
	BOUNDARY_EACH_FRAME, /* every frame has a native call of its own */
	BOUNDARY_ENTRY_FLAG, /* a flag in the frame; the call has a `cframe` on the native stack */
	BOUNDARY_SHIM_FRAME, /* its caller is a frame with no code, on the native stack */
};

/* Bits of a Python string's state, from its kind on. */
#define TEXT_IS_COMPACT 8
#define TEXT_IS_ASCII 16

/* Offsets in CPython's structures. An optional one is 0 in the versions that lack it. */
struct python_offsets {
	uint16_t runtime_interpreters, interpreter_next, interpreter_threads;
	uint16_t thread_next, thread_id, thread_frame;

	/* If these are used, `thread_frame` leads to a cframe, and that to the frame. */
	uint16_t cframe_frame, cframe_previous;

	uint16_t frame_previous, frame_code, frame_globals, frame_instruction;
	uint16_t frame_boundary; /* the byte with the flag, or with a shim's owner */
	uint16_t boundary;	 /* an enum python_boundary */

	/* If not 0, the frame holds an index in units of this size, and not a pointer. */
	uint16_t instruction_unit;

	/* Optional: the thread's copy of the bytecode, in a free-threaded build. */
	uint16_t frame_copy_index, code_copies;

	uint16_t code_size; /* of the fixed part, which the bytecode follows from 3.11 */
	uint16_t code_name, code_file, code_lines, code_first_line, code_constants, code_names;
	uint16_t code_version; /* optional: a number that no other code object has had */

	uint16_t object_type;
	uint16_t object_length; /* of a string, a bytes object or the bytecode */
	uint16_t bytes_data;
	uint16_t text_state, text_kind_shift, text_ascii_data, text_wide_data;
};

struct python_plan {
	uint64_t runtime; /* the address of _PyRuntime; 0 if there is none */
	uint64_t code_type;
	uint32_t pthread_tid; /* where the C library keeps a thread's id, from its pthread_t */
	struct python_offsets at;
};

/* It only adds to what is read late, so it is followed in BPF alone, where that costs little. */
struct v8_plan {
	uint64_t function_shared; /* the offset in a closure; 0 if there is no plan */
};

#define STACK_TOPS 128
#define STACK_LINKS 16
#define NO_STACK_TOP (UINT64_MAX / 2)

/* What a stack plan is worth. Loading BPF costs us once, and readers slow every sample. */
enum stack_need {
	STACK_NEED_SLIGHT, /* a larger copy may do, so it starts no back end */
	STACK_NEED_BPF,
	STACK_NEED_READERS,
};

/* A stack that goes on in another, as a signal handler's own does. Unused if `to` is 0. */
struct stack_link {
	uint64_t from; /* the end of its last frame */
	uint64_t to;   /* the lowest stack pointer seen in the other */
};

/* Offsets in Go's record of a thread, and where a call into C leaves its goroutine. */
struct go_plan {
	uint32_t thread_goroutine; /* 0 if there is no plan */
	uint32_t thread_vdso_sp;
	uint64_t c_call, c_call_size; /* the code of asmcgocall */
	uint64_t c_call_goroutine;    /* the offset in its frame */
};

#define OTHER_STACKS 128

enum other_stack_kind {
	OTHER_AT_ADDRESS,
	OTHER_BY_SLOT,	   /* the word at `address` is the other stack's pointer */
	OTHER_BY_REGISTER, /* rbx is, while a call made with its stack pointer at `address` lasts */
};

/* A part of another stack that one thread's walks have needed. */
struct other_stack {
	uint64_t address;
	uint32_t tid;
	uint32_t size : 30; /* after a pointer, it counts only if the stack's top is not known */
	uint32_t kind : 2;
};

/* For the stack beyond the kernel's copy. It is kept apart from the rest, since it is large. */
struct stack_plan {
	enum stack_need need;
	bool is_extended; /* since it was last posted, so blocked threads are worth reading again */
	uint64_t reach;	  /* the most bytes above the stack pointer; 0 for no plan */
	uint64_t tops[STACK_TOPS]; /* where known stacks end, ascending; then NO_STACK_TOP */
	struct stack_link links[STACK_LINKS];

	/* For stacks that go on in another after a switch. */
	struct go_plan go;
	uint64_t other_count;
	struct other_stack others[OTHER_STACKS];
};

struct read_plan {
	struct string_plan string;
	struct python_plan python;
	struct v8_plan v8;

	/* Identifies the frames' part of the plan. Each reading carries it. */
	uint64_t frames_id;

	/* The process's pid namespace. The inode is 0 if that is ours. */
	uint64_t namespace_device, namespace_inode;
};
