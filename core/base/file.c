#include "core/base/file.h"

#include <fcntl.h>

#define LARGEST_TEXT (256 * MIB)

char *file_read_text(const char *path_format, ...)
{
	autofree char *path = FORMATTED(path_format);
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	autobuffer struct buffer text = {0};
	char chunk[4 * KIB];

	if (fd < 0)
		return NULL;
	while (text.size < LARGEST_TEXT) {
		ssize_t size = RETRY(read(fd, chunk, sizeof(chunk)));

		if (size < 0)
			return NULL;
		buffer_add(&text, chunk, (size_t)size);
		if (size == 0)
			return take(text.data);
	}
	errno = EFBIG;
	return NULL;
}

ssize_t file_read_start(const char *path, char *text, size_t size)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : RETRY(read(fd, text, size - 1));

	text[MAX(length, 0)] = '\0';
	return length;
}

long long file_read_number(const char *path, long long fallback)
{
	autofree char *text = file_read_text("%s", path);
	char *end;

	if (!text)
		return fallback;

	long long number = strtoll(text, &end, 10);

	return end == text ? fallback : number;
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = RETRY(write(fd, (const char *)bytes + done, size - done));

		if (written < 0)
			return false;
		done += (size_t)written;
	}
	return true;
}
