#include "tests/unit/own_code.h"

#include <inttypes.h>

#include "core/base/file.h"

struct address_map *map_own_code(struct dso_cache *cache)
{
	struct address_map *map = address_map_create();
	autofree char *maps = file_read_text("/proc/self/maps");

	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		struct mapping_info info = {.pid = (uint32_t)getpid(), .tid = (uint32_t)getpid()};
		char permissions[5];
		int path_at = 0;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
			   &info.start, &info.end, permissions, &info.file_offset,
			   &info.device_major, &info.device_minor, &info.inode, &path_at) != 7 ||
		    permissions[2] != 'x')
			continue;

		struct mapping mapping = {.start = info.start, .end = info.end};

		info.path = line + path_at;
		mapping.dso = dso_cache_map(cache, &info, &mapping.offset);
		address_map_insert(map, &mapping);
		dso_unref(mapping.dso);
	}
	return map;
}
