"""Perf maps, for a runtime whose frames are not read."""
import os
import re
from pathlib import Path

import pytest

from harness import folded, running, stacktop, workload
from sampling import let_run, profiling
from terminal import terminal


@pytest.mark.parametrize("library, version, fix", [
    ("libjvm.so", "Java 99.0.1", "jcmd {} Compiler.perfmap"),
    ("libnode.so.999", "Node with V8 99.1", "start Node with --perf-basic-prof")])
def test_an_unknown_version_falls_back_with_the_real_pid(library, version, fix):
    engine = workload("future_engine.c", "-shared", "-fPIC", name=library)
    with running(workload("jit_files.c"), 60, env={**os.environ, "LD_PRELOAD": engine}) as target:
        let_run(target.pid, 0.02)
        with profiling("-p", target.pid) as profiler:
            let_run(target.pid, 0.1)
            report = profiler.interrupt()
        doctor = stacktop("doctor", "-p", target.pid)
    assert re.search(rf"no frames of {version}: .*\(process {target.pid}\)", report.err)
    assert fix.format(target.pid) in report.err and "(unknown version)" in report.err
    assert report.share("first_caller", "[jit]_[j]") > 90
    assert f"jcmd {target.pid} " in doctor.out and "its frames are not read" in doctor.out


def test_a_second_runtime_gets_a_notice():
    engines = [str(workload("future_engine.c", "-shared", "-fPIC", name=name))
               for name in ("libjvm.so", "libnode.so.999")]
    report = folded("--", "env", f"LD_PRELOAD={':'.join(engines)}", workload("jit_files.c"), 0.1)
    assert re.search(r"no Node frames in process \d+: only its first .* is Java", report.err)


def test_the_selection_moves_to_the_code_that_a_late_map_names():
    with running(workload("jit_files.c"), 600) as target, terminal("-p", target.pid) as screen:
        screen.expect(r"FUNCTION.*\n.*\[jit\]")
        screen.press("Down", "Up")
        screen.expect_detail(r"\[jit\]")
        start = re.search(r"^(\w+)-\w+ rwxp", Path(f"/proc/{target.pid}/maps").read_text(), re.M)[1]
        names = Path(f"/tmp/perf-{target.pid}.map")
        try:
            # The function's first instructions stay unnamed, so the row of [jit] may remain.
            names.write_text(f"{int(start, 16) + 4:x} 20 named_late\n")
            screen.expect(r"FUNCTION.*\n.*named_late")
            screen.expect_detail("named_late")
        finally:
            names.unlink()
