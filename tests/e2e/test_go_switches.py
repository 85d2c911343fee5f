"""Work on Go's system stack has its goroutine's callers. STACKTOP_GOS lists the compilers."""
import os
import platform
import re
import subprocess

import pytest

from chains import THREAD, profile
from harness import ROOT, WORKLOADS, folded, need, needs_root, stacktop
from switches import OTHER_STACK, USERS, assert_callers, judge, programs

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64",
                                reason="Go's other stack is read only on x86-64")

STARTED = r"runtime\.goexit;main\.[^;]+"
REPEATS = rf"{STARTED};main\.repeats"
INTO_C = r"main\._Cfunc_\w+;runtime\.cgocall;runtime\.asmcgocall"
INTO_GO = r"crosscall2;runtime\.cgocallback;(runtime\.cgocallbackg1?;)+_cgoexp_\w+"
CALLED_BACK = rf"{REPEATS};main\.callsBack;{INTO_C};c_outer;calledBack;{INTO_GO}"
# The runtime also asks for callers, when it samples an allocation and when it starts a thread.
ASKS = rf"({REPEATS};main\.asks|.*;runtime\.(mProf_Malloc|mcommoninit))(;runtime\.[^;]+)*"

CHAINS = {
    "c_first": rf"{REPEATS};main\.takesTurns;main\.first;{INTO_C}",
    "c_second": rf"{REPEATS};main\.takesTurns;main\.second;{INTO_C}",
    "c_deep": rf"{REPEATS};main\.deep(;main\.descends){{41}};{INTO_C}",
    "c_outer": rf"{REPEATS};main\.callsBack;{INTO_C}",
    "c_inner": rf"{CALLED_BACK};main\.calledBack;{INTO_C}",
    r"main\.calledBack;main\.spins": CALLED_BACK,
    r"runtime\.systemstack;runtime\.callers\.func1.*": ASKS,
    r"time\.now;.*": rf"({REPEATS};main\.tellsTime(;time\.\w+)+|.*;runtime\.gcMarkTermination)",
}
GROWTH = r"runtime\.morestack;runtime\.newstack;runtime\.copystack"


def build(go, folder, *flags):
    need(go, "gcc")
    environment = {**os.environ, "GOCACHE": str(ROOT / "build/go"), "GOPATH": str(folder),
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
    assert share(GROWTH, rf"{STARTED};main\.fresh(;main\.grows)+;{GROWTH}") >= 60, report
    assert not [stack for stack, _ in weights(report, r"runtime\.(schedule|goschedImpl)\b")
                if not re.match(r"\[cut|runtime\.(mcall|morestack|mstart)", stack)]
    judge(report, {r"main\.calledByThread;main\.spins":
                   rf"{THREAD};c_thread;calledByThread;{INTO_GO}",
                   r"runtime\.gcAssistAlloc1.*":
                   r"runtime\.goexit;.*;runtime\.gcAssistAlloc;runtime\.systemstack;[^;]+"})


@pytest.mark.parametrize("user", USERS)
def test_each_sample_has_its_own_goroutine(program, user):
    assert_runtime_work_has_its_callers(assert_callers(user, program, CHAINS, 3))


@needs_root
@pytest.mark.slow
def test_a_position_independent_program(go, tmp_path):
    assert_callers("root", build(go, tmp_path, "-buildmode=pie"), CHAINS, 3)


def test_a_stack_that_was_not_read_is_cut(program):
    report = stacktop("report", "--format", "stacks", "--no-join", "--", program, 0.2)
    assert "the callers are on another stack" in report.out, report
    report = profile("--no-join", "--", program, 0.3)
    samples, cut = judge(report, CHAINS)
    assert cut["c_first"] == samples["c_first"] > 0, report
    assert report.weight(OTHER_STACK, "runtime.asmcgocall", "c_first") == cut["c_first"]
    assert report.summary["joined"] == 0


@pytest.mark.slow
def test_perf_data_has_no_other_stack(program, tmp_path):
    need("perf")
    subprocess.run(["perf", "record", "-q", "-N", "-e", "cpu-clock", "--call-graph", "dwarf", "-o",
                    tmp_path / "perf.data", program, "0.3"], check=True)
    report = folded("--no-kernel", "--no-inline", tmp_path / "perf.data")
    samples, _ = judge(report, CHAINS)
    assert report.weight(OTHER_STACK, "runtime.asmcgocall", "c_first") == samples["c_first"] > 0


@pytest.mark.slow
def test_frame_pointers_give_no_whole_stack_without_the_goroutine(program):
    report = profile("--call-graph", "fp", "--", program, 1)
    found = weights(report, r"runtime\.callers\.func1")
    assert found
    assert all(re.match(rf"\[cut|{ASKS};", stack) for stack, _ in found), found
