"""Tracepoints: by stack, by field, weighted by a field, and never attributed to the wrong task."""
import re
import subprocess
from pathlib import Path

import pytest

from causes import causes, need_working
from harness import folded, needs_root, stacktop, unprivileged

pytestmark = needs_root
WRITE = "syscalls:sys_enter_write"


@pytest.fixture(autouse=True)
def tracepoints():
    need_working("tracefs", "libtraceevent")


def test_each_hit_has_its_user_stack_and_nothing_is_mounted():
    mounts = Path("/proc/mounts").read_text().count("tracefs")
    report = folded("-e", WRITE, "--", "sh", "-c", f"{causes()} emit; cat /proc/mounts >&2")
    assert report.weight("main", "light", "emit") == report.weight("main", "heavy", "emit") == 20
    assert len(re.findall("tracefs", report.err)) == mounts


def test_a_field_weights_the_callers():
    report = folded("-e", WRITE, "--weight", "field:count", "--", causes(), "emit")
    assert (report.weight("light", "emit"), report.weight("heavy", "emit")) == (20, 60)


def test_a_field_groups_the_stacks():
    report = folded("-e", WRITE, "--by", "field:count", "--", causes(), "emit")
    roots = {(frames[0][-1], "heavy" in frames) for frames, _ in report.stacks}
    assert roots == {("1", False), ("3", True)}


def test_a_text_field():
    report = folded("-e", "sched:sched_process_exec", "--by", "field:filename", "--", "sh", "-c",
                    f"{causes()} none; true")
    assert any(frames[0].endswith(str(causes())) for frames, _ in report.stacks), report


def test_fields_survive_a_recording(tmp_path):
    stacktop("record", "-e", WRITE, "-o", tmp_path / "writes", "--", causes(), "emit")
    assert folded(tmp_path / "writes", "--weight", "field:count").weight("heavy", "emit") == 60


def test_a_glob_gives_an_event_for_each_match():
    report = stacktop("report", "-e", "syscalls:sys_e*_write", "--", causes(), "emit")
    assert WRITE in report.out and "syscalls:sys_exit_write" in report.out
    assert report.summary["samples"] == 80


def test_a_wide_glob_gets_one_short_notice():
    report = stacktop("report", "-e", "syscalls:sys_enter_[s-w][c-r]*", "--", causes(), "emit")
    assert f"{WRITE}: 40 samples" in report.out
    assert re.search(r"no samples of .* and \d+ more: it never fired", report.err)


def test_a_tracepoint_that_counts_time_gives_one_sample_a_hit():
    report = folded("-e", "sched:sched_stat_runtime", "--", causes(), "doze")
    assert "throttled" not in report.err
    assert 40 <= report.summary["samples"] < report.weight()


def test_an_interrupt_is_not_attributed_to_the_task():
    report = folded("-e", "timer:hrtimer_expire_entry", "--", causes(), "spin")
    assert report.weight() > 0
    assert {frames[0] for frames, _ in report.stacks} == {"[interrupt]"}
    assert report.weight("spin") == 0


def test_block_requests_point_to_the_event_that_has_the_task():
    # A program that is not in the page cache yet would be read from the disk.
    subprocess.run([causes(), "none"], check=True)
    report = folded("-e", "block:block_rq_i*", "--", causes(), "none")
    assert "to see that task, use block:block_bio_queue" in report.err
    assert re.search(r"block:block_rq_issue.*never fired", report.err)


@pytest.mark.parametrize("arguments, hint", [
    (["-e", "sched:sched_swich"], "did you mean 'sched:sched_switch'"),
    (["-e", "sched_switch"], "did you mean 'sched:sched_switch'"),
    (["-e", "nosuch:*"], "unknown event"),
    (["-e", WRITE, "--by", "field:bytes"], "fd buf count"),
])
def test_mistakes(arguments, hint):
    assert hint in folded(*arguments, "--", "true", status=2).err


def test_they_are_listed_with_their_fields():
    assert re.search(r"block:block_bio_queue +root +fields: .*nr_sector",
                     stacktop("events", "block:*").out)
    assert re.search(r"^  sched:\* +root", stacktop("events").out, re.MULTILINE)


def test_without_root_the_other_events_are_sampled():
    with unprivileged() as user:
        report = folded("-e", f"{WRITE},page-faults", "--", user.copy(causes()), "touch",
                        **user.options)
    assert f"cannot sample {WRITE}: tracepoints need root" in report.err
    assert report.weight("touch") >= 80
