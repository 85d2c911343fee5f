#include "core/source/live/command.h"

#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "core/base/arena.h"
#include "core/base/clock.h"
#include "core/base/privilege.h"
#include "core/base/user.h"
#include "core/source/system/proc_usage.h"
#include "core/source/system/process_tree.h"

#define CTRL_C_TIMEOUT (500 * MILLISECOND)
#define SIGTERM_TIMEOUT (2 * SECOND)
#define SIGKILL_TIMEOUT SECOND
#define NOT_EXECUTED 127

/* While processes end, the time between looks at them doubles from the first to the longest. */
#define FIRST_PAUSE MILLISECOND
#define LONGEST_PAUSE (64 * MILLISECOND)

/* Ctrl-C reaches the command too, which may be reaped this long before our handler has run. */
#define INTERRUPT_DELAY (250 * MILLISECOND)

struct exec_failure {
	int code;
	int in_user_change;
};

static struct error *cannot_run(const char *name, int code)
{
	uid_t uid;
	gid_t gid;

	if (code == ENOENT && !strchr(name, '/'))
		return error_new("cannot run %s: command not found in PATH%s", name,
				 sudo_caller(&uid, &gid)
					 ? ", which sudo resets: give the command's full path"
					 : "");
	return error_errno(code, "cannot run %s", name);
}

static int check_file(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0 || access(path, X_OK) < 0)
		return errno;
	return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

/* Detects the usual failures of execvp early, so that they are reported before the screen opens. */
static int check_program(const char *name)
{
	const char *path = getenv("PATH");
	int code = ENOENT;

	if (strchr(name, '/'))
		return check_file(name);
	if (!path)
		return 0;

	autofree char *folders = xstrdup(path);

	for (char *rest = folders, *folder; code && (folder = strsep(&rest, ":"));) {
		autofree char *file = xasprintf("%s/%s", *folder ? folder : ".", name);
		int found = check_file(file);

		if (!found || (found == EACCES && access(file, F_OK) == 0))
			code = found;
	}
	return code;
}

/* The signals that our parent ignored, as nohup does SIGHUP. We ignore SIGPIPE and SIGXFSZ. */
static sigset_t inherited_ignores(void)
{
	struct sigaction action;
	sigset_t ignored;

	sigemptyset(&ignored);
	for (int number = 1; number < NSIG; number++)
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&ignored, number);
	sigdelset(&ignored, SIGPIPE);
	sigdelset(&ignored, SIGXFSZ);
	return ignored;
}

static void reset_signals(const sigset_t *ignored)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, sigismember(ignored, number) == 1 ? SIG_IGN : SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static void redirect_standard_streams(const int fds[3])
{
	int copies[3];

	/* Duplicate first, since one source descriptor may be another's destination. */
	for (int i = 0; i < 3; i++)
		copies[i] = fds[i] == i ? i : fcntl(fds[i], F_DUPFD_CLOEXEC, 3);
	for (int i = 0; i < 3; i++)
		dup2(copies[i], i);
}

/* The user of --as. It is looked up before the fork, since the lookup is not async-signal-safe. */
struct credentials {
	bool is_other; /* not our own user; the rest is used only then */
	struct user user;
	group_list groups;
	VEC(char *) environment;
	struct arena strings;
};

static void credentials_free(struct credentials *credentials)
{
	user_free(&credentials->user);
	vec_free(&credentials->groups);
	vec_free(&credentials->environment);
	arena_free(&credentials->strings);
}

static void set_variable(struct credentials *credentials, const char *name, const char *value)
{
	autofree char *variable = value ? xasprintf("%s=%s", name, value) : NULL;

	if (variable)
		vec_push(&credentials->environment, arena_strdup(&credentials->strings, variable));
}

static struct error *find_credentials(const char *name, struct credentials *credentials)
{
	TRY(user_find(name, &credentials->user));
	credentials->is_other = credentials->user.uid != geteuid();
	if (credentials->is_other && geteuid() != 0)
		return error_privilege(NEEDS_SETUID, "only root can run a command as %s", name);
	user_groups(&credentials->user, &credentials->groups);
	for (char **variable = environ; *variable; variable++)
		if (!starts_with(*variable, "HOME=") && !starts_with(*variable, "USER=") &&
		    !starts_with(*variable, "LOGNAME="))
			vec_push(&credentials->environment, *variable);
	set_variable(credentials, "HOME", credentials->user.home ?: "/");
	set_variable(credentials, "USER", credentials->user.name);
	set_variable(credentials, "LOGNAME", credentials->user.name);
	vec_push(&credentials->environment, NULL);
	return NULL;
}

static bool change_user(const struct credentials *credentials)
{
	return setgroups(credentials->groups.count, credentials->groups.items) == 0 &&
	       setgid(credentials->user.gid) == 0 && setuid(credentials->user.uid) == 0;
}

/* Change the user last, so that we keep the right to open events on the process. */
static _Noreturn void run_child(const struct target *target, const struct credentials *credentials,
				bool fixed_addresses, int control_fd)
{
	struct exec_failure failure = {0};
	char go;

	redirect_standard_streams(target->command_fds);
	if (fixed_addresses)
		personality((unsigned long)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
	if (RETRY(read(control_fd, &go, 1)) != 1)
		_exit(NOT_EXECUTED);
	failure.in_user_change = credentials->is_other && !change_user(credentials);
	if (!failure.in_user_change)
		execvpe(target->command[0], target->command,
			credentials->is_other ? credentials->environment.items : environ);
	failure.code = errno;
	send(control_fd, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(NOT_EXECUTED);
}

static bool has_children(void)
{
	siginfo_t child;

	return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/*
 * A process group of its own would cost the command the terminal, and a process can leave a group.
 * Instead its orphans become our children. But nothing says where an orphan came from, so we adopt
 * none if others could arrive: as pid 1, or with a child from before our exec.
 */
static bool adopt_orphans(void)
{
	return getpid() != 1 && !has_children() && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

static uint64_t own_peak(void)
{
	struct proc_size size = {0};

	/* Not getrusage, which also has the peak of what our own parent forked. */
	proc_read_size((uint32_t)getpid(), &size);
	return size.peak;
}

struct error *command_fork(const struct target *target, bool fixed_addresses,
			   struct child_command *command)
{
	char *const *arguments = target->command;
	int code = check_program(arguments[0]), control_fd[2];
	sigset_t ignored = inherited_ignores(), all, before;
	cleanup(credentials_free) struct credentials credentials = {0};

	if (code)
		return cannot_run(arguments[0], code);
	if (target->command_user)
		TRY(error_context(find_credentials(target->command_user, &credentials), "--as"));
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control_fd) < 0)
		return error_errno(errno, "cannot start %s (see ulimit -n)", arguments[0]);

	/* With SIGCHLD ignored here, the kernel would discard the command's exit status. */
	if (sigismember(&ignored, SIGCHLD))
		signal(SIGCHLD, SIG_DFL);

	bool adopts_orphans = adopt_orphans();

	/* None of our handlers may run in the child. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pid_t pid = fork();

	if (pid == 0) {
		close(control_fd[0]);
		reset_signals(&ignored);
		run_child(target, &credentials, fixed_addresses, control_fd[1]);
	}
	code = errno;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	close(control_fd[1]);
	if (pid < 0) {
		close(control_fd[0]);
		return error_errno(code, "cannot start %s (see ulimit -u)", arguments[0]);
	}
	*command = (struct child_command){.name = arguments[0],
					  .pid = pid,
					  .control_fd = control_fd[0],
					  .own_peak = own_peak(),
					  .adopts_orphans = adopts_orphans};
	return NULL;
}

struct error *command_release(struct child_command *command)
{
	autoclose int control_fd = take_descriptor(&command->control_fd);
	struct exec_failure failure;

	send(control_fd, "", 1, MSG_NOSIGNAL);
	if (RETRY(recv(control_fd, &failure, sizeof(failure), MSG_WAITALL)) != sizeof(failure))
		return NULL;
	if (failure.in_user_change)
		return error_errno(
			failure.code,
			"--as: cannot change the user, which takes CAP_SETUID and CAP_SETGID");
	return cannot_run(command->name, failure.code);
}

/* Reaps the command, and the orphans that have exited. */
static void reap(struct child_command *command)
{
	pid_t wanted = command->adopts_orphans ? -1 : command->pid, pid;
	struct rusage usage;

	for (int status = 0; (pid = wait4(wanted, &status, WNOHANG, &usage)) > 0;) {
		if (pid != command->pid || command->ended)
			continue;
		command->ended = true;
		command->ended_at = clock_now();
		if ((uint64_t)usage.ru_maxrss * KIB > command->own_peak + MIB)
			command->peak = (uint64_t)usage.ru_maxrss * KIB;
		command->status =
			WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	}
}

bool command_has_ended(struct child_command *command)
{
	if (command->pid && !command->ended)
		reap(command);
	return command->ended;
}

/* The command's processes, while they are being ended. */
struct ending {
	struct child_command *command;
	process_tree tree;
	process_tree terminated; /* those that have had SIGTERM */
};

/* Returns false if no process got the signal. 0 only checks that. */
static bool signal_all(const struct ending *ending, int number)
{
	/* Until it is reaped the command keeps its pid, even if /proc hides it from us. */
	pid_t root = ending->command->ended ? 0 : ending->command->pid;
	bool sent = root && kill(root, number) == 0;

	vec_each(member, &ending->tree)
		if (member->pid != (uint32_t)root && !member->has_exited)
			sent |= process_tree_signal(member, number);
	return sent;
}

/*
 * A process that was forked just as its parent got SIGTERM is an orphan by now. One whose parent
 * lives is left alone: it may be part of that parent's clean-up.
 */
static void terminate_new_orphans(struct ending *ending)
{
	vec_each(member, &ending->tree) {
		if (member->parent_pid == (uint32_t)getpid() &&
		    !process_tree_has(&ending->terminated, member)) {
			process_tree_signal(member, SIGTERM);
			vec_push(&ending->terminated, *member);
		}
	}
}

static size_t count_running(const process_tree *tree)
{
	size_t count = 0;

	vec_each(member, tree)
		count += !member->has_exited;
	return count;
}

/* A process that forks and exits during a scan of /proc is missed, but waitid knows of it. */
static bool may_have_missed_orphans(const struct ending *ending)
{
	return ending->command->adopts_orphans && !count_running(&ending->tree) && has_children();
}

/* Sends the signal again and again, until no process is left or the deadline has passed. */
static void wait_for_exits(struct ending *ending, int number, uint64_t deadline)
{
	for (uint64_t pause = FIRST_PAUSE; clock_now() < deadline;
	     pause = MIN(2 * pause, LONGEST_PAUSE)) {
		if (!signal_all(ending, number) && !may_have_missed_orphans(ending))
			return;
		clock_sleep(pause);
		reap(ending->command);
		process_tree_update(&ending->tree, ending->command->adopts_orphans);
		if (ending->terminated.count)
			terminate_new_orphans(ending);
	}
}

/* Returns how many processes are left: those that we may not signal, or that cannot exit yet. */
static size_t end_processes(struct child_command *command, uint64_t not_before)
{
	struct ending ending = {command};
	struct tree_process root;

	command->was_terminated = true;
	if (!command->ended && process_tree_read((uint32_t)command->pid, &root))
		vec_push(&ending.tree, root);
	process_tree_update(&ending.tree, command->adopts_orphans);
	wait_for_exits(&ending, 0, not_before);
	signal_all(&ending, SIGTERM);
	signal_all(&ending, SIGCONT);
	vec_each(member, &ending.tree)
		vec_push(&ending.terminated, *member);
	wait_for_exits(&ending, 0, clock_now() + SIGTERM_TIMEOUT);
	wait_for_exits(&ending, SIGKILL, clock_now() + SIGKILL_TIMEOUT);
	process_tree_update(&ending.tree, command->adopts_orphans);
	reap(command);

	size_t left = count_running(&ending.tree);

	vec_free(&ending.tree);
	vec_free(&ending.terminated);
	return left ?: !command->ended;
}

static size_t end_unless_exited(struct child_command *command)
{
	if (!command->pid || command->was_terminated)
		return 0;
	close_descriptor(&command->control_fd);
	if (!command_has_ended(command))
		return end_processes(command, 0);

	/* What it left in the background may exit while the screen is open: leave no zombies. */
	if (command->adopts_orphans) {
		signal(SIGCHLD, SIG_IGN);
		reap(command);
	}
	return 0;
}

size_t command_end(struct child_command *command, struct interrupt interrupt)
{
	if (!interrupt.time || !command->pid || command->was_terminated ||
	    (command->ended && command->ended_at + INTERRUPT_DELAY < interrupt.time))
		return end_unless_exited(command);
	return end_processes(command, interrupt.is_ctrl_c ? interrupt.time + CTRL_C_TIMEOUT : 0);
}
