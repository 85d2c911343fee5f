"""Judges each sample of a workload whose stacks go on in others."""
import os
import re
from collections import Counter

from chains import profile
from harness import unprivileged

OTHER_STACK = "[cut: other stack]"


def programs(variable, default=None):
    """Those listed in the variable, separated by colons, as `make check-runtimes` does."""
    return os.environ[variable].split(":") if variable in os.environ else [default]


def profile_as(user, program, *options, seconds):
    """Root reads with BPF, and any other user with pinned readers."""
    if user == "root":
        return profile(*options, "--", program, seconds)
    with unprivileged() as nobody:
        return profile(*options, "-F", 1000, "--", nobody.copy(program), seconds, **nobody.options)


def judge(report, chains):
    """
    `chains` maps a pattern for the innermost frames to the one for their callers. No sample may
    have others, though a cut one lacks the first. Counts each pattern's samples, and the cut ones.
    """
    samples, cut = Counter(), Counter()
    for (_, *frames), weight in report.stacks:
        stack = ";".join(frames)
        for inner, callers in chains.items():
            if not re.search(rf"(^|;){inner}$", stack):
                continue
            samples[inner] += weight
            if stack.startswith("[cut"):
                cut[inner] += weight
            else:
                assert re.fullmatch(f"{callers};{inner}", stack), stack
    return samples, cut


def assert_callers(report, chains, percent=95):
    """Every kind is seen with its callers, and so are most samples."""
    samples, cut = judge(report, chains)
    assert all(samples[inner] > 2 * cut[inner] for inner in chains), (samples, cut)
    assert 100 * cut.total() <= (100 - percent) * samples.total(), (samples, cut, report.err)
