"""A feature names its package exactly when the build lacks it. CI runs these on both builds."""
import os
import platform
import socket

import pytest

from binaries import named, split_off
from causes import causes, finding
from harness import folded, stacktop, workload
from machine import LIBRARIES, built_with, is_available, kernel_allows, need_working
from terminal import terminal

only_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def assert_named_if_missing(library, package, text):
    assert (package in text) != built_with(library), text


@pytest.mark.parametrize("library", LIBRARIES)
def test_doctor_names_the_package(library):
    verdict, text = finding(stacktop("doctor"), library)
    assert (verdict == "ok") == is_available(library)
    assert_named_if_missing(library, f"{library}-dev", text)


def test_tracepoint_fields():
    need_working("tracefs")
    report = folded("-e", "syscalls:sys_enter_write", "--weight", "field:count", "--", causes(),
                    "emit", status=None)
    assert_named_if_missing("libtraceevent", "libtraceevent-dev", report.err)
    assert (report.status == 0) == built_with("libtraceevent"), report


@only_x86
def test_vendor_event_names():
    report = folded("-e", "mem_load_retired.l3_miss", "--", "true", status=None,
                    env={**os.environ, "LIBPFM_FORCE_PMU": "skl"})
    assert_named_if_missing("libpfm4", "libpfm4-dev", report.err)


@only_x86
def test_around():
    need_working("uprobes")
    report = folded("--around", "touch", "--", causes(), "touch", status=None)
    assert_named_if_missing("capstone", "libcapstone-dev", report.err)
    assert (report.status == 0) == built_with("capstone"), report


def test_disassembly():
    with terminal("-F", 4000, "--", workload("hot_line.c"), 0.1, size=(160, 30)) as screen:
        screen.expect("exited", "▸ grind")
        screen.press("a")
        text = screen.expect(r"libcapstone-dev|\d%.* [0-9a-f]+  \w+ ")
    assert_named_if_missing("capstone", "libcapstone-dev", text)


def test_capture_falls_back_to_pinned_readers():
    report = folded("--capture", "current_request", "--by", "capture", "--",
                    workload("requests.c"), 0.01, 100_000)
    assert_named_if_missing("libbpf", "libbpf-dev", report.err)
    exact = built_with("libbpf") and kernel_allows("BPF")
    assert report.weight("write a row") and ("is approximate" in report.err) != exact, report


def test_json_profiles():
    report = folded("-", status=None, input=b'''{"shared": {"frames": [{"name": "f"}]}, "profiles":
        [{"type": "sampled", "unit": "none", "samples": [[0]], "weights": [7]}]}''')
    assert_named_if_missing("libjansson", "libjansson-dev", report.err)
    assert (report.out == "f 7\n") == built_with("libjansson"), report


def test_downloads(tmp_path):
    binary = named(tmp_path)
    split_off(binary, tmp_path / "away/named.debug", link=False)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        report = folded("--", binary, 0.1, env={
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")})
    assert_named_if_missing("libdebuginfod", "libdebuginfod-dev", report.err)
    assert report.weight("main"), report
