"""Function names: from symbol tables, debug files, DWARF, Go's table, the kernel and JIT files."""
import lzma
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from binaries import (Names, build_id_path, function, named, overwrite, replace_section, run,
                      split_off, with_own_map)
from harness import (ROOT, STACKTOP, WORKLOADS, folded, need, needs_root, stacktop, unprivileged,
                     workload)

CHAIN = ("outer", "middle", "inner")
FOLDED_CHAIN = ("main", "outer", "middle_[i]", "inner_[i]")
both_compilers = pytest.mark.parametrize("cc", ["gcc", "clang"])


def profile(*command, flags=(), **options):
    return folded("-F", 4000, *flags, "--", *command, **options)


def lines_marked(source, name):
    lines = (WORKLOADS / source).read_text().splitlines()
    return {f"{WORKLOADS / source}:{number}" for number, line in enumerate(lines, 1)
            if f"the line in {name}" in line}


def assert_full_names(binary, addresses, **options):
    names = Names(binary, addresses, **options)
    assert names.notices == []
    assert {chain[0] for chain in names.chains} == {"outer"}
    deepest = [places for chain, places in zip(names.chains, names.places) if chain == CHAIN]
    assert len(deepest) > len(addresses) / 3, names.chains
    assert {places[0] for places in deepest} == lines_marked("named.c", "outer")
    assert {places[1] for places in deepest} == lines_marked("named.c", "middle")
    assert {places[2] for places in deepest} >= lines_marked("named.c", "inner")


def in_own_mounts(script, *command):
    need("unshare")
    if subprocess.run(["unshare", "-m", "true"]).returncode:
        pytest.skip("mount namespaces are not allowed here")
    return ["unshare", "-m", "sh", "-ec", f'{script}; exec "$@"', "sh", *command]


@both_compilers
def test_inlined_frames_are_on_by_default(cc, tmp_path):
    assert profile(named(tmp_path, cc=cc), 0.15).share(*FOLDED_CHAIN, of=["main"]) > 90


def test_no_inline(tmp_path):
    report = profile(named(tmp_path), 0.1, flags=["--no-inline"])
    assert report.share("main", "outer", of=["main"]) > 90
    assert "_[i]" not in report.out


@both_compilers
@pytest.mark.parametrize("flags", ["-gdwarf-5", "-gdwarf-4", "-gz=zlib", "-m32",
                                   "-gsplit-dwarf", "-gsplit-dwarf -gdwarf-4",
                                   "-gsplit-dwarf -fno-reorder-functions",
                                   "-gsplit-dwarf -gdwarf-4 -ffunction-sections",
                                   "-ffunction-sections -Wl,--gc-sections -flto"])
def test_forms_of_dwarf(cc, flags, tmp_path):
    if "-m32" in flags and platform.machine() != "x86_64":
        pytest.skip("32-bit programs are built on x86-64 only")
    if cc == "clang":
        flags = flags.replace("-fno-reorder-functions", "") + " -fuse-ld=lld"
    binary = named(tmp_path, *flags.split(), cc=cc)
    assert_full_names(binary, function(binary, "outer"))


@pytest.mark.parametrize("version", [4, 5])
def test_a_skeleton_unit_with_inlined_calls_of_its_own(version, tmp_path):
    binary = named(tmp_path, "-gsplit-dwarf", "-fsplit-dwarf-inlining", f"-gdwarf-{version}",
                   cc="clang")
    assert_full_names(binary, function(binary, "outer"))


@both_compilers
@pytest.mark.parametrize("version", [4, 5])
def test_a_split_unit_that_is_longer_than_its_start_address(cc, version, tmp_path):
    flags = ["-fno-reorder-functions", "-fno-toplevel-reorder"] if cc == "gcc" else []
    binary = named(tmp_path, "-gsplit-dwarf", f"-gdwarf-{version}", "-fPIE", "-pie", *flags,
                   "-include", WORKLOADS / "long_unit.h", cc=cc)
    chains = Names(binary, function(binary, "scattered")).chains
    assert chains.count(("scattered", "with_rare_path")) > len(chains) / 2, chains


@pytest.mark.parametrize("method", ["zstd", "zlib-gnu"])
def test_compressed_sections(method, tmp_path):
    binary = named(tmp_path)
    run("objcopy", f"--compress-debug-sections={method}", binary)
    assert re.search("ZSTD|zdebug", run("readelf", "-tW", binary))
    assert_full_names(binary, function(binary, "outer"))


@pytest.mark.parametrize("cc, version, packer", [("gcc", 4, "dwp"), ("clang", 5, "llvm-dwp")])
def test_split_dwarf_in_a_package(cc, version, packer, tmp_path):
    flags = ["-O2", "-g", "-gsplit-dwarf", f"-gdwarf-{version}", f"-I{ROOT}", "-c"]
    run(cc, *flags, "-Dmain=unused", WORKLOADS / "split.c", cwd=tmp_path)
    run(cc, *flags, WORKLOADS / "named.c", cwd=tmp_path)
    run(cc, "split.o", "named.o", cwd=tmp_path)
    run(packer, "-o", "a.out.dwp", "split.dwo", "named.dwo", cwd=tmp_path)
    (tmp_path / "named.dwo").unlink()
    assert_full_names(tmp_path / "a.out", function(tmp_path / "a.out", "outer"))


def test_a_missing_dwo_file_is_reported(tmp_path):
    run("gcc", "-O2", "-g", "-gsplit-dwarf", f"-I{ROOT}", WORKLOADS / "named.c", cwd=tmp_path)
    next(tmp_path.glob("*.dwo")).unlink()
    names = Names(tmp_path / "a.out", function(tmp_path / "a.out", "outer"))
    assert set(names.chains) == {("outer",)}
    assert len(names.notices) == 1 and ".dwo" in names.notices[0]


@pytest.mark.parametrize("place", ["named.debug", ".debug/named.debug"])
@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_debuglink(place, identity, tmp_path):
    binary = named(tmp_path, f"-Wl,--build-id={identity}")
    addresses = function(binary, "outer")
    split_off(binary, tmp_path / place)
    assert_full_names(binary, addresses)


@pytest.mark.parametrize("identity", ["sha1", "none", "0x0123456789abcdef"])
def test_the_debug_file_of_another_build_is_refused(identity, tmp_path):
    binary = named(tmp_path, f"-Wl,--build-id={identity}")
    addresses = function(binary, "outer")
    debug = split_off(binary, tmp_path / "named.debug")
    other = workload("split.c", "-g", f"-Wl,--build-id={identity}")
    run("objcopy", "--only-keep-debug", other, debug)
    names = Names(binary, addresses)
    assert set(names.chains) == {(f"named+{addresses[0]:#x}",)}
    assert len(names.notices) == 1 and "another build" in names.notices[0]


@needs_root
def test_debug_file_by_build_id_inside_the_targets_root(tmp_path):
    binary = named(tmp_path)
    split_off(binary, tmp_path / f"debug/{build_id_path(binary)}.debug", link=False)
    command = in_own_mounts(f"mount --bind {tmp_path}/debug /usr/lib/debug", binary, 1)
    assert profile(*command).weight(*FOLDED_CHAIN) > 1700


def test_mini_debug_info(tmp_path):
    binary = named(tmp_path)
    addresses = function(binary, "outer")
    mini = split_off(binary, tmp_path / "mini", link=False)
    run("objcopy", "-S", "--keep-symbol=outer", mini)
    replace_section(binary, ".gnu_debugdata", lzma.compress(mini.read_bytes()))
    assert set(Names(binary, addresses).chains) == {("outer",)}


def test_dwz(tmp_path):
    binary = named(tmp_path)
    twin = shutil.copy(binary, tmp_path / "twin")
    run("dwz", "-m", tmp_path / "shared.debug", "-M", "shared.debug", binary, twin)
    assert "DW_FORM_GNU_" in run("readelf", "--debug-dump=abbrev", binary)
    assert_full_names(binary, function(binary, "outer"))


@both_compilers
def test_stripped_code_is_one_row_per_function(cc, tmp_path):
    binary = named(tmp_path, cc=cc)
    addresses = function(binary, "outer")
    run("strip", binary)
    assert set(Names(binary, addresses).chains) == {(f"named+{addresses[0]:#x}",)}


@pytest.mark.parametrize("flags", ["-pie", "-Wl,--hash-style=sysv", "-static"])
def test_names_with_no_section_headers(flags, tmp_path):
    binary = named(tmp_path, flags)
    hidden, exported = function(binary, "outer"), function(binary, "exported")
    overwrite(binary, 0x28, bytes(8))
    overwrite(binary, 0x3c, bytes(4))
    names = Names(binary, [hidden[-1], exported[-1]])
    assert names.notices == []
    assert names.chains == [(f"named+{hidden[0]:#x}",),
                            (f"named+{exported[0]:#x}" if flags == "-static" else "exported",)]


@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-fuse-ld=lld", "-fuse-ld=gold", "-Wl,-z,now",
                                   "-fcf-protection -Wl,-z,ibtplt", "-fuse-ld=mold"])
def test_plt_stubs(flags, tmp_path):
    if "gold" in flags:
        need("ld.gold")
    if "ibt" in flags and platform.machine() != "x86_64":
        pytest.skip("only x86-64 has a second table of stubs")
    binary = named(tmp_path, *flags.split())
    calls = re.findall(r"(?:call|bl) +\t?(\w+) <(\w+)[@$]plt>", run("objdump", "-d", binary))
    assert {"memcpy", "getppid"} <= {name for _, name in calls}
    for into in (0, 5):
        names = Names(binary, [int(address, 16) + into for address, _ in calls])
        assert names.chains == [(f"{name}@plt",) for _, name in calls]


def test_the_public_alias_is_preferred():
    libc = Path(run("gcc", "-print-file-name=libc.so.6").strip()).resolve()
    wanted = ["malloc", "free", "read", "fopen", "strtol"]
    table = run("nm", "-D", libc)
    starts = [int(re.search(rf"^(\w+) \w {name}@@", table, re.M)[1], 16) for name in wanted]
    names = Names(libc, starts, "--no-inline")
    assert [chain[0] for chain in names.chains] == wanted
    assert "__libc_malloc" in names.aliases[0]


def test_a_search_for_memcpy_finds_its_implementation(tmp_path):
    report = profile(named(tmp_path), 0.15, "copy", flags=["--focus", "^memcpy$", "--no-kernel"])
    assert sum(weight for frames, weight in report.stacks if "copy" in frames) > 300, report


@needs_root
def test_ifunc_targets_with_the_debug_files_hidden(tmp_path):
    command = in_own_mounts("[ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug",
                            STACKTOP, "report", "--format", "folded", "-F", 4000, "--",
                            named(tmp_path), 0.15, "copy")
    report = stacktop(*command[1:], program=command[0])
    assert report.share("copy", "memcpy", of=["copy"]) > 90


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_cplusplus_names(cc):
    report = profile(workload("mangled.cc", "-g", cc=cc), 0.1)
    assert report.share("shapes::Box<int>::fill", "shapes::spin<long>_[i]", of=["main"]) > 90


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_an_inlined_function_that_is_private_to_its_file_keeps_its_scope(cc):
    binary = workload("mangled.cc", "-g", cc=cc)
    chains = Names(binary, function(binary, "has_private_callee")).chains
    assert ("has_private_callee", "(anonymous namespace)::Parser::run") in chains


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_the_lines_of_discarded_code_are_not_used(cc):
    binary = workload("named.c", "-g", "-DUNUSED_CODE", "-ffunction-sections", "-Wl,--gc-sections",
                      cc=cc)
    names = Names(binary, [*function(binary, "outer"), *function(binary, "main")])
    assert not {places[-1] for places in names.places} & lines_marked("named.c", "unused")
    assert ("outer", "middle", "inner") in names.chains and "discarded" in names.notices[0]


@pytest.mark.parametrize("linker", ["internal", "external"])
def test_stripped_go_has_names_lines_and_inlined_frames(linker, tmp_path):
    build = ["go", "build", f"-ldflags=-linkmode={linker}", "-o", tmp_path / "inlined"]
    run(*build, WORKLOADS / "inlined.go", env={**os.environ, "GOCACHE": str(ROOT / "build/go")})
    addresses = function(tmp_path / "inlined", "main.outer")
    run("strip", tmp_path / "inlined")
    names = Names(tmp_path / "inlined", addresses)
    assert set(names.chains) == {("main.outer",), ("main.outer", "main.inner")}
    inlined = {places[1] for places in names.places if places[1:]}
    assert inlined == lines_marked("inlined.go", "inner")


def test_vdso(tmp_path):
    report = profile(named(tmp_path), 0.15, "clock", flags=["--no-inline"])
    assert report.share("read_clock", "clock_gettime", "clock_gettime", of=["read_clock"]) > 50


@needs_root
def test_kernel_names(tmp_path):
    report = profile(named(tmp_path), 0.15, "kernel")
    assert re.search(r"enter_kernel;getppid;.*sys_getppid_\[k\]", report.out), report


@needs_root
def test_kernel_names_in_a_recording_of_this_kernel(tmp_path):
    data, home = tmp_path / "perf.data", {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    run("perf", "record", "-e", "cpu-clock", "-g", "--no-bpf-event", "-o", data, named(tmp_path),
        0.1, "kernel", env=home)
    assert "sys_getppid_[k]" in folded("--no-inline", data, env=home).out


def jit_shares(report):
    return [report.share(f"{which}_caller", f"{which}_method_[j]", of=[f"{which}_caller"])
            for which in ("first", "second")]


@pytest.mark.threads
def test_jitdump_names_each_sample_by_the_code_of_its_time(tmp_path):
    report = profile(workload("jit_files.c"), 0.3, "dump", cwd=tmp_path)
    assert min(jit_shares(report)) > 95, report


@pytest.mark.threads
def test_a_perf_map_is_followed_as_it_grows(tmp_path):
    with with_own_map(tmp_path, "true", workload("jit_files.c"), 0.3, "map") as command:
        report = profile(*command)
    assert min(jit_shares(report)) > 95, report


@pytest.mark.timed
@pytest.mark.slow
def test_a_perf_map_that_changes_often_with_a_small_copy(tmp_path):
    with with_own_map(tmp_path, "true", workload("jit_files.c"), 1.2, "turns") as command:
        report = folded("--no-kernel", "--call-graph", "auto,4096", "--", *command)
    assert min(jit_shares(report)) > 90, report


@pytest.mark.threads
def test_a_forked_childs_own_map_overrides_its_parents(tmp_path):
    with with_own_map(tmp_path, "true", workload("jit_files.c"), 0.6, "fork") as command:
        report = profile(*command)
    os.unlink("/tmp/perf-{}.map".format(re.search(r"child (\d+)", report.err)[1]))
    assert min(jit_shares(report)) > 95 and "parents_method" not in report.out, report


def test_code_that_a_perf_map_lacks_is_explained(tmp_path):
    with with_own_map(tmp_path, "true", workload("jit_files.c"), 0.2, "partial") as command:
        report = profile(*command)
    assert report.weight("second_caller", "[jit]_[j]") and "does not list it" in report.err, report


@pytest.mark.threads
def test_a_perf_map_written_at_exit_gives_its_newest_entry(tmp_path):
    with with_own_map(tmp_path, "true", workload("jit_files.c"), 0.2, "late") as command:
        report = profile(*command)
    assert report.share("second_method_[j]", of=["main"]) > 90


@needs_root
def test_a_perf_map_inside_a_container(tmp_path):
    command = in_own_mounts("mount -t tmpfs none /tmp", "./jit_files", 0.6, "late")
    shutil.copy(workload("jit_files.c"), tmp_path)
    report = profile("unshare", "-pf", *command, cwd=tmp_path)
    assert report.weight("second_method_[j]") > 1500, report


def test_unnamed_jit_code_is_one_row_and_names_the_runtimes_flag():
    report = profile(workload("jit_files.c", name="node"), 0.1, "none")
    assert report.share("[jit]_[j]", of=["main"]) > 90
    assert report.err.count("--perf-basic-prof") == 1


def test_an_unprivileged_user_gets_the_same_names():
    with unprivileged() as user:
        binary = named(user.folder)
        split_off(binary, user.folder / "named.debug")
        report = profile(binary, 0.15, **user.options)
    assert report.share(*FOLDED_CHAIN, of=["main"]) > 90


def test_a_recording_finds_its_binary_in_perfs_cache_or_under_symfs(tmp_path):
    binary, data = named(tmp_path), tmp_path / "perf.data"
    home = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    run("perf", "record", "-e", "cpu-clock:u", "--no-bpf-event", "-o", data, binary, 0.1, env=home)
    copy = tmp_path / "root" / binary.relative_to("/")
    copy.parent.mkdir(parents=True)
    shutil.copy(binary, copy)
    binary.unlink()
    shutil.copy(workload("split.c"), binary)

    assert folded(data, env=home).share("outer", "middle_[i]") > 80
    shutil.rmtree(tmp_path / ".debug")
    assert folded("--symfs", tmp_path / "root", data, env=home).share("outer", "middle_[i]") > 80
    report = folded(data, env=home)
    assert report.share("[named]") > 80
    assert report.err.count("--symfs") == 1
