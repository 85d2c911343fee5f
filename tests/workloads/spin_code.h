/* Machine code for the workloads that stand in for a JIT. */
#pragma once

#include <stdint.h>

/* Counts its argument down, in a frame with a frame pointer. */
#ifdef __x86_64__
static const uint8_t spin_code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
				    0xcf, 0x75, 0xfb, 0x5d, 0xc3};
#else
static const uint32_t spin_code[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
				     0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#endif
