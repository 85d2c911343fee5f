/* Finds the methods, inlined or not, that run at an address of compiled code. */
#pragma once

#include "core/runtime/hotspot/hotspot_code.h"

/* For a site in a method. */
never_null const struct script_scope *hotspot_site_scope(struct hotspot_process *process,
							 struct hotspot_site *site);
