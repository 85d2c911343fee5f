"""Which code a perf map may name, and how its names are shown."""
import contextlib
import shutil
import subprocess
from pathlib import Path

import pytest

from binaries import with_own_map
from chains import MAIN, assert_chain, count, profile
from harness import running, stacktop, unprivileged, workload
from sampling import let_run, profiling


@pytest.fixture(params=["own user", "unprivileged"])
def user(request):
    """Without privilege, a deleted file cannot be opened."""
    with unprivileged() as user:
        if request.param == "own user":
            user.options = user.process_options = {"cwd": user.folder}
        yield user


@contextlib.contextmanager
def started(user, *arguments):
    with running(user.copy(workload("jit_in_file.c")), 60, *arguments, stderr=subprocess.PIPE,
                 **user.process_options) as target, target.stderr:
        try:
            assert target.stderr.readline() == b"ready\n"
            yield target
        finally:
            Path(f"/tmp/perf-{target.pid}.map").unlink()


def attach(user, *arguments):
    with started(user, *arguments) as target, profiling(
            "-F", 4000, "--no-kernel", "-p", target.pid, **user.options) as profiler:
        let_run(target.pid, 0.08)
        return profiler.interrupt()


def assert_named(report):
    assert_chain(report, rf"{MAIN};caller;listed_\[j\]", percent=90)
    assert "no names" not in report.err, report


@pytest.mark.parametrize("place", ["kept", "deleted"])
def test_code_in_a_scratch_file_is_named(user, place):
    program = user.copy(workload("jit_in_file.c"))
    with with_own_map(user.folder, ":", program, 0.06, place, "listed") as command:
        assert_named(profile("--", *command, **user.options))


@pytest.mark.parametrize("place", ["deleted", "private"])
def test_a_scratch_file_that_was_deleted_before_the_attach(user, place):
    assert_named(attach(user, place, "listed"))


@pytest.mark.parametrize("folder", [".", "/dev/shm"])
def test_a_map_never_renames_a_library(user, folder):
    """It has no build id, so only its header shows what it is."""
    library = workload("plugin.c", "-shared", "-fPIC", "-DNAME=work", "-Wl,--build-id=none",
                       "-Wl,-z,noseparate-code")
    copy = shutil.copy(library, user.folder / folder / f"lib{user.folder.name}.so")
    shutil.chown(copy, user.process_options.get("user", Path(copy).stat().st_uid))
    report = attach(user, copy, "listed")
    assert "_[j]" not in report.out
    assert count(report, r".*(plugin;work|\[lib\w+\.so\])") >= 100, report


def test_mangled_names_are_demangled_and_others_stay(tmp_path):
    mangled = {"_ZN4shop5priceEi": "shop::price",
               "_ZN4shop5total17h0123456789abcdefE": "shop::total"}
    plain = ["JS:*load /app/node_modules/@shop/a.js:1", "JS:_ZN4shop5priceEi-12-turbofan",
             "py::Cart.__init__:/app/cart.py", "int shop.Cart.add(int)", "shop__cart__add",
             "camlShop__add_12", "_Zebra", "_Run@2"]
    saved = tmp_path / "saved"
    with with_own_map(tmp_path, ":", workload("jit_in_file.c"), 0.02, "memfd", *mangled,
                      *plain) as command:
        stacktop("record", "-o", saved, "--", *command, cwd=tmp_path)
    stacks = stacktop("report", "--format", "folded", saved).stacks
    assert {frame[:-len("_[j]")] for frames, _ in stacks for frame in frames
            if frame.endswith("_[j]")} == {*mangled.values(), *plain}
    assert "shop::price(int)" in stacktop("report", "--format", "json", saved).out
