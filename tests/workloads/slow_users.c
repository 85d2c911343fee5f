/* For LD_PRELOAD: a name service that never answers. */
#include <sys/types.h>
#include <unistd.h>

struct passwd;

int getpwuid_r(uid_t uid, struct passwd *entry, char *text, size_t size, struct passwd **found);

int getpwuid_r(uid_t uid, struct passwd *entry, char *text, size_t size, struct passwd **found)
{
	(void)uid, (void)entry, (void)text, (void)size, (void)found;
	for (;;)
		pause();
}
