/* stacktop doctor -p: whether a process's stacks can be unwound and named. */

#include "core/base/map.h"
#include "core/base/privilege.h"
#include "core/base/remote_memory.h"
#include "core/runtime/runtime.h"
#include "core/source/event/event.h"
#include "core/source/perf_event/attr.h"
#include "core/source/system/procfs.h"
#include "symbols/lookup.h"
#include "tui/cli/doctor.h"

struct examination {
	struct dso_cache *dsos;
	struct map seen;	   /* the DSOs already examined; each holds a reference */
	struct packages *packages; /* or NULL */
	uint32_t pid;
	uint32_t tid;		 /* a thread that is alive */
	uint64_t address;	 /* in some code mapping, to try reading */
	bool has_jit, names_jit; /* the second, if a runtime whose frames are read does */
};

static const char *unwind_info(const struct dso_summary *summary)
{
	if (summary->eh_frame)
		return ".eh_frame";
	if (summary->debug_frame)
		return ".debug_frame";
	return summary->go_table ? "Go's table" : "none";
}

static const char *symbols(const struct dso_summary *summary)
{
	if (summary->dwarf)
		return "all, with DWARF for inlines and lines";
	if (summary->symtab || summary->go_table)
		return "all functions";
	return summary->dynsym ? "exported functions only (stripped)" : "none (stripped)";
}

static void suggest_symbols(struct examination *examination, const struct dso_identity *file)
{
	struct build_id_text id = build_id_text(&file->build_id);

	if (file->build_id.size)
		print_fix("install its debug package (/usr/lib/debug/.build-id/%.2s/%s.debug), or "
			  "set DEBUGINFOD_URLS",
			  id.text, id.text + 2);
	else
		print_fix("build it with -g, and do not strip it");
	suggest_debug_package(examination->tid ?: examination->pid, file, &examination->packages);
}

static void examine_file(struct examination *examination, struct dso *dso)
{
	const struct dso_identity *file = dso_identity(dso);
	struct dso_summary summary;

	if (file->missing) {
		print_finding(HEALTH_LIMITED, file->name, "%s was replaced, or may not be read",
			      file->path);
		if (has_capability(NEEDS_SYS_ADMIN))
			print_fix("restart the process");
		else
			print_fix("to open a deleted file, %s; or restart the process",
				  privilege_fix(NEEDS_SYS_ADMIN));
		return;
	}
	dso_summarize(dso, &summary);

	bool unwinds = summary.eh_frame || summary.debug_frame || summary.go_table;
	bool named = summary.symtab || summary.go_table || file->kind == DSO_VDSO;

	print_finding(unwinds && named && !summary.is_32_bit ? HEALTH_OK : HEALTH_LIMITED,
		      file->name, "unwind info: %s; symbols: %s%s%s%s", unwind_info(&summary),
		      symbols(&summary), *summary.debug_file ? ", from " : "", summary.debug_file,
		      summary.is_32_bit ? "; 32-bit, so only leaves are named" : "");
	if (!unwinds)
		print_fix("its frames are found from its instructions; if stacks are cut there, "
			  "build it with -fasynchronous-unwind-tables");
	if (!named)
		suggest_symbols(examination, file);
}

static void examine_jit(uint32_t pid)
{
	autofree char *map = xasprintf("/proc/%u/root/tmp/perf-%u.map", pid, pid);

	if (access(map, F_OK) == 0) {
		print_finding(HEALTH_OK, "JIT code", "names from /tmp/perf-%u.map", pid);
		return;
	}
	print_finding(HEALTH_LIMITED, "JIT code", "anonymous code, and no /tmp/perf-%u.map", pid);
	print_fix("node --perf-basic-prof; jcmd %u Compiler.perfmap; "
		  "DOTNET_PerfMapEnabled=1",
		  pid);
}

static bool may_read_memory(const struct examination *examination)
{
	return remote_read(examination->tid, examination->address, &(char){0}, 1) == 1 ||
	       !remote_read_is_denied(errno);
}

static void examine_runtime(struct examination *examination, struct dso *dso)
{
	autofree struct runtime_file *file = runtime_inspect(dso);
	const char *language = runtime_unread_language(dso_identity(dso)->name);

	if (language)
		print_finding(HEALTH_LIMITED, language,
			      "its frames are not read, only the interpreter's native ones");
	if (!file)
		return;

	const char *name = file->runtime->name;

	if (!file->is_supported) {
		print_finding(HEALTH_LIMITED, name, "version %s: its frames are not read",
			      file->version);
		print_fix("use a usual build of %s", file->runtime->versions);
	} else if (!may_read_memory(examination)) {
		print_finding(HEALTH_LIMITED, name,
			      "version %s: its frames need its memory, which may not be read",
			      file->version);
		print_fix("%s", memory_read_fix());
	} else {
		examination->names_jit |= file->runtime->begin_walk != NULL;
		print_finding(HEALTH_OK, name,
			      "version %s: its frames are read, with files and lines",
			      file->version);
	}
}

static void examine_mapping(void *context, const struct mapping_info *mapping)
{
	struct examination *examination = context;
	uint64_t offset;

	if (same_text(mapping->path, "[vsyscall]") || same_text(mapping->path, "[uprobes]"))
		return;
	if (!examination->address) {
		examination->address = mapping->start;
		examination->tid = mapping->tid;
	}

	struct dso *dso = dso_cache_map(examination->dsos, mapping, &offset);

	if (map_get(&examination->seen, (uintptr_t)dso)) {
		dso_unref(dso);
		return;
	}
	map_put_pointer(&examination->seen, (uintptr_t)dso, dso);
	if (dso_identity(dso)->kind == DSO_JIT) {
		examination->has_jit = true;
		return;
	}
	examine_file(examination, dso);
	examine_runtime(examination, dso);
}

static enum health check_access(uint32_t pid)
{
	struct perf_event_attr attr = attr_of_dummy();
	autoclose int fd = open_perf_event(&attr, (int)pid, -1, 0);

	if (fd >= 0) {
		print_finding(HEALTH_OK, "access", "it can be sampled");
		return HEALTH_OK;
	}

	struct error *error = event_open_error(&(struct event){.name = "it"}, &attr, pid, errno);

	print_finding(HEALTH_BROKEN, "access", "%s", error->message);
	error_destroy(error);
	return HEALTH_BROKEN;
}

static void examine_mappings(struct examination *examination)
{
	struct proc_thread thread;

	switch (proc_each_mapping(examination->pid, examine_mapping, examination)) {
	case MAPS_READ:
		if (examination->has_jit && !examination->names_jit)
			examine_jit(examination->pid);
		print_memory_finding("its memory", may_read_memory(examination),
				     "may not be read, so");
		break;
	case MAPS_HIDDEN:
		print_finding(HEALTH_LIMITED, "code",
			      "/proc/%u/maps may not be read, so its code is [unknown] and has no "
			      "callers",
			      examination->pid);
		print_fix("%s", privilege_fix(NEEDS_SYS_PTRACE));
		break;
	case MAPS_NONE:
		print_finding(HEALTH_OK, "code", "none of its own: %s",
			      proc_read_thread(examination->pid, examination->pid, &thread) &&
					      thread.state != 'Z'
				      ? "it is a kernel thread"
				      : "it has exited");
	}
}

enum health examine_process(uint32_t pid)
{
	struct proc_thread thread = {0};

	proc_read_thread(pid, pid, &thread);
	printf("\nprocess %u (%s)\n", pid, text_sanitize(thread.comm));

	enum health health = check_access(pid);
	struct examination examination = {
		.dsos = dso_cache_create(&(struct dso_cache_options){0}, NULL), .pid = pid};

	examine_mappings(&examination);
	map_each(slot, &examination.seen)
		dso_unref(slot->pointer);
	map_free(&examination.seen);
	packages_close(examination.packages);
	dso_cache_destroy(examination.dsos);
	return health;
}
