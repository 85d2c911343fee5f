"""Debian's own kernel, for three kinds of user. `make check-vm` runs this in its guest."""
import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from chains import CHAIN, MAIN, assert_chain
from harness import ROOT, STACKTOP, folded, running, stacktop, wait_until, workload

pytestmark = pytest.mark.skipif("STACKTOP_IN_VM" not in os.environ,
                                reason="it adds users and changes the kernel's settings")
ADMIN, GUEST = 1000, 1001
HOME = Path("/home/admin")
WHOLE_CHAIN = f"{MAIN};start;{CHAIN}"
FROM_DOCKER = "+chown,+dac_override,+fowner,+kill,+setgid,+setuid"
PYTHON = ["/usr/bin/python3", "-c", """import time
def spin():
    while time.thread_time() < 4: sum(range(1000))
def nap():
    time.sleep(2)
spin(), nap()"""]
PLAIN = ["--no-kernel", "--no-inline"]

# Root has a timer on each of 16 CPUs, and the emulator drops most of 16,000 interrupts a second.
LOW_RATE = 49


@pytest.fixture(scope="module", autouse=True)
def accounts():
    """The packages were only unpacked, so this does what their scripts and an installer would."""
    for path, text in {
        "/etc/passwd": f"root:x:0:0::/root:/bin/sh\nadmin:x:{ADMIN}:{ADMIN}::{HOME}:/bin/sh\n"
                       f"guest:x:{GUEST}:{GUEST}::/tmp:/bin/sh\n",
        "/etc/group": f"root:x:0:\nadmin:x:{ADMIN}:\nguest:x:{GUEST}:\n",
        "/etc/sudoers": "Defaults !fqdn\nadmin ALL=(ALL) NOPASSWD: ALL\n",
        "/etc/pam.d/sudo": "".join(f"{kind} required pam_permit.so\n"
                                   for kind in ("auth", "account", "session")),
        "/etc/pam.d/other": "",
    }.items():
        Path(path).write_text(text)
    HOME.mkdir(parents=True)
    os.chown(HOME, ADMIN, ADMIN)
    subprocess.run(["chown", "-R", f"{ADMIN}:{ADMIN}", ROOT], check=True)


def user(uid=ADMIN, cwd=HOME):
    return {"user": uid, "group": uid, "extra_groups": [], "cwd": cwd, "timeout": 600}


def shell(line, **options):
    return stacktop("-c", line, program="sh", **options)


def setting(name):
    return Path("/proc/sys/kernel", name)


@contextlib.contextmanager
def settings(values):
    before = {name: setting(name).read_text() for name in values}
    try:
        for name, value in values.items():
            setting(name).write_text(str(value))
        yield
    finally:
        for name, text in before.items():
            setting(name).write_text(text)


@contextlib.contextmanager
def server():
    """The user's own process, and not stacktop's child."""
    program = workload("chain.c")
    with running(program, 600, user=ADMIN, group=ADMIN) as process:
        wait_until(lambda: "libc" in Path(f"/proc/{process.pid}/maps").read_text())
        yield process.pid


def notices(report):
    return report.err.splitlines()[:-1]


class TestUserWithSudo:
    def test_make_run(self):
        assert setting("perf_event_paranoid").read_text() == "3\n"
        report = shell("make run", **user(cwd=ROOT))
        assert "Only root may sample here" in report.err and "--as admin" in report.err
        assert report.summary["whole"] > 100
        assert setting("perf_event_paranoid").read_text() == "3\n"

    def test_make_tests_last_step(self):
        report = shell(".make/run-tests build python3 -m pytest tests/e2e/test_doctor.py "
                       "-k test_root_has_the_whole_machine", **user(cwd=ROOT))
        assert "1 passed" in report.out and "runs under sudo" in report.err

    def test_a_user_without_sudo_is_shown_the_command(self):
        report = shell(".make/run-demo build/stacktop build/demo", status=1, **user(GUEST, ROOT))
        assert report.err.endswith("  sysctl kernel.perf_event_paranoid=2\n")

    def test_the_suggested_command_writes_a_file_that_the_user_can_open(self):
        with server() as pid:
            refusal = stacktop("record", "-p", pid, "-F", LOW_RATE, "--duration", 5, status=1,
                               **user())
            assert "perf_event_paranoid is 3" in refusal.err
            shell(re.search(r"^  (sudo .*)", refusal.err, re.M)[1], **user())
        assert_chain(folded(*PLAIN, "stacktop.pb.gz", **user()), WHOLE_CHAIN)


class TestParanoid2WithYama1:
    @pytest.fixture(autouse=True)
    def relaxed(self):
        with settings({"perf_event_paranoid": 2, "yama/ptrace_scope": 1}):
            yield

    def test_a_default_run_on_16_cpus_has_no_warning(self):
        assert os.cpu_count() == 16
        # On one CPU, whatever stalls the profiler stalls the target too, and so fills no ring.
        # Emulated, the target's exec alone is 5 % of 2 s, and is kernel time that is not sampled.
        report = stacktop("-c", 0, STACKTOP, "report", "--format", "folded", *PLAIN, "--",
                          workload("wide_frame.c"), 3, program="taskset", **user())
        assert [line for line in notices(report) if "in the kernel is not" not in line] == []
        assert_chain(report, f"{MAIN};wide;{CHAIN}", among=".*;leaf")

    def test_make_run_needs_no_sudo_but_the_tests_do(self):
        assert "+ sudo" not in shell("make run", **user(cwd=ROOT)).err
        report = shell(".make/run-tests build id -u", **user(cwd=ROOT))
        assert report.out == "0\n" and "locked memory" in report.err

    def test_a_running_process(self):
        with server() as pid:
            assert_chain(folded(*PLAIN, "-p", pid, "--duration", 2, **user()), WHOLE_CHAIN)
            doctor = stacktop("doctor", "-p", pid, **user()).out
        assert re.search(r"^limited +its memory .*\n.*ptrace_scope=0", doctor, re.M), doctor
        assert re.search(r"^limited +reading memory", doctor, re.M), doctor

    def test_python_frames_of_a_command_but_not_of_a_running_process(self):
        report = folded("-e", "off-cpu", "--frames", "script", "--", *PYTHON, **user())
        assert report.weight("<module> (<string>)", "nap (<string>)") > 1_000_000, report
        with running(*PYTHON, user=ADMIN, group=ADMIN) as target:
            report = folded("-p", target.pid, **user())
        assert re.search(r"no Python frames.*ptrace_scope=0", report.err), report


class TestRoot:
    @pytest.mark.parametrize("event", [f"cpu/freq={LOW_RATE}/",
                                       "syscalls:sys_enter_clock_gettime/period=100/"])
    def test_python_frames(self, event):
        report = folded("-e", event, "--frames", "script", "--", *PYTHON)
        assert report.share("<module> (<string>)", "spin (<string>)") > 50, report

    def test_doctor_finds_all_but_the_pmu(self):
        report = stacktop("doctor")
        assert re.findall(r"^(?:limited|BROKEN) +(\w+)", report.out, re.M) == ["PMU"], report

    def test_kernel_frames(self):
        report = folded("--", "dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=20000")
        assert report.share("vfs_read_[k]") > 30, report

    def test_probes(self):
        report = folded("-e", "uprobe:leaf", "--", workload("split.c"), 0.5)
        assert report.share("main", "caller_60", "leaf") == pytest.approx(33, abs=5)

    def test_a_stack_beyond_the_copy(self):
        report = folded(*PLAIN, "-F", 199, "--", workload("brief_turns.c"), 10, "call", 100)
        assert report.share("seldom", "descend", of=["seldom_leaf"]) > 50, report.err
        assert "Linux 5.15" not in report.err

    def test_a_stack_that_goes_on_in_others(self):
        program = workload("segments.c", "-fsplit-stack", "-fuse-ld=gold")
        report = folded(*PLAIN, "-F", 199, "--", program, 10)
        assert report.share("main", "first", of=["first_leaf"]) > 50, report.err

    def test_bpf_capture(self):
        report = folded("--capture", "current_request", "--by", "capture", "--",
                        workload("requests.c"), 2, 5000)
        reads = [frames[0] for frames, _ in report.stacks if "serve_read" in frames]
        assert "approximate" not in report.err and "read a row" in reads
        assert "write a row" not in reads

    @pytest.mark.parametrize("capabilities, works", [
        ("+sys_admin,+sys_ptrace,+syslog,+ipc_lock", True), ("+perfmon,+sys_ptrace", False)])
    def test_the_manuals_recipe_for_containers(self, capabilities, works):
        with server() as pid:
            report = stacktop(f"--bounding-set=-all,{FROM_DOCKER},{capabilities}", STACKTOP,
                              "report", "--format", "folded", *PLAIN, "-F", LOW_RATE, "-p", pid,
                              "--duration", 4, program=shutil.which("setpriv"),
                              status=0 if works else 1)
        if works:
            assert notices(report) == []
            assert_chain(report, WHOLE_CHAIN)
        else:
            assert "--cap-add SYS_ADMIN" in report.err
