"""Helpers for the tests of targets, errors, faults and off-CPU time."""
import contextlib
import itertools
import os
import re
import resource
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import STACKTOP, Report, running, unprivileged, wait_until, workload

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
PPOLL = {"x86_64": "271", "aarch64": "73"}[os.uname().machine]

needs_two_cpus = pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0),
                                    reason="needs CPUs 0 and 1")


def read_until_ready(process):
    """Returns the lines that a workload prints before its next "ready"."""
    lines = []
    while (line := process.stdout.readline()) != b"ready\n":
        assert line, f"the workload ended after printing {lines}"
        lines.append(line.decode())
    return lines


@contextlib.contextmanager
def ready(*command, **options):
    """A workload that has printed "ready". Its `said` holds the lines before that."""
    with running(*command, **PIPES, **options) as process, process.stdin, process.stdout:
        process.said = read_until_ready(process)
        yield process


def family(*arguments, **options):
    return ready(workload("family.c"), *arguments, **options)


def new_uid(serial=itertools.count()):
    """Some locked memory is counted by user, so another test's run would shrink the rings."""
    return 100000 + os.getpid() * 100 + next(serial)


class Caller:
    """The user who runs the tests, with the interface of harness.Unprivileged."""

    options = process_options = {}

    @staticmethod
    def copy(program):
        return program


@pytest.fixture(params=["root", "unprivileged"])
def user(request):
    if request.param == "unprivileged":
        with unprivileged() as nobody:
            yield nobody
    elif os.geteuid() != 0:
        pytest.skip("needs root")
    else:
        yield Caller


def thread_status(pid, name, file="status"):
    """The text of a file in /proc for the thread of this name, or "" if there is none."""
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            if (task / "comm").read_text() == f"{name}\n":
                return (task / file).read_text()
    return ""


def is_sampling(pid):
    """Whether the sampler thread has enabled its events, and waits for their samples."""
    def sleeps():
        found = re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", thread_status(pid, "sampler"))
        return int(found[1]) if found else 0

    def polls():
        return "poll" in thread_status(pid, "sampler", "wchan")

    if not polls():
        return False

    # It may have gone on to another call since, such as its sleep while the plans are made.
    call = thread_status(pid, "sampler", "syscall").split()
    if call[:1] == [PPOLL] and call[2] != "0x1":
        return True

    # It polls one descriptor once before that too, for the processes' identities.
    before = sleeps()
    time.sleep(0.02)
    return sleeps() > before and polls()


class Profiler:
    """A run of `stacktop report --format folded` that is under way."""

    def __init__(self, process):
        self.process = process
        self.signal = process.send_signal
        self.early_errors = b""

    def wait_for_message(self, text):
        """Waits until this is on standard error. The report will still include it."""
        def has_come():
            pipe = self.process.stderr.fileno()
            if select.select([pipe], [], [], 0)[0]:
                self.early_errors += (more := os.read(pipe, 1 << 16))
                assert more, f"stacktop ended without {text!r}:\n{self.early_errors.decode()}"
            return text.encode() in self.early_errors
        wait_until(has_come)

    def finish(self, status=0):
        out, err = self.process.communicate(timeout=60)
        report = Report(subprocess.CompletedProcess([], self.process.returncode, out,
                                                    self.early_errors + err))
        assert report.status == status, report
        return report

    def interrupt(self):
        self.signal(signal.SIGINT)
        return self.finish()


@contextlib.contextmanager
def profiling(*arguments, program=STACKTOP, **options):
    with running(program, "report", "--format", "folded", *arguments, stdin=subprocess.DEVNULL,
                 stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as process:
        wait_until(lambda: process.poll() is not None or is_sampling(process.pid))
        yield Profiler(process)


def cpu_time(pid):
    """Seconds, in all the process's threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def let_run(pid, seconds):
    """Waits until the process has had this much more CPU time."""
    end = cpu_time(pid) + seconds
    wait_until(lambda: cpu_time(pid) >= end)


def has_mapped(pid, name):
    """stacktop maps each binary that it sees in a target."""
    return str(name) in Path(f"/proc/{pid}/maps").read_text()


def open_files(pid):
    """What each of the process's descriptors refers to."""
    names = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            names.append(os.readlink(link))
    return names


def hold(process):
    """Stops a process of ours, until it is sent SIGCONT."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    return process


def limit(kind, soft, hard=None):
    """Options that start a process with a resource limit."""
    return {"preexec_fn": lambda: resource.setrlimit(kind, (soft, soft if hard is None else hard))}


def shim(source="kernel_shim.c", **settings):
    """Options that start stacktop with kernel_shim.c's simulated kernel, or another shim."""
    library = workload(source, "-shared", "-fPIC")
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"env": {**os.environ, "LD_PRELOAD": str(library), "ASAN_OPTIONS": sanitizer,
                    **{f"SHIM_{name.upper()}": str(value) for name, value in settings.items()}}}
