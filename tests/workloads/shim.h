/* For libraries that are preloaded into stacktop, to intercept its calls of perf_event_open. */
#pragma once

#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "core/source/perf_event/abi.h"

typedef long system_call(long number, ...);

/* Each shim defines it. `words` are the call's arguments. */
static long open_event(system_call *real, const long *words);

/* A function takes the C library's name by a label, so that its declaration can be our own. */
long shim_syscall(long number, ...) __asm__("syscall");

long shim_syscall(long number, ...)
{
	system_call *real = dlsym(RTLD_NEXT, "syscall");
	long words[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(list, long);
	va_end(list);

	if (number == SYS_perf_event_open)
		return open_event(real, words);
	return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
