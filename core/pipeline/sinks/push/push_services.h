/* Decides which service a sample belongs to, and keeps the number of services bounded. */
#pragma once

#include "core/base/map.h"
#include "core/profile/store/profile.h"

/* The service of the samples that get none of their own, and the mark of merged stacks. */
#define PUSH_OTHERS "[others]"

/* Containers and units have their own allowance, which short-lived programs cannot use up. */
#define PUSH_UNITS_MAX 200
#define PUSH_PROGRAMS_MAX 50

/* Zero is empty. Each map is from the hash of a name to when it was last used, plus one. */
struct push_services {
	struct map units, programs;
};

void push_services_free(struct push_services *services);

/*
 * Sets `name` to the sample's container, else its unit if that has a lasting name, else its
 * process's name. `identity` may be NULL. Returns false if it is PUSH_OTHERS for lack of room.
 */
bool push_service_of(struct push_services *services, const struct labels *labels,
		     const struct identity *identity, uint64_t now, struct buffer *name);

/* Frees the places of the services that have had no sample for ten minutes. */
void push_services_expire(struct push_services *services, uint64_t now);
