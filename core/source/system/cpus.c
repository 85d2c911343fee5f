#include "core/source/system/cpus.h"

#include <ctype.h>

#include "core/base/file.h"

static void add_range(struct cpus *cpus, long first, long last)
{
	for (long cpu = first; cpu <= last; cpu++)
		cpus_add(cpus, (int)cpu);
}

static long read_cpu(const char **text)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return -1;

	long cpu = strtol(*text, &end, 10);

	*text = end;
	return cpu < CPUS_MAX ? cpu : -1;
}

bool cpus_parse(const char *list, struct cpus *cpus)
{
	*cpus = (struct cpus){0};
	for (;; list++) {
		long first = read_cpu(&list), last = first;

		if (*list == '-') {
			list++;
			last = read_cpu(&list);
		}
		if (first < 0 || last < first)
			return false;
		add_range(cpus, first, last);
		if (*list != ',')
			return !*list || *list == '\n';
	}
}

bool cpus_read_online(struct cpus *cpus)
{
	autofree char *list = file_read_text("/sys/devices/system/cpu/online");
	struct cpus online;

	if (!list || !cpus_parse(list, &online))
		return false;
	*cpus = online;
	return true;
}

void cpus_online(struct cpus *cpus)
{
	if (cpus_read_online(cpus))
		return;
	*cpus = (struct cpus){0};
	add_range(cpus, 0, CLAMP(sysconf(_SC_NPROCESSORS_ONLN), 1, CPUS_MAX) - 1);
}

unsigned cpus_count(const struct cpus *cpus)
{
	unsigned count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(cpus->words); i++)
		count += (unsigned)__builtin_popcountll(cpus->words[i]);
	return count;
}

int cpus_next(const struct cpus *cpus, int previous)
{
	for (int cpu = previous + 1; cpu < CPUS_MAX; cpu++)
		if (cpus_have(cpus, cpu))
			return cpu;
	return -1;
}
