"""Other people's files: no crash, no hang, and no read that their owner could not make."""
import lzma
import os
import random
import re
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

from binaries import (Names, build_id, function, named, overwrite, replace_section, run, section,
                      split_off, with_own_map)
from harness import (NOBODY, ROOT, STACKTOP, WORKLOADS, folded, needs_root, running, unprivileged,
                     wait_until, workload)
from sampling import has_mapped

AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
WHOLE_ADDRESS_SPACE = "1000 7ffffffff000"

# Stops stacktop, its parent, until the command that follows has exited.
WHILE_STOPPED = ["sh", "-c", 'kill -STOP $PPID; "$@"; kill -CONT $PPID', "sh"]

# Seconds. A process's root and rights can be read only while it lives, even if stacktop is late.
LIFETIME = 1


def only_notice(names):
    assert len(names.notices) == 1, names.notices
    return names.notices[0]


def jit_profile(folder, prepare, program=None, before=()):
    program = program or workload("jit_files.c")
    with with_own_map(folder, prepare, program, 0.3, "none") as command:
        return folded("--", *before, *command, timeout=30)


@pytest.mark.parametrize("prepare", ["mkfifo $map", "ln -s /dev/zero $map", "ln -s {real} $map"])
def test_a_jit_map_must_be_a_regular_file(prepare, tmp_path):
    (tmp_path / "real").write_text(f"{WHOLE_ADDRESS_SPACE} secret\n")
    report = jit_profile(tmp_path, prepare.format(real=tmp_path / "real"))
    assert report.weight("[jit]_[j]") > 0 and "secret" not in report.out
    assert report.err.count("is not a regular file") == 1


@pytest.mark.parametrize("before", [[], WHILE_STOPPED], ids=["running", "gone"])
def test_a_jit_map_from_an_earlier_process_is_not_used(before, tmp_path):
    report = jit_profile(tmp_path, f"echo {WHOLE_ADDRESS_SPACE} stale > $map; touch -d -1hour $map",
                         before=before)
    assert report.weight("[jit]_[j]") > 0, report
    assert "stale" not in report.out and "earlier process" in report.err


@needs_root
@pytest.mark.parametrize("owner, mode, used", [(NOBODY, 600, True), (0, 600, False),
                                               (12345, 644, False)])
def test_a_jit_map_is_read_as_the_targets_owner(owner, mode, used):
    prepare = f"echo {WHOLE_ADDRESS_SPACE} secret > $map; chown {owner} $map; chmod {mode} $map"
    with unprivileged() as user:
        program = user.copy(workload("jit_files.c"))
        with with_own_map(user.folder, prepare, *AS_NOBODY, program, LIFETIME,
                          "none") as command:
            report = folded("--", *command)
    assert ("secret_[j]" in report.out) == used, report
    assert used or report.weight("[jit]_[j]"), report


def test_control_characters_in_a_jit_name_do_not_get_out(tmp_path):
    report = jit_profile(tmp_path, rf"printf '{WHOLE_ADDRESS_SPACE} a\033[2J;b\377\n' > $map")
    assert report.weight("a?[2J:b?_[j]") > 0, report


@pytest.mark.parametrize("kind", ["fifo", "device", "proc", "loop"])
def test_a_debug_file_must_be_a_regular_file(kind, tmp_path):
    binary = named(tmp_path)
    addresses = function(binary, "outer")
    debug = split_off(binary, tmp_path / "named.debug")
    debug.unlink()
    if kind == "fifo":
        os.mkfifo(debug)
    else:
        debug.symlink_to({"device": "/dev/zero", "proc": "/proc/version", "loop": debug}[kind])
    assert re.search("not a regular file|symbolic links", only_notice(Names(binary, addresses)))


def test_a_fifo_in_place_of_a_dwo_file(tmp_path):
    run("gcc", "-O2", "-g", "-gsplit-dwarf", f"-I{ROOT}", WORKLOADS / "named.c", cwd=tmp_path)
    dwo = next(tmp_path.glob("*.dwo"))
    dwo.unlink()
    os.mkfifo(dwo)
    names = Names(tmp_path / "a.out", function(tmp_path / "a.out", "outer"))
    assert "not a regular file" in only_notice(names)


def test_a_debuglink_may_not_name_a_parent_folder(tmp_path):
    (tmp_path / "bin").mkdir()
    binary = named(tmp_path / "bin")
    addresses = function(binary, "outer")
    debug = split_off(binary, tmp_path / "out.debug", link=False)
    replace_section(binary, ".gnu_debuglink",
                    b"../out.debug\0\0\0\0" + struct.pack("<I", zlib.crc32(debug.read_bytes())))
    names = Names(binary, addresses)
    assert "plain file name" in only_notice(names)
    assert set(names.chains) == {(f"named+{addresses[0]:#x}",)}


@needs_root
@pytest.mark.parametrize("link, used", [("../../kept.debug", False), ("/inside.debug", True),
                                        ("{outside}/kept.debug", False)])
def test_a_link_stays_inside_the_targets_root(link, used, tmp_path):
    root = tmp_path / "a/root"
    root.mkdir(parents=True)
    binary = named(root, "-static")
    debug = split_off(binary, root / "named.debug")
    shutil.copy(debug, root / "inside.debug")
    debug.rename(tmp_path / "kept.debug")
    debug.symlink_to(link.format(outside=tmp_path))
    report = folded("--", "chroot", root, "/named", LIFETIME)
    assert report.weight() > 100
    assert (report.weight("outer") > 0) == used, report


@needs_root
@pytest.mark.parametrize("mode, used", [(0o644, True), (0o640, False)])
def test_a_debug_file_is_read_as_the_targets_owner(mode, used):
    with unprivileged() as user:
        binary = named(user.folder)
        split_off(binary, user.folder / "named.debug").chmod(mode)
        report = folded("--", *AS_NOBODY, binary, LIFETIME)
    assert (report.weight("outer") > 0) == used, report
    assert ("Permission denied" in report.err) != used


@needs_root
def test_a_users_binary_does_not_get_its_debug_file_read_as_root():
    with unprivileged() as user:
        binary = named(user.folder)
        split_off(binary, user.folder / "named.debug").chmod(0o600)
        os.chown(binary, NOBODY, NOBODY)
        report = folded("--", binary, 0.3)
    assert report.weight("outer") == 0 and "Permission denied" in report.err


def test_a_decompression_bomb_in_mini_debug_info(tmp_path):
    binary = named(tmp_path)
    addresses = function(binary, "outer")
    run("strip", binary)
    replace_section(binary, ".gnu_debugdata", lzma.compress(bytes(32 << 20), preset=0))
    assert "beyond reason" in only_notice(Names(binary, addresses))


def test_a_decompression_bomb_in_a_dwarf_section(tmp_path):
    binary = named(tmp_path)
    addresses = function(binary, "outer")
    position = section(binary, ".debug_info")[0]
    content = binary.read_bytes()
    bomb = struct.pack("<IIQQ", 1, 0, 32 << 20, 1) + zlib.compress(bytes(32 << 20))
    header = struct.unpack_from("<Q", content, 0x28)[0] + 64 * position
    overwrite(binary, len(content), bomb)
    overwrite(binary, header + 8, struct.pack("<QQQQ", 0x800, 0, len(content), len(bomb)))
    names = Names(binary, addresses)
    assert "beyond reason" in only_notice(names)
    assert set(names.chains) == {("outer",)}


@pytest.mark.parametrize("name", [".debug_info", ".debug_abbrev", ".debug_line", ".strtab"])
def test_a_damaged_section_loses_only_its_own_names(name, tmp_path):
    binary = named(tmp_path)
    addresses = function(binary, "outer")
    _, offset, size = section(binary, name)
    overwrite(binary, offset, b"\xf3" * size)
    names = Names(binary, addresses)
    assert "damaged" in only_notice(names)
    assert {chain[0] for chain in names.chains} == {"outer"}


def test_a_truncated_binary_gets_one_notice_and_keeps_its_stacks(tmp_path):
    binary = named(tmp_path)
    start = function(binary, "outer")[0]
    os.truncate(binary, section(binary, ".debug_info")[1])
    report = folded("-F", 4000, "--", binary, 0.1)
    assert report.share("main", f"named+{start:#x}", of=["main"]) > 90
    assert report.err.count("damaged or truncated") == 1


def test_random_damage_does_no_harm(tmp_path):
    binary = named(tmp_path)
    original = binary.read_bytes()
    addresses = range(function(binary, "main")[0] - 256, function(binary, "outer")[-1], 7)
    chance = random.Random(1)
    for _ in range(40):
        damaged = bytearray(original)
        for _ in range(60):
            damaged[chance.randrange(64, len(damaged))] = chance.choice([0, 1, 0x7f, 0x80, 0xff])
        binary.write_bytes(damaged)
        assert len(Names(binary, addresses).notices) <= 1


def test_an_overwritten_binary_is_not_named_from_the_new_contents(tmp_path):
    binary = named(tmp_path)
    twin = tmp_path / "twin"
    twin.write_bytes(binary.read_bytes().replace(b"outer", b"other").replace(
        bytes.fromhex(build_id(binary)), bytes(20)))
    report = folded("--", "sh", "-c", f"{binary} 0.2; cp {twin} {binary}")
    assert report.weight("named") > 100 and report.weight("other") == 0


def test_a_library_truncated_while_mapped(tmp_path):
    library = Path(shutil.copy(workload("named.c", "-g", "-shared", "-fPIC"), tmp_path / "lib.so"))
    script = f"""
import ctypes, os, sys
main = ctypes.CDLL("{library}").main
main(2, (ctypes.c_char_p * 2)(b"", b"0.2"))
sys.stdin.read()
os.truncate("{library}", 0)
os._exit(0)
"""
    command = [STACKTOP, "report", "--format", "folded", "--", "/usr/bin/python3", "-c", script]
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    with running(*command, **pipes, text=True) as profiler:
        wait_until(lambda: has_mapped(profiler.pid, library))
        out, err = profiler.communicate("", timeout=30)
    assert profiler.returncode == 0, err
    assert "lib.so" in out and "Py" in out
    assert err.count(f"{library}: it was truncated") == 1, err
