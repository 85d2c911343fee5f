"""-e rss: memory that became resident during the run and still is, by its first toucher."""
import contextlib
import os
import re
from pathlib import Path

import pytest

from causes import release
from harness import WORKLOADS, folded, needs_root, unprivileged, wait_until, workload
from machine import need_readable_memory
from python_runs import DEBIAN_PYTHON
from sampling import Caller, profiling, ready, shim, thread_status
from sampling import user  # noqa: F401
from terminal import terminal

KIB, MIB = 1 << 10, 1 << 20
BLOCK, KEPT = 4 * MIB, 20 * KIB  # as in resident.c
NO_FAULT, UNCHECKED = "[no fault seen]", "[not checked]"

# Every fault has its stack, and the copies are so small that none is lost.
EXACT = ["-c", 1, "--call-graph", "dwarf,1024"]


def wait_for_scans(pid):
    """The thread sleeps after each round of scans."""
    def sleeps():
        found = re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", thread_status(pid, "page-scan"))
        return int(found[1]) if found else 0
    wanted = wait_until(sleeps) + 5
    wait_until(lambda: sleeps() >= wanted)


def attached(who, commands, *flags, **options):
    """Profiles each command from its "ready" to its "done"."""
    with contextlib.ExitStack() as stack:
        targets = [stack.enter_context(ready(*command, **who.process_options))
                   for command in commands]
        pids = ",".join(str(target.pid) for target in targets)
        profiler = stack.enter_context(
            profiling("-e", "rss", *flags, "-p", pids, **who.options, **options))
        for target in targets:
            line = b"ready\n"
            while line == b"ready\n":
                wait_for_scans(profiler.process.pid)
                release(target)
                line = target.stdout.readline()
            assert line == b"done\n"
        wait_for_scans(profiler.process.pid)
        return profiler.interrupt()


def scenes(who, *names):
    return [who.copy(workload("resident.c")), *names]


def launched(who, command, *flags, **options):
    return folded("-e", "rss", *flags, "--", *command, **who.options, **options)


def assert_sizes(report, **sizes):
    """Code and stack pages come with each function, so a little more is allowed."""
    for name, size in sizes.items():
        assert report.weight(name) == pytest.approx(size, abs=160 * KIB), (name, report)


def assert_leak(report, rounds):
    assert report.share("keep") >= 90, report
    assert report.weight() == pytest.approx(rounds * KEPT, rel=0.15), report


def has_huge_pages():
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    return setting.exists() and "[never]" not in setting.read_text()


def test_the_function_that_keeps_memory_has_it_and_not_the_one_that_returns_more():
    with unprivileged() as nobody:
        assert_leak(attached(nobody, [scenes(nobody, "wait", "leak", 600)], "-c", 7), 600)


@pytest.mark.slow
@pytest.mark.parametrize("is_attached", [False, True])
def test_a_leak_is_found_at_the_default_rate(user, is_attached):  # noqa: F811
    report = (attached(user, [scenes(user, "wait", "leak", 2500)]) if is_attached else
              launched(user, scenes(user, "leak", 2500, "exit")))
    assert_leak(report, 2500)
    assert ("the target has ended" in report.err) != is_attached


@pytest.mark.slow
@pytest.mark.parametrize("flags", [["-F", 5000], ["--call-graph", "fp"],
                                   ["-e", "cpu", "-e", "page-faults/period=97/"]])
def test_totals_hold_at_other_rates_and_beside_other_events(flags):
    assert_leak(attached(Caller, [scenes(Caller, "wait", "leak", 2500)], *flags), 2500)


@pytest.mark.parametrize("kernel", [9999, 601])
def test_only_pages_that_are_new_and_still_resident_count(kernel):
    command = scenes(Caller, "wait", "drop", "protect", "zeros", "file", "remap", "sparse")
    report = attached(Caller, [command], *EXACT, **shim(kernel=kernel))
    assert_sizes(report, before_attach=0, after_mprotect=0, unmapped=0, half_dropped=BLOCK / 2,
                 first_toucher=0, second_toucher=BLOCK, reader=0, after_reading=BLOCK,
                 file_reader=BLOCK, grown=4 * BLOCK, sparse=4 * MIB, **{NO_FAULT: 0})


@pytest.mark.skipif(not has_huge_pages(), reason="needs transparent huge pages")
def test_a_huge_page_counts_whole_and_memory_with_no_fault_is_marked(user):  # noqa: F811
    report = attached(user, [scenes(user, "wait", "huge", "read", "populate")], *EXACT)
    sees_kernel = user is Caller
    assert_sizes(report, huge=2 * BLOCK, read_into=BLOCK if sees_kernel else 0,
                 **{NO_FAULT: BLOCK if sees_kernel else 2 * BLOCK})
    assert f"rss has {NO_FAULT}" in report.err
    assert ("to see the stacks of reads" in report.err) != sees_kernel
    assert not any(frame.endswith("_[k]") for frames, _ in report.stacks for frame in frames)


def test_a_child_has_only_its_own_pages_until_it_exits_or_calls_exec():
    commands = [scenes(Caller, "wait", "fork"), scenes(Caller, "wait", "thread")]
    report = attached(Caller, commands, *EXACT)
    assert_sizes(report, in_parent=BLOCK, in_child=BLOCK, copied_by_child=BLOCK / 2,
                 in_exited_child=0, before_exec=0, after_children=0, in_thread=BLOCK)
    assert report.weight(NO_FAULT) < MIB, report


def test_memory_that_is_touched_on_another_cpu_is_not_said_to_have_had_no_fault():
    sampled, *others = sorted(os.sched_getaffinity(0))
    if not others:
        pytest.skip("needs two CPUs")
    command = ["taskset", "-c", others[0], *scenes(Caller, "wait", "drop")]
    report = attached(Caller, [command], *EXACT, "-C", sampled)
    assert report.weight() == 0 and NO_FAULT not in report.err, report


def test_a_page_map_that_cannot_be_read_is_reported_and_its_pages_are_marked():
    with unprivileged() as nobody:
        report = launched(nobody, scenes(nobody, "hide", "drop", "exit"), *EXACT)
    assert re.search(r"page map of process \d+ cannot be read.*sudo", report.err), report
    assert report.weight("unmapped", UNCHECKED) == report.weight("unmapped") >= BLOCK, report


def test_a_command_keeps_what_it_touched_just_before_its_exit_on_an_old_kernel_too():
    report = launched(Caller, scenes(Caller, "last"), *EXACT, **shim(kernel=510))
    assert_sizes(report, keep=BLOCK)
    assert re.search(r"last checked [\d.]+ .?s before the exit", report.err), report
    assert "the target has ended" in report.err and "before Linux 5.11" in report.err


@needs_root
@pytest.mark.slow
def test_around_keeps_what_was_touched_within_the_calls():
    report = launched(Caller, scenes(Caller, "zeros", "drop", "populate", "exit"), *EXACT,
                      "--around", "second_toucher")
    assert_sizes(report, second_toucher=BLOCK, after_reading=0, half_dropped=0, **{NO_FAULT: 0})


@pytest.mark.slow
def test_a_python_list_that_grows_is_found_by_its_line(user, tmp_path):  # noqa: F811
    script, rounds = user.copy(WORKLOADS / "growing_list.py"), 2500
    with ready(DEBIAN_PYTHON, script, 0, **user.process_options) as target:
        need_readable_memory(target.pid, **user.process_options)
    path = getattr(user, "folder", tmp_path) / "saved.pb.gz"
    attached(user, [[DEBIAN_PYTHON, script, rounds]], "--format", "pprof", "-o", path)
    report = folded(path)

    # Without privilege, how many samples are read too late for their frames depends on the load.
    whole = () if user is Caller else ["<module> (growing_list.py)"]
    assert report.share("keep (growing_list.py)", of=whole) >= 90, report
    assert report.weight() == pytest.approx(rounds * KEPT, rel=0.15), report
    with terminal("view", path, "--frames", "script", "--focus", "^keep$") as screen:
        screen.expect(r"keep +growing_list\.py")
        screen.press("a")
        screen.expect(r"(100\.0|9\d\.\d)% .* kept\.append")
