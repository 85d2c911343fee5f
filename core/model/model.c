#include "core/model/model.h"

#include <fnmatch.h>

#include "core/base/hash.h"

/* Newer perf writes "cpu/cycles/P" where older wrote "cycles:P". Other names stay as they are. */
static char *without_pmu(const char *name)
{
	const char *terms = name + strcspn(name, ":/"), *closing = strrchr(name, '/');

	if (*terms != '/' || closing == terms)
		return xstrdup(name);

	int length = (int)strcspn(++terms, ",=/");

	if (!length || terms[length] == '=')
		return xstrdup(name);
	return xasprintf("%.*s%s%s", length, terms, closing[1] ? ":" : "", closing + 1);
}

bool same_event(const char *a, const char *b)
{
	autofree char *plain_a = without_pmu(a);
	autofree char *plain_b = without_pmu(b);

	return same_text(a, b) || same_text(plain_a, b) || same_text(a, plain_b);
}

static bool name_matches(const char *name, const char *wanted)
{
	autofree char *with_modifiers = xasprintf("%s[:/]*", wanted);

	return same_text(name, wanted) || fnmatch(wanted, name, 0) == 0 ||
	       fnmatch(with_modifiers, name, 0) == 0;
}

/* The events of a perf.data file are named without their precision. */
static char *without_precision(const char *name)
{
	size_t length = strlen(name), kept = length;

	while (kept && strchr("pP", name[kept - 1]))
		kept--;
	if (kept == length || !kept || !strchr(":/", name[kept - 1]))
		return xstrdup(name);
	return xstrndup(name, kept - (name[kept - 1] == ':'));
}

bool event_matches(const struct event_info *event, const char *wanted)
{
	autofree char *plain = without_pmu(event->name);
	autofree char *imprecise = without_precision(wanted);
	const char *colon = strchr(event->name, ':');

	return name_matches(event->name, wanted) || name_matches(event->name, imprecise) ||
	       name_matches(plain, imprecise) || (colon && same_text(colon + 1, wanted));
}

enum stack_status cut_parse(const char *name)
{
	if (!starts_with(name, CUT_PREFIX) || !ends_with(name, "]"))
		return STACK_WHOLE;

	const char *start = name + strlen(CUT_PREFIX);
	autofree char *reason = xstrndup(start, strlen(start) - 1);
	enum stack_status status;

	return stack_status_parse(reason, &status) && stack_is_cut(status) ? status : STACK_WHOLE;
}

static const char *append_text(char **end, const char *text)
{
	char *start = *end;

	if (text)
		*end = stpcpy(start, text) + 1;
	return text ? start : NULL;
}

struct labels *labels_clone(const struct labels *labels)
{
	size_t texts = strlen(labels->comm ?: "") + strlen(labels->process ?: "") + 2;
	struct labels *copy = xmalloc(sizeof(*copy) + texts + labels->list.size);
	char *end = (char *)(copy + 1);

	*copy = *labels;
	copy->comm = append_text(&end, labels->comm);
	copy->process = append_text(&end, labels->process);
	if (labels->list.size)
		copy->list.data = memcpy(end, labels->list.data, labels->list.size);
	return copy;
}

uint64_t labels_hash(const struct labels *labels)
{
	uint64_t hash = hash_word(pair_key(labels->pid, labels->tid));

	hash = hash_combine(hash, pair_key(labels->event, (uint32_t)labels->cpu));
	hash = hash_combine(hash, pair_key(labels->script << 16 | labels->status, labels->joined));
	hash = hash_combine(hash, labels->identity_id);
	hash = hash_text(hash_text(hash, labels->comm), labels->process);
	return labels->list.size ? hash_bytes(hash, labels->list.data, labels->list.size) : hash;
}

uint64_t location_names_hash(const struct location_info *location)
{
	const struct library_info *library = &location->library;
	uint64_t hash = hash_text(location->kind, library->name);

	hash = hash_text(hash_text(hash, library->path), library->build_id);
	for (uint32_t i = 0; i < location->site_count; i++) {
		const struct site_info *site = &location->sites[i];

		hash = hash_text(hash_text(hash, site->name), site->signature);
		hash = hash_combine(hash_text(hash, site->file),
				    pair_key(site->line, site->inlined));
	}
	return hash;
}

uint64_t location_hash(const struct location_info *location)
{
	return hash_combine(location_names_hash(location), location->offset);
}
