/*
 * Pairs one event's context switches into waits, and charges each wait's time to the stack that
 * the thread had as it left the CPU. The times come from the switches alone, so they are exact
 * whether or not every wait has a stack.
 */
#pragma once

#include "core/pipeline/sample/tasks.h"
#include "core/profile/store/builder.h"

struct off_cpu;

/* `event` is its number in the intake. With ROLE_WALL, time on the CPU is counted as well. */
never_null struct off_cpu *off_cpu_create(struct profile_builder *builder,
					  const struct tasks *tasks, uint32_t event,
					  enum event_role role);
void off_cpu_destroy(struct off_cpu *off_cpu);

/* Each `time` counts from the profile's time zero. */

/* One of the event's samples, with the stack and the labels that were made of it. */
void off_cpu_sample(struct off_cpu *off_cpu, uint64_t time, const struct record_sample *sample,
		    uint32_t stack, const struct labels *labels);

void off_cpu_switch(struct off_cpu *off_cpu, uint64_t time, const struct record_switch *record);

/* Call it while the thread is still among the tasks. */
void off_cpu_exit(struct off_cpu *off_cpu, uint64_t time, uint32_t tid);

/* A thread that calls exec takes its process's id, and its own has no exit record. */
void off_cpu_exec(struct off_cpu *off_cpu, uint64_t time, uint32_t pid);

/* Charges the waits that are going on, up to now. The `last` call leaves nothing uncharged. */
void off_cpu_advance(struct off_cpu *off_cpu, uint64_t time, bool last);

/* Call it just before the intake is renewed, since a wait may outlast the intake's numbers. */
void off_cpu_put_stacks_aside(struct off_cpu *off_cpu, uint64_t time);
