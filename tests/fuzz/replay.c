/* Stands in for libFuzzer's main: gives a target each file that is named, once. */
#include <fcntl.h>
#include <sys/stat.h>

#include "core/base/alloc.h"
#include "tests/fuzz/fuzz.h"

__attribute__((weak)) int LLVMFuzzerInitialize(int *count, char ***arguments);

static bool replay(const char *path)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		return false;

	/* No larger than the input, so that a sanitizer sees a read past its end. */
	size_t size = (size_t)status.st_size;
	autofree uint8_t *data = xmalloc(size);

	if (read(fd, data, size) != status.st_size)
		return false;
	printf("%s\n", path);
	fflush(stdout);
	LLVMFuzzerTestOneInput(data, size);
	return true;
}

int main(int count, char **arguments)
{
	if (LLVMFuzzerInitialize)
		LLVMFuzzerInitialize(&count, &arguments);
	for (int i = 1; i < count; i++) {
		if (!replay(arguments[i])) {
			perror(arguments[i]);
			return 1;
		}
	}
	return 0;
}
