"""With -fsplit-stack, the callers are on earlier segments."""
import platform

import pytest

from chains import MAIN, profile
from harness import need, workload
from switches import USERS, assert_callers, judge

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64",
                                reason="gcc has no -fsplit-stack for this machine")

CHAINS = {f"{name}_leaf": rf"{MAIN};{name}(;__morestack;down){{6}}(;__morestack)?"
          for name in ("first", "second")}


def segments():
    need("ld.gold")
    return workload("segments.c", "-fsplit-stack", "-fuse-ld=gold")


@pytest.mark.parametrize("user", USERS)
def test_each_sample_has_its_own_callers(user):
    assert_callers(user, segments(), CHAINS, 1.2)


def test_a_segment_that_was_not_read_is_cut():
    samples, cut = judge(profile("--no-join", "--", segments(), 0.2), CHAINS)
    assert cut == samples and samples.total() >= 100
