#include "core/pipeline/sinks/push/push_services.h"

#define IDLE_TIME (600 * SECOND)

void push_services_free(struct push_services *services)
{
	map_free(&services->units);
	map_free(&services->programs);
}

/* Login sessions, desktop applications and systemd-run get a new name each time. */
static bool is_transient(const char *unit)
{
	return ends_with(unit, ".scope") || (starts_with(unit, "run-") && strpbrk(unit, DIGITS));
}

/* A template's instance may be a counter, an id or a connection: "sshd@7-10.0.0.1:22-...". */
static void add_unit(const char *unit, struct buffer *name)
{
	const char *at = strchrnul(unit, '@'), *suffix = strrchr(unit, '.');
	const char *digit = strpbrk(at, DIGITS);

	if (digit && suffix > digit && at + 1 + strspn(at + 1, HEX_DIGITS ".:-_") >= suffix)
		buffer_printf(name, "%.*s%s", (int)(at + 1 - unit), unit, suffix);
	else
		buffer_add_text(name, unit);
}

/* Returns whether it is a container or a unit. */
static bool add_name(const struct labels *labels, const struct identity *identity,
		     struct buffer *name)
{
	const char *process = labels->process ?: labels->comm;

	if (identity && identity->container) {
		buffer_add_text(name, identity->container);
	} else if (identity && identity->unit && !is_transient(identity->unit)) {
		add_unit(identity->unit, name);
	} else if (!labels->pid || starts_with(process ?: "", "kworker/") ||
		   (identity && same_text(identity->cmdline, ""))) {
		buffer_add_text(name, "kernel");
	} else {
		buffer_add_text(name, process && *process ? process : "[unknown]");
		return false;
	}
	return true;
}

bool push_service_of(struct push_services *services, const struct labels *labels,
		     const struct identity *identity, uint64_t now, struct buffer *name)
{
	buffer_clear(name);

	bool is_unit = add_name(labels, identity, name);
	struct map *used = is_unit ? &services->units : &services->programs;
	uint64_t key = hash_text(0, name->data);

	if (map_get(used, key) || used->count < (is_unit ? PUSH_UNITS_MAX : PUSH_PROGRAMS_MAX)) {
		map_put(used, key, now + 1);
		return true;
	}
	buffer_clear(name);
	buffer_add_text(name, PUSH_OTHERS);
	return false;
}

static void expire(struct map *used, uint64_t now)
{
	struct map kept = {0};

	map_each(slot, used)
		if (slot->value + IDLE_TIME > now)
			map_put(&kept, slot->key, slot->value);
	map_free(used);
	*used = kept;
}

void push_services_expire(struct push_services *services, uint64_t now)
{
	expire(&services->units, now);
	expire(&services->programs, now);
}
