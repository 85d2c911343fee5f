"""What stacktop says when it has no script frames, and that others do not pay for those it has."""
import contextlib
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from causes import finding, release
from harness import folded, need, needs_root, running, stacktop, unprivileged, wait_until, workload
from python_runs import DEBIAN_PYTHON, assert_only, command, scene, started
from pythons import minor_version, python  # noqa: F401
from sampling import Caller, cpu_time, let_run, profiling, shim, thread_status, user  # noqa: F401


def future_python(version):
    return workload("future_python.c", f"-DVERSION={version}", "-rdynamic", name="python3")


@pytest.mark.parametrize("version, name", [("0x031000f0", "3.16"), ("0x040000f0", "4.0"),
                                           ("0x030f00a1", "3.15 (pre-release)"),
                                           ("0x030c00f0", "3.12 (an unusual build)")])
def test_an_unknown_version_has_native_stacks_and_a_notice(version, name):
    report = folded("--", future_python(version), 0.1)
    assert report.share("main", "_PyEval_EvalFrameDefault") > 90
    assert f"no frames of Python {name}: " in report.err and "(unknown version)" in report.err


def test_memory_that_may_not_be_read():
    with unprivileged() as nobody:
        denial = shim("deny_memory.c")
        denial["env"]["LD_PRELOAD"] = str(nobody.copy(denial["env"]["LD_PRELOAD"]))
        with started(command(DEBIAN_PYTHON, nobody, "scenes.py", "busy"), nobody) as target:
            release(target)
            with profiling("-p", target.pid, **nobody.options, **denial) as profiler:
                let_run(target.pid, 0.1)
                assert not thread_status(profiler.process.pid, "instant-read")
                report = profiler.interrupt()
            doctor = stacktop("doctor", "-p", target.pid, **nobody.options, **denial)
    assert f"no Python frames, since the memory of process {target.pid} may not" in report.err
    assert "scenes.py" not in report.out and report.weight("_PyEval_EvalFrameDefault") > 0
    assert finding(doctor, "Python")[0] == "limited" and "fix:" in finding(doctor, "Python")[1]


def test_without_bpf_frames_need_a_stack_copy():
    with unprivileged() as nobody:
        report = scene(DEBIAN_PYTHON, nobody, "generators", "--call-graph", "fp")
    assert "leave out --call-graph" in report.err and "scenes.py" not in report.out
    assert "(no reader)" in report.err


@needs_root
def test_a_perf_data_file(tmp_path):
    need("perf")
    subprocess.run(["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "499", "--call-graph",
                    "dwarf", "-o", tmp_path / "perf.data", "--",
                    *command(DEBIAN_PYTHON, Caller, "scenes.py", "generators")],
                   check=True, stdin=subprocess.DEVNULL, capture_output=True)
    report = stacktop("report", "--format", "json", tmp_path / "perf.data")
    assert "no Python frames, as perf does not record them" in report.err
    assert [each["status"] for each in json.loads(report.out)["scripts"]] == ["not recorded"]
    assert "Python" not in folded("--frames", "native", tmp_path / "perf.data").err


def test_another_language_gets_one_notice():
    need("perl")
    spin = "$n++ while (times)[0] < 0.05"
    report = folded("--", "sh", "-c", f"perl -e '{spin}'; perl -e '{spin}'")
    assert report.err.count("Perl frames are not read") == 1


def test_doctor_names_the_version(python):  # noqa: F811
    with started(command(python, Caller, "scenes.py", "busy"), Caller) as target:
        verdict, text = finding(stacktop("doctor", "-p", target.pid), "Python")
    assert verdict == "ok" and text.startswith(f"version 3.{minor_version(python)}")


def test_doctor_on_an_unknown_version():
    with running(future_python("0x031000f0"), 60) as target:
        wait_until(lambda: cpu_time(target.pid))
        verdict, text = finding(stacktop("doctor", "-p", target.pid), "Python")
    assert verdict == "limited" and "version 3.16" in text and "3.8 to 3.15" in text


def reads_instants(pid):
    """Of our BPF programs, only the instant read has a ring buffer: type 27."""
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if "map_type:\t27\n" in info.read_text():
                return True
    return bool(thread_status(pid, "instant-read"))


def test_nothing_is_read_with_frames_native(user):  # noqa: F811
    with started(command(DEBIAN_PYTHON, user, "scenes.py", "busy"), user) as target:
        release(target)
        for frames in "native", "all":
            with profiling("-p", target.pid, "--frames", frames, **user.options) as profiler:
                assert reads_instants(profiler.process.pid) == (frames == "all")
                let_run(target.pid, 0.05)
                assert ("scenes.py" in profiler.interrupt().out) == (frames == "all")


def reader_wakeups(pid):
    statuses = [status.read_text() for status in Path(f"/proc/{pid}/task").glob("*/status")]
    return sum(int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.M)[1])
               for status in statuses if status.startswith("Name:\tinstant-read"))


def test_a_process_with_no_script_is_not_preempted_for_one_that_has():
    with unprivileged() as nobody:
        with started(command(DEBIAN_PYTHON, nobody, "scenes.py", "forks"), nobody) as script, \
                running("sh", "-c", "while :; do :; done", **nobody.process_options) as native:
            with profiling("-p", f"{script.pid},{native.pid}", **nobody.options) as profiler:
                let_run(native.pid, 0.3)
                assert reader_wakeups(profiler.process.pid) < 30 + 2 * os.cpu_count()
                release(script)
                script.wait(timeout=60)
                assert reader_wakeups(profiler.process.pid) > 200
                report = profiler.interrupt()
    assert_only(report, "spin_left", "<module>;forks;repeat;left")
