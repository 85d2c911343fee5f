"""A long run of process churn, replayed through the real queue, analyser and profile."""
import pytest

from harness import BUILD, stacktop, workload


@pytest.mark.threads
def test_totals_and_descriptors_survive_churn_under_a_memory_cap():
    report = stacktop(0.1, 200, 900, 2, 16, "--", workload("split.c"), 0.2,
                      program=BUILD / "bench/replay")
    lines = [line.split() for line in report.out.splitlines()]
    figures = {name: float(value) for name, value in lines}
    assert figures["counted"] == figures["sent"] > 80000
    assert figures["whole"] > 0.95 * figures["sent"]
    descriptors = [int(value) for name, value in lines if name == "descriptors"]
    assert len(descriptors) > 2 and min(descriptors) == max(descriptors) > 0
