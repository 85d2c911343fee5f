"""Stacks stay exact whatever happens to a process, its files and its mappings."""
import contextlib
import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from causes import attached, finished, release
from chains import CHAIN, MAIN, THREAD, assert_chain, count, profile
from harness import need, needs_root, running, wait_until, workload

EXACT = f"{MAIN};{CHAIN}"

compilers = pytest.mark.parametrize("cc", ["gcc", "clang"])


def life(cc="gcc"):
    return workload("process_life.c", "-ldl", cc=cc)


def plugin(name, frame_size, *flags, cc="gcc"):
    return workload("plugin.c", "-shared", "-fPIC", f"-DNAME={name}", f"-DFRAME_SIZE={frame_size}",
                    *flags, cc=cc)


@contextlib.contextmanager
def ready(*command, **options):
    with running(*command, stdout=subprocess.PIPE, **options) as process, process.stdout:
        assert process.stdout.readline() == b"ready\n"
        yield process


def attach(pid):
    return profile("-p", pid, "--duration", 0.4)


@compilers
def test_library_replaced_at_its_address(cc):
    report = profile("--", life(cc), 0.5, "swap", plugin("first", 40, cc=cc),
                     plugin("second", 104, cc=cc))
    assert_chain(report, rf"{MAIN};swap_libraries;use_(first|second);plugin;\1")
    assert count(report, ".*use_first.*;second|.*use_second.*;first") == 0


def test_library_loaded_by_a_thread_that_another_renamed():
    with ready(life(), 0.4, "renamed", plugin("first", 40), stdin=subprocess.PIPE) as process:
        with process.stdin, attached(process.pid, "-F", 4000) as profiler:
            release(process)
            report = finished(profiler)
    assert report.share("load_after_rename", "use_first", "plugin", "first", of=["renamed"]) > 80


@pytest.mark.parametrize("replaced", [False, True], ids=["deleted", "replaced"])
def test_binary_gone_before_attach(replaced, tmp_path):
    program = Path(shutil.copy(life(), tmp_path))
    with ready(program, 30, "plain") as process:
        program.unlink()
        if replaced:
            shutil.copy(life("clang"), program)
        assert_chain(attach(process.pid), EXACT)


@needs_root
def test_other_mount_and_pid_namespaces(tmp_path):
    need("unshare")
    isolate = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
    if subprocess.run([*isolate, "true"]).returncode:
        pytest.skip("namespaces cannot be made here")
    script = (f"mount -t tmpfs none {tmp_path} && cp {life()} {tmp_path}/hidden && "
              f"exec {tmp_path}/hidden 30 plain")
    with ready(*isolate, "sh", "-c", script) as process:
        assert not (tmp_path / "hidden").exists()
        assert_chain(attach(process.pid), EXACT)


def test_main_thread_has_exited():
    with running(life(), 30, "main-exits") as process:
        wait_until(lambda: ") Z " in Path(f"/proc/{process.pid}/stat").read_text())
        assert_chain(attach(process.pid), f"{THREAD};survivor;{CHAIN}")


@compilers
def test_text_moved_to_anonymous_memory(cc):
    assert_chain(profile("--", life(cc), 0.5, "moved-text"), EXACT)
    with ready(life(cc), 30, "moved-text") as process:
        assert_chain(attach(process.pid), EXACT)


def test_processes_that_live_20_ms():
    script = f"for i in 1 2 3 4 5 6 7 8 9 10; do {life()} 0.02 plain; done"
    report = profile("--", "sh", "-c", script)
    assert_chain(report, EXACT, among=".*;leaf")
    assert report.summary["whole"] >= 0.95 * report.summary["samples"], report


def test_more_libraries_than_descriptors(tmp_path):
    marker = bytes.fromhex("0123456789abcdef")
    image = plugin("first", 40, f"-Wl,--build-id=0x{marker.hex()}").read_bytes()
    paths = [tmp_path / f"{number}.so" for number in range(1100)]
    for path in paths:
        path.write_bytes(image.replace(marker, os.urandom(len(marker))))
    report = profile("--", life(), 0, "libraries", *paths,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)))
    assert_chain(report, f"{MAIN};many_libraries;plugin;first", among=r".*;(first|\d+\.so[^;]*)")


def test_50000_mappings():
    with ready(life(), 30, "mappings") as process:
        assert_chain(profile("-p", process.pid, "--duration", 0.6), EXACT)
    assert_chain(profile("--", life(), 0.2, "mappings"), EXACT, among=".*;leaf")
