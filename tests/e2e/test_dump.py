"""stacktop dump: each thread once, with a stack that it had or the reason that it has none."""
import contextlib
import os
import re
import signal
from pathlib import Path

import pytest

from causes import need_working
from engines import java, java_scene, node, node_scene, playing  # noqa: F401
from harness import WORKLOADS, stacktop, unprivileged, wait_until, workload
from machine import need_readable_memory
from sampling import Caller, ready, shim, user  # noqa: F401
from test_downloads import server

pytestmark = pytest.mark.threads

# A dump still ends as soon as it is complete, but a loaded machine cannot cut it short.
PATIENT = ["--duration", 60]
THREADS = r'^  threads? ((?:\d+,\s+)*\d+) "((?:\\.|[^"\\\n])*)"(.*)$'


class Group:
    def __init__(self, text):
        self.text = text
        self.title = text.splitlines()[0]
        self.threads = [(int(tid), name, rest) for tids, name, rest
                        in re.findall(THREADS, text, re.M) for tid in tids.split(",")]
        self.frames = re.findall(r"^  #\d+ +(\S+)", text, re.M)
        assert int(self.title.split()[0].replace(",", "")) == len(self.threads), text

    def __repr__(self):
        return self.text

    def has(self, *chain):
        """Whether these frames are adjacent, innermost first."""
        return f";{';'.join(chain)};" in f";{';'.join(self.frames)};"


class Dump:
    def __init__(self, *arguments, **options):
        self.report = stacktop("dump", *arguments, **options)
        self.title, *groups = self.report.out.split("\n\n")
        self.groups = [Group(text) for text in groups]
        self.tids = sorted(tid for group in self.groups for tid, _, _ in group.threads)

    def __repr__(self):
        return repr(self.report)

    def group(self, name):
        found = [group for group in self.groups if name in [each for _, each, _ in group.threads]]
        assert len(found) == 1, self
        return found[0]

    def thread(self, name):
        """The id of the first thread with this name, and the rest of its line."""
        return next((tid, rest) for tid, each, rest in self.group(name).threads if each == name)


def tids_of(pid):
    return sorted(int(task.name) for task in Path(f"/proc/{pid}/task").iterdir())


def states_of(pid):
    return [Path(f"/proc/{pid}/task/{tid}/stat").read_bytes().rpartition(b") ")[2][:1]
            for tid in tids_of(pid)]


def line_of(source, text):
    lines = (WORKLOADS / source).read_text().splitlines()
    return f"{source}:{next(i for i, line in enumerate(lines, 1) if text in line)}"


@contextlib.contextmanager
def scene(who, *words, running=0):
    with ready(who.copy(workload("dumped.c", "-g")), *words, **who.process_options) as target:
        need_readable_memory(target.pid, **who.process_options)
        wait_until(lambda: states_of(target.pid).count(b"R") <= running)
        yield target


def test_a_deadlock_a_queue_and_idle_threads(user):  # noqa: F811
    with scene(user, "locks", 12, running=1) as target:
        dump = Dump(target.pid, *PATIENT, **user.options)
        assert dump.tids == tids_of(target.pid)
    order = [dump.groups.index(dump.group(name))
             for name in ["left", "spinner", "holder", "queued", "idle"]]
    assert order == [0, 1, 2, 3, 4], dump
    assert "21 threads" in dump.title and "2 in a deadlock" in dump.title

    deadlock = dump.group("left")
    assert deadlock is dump.group("right")
    assert deadlock.title == "2 threads, blocked (lock), in a deadlock"
    assert deadlock.has("pthread_mutex_lock", "lock_both")
    assert line_of("dumped.c", "/* deadlocks */") in deadlock.text
    for waiter, lock, holder in [("left", "second_lock", "right"), ("right", "first_lock", "left"),
                                 ("queued", "queue_lock", "holder")]:
        holder_id = dump.thread(holder)[0]
        assert dump.thread(waiter)[1] == f", waiting for {lock}, held by thread {holder_id}"
    assert "deadlock" not in dump.group("queued").text
    assert dump.group("holder").has("idle", "hold_queue")
    assert dump.group("spinner").title.startswith("1 thread, runn")
    assert dump.group("spinner").has("spin")

    assert dump.group("idle") is dump.group(r'?[2J\"a b?')
    assert dump.group("idle").title == "13 threads, blocked (sleep)"
    assert b"\033" not in dump.report.raw and "[cut" not in dump.report.out


@pytest.mark.slow
def test_the_holder_of_a_busy_mutex_is_never_shown_waiting_for_it():
    with scene(Caller, "turns", running=4) as target:
        dump = Dump(target.pid, "--no-inline", *PATIENT)
    holders = re.findall(r"held by thread (\d+)", dump.report.out)
    waiting = [str(tid) for group in dump.groups if group.has("pthread_mutex_lock")
               for tid, _, _ in group.threads]
    assert len(dump.tids) == 5 and "deadlock" not in dump.report.out
    assert not set(holders) & set(waiting), dump


def test_deep_stacks_are_whole(user):  # noqa: F811
    with scene(user, "deep-idle", "deep-spin", running=1) as target:
        dump = Dump("-p", target.pid, "--no-inline", *PATIENT, **user.options)
    assert dump.group("deep-idle").has("idle", "descend", "deep_idle"), dump
    assert dump.group("deep-spin").has("spin", "descend", "deep_spin"), dump
    assert dump.report.out.count("[1,999 more of the same]") == 2


@pytest.mark.slow
def test_a_deep_stack_is_never_a_mixture_of_two(user):  # noqa: F811
    with scene(user, "alternate", running=1) as target:
        groups = [Dump(target.pid, "--no-inline", **user.options).group("alternate")
                  for _ in range(20)]
    for group in groups:
        assert not (group.has("spin_a_while") and group.has("to_nap")), group
        assert not (group.has("nap_a_while") and group.has("to_spin")), group
        assert group.has("alternate") or re.search(r"\[cut: |\[no stack\]", group.text)
    assert any(group.has("alternate") for group in groups)


@pytest.mark.slow
def test_a_thousand_threads_are_one_group(user):  # noqa: F811
    with scene(user, 1000) as target:
        dump = Dump(target.pid, *PATIENT, **user.options)
        assert dump.tids == tids_of(target.pid)
    assert dump.group("idle").title.startswith("1,000 threads, blocked")
    assert dump.group("idle").has("idle") and len(dump.groups) == 2


def test_a_zombie_an_uninterruptible_wait_and_a_cut_are_explained():
    with scene(Caller, "zombie", "vfork", "deep-idle") as target:
        children = Path(f"/proc/{target.pid}/task/{target.pid}/children")
        zombie = int(children.read_text())
        wait_until(lambda: states_of(zombie) == [b"Z"] and b"D" in states_of(target.pid))
        dump = Dump(target.pid, "--max-stack", 50, "--no-inline", *PATIENT)
    assert "[cut: max-stack]" in dump.group("deep-idle").text
    assert "\n1 thread, blocked uninterruptibly" in dump.report.out, dump
    assert dump.groups[-1].threads == [(zombie, "dumped", f" of pid {zombie}")]
    assert "[no stack] it has exited, and has not been reaped" in dump.groups[-1].text


def test_stopped_threads_have_stacks_and_stay_stopped(tmp_path):
    with scene(Caller, "spin", 1, running=1) as target:
        target.send_signal(signal.SIGSTOP)
        wait_until(lambda: set(states_of(target.pid)) == {b"T"})
        tid = tids_of(target.pid)[1]
        dump = Dump(target.pid, "--no-inline", "--focus", "^spin$", *PATIENT)
        assert not stacktop("dump", "-t", tid, "--no-inline", "-o", tmp_path / "out").out
        assert set(states_of(target.pid)) == {b"T"}
    assert "3 threads, 3 stopped, 2 left out by the filters" in dump.title
    assert dump.group("spin").title == "1 thread, stopped" and len(dump.groups) == 1
    assert ": 1 thread, 1 stopped" in (tmp_path / "out").read_text()


def test_threads_that_may_not_be_read_are_listed():
    with scene(Caller, 2) as target:
        dump = Dump(target.pid, *PATIENT, **shim("deny_memory.c"))
        assert dump.tids == tids_of(target.pid)
    assert len(dump.groups) == 1 and "] its memory may not be read: " in dump.report.out


@pytest.mark.slow
def test_a_thread_in_the_kernel_needs_privilege():
    with unprivileged() as nobody, scene(nobody, "kernel", running=1) as target:
        group = Dump(target.pid, **nobody.options).group("kernel")
        assert group.has("read_zeros") or "[no stack] it waited for a CPU, or ran" in group.text
        if os.geteuid() == 0:
            assert Dump(target.pid, *PATIENT).group("kernel").has("read", "read_zeros")


def test_python_threads_have_their_names_and_lines(user):  # noqa: F811
    script = user.copy(WORKLOADS / "dumped_script.py")
    with ready("/usr/bin/python3", script, **user.process_options) as target:
        need_readable_memory(target.pid, **user.process_options)
        wait_until(lambda: states_of(target.pid).count(b"R") == 1)
        dump = Dump(target.pid, "--no-inline", *PATIENT, **user.options)
    waiters = dump.group("a long name for a waiter")
    assert len(waiters.threads) == 2 and waiters.has("want", "Thread.run")
    assert line_of("dumped_script.py", "# wants the lock") in waiters.text
    assert dump.groups[0] is dump.group("cruncher") and dump.groups[0].has("crunch", "Thread.run")


@pytest.mark.slow
def test_java_frames(java, user):  # noqa: F811
    with playing(java_scene(java, user, "waiting"), user) as target:
        dump = Dump(target.pid, "--focus", "Scenes.waiting", *PATIENT, **user.options)
    assert line_of("Scenes.java", "// the sleep") in dump.group("java").text


@pytest.mark.slow
def test_node_frames(node, user):  # noqa: F811
    with playing(node_scene(node, user, "waiting"), user) as target:
        dump = Dump("-t", target.pid, *PATIENT, **user.options)
    assert line_of("scenes.js", "// the sleep") in dump.group("node").text


@pytest.mark.slow
def test_a_stalled_download_is_given_up(tmp_path):
    need_working("libdebuginfod")
    program = workload("dumped.c")
    with ready(program, 1) as target, server(stall_after=0) as stalled:
        dump = Dump(target.pid, env={"DEBUGINFOD_URLS": stalled.url,
                                     "DEBUGINFOD_CACHE_PATH": str(tmp_path)})
    assert dump.group("idle").has("idle")
    assert re.search("lines .*missing.*--duration", dump.report.err), dump
    assert "sent nothing" not in dump.report.err


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "'dump' needs a process"),
    (["--", "true"], 2, "'dump' runs no command"),
    (["no-such-name"], 1, "none is named no-such-name"),
])
def test_a_bad_target_is_an_error(arguments, status, message):
    assert message in stacktop("dump", *arguments, status=status).err
