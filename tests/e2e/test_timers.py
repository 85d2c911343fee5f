"""CPU time is sampled in full or said to be missing; lost records and our cost are not hidden."""
import json
import re
import signal
import subprocess
import time

import pytest

from harness import STACKTOP, folded, needs_root, running, stacktop, unprivileged, workload
from machine import need_working
from sampling import (hold, needs_two_cpus, new_uid, profiling, read_until_ready,  # noqa: F401
                      ready, shim, user)
from terminal import terminal

ON_ONE_CPU = ("taskset", "-c", "0")
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}


def truth(text):
    """Milliseconds by name, as the workload printed them."""
    return {name: int(value) for name, value in re.findall(r"^(\w+) (\d+)$", text, re.M)}


def missed_percent(report):
    found = re.search(r"(\d+)% of CPU time not sampled", report.err)
    return int(found[1]) if found else 0


def assert_near_truth(report, tolerance, *names):
    for name in names:
        assert report.weight(name) == pytest.approx(truth(report.err)[name], rel=tolerance), report


@needs_root
@pytest.mark.timed
@pytest.mark.parametrize("scene", [
    ("threads", 2.5, 300, 300),
    pytest.param(("processes", 10, 300, 300), marks=pytest.mark.slow),
    pytest.param(("threads", 15, 12000, 600), marks=pytest.mark.slow)], ids=str)
def test_short_tasks_and_their_parent_get_their_time(scene):
    need_working("BPF")
    report = folded("--", *ON_ONE_CPU, workload("timers.c"), *scene)
    assert_near_truth(report, 0.1, "child_work", "parent_work")


@needs_root
@needs_two_cpus
@pytest.mark.timed
def test_threads_that_change_cpu_get_their_time():
    need_working("BPF")
    assert_near_truth(folded("--", workload("timers.c"), "hopping", 400, 800), 0.1, "child_work")


@needs_root
def test_short_processes_are_sampled_from_a_container_too():
    need_working("BPF")
    if subprocess.run(["unshare", "--pid", "--fork", "--mount-proc", "true"]).returncode:
        pytest.skip("namespaces may not be created here")
    report = stacktop("--pid", "--fork", "--mount-proc", STACKTOP,
                      "report", "--format", "folded", "--", workload("timers.c"), "processes", 0.4,
                      300, 0, program="unshare")
    assert report.weight("child_work") > truth(report.err)["child_work"] / 2, report


@needs_root
def test_other_processes_are_not_written_to_the_rings():
    """While nothing drains them, their samples would overflow the rings."""
    need_working("BPF")
    with ready(workload("timers.c"), "faults", 1) as target, \
            running(workload("timers.c"), "threads", 60, 300, 300, **QUIET), \
            profiling("-p", target.pid, "--call-graph", "auto,65528") as profiler:
        hold(profiler.process)
        time.sleep(0.8)
        profiler.signal(signal.SIGCONT)
        report = profiler.interrupt()
    assert report.summary["samples"] == report.summary["lost"] == 0, report


@needs_root
@pytest.mark.timed
def test_wall_time_of_short_threads_is_not_counted_twice():
    need_working("BPF")
    report = folded("-e", "wall", "--by", "field:state", "--", workload("timers.c"), "threads", 0.7,
                    300, 0)
    ran = report.weight("state=running") / 1000
    assert ran == pytest.approx(truth(report.err)["process"], rel=0.15), report
    assert report.share("[running, not sampled]", of=["state=running"]) < 15, report


@pytest.mark.timed
def test_without_privilege_a_parent_keeps_its_time():
    """Each turn is shorter than even the fastest timer's period, so it must add up across turns."""
    with unprivileged() as nobody:
        report = folded("-F", 999, "--", *ON_ONE_CPU, nobody.copy(workload("timers.c")), "threads",
                        1, 2500, 600, **nobody.options)
    assert_near_truth(report, 0.25, "parent_work")


@needs_two_cpus
@pytest.mark.timed
def test_without_privilege_short_runs_are_mostly_caught_and_the_rest_is_told():
    with unprivileged() as nobody:
        scene = ("--", nobody.copy(workload("timers.c")), "hopping", 200, 800)
        adaptive = folded(*scene, **nobody.options)
        fixed = folded("-F", 999, *scene, **nobody.options)
    assert "timers run up to 4 times as fast" in adaptive.err
    assert_near_truth(adaptive, 0.35, "child_work")
    missing = 100 - 100 * fixed.weight() / truth(fixed.err)["process"]
    assert "many short tasks" in fixed.err and missing > 25, fixed
    assert missed_percent(fixed) == pytest.approx(missing, abs=6), fixed


@pytest.mark.timed
@pytest.mark.parametrize("hertz", [999, pytest.param(100, marks=pytest.mark.slow)])
def test_work_in_step_with_the_timer(user, hertz):  # noqa: F811
    report = folded("-F", hertz, "--", user.copy(workload("timers.c")), "in-step",
                    0.6 if hertz == 999 else 3, hertz, **user.options)
    assert report.share("child_work") == pytest.approx(30, abs=6), report
    assert report.weight() == pytest.approx(truth(report.err)["process"] * hertz / 1000, rel=0.05)


@pytest.mark.timed
def test_time_in_the_kernel_is_said_to_be_missing_live_and_in_a_file():
    with unprivileged() as nobody:
        scene = ("--", nobody.copy(workload("timers.c")), "kernel", 0.6)
        recorded = stacktop("record", "-o", "saved", *scene, **nobody.options)
        saved = nobody.folder / "saved"
        assert missed_percent(recorded) == pytest.approx(50, abs=8), recorded
        opened = stacktop("report", saved)
        assert missed_percent(opened) == missed_percent(recorded)
        assert "of CPU time not sampled" in opened.out
        times = json.loads(stacktop("report", "--format", "json", saved).out)["cpu_time"]
        assert times["counted"] / 1e6 == pytest.approx(600, rel=0.1)
        with terminal("view", saved) as screen:
            screen.expect(f"{missed_percent(recorded)}% not sampled")


def test_what_the_timer_missed_is_not_said_of_waits():
    with unprivileged() as nobody:
        stacktop("record", "-e", "cpu,off-cpu", "-o", "saved", "--", "sh", "-c",
                 f"sleep 0.05; exec {nobody.copy(workload('timers.c'))} kernel 0.6",
                 **nobody.options)
        with terminal("view", nobody.folder / "saved") as screen:
            screen.expect("% not sampled")
            screen.press("O")
            screen.expect("off-cpu", without="% not sampled")


@needs_root
@pytest.mark.timed
@pytest.mark.parametrize("event", ["cpu", "cpu-clock:u"])
def test_no_shortfall_is_claimed_when_there_is_none_or_it_was_asked_for(event):
    report = folded("-e", event, "--", workload("timers.c"), "kernel", 0.3)
    assert report.weight("parent_work") > 100 and not missed_percent(report), report


@pytest.mark.timed
def test_a_gap_in_the_switch_records_is_shown_as_lost(user):  # noqa: F811
    program = user.copy(workload("timers.c"))
    with ready(*ON_ONE_CPU, program, "switching", 2, **user.process_options) as target, \
            profiling("-e", "wall", "-F", 99, "--call-graph", "auto,512", "--by", "field:state",
                      "-p", target.pid, **user.options) as profiler:
        target.stdin.write(b"\n")
        time.sleep(0.2)
        hold(profiler.process)
        time.sleep(1.3)
        profiler.signal(signal.SIGCONT)
        cpu = truth(target.stdout.read().decode())["process"] * 1000
        report = profiler.finish()
    assert report.summary["lost"] and "samples are being lost" in report.err, report
    assert report.weight("state=running") < cpu, report
    assert 6 * 0.5e6 < report.weight("[lost]") < 6 * 1.5e6, report
    assert report.weight() == pytest.approx(6 * 2e6 + 0.8e6, rel=0.03), report


@pytest.mark.timed
def test_a_high_cost_to_the_target_is_told(user):  # noqa: F811
    program = user.copy(workload("timers.c"))
    busy = folded("-e", "off-cpu", "--", *ON_ONE_CPU, program, "switching", 0.4, **user.options)
    assert re.search(r"timing its waits takes about [1-9]\d% of its time", busy.err), busy
    calm = folded("-e", "wall", "--", program, "kernel", 0.2, **user.options)
    assert "distorts" not in calm.err, calm


def test_the_header_shows_the_cost_to_the_target():
    with running(workload("split.c"), 60) as target, terminal("-p", target.pid) as screen:
        screen.expect(r"own cost \d+\.\d%, target [<~]\d%")


@pytest.mark.timed
@pytest.mark.parametrize("wrapper", [("env",), ON_ONE_CPU], ids=["free", "on the target's CPU"])
def test_a_burst_of_page_faults_is_kept(user, wrapper):  # noqa: F811
    options = dict(user.options)
    program = options.pop("program", STACKTOP)
    for _ in range(2):
        report = stacktop(*wrapper[1:], program, "report", "--format", "folded", "-e",
                          "page-faults", "--", user.copy(workload("timers.c")), "faults", 10000,
                          program=wrapper[0], **options)
        assert 9500 <= report.weight("main", "touch_pages") <= 10010, report
        assert report.weight("main", "touch_pages") + report.summary["lost"] <= 10100, report


@needs_root
@pytest.mark.timed
def test_a_burst_is_kept_while_the_analyser_reads_a_file():
    """The environment's pointers lengthen each copy, so that whole ones would overfill the queue.
    Its text would not always: a copy ends at any untouched page in the random gap before that."""
    options = shim(slow_file=500)
    options["env"].update((f"PADDING{number}", "") for number in range(2500))
    report = folded("-e", "page-faults", "--", workload("timers.c"), "faults", 10000, **options)
    assert 10000 <= report.weight("main", "touch_pages") <= 10010, report
    assert "only the top of their stacks" in report.err, report


def test_backup_samples_are_not_given_to_an_earlier_caller(user):  # noqa: F811
    if "user" in user.options:
        user.options["user"] = user.process_options["user"] = new_uid()
    program = user.copy(workload("timers.c"))
    with ready(program, "bursts", 1500, **user.process_options) as target, \
            profiling("-e", "page-faults", "-p", target.pid, **user.options) as profiler:
        hold(profiler.process)
        target.stdin.write(b"\n")
        read_until_ready(target)
        profiler.signal(signal.SIGCONT)
        profiler.wait_for_message("only the top of their stacks")
        hold(profiler.process)
        target.stdin.write(b"\n")
        target.stdout.read()
        profiler.signal(signal.SIGCONT)
        report = profiler.finish()
    assert "copies of only" not in report.err, report
    assert 0 < report.weight("first_faults") <= 3010, report
    kept = report.weight("touch_pages")
    assert kept > 4000 and kept + report.summary["lost"] == pytest.approx(4500, abs=20), report


@needs_root
def test_a_real_time_policy_is_kept():
    if subprocess.run(["chrt", "-f", "10", "true"]).returncode:
        pytest.skip("real-time policies are not allowed here")
    report = stacktop("-f", 10, STACKTOP, "report", "-e", "page-faults", "--", "sh", "-c",
                      "cat /proc/$PPID/task/*/stat 2>/dev/null | cut -d ' ' -f 40,41",
                      program="chrt")
    assert set(re.findall(r"^\d+ \d$", report.err, re.M)) == {"10 1"}, report


@needs_root
def test_a_sleeping_target_loses_no_samples_when_the_kernel_skips_ticks():
    with running("sleep", 60) as target:
        report = folded("-F", 40000, "-p", target.pid, "--duration", 0.5)
    assert report.summary["lost"] == 0, report
