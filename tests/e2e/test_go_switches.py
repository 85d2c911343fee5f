"""Work on Go's system stack has its goroutine's callers. STACKTOP_GOS lists the versions to test."""
import os
import platform
import re
import subprocess

import pytest

from chains import THREAD, profile
from harness import ROOT, WORKLOADS, need, needs_root, stacktop
from switches import OTHER_STACK, assert_callers, judge, profile_as, programs

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64",
                                reason="Go's other stack is read only on x86-64")

STARTED = r"runtime\.goexit;main\.[^;]+"
REPEATS = rf"{STARTED};main\.repeats"
INTO_C = r"main\._Cfunc_\w+;runtime\.cgocall;runtime\.asmcgocall"
INTO_GO = r"crosscall2;runtime\.cgocallback;(runtime\.cgocallbackg1?;)+_cgoexp_\w+"
CALLED_BACK = rf"{REPEATS};main\.callsBack;{INTO_C};c_outer;calledBack;{INTO_GO}"
RUNTIME = r"(;runtime\.[^;]+)*"

CHAINS = {
    "c_first": rf"{REPEATS};main\.takesTurns;main\.first;{INTO_C}",
    "c_second": rf"{REPEATS};main\.takesTurns;main\.second;{INTO_C}",
    "c_deep": rf"{REPEATS};main\.deep(;main\.descends){{41}};{INTO_C}",
    "c_outer": rf"{REPEATS};main\.callsBack;{INTO_C}",
    "c_inner": rf"{CALLED_BACK};main\.calledBack;{INTO_C}",
    r"main\.calledBack;main\.spins": CALLED_BACK,
    r"runtime\.systemstack;runtime\.callers\.func1.*": rf"{REPEATS};main\.asks{RUNTIME}",
    r"time\.now;.*": rf"({REPEATS};main\.tellsTime(;time\.\w+)+|.*;runtime\.gcMarkTermination)",
}
GROWTH = r"runtime\.morestack;runtime\.newstack;runtime\.copystack"


def build(go, folder, *flags):
    need(go, "gcc")
    environment = {**os.environ, "GOCACHE": str(ROOT / "build/go-cache"), "GOPATH": str(folder),
                   "CGO_ENABLED": "1", "CC": "gcc"}
    subprocess.run([go, "build", *flags, "-o", folder / "switches", WORKLOADS / "switches.go"],
                   check=True, env=environment, cwd=folder)

    # Go's own table names the rest.
    subprocess.run(["strip", "--wildcard", "-K", "c_*", "-K", "called*", folder / "switches"],
                   check=True)
    return folder / "switches"


@pytest.fixture(scope="module", params=programs("STACKTOP_GOS", "go"))
def go(request):
    return request.param


@pytest.fixture(scope="module")
def program(go, tmp_path_factory):
    return build(go, tmp_path_factory.mktemp("go"))


def weights(report, pattern):
    return [(stack, weight) for frames, weight in report.stacks
            if re.search(pattern, stack := ";".join(frames[1:]))]


def assert_runtime_work_has_its_callers(report):
    def share(inner, callers):
        found = weights(report, inner)
        right = sum(weight for stack, weight in found if re.match(callers, stack))
        return 100 * right / sum(weight for _, weight in found)

    # Other goroutines' stacks grow too, but only once.
    assert share(GROWTH, rf"{STARTED};main\.fresh(;main\.grows)+;{GROWTH}") >= 75, report
    assert not [stack for stack, _ in weights(report, r"runtime\.(schedule|goschedImpl)\b")
                if not re.match(r"\[cut|runtime\.(mcall|morestack|mstart)", stack)]
    judge(report, {r"main\.calledByThread;main\.spins":
                   rf"{THREAD};c_thread;calledByThread;{INTO_GO}",
                   r"runtime\.gcAssistAlloc1.*":
                   r"runtime\.goexit;.*;runtime\.gcAssistAlloc;runtime\.systemstack;[^;]+"})


@pytest.mark.parametrize("user", [pytest.param("root", marks=needs_root),
                                  pytest.param("other", marks=pytest.mark.slow)])
def test_each_sample_has_its_own_goroutine(program, user):
    report = profile_as(user, program, seconds=2.5 if user == "root" else 6)
    assert_callers(report, CHAINS)
    assert_runtime_work_has_its_callers(report)


@needs_root
@pytest.mark.slow
def test_a_position_independent_program(go, tmp_path):
    assert_callers(profile("--", build(go, tmp_path, "-buildmode=pie"), 3), CHAINS)


def test_a_stack_that_was_not_read_is_cut(program):
    report = stacktop("report", "--format", "stacks", "--no-join", "--", program, 0.2)
    assert "the callers are on another stack" in report.out, report
    report = profile("--no-join", "--", program, 0.3)
    samples, cut = judge(report, CHAINS)
    assert cut["c_first"] == samples["c_first"] > 0, report
    assert report.weight(OTHER_STACK, "runtime.asmcgocall", "c_first") == cut["c_first"]
    assert report.summary["joined"] == 0


@pytest.mark.slow
def test_frame_pointers_give_no_whole_stack_without_the_goroutine(program):
    report = profile("--call-graph", "fp", "--", program, 1)
    found = weights(report, r"runtime\.callers\.func1")
    assert found
    assert all(re.match(rf"\[cut|{REPEATS};main\.asks;", stack) for stack, _ in found), found
