#include "core/format/report/writers.h"

void write_durations(const struct snapshot *snapshot, FILE *out)
{
	if (snapshot->durations)
		fputc('\n', out);
}
