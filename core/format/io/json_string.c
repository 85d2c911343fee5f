#include "core/format/io/json_string.h"

#include <stdint.h>

void write_json_string(const char *text, FILE *out)
{
	fputs(text ? "\"" : "null", out);
	for (const char *at = text; at && *at; at++) {
		if (*at == '"' || *at == '\\')
			fprintf(out, "\\%c", *at);
		else if ((uint8_t)*at < ' ')
			fprintf(out, "\\u%04x", *at);
		else
			fputc(*at, out);
	}
	if (text)
		fputc('"', out);
}
