"""When sampling cannot start, the message names the cause and the fix."""
import errno
import os
import resource
from pathlib import Path

import pytest

from harness import folded, needs_root, running, unprivileged, wait_until, workload
from sampling import family, limit, ready, shim

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


@pytest.mark.parametrize("arguments, status, message", [
    (["-p", "4194305"], 1, "no such process: 4194305"),
    (["-p", "99999999999999999999"], 1, "no such process"),
    (["-p", "nothing-is-so"], 1, "none is named nothing-is-so"),
    (["-t", "4194305"], 1, "no such thread"),
    (["-u", "no-one-at-all"], 1, "no such user"),
    (["-G", "no/such/group"], 1, "no such cgroup"),
    (["-C", "8000"], 1, "CPU 8000 is offline or does not exist"),
    (["-C", "3-1"], 2, "list of CPUs"),
    (["-t", "main"], 2, "thread ids"),
    (["-p", ",1"], 2, "empty item"),
    (["--", "no-such-command"], 1, "command not found"),
    (["--", "/no/such/file"], 1, "No such file"),
    (["--", "/etc/passwd"], 1, "Permission denied"),
    (["--", "/etc"], 1, "Is a directory"),
])
def test_a_bad_target(arguments, status, message):
    report = folded(*arguments, status=status)
    assert message in report.err and not report.out


def test_an_exec_that_fails_late(tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/no/such/interpreter\n")
    script.chmod(0o755)
    assert f"cannot run {script}" in folded("--", script, status=1).err


def test_a_zombie():
    with running("true") as zombie:
        wait_until(lambda: "State:\tZ" in Path(f"/proc/{zombie.pid}/status").read_text())
        assert "has already exited" in folded("-p", zombie.pid, status=1).err


@pytest.mark.skipif(PARANOID < 1, reason="anyone may sample the whole machine here")
def test_the_whole_machine_without_privilege():
    with unprivileged() as nobody:
        message = folded("-a", status=1, **nobody.options).err
    assert f"perf_event_paranoid is {PARANOID}" in message
    assert "sysctl kernel.perf_event_paranoid=0" in message


@needs_root
def test_another_users_process():
    with unprivileged() as nobody, running("sleep", 60) as theirs:
        message = folded("-p", theirs.pid, status=1, **nobody.options).err
    assert str(theirs.pid) in message and "another user" in message and "sudo" in message


@needs_root
def test_a_forbidden_target_is_left_out_and_the_others_are_sampled():
    with unprivileged() as nobody, running("sleep", 60) as theirs:
        with ready(nobody.copy(workload("family.c")), "pair", **nobody.process_options) as ours:
            report = folded("-p", f"{theirs.pid},{ours.pid}", "--duration", 0.3, **nobody.options)
    assert "may not be sampled" in report.err and report.weight("in_first"), report


@pytest.mark.parametrize("code, message", [(errno.EPERM, "seccomp"), (errno.ENOSYS, "sandbox")])
def test_a_container_that_blocks_perf_events(code, message, tmp_path):
    assert message in folded("--", "touch", tmp_path / "ran", status=1, **shim(errno=code)).err
    assert not (tmp_path / "ran").exists()


def test_a_kernel_that_is_too_old():
    assert "Linux 4.1 or later" in folded("--", "true", status=1, **shim(kernel=310)).err


def test_an_event_that_cannot_open_leaves_the_others():
    report = folded("-e", "off-cpu,cpu", "--", workload("split.c"), 0.1, **shim(kernel=401))
    assert "off-cpu is left out" in report.err and report.weight("leaf"), report


def test_too_few_descriptors_names_a_limit_that_is_enough():
    with unprivileged() as nobody:
        with ready(nobody.copy(workload("family.c")), "crowd", 100,
                   **nobody.process_options) as crowd:
            arguments = ["-p", crowd.pid, "--duration", 0.2]
            message = folded(*arguments, status=1, **nobody.options,
                             **limit(resource.RLIMIT_NOFILE, 100)).err
            assert "too few file descriptors for 102 threads" in message
            enough = int(message.rpartition("ulimit -n")[2])
            assert folded(*arguments, **nobody.options,
                          **limit(resource.RLIMIT_NOFILE, enough)).weight("in_second")


def test_an_unmounted_proc_is_not_reported_as_a_missing_process():
    assert "mount -t proc" in folded("-p", os.getpid(), status=1, **shim(no_proc=1)).err


@pytest.mark.parametrize("descriptors", range(5, 17))
def test_too_few_descriptors_to_start_is_reported_as_the_cause(descriptors):
    with family("pair") as pair:
        report = folded("-p", pair.pid, status=1, **limit(resource.RLIMIT_NOFILE, descriptors))
    assert "too few file descriptors" in report.err and "ulimit -n" in report.err, report


@needs_root
def test_root_needs_no_descriptor_for_each_thread():
    with family("crowd", 200) as crowd, running(workload("split.c"), 60):
        report = folded("-p", crowd.pid, "--duration", 0.3,
                        **limit(resource.RLIMIT_NOFILE, 64 + 8 * os.cpu_count()))
    assert "keeping only the target's samples" in report.err
    assert report.share("in_second") > 95, report


def test_an_idle_target_is_explained():
    with running("sleep", 60) as sleeper:
        wait_until(lambda: "State:\tS" in Path(f"/proc/{sleeper.pid}/status").read_text())
        assert "asleep" in folded("-p", sleeper.pid, "--duration", 0.1).err
