"""What happens to the processes of a launched command, and to others, when sampling ends."""
import contextlib
import os
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import NOBODY, STACKTOP, needs_root, running, stacktop, unprivileged, wait_until
from terminal import bare_terminal, terminal

# `job NAME` writes its pid to NAME, and NAME.term when it gets SIGTERM.
JOB = """#!/bin/sh
trap ': >$1.term; exit' TERM
echo $$ >$1
sleep 60 &
wait
"""
TREE = "(setsid ./job daemon &); ./job first | ./job second"
NAMES = ["daemon", "first", "second"]


class Jobs:
    """Runs as an unprivileged user or as the caller, and ends what a test leaves running."""

    def __init__(self, user):
        self.user, self.folder = user, user.folder
        self.descriptors = {}
        (self.folder / "job").write_text(JOB)
        (self.folder / "job").chmod(0o755)

    def pid(self, name):
        path = self.folder / name
        return int(wait_until(lambda: path.exists() and path.read_text()))

    def wait_for(self, *names):
        self.descriptors |= {name: os.pidfd_open(self.pid(name)) for name in names}

    def alive(self):
        return [name for name, descriptor in self.descriptors.items()
                if not select.select([descriptor], [], [], 0)[0]]

    def terminated(self):
        return sorted(path.stem for path in self.folder.glob("*.term"))


@pytest.fixture
def jobs():
    with unprivileged() as user:
        started = Jobs(user)
        yield started
        for name, descriptor in started.descriptors.items():
            if name in started.alive():
                sleeps = Path(f"/proc/{started.pid(name)}/task/{started.pid(name)}/children")
                for pid in [*sleeps.read_text().split(), started.pid(name)]:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(int(pid), signal.SIGKILL)
        for descriptor in started.descriptors.values():
            os.close(descriptor)


def test_quitting_ends_a_pipeline_and_a_daemon(jobs):
    with bare_terminal("--", "sh", "-c", TREE, **jobs.user.options) as screen:
        jobs.wait_for(*NAMES)
        screen.expect(b"Quit")

        screen.type(b"q")
        assert screen.ended() == 0
        assert not jobs.alive() and jobs.terminated() == NAMES


@needs_root
def test_a_signal_ends_another_user_s_processes_even_if_stopped(jobs):
    with running(STACKTOP, "record", "--as", NOBODY, "--", "sh", "-c", TREE,
                 cwd=jobs.folder) as recorder:
        jobs.wait_for(*NAMES)
        os.kill(jobs.pid("first"), signal.SIGSTOP)
        recorder.terminate()
        assert recorder.wait(20) == 0
        assert not jobs.alive() and jobs.terminated() == NAMES


def test_the_duration_ends_the_command_while_the_screen_stays_open():
    with terminal("--duration", 0.2, "--", "sh", "-c", "sleep 60 & echo $! >job; wait") as screen:
        job = screen.file("job")
        wait_until(lambda: not Path("/proc", job).exists(), timeout=10)
        assert screen.quit() == 0


def test_what_ignores_sigterm_is_killed_two_seconds_later_despite_more_signals(jobs):
    script = "sh -c 'trap \"\" TERM; echo $$ >stubborn; exec sleep 60' | ./job first"
    with running(STACKTOP, "report", "--", "sh", "-c", script, cwd=jobs.folder) as profiler:
        jobs.wait_for("stubborn", "first")
        start = time.monotonic()
        profiler.terminate()
        wait_until(jobs.terminated, timeout=10)
        time.sleep(0.5)
        profiler.terminate()
        assert profiler.wait(20) == 0
        assert not jobs.alive() and time.monotonic() - start >= 2


def test_a_report_s_command_reads_the_terminal_and_ctrl_c_ends_its_background_jobs(jobs):
    script = "trap 'sleep 0.05; : >interrupted; exit' INT; read name; ./job $name & wait"
    with bare_terminal("report", "--", "sh", "-c", script, **jobs.user.options) as screen:
        screen.type(b"typed\n")
        jobs.wait_for("typed")
        screen.type(b"\x03")
        screen.ended()
        assert (jobs.folder / "interrupted").exists()
        assert not jobs.alive() and jobs.terminated() == ["typed"]


def test_a_command_that_ctrl_c_ended_first_leaves_nothing(jobs):
    with bare_terminal("--", "sh", "-c", "setsid ./job daemon & wait",
                       **jobs.user.options) as screen:
        jobs.wait_for("daemon")
        screen.expect(b"Quit")
        screen.type(b"\x03")
        screen.ended()
        assert not jobs.alive() and jobs.terminated() == ["daemon"]


def test_what_a_finished_command_left_keeps_running(jobs):
    script = "setsid ./job daemon & sleep 0.3 & echo $! >brief; exit 3"
    with bare_terminal("--", "sh", "-c", script, **jobs.user.options) as screen:
        jobs.wait_for("daemon")
        screen.expect(b"status 3")
        wait_until(lambda: not Path("/proc", str(jobs.pid("brief"))).exists())
        time.sleep(0.3)
        screen.type(b"\x03")
        assert screen.ended() == 3
        assert jobs.alive() == ["daemon"] and not jobs.terminated()


def test_an_orphan_leaves_no_zombie_and_its_status_is_not_the_command_s():
    script = "pid=$(sh -c 'exit 9' & echo $!); while [ -e /proc/$pid ]; do sleep 0.01; done; exit 4"
    stacktop("report", "--", "sh", "-c", script, status=4, timeout=20)


def test_children_from_before_our_exec_and_their_orphans_are_left_alone(jobs):
    script = ("./job earlier & (until [ -e first ]; do sleep 0.01; done; ./job orphan &) & "
              f"exec {STACKTOP} report -- sh -c './job first | ./job second'")
    with running("sh", "-c", script, cwd=jobs.folder, stdout=subprocess.DEVNULL,
                 stderr=subprocess.DEVNULL) as profiler:
        jobs.wait_for("earlier", "orphan", "first", "second")
        profiler.terminate()
        assert profiler.wait(20) == 0
        assert jobs.alive() == ["earlier", "orphan"] and jobs.terminated() == ["first", "second"]
