"""Python frames from running processes. Each sample is judged by the C function that it is in."""
import os
import re
import resource
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from causes import release
from harness import STACKTOP, folded, need, needs_root, stacktop, unprivileged, workload
from machine import need_working
from python_runs import DEBIAN_PYTHON, assert_only, attach, chains, command, scene, started
from pythons import evaluate, is_free_threaded, python  # noqa: F401
from sampling import Caller, profiling, user  # noqa: F401

GENERATORS = ("<module>;generators;repeat;generators.<locals>.<lambda>;resume_first;delegate;"
              "produce;left")


def judge_turns(report, depth=0):
    """The percentages of samples with the right chain and with a wrong one."""
    start = "<module>;main;" + "descend;" * (depth + 1) + "take_turns;"
    right = wrong = count = 0
    for function, end in {"spin_left": "Left.outer;Left.inner",
                          "spin_right": "right_outer;right_outer.<locals>.right_inner"}.items():
        found = chains(report, function, "turns.py")
        count += found.total()
        right += found[start + end]
        wrong += found.total() - found[start + end] - found[""]
    assert count > 500, report
    return 100 * right / count, 100 * wrong / count


@pytest.mark.timed
@pytest.mark.parametrize("idle_threads", [0, 100])
def test_chains_that_take_turns_every_100_microseconds(python, user, idle_threads):  # noqa: F811
    report = attach(command(python, user, "turns.py", 1.2, idle_threads), user)
    right, wrong = judge_turns(report)
    assert right >= (99.5 if user is Caller else 90) and wrong < 0.1, report


@pytest.mark.timed
def test_beside_1000_threads_pinned_readers_lower_the_default_rate():
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 6000 * os.cpu_count():
        pytest.skip("too few file descriptors are allowed")
    with unprivileged() as nobody:
        report = attach(command(DEBIAN_PYTHON, nobody, "turns.py", 1.2, 1000), nobody)
    right, wrong = judge_turns(report)
    assert "as reading among this many threads" in report.err
    assert right >= 70 and wrong < 0.1, report.err


@needs_root
def test_400_frames_deep(python):  # noqa: F811
    report = attach(command(python, Caller, "turns.py", 0.8, 0, 400), Caller)
    right, wrong = judge_turns(report, 400)
    assert right >= 99.5 and wrong < 0.1, report.err


def test_python_that_calls_c_that_calls_python(python, user):  # noqa: F811
    report = scene(python, user, "through_c")
    assert_only(report, "spin_left", "<module>;through_c;repeat;through_c.<locals>.<lambda>;left")
    for frames, _ in report.stacks:
        if "spin_left" in frames and "left (scenes.py)" in frames:
            assert re.search(r"<lambda> \(scenes.py\);.*ffi_call;.*;call_back;.*;"
                             r"left \(scenes.py\);.*ffi_call;.*spin_left", ";".join(frames)), frames
            callers = [frame for frame in frames[:frames.index("left (scenes.py)")]
                       if not frame.endswith("_[i]")]
            assert re.match(r"_PyEval_EvalFrameDefault|python3[.\d]*\+", callers[-1]), frames


def test_a_generator_stands_under_what_resumed_it(python, user):  # noqa: F811
    assert_only(scene(python, user, "generators"), "spin_left", GENERATORS)


def test_a_running_coroutine_stands_under_the_event_loop(python, user):  # noqa: F811
    report = scene(python, user, "coroutines", "--frames", "script")
    assert_only(report, "right (scenes.py)", "<module>;coroutines;serve;handle;right")
    assert report.share("Handle._run (events.py)", "serve (scenes.py)",
                        of=["serve (scenes.py)"]) == 100


def test_names_beyond_ascii_and_constructors(python, user):  # noqa: F811
    report = scene(python, user, "constructors")
    assert_only(report, "spin_left", "<module>;constructors;repeat;constructors.<locals>.<lambda>;"
                "Größe.__init__;Größe.計算;left")
    assert "(__init__)" not in report.out


def test_replaced_code_never_gets_the_name_of_other_code(python, user):  # noqa: F811
    report = scene(python, user, "replaced")
    for side in "left", "right":
        named = Counter(frame for frames, _ in report.stacks if f"spin_{side}" in frames
                        for frame in frames if re.search(r"\d{6} \(", frame))
        assert len(named) > 30, report
        assert all(re.fullmatch(rf"{side}_+\d+ \({side[0]}\)", name) for name in named), named

    # A function runs once and for less than a period, so many samples mean a name that was reused.
    assert max(weight for frames, weight in report.stacks
               if re.search(r"\d{6} \(", ";".join(frames))) <= 3, report


def test_a_program_does_not_get_the_names_from_before_its_exec(python, tmp_path):  # noqa: F811
    """With fixed addresses, everything about the two functions is equal but their names."""
    need("setarch")
    need_working("BPF")
    for name, after in ("aaaa", "bbbb"), ("bbbb", "stop"):
        (tmp_path / f"{name}.py").write_text(
            f"import os, sys, time\ndef {name}():\n    end = time.thread_time() + 0.15\n"
            f"    while time.thread_time() < end: sum(range(1000))\n{name}()\n"
            f"os.execv(sys.executable, [sys.executable, '{after}.py'])\n")
    (tmp_path / "stop.py").touch()
    report = folded("--", "env", "PYTHONHASHSEED=0", "setarch", "-R", python, "aaaa.py",
                    cwd=tmp_path)
    assert report.weight("aaaa (aaaa.py)") > 50 and report.weight("bbbb (bbbb.py)") > 50, report


def test_a_subinterpreter(python, user):  # noqa: F811
    if evaluate(python, "bool(__import__('importlib.util').util.find_spec('_testcapi'))") != "True":
        pytest.skip("this Python has no _testcapi")
    report = scene(python, user, "subinterpreter", "--frames", "script")
    blamed = sum(weight for frames, weight in report.stacks if frames[-1].startswith("subinterp"))
    assert report.weight("guilty (<string>)") > 80 > 2 * blamed, report


def test_forked_workers(python, user):  # noqa: F811
    report = scene(python, user, "forks")
    for side in "left", "right":
        assert_only(report, f"spin_{side}", f"<module>;forks;repeat;{side}")


def test_a_command(python, user):  # noqa: F811
    report = folded("--", "sh", "-c", '"$@"; true', "sh",
                    *command(python, user, "scenes.py", "forks"), **user.options)
    report.out = report.out.removeprefix("ready\n")
    assert_only(report, "spin_right", "<module>;forks;repeat;right")


@pytest.mark.threads
def test_threads_have_their_python_names(python, user):  # noqa: F811
    report = scene(python, user, "threads", "--by", "tid")
    for side, name in ("left", "west"), ("right", "east"):
        assert_only(report, f"spin_{side}", f"{name};repeat;{side}")
        roots = {frames[0] for frames, _ in report.stacks if f"{side} (scenes.py)" in frames}
        called = [root for root in roots if "a worker called " in root]
        assert len(called) == 1 and f"a worker called {name}" in called[0], roots


def test_waiting_for_the_gil(python, user):  # noqa: F811
    if is_free_threaded(python):
        pytest.skip("this build has no GIL")
    report = scene(python, user, "gil", "-e", "off-cpu", "--frames", "script")
    blocked = sum(weight for frames, weight in report.stacks
                  if "contend (scenes.py)" in frames and frames[-1] != "[preempted]")
    assert report.weight("[waiting for the GIL]") > 0.9 * blocked > 30_000, report
    joining = [(frames, weight) for frames, weight in report.stacks
               if "in_threads (scenes.py)" in frames and "[waiting for the GIL]" not in frames]
    assert sum(weight for _, weight in joining) > 200_000, report


def test_garbage_collection(python, user):  # noqa: F811
    report = scene(python, user, "garbage", "--frames", "script")
    mark = "[garbage collection]"
    collecting = "collect_garbage (scenes.py)"
    assert report.share(collecting, mark, of=[collecting]) > 95
    assert report.weight("compute (scenes.py)") > 0 == report.weight("compute (scenes.py)", mark)


@needs_root
def test_a_stack_that_is_too_deep_keeps_its_innermost_frames_and_says_so(python):  # noqa: F811
    report = scene(python, Caller, "too_deep")
    for chain in chains(report, "spin_left"):
        assert re.fullmatch("(dive;){100,}repeat;left", chain), chain
    assert "lack its outer frames" in report.err
    assert not [frames for frames, _ in report.stacks if {"spin_left", "_start"} <= set(frames)]


@needs_root
@pytest.mark.timed
def test_readings_that_fill_their_ring_within_a_round_wake_the_sampler():
    report = scene(DEBIAN_PYTHON, Caller, "too_deep", "-F", 2000, "--call-graph", "dwarf,8192")
    found = chains(report, "spin_left")
    assert found[""] < 0.05 * sum(found.values()), report.err


def test_max_stack_limits_script_frames_too(user):  # noqa: F811
    report = attach(command(DEBIAN_PYTHON, user, "turns.py", 0.2, 0, 400), user, "--max-stack", 50)
    assert set(chains(report, "spin_left", "turns.py")) - {""} == {
        "descend;" * 47 + "take_turns;Left.outer;Left.inner"}


def test_a_program_that_embeds_libpython(user):  # noqa: F811
    library = next(Path("/usr/lib").glob("*/libpython3.*.so.1.0"), None)
    if not library:
        pytest.skip("libpython3-dev is not installed")
    host = user.copy(workload("embeds_python.c", library))
    report = scene(host, user, "through_c", "--frames", "mixed")
    assert_only(report, "spin_left", "<module>;through_c;repeat;through_c.<locals>.<lambda>;left")
    module = "<module> (scenes.py)"

    # A few of libffi's instructions have wrong unwind rules, or none. A stack there says it is cut.
    cut = sum(weight for frames, weight in report.stacks if frames[1].startswith("[cut")
              and module in frames)
    assert report.weight("host_application", module) + cut == report.weight(module) > 50 * cut


def test_a_thread_in_a_pid_namespace(python, user):  # noqa: F811
    need("unshare")
    wrapper = ["unshare", "--user", "--map-current-user", "--pid", "--fork", "--kill-child"]
    if subprocess.run([*wrapper, "true"], **user.process_options).returncode:
        pytest.skip("this user may not create namespaces")
    with started([*wrapper, *command(python, user, "scenes.py", "threads")], user) as target:
        inner = Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text().strip()
        with profiling("-p", inner, **user.options) as profiler:
            release(target)
            report = profiler.finish()
    assert_only(report, "spin_left", "west;repeat;left")
    assert report.weight("a worker called west") > 0


@needs_root
@pytest.mark.parametrize("nested", [[], ["unshare", "--pid", "--fork"]])
def test_stacktop_in_a_pid_namespace(nested):
    need_working("BPF")
    if nested and not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("this kernel has no BTF")
    report = stacktop("--pid", "--fork", "--mount-proc", STACKTOP, "report", "--format", "folded",
                      "--", *nested, *command(DEBIAN_PYTHON, Caller, "scenes.py", "threads"),
                      program="unshare")
    report.out = report.out.removeprefix("ready\n")
    assert_only(report, "spin_left", "west;repeat;left")


def test_with_perf_trampolines(python, user):  # noqa: F811
    if not evaluate(python, "sysconfig.get_config_var('PY_HAVE_PERF_TRAMPOLINE') or ''"):
        pytest.skip("this Python has no -X perf")
    line = command(python, user, "scenes.py", "generators")
    with started([line[0], "-X", "perf", *line[1:]], user) as target:
        with profiling("-p", target.pid, **user.options) as profiler:
            release(target)
            report = profiler.finish()
        Path(f"/tmp/perf-{target.pid}.map").unlink()
    assert_only(report, "spin_left", GENERATORS)
    assert report.summary["whole"] > 0.95 * report.summary["samples"], report


@needs_root
@pytest.mark.parametrize("call_graph", ["fp", "dwarf,1024"])
def test_a_cut_native_stack_still_has_every_python_frame(python, call_graph):  # noqa: F811
    report = scene(python, Caller, "generators", "--call-graph", call_graph, "--no-join")
    assert report.summary["cut"] > report.summary["whole"], report
    assert_only(report, "left (scenes.py)", GENERATORS)
