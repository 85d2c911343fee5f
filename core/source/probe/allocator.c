#include "core/source/probe/allocator.h"

#include "core/source/probe/probe_points.h"
#include "symbols/dso/go_table.h"
#include "symbols/lookup.h"

/* Each member is the position of an argument, from 1; or 0. */
struct allocator_function {
	const char *name;
	uint8_t size, count, freed, out;
};

static const struct allocator_function c_functions[] = {
	{"malloc", .size = 1},
	{"calloc", .count = 1, .size = 2},
	{"realloc", .freed = 1, .size = 2},
	{"aligned_alloc", .size = 2},
	{"memalign", .size = 2},
	{"posix_memalign", .out = 1, .size = 3},
	{"valloc", .size = 1},
	{"pvalloc", .size = 1},
	{"free", .freed = 1},
	{"free_sized", .freed = 1},
	{"free_aligned_sized", .freed = 1},

	/* jemalloc's own. */
	{"mallocx", .size = 1},
	{"rallocx", .freed = 1, .size = 2},
	{"dallocx", .freed = 1},
	{"sdallocx", .freed = 1},
};

/* The standard library's operators call malloc, but another allocator's do not. */
static const struct allocator_function cxx_functions[] = {
	{"_Znwm", .size = 1},
	{"_ZnwmRKSt9nothrow_t", .size = 1},
	{"_ZnwmSt11align_val_t", .size = 1},
	{"_ZnwmSt11align_val_tRKSt9nothrow_t", .size = 1},
	{"_ZdlPv", .freed = 1},
	{"_ZdlPvm", .freed = 1},
	{"_ZdlPvRKSt9nothrow_t", .freed = 1},
	{"_ZdlPvSt11align_val_t", .freed = 1},
	{"_ZdlPvmSt11align_val_t", .freed = 1},
	{"_ZdlPvSt11align_val_tRKSt9nothrow_t", .freed = 1},
};

/* jemalloc has these in programs that embed it, such as Redis and Rust's. */
static const char *const prefixes[] = {"", "je_", "_rjem_"};

struct allocator_search {
	struct dso *dso;
	bool is_program; /* its allocator need not be exported */
	uint64_t memset_address;
	struct map seen; /* functions by address, since many have several names */
	heap_probe_list frees, results, calls;
	struct buffer left_out;
};

static bool find_function(const struct allocator_search *search, const char *prefix,
			  const char *name, struct found_symbol *symbol)
{
	autofree char *whole = xasprintf("%s%s", prefix, name);

	if (dso_find_export(search->dso, whole, symbol))
		return symbol->kind == SYMBOL_FUNCTION;
	return search->is_program && dso_find_symbol(search->dso, whole, symbol) &&
	       symbol->kind == SYMBOL_FUNCTION;
}

static uint16_t offset_of_register(unsigned reg)
{
	return reg == NO_REGISTER ? SITE_NONE : probe_register_offset(reg);
}

static void add_probe(const struct allocator_search *search, const struct probe_point *point,
		      struct heap_site site, heap_probe_list *probes)
{
	struct heap_probe probe = {.site = site};

	probe.site.is_stepped = point->is_stepped;
	probe.site.condition = point->condition;
	probe.site.frame = offset_of_register(point->frame.reg);
	probe.site.frame_offset = (int32_t)point->frame.offset;
	if (!dso_address_to_offset(search->dso, point->address, &probe.offset))
		return;

	/* Functions that end in the same tail call have the same probes there. */
	vec_each(other, probes)
		if (other->offset == probe.offset && other->site.kind == site.kind &&
		    other->site.condition == point->condition)
			return;
	vec_push(probes, probe);
}

static void add_entry(struct allocator_search *search, const struct allocator_function *function,
		      const flow_graph *graph)
{
	unsigned one = 1, used = one << function->size | one << function->count |
				 one << function->freed | one << function->out;
	unsigned registers[1 + PROBED_ARGUMENTS] = {NO_REGISTER};
	struct probe_point point = probe_point_of_entry(graph, used >> 1, registers + 1);

	add_probe(search, &point,
		  (struct heap_site){function->size ? SITE_CALL : SITE_FREE,
				     .size = offset_of_register(registers[function->size]),
				     .count = offset_of_register(registers[function->count]),
				     .freed = offset_of_register(registers[function->freed]),
				     .out = offset_of_register(registers[function->out])},
		  function->size ? &search->calls : &search->frees);
}

static void add_points(struct allocator_search *search, const probe_point_list *points)
{
	vec_each(point, points)
		add_probe(search, point,
			  (struct heap_site){point->has_result ? SITE_RESULT : SITE_CALL,
					     .size = offset_of_register(point->size),
					     .count = SITE_NONE, .freed = SITE_NONE,
					     .out = SITE_NONE,
					     .result = offset_of_register(point->result.reg),
					     .result_offset = (int32_t)point->result.offset},
			  point->has_result ? &search->results : &search->calls);
}

static void add_allocation(struct allocator_search *search,
			   const struct allocator_function *function, const flow_graph *graph,
			   uint64_t end)
{
	autovec probe_point_list points = {0};

	/* The others may call malloc themselves, which must then know that it is nested. */
	if (!same_text(function->name, "malloc") || !probe_points_with_size(graph, end, &points)) {
		points.count = 0;
		add_entry(search, function, graph);
		probe_points_of_result(graph,
				       function->out	 ? RESULT_IN_MEMORY
				       : function->count ? RESULT_CLEARED
							 : RESULT_IN_REGISTER,
				       &points);
	}
	add_points(search, &points);
}

static void add_function(struct allocator_search *search, const char *prefix, const char *name,
			 const struct allocator_function *function)
{
	autovec flow_graph graph = {0};
	struct found_symbol symbol;

	if (!find_function(search, prefix, name, &symbol) || map_get(&search->seen, symbol.address))
		return;
	map_put(&search->seen, symbol.address, true);
	if (!flow_graph_build(search->dso, symbol.address, search->memset_address, &graph) ||
	    !graph.items->traits.is_safe) {
		buffer_printf(&search->left_out, "%s%s%s", search->left_out.size ? ", " : "",
			      prefix, name);
		return;
	}
	if (function->size)
		add_allocation(search, function, &graph, symbol.address + symbol.size);
	else
		add_entry(search, function, &graph);
}

static void add_operators(struct allocator_search *search)
{
	for (size_t i = 0; i < ARRAY_SIZE(cxx_functions); i++) {
		autofree char *for_arrays = xstrdup(cxx_functions[i].name);

		for_arrays[strlen("_Zn")] = 'a';
		add_function(search, "", cxx_functions[i].name, &cxx_functions[i]);
		add_function(search, "", for_arrays, &cxx_functions[i]);
	}
}

static bool is_native(struct dso *dso)
{
	size_t size = 0;
	const uint8_t *image = dso_image(dso, &size);

	return size > EI_CLASS && image[EI_CLASS] == ELFCLASS64;
}

void allocator_plan_make(struct dso *dso, struct allocator_plan *plan)
{
	struct allocator_search search = {dso, !dso_is_library(dso)};
	struct found_symbol symbol;

	for (size_t i = 0; is_native(dso) && i < ARRAY_SIZE(prefixes); i++) {
		if (!find_function(&search, prefixes[i], "malloc", &symbol))
			continue;
		if (find_function(&search, "", "memset", &symbol))
			search.memset_address = symbol.address;
		for (size_t j = 0; j < ARRAY_SIZE(c_functions); j++)
			add_function(&search, prefixes[i], c_functions[j].name, &c_functions[j]);
	}
	if (search.results.count && (!search.is_program || dso_dynamic_names_have(dso, "libc.so") ||
				     find_function(&search, "", "mallocx", &symbol)))
		add_operators(&search);
	vec_each(result, &search.results)
		vec_push(&search.frees, *result);
	vec_each(call, &search.calls)
		vec_push(&search.frees, *call);
	*plan = (struct allocator_plan){search.frees, search.left_out.data};
	vec_free(&search.results);
	vec_free(&search.calls);
	map_free(&search.seen);
}

void allocator_plan_free(struct allocator_plan *plan)
{
	vec_free(&plan->probes);
	free(take(plan->left_out));
}

const char *runtime_with_own_heap(struct dso *dso)
{
	static const struct {
		const char *name, *export;
	} runtimes[] = {
		{"Python's objects of up to 512 bytes", "PyObject_Malloc"},
		{"Java's objects", "JNI_CreateJavaVM"},
		{"JavaScript's objects", "_ZN2v87Isolate10GetCurrentEv"},
	};
	struct found_symbol symbol;

	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (dso_find_export(dso, runtimes[i].export, &symbol))
			return runtimes[i].name;
	return dso_go_table(dso) ? "Go's objects" : NULL;
}
