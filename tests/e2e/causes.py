"""What the tests of events share: the workload that causes them, and attaching to it."""
import contextlib
import re
import subprocess
from pathlib import Path

import pytest

from harness import STACKTOP, Report, running, wait_until, workload
from machine import need_working  # noqa: F401
from sampling import is_sampling

has_pmu = any(Path("/sys/bus/event_source/devices").glob("*/cpus")) or Path(
    "/sys/bus/event_source/devices/cpu").exists()
needs_no_pmu = pytest.mark.skipif(has_pmu, reason="this machine has hardware counters")


def causes():
    return workload("causes.c")


def finding(report, subject):
    """The verdict, and the text with its fixes."""
    found = re.search(rf"^(\S+) +{re.escape(subject)} +(.*(?:\n +fix: .*)*)", report.out,
                      re.MULTILINE)
    assert found, report
    return found.groups()


@contextlib.contextmanager
def waiting(mode, program=None, **options):
    """The workload, executed apart from stacktop, until `release` lets it start."""
    with running(program or causes(), mode, "wait", stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE, **options) as target:
        with target.stdin, target.stdout:
            assert target.stdout.readline() == b"ready\n"
            yield target


def release(target):
    target.stdin.write(b"\n")
    target.stdin.flush()


@contextlib.contextmanager
def attached(pid, *arguments):
    """A folded report on a process, from when it is sampling."""
    with running(STACKTOP, "report", "--format", "folded", "-p", pid, *arguments,
                 stdout=subprocess.PIPE, stderr=subprocess.PIPE) as profiler:
        wait_until(lambda: profiler.poll() is not None or is_sampling(profiler.pid))
        yield profiler


def finished(profiler):
    out, err = profiler.communicate(timeout=60)
    report = Report(subprocess.CompletedProcess(profiler.args, profiler.returncode, out, err))
    assert report.status == 0, report
    return report
