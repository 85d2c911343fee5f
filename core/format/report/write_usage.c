/* The lines of a report's heading on the target's size and the machine's load. */
#include "core/format/report/writers.h"
#include "core/profile/query/processes/usage_summary.h"

const char *const cpu_part_names[CPU_PART_COUNT] = {"user", "system", "I/O wait", "steal"};

static void describe_growth(const struct size_trend *trend, struct buffer *line)
{
	int64_t growth = size_growth(trend);

	buffer_printf(line, " (%c%s)", growth < 0 ? '-' : '+',
		      figure_bytes((uint64_t)llabs(growth)).text);
}

static void describe_resident(const struct size_trend *trend, struct buffer *line)
{
	buffer_add_text(line, "\nresident: ");
	if (trend->last) {
		buffer_printf(line, "%s%s", trend->has_exited ? "last " : "",
			      figure_bytes(trend->last).text);
		if (!trend->has_exited)
			describe_growth(trend, line);
		if (trend->processes > 1)
			buffer_printf(line, ", the sum of %s processes",
				      figure_count(trend->processes).text);
		buffer_add_text(line, ", ");
	}
	buffer_printf(line, "peak %s", figure_bytes(trend->peak).text);
}

void describe_usage(const struct snapshot *snapshot, struct buffer *lines)
{
	const struct usage_summary *usage = &snapshot->usage;

	if (usage->resident.peak)
		describe_resident(&usage->resident, lines);
	if (!usage->memory_total)
		return;
	buffer_add_text(lines, "\nmachine: ");
	for (enum cpu_part part = 0; usage->has_cpu && part < CPU_PART_COUNT; part++)
		buffer_printf(lines, "%.0f%% %s, ", usage->cpu[part], cpu_part_names[part]);
	buffer_printf(lines, "memory %s", figure_bytes(usage->memory.last).text);
	describe_growth(&usage->memory, lines);
	buffer_printf(lines, " of %s", figure_bytes(usage->memory_total).text);
}
