"""A user's locked memory is shared between the CPUs' rings, so many CPUs mean small rings."""
import os
import re
import resource

import pytest

from chains import MAIN, assert_chain
from harness import folded, needs_root, stacktop, unprivileged, workload
from sampling import limit, new_uid

USUAL_LIMIT = 8 << 20
pytestmark = needs_root


def with_limit(user, size):
    return {**user.options, **limit(resource.RLIMIT_MEMLOCK, size), "user": new_uid()}


@pytest.mark.parametrize("flags, samples, message", [(["-F", 999], 200, "samples may be lost"),
                                                     ([], 50, "the default rate is 249 Hz")])
def test_the_rings_shrink_to_the_locked_memory(flags, samples, message):
    with unprivileged() as nobody:
        report = folded(*flags, "--", nobody.copy(workload("split.c")), 0.8,
                        **with_limit(nobody, 0))
    assert "locked memory allows only" in report.err and message in report.err
    assert report.weight("main", "caller_60", "leaf") > samples, report


@pytest.mark.parametrize("cpus", [16, 64])
@pytest.mark.timed
def test_a_default_run_on_many_cpus_is_whole_and_has_no_warning(cpus):
    with unprivileged() as nobody:
        options = with_limit(nobody, USUAL_LIMIT * os.cpu_count() // cpus)
        # On one CPU, whatever stalls the profiler stalls the target too, and so fills no ring.
        report = stacktop("-c", min(os.sched_getaffinity(0)), options["program"], "report",
                          "--format", "folded", "--no-inline", "--",
                          nobody.copy(workload("wide_frame.c")), 0.6,
                          **{**options, "program": "taskset"})
        doctor = stacktop("doctor", **options).out
    notices = [line for line in report.err.splitlines()[:-1] if "in the kernel is not" not in line]
    assert not notices and report.summary["lost"] == 0, report
    assert_chain(report, f"{MAIN};wide;outer;middle;leaf", percent=99, among=".*;leaf")
    assert re.search(r"locked memory .* for a default rate of \d+ Hz", doctor)
