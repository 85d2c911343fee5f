"""Stacks through the trampolines that CPython generates with -X perf."""
import os
import platform
import re
import shutil
import subprocess

import pytest

from binaries import with_own_map
from chains import MAIN, assert_chain, count, profile
from harness import folded, need, unprivileged, workload

SECONDS = 0.3
FIRST, SECOND = r"py::first:a\.py_\[j\]", r"py::second:a\.py_\[j\]"
UNNAMED = r"\[jit\]_\[j\]"
CUT = r"\[cut: no unwind info\]"
IS_X86 = platform.machine() == "x86_64"

# Each form, and how many instructions it has.
FORMS = ({"FRAMED": 5, "GUARDED_FRAMED": 6, "BARE": 4, "GUARDED_BARE": 5} if IS_X86 else
         {"FRAMED": 5, "GUARDED_FRAMED": 6, "SIGNED_A": 7, "SIGNED_B": 7})
HARDEST = "BARE" if IS_X86 else "FRAMED"

forms = pytest.mark.parametrize("form", FORMS)
x86_only = pytest.mark.skipif(not IS_X86, reason="needs x86-64")


def program(form=HARDEST, *flags):
    return workload("trampolines.c", "-rdynamic", f"-DFORM={form}", *flags)


def live(folder, binary, mode, *arguments):
    with with_own_map(folder, f"cd {folder}", binary, SECONDS, mode) as command:
        return profile(*arguments, "--", *command)


def recorded(folder, binary, mode, *arguments):
    need("perf")
    with with_own_map(folder, f"cd {folder}", binary, SECONDS, mode) as command:
        run = subprocess.run(["perf", "record", "--no-buildid-cache", "--no-bpf-event", "-k1", "-e",
                              "cpu-clock:u", "-F", "2000", "--call-graph", "dwarf,16384", "-o",
                              folder / "perf.data", "--", *map(str, command)], capture_output=True,
                             timeout=120, env={**os.environ, "DEBUGINFOD_URLS": ""})
        if run.returncode and b"perf_event_paranoid" in run.stderr:
            pytest.skip("perf may not sample here")
        assert run.returncode == 0, run.stderr
        return folded("--no-inline", *arguments, folder / "perf.data")


sources = pytest.mark.parametrize("source", [live, recorded])


def assert_exact(report):
    """Every sample in or below a trampoline has the whole chain."""
    assert_chain(report, f"{MAIN};run;{FIRST}(;evaluate(;{SECOND}(;innermost)?)?)?", percent=100,
                 among=r".*(_\[j\]|\bevaluate|\binnermost)")


@sources
@forms
def test_every_stack_is_exact(source, form, tmp_path):
    assert_exact(source(tmp_path, program(form), "plain"))


@sources
@pytest.mark.parametrize("form", sorted({HARDEST, "FRAMED"}))
def test_with_libunwind(source, form, tmp_path):
    assert_exact(source(tmp_path, program(form), "plain", "--unwinder", "libunwind"))


def test_with_no_frame_pointer_guesses(tmp_path):
    assert_exact(live(tmp_path, program("FRAMED"), "plain", "--call-graph", "dwarf"))


@x86_only
@sources
@forms
@pytest.mark.slow
def test_a_stop_at_each_instruction(source, form, tmp_path):
    report = source(tmp_path, program(form), "step")
    assert_chain(report, rf"{MAIN};run;{FIRST};evaluate;{SECOND};[^;]+;on_step;stop_\d",
                 percent=100, among=r".*stop_\d")
    assert len(set(re.findall(r"stop_\d", report.out))) == FORMS[form], report


@sources
def test_a_jitdump_serves_as_the_map(source, tmp_path):
    assert_exact(source(tmp_path, program(), "dump"))


@x86_only
@pytest.mark.parametrize("unwinder", ["auto", "libunwind"])
def test_after_perf_inject(unwinder, tmp_path):
    recorded(tmp_path, program("FRAMED"), "inject")
    subprocess.run(["perf", "--buildid-dir", "ids", "inject", "--jit", "-i", "perf.data", "-o",
                    "injected.data"], cwd=tmp_path, check=True, timeout=120,
                   env={**os.environ, "DEBUGINFOD_URLS": ""})
    report = folded("--no-inline", "--unwinder", unwinder, tmp_path / "injected.data")
    assert_chain(report, f"{MAIN};run;py::first:a.py;evaluate;py::second:a.py;innermost",
                 percent=100, among=".*innermost")


def test_the_code_is_enough_without_a_map():
    """With -X perf_jit, CPython keeps the names in a buffer until it exits."""
    report = profile("--duration", 1, "--", program(), 5, "unlisted")
    assert count(report, f"{MAIN};run;{UNNAMED};evaluate;{UNNAMED};innermost"), report


def test_the_map_is_enough_where_memory_may_not_be_read():
    with unprivileged() as user:
        with with_own_map(user.folder, "true", user.copy(program()), SECONDS, "private") as command:
            assert_exact(profile("--", *command, **user.options))


@sources
def test_a_child_uses_its_parents_trampolines(source, tmp_path):
    assert_exact(source(tmp_path, program(), "fork"))


def test_a_stack_deeper_than_the_copy_is_joined(tmp_path):
    report = live(tmp_path, program(), "deep", "--call-graph", "auto,4096")
    exact = f"{MAIN};run(;{FIRST};evaluate){{301}};{SECOND};innermost"
    assert_chain(report, exact, percent=100, among=r"(?!\[cut: copy ended).*innermost")


@x86_only
@pytest.mark.parametrize("source, mode, callers", [
    (live, "unlisted", f"{MAIN};run;{UNNAMED};evaluate"), (recorded, "renamed", CUT),
    (recorded, "resized", CUT)])
def test_other_code_is_not_taken_for_a_trampoline(source, mode, callers, tmp_path):
    """Live, it is stepped by its own instructions. A recording does not have them."""
    assert_chain(source(tmp_path, program("BARE", "-DDECOY"), mode), f"{callers};[^;]+;innermost",
                 percent=100, among=".*innermost")


@x86_only
def test_no_caller_is_skipped_when_nothing_identifies_the_code(tmp_path):
    """The frame pointer that a bare trampoline leaves in place is its caller's."""
    report = recorded(tmp_path, program("BARE", "-fno-omit-frame-pointer"), "unlisted")
    assert_chain(report, f"{CUT};{UNNAMED};innermost", percent=100, among=".*innermost")


def test_a_recording_whose_interpreter_is_missing(tmp_path):
    copy = shutil.copy(program(), tmp_path)
    recorded(tmp_path, copy, "plain")
    os.unlink(copy)
    report = folded(tmp_path / "perf.data")
    assert count(report, f"{CUT};{UNNAMED}"), report


@x86_only
def test_a_caller_whose_rule_needs_another_register(tmp_path):
    report = live(tmp_path, program("BARE", "-DVIA_RBX"), "plain")
    assert_chain(report, f"{MAIN};run;via_rbx;{FIRST};evaluate;{SECOND};innermost", percent=100,
                 among=".*innermost")
