"""One function has one name, and two functions have two: parts, labels, namesakes, folded code."""
import os
import platform
import re
import shutil
import threading
from pathlib import Path

import pytest

from binaries import Names, build_id, run
from harness import ROOT, WORKLOADS, folded, need, stacktop, unprivileged, workload
from machine import need_working
from pprof_file import field, message
from script_file import ScriptProfile
from terminal import terminal
from test_downloads import server

only_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it is written for x86-64")
LEFT, RIGHT = "outlined [left.c]", "outlined [right.c]"


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def symbols(binary, pattern):
    """The name and the addresses of each function that matches, in the order of the table."""
    rows = re.findall(r"^(\w+) (\w+) [tTW] (\S+)$", run("nm", "-Sp", binary), re.M)
    found = [(name, range(int(start, 16), int(start, 16) + int(size, 16)))
             for start, size, name in rows if re.fullmatch(pattern, name)]
    assert found, pattern
    return found


def chains(binary, pattern, *flags):
    addresses = [at for _, extent in symbols(binary, pattern) for at in extent]
    return set(Names(binary, addresses, *flags).chains)


def real(binary, pattern, *flags):
    return {chain[0] for chain in chains(binary, pattern, *flags)}


def namesakes(folder, *flags, cc="gcc", files=("left.c", "right.c")):
    for file, entry in zip(files, (["-DENTRY=first", "-DWITH_MAIN"], ["-DENTRY=second"])):
        (folder / file).parent.mkdir(exist_ok=True)
        shutil.copy(WORKLOADS / "same_names.c", folder / file)
        run(cc, "-O2", f"-I{ROOT}", *flags, *entry, "-c", file, "-o", f"{file}.o", cwd=folder)
    run(cc, "-O2", *flags, *(f"{file}.o" for file in files), "-o", "app", cwd=folder)
    return folder / "app"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return namesakes(tmp_path_factory.mktemp("app"), "-g")


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-O3"), ("gcc", "-O3 -g"), ("clang", "-g"), slow("g++", "-O3"), slow("g++", "-g"),
    slow("clang", "-O2"), slow("clang++", "-g"), slow("gcc", "-g -gdwarf-4 -fuse-ld=gold"),
    slow("gcc", "-g -flto"), slow("gcc", "-g -flto -flto-partition=max"),
    slow("clang", "-g -flto -fuse-ld=lld"), slow("clang", "-flto=thin -fuse-ld=lld"),
    slow("gcc", "-fuse-ld=mold"), slow("gcc", "-g -gsplit-dwarf"),
    slow("clang", "-funique-internal-linkage-names")])
def test_static_functions_of_one_name_have_a_row_each_with_their_parts(cc, flags, tmp_path):
    binary = namesakes(tmp_path, *flags.split(), cc=cc)
    parts = symbols(binary, ".*outlined.*")
    shown = [chain[0] for chain in Names(binary, [extent[0] for _, extent in parts]).chains]
    assert sorted(shown) == [LEFT] * (len(parts) // 2) + [RIGHT] * (len(parts) // 2)
    assert real(binary, ".*outlined.*") == {LEFT, RIGHT}
    assert real(binary, "main.*") == {"main"}
    if flags.startswith("-O3") and platform.machine() == "x86_64":
        assert any(re.search(r"\.constprop\.0\.cold", name) for name, _ in parts)


def test_inlined_namesakes_differ_and_copies_from_a_header_do_not(app):
    assert chains(app, "first") == {("first",), ("first", "inlined [left.c]")}
    assert chains(app, "second") == {("second",), ("second", "inlined [right.c]")}
    assert len(symbols(app, "cpu_seconds")) == 2 and real(app, "cpu_seconds") == {"cpu_seconds"}


@pytest.mark.parametrize("cc", ["gcc", slow("clang")])
def test_copies_from_a_header_share_a_row_with_split_dwarf(cc, tmp_path):
    binary = namesakes(tmp_path, "-g", "-gsplit-dwarf", cc=cc)
    assert len(symbols(binary, "cpu_seconds")) == 2
    assert real(binary, "cpu_seconds") == {"cpu_seconds"}


@pytest.mark.parametrize("linker", ["lld", slow("mold"), slow("gold")])
def test_an_object_with_no_file_name_does_not_take_the_one_before(linker, tmp_path):
    need(f"ld.{linker}")
    namesakes(tmp_path)
    run("strip", "-g", "right.c.o", cwd=tmp_path)
    run("gcc", f"-fuse-ld={linker}", "left.c.o", "right.c.o", "-o", "app", cwd=tmp_path)
    assert real(tmp_path / "app", "outlined.*") == {"outlined", "outlined [#2]"}


def test_a_static_c_librarys_aliases_are_not_shared_code(tmp_path):
    need("ld.lld")
    binary = namesakes(tmp_path)
    run("gcc", "-static", "-fuse-ld=lld", "left.c.o", "right.c.o", "-o", binary, cwd=tmp_path)
    starts = [extent[0] for _, extent in symbols(binary, r"__mem\w+|_IO_\w+")]
    assert not [chain for chain in Names(binary, starts).chains if "[shared]" in chain[0]]


def test_source_files_of_one_name(tmp_path):
    binary = namesakes(tmp_path, "-g", files=("a/util.c", "b/util.c"))
    assert real(binary, "outlined.*") == {"outlined [a/util.c]", "outlined [b/util.c]"}
    assert real(binary, "outlined.*", "--no-inline") == {"outlined [util.c]",
                                                         "outlined [util.c #2]"}
    run("strip", "-g", binary)
    assert real(binary, "outlined.*") == {"outlined", "outlined [#2]"}


def test_the_rows_survive_saving_and_filters_and_match_another_build(app, tmp_path):
    saved = tmp_path / "saved"
    stacktop("record", "-F", 4000, "-o", saved, "--", app)
    report = folded(saved)
    assert report.weight("first", LEFT) == report.weight(LEFT) > 0
    assert report.weight("second", RIGHT) == report.weight(RIGHT) > 0
    (tmp_path / "folded").write_text(report.out)
    assert sorted(folded(tmp_path / "folded").stacks) == sorted(report.stacks)
    assert folded(saved, "--focus", LEFT).weight() == report.weight(LEFT)
    both = report.weight(LEFT) + report.weight(RIGHT)
    assert folded(saved, "--focus", "^outlined$").weight() == both

    # A comparison lists only what has changed, so in this build each has a share that differs.
    other = namesakes(tmp_path, "-O1", "-DINLINED_ROUNDS=1", cc="clang")
    compared = stacktop("report", "-F", 4000, "--base", saved, "--", other).out
    rows = re.findall(r"([\d.]+)% +([\d.]+)% [^%\n]*  (outlined.*?)  ", compared)
    assert {name for _, _, name in rows} == {LEFT, RIGHT}, compared
    assert all(float(base) and float(now) for base, now, _ in rows), compared


def test_an_unprivileged_user_gets_the_same_rows(app):
    with unprivileged() as user:
        report = folded("-F", 4000, "--", user.copy(app), **user.options)
    assert report.weight("first", LEFT) and report.weight("second", RIGHT), report


@pytest.mark.parametrize("function, calls", [
    (RIGHT, {RIGHT: 200}), slow("outlined", {LEFT: 100, RIGHT: 200})])
def test_around_takes_a_name_as_it_is_shown(app, function, calls):
    need_working("uprobes")
    need_working("capstone")
    report = folded("--around", function, "-e", f"calls:{function}", "--", app)
    assert {frames[-1]: weight for frames, weight in report.stacks} == calls, report


def test_annotate_shows_one_namesake(app):
    need_working("capstone")
    with terminal("-F", 4000, "--", app, size=(140, 60)) as screen:
        screen.expect("exited", re.escape(RIGHT))
        screen.type("/outlined.*right\na")
        screen.expect(re.escape(f"of {RIGHT}"), r"\d%.*SPIN\(rounds\)", without="left.c")
        screen.press("F5")
        screen.expect(r"\d%.* [0-9a-f]+  \w+ .*")


def test_the_selection_follows_a_row_whose_label_changes(tmp_path):
    need_working("libdebuginfod")
    binary = namesakes(tmp_path, "-g", "-DINLINED_ROUNDS=800000")
    released = threading.Event()

    class HeldFiles(dict):
        def get(self, *arguments):
            released.wait(60)
            return super().get(*arguments)

    files = HeldFiles({f"/buildid/{build_id(binary)}/debuginfo": binary.read_bytes()})
    run("strip", "-g", binary)

    # By total, the inlined functions come in above the row and move it.
    with server(files) as held, terminal(
            "--", binary, size=(140, 40), config="sort = total\n", env={
                "PATH": os.environ["PATH"], "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
                "DEBUGINFOD_URLS": held.url, "DEBUGINFOD_TIMEOUT": "600"}) as screen:
        screen.expect("exited", "#2")

        # A message about the download may cover the line that describes the selection.
        screen.type("/outlined.*#2\na")
        screen.expect(re.escape("of outlined [#2]"))
        screen.press("Escape")
        screen.expect("FUNCTION", without="of outlined")
        released.set()
        screen.expect(re.escape("inlined [right.c]"), re.escape(LEFT))
        screen.press("a")
        screen.expect(re.escape(f"of {RIGHT}"))


def test_an_older_profile_keeps_its_names_and_its_instructions(tmp_path):
    need_working("capstone")
    app = namesakes(tmp_path)
    name, extent = symbols(app, "outlined.*")[0]
    profile = ScriptProfile()
    text = profile.string
    profile.tables += field(3, message(1, 0, 2**63, 0, text(str(app)), text(build_id(app)),
                                       f101=text("app"), f102=1))
    profile.tables += field(5, message(1, text(name), text(name)))
    profile.tables += field(4, message(1, 1, extent[0], message(1, 0)))
    profile.location = lambda frame: 1
    profile.sample([name], 5)
    with terminal("view", profile.save(tmp_path / "old"), size=(160, 30)) as screen:
        screen.expect(re.escape(f"▸ {name} "))
        screen.press("a")
        screen.expect(rf"100\.0%.* {extent[0]:x}  \w+")


@pytest.mark.slow
@only_x86
@pytest.mark.parametrize("flags", [[], ["-g"]])
def test_what_bolt_splits(flags, tmp_path):
    bolt = max(Path("/usr/lib").glob("llvm-*/bin/llvm-bolt"), default="llvm-bolt")
    binary = namesakes(tmp_path, "-Wl,--emit-relocs", *flags, cc="clang")
    run(bolt, binary, "-o", tmp_path / "split", "-split-functions", "-split-strategy=all",
        "-update-debug-sections")
    assert real(tmp_path / "split", r"outlined\.cold\.\d+") == {LEFT, RIGHT}
    assert real(tmp_path / "split", r"first\.cold\.\d+") == {"first"}
    report = folded("-F", 4000, "--", tmp_path / "split")
    assert report.weight("first", LEFT) == report.weight(LEFT) > 0 and ".cold" not in report.out


@only_x86
@pytest.mark.parametrize("cc", ["gcc", slow("clang")])
def test_the_versions_for_each_processor_are_one_function(cc, tmp_path):
    (tmp_path / "a.c").write_text('__attribute__((target_clones("avx2", "default")))\n'
                                  "int sum(int n) { return n + 1; } int main() { return sum(-1); }")
    run(cc, "a.c", cwd=tmp_path)
    assert real(tmp_path / "a.out", r"sum\.(avx2|default).*") == {"sum"}


def test_a_cold_part_has_its_functions_public_name():
    libc = Path(run("gcc", "-print-file-name=libc.so.6").strip()).resolve()
    debug = Path(f"/usr/lib/debug/.build-id/{build_id(libc)[:2]}/{build_id(libc)[2:]}.debug")
    if not debug.exists() or "fclose.cold" not in run("nm", debug):
        pytest.skip("it needs libc6-dbg, with a cold part of fclose")
    (_, extent), = symbols(debug, r".*new_fclose\.cold")
    starts = [extent[0] for _, extent in symbols(debug, r"(__libc_|_IO_)\w+")]
    names = Names(libc, [extent[0], *starts], "--no-inline")
    assert names.chains[0] == ("fclose",)
    assert not [chain for chain in names.chains if "shared" in chain[0]]


@pytest.mark.parametrize("cc, flags", [
    ("clang", "-g -fuse-ld=lld"), ("clang", "-fuse-ld=lld"),
    slow("gcc", "-g -fno-ipa-icf -fuse-ld=gold"), slow("gcc", "-g -fno-ipa-icf -fuse-ld=lld"),
    slow("clang++", "-fuse-ld=lld -Wno-deprecated"), slow("g++", "-g -fuse-ld=mold")])
def test_folded_code_is_marked_and_has_no_inlined_frames(cc, flags):
    if "gold" in flags:
        need("ld.gold")
    binary = workload("identical.c", "-ffunction-sections", "-Wl,--icf=all", *flags.split(), cc=cc)
    for twins in ("red|blue", "left|right"):
        (chain,) = chains(binary, rf"(_ZL?\d)?({twins})v?")
        assert re.fullmatch(rf"({twins}) \[shared\]", ";".join(chain))
    assert {"red", "blue"} == set(Names(binary, symbols(binary, ".*blue.?")[0][1]).aliases[0])
    assert real(binary, "store|_Z5storev") <= {"store", "save"}
    assert any(chain[1:] for chain in chains(binary, "store|_Z5storev")) == ("-g" in flags.split())


@pytest.mark.parametrize("function, calls", [("red", 2), slow("store", 1)])
def test_a_probe_says_when_it_counts_the_calls_of_folded_functions(function, calls):
    need_working("uprobes")
    binary = workload("identical.c", "-ffunction-sections", "-Wl,--icf=all", "-fuse-ld=lld",
                      cc="clang")
    report = folded("-e", f"uprobe:{function}", "--", binary)
    assert report.weight() == calls and ("their calls count too" in report.err) == (calls > 1)


def test_static_functions_that_gcc_folds_are_marked():
    binary = workload("identical.c", "-g")
    assert chains(binary, "left|right") == {("right [shared]",)}
    assert real(binary, "red|blue") == {"red", "blue"}


@pytest.mark.parametrize("cc, flags", [("g++", "-g"), slow("clang++", "-g"),
                                       slow("g++", "-g -flto")])
def test_lambdas_tags_and_constructors(cc, flags):
    binary = workload("lambdas.cc", *flags.split(), cc=cc)
    lambdas = {chain[1] for chain in chains(binary, "three_lambdas") if chain[1:]}
    assert len(lambdas) == 3 and all(name.startswith("three_lambdas::") for name in lambdas)
    assert len(lambdas & {name for chain in chains(binary, "_ZZ.*") for name in chain}) == 1
    assert real(binary, ".*4textB5cxx11.*") == {"Label::text"}
    assert real(binary, "_ZN5LabelC[12]Ev") == {"Label::Label"}


@pytest.mark.slow
def test_rust_closures(tmp_path):
    need("rustc")
    run("rustc", "-g", WORKLOADS / "closures.rs", cwd=tmp_path)
    shown = {name.replace("{closure#0}", "{{closure}}")
             for name in real(tmp_path / "closures", r"_(ZN|RNC\w+_)8closures4main[^1].*")}
    assert shown == {"closures::main::{{closure}}", "closures::main::{closure#1}",
                     "closures::main::{closure#1}::{{closure}}"}


def names_between(library, labels, strip=()):
    """For each label but the last, the names of the code from it to the next."""
    table = run("nm", library)
    starts = [int(re.search(rf"^(\w+) \w {label}$", table, re.M)[1], 16) for label in labels]
    if strip:
        run("strip", *strip, library)
    shown = Names(library, range(starts[0], starts[-1])).chains
    return {label: {chain[0] for chain in shown[start - starts[0]:end - starts[0]]}
            for label, start, end in zip(labels, starts, starts[1:])}


UNSIZED = ["with_labels", "hidden_callee", "entered_at_its_test", "hidden_unused", "tail_caller",
           "hidden_tail", "never_returns", "hidden_next", "last"]


@only_x86
def test_an_assemblers_labels_belong_to_their_function(tmp_path):
    run("gcc", "-shared", WORKLOADS / "unsized.s", "-o", tmp_path / "lib.so")
    assert names_between(tmp_path / "lib.so", UNSIZED) == {name: {name} for name in UNSIZED[:-1]}


@only_x86
@pytest.mark.parametrize("strip", ["--strip-all", "--discard-all"])
def test_a_symbol_with_no_size_ends_with_its_own_code(strip, tmp_path):
    run("gcc", "-shared", WORKLOADS / "unsized.s", "-o", tmp_path / "lib.so")
    shown = names_between(tmp_path / "lib.so", UNSIZED, [strip])
    shown["never_returns"].discard("[lib.so]")  # the padding after it
    assert shown == {name: {"[lib.so]" if "hidden" in name else name} for name in UNSIZED[:-1]}


@only_x86
@pytest.mark.parametrize("assembler", [["nasm"], slow(["yasm", "-g", "dwarf2"])])
def test_local_labels_with_a_dot(assembler, tmp_path):
    run(*assembler, "-felf64", WORKLOADS / "local_labels.asm", "-o", tmp_path / "labels.o")
    run("gcc", "-shared", tmp_path / "labels.o", "-o", tmp_path / "lib.so")
    labels = ["kernel", "sized", "untyped", "private", "last"]
    assert "kernel.loop" in run("nm", tmp_path / "lib.so")
    assert names_between(tmp_path / "lib.so", labels) == {name: {name} for name in labels[:-1]}


def test_musls_string_functions_have_names():
    libc = Path(f"/usr/lib/{platform.machine()}-linux-musl/libc.so")
    if not libc.exists():
        pytest.skip("musl is not installed")
    table = run("nm", "-D", libc)
    for name in ("memcpy", "memset"):
        start = int(re.search(rf"^(\w+) T {name}$", table, re.M)[1], 16)
        assert set(Names(libc, range(start, start + 48)).chains) == {(name,)}
