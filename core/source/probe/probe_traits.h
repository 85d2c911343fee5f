/* What a probe on one instruction costs, and how far the instruction's effects can be trusted. */
#pragma once

#include "core/bpf/heap_maps.h"
#include "unwind/arch/effects.h"

struct probe_traits {
	bool is_safe;	    /* it is no vector instruction, which the kernel may misread */
	bool is_emulated;   /* the kernel need not single-step it, which costs ten times as much */
	bool is_exact;	    /* its effects name every register that it writes */
	bool loads_address; /* of something in its own file, such as a string */
	uint32_t taken;	    /* for an emulated branch: its condition, as in struct heap_site */
};

/* It may also make `effects` more precise. */
struct probe_traits probe_traits_of(const struct code *code, struct effects *effects);

/* Where the kernel's `struct pt_regs` has a register. */
uint16_t probe_register_offset(unsigned number);
