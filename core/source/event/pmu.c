#include "core/source/event/pmu.h"

#include <glob.h>

#include "core/base/file.h"

/* The first line of a file in the PMU's folder, or NULL. */
static char *read_line(const char *folder, const char *part, const char *name)
{
	char *text = file_read_text("%s/%s%s", folder, part, name);

	if (text)
		text[strcspn(text, "\n")] = '\0';
	return text;
}

void pmu_list_read(const char *root, pmu_list *pmus)
{
	autofree char *pattern = xasprintf("%s/*", root);
	cleanup(globfree) glob_t found = {0};

	if (glob(pattern, 0, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];
		autofree char *type = read_line(path, "", "type");

		if (!type)
			continue;

		struct pmu pmu = {
			.name = xstrdup(path_basename(path)),
			.path = xstrdup(path),
			.type = strtoul(type, NULL, 10),
			.cpus = read_line(path, "", "cpus"),
		};

		pmu.is_core = pmu.cpus || same_text(pmu.name, "cpu");
		vec_push(pmus, pmu);
	}
}

void pmu_list_free(pmu_list *pmus)
{
	vec_each(pmu, pmus) {
		free(pmu->name);
		free(pmu->path);
		free(pmu->cpus);
	}
	vec_free(pmus);
}

const struct pmu *pmu_find(const pmu_list *pmus, const char *name)
{
	vec_each(pmu, pmus)
		if (same_text(pmu->name, name))
			return pmu;
	return NULL;
}

const struct pmu *pmu_of_type(const pmu_list *pmus, uint32_t type)
{
	vec_each(pmu, pmus)
		if (pmu->type == type)
			return pmu;
	return NULL;
}

size_t pmu_core_count(const pmu_list *pmus)
{
	size_t count = 0;

	vec_each(pmu, pmus)
		count += pmu->is_core;
	return count;
}

/* Names with a dot, such as "energy-pkg.unit", only describe an event. */
static char *read_definition(const struct pmu *pmu, const char *name)
{
	return strpbrk(name, "./") ? NULL : read_line(pmu->path, "events/", name);
}

bool pmu_has_event(const struct pmu *pmu, const char *name)
{
	autofree char *definition = read_definition(pmu, name);

	return definition;
}

void pmu_each_event(const struct pmu *pmu, event_name_visitor *visit, void *context)
{
	autofree char *pattern = xasprintf("%s/events/*", pmu->path);
	cleanup(globfree) glob_t found = {0};

	if (glob(pattern, 0, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *event = path_basename(found.gl_pathv[i]);
		autofree char *definition = read_definition(pmu, event);
		autofree char *name = xasprintf("%s/%s/", pmu->name, event);

		if (definition)
			visit(context, name, definition);
	}
}

static __u64 *config_named(const char *name, struct perf_event_attr *attr)
{
	if (same_text(name, "config"))
		return &attr->config;
	if (same_text(name, "config1"))
		return &attr->config1;
	return same_text(name, "config2") ? &attr->config2 : NULL;
}

/* `format` is like "config:0-7,32-35": the value's bits go to those, lowest first. */
static struct error *place_bits(char *format, const struct event_term *term,
				struct perf_event_attr *attr)
{
	__u64 *config = config_named(strsep(&format, ":"), attr);
	uint64_t rest = term->value;

	if (!config)
		return error_new("%s needs a newer perf_event_attr than this build has",
				 term->name);
	while (format) {
		char *end;
		unsigned long low = strtoul(strsep(&format, ","), &end, 10);
		unsigned long high = *end == '-' ? strtoul(end + 1, NULL, 10) : low;

		for (unsigned long bit = low; bit <= MIN(high, 63); bit++, rest >>= 1)
			*config = (*config & ~(1ULL << bit)) | (rest & 1) << bit;
	}
	return rest ? error_usage("the value of %s is too large for its field", term->name) : NULL;
}

static struct error *encode_field(const struct pmu *pmu, const struct event_term *term,
				  struct perf_event_attr *attr)
{
	autofree char *format = read_line(pmu->path, "format/", term->name);
	__u64 *config = config_named(term->name, attr);
	struct perf_event_attr raw = {0};

	if (format)
		return place_bits(format, term, attr);
	if (config)
		*config = term->value;
	else if (generic_event_find(term->name, &raw) && raw.type == PERF_TYPE_RAW)
		attr->config = raw.config;
	else
		return error_usage("%s has no term or event '%s': see %s/format and events",
				   pmu->name, term->name, pmu->path);
	return NULL;
}

struct error *pmu_encode(const struct pmu *pmu, const struct event_term *term,
			 struct perf_event_attr *attr)
{
	autofree char *definition = term->has_value ? NULL : read_definition(pmu, term->name);
	cleanup(event_spec_free) struct event_spec defined = {0};

	attr->type = pmu->type;
	if (!definition)
		return encode_field(pmu, term, attr);
	TRY(event_spec_add_terms(&defined, definition));
	vec_each(field, &defined.terms)
		TRY(encode_field(pmu, field, attr));
	return NULL;
}

bool pmu_event_config(const struct pmu *pmu, const char *name, uint64_t *config)
{
	autofree char *copy = xstrdup(name);
	struct perf_event_attr attr = {0};
	struct error *error = pmu_encode(pmu, &(struct event_term){.name = copy}, &attr);
	bool found = !error && pmu_has_event(pmu, name);

	error_destroy(error);
	*config = attr.config;
	return found;
}
