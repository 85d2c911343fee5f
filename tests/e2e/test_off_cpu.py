"""-e off-cpu and -e wall, against the times that the workload measures for itself."""
import os
import re
import signal
import time

import pytest

from harness import STACKTOP, folded, needs_root, running, wait_until, workload
from machine import need_readable_memory, need_working
from sampling import family, hold, open_files, profiling, read_until_ready, ready, thread_status
from sampling import user  # noqa: F401


def run(user, event, *arguments, flags=()):  # noqa: F811
    """The report, and the workload's own figures."""
    report = folded("-e", event, *flags, "--", user.copy(workload("sleeper.c")), *arguments,
                    **user.options)
    return report, {name: int(us) for name, us in re.findall(r"(?m)^(\w+) (\d+)$", report.err)}


def of_thread(report, name):
    return sum(weight for frames, weight in report.stacks if frames[0] == name)


@pytest.mark.timed
def test_waits_are_weighted_by_time_and_not_by_count(user):  # noqa: F811
    report, measured = run(user, "off-cpu", "mixed", 0.8)
    total = measured["long"] + measured["short"]
    assert report.weight() == pytest.approx(total, rel=0.03), report
    assert report.share("main", "mixed", "long_sleep") == pytest.approx(
        100 * measured["long"] / total, abs=2), report
    short = report.share("main", "mixed", "short_sleeps")
    if user.options:
        assert report.weight("[short wait]"), report
        short += report.share("[short wait]") + report.share("[preempted]")
    assert short == pytest.approx(100 * measured["short"] / total, abs=2), report


@pytest.mark.timed
def test_on_and_off_add_up_to_the_wall_clock(user):  # noqa: F811
    report, measured = run(user, "wall", "wall", 0.7)
    for thread in ["first", "second"]:
        assert of_thread(report, thread) == pytest.approx(measured[thread], rel=0.03), report
    assert report.weight("hop", "work") and report.weight("hop", "usleep"), report


@pytest.mark.threads
def test_preempted_time_is_separate_from_blocked_time(user):  # noqa: F811
    started = time.monotonic()
    report, _ = run(user, "off-cpu", "crowded", 0.15, flags=["--by", "field:state"])
    elapsed = (time.monotonic() - started) * 1e6
    for frames, _ in report.stacks:
        assert ("preempted" in frames[0]) == (frames[-1] == "[preempted]"), report
    assert 200000 < report.weight("[preempted]") < 2 * elapsed, report
    assert any("blocked" in frames[0] and "run_pair" in frames for frames, _ in report.stacks)


def test_a_thread_that_was_blocked_before_the_attach(user):  # noqa: F811
    with ready(user.copy(workload("sleeper.c")), "stuck", **user.process_options) as stuck:
        need_readable_memory(stuck.pid, **user.process_options)
        report = folded("-e", "off-cpu", "-p", stuck.pid, "--duration", 0.5, "--to", 0.4,
                        **user.options)
        assert stuck.poll() is None
    assert report.share("main", "stuck", "pause") > 99, report
    assert report.weight() == 400000, report


@pytest.mark.threads
def test_a_wait_is_divided_among_the_time_slices_that_it_covers():
    with ready(workload("sleeper.c"), "stuck") as stuck:
        report = folded("-e", "off-cpu", "-p", stuck.pid, "--duration", 0.7, "--from", 0.3,
                        "--to", 0.5)
    assert report.weight("main", "stuck") == 200000, report


@pytest.mark.threads
def test_a_wait_appears_while_it_is_going_on(tmp_path):
    with ready(workload("sleeper.c"), "stuck") as stuck:
        with running(STACKTOP, "record", "-e", "off-cpu", "-p", stuck.pid, "--rotate", 1, "-o",
                     tmp_path / "waits.pb.gz"):
            wait_until(lambda: len(list(tmp_path.glob("waits*.pb.gz"))) > 1)
            first = min(tmp_path.glob("waits*.pb.gz"))
            assert folded(first).weight("main", "stuck") > 400000


def test_every_one_of_many_blocked_threads_gets_its_stack():
    with family("crowd", 300) as crowd:
        need_readable_memory(crowd.pid)
        report = folded("-e", "off-cpu", "-p", crowd.pid, "--by", "tid", "--duration", 0.4)
    assert len({frames[0] for frames, _ in report.stacks if "sleep_for_ever" in frames}) == 300


@needs_root
@pytest.mark.timed
def test_frequent_switches_are_subsampled_with_the_right_weights():
    report = folded("-e", "wall", "--", workload("sleeper.c"), "ping-pong", 1.2)
    measured = int(re.search(r"(?m)^first (\d+)$", report.err)[1])
    assert "very frequent context switches" in report.err
    assert of_thread(report, "first") == pytest.approx(measured, rel=0.03), report
    often, seldom = report.weight("volley", "often"), report.weight("volley", "seldom")
    assert often + seldom > 0.8 * measured, report
    assert 100 * often / (often + seldom) == pytest.approx(75, abs=10), report


@needs_root
@pytest.mark.timed
def test_very_frequent_switches_are_sampled_with_no_event_for_each_thread():
    def events(pid):
        return sum("perf_event" in name for name in open_files(pid))

    need_working("BPF")
    with running(workload("waits.c"), "pass", 60) as target:
        wait_until(lambda: thread_status(target.pid, "echo"))
        hold(target)
        with profiling("-e", "off-cpu", "-p", target.pid) as profiler:
            for_two_threads = events(profiler.process.pid)
            target.send_signal(signal.SIGCONT)
            wait_until(lambda: events(profiler.process.pid) == for_two_threads - os.cpu_count())
            time.sleep(0.3)
            report = profiler.interrupt()
    assert "very frequent context switches" in report.err
    assert min(report.weight("pass_bytes"), report.weight("run_job")) > 50_000, report


@needs_root
@pytest.mark.timed
def test_a_wait_whose_switches_were_lost_is_recovered():
    with ready(workload("sleeper.c"), "restless", 0.3) as sleeper:
        with profiling("-e", "off-cpu", "-p", sleeper.pid, "--call-graph", "dwarf,65528",
                       "--duration", 2.2, "--from", 1.7) as profiler:
            profiler.signal(signal.SIGSTOP)
            sleeper.stdin.write(b"g")
            read_until_ready(sleeper)
            profiler.signal(signal.SIGCONT)
            report = profiler.finish()
    assert report.summary["lost"] and report.share("stuck", "pause") > 99, report


@needs_root
def test_rare_long_waits_keep_their_deep_stacks():
    report = folded("-e", "off-cpu", "--no-join", "--", workload("sleeper.c"), "deep")
    assert report.share("main", "seldom_deep", "deep_sleep", of=["deep_sleep"]) == 100, report


@pytest.mark.timed
def test_a_thread_that_calls_exec_gets_no_more_time_under_its_old_id():
    started = time.monotonic()
    report = folded("-e", "wall", "--", workload("sleeper.c"), "exec")
    elapsed = (time.monotonic() - started) * 1e6
    assert report.weight("sleeper", "[running, not sampled]") < 50_000, report
    assert 490_000 < of_thread(report, "sleep") < elapsed, report
