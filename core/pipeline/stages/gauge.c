#include "core/pipeline/stages/gauge.h"

#include "core/model/sampling.h"
#include "core/source/live/live.h"

struct ledger gauge_start(struct analysis *analysis, const char *name)
{
	if (analysis->sampling->around)
		notice_info(analysis->notices, "gauge-around", name);
	return (struct ledger){analysis->builder, &analysis->tasks};
}

bool gauge_wants(const struct analysis *analysis, const struct stage_sample *sample)
{
	return !analysis->sampling->around || sample->task->is_in_call;
}

struct charge gauge_describe(struct analysis *analysis, const struct stage_sample *sample)
{
	struct charge charge = {
		analysis->time,
		.labels = stage_labels(analysis, sample, label_list_in(&analysis->added_labels)),
	};

	charge.stack = make_stack(&analysis->maker, sample->task, sample->record, &charge.labels);
	return charge;
}

bool gauge_end(struct analysis *analysis, struct ledger *ledger, const char *name)
{
	struct live_status status;

	live_get_status(analysis->live, &status);
	if (!ledger_close(ledger, status.targets_exited || status.command_ended ||
					  status.command_interrupted))
		return false;
	notice_info(analysis->notices, "held-at-exit", name);
	return true;
}
