/* The performance monitoring units that the kernel describes in sysfs. */
#pragma once

#include "core/source/event/generic.h"
#include "core/source/event/syntax.h"

#define PMU_ROOT "/sys/bus/event_source/devices"

struct pmu {
	char *name, *path;
	uint32_t type;
	bool is_core; /* the processor's own counters */
	char *cpus;   /* those that it covers, if CPUs differ in kind; or NULL */
};

typedef VEC(struct pmu) pmu_list;

/* In order of name. */
void pmu_list_read(const char *root, pmu_list *pmus);
void pmu_list_free(pmu_list *pmus);

const struct pmu *pmu_find(const pmu_list *pmus, const char *name);
const struct pmu *pmu_of_type(const pmu_list *pmus, uint32_t type);
size_t pmu_core_count(const pmu_list *pmus);

bool pmu_has_event(const struct pmu *pmu, const char *name);

/* Visits the PMU's events, named "pmu/event/". */
void pmu_each_event(const struct pmu *pmu, event_name_visitor *visit, void *context);

/* Sets the type, and puts a term (a field of the PMU's format, or an event) in the configs. */
must_check struct error *pmu_encode(const struct pmu *pmu, const struct event_term *term,
				    struct perf_event_attr *attr);

/* False if the PMU defines no such event. */
bool pmu_event_config(const struct pmu *pmu, const char *name, uint64_t *config);
