"""uprobe:, --around and mem:, and that none of them harms the target."""
import os
import platform
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from causes import attached, causes, finished, need_working, release, waiting
from harness import folded, need, needs_root, stacktop, unprivileged, wait_until, workload
from sampling import needs_two_cpus

only_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it is written for x86-64")


@pytest.fixture
def uprobes():
    need_working("uprobes")


@pytest.fixture
def timing(uprobes):
    if platform.machine() == "x86_64":
        need_working("capstone")


def test_calls_are_counted_by_caller(uprobes):
    report = folded("-e", "uprobe:touch", "--", causes(), "touch")
    assert report.weight("main", "light", "touch") == report.weight("main", "heavy", "touch") == 20
    assert report.weight() == 40


@pytest.mark.parametrize("where", ["munmap", "libc:munmap", "libc.so.6:munmap"])
def test_a_function_is_found_in_the_commands_libraries(uprobes, where):
    report = folded("-e", f"uprobe:{where}", "--", causes(), "touch")
    assert report.weight("light", "touch") == report.weight("heavy", "touch") == 20


def test_a_function_with_a_version_for_each_processor(uprobes):
    report = folded("-e", "uprobe:strlen", "--", causes(), "measure")
    assert report.weight("light", "measure") == report.weight("heavy", "measure") == 20


def test_a_separate_target_still_forks_and_starts_threads(uprobes):
    with waiting("spawn") as target, attached(target.pid, "-e",
                                              "uprobe:bump,uprobe:libc:usleep") as profiler:
        release(target)
        assert target.stdout.readline() == b"spawned\n" and target.wait() == 0
        report = finished(profiler)
    assert report.weight("main", "spawn", "bump") == 1
    assert report.weight("in_thread", "light", "bump") == 20
    assert report.weight("in_child", "heavy", "bump") == 20


def test_another_process_of_the_same_program_is_not_counted(uprobes):
    with waiting("bump") as target, attached(target.pid, "-e", "uprobe:bump") as profiler:
        with waiting("bump") as bystander:
            release(bystander)
            assert bystander.wait() == 0
        release(target)
        assert finished(profiler).weight() == 40


def entries():
    return workload("entries.cc", cc="g++")


def test_every_overload_is_probed(uprobes):
    report = folded("-e", "uprobe:parse", "--", entries())
    assert report.weight("parse") == 20 and "2 functions have that name" in report.err
    assert folded("-e", "uprobe:_Z5parsei", "--", entries()).weight("parse") == 10


@pytest.mark.parametrize("function", ["cloned", "operator new"])
def test_a_function_is_found_by_its_name_in_the_source(uprobes, function):
    report = folded("-e", f"uprobe:{function}", "--", entries())
    assert report.weight() == report.weight("run") == 10, report


def test_stack_growth_in_go_is_not_reported_as_a_loop(uprobes):
    need("go")
    report = folded("-e", "uprobe:runtime.main", "--", "go", "version")
    assert report.weight() and "loops" not in report.err, report


@needs_root
def test_one_file_under_two_overlays_is_probed_once(uprobes, tmp_path):
    for name in ["image", "empty"]:
        (tmp_path / name).mkdir()
    shutil.copy(entries(), tmp_path / "image")
    mount = f"mount -t overlay -o lowerdir={tmp_path}/image:{tmp_path}/empty none {tmp_path}/empty"
    if subprocess.run(["unshare", "-m", "sh", "-c", mount], capture_output=True).returncode:
        pytest.skip("overlayfs cannot be mounted here")
    launcher = tmp_path / "contained"
    launcher.write_text(f"#!/bin/sh\nexec unshare -m sh -c '{mount}; "
                        f"exec {tmp_path}/empty/entries plain wait'\n")
    launcher.chmod(0o755)
    with waiting("", launcher) as first, waiting("", launcher) as second:
        with attached(f"{first.pid},{second.pid}", "-e", "uprobe:_Z5parsei") as profiler:
            release(first)
            release(second)
            assert finished(profiler).weight() == 20


def test_a_function_that_two_libraries_define(uprobes):
    libraries = [workload("plugin.c", "-shared", "-fPIC", f"-DNAME={name}", name=f"lib{name}.so")
                 for name in ["bound", "shadowed"]]
    for order in [libraries, libraries[::-1]]:
        preload = {**os.environ, "LD_PRELOAD": " ".join(map(str, order))}
        with waiting("plain", entries(), env=preload) as target:
            with attached(target.pid, "-e", "uprobe:plugin") as profiler:
                release(target)
                assert finished(profiler).weight("plugin") == 10


def test_a_process_whose_main_thread_has_exited_is_probed(uprobes):
    with waiting("headless", entries()) as target:
        wait_until(lambda: not Path(f"/proc/{target.pid}/maps").read_text())
        with attached(target.pid, "-e", "uprobe:parse") as profiler:
            release(target)
            assert finished(profiler).weight("parse") == 20


@only_x86
def test_a_loop_to_the_entry_is_reported(timing):
    report = folded("-e", "uprobe:count_down", "--", entries())
    assert "each iteration counts as a call" in report.err
    assert "loops back" in folded("--around", "count_down", "--", entries(), status=1).err


@only_x86
def test_an_instruction_that_the_kernel_cannot_probe_is_an_error(uprobes):
    report = folded("-e", "uprobe:add_atomically", "--", entries(), status=1)
    assert "cannot probe its first instruction" in report.err


def code_of(pid):
    """The process's own code, as it is in memory now."""
    line = next(line for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
                if " r-xp " in line)
    start, end = (int(address, 16) for address in line.split()[0].split("-"))
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        return memory.read(end - start)


def test_another_tracers_breakpoints_are_not_read_as_code(timing):
    """The kernel sets them in every private mapping of the file, even one that is only read."""
    with waiting("none") as target, attached(target.pid, "--around", "touch"):
        report = folded("--around", "touch", "-e", "page-faults", "--", causes(), "touch")
    assert report.weight("main", "heavy", "touch") == pytest.approx(60, abs=4)


def test_nothing_is_left_after_kill_9(timing):
    # Its own build, since other tests' probes reach every process of their program.
    with waiting("spawn", workload("causes.c", "-DKILLED")) as target:
        untouched = code_of(target.pid)
        with attached(target.pid, "--around", "bump") as profiler:
            assert code_of(target.pid) != untouched
            profiler.kill()
        wait_until(lambda: code_of(target.pid) == untouched)
        release(target)
        assert target.wait() == 0


@pytest.mark.threads
def test_around_gives_the_faults_of_each_call_by_caller(timing):
    report = folded("--around", "touch", "-e", "page-faults", "--", causes(), "touch")
    assert report.weight("main", "light", "touch") == pytest.approx(20, abs=4)
    assert report.weight("main", "heavy", "touch") == pytest.approx(60, abs=4)
    assert report.weight() == report.weight("touch")


def test_the_report_gives_figures_for_one_call(timing):
    out = stacktop("report", "--around", "touch", "-e", "page-faults", "--", causes(), "touch").out
    rows = re.findall(r"^ +20 +([\d.]+)(?: +[\d.]+ \S*s){4} +called by (\w+)", out, re.MULTILINE)
    assert {caller: round(float(faults)) for faults, caller in rows} == {"light": 1, "heavy": 3}


def test_the_calls_can_be_chosen_for_a_live_report(timing):
    report = folded("--around", "touch", "-e", "calls:touch,page-faults", "--", causes(), "touch")
    assert report.weight("heavy", "touch") == 20


def around(function, tmp_path, *command):
    """The calls and the microseconds of a function."""
    saved = tmp_path / "around"
    run = stacktop("record", "-o", saved, "--around", function, "--", *command)
    return run, folded(saved, "-e", "calls:*"), folded(saved, "-e", "around:*")


@pytest.mark.parametrize("function", ["doze", "delegate", "descend"])
def test_around_gives_calls_and_time(timing, function, tmp_path):
    started = time.monotonic()
    run, calls, spent = around(function, tmp_path, causes(), function)
    elapsed = (time.monotonic() - started) * 1e6
    assert calls.weight("light", function) == 20
    assert calls.weight("heavy", function) == (60 if function == "descend" else 20)
    assert spent.weight("light") >= 20_000 and spent.weight("heavy") >= 60_000
    assert spent.weight() < elapsed and "not timed" not in run.err


@pytest.mark.slow
def test_a_long_call_keeps_its_stack_when_the_tables_are_renewed(timing, tmp_path):
    saved = tmp_path / "around"
    stacktop("record", "-o", saved, "--around", "probed", "--max-memory", "16M", "--",
             workload("long_call.c"))
    spent = folded(saved, "-e", "around:*")
    assert spent.weight("long_caller", "probed") >= 2_000_000, spent


@needs_two_cpus
def test_a_call_is_timed_though_it_ends_on_another_cpu(timing):
    report = folded("--around", "hop", "-e", "calls:hop", "-C", 0, "--", causes(), "hop")
    assert report.weight("hop") == 40 and "not timed" not in report.err, report


def test_a_call_that_never_returns_is_reported(timing, tmp_path):
    run, calls, spent = around("bail_out", tmp_path, causes(), "bail_out")
    assert calls.weight() == 40 and spent.weight("heavy") == 0
    assert "20 calls are counted but not timed" in run.err


def test_exceptions_pass_through_a_timed_function(timing, tmp_path):
    run, calls, _ = around("jobs::risky", tmp_path, workload("thrower.cpp", cc="g++"))
    assert "caught 10" in run.out + run.err
    assert calls.weight("main", "jobs::risky") == 20


def returns():
    return workload("returns.cc", cc="g++")


def test_fibers_return_to_their_own_callers(timing, tmp_path):
    # Linked as C, so that nothing in the process hints at exceptions.
    program = workload("returns.cc", "-fno-exceptions")
    assert around("yield", tmp_path, program, "fibers")[1].weight("yield") == 20


def test_another_process_throws_through_a_timed_function(timing, tmp_path):
    library = workload("call_twice.c", "-shared", "-fPIC", name="libtwice.so")
    bystander = workload("throw_through.cc", library, cc="g++")
    with waiting("none") as target, attached(target.pid, "--around",
                                             f"{library}:call_twice") as profiler:
        assert profiler.poll() is None
        assert subprocess.run([bystander]).returncode == 0


@pytest.mark.parametrize("function, untimed, hint", [
    ("many_exits", 0, ""), ("imported", 0, "time in them is left out"),
    ("computed", 5, "computed or conditional jump")])
def test_around_says_what_it_cannot_time(timing, function, untimed, hint, tmp_path):
    run, calls, spent = around(function, tmp_path, returns())
    assert calls.weight("main", function) == 10 and spent.weight("main", function) > 0
    counts = re.findall(r"(\d+) calls are counted but not timed", run.err)
    assert sum(map(int, counts)) == untimed and hint in run.err
    assert ("time in them is left out" in run.err) == (function == "imported")


def test_a_function_with_no_exit_is_refused(timing):
    report = folded("--around", "never_returns", "--", returns(), status=1)
    assert "never returns" in report.err and "-e uprobe:" in report.err


@pytest.mark.parametrize("event, status, hint", [
    ("uprobe:nosuch", 2, "no symbol 'nosuch'"),
    ("uprobe:libnosuch:f", 2, "no program or library 'libnosuch'"),
    ("uprobe:counter", 2, "mem:"),
    ("uprobe:emit", 0, "never fired"),
    ("mem:nosuch:w", 2, "no symbol 'nosuch'"),
])
def test_a_probe_with_no_samples_says_why(uprobes, event, status, hint):
    assert hint in folded("-e", event, "--", causes(), "none", status=status).err


@pytest.mark.parametrize("flags", [[], ["-no-pie"]], ids=["pie", "fixed"])
def test_who_writes_a_variable_from_the_first_instruction(flags):
    with unprivileged() as user:
        program = user.copy(workload("causes.c", *flags))
        report = folded("-e", "mem:counter:w", "--", program, "spawn", **user.options)
    assert report.weight("spawn", "bump") == 1
    assert report.weight("in_thread", "light", "bump") == 20
    assert report.weight("in_child", "heavy", "bump") == 60
    assert bool(re.search("without address randomization", report.err)) == (not flags)


def test_who_writes_a_variable_of_a_running_process():
    with waiting("bump") as target, attached(target.pid, "-e", "mem:counter:w") as profiler:
        release(target)
        report = finished(profiler)
    assert (report.weight("light", "bump"), report.weight("heavy", "bump")) == (20, 60)


def test_a_programs_copy_of_a_librarys_variable_is_the_only_one():
    report = folded("-e", "mem:optind", "--", entries())
    assert report.weight("run") == 10 and "another of that name" not in report.err, report


def test_the_address_in_a_static_pie_is_not_guessed():
    program = workload("causes.c", "-static-pie")
    assert "then use -p" in folded("-e", "mem:counter:w", "--", program, "bump", status=1).err


@needs_root
def test_another_users_process_is_not_reported_as_lacking_the_symbol():
    with waiting("bump") as target, unprivileged() as nobody:
        report = folded("-e", "mem:counter:w", "-p", target.pid, status=1, **nobody.options)
    assert "another user" in report.err and "no symbol" not in report.err
