"""Judges each sample of a workload whose stacks go on in others."""
import os
import re
from collections import Counter

import pytest

from chains import profile
from harness import needs_root, unprivileged

OTHER_STACK = "[cut: other stack]"

# Root reads with BPF, and any other user with pinned readers, which a busy machine makes late.
USERS = [pytest.param("root", marks=needs_root),
         pytest.param("other", marks=[pytest.mark.slow, pytest.mark.timed])]

# Reads start after a process's first samples.
START = 0.5


def programs(variable, default=None):
    """Those listed in the variable, separated by colons, as `make check-runtimes` does."""
    return os.environ[variable].split(":") if variable in os.environ else [default]


def profile_as(user, program, *options, seconds):
    if user == "root":
        return profile(*options, "--", program, seconds)
    with unprivileged() as nobody:
        return profile(*options, "-F", 1000, "--", nobody.copy(program), seconds, **nobody.options)


def judge(report, chains, most_wrong=0):
    """
    `chains` maps a pattern for the innermost frames to the one for their callers. A sample that is
    not cut must have those. Counts each pattern's samples, and the cut ones.
    """
    samples, cut, wrong = Counter(), Counter(), Counter()
    for (_, *frames), weight in report.stacks:
        stack = ";".join(frames)
        for inner, callers in chains.items():
            if not re.search(rf"(^|;){inner}$", stack):
                continue
            samples[inner] += weight
            if stack.startswith("[cut"):
                cut[inner] += weight
            elif not re.fullmatch(f"{callers};{inner}", stack):
                wrong[stack] += weight
    assert wrong.total() <= most_wrong * samples.total(), wrong
    return samples, cut


def assert_callers(user, program, chains, seconds):
    """Every kind of work, and nearly every sample, has its callers. Returns the report."""
    percent, most_wrong = (95, 0) if user == "root" else (80, 1 / 1000)
    report = profile_as(user, program, "--from", START, seconds=seconds)
    samples, cut = judge(report, chains, most_wrong)
    assert all(samples[inner] > 2 * cut[inner] for inner in chains), (samples, cut)
    assert 100 * cut.total() <= (100 - percent) * samples.total(), (samples, cut, report.err)
    return report
