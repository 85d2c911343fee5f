"""Each kind of target gives the samples of its own tasks, once each, and no others."""
import contextlib
import os
import re
import resource
import shutil
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import folded, needs_root, running, stacktop, unprivileged, wait_until, workload
from sampling import family, has_mapped, let_run, limit, needs_two_cpus, profiling, ready, shim
from sampling import user  # noqa: F401

RATE = 2000
EACH = RATE * 0.1  # the samples of one of the tree's workers
WORKERS = ["in_parent", "in_old_child", "in_new_thread", "in_new_child"]


def sample_tree(*arguments, program=None, process_options={}, **options):
    """The workers that were sampled. Each must have been counted once, and in full."""
    with ready(program or workload("family.c"), "tree", **process_options) as tree:
        with profiling("-F", RATE, "-p", tree.pid, *arguments, **options) as profiler:
            tree.stdin.write(b"go")
            report = profiler.finish()
    seen = [name for name in WORKERS if report.weight(name)]
    for name in seen:
        assert 0.7 * EACH < report.weight(name) < 1.5 * EACH, report
    return seen


def test_a_pid_takes_old_and_new_threads_and_children_and_ends_with_them():
    assert sample_tree() == WORKERS


def test_no_inherit_takes_new_threads_but_no_children():
    assert sample_tree("--no-inherit") == ["in_parent", "in_new_thread"]


@pytest.mark.parametrize("kernel", [519, 512, 401])
def test_an_older_kernel_does_without_the_newer_attributes(kernel):
    assert sample_tree("--no-inherit", **shim(kernel=kernel)) == ["in_parent", "in_new_thread"]


def test_a_process_is_found_by_name(user, tmp_path):  # noqa: F811
    name = f"a-rather-long-name-{os.getpid()}"
    program = user.copy(Path(shutil.copy(workload("family.c"), tmp_path / name)))
    with ready(program, "pair", **user.process_options) as pair:
        with profiling("-p", name, **user.options) as profiler:
            let_run(pair.pid, 0.2)
            report = profiler.interrupt()
    assert report.weight("main", "pair", "in_first") and report.weight("in_second"), report


def test_a_thread_is_sampled_alone():
    with family("pair") as pair, profiling("-t", int(pair.said[0])) as profiler:
        let_run(pair.pid, 0.2)
        report = profiler.interrupt()
    assert report.share("in_second") > 95 and not report.weight("in_first"), report


def test_a_process_whose_main_thread_has_exited_has_names():
    with family("headless") as target:
        wait_until(lambda: not Path(f"/proc/{target.pid}/maps").read_text())
        with profiling("-p", target.pid) as profiler:
            let_run(target.pid, 0.1)
            assert profiler.interrupt().share("in_second") > 95


def test_two_thousand_threads():
    with family("crowd", 2000) as crowd:
        with profiling("-p", crowd.pid, **limit(resource.RLIMIT_NOFILE, 1024, resource.getrlimit(
                resource.RLIMIT_NOFILE)[1])) as profiler:
            let_run(crowd.pid, 0.2)
            report = profiler.interrupt()
    assert report.share("in_second") > 95 and report.summary["lost"] == 0, report


@pytest.mark.timed
def test_threads_started_during_the_attach_count_once():
    with family("breed") as breeder:
        report = folded("-p", breeder.pid, "-e", "page-faults", "-c", 1, "--by", "tid",
                        "--call-graph", "fp", "--duration", 0.6)
    faults = Counter()
    for frames, weight in report.stacks:
        faults[frames[0]] += weight * (frames[-1] == "touch")
    counts = Counter(count for count in faults.values() if count)
    assert report.summary["lost"] == 0 and max(counts) == 10, counts
    # Only a thread that is at work just as sampling starts or stops may have fewer.
    assert counts[10] > 50 and counts[10] >= sum(counts.values()) - 4, counts


@needs_root
def test_the_whole_machine_is_the_default_for_root():
    with family("pair"):
        report = folded("--duration", 0.3, "--comm", "^family$")
    assert report.weight("main", "pair", "in_first"), report


@needs_root
@needs_two_cpus
def test_cpus():
    with family("pair") as pair:
        os.sched_setaffinity(pair.pid, {0})
        os.sched_setaffinity(int(pair.said[0]), {1})
        report = folded("-C", 1, "--duration", 0.3, "--by", "pid")
    ours = [frames for frames, _ in report.stacks if str(pair.pid) in frames[0]]
    assert any("in_second" in frames for frames in ours), report
    assert not any("in_first" in frames for frames in ours), report


@needs_root
@pytest.mark.timed
def test_a_user_takes_old_and_unrelated_new_processes():
    uid = 40000 + os.getpid() % 20000
    with unprivileged() as nobody, family("pair"):
        options = {**nobody.process_options, "user": uid}
        split = nobody.copy(workload("split.c"))
        with ready(nobody.copy(workload("family.c")), "headless", **options):
            with profiling("-u", uid) as profiler, running(split, 60, **options) as newcomer:
                wait_until(lambda: has_mapped(profiler.process.pid, split), timeout=2)
                let_run(newcomer.pid, 0.1)
                report = profiler.interrupt()
    assert report.weight("in_second") and report.weight("main", "caller_60", "leaf"), report
    assert not report.weight("in_first"), report


def descriptors_of(profiler):
    return len(os.listdir(f"/proc/{profiler.process.pid}/fd"))


@needs_root
def test_descriptors_are_closed_when_a_users_processes_exit():
    uid = 40000 + os.getpid() % 20000
    with profiling("-u", uid) as profiler, contextlib.ExitStack() as sleepers:
        before = descriptors_of(profiler)
        for _ in range(10):
            sleepers.enter_context(running("sleep", 60, user=uid))
        wait_until(lambda: descriptors_of(profiler) >= before + 20)
        sleepers.close()
        wait_until(lambda: descriptors_of(profiler) <= before)
        profiler.interrupt()


@pytest.fixture
def set_id():
    """An unprivileged user, and a busy program that runs as yet another."""
    with unprivileged() as nobody:
        if os.statvfs(nobody.folder).f_flag & os.ST_NOSUID:
            pytest.skip("the temporary folder is mounted nosuid")
        program = nobody.copy(workload("split.c"))
        os.chown(program, 54321, 0)
        program.chmod(0o4755)
        yield nobody, program


@needs_root
@pytest.mark.parametrize("flags", [[], ["-a", "--comm", "^set-id$"]], ids=["command", "machine"])
@pytest.mark.slow
def test_the_exec_of_a_set_id_program_is_not_treated_as_an_exit(set_id, flags):
    """It lasts beyond the time for which a dead process's mappings are kept."""
    program = set_id[1].rename(set_id[1].with_name("set-id"))
    report = folded(*flags, "--", program, 3)
    assert report.share("main", "caller_60", "leaf") == pytest.approx(60, abs=10), report
    assert report.weight() > 2000, report


@needs_root
def test_a_set_id_program_that_waits_at_once(set_id):
    sleep = Path(shutil.copy(shutil.which("sleep"), set_id[0].folder))
    os.chown(sleep, 54321, 0)
    sleep.chmod(0o4755)
    started = time.monotonic()
    waited = folded("-e", "off-cpu", "--", sleep, 1).weight()
    assert 500_000 < waited < (time.monotonic() - started) * 1e6


@needs_root
def test_a_set_id_program_without_privilege_is_explained(set_id):
    nobody, program = set_id
    report = folded("--", program, 0.1, **nobody.options)
    assert "set-ID" in report.err and "sudo" in report.err and "asleep" not in report.err, report


def test_without_privilege_the_default_is_the_users_own_processes():
    with unprivileged() as nobody:
        options = dict(nobody.process_options)
        if os.geteuid() == 0:
            options["user"] = 40000 + os.getpid() % 20000
        with ready(nobody.copy(workload("family.c")), "pair", **options):
            report = folded("--duration", 0.3, **{**nobody.options, **options})
    assert "only your own processes" in report.err
    assert report.weight("main", "pair", "in_first"), report


@needs_root
def test_a_cgroup():
    roots = [Path("/sys/fs/cgroup", name) for name in ["perf_event", "unified", ""]]
    root = next((root for root in roots if os.access(root / "cgroup.procs", os.W_OK)), None)
    if not root:
        pytest.skip("no cgroup can be made here")
    group = root / f"stacktop-test-{os.getpid()}"
    group.mkdir()
    try:
        with family("pair") as inside, running(workload("split.c"), 60):
            (group / "cgroup.procs").write_text(str(inside.pid))
            report = folded("-G", group.name, "--duration", 0.3)
    finally:
        group.rmdir()
    assert report.weight("in_first") and not report.weight("leaf"), report


@needs_root
def test_a_large_machine_has_a_lower_default_rate(tmp_path):
    (tmp_path / "online").write_text("0-23\n")
    report = folded("-a", "--duration", 0.1, status=None, **shim(online=tmp_path / "online"))
    assert "499 Hz, as there are 24 CPUs" in report.err


def test_a_command_may_only_set_the_time():
    with family("pair") as pair:
        report = folded("-p", pair.pid, "--", workload("split.c"), 0.15)
    assert report.weight("in_first") and not report.weight("leaf"), report


def test_a_command_is_sampled_from_its_first_instruction(user):  # noqa: F811
    report = folded("-e", "page-faults", "-c", 1, "--", "true", **user.options)
    assert any(frames[-1].startswith(("_start", "ld-linux")) for frames, _ in report.stacks), report
    assert {frames[0] for frames, _ in report.stacks} == {"true"}


def test_a_command_inherits_the_original_ignored_signals_and_limits():
    def change_settings():
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 900))

    report = folded("--", "cat", "/proc/self/status", "/proc/self/limits", "/missing", status=1,
                    preexec_fn=change_settings)
    blocked, ignored = (int(mask, 16) for mask in re.findall(r"Sig(?:Blk|Ign):\t(\w+)", report.err))
    assert blocked == 0

    # The C library keeps two signals to itself, which make's posix_spawn leaves ignored.
    assert {number for number in signal.valid_signals() if ignored >> number - 1 & 1} == {
        signal.SIGHUP, signal.SIGCHLD}
    assert re.search(r"Max open files +200 +900", report.err), report


def test_a_command_gets_none_of_our_descriptors():
    lines = folded("--", "ls", "/proc/self/fd").err.splitlines()
    assert [line for line in lines if not line.startswith("stacktop:")] == list("0123")


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -9 $$", 137)])
def test_the_status_is_the_commands(script, status):
    stacktop("report", "--", "sh", "-c", script, status=status)


def test_the_duration_ends_a_command():
    report = folded("--duration", 0.2, "--", "sh", "-c", "echo pid $$; exec sleep 60")
    assert not Path("/proc", re.search(r"pid (\d+)", report.err)[1]).exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="a user's rings are too small for the copy to grow")
@pytest.mark.timed
def test_no_sample_is_lost_or_counted_twice_when_the_copy_size_changes():
    report = folded("-e", "page-faults", "-c", 1, "--no-join", "--", workload("family.c"), "dive",
                    8000)
    assert report.summary["lost"] == 0 and report.weight("take_faults", "touch") == 8000, report
    # The deep stacks are too large for the first copy size, so both kinds show that it changed.
    deep = [(frames[1], weight) for frames, weight in report.stacks
            if frames[-1] == "touch" and frames.count("descend") > 2]
    assert {root.startswith("[cut") for root, _ in deep} == {True, False}, report


@pytest.mark.parametrize("rate", [499, 1], ids=["few samples", "none"])
def test_tasks_too_short_for_their_timers_are_reported(rate):
    with unprivileged() as nobody:
        report = folded("-F", rate, "--", "sh", "-c", "for i in $(seq 300); do env true; done",
                        **nobody.options)
    assert "many short tasks" in report.err and "idle" not in report.err, report
