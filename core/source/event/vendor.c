/* The names in the processor's own manual, such as "mem_load_retired.l3_miss". */
#include "core/source/event/generic.h"

#ifdef HAVE_LIBPFM

#include <ctype.h>
#include <perfmon/pfmlib_perf_event.h>

bool vendor_event_find(const char *name, struct perf_event_attr *attr)
{
	struct perf_event_attr found = {0};
	pfm_perf_encode_arg_t request = {.attr = &found, .size = sizeof(request)};

	if (pfm_initialize() != PFM_SUCCESS ||
	    pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) !=
		    PFM_SUCCESS)
		return false;
	attr->type = found.type;
	attr->config = found.config;
	attr->config1 = found.config1;
	attr->config2 = found.config2;
	return true;
}

/* In lower case and with a dot, as perf lists them. */
static void visit_name(const char *event, const char *mask, const char *description,
		       event_name_visitor *visit, void *context)
{
	autofree char *name = mask ? xasprintf("%s.%s", event, mask) : xstrdup(event);

	for (char *letter = name; *letter; letter++)
		*letter = tolower((unsigned char)*letter);
	visit(context, name, description);
}

static void visit_event(int index, event_name_visitor *visit, void *context)
{
	pfm_event_info_t event = {.size = sizeof(event)};
	bool has_masks = false;

	if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = {.size = sizeof(mask)};

		if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		has_masks = true;
		visit_name(event.name, mask.name, mask.desc, visit, context);
	}
	if (!has_masks)
		visit_name(event.name, NULL, event.desc, visit, context);
}

struct error *vendor_event_each(event_name_visitor *visit, void *context)
{
	int status = pfm_initialize();

	if (status != PFM_SUCCESS)
		return error_new("libpfm4 does not start: %s", pfm_strerror(status));
	for (pfm_pmu_t pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
		pfm_pmu_info_t info = {.size = sizeof(info)};

		if (pfm_get_pmu_info(pmu, &info) != PFM_SUCCESS || !info.is_present ||
		    info.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = info.first_event; index >= 0; index = pfm_get_event_next(index))
			visit_event(index, visit, context);
	}
	return NULL;
}

#else

bool vendor_event_find(const char *name __attribute__((unused)),
		       struct perf_event_attr *attr __attribute__((unused)))
{
	return false;
}

struct error *vendor_event_each(event_name_visitor *visit __attribute__((unused)),
				void *context __attribute__((unused)))
{
	return error_new("vendor names need libpfm4: install libpfm4-dev and build again");
}

#endif
