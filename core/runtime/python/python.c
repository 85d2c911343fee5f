#include "core/base/remote_memory.h"
#include "core/runtime/python/python_names.h"
#include "core/runtime/python/python_stack.h"
#include "core/runtime/python/python_threads.h"
#include "symbols/lookup.h"

/* A program that names a library's variable may have its own copy, which all code then uses. */
static uint64_t variable_address(const struct address_map *map, const char *name,
				 uint64_t in_library)
{
	const struct mapping *mapping;
	struct found_symbol copy;
	uint64_t bias;

	for (size_t i = 0; (mapping = address_map_at(map, i)); i++)
		if (!dso_is_library(mapping->dso) && dso_find_export(mapping->dso, name, &copy) &&
		    mapping_load_bias(mapping, &bias))
			return copy.address + bias;
	return in_library;
}

static struct runtime_process *create(struct python_file *file, struct dso *dso, uint32_t pid,
				      const struct runtime_process *shared)
{
	struct python_process *process = xnew(struct python_process);
	const struct python_plan *plan = &shared->plan.python;

	*process = (struct python_process){*shared, file, dso_ref(dso), pid};
	process->objects =
		python_objects_create(&file->layout, pid, plan->runtime, plan->code_type);
	return &process->process;
}

static struct runtime_process *attach(struct runtime_file *runtime_file, uint32_t pid,
				      const struct address_map *map, const struct mapping *mapping,
				      bool is_live)
{
	struct python_file *file = container_of(runtime_file, struct python_file, file);
	struct runtime_process process = {runtime_file, .obstacle = SCRIPT_UNKNOWN_VERSION};
	struct python_plan *plan = &process.plan.python;
	uint64_t bias;

	if (is_live && runtime_file->is_supported && mapping_load_bias(mapping, &bias)) {
		process.obstacle = SCRIPT_NONE;
		*plan = (struct python_plan){
			variable_address(map, "_PyRuntime", file->runtime + bias),
			variable_address(map, "PyCode_Type", file->code_type + bias),
			file->pthread_tid, file->layout.at};
		process.plan.frames_id = hash_bytes(hash_combine(plan->runtime, plan->code_type),
						    &plan->at, sizeof(plan->at));
	}
	return create(file, mapping->dso, pid, &process);
}

static struct runtime_process *fork_process(const struct runtime_process *runtime_process,
					    uint32_t pid)
{
	const struct python_process *parent = (const struct python_process *)runtime_process;

	return create(parent->file, parent->dso, pid, runtime_process);
}

static void detach(struct runtime_process *runtime_process)
{
	struct python_process *process = python_process_of(runtime_process);

	python_objects_destroy(process->objects);
	dso_unref(process->c_library);
	dso_unref(process->dso);
	free(process);
}

/* The thread may have ended since its sample, and another have its pthread_t. */
static bool thread_name(struct runtime_process *runtime_process, const struct reading *reading,
			struct buffer *name)
{
	struct python_process *process = python_process_of(runtime_process);
	uint32_t tid = 0;

	if (!python_thread_name(process->objects, reading->pthread, name))
		return false;
	remote_read(reading->tid, reading->pthread + process->file->pthread_tid, &tid, sizeof(tid));
	return tid == reading->own_tid;
}

const struct runtime python_runtime = {
	.name = "Python",
	.versions = "CPython " PYTHON_VERSIONS,
	.inspect = python_inspect,
	.attach = attach,
	.fork = fork_process,
	.detach = detach,
	.add_frames = python_add_frames,
	.thread_name = thread_name,
	.is_machinery = python_is_machinery,
	.is_installed_source = python_is_installed_source,
};
