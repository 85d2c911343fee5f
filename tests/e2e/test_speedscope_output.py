"""--format speedscope, read as plain JSON and by speedscope's own importer."""
import json
import subprocess

import pytest

from harness import ROOT, WORKLOADS, folded, need, stacktop, workload
from pprof_file import Profile
from script_file import MARK, ScriptProfile, native, script
from terminal import terminal

RELEASE = "1.25.0"
MS = 10**6
THREADS = {
    "worker-11 in app-10": [["run;late", 60 * MS], ["[cut: copy ended];late", 40 * MS]],
    "app-10": [["main;zeta", 30 * MS], ["main;alpha", 20 * MS], ["main;zeta", 10 * MS]],
}


def two_threads():
    """Neither the file's order nor that of the names is the order in time."""
    main = dict(pid=10, tid=10, comm="app")
    worker = dict(pid=10, tid=11, comm="worker", process="app")
    profile = ScriptProfile()
    profile.sample([script("main", "/app.py", 3), script("zeta", "/app.py", 8)], 30, time=0, **main)
    profile.sample([script("run", "/w.py", 1), script("late", "/w.py", 5)], 60, time=100, **worker)
    for cpu in [1, 2]:
        profile.sample([script("main", "/app.py", 4), script("alpha", "/app.py", 12)], 10,
                       time=200, cpu=cpu, **main)
    profile.sample([script("late", "/w.py", 5)], 40, time=900, stack="copy ended", **worker)
    profile.sample([script("main", "/app.py", 3), script("zeta", "/app.py", 9)], 10, time=1000,
                   **main)
    return profile.raw()


def exported(data, *flags):
    return json.loads(stacktop("report", "-", "--format", "speedscope", *flags, input=data).raw)


def threads_in(file):
    frames = file["shared"]["frames"]
    return {thread["name"]: [[";".join(frames[i]["name"] for i in stack), weight]
                             for stack, weight in zip(thread["samples"], thread["weights"])]
            for thread in file["profiles"]}


def test_threads_keep_their_order_and_frames_their_hottest_line():
    file = exported(two_threads())
    assert list(threads_in(file).items()) == list(THREADS.items())
    assert {"name": "zeta", "file": "/app.py", "line": 8} in file["shared"]["frames"]
    assert {"name": "main", "file": "/app.py", "line": 3} in file["shared"]["frames"]


@pytest.mark.parametrize("flags, expected", [
    ("-t 10 --from 0.2", {"app-10": THREADS["app-10"][1:]}),
    ("--focus alpha --weight samples", {"app-10": [["main;alpha", 20]]}),
    ("--focus alpha --by cpu --hide main",
     {"app-10": [["cpu1;alpha", 10 * MS], ["cpu2;alpha", 10 * MS]]}),
    ("--focus absent", {"no samples": []})])
def test_filters_apply(flags, expected):
    assert threads_in(exported(two_threads(), *flags.split())) == expected


@pytest.mark.parametrize("kind, unit, weight", [
    ("delay/milliseconds", "nanoseconds", 7 * MS), ("space/bytes", "bytes", 7),
    ("hits/count", "none", 7)])
def test_units(kind, unit, weight):
    [thread] = exported(Profile(kind).add(["/app!main"], 7).raw())["profiles"]
    assert (thread["unit"], thread["weights"], thread["endValue"]) == (unit, [weight], weight)


def test_the_runtime_is_folded_unless_asked_for():
    frames = [*native("/usr/bin/python3", "_PyEval_EvalFrameDefault"), script("run", "/a.py", 1)]
    data = ScriptProfile().sample(frames, 1).raw()
    assert threads_in(exported(data)) == {"app": [["run", MS]]}
    assert threads_in(exported(data, "--frames", "all")) == {
        "app": [["_PyEval_EvalFrameDefault;run", MS]]}


def test_the_user_is_told_how_exact_the_order_is():
    for data, words in [(two_threads(), "100 ms"), (b"app;main 1\n", "has no times")]:
        assert words in stacktop("report", "-", "--format", "speedscope", input=data).err


def test_captured_text_in_a_frame_is_masked():
    data = ScriptProfile().sample(native("", "[capture: select 'secret']", kind=MARK), 1).raw()
    assert threads_in(exported(data, "--mask-literals")) == {"app": [["[capture: select ?]", MS]]}


def test_the_save_key_offers_it_and_doubts_another_formats_extension(tmp_path):
    (tmp_path / "p").write_bytes(two_threads())
    with terminal("view", tmp_path / "p") as screen:
        screen.expect("zeta")
        screen.type("wspeed\n")
        screen.expect(r"\.speedscope\.json")
        screen.type("\x15out.SVG\n")
        screen.expect("another format's: Enter saves")
        screen.type("\x15out.json\n")
        screen.expect("Saved out.json")
        assert threads_in(json.loads(screen.file("out.json"))) == THREADS
        assert not (screen.folder / "out.SVG").exists()


@pytest.fixture(scope="module")
def speedscope():
    """Runs the importer of the real package, which is installed under build/ once."""
    need("node")
    folder = ROOT / "build/speedscope" / RELEASE
    package = folder / "node_modules/speedscope"
    if not package.exists():
        need("npm")
        folder.mkdir(parents=True, exist_ok=True)
        run = subprocess.run(["npm", "install", "--prefix", folder, "--ignore-scripts",
                              "--no-audit", "--fetch-retries=0", "--fetch-timeout=30000",
                              f"speedscope@{RELEASE}"], capture_output=True, text=True)
        if run.returncode:
            pytest.skip(f"npm could not install speedscope: {run.stderr[:200]}")
    return lambda path: json.loads(subprocess.check_output(
        ["node", WORKLOADS / "speedscope_import.js", package, path]))["profiles"]


@pytest.mark.slow
def test_speedscope_shows_the_threads_in_order(speedscope, tmp_path):
    path = tmp_path / "out.speedscope.json"
    stacktop("report", "-", "-o", path, input=two_threads())
    worker, main = speedscope(path)
    assert {thread["name"]: thread["order"] for thread in [worker, main]} == THREADS
    assert (worker["shown"], main["shown"]) == ("100.00ms", "60.00ms")
    assert dict(name="zeta", file="/app.py", line=8, self=40 * MS, total=40 * MS) in main["frames"]
    stacktop("report", "-", "--focus", "absent", "-o", path, input=two_threads())
    assert [thread["total"] for thread in speedscope(path)] == [0]


@pytest.mark.slow
def test_speedscope_shows_a_real_run(speedscope, tmp_path):
    saved, path = tmp_path / "saved", tmp_path / "out.json"
    stacktop("record", "-F", 1000, "-o", saved, "--", workload("opposite_threads.c", "-g"), 0.4)
    stacktop("report", saved, "--format", "speedscope", "-o", path)
    threads = {thread["name"].partition("-")[0]: thread for thread in speedscope(path)}
    by_thread = folded(saved, "--by", "tid", "--weight", "period")
    for name, phases in [("forward", ["first", "second", "third"]),
                         ("backward", ["third", "second", "first"])]:
        thread = threads[name]
        tid = thread["name"].split()[0].removeprefix(name)
        assert thread["total"] == sum(weight for frames, weight in by_thread.stacks
                                      if frames[0].endswith(tid))
        bars = [phase for stack, _ in thread["order"] for phase in phases
                if phase in stack.split(";")]
        assert list(dict.fromkeys(bars)) == list(dict.fromkeys(bars[::-1]))[::-1] == phases
        assert all(frame["file"].endswith("opposite_threads.c") and frame["line"]
                   for frame in thread["frames"] if frame["name"] in phases)
