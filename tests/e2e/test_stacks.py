"""Whole and exact stacks on every kind of binary, and through every kind of frame."""
import platform
import shutil
import struct

import pytest

from chains import CHAIN, MAIN, THREAD, assert_chain, count, measure, profile
from harness import WORKLOADS, folded, need, needs_root, unprivileged, with_compilers, workload
from machine import need_working

# A process that is starting or exiting has no chain, and on a busy machine that can take 10 ms.
SECONDS = 0.5
EXACT = f"{MAIN};start;{CHAIN}"
NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
ANY = "[^;]+"

compilers = pytest.mark.parametrize("cc", ["gcc", "clang"])
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

BINARIES = {
    "pie": [],
    "static": ["-static"],
    "static-pie": ["-static-pie"],
    "non-pie": ["-no-pie", "-fno-pie"],
    "lld": ["-fuse-ld=lld"],
    "mold": ["-fuse-ld=mold"],
    "two-text-segments": ["-DFAR_TEXT", "-Wl,--section-start=.far_text=0x800000"],
    "no-eh-frame-hdr": ["-Wl,--no-eh-frame-hdr"],
    "debug-frame": ["-g", *NO_TABLES],
    "compressed-debug-frame": ["-g", "-gz", *NO_TABLES],
    "frame-pointers": ["-fno-omit-frame-pointer", *NO_TABLES],
    "no-build-id": ["-Wl,--build-id=none"],
}
if platform.machine() == "aarch64":
    BINARIES["signed-returns"] = ["-mbranch-protection=standard"]
    BINARIES["signed-leaves"] = ["-mbranch-protection=pac-ret+leaf"]

FRAMES = {
    "signal": f"{MAIN};run_signal;interrupted;{ANY};handler;{CHAIN}",
    "altstack": f"{MAIN};run_signal;interrupted;{ANY};handler;{CHAIN}",
    "plt": f"{MAIN};run_plt(;{ANY})?",
    "vdso": f"{MAIN};run_vdso(;{ANY}){{0,4}}",
    "prologue": f"{MAIN};run_prologue(;saves_registers(;empty)?)?",
    "noreturn": f"{MAIN};run_noreturn;never_returns;{CHAIN}",
    "realigned": f"{MAIN};run_realigned;{CHAIN}",
    "vfork": f"{MAIN};run_vfork(;{ANY}){{0,2}}",
    "fiber": rf"(_+start_?context|libc\.so\.6\+0x\w+);fiber;{CHAIN}",
    "bare-fiber": f"fiber;{CHAIN}",
    "thread": f"{THREAD};thread;{CHAIN}",
}


@pytest.mark.parametrize("kind, cc", with_compilers(BINARIES))
def test_binary(kind, cc):
    if kind in ("lld", "mold"):
        need(f"ld.{kind}")
    assert_chain(profile("--", workload("chain.c", *BINARIES[kind], cc=cc), SECONDS), EXACT)


@compilers
def test_no_section_headers(cc, tmp_path):
    program = tmp_path / "bare"
    shutil.copy(workload("chain.c", cc=cc), program)
    with open(program, "r+b") as file:
        file.seek(0x28)
        file.write(struct.pack("<Q", 0))
        file.seek(0x3c)
        file.write(struct.pack("<HH", 0, 0))
    report = profile("--", program, SECONDS)
    assert_chain(report, rf"bare\+0x\w+(;{ANY}){{2}}(;bare\+0x\w+){{5}}")
    assert report.summary["whole"] >= 0.95 * report.summary["samples"]


@compilers
def test_frame_pointers_lead_through_a_function_that_looks_like_a_stub(cc):
    program = workload("hooked.c", *BINARIES["frame-pointers"], cc=cc)
    assert_chain(profile("--", program, SECONDS), f"{MAIN};via_hook;{CHAIN}")


@compilers
def test_two_files_with_one_build_id(cc):
    same = "-Wl,--build-id=0x0123456789abcdef"
    first, second = workload("chain.c", same, cc=cc), workload("chain.c", same, "-DSHIFTED", cc=cc)
    assert_chain(profile("--", "sh", "-c", f"{first} 0.5; {second} 0.5"), EXACT)


@x86_only
@compilers
def test_32_bit_process_has_its_leaf_and_says_why(cc):
    report = profile("--", workload("chain.c", "-m32", cc=cc), SECONDS)
    assert_chain(report, r"\[cut: no unwind info\];leaf")
    assert "32-bit" in report.err


def test_hardware_cycles():
    need_working("cycles")
    report = profile("-e", "cycles", "--", workload("chain.c"), SECONDS)
    assert "falling back" not in report.err
    assert_chain(report, EXACT)


def test_dwarf_alone_does_not_follow_frame_pointers():
    program = workload("chain.c", *BINARIES["frame-pointers"])
    assert_chain(profile("--call-graph", "dwarf", "--", program, SECONDS),
                 r"\[cut: no unwind info\];leaf")


@x86_only
@pytest.mark.parametrize("name", ["loops", "divides"])
def test_rules_that_cannot_be_evaluated_are_not_used(name):
    report = profile("--", workload("bad_rules.c"), SECONDS, name)
    assert_chain(report, f"{MAIN};{name}")


def test_max_stack_keeps_the_innermost_frames():
    assert_chain(profile("--max-stack", 3, "--", workload("chain.c"), SECONDS),
                 rf"\[cut: max-stack\];{CHAIN}")


@pytest.mark.parametrize("kind, cc", with_compilers(FRAMES))
def test_frame(kind, cc):
    report = profile("--", workload("frames.c", cc=cc), SECONDS, kind)
    # Neither waiting for the signal nor an exiting child, which has no user stack left, counts.
    assert_chain(report, FRAMES[kind], among=r"(?!.*;interrupted$|\[cut: no user stack).*")
    assert kind != "prologue" or count(report, ".*;saves_registers") > 0, report


@pytest.mark.timed
def test_a_handler_on_its_own_stack_gets_its_callers_without_privilege():
    with unprivileged() as user:
        report = profile("--", user.copy(workload("frames.c")), 1, "altstack", **user.options)
    assert count(report, FRAMES["altstack"]) > 0.9 * count(report, ".*;leaf"), report


@needs_root
@compilers
@pytest.mark.slow
def test_a_parent_that_waits_in_vfork(cc):
    """A timer may miss the parent altogether, as each child takes its place on the CPU."""
    report = folded("-e", "context-switches", "--no-kernel", "--no-inline", "--",
                    workload("frames.c", cc=cc), SECONDS, "vfork")
    assert_chain(report, f"{MAIN};run_vfork;_*vfork", percent=100, among=".*;_*vfork")


@compilers
def test_lazy_binding(cc):
    """The resolver keeps its frame in rbx, which no compact rule follows."""
    program = workload("frames.c", "-Wl,-z,lazy", cc=cc)
    report = profile("--", "env", "LD_BIND_NOT=1", program, SECONDS, "plt")
    assert_chain(report, f"{MAIN};run_plt(;{ANY})*")
    assert count(report, f"{MAIN};run_plt;(_dl_runtime|ld-linux){ANY};.*") > 0, report


@pytest.mark.parametrize("algorithm", ["sha512", "-evp aes-128-gcm", "rsa2048"])
def test_openssl_assembly(algorithm):
    need("openssl")
    report = profile("--duration", 0.4, "--", "openssl", "speed", *algorithm.split(), status=None)
    assert report.summary["samples"] >= 100
    assert report.summary["whole"] >= 0.95 * report.summary["samples"], report


def test_python_reaches_the_root_and_libunwind_agrees():
    figures = measure("-F", 2000, "/usr/bin/python3", WORKLOADS / "busy_script.py", 0.6)
    assert figures["samples"] >= 500
    assert figures["whole"] >= 0.98 * figures["samples"]
    assert figures["different in libunwind"] == 0


@pytest.mark.parametrize("kind", ["signal", "plt", "prologue", "realigned"])
def test_libunwind_agrees_on_each_form_of_rule(kind):
    figures = measure("-F", 4000, workload("frames.c"), SECONDS, kind)
    assert figures["whole"] >= 100 and figures["different in libunwind"] == 0, figures


def test_libunwind_can_be_chosen():
    report = profile("--unwinder", "libunwind", "--", workload("chain.c", "-static"), SECONDS)
    assert_chain(report, EXACT)
