/* Recognises the HotSpot JVM, and reads what stays the same while it runs. */
#include "core/base/clock.h"
#include "core/runtime/hotspot/hotspot_methods.h"
#include "core/runtime/hotspot/hotspot_names.h"
#include "core/runtime/hotspot/hotspot_step.h"
#include "symbols/lookup.h"

/* The version follows this, in the text that `java -Xinternalversion` prints. */
#define BANNER "64-Bit Server VM ("

#define COUNTERS_SIZE_MAX (2 * MIB)
#define COUNTER_SEARCH_INTERVAL (200 * MILLISECOND) /* they appear while the JVM starts */
#define EXACT_SCOPES_FLAG "DebugNonSafepoints"
#define FLAGS_MAX 4096

/* A collection of the old generation may also free compiled code whose class stays. */
static const char *const unload_counters[UNLOAD_COUNTERS] = {"java.cls.unloadedClasses",
							     "sun.gc.collector.1.invocations",
							     "sun.gc.collector.2.invocations"};

static const struct script_function unknown_function = {.name = "[unknown Java code]"};
static const struct script_scope unknown_scope = {&unknown_function};

static unsigned read_version(const struct dso *dso, struct runtime_file *file)
{
	size_t size, length = 0;
	const uint8_t *image = dso_image(dso, &size), *at = image;

	/* The format that makes that text has the same start. */
	while (!length && (at = memmem(at, size - (size_t)(at - image), BANNER, strlen(BANNER)))) {
		at += strlen(BANNER);
		while (at + length < image + size && length < sizeof(file->version) - 1 &&
		       at[length] && strchr(DIGITS ".", at[length]))
			length++;
	}
	if (length)
		memcpy(file->version, at, length);
	return (unsigned)strtoul(file->version, NULL, 10);
}

static struct runtime_file *inspect(struct dso *dso)
{
	struct hotspot_file found = {{&hotspot_runtime}};
	struct found_symbol symbol;

	if (!starts_with(dso_identity(dso)->name, HOTSPOT_LIBRARY))
		return NULL;
	for (size_t i = 0; i < TABLE_COUNT; i++) {
		if (!dso_find_export(dso, hotspot_table_symbols[i], &symbol))
			return NULL;
		found.tables[i] = symbol.address;
	}
	found.version = hotspot_version_find(read_version(dso, &found.file));
	found.file.is_supported = found.version && same_text(ARCH_NAME, "x86_64");
	return xmemdup(&found, sizeof(found));
}

static void read_heaps(struct hotspot_process *process)
{
	struct target_memory *memory = &process->stepped.memory;
	const struct hotspot_layout *at = &process->at;
	uint64_t array = target_word(memory, at->heaps);
	uint64_t items = target_word(memory, array + at->array_items);
	size_t count = target_number(memory, array + at->array_length, 4);

	process->heap_count = MIN(count, CODE_HEAPS_MAX);
	for (size_t i = 0; i < process->heap_count; i++) {
		uint64_t heap = target_word(memory, items + 8 * i);

		process->heaps[i] = (struct code_heap){
			target_word(memory, heap + at->heap_memory + at->space_start),
			target_word(memory, heap + at->heap_memory + at->space_end),
			target_word(memory, heap + at->heap_segment_map + at->space_start),
			target_number(memory, heap + at->heap_segment_shift, 4) % 64};
	}
}

/* The counters that jstat shows: each has its name, and then its aligned value. */
static void find_unload_counters(struct hotspot_process *process)
{
	struct target_memory *memory = &process->stepped.memory;
	uint64_t start = target_word(memory, process->at.counters);
	size_t size = target_word(memory, process->at.counters_end) - start;

	process->next_counter_search = clock_now() + COUNTER_SEARCH_INTERVAL;
	if (!start && !memory->is_gone && process->stepped.notices) {
		notice_info(process->stepped.notices, "java-no-counters", memory->pid);
		process->next_counter_search = UINT64_MAX;
	}
	if (!size || size > COUNTERS_SIZE_MAX)
		return;

	autofree char *bytes = xmalloc(size);

	target_read(memory, start, bytes, size);
	for (size_t i = 0; i < UNLOAD_COUNTERS; i++) {
		size_t length = strlen(unload_counters[i]) + 1;
		const char *name = memmem(bytes, size, unload_counters[i], length);

		if (name)
			process->unload_counters[i] =
				start + ALIGN_UP((size_t)(name - bytes) + length, 8);
	}
	hotspot_read_unloads(process, clock_now());
}

static bool read_flag(struct hotspot_process *process, const char *wanted)
{
	struct target_memory *memory = &process->stepped.memory;
	const struct hotspot_layout *at = &process->at;
	uint64_t flag = target_word(memory, at->flags), count = target_word(memory, at->flag_count);
	char name[64];

	for (count = MIN(count, FLAGS_MAX); count--; flag += at->flag_size) {
		target_string(memory, target_word(memory, flag + at->flag_name), name,
			      sizeof(name));
		if (same_text(name, wanted))
			return target_number(memory, target_word(memory, flag + at->flag_value), 1);
	}
	return false;
}

/* Returns what it lacks, or NULL. */
static const char *read_process(struct hotspot_process *process)
{
	struct target_memory *memory = &process->stepped.memory;
	const char *missing =
		hotspot_layout_read(memory, process->tables, process->version, &process->at);

	if (missing)
		return missing;

	/* A JVM that is starting makes all its code heaps before its first stubs. */
	if (process->at.pc_desc_size && target_word(memory, process->at.call_stub_return))
		read_heaps(process);
	process->has_exact_scopes = process->heap_count && read_flag(process, EXACT_SCOPES_FLAG);
	return NULL;
}

static void read_process_for_sample(struct hotspot_process *process)
{
	struct stepped_process *stepped = &process->stepped;
	const char *missing = read_process(process);

	if (missing && !stepped->memory.is_denied && !stepped->memory.is_gone) {
		stepped->process.obstacle = SCRIPT_UNKNOWN_VERSION;
		notice_warning(stepped->notices, "java-layout-unknown", stepped->memory.pid,
			       missing);
	}
}

static enum stack_status step(struct frame_stepper *stepper, struct trace *trace,
			      struct trace_frame *frame)
{
	struct stepped_process *stepped = container_of(stepper, struct stepped_process, stepper);
	struct hotspot_process *process = hotspot_process_of(stepped);

	if (!is_generated_code(frame->dso) || stepped->process.obstacle)
		return NOT_STEPPED;
	target_begin_sample(&stepped->memory, trace->time);
	if (unlikely(!process->heap_count))
		read_process_for_sample(process);
	if (unlikely(!process->heap_count)) {
		frame->scope = stepped->unknown;
		return NOT_STEPPED;
	}
	if (unlikely(!process->unload_counters[1] && trace->time > process->next_counter_search))
		find_unload_counters(process);
	return hotspot_step(process, trace, frame);
}

static void clear_caches(struct stepped_process *stepped)
{
	struct hotspot_process *process = hotspot_process_of(stepped);

	map_free(&process->methods);
	map_free(&process->blobs);
	map_free(&process->sites);
	map_free(&process->recorded_scopes);
	process->interpreter = NULL;
}

static struct hotspot_process *create(const struct runtime_file *file, uint32_t pid)
{
	struct hotspot_process *process = xnew(struct hotspot_process);

	process->stepped =
		(struct stepped_process){{file}, {step}, {pid}, &unknown_scope, clear_caches};
	process->version = ((const struct hotspot_file *)file)->version;
	return process;
}

static struct runtime_process *attach(struct runtime_file *file, uint32_t pid,
				      const struct address_map *map, const struct mapping *mapping,
				      bool is_live)
{
	struct hotspot_process *process = create(file, pid);
	uint64_t bias = 0;

	(void)map;
	if (!file->is_supported || !mapping_load_bias(mapping, &bias))
		process->stepped.process.obstacle = SCRIPT_UNKNOWN_VERSION;
	for (size_t i = 0; i < TABLE_COUNT; i++)
		process->tables[i] = ((struct hotspot_file *)file)->tables[i] + bias;

	/* To trust the first samples, the count of unloads must be known from before them. */
	if (is_live && !process->stepped.process.obstacle && !read_process(process) &&
	    process->heap_count)
		find_unload_counters(process);
	return &process->stepped.process;
}

static struct runtime_process *fork_process(const struct runtime_process *parent, uint32_t pid)
{
	struct hotspot_process *process = create(parent->file, pid);

	process->stepped.process.obstacle = parent->obstacle;
	memcpy(process->tables, ((const struct hotspot_process *)parent)->tables,
	       sizeof(process->tables));
	return &process->stepped.process;
}

const struct runtime hotspot_runtime = {
	.name = "Java",
	.versions = "HotSpot " HOTSPOT_VERSIONS " on x86-64",
	.inspect = inspect,
	.attach = attach,
	.fork = fork_process,
	.detach = stepped_detach,
	.begin_walk = stepped_begin_walk,
	.add_frames = stepped_add_frames,
	.is_machinery = hotspot_is_machinery,
	.is_installed_source = hotspot_is_installed_source,
	.is_package_source = hotspot_is_package_source,
};
