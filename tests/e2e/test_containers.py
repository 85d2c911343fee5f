"""Root with few capabilities, as in a container, and the static build in an empty root."""
import os
import re
import resource
import shutil

import pytest

from causes import causes, finding, need_working, waiting
from chains import CHAIN, MAIN, assert_chain
from harness import (BUILD, NOBODY, STACKTOP, folded, need, needs_root, running, stacktop,
                     unprivileged, workload)
from machine import kernel_allows
from sampling import limit, shim
from terminal import terminal

pytestmark = needs_root
RECIPE = ["sys_admin", "sys_ptrace", "syslog", "ipc_lock"]


def keeping_only(capabilities):
    """The flag with which setpriv drops the other capabilities."""
    need("setpriv")
    kept = "".join(f",+{name}" for name in ["dac_override", "setuid", "setgid", *capabilities])
    return f"--bounding-set=-all{kept}"


def confined(capabilities, *arguments, flags=(), **options):
    return stacktop(keeping_only(capabilities), *flags, STACKTOP, *arguments, program="setpriv",
                    **options)


@pytest.mark.parametrize("capabilities", [["perfmon", "sys_ptrace"], ["sys_admin"], RECIPE],
                         ids=str)
def test_doctor_agrees_with_a_real_run(capabilities):
    need_working("uprobes")
    options = {"status": None}
    doctor = confined(capabilities, "doctor", **options)
    may_sample = kernel_allows("sampling", "setpriv", keeping_only(capabilities))
    assert (finding(doctor, "privilege")[0] != "BROKEN") == may_sample, doctor
    if not may_sample:
        pytest.skip("this kernel lets only CAP_SYS_ADMIN sample")
    probed = confined(capabilities, "report", "-e", "uprobe:leaf", "--", workload("split.c"), 0.05,
                      **options)
    timed = confined(capabilities, "report", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M",
                     "count=2000", **options)
    assert (finding(doctor, "uprobes")[0] == "ok") == (probed.status == 0)
    assert (finding(doctor, "kernel symbols")[0] == "ok") == ("have no names" not in timed.err)
    assert not re.search(r"as root|use sudo", doctor.out + probed.err + timed.err)
    if capabilities == RECIPE:
        assert "--cap-add" not in doctor.out + probed.err + timed.err
    else:
        assert "--cap-add SYSLOG" in timed.err


@pytest.mark.parametrize("may_lock", [False, True])
def test_root_too_can_lack_locked_memory(may_lock):
    """The kernel counts it by real user, and other tests use up root's."""
    capabilities = ["sys_admin", "sys_ptrace"] + ["ipc_lock"] * may_lock
    options = {"flags": [f"--ruid={200000 + os.getpid()}"], **limit(resource.RLIMIT_MEMLOCK, 0)}
    verdict, text = finding(confined(capabilities, "doctor", **options), "locked memory")
    with waiting("none") as target:
        report = confined(capabilities, "report", "-p", target.pid, "--duration", 0.05, **options)
    assert (verdict == "ok") == may_lock
    assert ("--cap-add IPC_LOCK" in text) == ("--cap-add IPC_LOCK" in report.err) == (not may_lock)


def test_unreadable_mappings_are_reported():
    """CAP_PERFMON may sample any task, and on older kernels may not read its maps."""
    with unprivileged() as user, running(user.copy(workload("split.c")), 60, user=NOBODY) as target:
        options = shim(hidden_maps=1)
        report = folded("-p", target.pid, "--duration", 0.2, **options)
        doctor = stacktop("doctor", "-p", target.pid, **options)
    assert f"/proc/{target.pid}/maps may not be read" in report.err and "no mapping" in report.err
    assert "may not be read" in finding(doctor, "code")[1] and "kernel thread" not in doctor.out


def test_a_refused_personality_call_is_not_reported_as_an_idle_watchpoint():
    need_working("watchpoints")
    options = shim(personality=1)
    report = folded("-e", "mem:counter:w", "--", causes(), "none", status=1, **options)
    assert "randomization cannot be turned off" in report.err and "never fired" not in report.err
    assert finding(stacktop("doctor", **options), "watchpoints")[0] == "limited"
    with waiting("none") as target:
        folded("-e", "mem:counter:w", "-p", target.pid, "--duration", 0.05, **options)


@pytest.fixture
def empty_root(tmp_path):
    """The command that runs the static build where there is only it, a workload and /proc."""
    need("unshare", "chroot")
    if not (BUILD / "stacktop-static").exists():
        pytest.skip("there is no static build: it needs each library's .a file, and no sanitizer")
    shutil.copy(BUILD / "stacktop-static", tmp_path / "stacktop")
    shutil.copy(workload("chain.c", "-static"), tmp_path)
    shutil.copy(workload("named.c", "-static", "-g"), tmp_path)
    (tmp_path / "proc").mkdir()
    tmp_path.chmod(0o755)
    return [f"--mount-proc={tmp_path}/proc", "chroot", tmp_path, "/stacktop"]


def test_the_static_build_in_an_empty_root(empty_root):
    def run(*arguments, **options):
        return stacktop(*empty_root, *arguments, program="unshare", **options)

    run("record", "-F", 4000, "--as", NOBODY, "-o", "/saved", "--", "/chain", 0.2)
    report = run("report", "--format", "folded", "--no-kernel", "/saved")
    assert_chain(report, f"{MAIN};start;{CHAIN}")
    inlined = run("report", "--format", "folded", "--", "/named", 0.2)
    assert inlined.share("outer", "middle_[i]", "inner_[i]", of=["main"]) > 90
    assert "static build" in finding(run("doctor"), "libdebuginfod")[1]


def test_the_static_screen_needs_no_terminfo(empty_root):
    with terminal(*empty_root, "--", "/chain", 0.2, program="unshare") as screen:
        screen.expect(r"\bleaf\b", "F10")
        assert screen.quit() == 0
