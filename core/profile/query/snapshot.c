#include "core/profile/query/snapshot.h"

#include <math.h>

double column_value(const struct column *column, uint64_t weight)
{
	return (double)weight * pow(10, column->exponent);
}

const struct function *snapshot_find(const struct snapshot *snapshot, function_id id)
{
	vec_each(function, &snapshot->functions)
		if (function->id == id)
			return function;
	return NULL;
}

bool snapshot_has_go_waits(const struct snapshot *snapshot)
{
	static const char *const names[] = {"runtime.futex",	 "runtime.mcall",  "runtime.mstart",
					    "runtime.epollwait", "runtime.usleep", NULL};

	if (snapshot->waits.column == NO_COLUMN)
		return false;
	vec_each(function, &snapshot->functions)
		if (function->total[snapshot->waits.column] &&
		    starts_with_any(function->name, names))
			return true;
	return false;
}
