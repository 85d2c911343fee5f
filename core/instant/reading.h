/* What an instant read produces. This header is compiled for BPF too. */
#pragma once

#include <stdint.h>

#define READING_FRAMES_MAX 2048
#define READING_TEXT_MAX 448 /* includes the NUL */

#define STACK_PAGE 4096
#define READING_PAGES_MAX 1536
#define READING_SPANS_MAX (24 * 1024) /* bytes */

#define CODE_NAME_MAX 512
#define CODE_FILE_MAX 1024
#define CODE_LINES_MAX 32768

enum instant_type {
	INSTANT_READING,
	INSTANT_CODE,
	INSTANT_STACK_PAGE,
};

/* The start of a `struct reading`, a `struct code_copy` or a `struct stack_page`. */
struct instant_message {
	uint32_t type;
	uint32_t size; /* of it all: a multiple of 8 */
};

enum frames_result {
	FRAMES_NONE, /* the thread was running no script */
	FRAMES_WHOLE,
	FRAMES_TOO_DEEP, /* the outer ones are missing */

	/* With these there are no frames. */
	FRAMES_INCONSISTENT,
	FRAMES_LOST,
	FRAMES_NO_READER,
	FRAMES_LATE,
	FRAMES_DENIED,
};

enum reading_frame_kind {
	FRAME_CODE,	/* `value` is the fingerprint of a code_copy that was sent earlier */
	FRAME_UNCOPIED, /* `value` is the address of its unreadable code, or 0 */

	/*
	 * It ends a run of frames that one native call runs. `value` is an address in that call's
	 * native frame, or 0 if none is known.
	 */
	FRAME_BOUNDARY,

	/* `value` is a V8 function's address, and `instruction` the low half of its bytecode's. */
	FRAME_CLOSURE,
};

struct reading_frame {
	uint64_t value;
	uint32_t instruction; /* a byte offset in the bytecode */
	uint32_t kind;
};

/* What Go's runtime had saved of a thread's two stacks. All 0 if the thread was not found. */
struct go_reading {
	uint64_t system_sp;	     /* where a switch to the system stack begins */
	uint64_t saved_sp, saved_pc; /* where the goroutine last left its own */
	uint64_t low, high;	     /* the goroutine's stack; 0 if the thread has none */
};

/* A part of another stack. Its bytes follow. */
struct stack_span {
	uint64_t address, size;
};

/* Its frames follow, innermost first, then any captured text, spans and pages' fingerprints. */
struct reading {
	struct instant_message head;
	uint32_t pid, tid, cpu;
	uint32_t own_tid; /* in the thread's own pid namespace */
	uint64_t began, ended;
	uint64_t previous_overflow; /* when BPF last ran for one on this CPU, or 0 */

	/* Of its sample, if that is known: BPF runs before the sample is written. Otherwise 0. */
	uint64_t sample_time;
	uint64_t frames_id;	 /* of the plan that was followed */
	uint64_t pthread;	 /* the thread's pthread_t, if it has frames */
	uint64_t string_address; /* of the captured variable, perhaps guessed; 0 if not read */
	uint32_t frame_count;
	uint16_t frames_result;
	uint8_t precedes;  /* the sample's time is surely later */
	uint8_t is_shared; /* by the samples of several events */

	/* The stack beyond the kernel's copy. */
	uint64_t first_page;
	uint32_t page_count;
	uint32_t is_stack_skipped; /* pages were left out, to limit the cost or for lack of room */

	/* The stacks that it goes on in. */
	uint64_t span_size; /* bytes, of all spans */
	struct go_reading go;
};

static inline const struct reading_frame *reading_frames(const struct reading *reading)
{
	return (const struct reading_frame *)(reading + 1);
}

static inline const char *reading_text(const struct reading *reading)
{
	return reading->string_address
		       ? (const char *)(reading_frames(reading) + reading->frame_count)
		       : 0;
}

/* Each is that of a stack_page that was sent earlier, or 0 if the page was unreadable. */
static inline const uint64_t *reading_pages(const struct reading *reading)
{
	return (const uint64_t *)reading + reading->head.size / 8 - reading->page_count;
}

/* The spans end where the pages' fingerprints begin. */
static inline const struct stack_span *reading_spans(const struct reading *reading)
{
	return (const struct stack_span *)(reading_pages(reading) - reading->span_size / 8);
}

static inline const struct stack_span *stack_span_next(const struct stack_span *span)
{
	return (const struct stack_span *)((const uint64_t *)(span + 1) + span->size / 8);
}

/* In each period, of about half a second, pages have new fingerprints and are sent again. */
static inline uint64_t stack_page_period(uint64_t time)
{
	return time >> 29;
}

struct stack_page {
	struct instant_message head;
	uint64_t fingerprint, period;
	uint64_t words[STACK_PAGE / 8];
};

enum code_part {
	CODE_PART_NAME,
	CODE_PART_FILE,
	CODE_PART_LINES,
	CODE_PARTS,
};

/*
 * What names a function and its lines, copied the first time that it is seen, while it surely
 * exists. The parts' bytes follow, end to end.
 */
struct code_copy {
	struct instant_message head;
	uint64_t fingerprint;
	uint64_t address, globals;
	uint32_t first_line;
	uint32_t sizes[CODE_PARTS];
	uint8_t units[CODE_PARTS];  /* bytes in a character */
	uint8_t is_cut[CODE_PARTS]; /* it was longer than its limit */
};

static inline const uint8_t *code_copy_part(const struct code_copy *copy, enum code_part part)
{
	const uint8_t *bytes = (const uint8_t *)(copy + 1);

	for (unsigned before = 0; before < part; before++)
		bytes += copy->sizes[before];
	return bytes;
}
