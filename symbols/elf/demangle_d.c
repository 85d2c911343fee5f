#include "symbols/elf/demangle_d.h"

#include <ctype.h>

#include "symbols/elf/libiberty.h"

#define ALLOCATED_MAX (4 * MIB)

/* The call of dlang_demangle that this thread is in. */
static _Thread_local struct {
	char *symbol;
	size_t length, allocated;
} running;

/*
 * Back-references can double a name at every step, and this demangler has no callback that could
 * stop it. Erasing its input makes it fail at the next character, and free what it has built.
 */
void *xrealloc(void *old, size_t size)
{
	running.allocated += size;
	if (running.symbol && running.allocated > ALLOCATED_MAX)
		memset(running.symbol, 0, running.length);
	return xreallocarray(old, size, 1);
}

bool is_d_symbol(const char *symbol)
{
	return starts_with(symbol, "_D") &&
	       (isdigit((unsigned char)symbol[2]) || same_text(symbol, "_Dmain"));
}

/* The arguments are the last parenthesis, which only words such as "const" may follow. */
static size_t length_without_arguments(const char *name)
{
	const char *close = strrchr(name, ')');
	size_t depth = 0;

	if (!close || (close[1] && close[1] != ' ') || strchr(close, '.'))
		return strlen(name);
	for (const char *at = close; at > name; at--) {
		depth += *at == ')';
		if (*at == '(' && !--depth)
			return at[-1] == '!' ? strlen(name) : (size_t)(at - name);
	}
	return strlen(name);
}

bool demangle_d(const char *symbol, bool with_arguments, struct buffer *name)
{
	autofree char *copy = xstrdup(symbol);

	running = (typeof(running)){copy, strlen(copy)};

	autofree char *text = dlang_demangle(copy, DMGL_DLANG);

	running.symbol = NULL;
	if (!text || !*copy)
		return false;
	buffer_add(name, text, with_arguments ? strlen(text) : length_without_arguments(text));
	return true;
}
