/*
 * For `make static`: an iconv from UTF-16 and UTF-32 to UTF-8. glibc's own loads those encodings
 * from shared modules, which the target machine may lack. Its built-in UCS-2 has no surrogate
 * pairs.
 */
#include "core/base/reader.h"

/* As in <iconv.h>, whose parameter names differ between C libraries. */
typedef void *iconv_t;
iconv_t iconv_open(const char *to, const char *from);
size_t iconv(iconv_t converter, char **in, size_t *left, char **out, size_t *room);
int iconv_close(iconv_t converter);

static struct source_encoding {
	const char *name;
	size_t width;
	bool big_endian;
} encodings[] = {{"UTF-16LE", 2, false},
		 {"UTF-16BE", 2, true},
		 {"UTF-32LE", 4, false},
		 {"UTF-32BE", 4, true}};

static size_t fail(int code)
{
	errno = code;
	return (size_t)-1;
}

iconv_t iconv_open(const char *to, const char *from)
{
	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++)
		if (same_text(to, "UTF-8") && same_text(from, encodings[i].name))
			return &encodings[i];
	return (iconv_t)fail(EINVAL);
}

int iconv_close(iconv_t converter)
{
	(void)converter;
	return 0;
}

static uint32_t read_unit(struct reader *units, const struct source_encoding *from)
{
	if (from->width == 2)
		return from->big_endian ? __builtin_bswap16(reader_u16(units)) : reader_u16(units);
	return from->big_endian ? __builtin_bswap32(reader_u32(units)) : reader_u32(units);
}

size_t iconv(iconv_t converter, char **in, size_t *left, char **out, size_t *room)
{
	static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
	const struct source_encoding *from = converter;

	while (*left) {
		struct reader units = reader_over(*in, *left);
		uint32_t code = read_unit(&units, from);

		if (from->width == 2 && code >> 10 == 0xd800 >> 10) {
			uint32_t low = read_unit(&units, from);

			if (low >> 10 == 0xdc00 >> 10)
				code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
		}

		size_t trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

		if (units.failed)
			return fail(EINVAL);
		if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
			return fail(EILSEQ);
		if (*room <= trailing)
			return fail(E2BIG);
		*in += units.position;
		*left -= units.position;
		*room -= trailing + 1;
		*(*out)++ = (char)(leads[trailing] | code >> 6 * trailing);
		while (trailing--)
			*(*out)++ = (char)(0x80 | (code >> 6 * trailing & 0x3f));
	}
	return 0;
}
