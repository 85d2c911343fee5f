/* throughC(callback, x) for scenes.js: works in C, and then calls back. It needs no header. */
#include <stddef.h>

typedef void *add_on_function(void *env, void *call);

int napi_get_cb_info(void *env, void *call, size_t *count, void **arguments, void **self,
		     void **data);
int napi_call_function(void *env, void *self, void *function, size_t count, void **arguments,
		       void **result);
int napi_create_function(void *env, const char *name, size_t length, add_on_function *function,
			 void *data, void **result);
int napi_set_named_property(void *env, void *object, const char *name, void *value);

__attribute__((noinline)) static void work_in_c(void)
{
	for (volatile int i = 0; i < 10000; i++)
		continue;
}

static void *through_c(void *env, void *call)
{
	void *arguments[2], *self, *result = NULL;

	napi_get_cb_info(env, call, &(size_t){2}, arguments, &self, NULL);
	work_in_c();
	napi_call_function(env, self, arguments[0], 1, arguments + 1, &result);
	return result;
}

void *napi_register_module_v1(void *env, void *exports)
{
	void *function;

	napi_create_function(env, "throughC", sizeof("throughC") - 1, through_c, NULL, &function);
	napi_set_named_property(env, exports, "throughC", function);
	return exports;
}
