#include "symbols/elf/demangle_modules.h"

#include <ctype.h>

#define OCAML_PREFIX "caml"
#define FORTRAN_PREFIX "__"
#define FORTRAN_SEPARATOR "_MOD_"

/* The runtime's C functions start with "caml_". A module's name starts with a capital. */
bool is_ocaml_symbol(const char *symbol)
{
	return starts_with(symbol, OCAML_PREFIX) &&
	       isupper((unsigned char)symbol[strlen(OCAML_PREFIX)]) &&
	       (strstr(symbol, "__") || strchr(symbol, '.'));
}

/* The character that an escape such as "$2b" stands for, or 0. */
static char escaped_character(const char *at)
{
	if (*at != '$' || !isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2]))
		return 0;
	return (char)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16);
}

void demangle_ocaml(const char *symbol, struct buffer *name)
{
	bool in_module = true;

	for (const char *at = symbol + strlen(OCAML_PREFIX); *at; at++) {
		char escaped = escaped_character(at);

		/* In a function's own name, two underscores are not a separator. */
		if (in_module && starts_with(at, "__")) {
			buffer_add_byte(name, '.');
			in_module = isupper((unsigned char)(++at)[1]);
		} else if (escaped) {
			buffer_add_byte(name, (uint8_t)escaped);
			at += 2;
		} else {
			buffer_add_byte(name, (uint8_t)*at);
			in_module &= *at != '.';
		}
	}
}

/* The compiler lowers the case of names. A dot comes before the name of a submodule. */
bool is_fortran_symbol(const char *symbol)
{
	if (!starts_with(symbol, FORTRAN_PREFIX))
		return false;

	const char *module = symbol + strlen(FORTRAN_PREFIX);
	const char *capital = module + strspn(module, "abcdefghijklmnopqrstuvwxyz0123456789_.");

	return islower((unsigned char)*module) && starts_with(capital - 1, FORTRAN_SEPARATOR) &&
	       (islower((unsigned char)capital[4]) || capital[4] == '_');
}

void demangle_fortran(const char *symbol, struct buffer *name)
{
	const char *module = symbol + strlen(FORTRAN_PREFIX);
	const char *separator = strstr(module, FORTRAN_SEPARATOR);

	buffer_printf(name, "%.*s::%s", (int)(separator - module), module,
		      separator + strlen(FORTRAN_SEPARATOR));
}
