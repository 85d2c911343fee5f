"""Stacks that pass through the code of other languages' compilers and runtimes."""
import os
import subprocess
from pathlib import Path

import pytest

from chains import MAIN, assert_chain, profile
from harness import ROOT, WORKLOADS, need


def assert_rooted(report):
    summary = report.summary
    assert summary["whole"] + summary["joined"] >= 0.9 * summary["samples"], report


@pytest.mark.parametrize("flags", ["", "-s -w"], ids=["plain", "stripped"])
def test_go(flags, tmp_path):
    need("go")
    environment = {**os.environ, "GOCACHE": str(ROOT / "build/go"), "GOPATH": str(tmp_path)}
    subprocess.run(["go", "build", f"-ldflags={flags}", "-o", tmp_path / "chain",
                    WORKLOADS / "chain.go"], check=True, env=environment, cwd=tmp_path)
    report = profile("--", tmp_path / "chain", 400)
    assert_rooted(report)
    assert_chain(report, r"runtime\.goexit(\.abi0)?;runtime.main;main.main;main.outer;main.middle;"
                 "main.leaf", percent=90)


def test_rust(tmp_path):
    need("rustc")
    subprocess.run(["rustc", "-O", "-o", tmp_path / "chain", WORKLOADS / "chain.rs"], check=True)
    assert_chain(profile("--", tmp_path / "chain"),
                 f"{MAIN};.*;chain::main;chain::outer;chain::middle;chain::leaf")


def run_with_perf_map(folder, *command):
    """The runtime leaves its map in /tmp, under its pid."""
    try:
        return profile("-F", 2000, "--", "sh", "-c", 'echo $$ > pid; exec "$@"', "sh", *command,
                       cwd=folder)
    finally:
        Path(f"/tmp/perf-{(folder / 'pid').read_text().strip()}.map").unlink(missing_ok=True)


def test_node(tmp_path):
    need("node")
    report = run_with_perf_map(tmp_path, "node", "--perf-basic-prof", "--no-turbo-inlining",
                               WORKLOADS / "chain.js")
    assert_rooted(report)
    in_leaf = r".*;[^;]*\bleaf\b[^;]*"
    assert_chain(report, rf"_start;.*;node::Start;.*;Builtins_ArrayMap{in_leaf}", among=in_leaf)


def test_java(tmp_path):
    need("java", "javac")
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "-d", tmp_path, WORKLOADS / "Chain.java"],
                   check=True)
    report = run_with_perf_map(
        tmp_path, "java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
        "-XX:+DumpPerfMapAtExit", "-XX:-UsePerfData", "-XX:-Inline", "Chain")
    assert_rooted(report)
    assert_chain(report, r"(?!\[cut).*;JavaMain;.*Chain.leaf[^;]*", among=r".*Chain.leaf[^;]*")
