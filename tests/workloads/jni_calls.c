/* Scenes.throughC: works in C, and then calls Java. It needs no JDK's header. */
#include <stdint.h>

#define GET_STATIC_METHOD_ID 113
#define CALL_STATIC_LONG_METHOD 132

typedef void *const *jni_functions;
typedef void *method_finder(jni_functions *, void *, const char *, const char *);
typedef int64_t method_caller(jni_functions *, void *, void *, ...);

__attribute__((noinline)) static int64_t work_in_c(int64_t x)
{
	for (volatile int i = 0; i < 10000; i++)
		x ^= i;
	return x;
}

int64_t Java_Scenes_throughC(jni_functions *jni, void *class, int64_t x)
{
	void *method =
		((method_finder *)(*jni)[GET_STATIC_METHOD_ID])(jni, class, "calledFromC", "(J)J");

	return ((method_caller *)(*jni)[CALL_STATIC_LONG_METHOD])(jni, class, method,
								  work_in_c(x)) +
	       1;
}
