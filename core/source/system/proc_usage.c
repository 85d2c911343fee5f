#include "core/source/system/proc_usage.h"

#include "core/base/file.h"
#include "core/source/system/procfs.h"

static uint64_t kilobytes_after(const char *text, const char *key)
{
	const char *line = strstr(text, key);

	return line ? strtoull(line + strlen(key), NULL, 10) * KIB : 0;
}

/* The kernel escapes line breaks in the name, so the name cannot forge a line. */
static bool parse_status(const char *text, struct proc_size *size)
{
	const char *state = text ? strstr(text, "\nState:\t") : NULL;

	if (state)
		*size = (struct proc_size){state[strlen("\nState:\t")],
					   kilobytes_after(text, "\nVmRSS:"),
					   kilobytes_after(text, "\nVmHWM:")};
	return state;
}

static bool read_status(uint32_t tid, struct proc_size *size)
{
	char path[32], text[4 * KIB];

	snprintf(path, sizeof(path), "/proc/%u/status", tid);
	if (file_read_start(path, text, sizeof(text)) <= 0)
		return false;

	/* A long list of groups comes before the sizes. */
	autofree char *whole = strlen(text) + 1 < sizeof(text) ? NULL : file_read_text("%s", path);

	return parse_status(whole ?: text, size);
}

bool proc_read_size(uint32_t pid, struct proc_size *size)
{
	autovec id_list tids = {0};

	if (!read_status(pid, size))
		return false;
	if (size->state == 'Z')
		proc_list_threads(pid, &tids);
	vec_each(tid, &tids)
		if (*tid != pid && read_status(*tid, size))
			break;
	return true;
}

static bool read_ticks(struct proc_machine *machine)
{
	/* user, nice, system, idle, iowait, irq, softirq, steal. The first two include guests. */
	static const enum cpu_part parts[] = {CPU_USER,	   CPU_USER,   CPU_SYSTEM, CPU_PART_COUNT,
					      CPU_IO_WAIT, CPU_SYSTEM, CPU_SYSTEM, CPU_STEAL};
	char text[256], *at = text + strlen("cpu ");

	if (file_read_start("/proc/stat", text, sizeof(text)) <= 0 || !starts_with(text, "cpu "))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		uint64_t ticks = strtoull(at, &at, 10);

		machine->all_ticks += ticks;
		if (parts[i] != CPU_PART_COUNT)
			machine->ticks[parts[i]] += ticks;
	}
	return true;
}

bool proc_read_machine(struct proc_machine *machine)
{
	char text[256];

	*machine = (struct proc_machine){0};
	if (!read_ticks(machine) || file_read_start("/proc/meminfo", text, sizeof(text)) <= 0)
		return false;
	machine->memory_total = kilobytes_after(text, "MemTotal:");
	machine->memory_used = machine->memory_total -
			       MIN(kilobytes_after(text, "MemAvailable:"), machine->memory_total);
	return machine->memory_total;
}
