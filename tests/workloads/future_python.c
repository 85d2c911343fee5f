/* Exports what a CPython of version VERSION would, and spins in its evaluation function. */
#include "tests/workloads/workload.h"

#ifndef VERSION
#define VERSION 0x031000f0
#endif

const unsigned long version __asm__("Py_Version") = VERSION;
char runtime[1024] __asm__("_PyRuntime") = "xdebugpy";
char code_type[512] __asm__("PyCode_Type") = {1};

void evaluate(double seconds) __asm__("_PyEval_EvalFrameDefault");

FRAME void evaluate(double seconds)
{
	while (cpu_seconds() < seconds)
		SPIN(1000000);
}

int main(int count, char **arguments)
{
	evaluate(count > 1 ? strtod(arguments[1], NULL) : 0);
	return 0;
}
