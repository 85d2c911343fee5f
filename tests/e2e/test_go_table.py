"""Go's function table, from each linker and version. STACKTOP_GOS lists more `go` programs."""
import os
import re
import shutil
import struct
from pathlib import Path

import pytest

from binaries import Names, function, overwrite, run
from chains import assert_chain
from harness import ROOT, WORKLOADS, folded, need

GOS = os.environ.get("STACKTOP_GOS", "go").split(":")
OUTER = ("main.outer",)
INLINED = ("main.outer", "main.inner")
LINKS = {
    "internal": ("exe", "-linkmode=internal"),
    "internal-pie": ("pie", "-linkmode=internal"),
    **{f"{linker}-pie": ("pie", f"-linkmode=external -extldflags=-fuse-ld={linker}")
       for linker in ("bfd", "gold", "lld", "mold")},
}


def build(go, link, folder):
    """A stripped program, the addresses of main.outer, and its symbols from before."""
    mode, flags = LINKS[link]
    need(go, *(f"ld.{linker}" for linker in re.findall(r"ld=(\w+)", flags)))
    program = folder / "inlined"
    run(go, "build", f"-buildmode={mode}", f"-ldflags={flags}", "-o", program,
        WORKLOADS / "inlined.go", env={**os.environ, "GOCACHE": str(ROOT / "build/go"), "CC": "gcc",
                                       "CGO_ENABLED": str(int("external" in flags))})
    addresses, symbols = function(program, "main.outer"), run("nm", program)
    run("strip", program)
    return program, addresses, symbols


@pytest.mark.parametrize("link", [
    link if link == "lld-pie" or "STACKTOP_GOS" in os.environ
    else pytest.param(link, marks=pytest.mark.slow) for link in LINKS])
@pytest.mark.parametrize("go", GOS)
def test_a_stripped_program_has_whole_stacks_and_inlined_frames(go, link, tmp_path):
    program, addresses, _ = build(go, link, tmp_path)
    names = Names(program, addresses)
    assert set(names.chains) == {OUTER, INLINED} and not names.notices
    report = folded("-F", 4000, "--no-kernel", "--", program)
    chain = r"runtime\.goexit;runtime\.main;main\.main;main\.outer;main\.inner_\[i\]"
    assert_chain(report, chain, percent=100, among=r".*main\.inner[^;]*")


class Module:
    """A program's runtime.moduledata, for a test to lay out as another version of Go might."""

    def __init__(self, program, addresses, symbols):
        self.program, self.addresses = program, addresses
        self.content = program.read_bytes()
        address = {name: int(at, 16) for at, name in re.findall(r"^(\w+) \w (.*)", symbols, re.M)}
        self.table = self.offset(address["runtime.pclntab"])
        self.start = self.offset(address["runtime.firstmoduledata"])
        self.words = list(struct.unpack_from("<64Q", self.content, self.start))
        trees = address.get("go.func.*") or address.get("go:func.*")
        if trees not in self.words:
            pytest.skip("Go before 1.18 has no gofunc")
        self.gofunc = self.words.index(trees)

    def offset(self, address):
        for fields in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)",
                                 run("readelf", "-lW", self.program)):
            offset, start, size = (int(field, 16) for field in fields)
            if start <= address < start + size:
                return offset + address - start

    def names(self, folder, words, header=()):
        copy = Path(shutil.copy(self.program, folder))
        overwrite(copy, self.start, struct.pack("<64Q", *words[:64]))
        for offset, content in header:
            overwrite(copy, self.table + offset, content)
        return Names(copy, self.addresses)


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return Module(*build("go", "internal", tmp_path_factory.mktemp("go")))


@pytest.mark.parametrize("position", [40, 43, 50], ids=["1.20", "1.27", "later"])
def test_gofunc_is_found_where_it_has_moved(module, position, tmp_path):
    """Pointers to other data take its place."""
    before = module.words[:module.gofunc] + [module.words[module.gofunc - 1]] * 20
    names = module.names(tmp_path, before[:position] + module.words[module.gofunc:] + [0] * 9)
    assert set(names.chains) == {OUTER, INLINED} and not names.notices


@pytest.mark.parametrize("error", [None, 4, 20, -4096])
def test_a_wrong_gofunc_gives_a_notice_and_no_wrong_frame(module, error, tmp_path):
    words = list(module.words)
    words[module.gofunc] = words[module.gofunc] + error if error else 0
    names = module.names(tmp_path, words)
    assert set(names.chains) == {OUTER}
    assert "inlined functions count as their callers" in names.notices[0]


NO_TEXT = (24, bytes(8))  # as in the table's header since Go 1.26


def test_the_start_of_the_text_comes_from_the_module(module, tmp_path):
    assert set(module.names(tmp_path, module.words, [NO_TEXT]).chains) == {OUTER, INLINED}


@pytest.mark.parametrize("change", ["word added", "word removed", "magic"])
def test_an_unknown_table_gives_a_notice_and_no_wrong_name(module, change, tmp_path):
    words = module.words
    names = module.names(tmp_path, *{
        "word added": (words[:19] + [0] + words[19:], [NO_TEXT]),
        "word removed": (words[:19] + words[20:] + [0], [NO_TEXT]),
        "magic": (words, [(0, b"\xf2")])}[change])
    assert set(names.chains) == {("[inlined]",)}
    assert "Go function table has an unknown layout" in names.notices[0]
