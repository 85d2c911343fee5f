"""stacktop doctor: its findings are true, and each limit comes with its fix."""
import resource
import subprocess
from pathlib import Path

import pytest

from causes import causes, finding, has_pmu, waiting
from harness import STACKTOP, needs_root, stacktop, unprivileged, workload
from machine import is_available


@needs_root
def test_root_has_the_whole_machine():
    report = stacktop("doctor")
    assert finding(report, "privilege")[0] == finding(report, "kernel symbols")[0] == "ok"
    assert "whole machine" in finding(report, "privilege")[1]
    assert has_pmu or "cycles falls back" in finding(report, "PMU")[1]


@pytest.mark.parametrize("feature", ["tracefs", "uprobes", "watchpoints", "BPF"])
def test_a_finding_agrees_with_an_independent_probe(feature):
    expected = is_available(feature) and (feature != "tracefs" or is_available("libtraceevent"))
    assert (finding(stacktop("doctor"), feature)[0] == "ok") == expected


def test_the_libraries_are_those_that_are_linked():
    report, program = stacktop("doctor"), STACKTOP.read_bytes()
    for subject, file in [("libtraceevent", b"libtraceevent.so"), ("libpfm4", b"libpfm.so"),
                          ("libbpf", b"libbpf.so"), ("capstone", b"libcapstone.so")]:
        verdict, text = finding(report, subject)
        assert (verdict == "ok") == (file in program)
        assert verdict == "ok" or "apt-get install" in text


def test_each_limit_of_an_unprivileged_user_comes_with_its_fix():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        pytest.skip("perf_event_paranoid lets anyone sample the kernel")

    def tighten():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))

    with unprivileged() as user:
        report = stacktop("doctor", preexec_fn=tighten, **user.options)
    for subject, fix in [("privilege", "sysctl kernel.perf_event_paranoid=1"),
                         ("open files", "--nofile"), ("locked memory", "perf_event_mlock_kb"),
                         ("kernel symbols", "kptr_restrict"), ("uprobes", "sudo")]:
        verdict, text = finding(report, subject)
        assert verdict == "limited" and fix in text


@pytest.mark.parametrize("flags, verdict, hints", [
    (["-g"], "ok", [".eh_frame", "DWARF"]),
    (["-s", "-Wl,--build-id=0xabcdef12"], "limited", ["stripped", ".build-id/ab/cdef12.debug"]),
], ids=["debug", "stripped"])
def test_each_file_of_a_process(flags, verdict, hints):
    with waiting("none", workload("causes.c", *flags)) as target:
        report = stacktop("doctor", "-p", target.pid)
    found, text = finding(report, "causes")
    assert found == verdict and all(hint in text for hint in hints), text
    assert ".eh_frame" in finding(report, "libc.so.6")[1]


def test_a_file_without_unwind_info(tmp_path):
    bare = tmp_path / "bare"
    subprocess.run(["objcopy", "-R", ".eh_frame", "-R", ".eh_frame_hdr", causes(), bare],
                   check=True, capture_output=True)
    with waiting("none", bare) as target:
        verdict, text = finding(stacktop("doctor", "-p", target.pid), "bare")
    assert verdict == "limited" and "-fasynchronous-unwind-tables" in text


@needs_root
def test_another_users_process_is_a_failure():
    with waiting("none") as target, unprivileged() as user:
        report = stacktop("doctor", "-p", target.pid, status=1, **user.options)
    assert "sudo" in finding(report, "access")[1]
