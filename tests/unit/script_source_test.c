/* Annotates a script's function as a live run would: its sample has a pid and a native caller. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "core/base/file.h"
#include "core/profile/annotate/annotation.h"
#include "core/profile/query/snapshot.h"
#include "tests/unit/own_code.h"
#include "tests/unit/unit.h"

#define NOBODY 65534
#define TEXT "total += 1"

enum setting {
	AS_WE_ARE,
	IN_OWN_ROOT,
	AS_NOBODY,
};

/* A process that waits in a folder with "app.py". */
struct script_process {
	char folder[32];
	char *path;
	pid_t pid;
};

static struct script_process start(enum setting setting, mode_t mode)
{
	struct script_process process = {"/tmp/stacktop-test-XXXXXX"};
	int ready[2];
	char byte;

	if (setting != AS_WE_ARE && geteuid() != 0)
		skip();
	require(mkdtemp(process.folder) && chmod(process.folder, 0755) == 0 && pipe(ready) == 0);
	process.path = xasprintf("%s/app.py", process.folder);

	autoclose int fd = creat(process.path, mode);

	require(fd >= 0 && fchmod(fd, mode) == 0 && file_write_all(fd, TEXT, strlen(TEXT)));
	process.pid = fork();
	require(process.pid >= 0);
	if (process.pid == 0) {
		if (chdir(process.folder) == 0 && (setting != IN_OWN_ROOT || chroot(".") == 0) &&
		    (setting != AS_NOBODY || (setgid(NOBODY) == 0 && setuid(NOBODY) == 0)) &&
		    write(ready[1], "", 1) == 1)
			sleep(60);
		_exit(1);
	}
	close(ready[1]);
	require(read(ready[0], &byte, 1) == 1);
	close(ready[0]);
	return process;
}

static void stop(struct script_process *process)
{
	kill(process->pid, SIGKILL);
	waitpid(process->pid, NULL, 0);
	unlink(process->path);
	rmdir(process->folder);
	free(process->path);
}

static void absorb(void *profile, struct batch *batch)
{
	profile_absorb(profile, batch);
}

static void add_sample(struct profile *profile, struct dso *runtime, pid_t pid, const char *path,
		       uint64_t age)
{
	struct profile_builder *builder = builder_create(absorb, profile);
	struct site_info site = {.name = "run", .file = path, .line = 1};
	struct location_info location = {
		CODE_SCRIPT, {"app.py", path}, .sites = &site, .site_count = 1};
	uint32_t stack = builder_push_code(builder, EMPTY_STACK, runtime, 0);

	builder_event(builder, &(struct event_info){"cpu"});
	builder_facts(builder)->started = clock_read(CLOCK_REALTIME) - age;
	builder_facts(builder)->duration = SLICE_LENGTH;
	stack = builder_push_location(builder, stack, builder_location(builder, &location));
	builder_add(builder, 0, stack,
		    builder_labels(builder, &(struct labels){.pid = (uint32_t)pid}), 1, 1);
	builder_flush(builder);
	builder_destroy(builder);
}

/* Returns "TEXT|WARNING" for a sample that was taken `age` ago. The caller frees it. */
static char *annotate(pid_t pid, const char *path, uint64_t age)
{
	struct dso_cache *cache = dso_cache_create(&(struct dso_cache_options){0}, NULL);
	struct address_map *map = map_own_code(cache);
	struct symbolizer *symbolizer = symbolizer_create(&(struct symbolizer_options){0}, NULL);
	struct profile *profile = profile_create(&(struct profile_options){0, symbolizer}, NULL);
	struct annotator *annotator = annotator_create(NULL);
	struct query query = {.folding.frames = FRAMES_SCRIPT, .by = BY_NOTHING};

	add_sample(profile, address_map_at(map, 0)->dso, pid, path, age);

	struct snapshot *snapshot = profile_snapshot(profile, &query);
	struct annotation *annotation =
		annotator_run(annotator, profile, &query, node_function(snapshot, 1)->id);

	require(annotation->lines.count == 1);

	char *result = xasprintf("%s|%s", annotation->lines.items[0].text ?: "",
				 annotation->warning ?: "");

	annotation_destroy(annotation);
	snapshot_destroy(snapshot);
	annotator_destroy(annotator);
	profile_destroy(profile);
	symbolizer_destroy(symbolizer);
	address_map_destroy(map);
	dso_cache_destroy(cache);
	return result;
}

TEST(a_relative_path_is_in_the_working_folder_of_the_process)
{
	cleanup(stop) struct script_process process = start(AS_WE_ARE, 0600);
	autofree char *result = annotate(process.pid, "app.py", 0);

	assert_string_equal(result, TEXT "|");
}

TEST(a_path_is_in_the_root_of_the_process)
{
	cleanup(stop) struct script_process process = start(IN_OWN_ROOT, 0644);
	autofree char *result = annotate(process.pid, "/app.py", 0);

	assert_string_equal(result, TEXT "|");
}

TEST(root_reads_only_what_the_process_may)
{
	cleanup(stop) struct script_process process = start(AS_NOBODY, 0600);
	autofree char *result = annotate(process.pid, process.path, 0);

	assert_true(starts_with(result, "|no source") && ends_with(result, "Permission denied"));
}

TEST(a_later_process_with_the_same_pid_is_not_asked)
{
	cleanup(stop) struct script_process process = start(AS_WE_ARE, 0644);
	autofree char *relative = annotate(process.pid, "app.py", 60 * SECOND);
	autofree char *absolute = annotate(process.pid, process.path, 60 * SECOND);

	assert_true(starts_with(relative, "|no source"));
	assert_true(starts_with(absolute, TEXT "|app.py changed after the profile started"));
}

TEST(a_file_that_changed_while_the_process_ran_gets_a_warning)
{
	cleanup(stop) struct script_process process = start(AS_WE_ARE, 0644);
	struct timespec later[2] = {{time(NULL)}, {time(NULL) + 60}};

	require(utimensat(AT_FDCWD, process.path, later, 0) == 0);

	autofree char *result = annotate(process.pid, process.path, 0);

	assert_true(starts_with(result, TEXT "|app.py changed after the process started"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_relative_path_is_in_the_working_folder_of_the_process),
		cmocka_unit_test(a_path_is_in_the_root_of_the_process),
		cmocka_unit_test(root_reads_only_what_the_process_may),
		cmocka_unit_test(a_later_process_with_the_same_pid_is_not_asked),
		cmocka_unit_test(a_file_that_changed_while_the_process_ran_gets_a_warning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
