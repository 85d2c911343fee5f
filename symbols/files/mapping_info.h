/* Executable memory, as a kernel record or /proc/PID/maps describes it. */
#pragma once

#include "symbols/files/build_id.h"

struct mapping_info {
	uint32_t pid, tid;
	uint64_t start, end, file_offset;
	struct build_id build_id;
	bool is_shared;			     /* MAP_SHARED; false if unknown */
	uint32_t device_major, device_minor; /* with the inode, where there is no build id */
	uint64_t inode;
	const char *path;
};
