"""Joins, judged for each function: a brief caller between long ones keeps its own samples."""
import subprocess

import pytest

from chains import count, profile
from harness import folded, need, needs_root, unprivileged, workload

CALLERS = ["often", "seldom"]
HOWS = ["call", *(pytest.param(how, marks=pytest.mark.slow)
                  for how in ["random", "longjmp", "fiber"])]


def turns():
    return workload("brief_turns.c")


def shares(report, caller):
    """The shares of the leaf's samples that stand under its own caller, and under the other."""
    leaf = f"{caller}_leaf(;.*)?"
    total = count(report, f".*;{leaf}")
    assert total >= 20, report
    right = count(report, f".*;{caller}(;descend)+;{leaf}")
    cut = count(report, rf"\[cut: .*;{leaf}")
    return right / total, (total - right - cut) / total


def assert_joined(report, least_right, most_wrong=0):
    for caller in CALLERS:
        right, wrong = shares(report, caller)
        assert right >= least_right and wrong <= most_wrong, (caller, right, wrong, report.err)


@needs_root
@pytest.mark.parametrize("how", [*HOWS, "thread"])
def test_a_brief_caller_is_read_at_the_sample(how):
    assert_joined(profile("-F", 999, "--", turns(), 1, how, 200), 0.7)


@pytest.mark.timed
@pytest.mark.parametrize("how", HOWS)
def test_a_brief_caller_is_read_without_privilege(how):
    with unprivileged() as user:
        report = profile("-F", 999, "--", user.copy(turns()), 1, how, 200, **user.options)
    assert_joined(report, 0.3, 1 / 50)


@pytest.mark.timed
def test_a_caller_that_ends_before_the_reads_start_is_not_given_to_the_next():
    """Of 50 turns of 5 ms, the first 8 have another caller."""
    report = profile("-F", 999, "--", turns(), 0.149, "first", 200)
    assert count(report, ".*;often;.*") / count(report, ".*;often_leaf.*") < 0.88, report.err


@needs_root
def test_the_pages_meet_the_largest_copy_wherever_it_ends():
    """The kernel shortens that copy, and the stack moves through a page."""
    report = profile("-F", 999, "--call-graph", "auto,65528", "--from", 0.5, "--",
                     workload("beyond_copy.c"), 1, "shifting")
    assert report.weight() > 200 and not count(report, r"\[cut: copy ended.*"), report.err


@needs_root
def test_a_brief_caller_is_read_at_a_tracepoint():
    """Every hit would be some 500 MB of copies a second, and a full queue drops the pages."""
    report = folded("--no-kernel", "--no-inline", "-e", "syscalls:sys_enter_clock_gettime", "-c",
                    20, "--", turns(), 1, "call", 80)
    assert_joined(report, 0.5)


def recorded(folder, *arguments):
    need("perf")
    run = subprocess.run(["perf", "record", "--no-buildid-cache", "--no-bpf-event", "-e",
                          "cpu-clock:u", "-F", "999", "--call-graph", "dwarf,16384", "-o",
                          folder / "perf.data", "--", turns(), *map(str, arguments)],
                         capture_output=True, timeout=120)
    if run.returncode and b"perf_event_paranoid" in run.stderr:
        pytest.skip("perf may not sample here")
    assert run.returncode == 0, run.stderr
    return folded("--no-inline", folder / "perf.data")


def test_a_recording_does_not_lend_one_callers_frames_to_another(tmp_path):
    assert_joined(recorded(tmp_path, 1, "call", 60, 2), 0.05, 1 / 50)


def test_a_recording_is_joined_where_the_same_functions_were_seen_whole(tmp_path):
    report = recorded(tmp_path, 0.7, "alone", 24, 2)
    assert report.summary["joined"] >= 0.2 * report.summary["samples"], report.err
    assert shares(report, "often")[0] >= 0.8, report.err


@needs_root
def test_a_stack_beyond_max_stack_says_so():
    report = profile("-F", 999, "--max-stack", 150, "--", turns(), 0.7, "call", 200)
    assert count(report, r"\[cut: max-stack\].*") >= 0.7 * report.weight(), report.err


def test_a_stack_that_is_too_long_to_read_at_every_sample_is_never_wrong():
    report = profile("-F", 999, "--", turns(), 0.7, "call", 2000)
    assert_joined(report, 0)
    assert "too deep to read at every sample" in report.err
