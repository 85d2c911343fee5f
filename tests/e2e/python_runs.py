"""Runs the Python workloads under stacktop, and finds their functions in its stacks."""
import contextlib
import re
import subprocess
from collections import Counter

import pytest

from causes import release
from harness import WORKLOADS, workload
from machine import need_readable_memory, need_working
from sampling import Caller, profiling, ready

DEBIAN_PYTHON = "/usr/bin/python3"


def command(python, user, script, *arguments):
    library = workload("native_calls.c", "-shared", "-fPIC", name="native_calls.so")
    return [python, user.copy(WORKLOADS / script), user.copy(library), *arguments]


@contextlib.contextmanager
def started(command_line, user):
    if user is Caller:
        need_working("BPF")
    elif subprocess.run(["sh", "-c", 'command -v "$0"', command_line[0]], capture_output=True,
                        **user.process_options).returncode:
        pytest.skip(f"another user may not run {command_line[0]}")
    with ready(*command_line, **user.process_options) as target:
        need_readable_memory(target.pid, **user.process_options)
        yield target


def attach(command_line, user, *arguments, **options):
    """A report on a process that was running first."""
    with started(command_line, user) as target:
        with profiling("-p", target.pid, *arguments, **user.options, **options) as profiler:
            release(target)
            return profiler.finish()


def scene(python, user, name, *arguments):
    return attach(command(python, user, "scenes.py", name), user, *arguments)


def script_frames(frames, file):
    return [frame.removesuffix(f" ({file})") for frame in frames if frame.endswith(f" ({file})")]


def chains(report, function, file="scenes.py"):
    """The weight of each chain of the script's functions among the stacks through `function`."""
    found = Counter()
    for frames, weight in report.stacks:
        if function in frames:
            found[";".join(script_frames(frames, file))] += weight
    assert found, report
    return found


def assert_only(report, function, chain):
    """No sample has other frames, and most have these. Late reads are left out of that count:
    their share depends on the machine's load, so the timed tests judge it."""
    found = chains(report, function)
    late = re.search(r"([\d,]+) of .*\(read late\)", report.err)
    unexplained = found[""] - (int(late[1].replace(",", "")) if late else 0)
    assert set(found) - {""} == {chain} and found[chain] > max(unexplained, 20), (found, report.err)


def line_of(comment):
    lines = (WORKLOADS / "scenes.py").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))
