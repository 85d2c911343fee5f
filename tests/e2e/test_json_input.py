"""speedscope's JSON and V8's .cpuprofile, from files whose contents are known by construction."""
import gzip
import json
import subprocess

import pytest

from harness import folded, need, stacktop
from machine import need_working
from pprof_file import Profile, script_lines
from terminal import terminal

FRAMES = [{"name": "main", "file": "/src/app.py", "line": 3},
          {"name": "work", "file": "/src/app.py", "line": 9}, {"name": "réad"}]


@pytest.fixture(autouse=True)
def needs_jansson():
    need_working("libjansson")


def speedscope(*profiles, **members):
    return {"shared": {"frames": FRAMES}, "profiles": profiles, **members}


def sampled(samples, weights, unit="milliseconds", name="t", **members):
    return {"type": "sampled", "name": name, "unit": unit, "samples": samples, "weights": weights,
            **members}


def evented(*events, name="t", **members):
    """Each event is (type, frame, at), in milliseconds."""
    return {"type": "evented", "name": name, "unit": "milliseconds", **members,
            "events": [dict(zip(["type", "frame", "at"], event)) for event in events]}


def node(number, name, *children, url="file:///src/my%20app.js", line=0, column=9, **members):
    return {"id": number, "children": children, **members,
            "callFrame": {"functionName": name, "url": url, "lineNumber": line,
                          "columnNumber": column}}


def special(number, name, *children, **members):
    return node(number, name, *children, url="", line=-1, column=-1, **members)


def run(document, *arguments, **options):
    return folded(*arguments, "-", input=json.dumps(document).encode(), **options)


def weights(report):
    return {";".join(frames): weight for frames, weight in report.stacks}


@pytest.mark.parametrize("unit, weight, expected", [
    ("none", 7, 7), ("bytes", 4096, 4096), ("nanoseconds", 5000, 5), ("microseconds", 5, 5),
    ("milliseconds", 0.25, 250), ("seconds", 0.01, 10_000)])
def test_units(unit, weight, expected):
    """Folded text has time in microseconds."""
    report = run(speedscope(sampled([[0, 1], [0, 2], [0, 1]], [weight] * 3, unit)))
    assert weights(report) == {"t;main (app.py);work (app.py)": 2 * expected,
                               "t;main (app.py);réad": expected}
    assert "no count of samples" in report.err and " whole" not in report.err


def test_threads_share_a_clock_and_long_calls_are_divided():
    zero = 1_700_000_000_000
    document = speedscope(
        evented(("O", 0, zero), ("O", 1, zero + 500), ("C", 1, zero + 2500), ("C", 0, zero + 3000),
                name="one", startValue=zero),
        sampled([[], [2]], [600, 5000], name="two", startValue=zero + 1000),
        evented(("O", 2, zero + 1900), name="open", startValue=zero, endValue=zero + 4000))
    assert weights(run(document, "--from", 1, "--to", 2)) == {
        "one;main (app.py);work (app.py)": 1_000_000, "two;réad": 400_000, "open;réad": 100_000}
    assert weights(run(document))["one;main (app.py)"] == 1_000_000


def test_samplers_have_counts_and_ids():
    report = run(speedscope(sampled([[0], [0], []], [0.01] * 3, "seconds",
                                    'Process 40 Thread 41 "worker"'), exporter="py-spy@0.4.0"),
                 "--by", "tid", "-p", 40)
    assert weights(report) == {"worker-41;main (app.py)": 20_000, "worker-41": 10_000}
    assert report.summary["samples"] == 3 and "not their times" in report.err


def test_our_own_export_comes_back(tmp_path):
    source = Profile("wall/nanoseconds")
    for frames, labels in [
            (["/bin/db!0x400100", "/bin/db!serve"], {"tid": 10, "comm": "db"}),
            (["/bin/db!flush"], {"tid": 12, "comm": "log in-2", "stack": "copy ended"})]:
        source.add(frames, 5 * 10**6, pid=10, process="db", **labels)
    source.save(tmp_path / "source")
    (tmp_path / "text").write_text("pool-1;main;read_[k] 5\nweb;f (a.py);[garbage collection] 2\n")
    for name, flags in [("source", ["--by", "tid"]), ("source", ["--by", "pid"]), ("text", [])]:
        exported = stacktop("report", "--format", "speedscope", tmp_path / name).raw
        assert folded(*flags, "-", input=exported).out == folded(*flags, tmp_path / name).out
    assert "db-10;[cut: copy ended];flush 5000" in folded("--by", "pid", tmp_path / "source").out


def test_years_are_kept_in_long_steps():
    report = run(speedscope(sampled([[2]], [10**8], "seconds")))
    assert weights(report) == {"t;réad": 10**14} and "in steps of" in report.err


NODES = [special(1, "(root)", 2, 5, 6, 7), node(2, "", 3, column=0), node(3, "", 4, line=4),
         node(4, "hot", line=9, hitCount=3,
              positionTicks=[{"line": 11, "ticks": 2}, {"line": 12, "ticks": 1}]),
         special(5, "(idle)", hitCount=4), special(6, "(program)", hitCount=1),
         special(7, "(garbage collector)", hitCount=2)]
HOT = "<module> (my app.js);<anonymous>:5 (my app.js);hot (my app.js)"
CPUPROFILE = {"nodes": NODES, "startTime": 5_000_000, "endTime": 6_000_000,
              "samples": [4, 4, 7, 4, 5, 6],
              "timeDeltas": [0, 100_000, 300_000, -200_000, 300_000, 400_000]}


def test_cpuprofile():
    report = run(CPUPROFILE, "--weight", "period")
    assert weights(report) == {HOT: 4 * 10**8, "[garbage collection]": 10**8, "[program]": 10**8}
    assert "400 ms in (idle) is left out" in report.err
    assert weights(run({"profile": CPUPROFILE}, "--from", 0.2, "--to", 0.5)) == {
        HOT: 1, "[garbage collection]": 1}


def test_hit_counts_and_lines(tmp_path):
    document = {"nodes": NODES, "startTime": 0, "endTime": 10_000}
    assert weights(run(document)) == {HOT: 3, "[garbage collection]": 2, "[program]": 1}
    even = {**document, "samples": [4] * 3, "timeDeltas": [0, 1000, 1000]}
    for each, others in [(document, {0: 3 * 10**6}), (even, {})]:
        stacktop("report", "--format", "pprof", "-o", tmp_path / "saved", "-",
                 input=json.dumps(each).encode())
        assert script_lines(tmp_path / "saved", "cpu", "/src/my app.js") == {
            11: 2 * 10**6, 12: 10**6, **others}


@pytest.mark.parametrize("encode", [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), lambda text: text.encode("utf-16"),
    lambda text: text.encode("utf-16-be"), lambda text: gzip.compress(f"\n\n {text}".encode())])
def test_encodings(encode):
    text = json.dumps(speedscope(sampled([[2]], [3], "none")), indent=1, ensure_ascii=False)
    assert folded("-", input=encode(text)).out == "t;réad 3\n"


@pytest.mark.parametrize("line", ["[unknown];main 3", "{closure};f 1", '{"a"};f 1', "[{x}];f 2",
                                  '{"id": 7};f 3'])
def test_folded_text_is_not_taken_for_json(line):
    assert folded("-", input=line.encode()).out == line + "\n"


def chain(length):
    return [node(number, "f", number + 1) for number in range(length)] + [node(length, "f")]


@pytest.mark.parametrize("document, message", [
    (speedscope(sampled([[0], [0, 3]], [1, 1])), ".profiles[0].samples[1][1]: 3 is not a whole"),
    (speedscope(sampled([[0]], [-1])), ".profiles[0].weights[0]: -1 is not between 0 and"),
    (speedscope(sampled([[0]], [1e300])), ".profiles[0].weights[0]: 1e+300 is not between"),
    (speedscope(sampled([[0]], [float("nan")])), "line 1, column "),
    (speedscope(sampled([[0]] * 2, [3e18] * 2, "none")), ".weights[1]: the weights add up to"),
    (speedscope(sampled([[0]], [1e9], "seconds")), ".weights[0]: the profile is longer than"),
    (speedscope(sampled([[0]], [])), ".profiles[0]: it has 1 samples but 0 weights"),
    (speedscope(sampled([], [], "hours")), ".profiles[0].unit: not one of"),
    (speedscope(sampled([[0] * 65537], [1])), ".samples[0][65536]: deeper than the limit"),
    (speedscope(evented(("O", 0, 0), ("C", 1, 1))), ".events[1].frame: it closes frame 1"),
    (speedscope(evented(("O", 0, 5), ("C", 0, 1))), ".events[1].at: earlier than"),
    ({"nodes": [node(1, "f", 2), node(2, "g", 1)]}, ".nodes[0]: its callers form a cycle"),
    ({"nodes": [node(1, "f", 3), node(2, "g", 3), node(3, "h")]}, "nodes[2] has two parents"),
    ({**CPUPROFILE, "samples": [4] * 5 + [99]}, ".samples[5]: no node has the id 99"),
    ({**CPUPROFILE, "timeDeltas": [1]}, ".timeDeltas: it has 1 entries, for 6 samples"),
    ({"traceEvents": []}, "is a Chrome trace"), ([{"ph": "X", "pid": 1}], "is a Chrome trace"),
    ({"meta": {}, "threads": []}, "is a Firefox profile"),
    ({"snapshot": {}, "nodes": [1]}, "is a V8 heap snapshot"),
    ({"name": "app"}, "neither a speedscope profile nor a .cpuprofile")],
    ids=lambda value: value if isinstance(value, str) else "")
def test_errors_name_the_place(document, message):
    report = run(document, status=1)
    assert message in report.err and "standard input" in report.err and not report.out


def test_our_report_and_a_cut_off_file_are_explained():
    ours = stacktop("report", "--format", "json", "-", input=b"app;main 1\n").raw
    assert "is a JSON report of stacktop" in folded("-", input=ours, status=1).err
    assert "line 2, column 3: the JSON is cut off" in folded("-", input=b'{"nodes":\n[1,',
                                                             status=1).err


def test_the_tree_is_limited_by_the_memory_cap():
    document = speedscope(sampled([[0, 1]] * 60_000, [1] * 60_000, "none"))
    assert "more than the limit of 8.00 MiB" in run(document, "--max-memory", "16M", status=1).err


@pytest.mark.slow
def test_one_line_of_many_megabytes():
    document = speedscope(sampled([[2]], [3], "none"), name="é" * 10**7)
    assert folded("-", input=json.dumps(document, ensure_ascii=False).encode()).out == "t;réad 3\n"


@pytest.mark.slow
def test_a_deep_tree_of_nodes():
    assert "deeper than the limit" in run({"nodes": chain(65536)[::-1]}, status=1).err


@pytest.mark.slow
def test_a_slow_pipe_of_folded_text_is_shown_at_once(tmp_path):
    subprocess.run(["mkfifo", tmp_path / "pipe"], check=True)
    with open(tmp_path / "pipe", "r+b", buffering=0) as pipe:
        pipe.write(b"{closure};first_function 1\n")
        with terminal("view", tmp_path / "pipe") as screen:
            screen.expect("first_function")


@pytest.mark.slow
def test_what_node_writes(tmp_path):
    need("node")
    (tmp_path / "app.js").write_text(
        "// The first line.\nfunction spin() { let s = 0; for (let i = 0; i < 3e8; i++) s += i; }\n"
        "setTimeout(() => spin(), 100);\n")
    subprocess.run(["node", "--cpu-prof", "--cpu-prof-name=out", "app.js"], cwd=tmp_path,
                   check=True)
    document = json.loads((tmp_path / "out").read_text())
    names = {each["id"]: each["callFrame"]["functionName"] for each in document["nodes"]}
    sampled_names = [names[each] for each in document["samples"]]
    report = folded(tmp_path / "out")
    assert report.weight() == len(sampled_names) - sampled_names.count("(idle)")
    spinning = report.weight("<anonymous>:3 (app.js)", "spin (app.js)")
    assert spinning == sampled_names.count("spin") > 0
