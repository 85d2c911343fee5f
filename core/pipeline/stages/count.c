/* The last stage: counts each sample under its own stack. */
#include "core/pipeline/stages/stage.h"

static struct stage *create(struct analysis *analysis)
{
	(void)analysis;
	return xnew(struct stage);
}

static bool on_sample(struct stage *stage, const struct stage_sample *sample)
{
	struct analysis *analysis = stage->analysis;
	struct labels labels;
	uint32_t stack = stage_unwind(analysis, sample, &labels);

	builder_add(analysis->builder, analysis->time, stack,
		    builder_labels(analysis->builder, &labels), sample->record->samples,
		    sample->record->weight);
	return true;
}

const struct stage_type count_stage = {.create = create, .sample = on_sample};
