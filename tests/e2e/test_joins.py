"""Stacks that go on beyond the kernel's copy: joined where that is true, and otherwise cut."""
import subprocess

import pytest

from chains import MAIN, assert_chain, count, measure, profile
from harness import (WORKLOADS, folded, need, needs_root, running, unprivileged, with_compilers,
                     workload)
from sampling import let_run

RECURSION = "(;recurse){1000}"
CHAINS = {
    "recursion": f"{MAIN}({RECURSION};middle;leaf|(;recurse){{1,1000}})",  # or on the way
    "touched": f"{MAIN};touched;middle;leaf",
    "untouched": f"{MAIN};untouched(;middle;leaf)?",
    "untouched-leaf": f"{MAIN};untouched_leaf",
}
COMPILE = ["clang++", "-std=c++17", WORKLOADS / "templates.cc"]


def deep(*arguments, **options):
    return profile("-F", 999, *arguments, **options)


@pytest.mark.parametrize("kind, cc", with_compilers(CHAINS))
def test_joined(kind, cc):
    report = deep("--", workload("beyond_copy.c", cc=cc), 1, kind)
    assert_chain(report, CHAINS[kind])
    assert report.summary["joined"] >= 0.9 * report.summary["samples"]


def test_the_first_samples_of_a_deep_thread_are_joined_too():
    """They arrive before its stack is read."""
    with running(workload("beyond_copy.c"), 60, "recursion") as target:
        let_run(target.pid, 0.1)
        report = deep("-p", target.pid, "--duration", 0.3)
    assert report.summary["joined"] > 0 and "copy ended" not in report.err, report


@pytest.mark.parametrize("kind", ["recursion", "untouched-leaf"])
def test_joined_without_privilege(kind):
    with unprivileged() as user:
        report = deep("--", user.copy(workload("beyond_copy.c")), 1, kind, **user.options)
    assert_chain(report, CHAINS[kind])


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_a_tail_call_does_not_leave_the_last_caller_in_place(cc):
    report = deep("--", workload("beyond_copy.c", cc=cc), 1.5, "tail-call", 1)
    assert count(report, ".*;caller_a;.*;leaf_b.*") <= report.weight() / 50, report
    assert_chain(report, f"{MAIN};caller_by_jump{RECURSION};leaf_b.*", percent=50,
                 among=".*;leaf_b.*")


def test_joined_through_a_library_that_came_after_the_first_cut():
    library = workload("call_twice.c", "-shared", "-fPIC", name="libtwice.so")
    report = deep("--", workload("beyond_copy.c"), 1, "library", library)
    callers = f"{MAIN};through_library(;call_twice;dive)?"
    assert_chain(report, f"{callers}({RECURSION};middle;leaf|(;recurse){{1,1000}})")
    assert_chain(report, f"{callers}{RECURSION};middle;leaf", among=".*;leaf")


def test_no_join():
    report = deep("--no-join", "--", workload("beyond_copy.c"), 1, "recursion")
    cut = r"\[cut: copy ended\](;recurse)+"
    assert_chain(report, f"{cut};middle;leaf", percent=100, among=".*;leaf")
    assert_chain(report, f"{cut}(;middle;leaf)?|{MAIN}(;recurse)+")  # or on the way
    assert report.summary["joined"] == 0


def turns(seconds, stay):
    """The shares of samples under the right caller, and under the wrong one."""
    report = deep("--", workload("beyond_copy.c"), seconds, "alternate", stay)
    total = count(report, ".*;leaf_[ab].*")
    assert total >= 500 * seconds, report
    return [sum(count(report, f"{MAIN};caller_{caller}{RECURSION};leaf_{leaf}.*")
                for caller, leaf in pairs) / total for pairs in (["aa", "bb"], ["ab", "ba"])]


@pytest.mark.timed
@pytest.mark.parametrize("stay, seconds, least_right", [
    (0.0005, 1, 0.5), (0.005, 1.5, 0.5), (0.04, 1.5, 0.5), (1, 2, 0.8)])
def test_callers_that_alternate_are_joined_right_or_cut(stay, seconds, least_right):
    right, wrong = turns(seconds, stay)
    assert right >= least_right and wrong <= 1 / 50, (right, wrong)


def test_the_one_sample_of_a_long_wait_is_joined():
    report = folded("--no-kernel", "--no-inline", "-e", "off-cpu", "--",
                    workload("beyond_copy.c"), 0, "wait")
    assert count(report, f"{MAIN}{RECURSION};wait_once.*") >= 0.8 * report.weight(), report
    assert not report.weight("[cut: copy ended]", "wait_once"), report


@pytest.mark.timed
@pytest.mark.slow
def test_compiler():
    need("clang++")
    summary = deep("--", *COMPILE, "-O1", "-c", "-o", "/dev/null").summary
    assert summary["joined"] > 0
    share = (summary["whole"] + summary["joined"]) / summary["samples"]
    version = subprocess.check_output(["clang++", "-dumpversion"], text=True).strip()
    if not version.startswith("14."):
        pytest.skip(f"the share depends on the compiler's own stacks, and 99 % is clang 14's; "
                    f"clang {version} gave {share:.1%}")
    assert share >= 0.99, summary


@needs_root
def test_error_rate_on_shrunken_copies():
    need("clang++")
    figures = measure("-s", 16384, *COMPILE, "-fsyntax-only")
    assert figures["live joined"] >= 100, figures
    assert figures["live wrong"] <= figures["live joined"] / 500, figures
    assert figures["remembered wrong"] <= figures["live joined"] / 500, figures
