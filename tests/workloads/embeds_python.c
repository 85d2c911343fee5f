/* Runs Python from libpython, as uWSGI does. It names PyCode_Type, and so has the copy of that. */
#include "tests/workloads/workload.h"

int run_python(int count, char **arguments) __asm__("Py_BytesMain");
extern volatile char code_type __asm__("PyCode_Type");

static FRAME int host_application(int count, char **arguments)
{
	int status = run_python(count, arguments);

	return status + code_type * 0;
}

int main(int count, char **arguments)
{
	return host_application(count, arguments) != 0;
}
