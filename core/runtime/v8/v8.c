/* Recognises Node, and V8 in it. */
#include "core/runtime/v8/v8_names.h"
#include "core/runtime/v8/v8_step.h"

static const struct script_function unknown_function = {.name = UNKNOWN_JAVASCRIPT_NAME};
static const struct script_scope unknown_scope = {&unknown_function};

static struct runtime_file *inspect(struct dso *dso)
{
	if ((dso_is_library(dso) && !v8_is_node_file(dso_identity(dso)->name)) ||
	    !v8_layout_exists(dso))
		return NULL;

	struct v8_file *found = xnew(struct v8_file);

	found->file.runtime = &v8_runtime;
	found->file.is_supported = v8_layout_read(dso, &found->layout, found->file.version,
						  sizeof(found->file.version)) &&
				   same_text(ARCH_NAME, "x86_64");
	return &found->file;
}

static enum stack_status step(struct frame_stepper *stepper, struct trace *trace,
			      struct trace_frame *frame)
{
	struct stepped_process *stepped = container_of(stepper, struct stepped_process, stepper);

	target_begin_sample(&stepped->memory, trace->time);
	return v8_step(v8_process_of(stepped), trace, frame);
}

static void clear_caches(struct stepped_process *stepped)
{
	struct v8_process *process = v8_process_of(stepped);

	process->scanned = 0;
	map_free(&process->types);
	map_free(&process->scripts);
	map_free(&process->functions);
	map_free(&process->bytecodes);
	map_free(&process->codes);
	map_free(&process->code_chunks);
	map_free(&process->sites);
}

static struct runtime_process *create(const struct runtime_file *file, uint32_t pid,
				      struct dso *dso)
{
	struct v8_process *process = xnew(struct v8_process);

	process->stepped =
		(struct stepped_process){{file}, {step}, {pid}, &unknown_scope, clear_caches};
	process->stepped.process.obstacle =
		file->is_supported ? SCRIPT_NONE : SCRIPT_UNKNOWN_VERSION;
	process->layout = ((const struct v8_file *)file)->layout;
	process->stepped.process.plan.v8.function_shared = process->layout.at.function_shared;
	process->stepped.process.plan.frames_id = process->layout.at.function_shared;
	process->dso = dso_ref(dso);
	return &process->stepped.process;
}

static struct runtime_process *attach(struct runtime_file *file, uint32_t pid,
				      const struct address_map *map, const struct mapping *mapping,
				      bool is_live)
{
	(void)map;
	(void)is_live;
	return create(file, pid, mapping->dso);
}

static struct runtime_process *fork_process(const struct runtime_process *parent, uint32_t pid)
{
	return create(parent->file, pid, ((const struct v8_process *)parent)->dso);
}

static void detach(struct runtime_process *process)
{
	dso_unref(v8_process_of(stepped_process_of(process))->dso);
	stepped_detach(process);
}

const struct runtime v8_runtime = {
	.name = "Node",
	.versions = "Node " NODE_VERSIONS " on x86-64",
	.inspect = inspect,
	.attach = attach,
	.fork = fork_process,
	.detach = detach,
	.begin_walk = stepped_begin_walk,
	.add_frames = stepped_add_frames,
	.is_machinery = v8_is_machinery,
	.is_installed_source = v8_is_installed_source,
};
