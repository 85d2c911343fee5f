"""A fault during a run is reported, the samples so far are kept, and the target keeps running."""
import os
import re
import resource
import signal
from pathlib import Path

import pytest

from harness import folded, needs_root, running, wait_until, workload
from machine import KERNEL
from sampling import (cpu_time, family, hold, let_run, needs_two_cpus, profiling, shim,
                      thread_status)
from terminal import terminal

counts_losses_by_event = KERNEL >= (6, 0)


def test_a_killed_target_keeps_its_samples():
    with family("pair") as pair, profiling("-p", pair.pid) as profiler:
        let_run(pair.pid, 0.2)
        pair.kill()
        assert profiler.finish().weight("main", "pair", "in_first")


@pytest.mark.parametrize("delay", [0, 0.005, 0.01, 0.02, 0.04])
def test_a_target_killed_during_the_attach(delay):
    with family("crowd", 300) as crowd:
        with running("sh", "-c", f"sleep {delay}; kill -9 {crowd.pid}"):
            report = folded("-p", crowd.pid, status=None, timeout=30)
    assert report.status == 0 or (report.status == 1 and "exited" in report.err), report


def test_the_target_outlives_a_killed_stacktop():
    with family("pair") as pair:
        with profiling("-p", pair.pid, "-e", "cpu,off-cpu") as profiler:
            profiler.signal(signal.SIGKILL)
        let_run(pair.pid, 0.05)
        assert pair.poll() is None


@pytest.mark.parametrize("target_ends", [False, True])
@pytest.mark.timed
def test_what_is_missed_while_stopped_is_counted(target_ends):
    if not counts_losses_by_event and target_ends:
        pytest.skip("before Linux 6.0 a loss is reported only with the next record")
    with running(workload("split.c"), 60) as split:
        start = cpu_time(hold(split).pid)
        with profiling("-p", split.pid, "-F", 4000, "--call-graph", "dwarf,32768") as profiler:
            profiler.signal(signal.SIGSTOP)
            split.send_signal(signal.SIGCONT)
            let_run(split.pid, 0.5)
            if not target_ends:
                profiler.signal(signal.SIGCONT)
                let_run(split.pid, 0.2)
            split.kill()
            expected = 4000 * (cpu_time(split.pid) - start)
            profiler.signal(signal.SIGCONT)
            report = profiler.finish()
    counts = report.summary
    assert counts["lost"] > 500 and "cannot keep up" not in report.err, report
    assert "a ring was full" in report.err
    assert counts["samples"] + counts["lost"] == pytest.approx(expected, rel=0.2), report


def lose_task_records(churn, profiler):
    """Overflows a ring, and leaves stacktop stopped. Returns the child whose fork was lost."""
    os.sched_setaffinity(churn.pid, {min(os.sched_getaffinity(0))})
    profiler.signal(signal.SIGSTOP)
    churn.stdin.write(b"g")
    assert churn.stdout.readline() == b"ready\n"
    with open(f"/proc/{churn.pid}/task/{churn.pid}/children") as children:
        return int(children.read())


def test_lost_task_records_are_recovered_from_proc():
    with family("churn", 20000) as churn, profiling("-p", churn.pid) as profiler:
        child = lose_task_records(churn, profiler)
        profiler.signal(signal.SIGCONT)
        let_run(child, 0.9)
        churn.kill()
        report = profiler.finish()
    assert "/proc was read again" in report.err
    assert report.weight("main", "churn", "in_second") > 300, report


@needs_two_cpus
@pytest.mark.parametrize("whole_machine", [False, pytest.param(True, marks=needs_root)])
def test_cpus_go_offline_and_come_online(whole_machine, tmp_path):
    online = tmp_path / "online"
    online.write_text("0\n")
    with running(workload("split.c"), 60) as split:
        os.sched_setaffinity(split.pid, {1})
        with profiling(*(["-a"] if whole_machine else ["-p", split.pid]), "--by", "pid",
                       "-F", 249, **shim(online=online)) as profiler:
            (tmp_path / "new").write_text("1\n")
            (tmp_path / "new").rename(online)
            profiler.wait_for_message("CPU 1 came online")
            let_run(split.pid, 0.1)
            report = profiler.interrupt()
    assert "CPU 0 went offline" in report.err and "CPU 1 came online" in report.err
    assert any(str(split.pid) in frames[0] and "leaf" in frames for frames, _ in report.stacks)


@needs_two_cpus
def test_a_cpu_that_goes_offline_as_we_start():
    report = folded("--", "taskset", "-c", 0, workload("split.c"), 0.1, **shim(dead_cpu=1))
    assert report.weight("main", "caller_60", "leaf"), report


def take_descriptors_from(profiler):
    """Makes every open fail while sampling lasts, but leaves a sanitizer enough at the exit."""
    resource.prlimit(profiler.process.pid, resource.RLIMIT_NOFILE, (16, 16))


def mappings(pid):
    """Each mapped file's path, with the mapping's permissions and size."""
    found = re.findall(r"^(\w+)-(\w+) (\S+) .*? (/.*)", Path(f"/proc/{pid}/maps").read_text(), re.M)
    return {(path, mode, int(end, 16) - int(start, 16)) for start, end, mode, path in found}


def has_opened_binaries(profiler, pid):
    """Whether stacktop has mapped the whole of each binary of this process, and is idle."""
    ours = profiler.process.pid
    wanted = {path: os.path.getsize(path) for path, mode, _ in mappings(pid) if "x" in mode}
    whole = {path for path, _, size in mappings(ours) if path in wanted and size >= wanted[path]}
    states = [stat.read_text() for stat in Path(f"/proc/{ours}/task").glob("*/stat")]
    return whole == set(wanted) and all(") S " in state for state in states)


def wait_for_rounds(profiler, count):
    """Waits until the sampler thread has slept this many more times. It must not end."""
    def sleeps():
        status = thread_status(profiler.process.pid, "sampler")
        assert status, profiler.finish()
        return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.M)[1])

    end = sleeps() + count
    wait_until(lambda: sleeps() >= end)


def test_descriptors_run_out_during_the_run():
    with family("pair") as pair, profiling("-p", hold(pair).pid, "-F", 4000) as profiler:
        wait_until(lambda: has_opened_binaries(profiler, pair.pid))
        take_descriptors_from(profiler)
        pair.send_signal(signal.SIGCONT)
        profiler.wait_for_message("the stack copy keeps its size")
        profiler.wait_for_message("new processes and libraries may be missed")
        let_run(pair.pid, 0.6)
        wait_for_rounds(profiler, 3)
        assert profiler.process.poll() is None, profiler.finish()
        report = profiler.interrupt()
        assert pair.poll() is None
    assert "the stack copy keeps its size: too few file descriptors" in report.err
    assert "new processes and libraries may be missed: too few file" in report.err, report
    assert "hides its addresses" not in report.err, report
    assert report.weight("main", "pair", "in_first") > 400, report


def test_a_task_that_cannot_be_looked_up_is_not_treated_as_exited():
    with family("churn", 20000) as churn, profiling("-p", churn.pid) as profiler:
        os.kill(lose_task_records(churn, profiler), signal.SIGKILL)
        take_descriptors_from(profiler)
        profiler.signal(signal.SIGCONT)

        # The periodic check that reports this also looks for targets that have exited.
        profiler.wait_for_message("new processes and libraries may be missed")
        wait_for_rounds(profiler, 3)
        assert profiler.process.poll() is None, profiler.finish()
        report = profiler.interrupt()
    assert "/proc was read again" in report.err, report


@needs_two_cpus
def test_an_unreadable_list_of_cpus_changes_nothing(tmp_path):
    online = tmp_path / "online"
    online.write_text("1\n")
    with family("pair") as pair:
        with profiling("-p", pair.pid, **shim(online=online)) as profiler:
            online.unlink()
            profiler.wait_for_message("shim: the list of CPUs is missing")
            report = profiler.interrupt()
    assert "online" not in report.err and "offline" not in report.err, report


@pytest.mark.timed
def test_the_rate_is_lowered_with_weights_to_match():
    """The reference unwinder cannot walk deep stacks as fast as these faults come."""
    report = folded("-e", "page-faults", "-c", 1, "--unwinder", "libunwind", "--max-memory", "16M",
                    "--", workload("family.c"), "flood", 200000)
    assert "cannot keep up" in report.err
    lost = report.summary["lost"]
    assert lost < 100000, report
    assert report.weight("take_faults", "touch") + lost == pytest.approx(200000, rel=0.1), report


@needs_two_cpus
@pytest.mark.timed
def test_a_loss_during_a_change_of_copy_size_counts_once():
    """With a period of 1, the backup ring would hold all the faults of the stall."""
    if not counts_losses_by_event:
        pytest.skip("before Linux 6.0 a loss is reported only for a whole ring")
    report = folded("-e", "page-faults", "-c", 2, "--no-join", "--", "taskset", "-c", 0,
                    workload("family.c"), "dive", 8000, **shim(stall=600))
    lost = report.summary["lost"]
    assert lost > 500, report
    assert report.weight("take_faults", "touch") + 2 * lost == pytest.approx(8000, abs=200), report


@pytest.mark.slow
@pytest.mark.timed
def test_the_header_says_how_few_events_are_sampled():
    with terminal("-e", "page-faults", "-c", 1, "--unwinder", "libunwind", "--max-memory", "16M",
                  "--", workload("family.c"), "flood", 2000000, size=(120, 24)) as screen:
        screen.expect(r"\A.*page-faults sampled 1 in \d+")
