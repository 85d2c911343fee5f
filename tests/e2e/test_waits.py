"""Why threads wait, for which lock, and who wakes them, against scenes known by construction."""
import os
import re
import tempfile
from collections import Counter, defaultdict

import pytest

from engines import java  # noqa: F401
from harness import (STACKTOP, WORKLOADS, folded, need, needs_root, running, stacktop, unprivileged,
                     wait_until, workload)
from machine import need_readable_memory, need_working
from sampling import profiling, ready, thread_status
from sampling import user  # noqa: F401

REASONS = {"for_mutex": "lock", "for_member": "lock", "for_heap_lock": "lock", "for_rwlock": "lock",
           "for_file_lock": "lock", "for_condition": "condition", "for_pipe": "pipe",
           "for_network": "network", "for_terminal": "terminal", "for_epoll": "poll",
           "for_poll": "poll", "for_empty_poll": "sleep", "for_sleep": "sleep",
           "for_thread": "child", "for_child": "child"}


def waits():
    return workload("waits.c", "-fno-optimize-sibling-calls")


def longest_roots(report, functions):
    """For each function, the root under which its stacks have the most weight."""
    roots = defaultdict(Counter)
    for frames, weight in report.stacks:
        for function in set(frames) & set(functions):
            if frames[-1] != "[preempted]":
                roots[function][frames[0].partition("=")[2]] += weight
    return {function: weights.most_common(1)[0][0] for function, weights in roots.items()}


def check_reasons_and_locks(saved, said):
    assert longest_roots(folded("--by", "field:reason", saved), REASONS) == REASONS
    locks = longest_roots(folded("--by", "field:lock", saved), REASONS)
    assert re.fullmatch(r"table_lock(\+0x[0-9a-f]+)?", locks.pop("for_rwlock"))
    assert {function: lock for function, lock in locks.items() if lock} == {
        "for_mutex": "ledger_lock", "for_member": "account+0x40",
        "for_heap_lock": re.search(r"heap lock (\w+)", said)[1]}


@pytest.fixture
def saved(user, tmp_path):  # noqa: F811
    return getattr(user, "folder", tmp_path) / "saved"


def test_reasons_and_locks_of_waits_that_begin_in_the_run(user, saved):  # noqa: F811
    report = stacktop("record", "-e", "off-cpu", "-o", saved, "--", user.copy(waits()), "reasons",
                      0.5, **user.options)
    check_reasons_and_locks(saved, report.out + report.err)


def all_blocked(pid):
    return all(open(f"/proc/{pid}/task/{tid}/stat").read().rpartition(")")[2].split()[0] == "S"
               for tid in os.listdir(f"/proc/{pid}/task"))


def test_reasons_and_locks_of_waits_from_before_the_attach(user, saved):  # noqa: F811
    with ready(user.copy(waits()), "reasons", 60, **user.process_options) as target:
        need_readable_memory(target.pid, **user.process_options)
        wait_until(lambda: thread_status(target.pid, "joined") and all_blocked(target.pid))
        stacktop("record", "-e", "off-cpu", "-o", saved, "-p", target.pid, "--duration", 0.3,
                 **user.options)
        check_reasons_and_locks(saved, "".join(target.said))


@needs_root
def test_a_read_and_a_fault_that_wait_for_the_disk():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        if os.major(os.stat(folder).st_dev) == 0:
            pytest.skip("/var/tmp is not directly on a block device")
        report = folded("-e", "off-cpu", "--by", "field:reason", "--", waits(), "disk",
                        f"{folder}/file")
    expected = {"fsync": "disk", "read_page": "disk", "touch_page": "page fault"}
    found = longest_roots(report, expected)
    if len(found) < len(expected):
        pytest.skip("this disk answers without a wait")
    assert found == expected, report


@pytest.mark.parametrize("frames", ["script", "native"])
def test_pythons_locks_queues_and_gil(frames):
    with ready("/usr/bin/python3", WORKLOADS / "waiting_threads.py", 60) as target:
        need_readable_memory(target.pid)
        report = folded("-e", "off-cpu", "--frames", frames, "--by", "field:reason", "-p",
                        target.pid, "--duration", 0.5)
    if frames == "native":
        assert report.weight("reason=GIL") > 10 * report.weight("reason=condition"), report
        return
    expected = {f"{function} (waiting_threads.py)": reason for function, reason in {
        "for_lock": "lock", "for_queue": "condition", "for_sleep": "sleep", "for_thread": "child",
        "compute": "GIL"}.items()}
    assert longest_roots(report, expected) == expected, report


@pytest.mark.slow
def test_javas_monitors_locks_and_latches(java):  # noqa: F811
    expected = {"w-monitor": "lock", "w-lock": "lock", "w-latch": "condition", "w-sleep": "sleep",
                "w-join": "child"}
    with tempfile.TemporaryDirectory() as folder, ready(java, WORKLOADS / "Waiting.java") as target:
        stacktop("record", "-e", "off-cpu", "-o", f"{folder}/saved", "-p", target.pid,
                 "--duration", 1)
        for thread, reason in expected.items():
            report = folded("--comm", f"^{thread}$", "--by", "field:reason", f"{folder}/saved")
            assert report.share(f"reason={reason}") > 90, report


def wakers(*arguments, **options):
    need_working("tracefs", "libtraceevent")
    return folded("--wakers", "--no-kernel", "--no-inline", *arguments, **options)


def woken_in(report, waiter, waker):
    """The share of a function's waits, less preemption, whose waker's stack has that frame."""
    owed = total = 0
    for frames, weight in report.stacks:
        marks = [at for at, frame in enumerate(frames) if re.match(r"\[(woken by|no waker)", frame)]
        if marks and waiter in frames[:marks[0]]:
            total += weight
            owed += weight * (waker in frames[marks[0]:])
    assert total, report
    return 100 * owed / total


@needs_root
@pytest.mark.timed
def test_a_queue_of_waiters_leads_to_the_holder():
    report = wakers("--by", "field:lock", "--", waits(), "queue", 0.6)
    assert woken_in(report, "add_entry", "sleep_holding_lock") >= 90, report
    assert woken_in(report, "add_entry", "[woken by holder]") >= 90, report
    assert report.share("lock=ledger_lock", of=["add_entry", "pthread_mutex_lock"]) >= 90, report
    assert woken_in(report, "sleep_holding_lock", "[woken by timer]") >= 90, report


@needs_root
@pytest.mark.timed
@pytest.mark.parametrize("namespace", [False, True])
def test_a_wait_that_times_out_and_is_tried_again_is_owed_to_the_holder(namespace):
    need("unshare")
    need_working("tracefs", "libtraceevent")
    report = stacktop(*(["--pid", "--fork", "--mount-proc"] if namespace else []), STACKTOP,
                      "report", "--format", "folded", "--wakers", "--", waits(), "retry",
                      program="unshare")
    assert woken_in(report, "lock_with_timeouts", "retry") > 50, report
    assert not report.weight("[woken by waiter]", "[cut: not in the target]"), report


@needs_root
@pytest.mark.threads
def test_a_packet_on_loopback_is_owed_to_its_sender():
    assert woken_in(wakers("--", waits(), "loopback"), "read_byte", "send_slowly") > 50


@needs_root
def test_a_waker_in_a_process_that_is_not_profiled():
    need_working("tracefs", "libtraceevent")
    if os.stat("/proc/self/ns/pid").st_ino != 0xeffffffc:
        pytest.skip("in a pid namespace, wakers outside the target have no stack")
    with ready(waits(), "receive") as receiver, profiling("--wakers", "-p", receiver.pid) as run:
        with running(waits(), "send", stdout=receiver.stdin):
            report = run.finish()
    assert woken_in(report, "read", "[woken by sender]") == 100, report
    assert woken_in(report, "read", "send_slowly") == 100, report
    assert {frames[0] for frames, _ in report.stacks} == {"waits"}, report


@needs_root
@pytest.mark.timed
def test_wakers_change_no_waits_time():
    need_working("tracefs", "libtraceevent")
    with ready(waits(), "queue", 60) as target:
        report = wakers("-e", "wall", "--by", "tid", "-p", target.pid, "--duration", 0.6, "--comm",
                        "^(worker|idler)$")
    totals = Counter()
    for frames, weight in report.stacks:
        totals[frames[0]] += weight
    assert len(totals) == 12 and min(totals.values()) > 0.97 * max(totals.values()), totals


@needs_root
def test_a_thread_that_wakes_its_joiner_as_it_exits_is_no_stranger():
    """Only the joiner is sampled. Its name and its mappings must outlast the wake-up."""
    need_working("tracefs", "libtraceevent")
    with ready(waits(), "join") as target, profiling("--wakers", "-t", target.pid) as run:
        target.stdin.write(b"12345")
        report = run.finish()
    assert report.share("waits", "_start", of=["waits"]) > 90, report
    assert woken_in(report, "after_join", "[woken by timer]") > 50, report


def test_wakers_say_that_they_need_privilege():
    need_working("libtraceevent")
    with unprivileged() as nobody:
        report = stacktop("report", "--wakers", "--", "true", status=1, **nobody.options)
    assert "wakers" in report.err and "sudo" in report.err, report


def test_wakers_need_an_event_that_has_waits():
    report = stacktop("report", "--wakers", "-e", "cpu", "--", "true", status=2)
    assert "off-cpu" in report.err, report


@needs_root
@pytest.mark.timed
@pytest.mark.parametrize("is_saved", [False, True])
def test_only_what_ran_and_waited_inside_the_slow_call_is_shown(is_saved, tmp_path):
    need_working("uprobes", "capstone")
    run = ["--around", "serve_request", "-e", "wall"]
    command = ["--", waits(), "stall", 1]
    if is_saved:
        stacktop("record", "-o", tmp_path / "saved", *run, *command)
        run, command = ["-e", "wall"], [tmp_path / "saved"]
    report = folded("--longer-than", "100ms", *run, *command)
    assert report.weight("serve_request", "wait_for_backup") > 149000, report
    assert report.weight("serve_request", "rebuild_index") > 40000, report
    assert not report.weight("between_requests"), report

    # Each of the 400 calls has one such wait, and a busy host may make a few more of them slow.
    counts = folded("--longer-than", "100ms", "--weight", "samples", *run, *command)
    assert 1 <= counts.weight("usual_pause") < 20, counts


@needs_root
@pytest.mark.timed
def test_other_events_keep_their_own_stacks_inside_a_slow_call():
    need_working("uprobes", "capstone")
    report = folded("--around", "serve_request", "--longer-than", "190ms", "-e", "cpu", "--",
                    waits(), "stall", 1)
    assert report.share("serve_request", "rebuild_index") > 90, report
