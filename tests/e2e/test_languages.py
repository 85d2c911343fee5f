"""The names of functions in D, Ada and Fortran, and C names that only resemble them."""
import re

import pytest

from binaries import Names, run
from harness import WORKLOADS, folded
from machine import need_working

SOURCES = WORKLOADS / "languages"


def all_chains(binary):
    rows = re.findall(r"^(\w+) (\w+) [tTW] ", run("nm", "-S", binary), re.M)
    return set(Names(binary, [int(start, 16) + into for start, size in rows
                              for into in range(0, min(int(size, 16), 64), 2)]).chains)


def real_names(binary):
    return {chain[0] for chain in all_chains(binary)}


def test_c_names_stay_as_they_are(tmp_path):
    run("gcc", "-g", "-shared", SOURCES / "lookalikes.c", "-o", tmp_path / "lib.so")
    wanted = set(re.findall(r"^FUNCTION\((\w+)", (SOURCES / "lookalikes.c").read_text(), re.M))
    assert len(wanted) > 5 and wanted <= real_names(tmp_path / "lib.so")


@pytest.mark.slow
def test_d(tmp_path):
    run("gdc", "-O1", "-g", SOURCES / "shop.d", cwd=tmp_path)
    assert {("shop.Cart!(int).Cart.total", "shop.add"), ("D main",)} <= all_chains(
        tmp_path / "a.out")


def test_fortran(tmp_path):
    run("gfortran", "-O2", "-g", SOURCES / "shop.f90", cwd=tmp_path)
    assert ("shop::total", "shop::add") in all_chains(tmp_path / "a.out")


def ada_program(folder, *flags):
    run("gcc", "-c", SOURCES / "lookalikes.c", cwd=folder)
    run("gnatmake", "-O1", *flags, SOURCES / "shop.adb", "-largs", "lookalikes.o", cwd=folder)
    return folder / "shop"


@pytest.mark.parametrize("flags", [["-g"], pytest.param([], marks=pytest.mark.slow)])
def test_ada_with_c_beside_it(flags, tmp_path):
    chains = all_chains(ada_program(tmp_path, *flags))
    names = {chain[0] for chain in chains}
    assert {"shop", "shop.total", "shop.total#2", "foo__bar", "_ada_start"} <= names
    assert (("shop.total", "shop.add") in chains) == bool(flags)


@pytest.mark.slow
def test_a_function_is_probed_by_its_demangled_name(tmp_path):
    need_working("uprobes")
    run("gdc", SOURCES / "shop.d", "-o", "d", cwd=tmp_path)
    run("gfortran", SOURCES / "shop.f90", "-o", "fortran", cwd=tmp_path)
    for program, name in [(ada_program(tmp_path), "shop.total#2"),
                          (tmp_path / "d", "shop.Cart!(int).Cart.total"),
                          (tmp_path / "fortran", "shop::total")]:
        report = folded("-e", f"uprobe:{name}", "--", program)
        assert report.weight(name) == report.weight() == 1, report
