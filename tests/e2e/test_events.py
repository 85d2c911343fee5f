"""Counters and their syntax, and that an event with no samples gets an explanation."""
import os
import re
import subprocess
from pathlib import Path

import pytest

from causes import causes, has_pmu, need_working, needs_no_pmu, waiting
from harness import BUILD, folded, need, stacktop, unprivileged


def our_attrs(events, **environment):
    out = subprocess.run([BUILD / "bench/event_attrs", events], check=True, text=True,
                         stdout=subprocess.PIPE, env={**os.environ, **environment}).stdout
    return [{name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", line)}
            for line in out.splitlines()]


def perf_attrs(events):
    err = subprocess.run(["perf", "stat", "-vv", "-e", events, "true"], text=True,
                         capture_output=True).stderr
    pattern = r"^  (?:\{ \w+, )?(\w+)(?: \})? +(0x[0-9a-f]+|\d+)\b"
    return [{name: int(value, 0) for name, value in re.findall(pattern, block, re.MULTILINE)}
            for block in err.split("perf_event_attr:")[1:]]


@pytest.mark.skipif(has_pmu or os.geteuid() != 0,
                    reason="perf retries with other attributes given a PMU or no privilege")
def test_attributes_match_those_of_perf():
    need("perf")
    listed = ["cycles", "instructions:u", "cache-references:k", "cache-misses:upp", "branches:ppp",
              "branch-misses:uk", "bus-cycles:D", "ref-cycles:G", "stalled-cycles-frontend",
              "idle-cycles-backend:h", "faults", "minor-faults:u", "major-faults", "cs",
              "migrations", "alignment-faults", "emulation-faults", "task-clock", "r1a8:kp",
              "L1-dcache-load-misses", "L1-dcache-stores", "L1-icache-prefetch-misses", "LLC-loads",
              "LLC-store-misses", "dTLB-load-misses:u", "iTLB-loads", "branch-load-misses",
              "node-prefetches", "l1d-write-miss", "software/config=2/u", "mem:0x1000/8:w",
              "mem:0x2000"]
    ours, perfs = our_attrs(",".join(listed)), perf_attrs(",".join(listed))
    assert len(ours) == len(perfs) == len(listed)
    for name, our, perf in zip(listed, ours, perfs):
        assert our == {field: perf.get(field, 0) for field in our}, name


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the names are Intel's")
def test_vendor_names_give_the_codes_in_the_manual():
    need_working("libpfm4")
    miss, walk = our_attrs("mem_load_retired.l3_miss:upp,DTLB_LOAD_MISSES:WALK_COMPLETED",
                           LIBPFM_FORCE_PMU="skl")
    assert (miss["config"] & 0xffff, miss["precise_ip"], miss["exclude_kernel"]) == (0x20d1, 2, 1)
    assert walk["config"] & 0xffff == 0x0e08


def test_page_faults_are_counted_exactly_by_caller():
    report = folded("-e", "page-faults:u", "--", causes(), "touch")
    assert report.weight("main", "light", "touch") == pytest.approx(20, abs=3)
    assert report.weight("main", "heavy", "touch") == pytest.approx(60, abs=3)


def test_each_sample_is_weighted_by_the_period():
    report = folded("-e", "page-faults/period=5/u", "--", causes(), "touch")
    assert report.weight("touch") == pytest.approx(80, abs=15)
    assert report.weight() == 5 * report.summary["samples"]


def test_faults_can_be_grouped_by_address():
    report = folded("-e", "page-faults:u", "--by", "field:addr", "--", causes(), "touch")
    roots = {frames[0] for frames, _ in report.stacks if frames[-1] == "touch"}
    assert len(roots) >= 3 and all(re.search(r"0x[0-9a-f]+000$", root) for root in roots), report


def test_several_events_are_in_one_report():
    report = stacktop("report", "-e", "cpu/freq=4000/,page-faults", "-e", "minor-faults:u", "--",
                      causes(), "spin")
    assert all(name in report.out for name in ["cpu", "page-faults", "minor-faults:u", "spin"])


@needs_no_pmu
def test_cycles_falls_back_to_the_timer_and_says_so():
    report = folded("-e", "cycles:u", "-F", 4000, "--", causes(), "spin")
    assert re.search(r"cycles:u .*falling back to cpu-clock", report.err)
    assert report.share("spin") > 80


@needs_no_pmu
def test_an_unavailable_event_does_not_stop_the_others():
    report = folded("-e", "cache-misses,page-faults", "--", causes(), "touch")
    assert "cannot sample cache-misses: there are no hardware counters" in report.err
    assert report.weight("touch") >= 80
    assert "no hardware counters" in folded("-e", "cache-misses", "--", "true", status=1).err


@pytest.mark.parametrize("typed, meant", [("page-fault", "page-faults"), ("CYLCES", "cycles"),
                                          ("LLC-load-mises", "LLC-load-misses")])
def test_a_misspelt_name_gets_a_suggestion(typed, meant, tmp_path):
    report = folded("-e", typed, "--", "touch", tmp_path / "ran", status=2)
    assert f"did you mean '{meant}'?" in report.err
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("event, reason", [
    ("emulation-faults", "never fired"),
    ("page-faults/period=1000000/", "period of 1,000,000 is too long"),
    ("cpu/freq=1/", "period is too long"),
    ("context-switches:u", "only in the kernel"),
])
def test_an_event_with_no_samples_says_why(event, reason):
    assert reason in folded("-e", event, "--", causes(), "touch").err


def test_a_long_period_of_a_task_s_own_timer_is_not_blamed_on_short_tasks():
    with unprivileged() as user:
        report = folded("-F", 1, "--", "sleep", 0.05, **user.options)
    assert "period is too long" in report.err and "short tasks" not in report.err, report


def test_a_sleeping_target_is_reported_as_asleep():
    with waiting("touch") as target:
        assert "asleep" in folded("-p", target.pid, "--duration", 0.2).err


def test_without_privilege_a_kernel_event_names_the_fix():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        pytest.skip("perf_event_paranoid lets anyone sample the kernel")
    with unprivileged() as user:
        report = folded("-e", "context-switches,page-faults", "--", user.copy(causes()), "touch",
                        **user.options)
    assert re.search(r"context-switches.*only in the kernel.*perf_event_paranoid=1", report.err)
    assert report.weight("touch") >= 80


def test_every_listed_event_can_be_sampled():
    listing = stacktop("events").out
    names = re.findall(r"^  ([a-zA-Z][\w./-]*) +anyone", listing, re.MULTILINE)[:16]
    assert {"cpu", "off-cpu", "wall", "page-faults"} <= set(names)
    assert ("cache-misses" in re.findall(r"^  (\S+)", listing, re.MULTILINE)) <= has_pmu
    assert "cannot sample" not in folded("-e", ",".join(names), "--", "true").err


def test_a_pattern_narrows_the_list():
    names = re.findall(r"^  (\S+)", stacktop("events", "m*-faults").out, re.MULTILINE)
    assert names == ["minor-faults", "major-faults"]
