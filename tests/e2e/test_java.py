"""Java frames, on JVMs that were started first and with no flags, unless a test names one."""
import re
import shutil
import subprocess

import pytest

from engines import (assert_split, chains_in, impossible, in_container, in_the_matrix,  # noqa: F401
                     java, java_classes, java_scene, line_in, only_child, play, playing, screen_on,
                     script_share, share_of, watch, whole_share)
from harness import WORKLOADS, folded, stacktop, unprivileged
from sampling import Caller, shim, user  # noqa: F401

TIERS = {"interpreted": ["-Xint"], "C1": ["-XX:TieredStopAtLevel=1"],
         "exact": ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"],
         "frame pointers": ["-XX:+PreserveFramePointer"], "ZGC": [
             "-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC"]}
VIRTUAL_CHAINS = [f"virtual;{chain}" for chain in (
    "[virtual call]", "E.take", "F.take", "Link.take;D.follow", "Link.take;[virtual call]",
    "Link.take;A.follow;pass;[virtual call]", "Link.take;A.follow;pass;B.follow;pass;C.follow",
    "Link.take;A.follow;pass;B.follow;pass;[virtual call]")]


def test_three_callers_of_an_inlined_leaf(java, user):  # noqa: F811
    report = play(java_scene(java, user, "split", 500), user, seconds=1.2)
    assert_split(report)
    assert whole_share(report) >= 99 and "JIT code lacks names" not in report.err, report.err
    assert "the innermost line is approximate" in report.err


@in_the_matrix
@pytest.mark.parametrize("tier", TIERS)
def test_each_way_to_run(java, tier):  # noqa: F811
    report = play(java_scene(java, Caller, "split", 500, flags=TIERS[tier]), Caller, seconds=1.5)
    assert_split(report)
    assert whole_share(report) >= 99, report
    assert tier != "exact" or "approximate" not in report.err


@pytest.mark.parametrize("warm_up", [0, pytest.param(1500, marks=in_the_matrix)])
def test_tiny_virtual_calls_give_no_stack_that_cannot_occur(java, warm_up):  # noqa: F811
    report = play(java_scene(java, Caller, "virtual", warm_up), Caller, seconds=1)
    chains = chains_in(report, "virtual")
    assert not impossible(chains, *VIRTUAL_CHAINS)
    assert share_of(chains, r".*\.take.*") > 10 and whole_share(report) >= 99, report


def test_jni_in_both_directions_and_the_three_views_of_frames(java, tmp_path):  # noqa: F811
    saved = tmp_path / "java.pb.gz"
    with playing(java_scene(java, Caller, "jni"), Caller) as target:
        stacktop("record", "-p", target.pid, "--duration", 0.4, "-o", saved)
    mixed, native = folded("--frames", "mixed", saved), folded("--frames", "native", saved)
    into_c = ["Scenes.jni", "Scenes.throughC", "Java_Scenes_throughC"]
    assert mixed.weight(*into_c, "work_in_c") > 0 and "[jit]" not in mixed.out.replace(
        "[cut: no unwind info];[jit]", ""), mixed
    assert mixed.weight(*into_c, "Scenes.calledFromC", "Scenes.leaf") > 0, mixed
    assert folded(saved).weight("[jit]_[j]", "Scenes.throughC", "Java_Scenes_throughC") > 0
    assert "Scenes." not in native.out and native.weight("[jit]_[j]", "Java_Scenes_throughC") > 0


def test_own_code_folds_the_jdk_and_leaves_the_compilers_native(java):  # noqa: F811
    report = play(java_scene(java, Caller, "library", 0), Caller, "--own-code", frames="mixed")
    assert share_of(chains_in(report, "library"), r"library(;[^.]*)?") > 90, report
    assert not re.search(r"Scenes\.main.*;(java|jdk|sun)\.", report.out)
    compilers = [frames for frames, _ in report.stacks if "Compiler" in frames[0]]
    assert compilers and not [frames for frames in compilers if "Scenes" in ";".join(frames)]


@in_the_matrix
@pytest.mark.parametrize("scene, warm_up, least", [("library", 3000, 99), ("library", 0, 97),
                                                   ("javac", 0, 97), ("javac", 6000, 99)])
def test_library_code_is_whole(java, tmp_path, scene, warm_up, least):  # noqa: F811
    source = shutil.copy(WORKLOADS / "Scenes.java", tmp_path)
    report = play(java_scene(java, Caller, scene, warm_up, file=source), Caller, seconds=3)
    in_java = sum(weight for frames, weight in report.stacks if frames[0] == "java")
    assert 100 * report.weight("Scenes.main") / in_java >= least, report.err
    assert whole_share(report) >= least and script_share(report, "partly named") < 1, report.err


def test_unloaded_classes_are_never_given_another_name(java):  # noqa: F811
    report = play(java_scene(java, Caller, "unloading", 0), Caller, seconds=1.5)
    pairs = re.findall(r"Scenes\.use(\d);Scenes\$Copy(\d)_", report.out)
    assert all(caller == copy for caller, copy in pairs), report
    assert report.weight("Scenes.unloading") > 0
    assert ("[unknown Java code]" in report.out) == ("(partly named)" in report.err)


@in_the_matrix
def test_a_stack_beyond_the_copy_is_joined(java):  # noqa: F811
    report = play(java_scene(java, Caller, "deep"), Caller, "--call-graph", "dwarf,8192")
    chains = chains_in(report, "deep")
    assert not impossible(chains, "deep" + ";descend" * 901 + ";leaf"), report.err
    assert report.summary["joined"] > report.summary["samples"] / 2, report.err


@in_the_matrix
def test_a_virtual_thread_stands_under_its_carrier(java):  # noqa: F811
    version = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    if int(re.search(r'version "(\d+)', version)[1]) < 21:
        pytest.skip("virtual threads came with Java 21")
    report = play(java_scene(java, Caller, "virtualThread"), Caller)
    assert report.share("jdk.internal.vm.Continuation.run", "[frames in the heap]",
                        "Scenes.yielding", "Scenes.leaf", of=["Scenes.leaf"]) > 90, report


def test_a_wait_has_its_line_in_a_container(java, user):  # noqa: F811
    command = java_scene(java, user, "waiting", 0, flags=["-XX:+PerfDisableSharedMem"])
    with playing(in_container(command, user), user) as target:
        report = stacktop("report", "-p", only_child(target.pid), "-e", "off-cpu",
                          "--duration", 0.3, "--format", "stacks", **user.options)
    assert re.search(rf"Scenes\.waiting .*Scenes\.java:{line_in('Scenes.java', 'the sleep')}\b",
                     report.out), report


def test_the_screen_finds_the_source_beside_the_class_path(java, tmp_path):  # noqa: F811
    shutil.copytree(java_classes(java), tmp_path / "target/classes")
    (tmp_path / "src/main/java").mkdir(parents=True)
    shutil.copy(WORKLOADS / "Scenes.java", tmp_path / "src/main/java")
    with playing([java, "-cp", tmp_path / "target/classes", "Scenes", "split", 300],
                 Caller) as target, screen_on(target.pid, Caller) as screen:
        screen.expect(r"FUNCTION.*\n.* Scenes\.leaf +Scenes\.java")
        screen.press("a")
        screen.expect(rf"\d\d\.\d% .* {line_in('Scenes.java', 'the hot line')} +for \(int i")
        assert screen.quit() == 0


def test_without_its_memory_the_fallback_names_the_pid(java):  # noqa: F811
    with unprivileged() as nobody:
        denial = shim("deny_memory.c")
        denial["env"]["LD_PRELOAD"] = str(nobody.copy(denial["env"]["LD_PRELOAD"]))
        with playing(java_scene(java, nobody, "split", 0), nobody) as target:
            report = watch(target.pid, nobody, seconds=0.2, **denial)
    assert f"no Java frames, since the memory of process {target.pid} may not" in report.err
    assert f"jcmd {target.pid} Compiler.perfmap" in report.err and "Scenes." not in report.out
