#include "core/source/live/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "core/base/clock.h"

#define TIME_TO_END (2 * SECOND)
#define NOT_EXECUTED 127

static struct error *cannot_run(const char *name, int code)
{
	if (code == ENOENT && !strchr(name, '/'))
		return error_new("cannot run %s: command not found in PATH", name);
	return error_errno(code, "cannot run %s", name);
}

static int check_file(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0 || access(path, X_OK) < 0)
		return errno;
	return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

/* Foresees the usual failures of execvp, so that they come before a screen is opened. */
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

/* What our parent had ignored, as nohup does SIGHUP. The two left out we ignore ourselves. */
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

static void take_streams(const int fds[3])
{
	int copies[3];

	/* By way of copies, since one stream may come from the place of another. */
	for (int i = 0; i < 3; i++)
		copies[i] = fds[i] == i ? i : fcntl(fds[i], F_DUPFD_CLOEXEC, 3);
	for (int i = 0; i < 3; i++)
		dup2(copies[i], i);
}

static _Noreturn void run_child(char *const *arguments, const int fds[3], bool fixed_addresses,
				int gate)
{
	char go;

	take_streams(fds);
	if (fixed_addresses)
		personality((unsigned long)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
	if (RETRY(read(gate, &go, 1)) == 1) {
		execvp(arguments[0], arguments);
		send(gate, &(int){errno}, sizeof(int), MSG_NOSIGNAL);
	}
	_exit(NOT_EXECUTED);
}

struct error *command_fork(char *const *arguments, const int fds[3], bool fixed_addresses,
			   struct command *command)
{
	int code = check_program(arguments[0]), gate[2];
	sigset_t ignored = inherited_ignores(), all, before;

	if (code)
		return cannot_run(arguments[0], code);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
		return error_errno(errno, "cannot start %s (see ulimit -n)", arguments[0]);

	/* With SIGCHLD ignored here, the kernel would throw the command's status away. */
	if (sigismember(&ignored, SIGCHLD))
		signal(SIGCHLD, SIG_DFL);

	/* None of our handlers may run in the child. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pid_t pid = fork();

	if (pid == 0) {
		close(gate[0]);
		reset_signals(&ignored);
		run_child(arguments, fds, fixed_addresses, gate[1]);
	}
	code = errno;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	close(gate[1]);
	if (pid < 0) {
		close(gate[0]);
		return error_errno(code, "cannot start %s (see ulimit -u)", arguments[0]);
	}
	*command = (struct command){.name = arguments[0], .pid = pid, .gate = gate[0]};
	return NULL;
}

struct error *command_release(struct command *command)
{
	autoclose int gate = take_descriptor(&command->gate);
	int code;

	send(gate, "", 1, MSG_NOSIGNAL);
	if (RETRY(recv(gate, &code, sizeof(code), MSG_WAITALL)) == sizeof(code))
		return cannot_run(command->name, code);
	return NULL;
}

static bool reap(struct command *command, int flags)
{
	int status = 0;

	if (!command->ended && RETRY(waitpid(command->pid, &status, flags)) != 0) {
		command->ended = true;
		command->status =
			WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	}
	return command->ended;
}

bool command_has_ended(struct command *command)
{
	return command->pid && reap(command, WNOHANG);
}

void command_end(struct command *command)
{
	if (!command->pid)
		return;
	close_descriptor(&command->gate);
	if (reap(command, WNOHANG))
		return;
	kill(command->pid, SIGTERM);
	kill(command->pid, SIGCONT);
	for (uint64_t deadline = clock_now() + TIME_TO_END; clock_now() < deadline; usleep(2000))
		if (reap(command, WNOHANG))
			return;
	kill(command->pid, SIGKILL);
	reap(command, 0);
}
