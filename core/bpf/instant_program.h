/*
 * Loads instant.bpf.c, which follows each process's plan at the moment that an event fires. Its
 * messages have a ring buffer of their own. One thread uses it.
 */
#pragma once

#include <linux/perf_event.h>

#include "core/base/error.h"
#include "core/bpf/instant_maps.h"
#include "core/bpf/task_filter.h"
#include "core/instant/reading.h"

/* The message is valid during the call. */
typedef void instant_handler(void *context, const struct instant_message *message);

struct instant_program;

must_check struct error *instant_program_create(instant_handler *handle, void *context,
						struct instant_program **program);
void instant_program_destroy(struct instant_program *program);

/* `fd` is an open descriptor of `attr`. Tasks that inherited it earlier are not affected. */
must_check struct error *instant_program_attach(struct instant_program *program,
						const struct perf_event_attr *attr, bool is_uprobe,
						int fd);

/* The same for every event that has this filter. */
must_check struct error *instant_program_follow(struct instant_program *program,
						const struct task_filter *filter);

#ifdef HAVE_LIBBPF
/* The program for a probe's own to call once it has written its samples. Their types must agree. */
must_check struct error *instant_program_after_probes(struct instant_program *program,
						      uint32_t attach_type, int *fd);
#endif

/*
 * A NULL `plan` removes the process's. In that of GUESSED_PID, the variable is relocated if the
 * size of the program's code matches. If there are too many, the process's samples get no reading.
 */
void instant_program_set_plan(struct instant_program *program, uint32_t pid,
			      const struct read_plan *plan);

/* A process needs a plan too, if only an empty one. A `plan` with no reach removes its own. */
void instant_program_set_stack_plan(struct instant_program *program, uint32_t pid,
				    const struct stack_plan *plan);

/* Stacks are read from here on. Attaching an event with a smaller copy lowers it. */
void instant_program_set_copy_size(struct instant_program *program, uint32_t size);

/* Whether it can find the stack of a sample in the kernel. */
bool instant_program_finds_all_stacks(const struct instant_program *program);
void instant_program_set_epoch(struct instant_program *program, uint64_t epoch);

/* Calls the handler for each new message. It makes no system call. */
void instant_program_drain(struct instant_program *program);

/* A descriptor that becomes readable when the ring is a third full, until that is cleared. */
int instant_program_wakeup(const struct instant_program *program);
void instant_program_clear_wakeup(struct instant_program *program);
