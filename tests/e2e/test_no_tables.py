"""Whole stacks, with their true callers, through code that has no unwind tables or wrong ones."""
import os
import platform
import random
import subprocess

import pytest

from binaries import run
from chains import CHAIN, MAIN, assert_chain, count, profile
from harness import folded, need, unprivileged, workload
from hidden_tables import compare, compare_rules

SECONDS = 0.25
NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
ANY = "[^;]+"
BELOW = f"(;{ANY})*"
CALLERS = f"{MAIN};framed;between"
CUT = r"\[cut: .*"

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def assert_each_is_right(report, among, chain):
    """Of the samples that match `among`, most have the chain, and none has another."""
    assert_chain(report, f"(?={among}$){chain}", among=among)
    assert not count(report, f"(?={among}$)(?!{chain}$)(?!{CUT}).*"), report


@pytest.mark.parametrize("kind, below", [
    ("pushes", ""), ("sp_in_register", ";helper"), ("sp_in_frame", ""),
    ("misaligned_call", ";helper"), ("tail_call", ""), ("never_returns", ""), ("wrong_table", ""),
    ("cfa_in_scratch", ";described")])
def test_assembly_has_its_true_caller(kind, below):
    report = profile("--", workload("assembly.c"), SECONDS, kind)
    leaf = below.lstrip(";") or kind
    assert_each_is_right(report, f".*;{leaf}", f"{CALLERS};{kind}{below}")


@x86_only
@pytest.mark.parametrize("kind, below", [
    ("cold_part", ""), ("pushed_arguments", ";escape"), ("zeros", ";escape"),
    ("computed_goto", "")])
def test_misleading_code_has_its_true_caller(kind, below):
    report = profile("--", workload("misleading_code.c"), SECONDS, kind)
    assert_each_is_right(report, f".*;{kind}{below}", f"{MAIN};between;{kind}{below}")


@x86_only
def test_generated_code_that_is_replaced_gets_its_new_frame():
    report = profile("--", workload("misleading_code.c"), SECONDS, "reuse_code")
    assert_each_is_right(report, r".*;replace;.*_\[j\]",
                         rf"{MAIN};reuse_code;replace;call_version;\[jit\]_\[j\]")


@x86_only
@pytest.mark.parametrize("fp", [0, 1])
def test_a_function_that_follows_the_entry_is_no_root(fp):
    program = workload("bare_entry.c", "-nostdlib", "-static", f"-DFRAME_POINTER={fp}")
    assert_each_is_right(profile("--", program), ".*leaf", "_start;outer;leaf")


def test_generated_code_has_its_true_caller_without_root():
    with unprivileged() as nobody:
        report = profile("--", nobody.copy(workload("assembly.c")), 2 * SECONDS, "generated",
                         **nobody.options)
    assert_each_is_right(report, r".*_\[j\]", rf"{CALLERS};\[jit\]_\[j\]")


def test_a_frame_that_the_code_does_not_show_is_cut():
    """A return address from further out is where a guess would look."""
    report = profile("--", workload("assembly.c"), SECONDS, "unknowable")
    assert_chain(report, r"\[cut: no unwind info\];unknowable")
    assert not count(report, f"(?!{CALLERS};unknowable$)(?!{CUT}).*;unknowable"), report


def test_a_context_switch_belongs_to_the_stack_that_it_is_on():
    """Each side spins as long on its own stack as on the other's, but only the first has main."""
    report = profile("--", workload("assembly.c"), 2 * SECONDS, "fibers")
    on_main, on_fiber = f"{CALLERS};fibers;switch_stack", "fiber;switch_stack"
    assert_each_is_right(report, ".*;switch_stack", f"(?:{on_main}|{on_fiber})")
    assert count(report, on_main) == pytest.approx(count(report, on_fiber), rel=0.3), report


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_compiled_code_with_no_tables_or_frame_pointers(cc):
    report = profile("--", workload("chain.c", *NO_TABLES, cc=cc), SECONDS)
    assert_each_is_right(report, ".*;leaf", f"{MAIN};start;{CHAIN}")


# On aarch64, _start jumps to the C library and leaves no frame.
MUSL_MAIN = f"(?!{CUT})(_start;)?{ANY};main"


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
@pytest.mark.parametrize("kind, chain", [
    ("copies", f"{MUSL_MAIN};copies;memcpy"),
    ("sorts", f"{MUSL_MAIN};sorts{BELOW}"),
    ("in_thread", f"(?!{CUT}){ANY};{ANY};thread_main;prints{BELOW}"),
    ("in_handler", f"{MUSL_MAIN};in_handler{BELOW};handler;prints{BELOW}")])
def test_musl(kind, chain, flags):
    program = workload("libc_calls.c", "-fno-builtin", *flags, cc="musl-gcc")
    assert_chain(profile("--", program, SECONDS, kind), chain)


def test_a_wait_in_musl_without_root():
    """A blocked thread's frame pointer is not known."""
    with unprivileged() as nobody:
        program = nobody.copy(workload("libc_calls.c", cc="musl-gcc"))
        report = folded("-e", "off-cpu", "--", program, 0.3, "sleeps", **nobody.options)
    assert count(report, f"{MUSL_MAIN};sleeps;usleep{BELOW}") > 290000, report


@pytest.mark.parametrize("kind, entry", [("multiply_numbers", "__gmpn_mul"),
                                         ("multiply_matrices", "cblas_dgemm"),
                                         ("match_pattern", "pcre2_jit_match_8")])
def test_libraries_of_assembly_and_generated_code(kind, entry):
    program = workload("library_calls.c", "-ldl")
    if subprocess.run([program, "0.001", kind]).returncode == 3:
        pytest.skip(f"the library with {entry} is not installed")
    report = profile("--", program, 0.6, kind, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"})
    assert_chain(report, f"{MAIN};{kind};{entry}{BELOW}",
                 among=r"(?!.*(_dl_|dlopen|;exit|;main$|;main;.*_\[k\]|no user stack)).*")
    assert count(report, f"(?!{MAIN};{kind};{entry})(?!{CUT}).*(gmpn_|gemm_|_\\[j\\]).*") <= 2


@pytest.mark.slow
@pytest.mark.parametrize("cipher", ["aes-128-gcm", "chacha20-poly1305", "sha256"])
def test_openssl(cipher):
    need("openssl")
    report = profile("--", "openssl", "speed", "-seconds", 1, "-bytes", 16384, "-evp", cipher)
    assert_chain(report, rf"(?!{CUT}){ANY}(;{ANY})*;_*libc_start_main{BELOW};EVP_\w+{BELOW}")


@pytest.mark.slow
def test_x264(tmp_path):
    need("x264")
    (tmp_path / "noise.yuv").write_bytes(random.Random(1).randbytes(60 * 640 * 360 * 3 // 2))
    report = profile("--", "x264", "--quiet", "--no-progress", "--threads", 1, "--input-res",
                     "640x360", "-o", tmp_path / "out.264", tmp_path / "noise.yuv")
    assert_chain(report, rf"(?!{CUT}){ANY}(;{ANY})*;_*libc_start_main{BELOW};x264_encoder_encode.*",
                 among="(?!.*_dl_start).*")


LUA = """
local function work(n)
  local sum = 0
  for i = 1, n do
    sum = (sum + i * 7) % 97 + math.floor(i / 3)
    if i % 500 == 0 then sum = sum + #tostring({}) end
  end
end
while os.clock() < 0.5 do work(100000) end
"""


@x86_only
@pytest.mark.parametrize("flag", ["-jon", "-joff"])
def test_luajit(flag):
    need("luajit")
    report = profile("--", "luajit", flag, "-e", LUA)
    assert_chain(report, f"{MAIN};lua_cpcall{BELOW};lua_pcall{BELOW}")
    assert not count(report, f"(?!{CUT})(?!.*;lua_pcall;).*_\\[j\\].*"), report


def test_inferred_frames_agree_with_tables():
    """Python needs this library, and gcc's tables are exact in prologues too."""
    counts = compare_rules(17, run("gcc", "-print-file-name=libsqlite3.so.0").strip())
    assert counts["right"] > 10000 and counts["wrong"] < 0.001 * counts["right"], counts
    assert counts["missing"] < 0.05 * counts["right"], counts


@pytest.mark.slow
@pytest.mark.parametrize("command", [
    ["perl", "-e", "my %h; $h{$_ % 9999} .= sprintf('%x', $_) for 1 .. 3000000"],
    ["g++", "-O2", "-include", "regex", "-include", "future", "-xc++", "-c", "-o", os.devnull,
     os.devnull]], ids=["perl", "g++"])
def test_real_stacks_with_their_tables_hidden(tmp_path, command):
    counts, places = compare(tmp_path, *command)
    print(counts)  # for tests/bench/README.md
    assert counts["steps"] > 3000 and counts["wrong"] < 0.001 * counts["steps"], (counts, places)
    assert counts["whole"] >= 0.95 * counts["whole with tables"], (counts, places)
