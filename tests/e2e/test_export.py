"""Every format has the same figures, under every filter, for every kind of input."""
import collections
import json
import os
import re
import subprocess
from xml.etree import ElementTree

import pytest

from harness import NOBODY, folded, need, needs_root, stacktop, workload
from pprof_file import Profile

SVG = "{http://www.w3.org/2000/svg}"
FORMATS = ["text", "folded", "stacks", "json", "svg", "dot", "speedscope", "pprof", "recording"]
MAIN, PARSE, STORE = "/opt/app!main", "/opt/app!parse|peek", "/opt/app!store"
WRITE, SYSCALL = "/usr/lib/libc.so.6!write", "[kernel.kallsyms]!ksys_write"


def known_profile():
    profile = Profile("samples/count", "faults/count", "cpu/nanoseconds")
    first = dict(comm="alpha", pid=10, tid=11, cpu=1, capture="select", size=3)
    second = dict(comm="beta", pid=20, tid=21, cpu=2, capture="insert", size=7)
    profile.add([MAIN, PARSE], 50, 0, 50_000_000, time=500, **first)
    profile.add([MAIN, STORE, WRITE, SYSCALL], 30, 0, 90_000_000, time=1500, **second)
    profile.add([STORE], 20, 0, 20_000_000, time=2950, stack="copy ended", **first)
    profile.add([MAIN, STORE], 5, 5, 0, time=0, **first)
    return profile


A = "alpha;main;parse;peek_[i] 50"
B = "beta;main;store;write;ksys_write_[k] 30"
C = "alpha;[cut: copy ended];store 20"


def regrouped(first, second):
    return [A.replace("alpha", first), B.replace("beta", second), C.replace("alpha", first)]


def reweighted(*weights):
    return [f"{line.rpartition(' ')[0]} {weight}" for line, weight in zip([A, B, C], weights)]


# What each flag leaves of the known profile. Folded text has what the first group needs.
BY_NAME = {
    "": [A, B, C],
    "--comm bet": [B],
    "--focus store": [B, C],
    "--hide store|peek": ["alpha;main;parse 50", "beta;main;write;ksys_write_[k] 30", C],
    "--no-kernel": [A, "beta;main;store;write 30", C],
    "--no-inline": ["alpha;main;parse 50", B, C],
    "--weight samples": [A, B, C],
}
BY_LABEL = {
    "--dso libc": [B],
    "--own-code": [A, "beta;main;store 30", C],
    "-p 20": [B],
    "-t 11": [A, C],
    "-e faults": ["alpha;main;store 5"],
    "--window 2": [B, C],
    "--from 1 --to 2": [B],
    "--by pid": regrouped("alpha-10", "beta-20"),
    "--by tid": regrouped("alpha-11", "beta-21"),
    "--by cpu": regrouped("cpu1", "cpu2"),
    "--by capture": regrouped("select", "insert"),
    "--by field:size": regrouped("size=3", "size=7"),
    "--weight period": reweighted(50_000_000, 90_000_000, 20_000_000),
    "--weight field:size": reweighted(150, 210, 60),
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    known_profile().save(folder / "pprof")
    stacktop("report", folder / "pprof", "--format", "recording", "-o", folder / "recording")
    (folder / "folded").write_text(f"{A}\n{B}\n{C}\n")
    return folder


def export(kind, *arguments, **options):
    return stacktop("report", "--format", kind, *arguments, **options)


def totals(stacks):
    """Each name's share, in percent, from (frames, weight)."""
    shares, whole = collections.Counter(), sum(weight for _, weight in stacks)
    for frames, weight in stacks:
        for name in {re.sub(r"_\[[kij]\]$", "", frame) for frame in frames}:
            shares[name] += 100 * weight / whole
    return shares


def svg_frames(report):
    for frame in ElementTree.fromstring(report.raw).iterfind(f"{SVG}g"):
        yield frame.find(f"{SVG}title").text.partition("\n")[0], frame


def stacks_in(report):
    for block in report.out.split("\n\n")[1:]:
        share, group = re.match(r"([\d.]+)%.*?(?:, in (.*))?$", block, re.M).groups()
        names = re.findall(r"^  #\d+ +(\S+)", block, re.M) + re.findall(r"\[cut: .*?\]", block)
        yield [group, *names] if group else names, float(share)


def totals_in(kind, report, flags):
    if kind == "text":
        rows = re.findall(r"^ +[\d.]+% +([\d.]+)%  (\S+)", report.out, re.M)
        return {name: float(share) for share, name in rows}
    if kind == "stacks":
        return totals(list(stacks_in(report)))
    if kind == "json":
        data = json.loads(report.out)
        return totals([([data["functions"][i]["name"] for i in stack["frames"]], stack["weight"])
                       for stack in data["stacks"]])
    if kind == "svg":
        shares = collections.Counter()
        for name, frame in list(svg_frames(report))[1:]:
            shares[name] += float(frame.find(f"{SVG}rect").get("width").rstrip("%"))
        return shares
    if kind == "dot":
        nodes = re.findall(r'label="(.*?)\\n.*total ([\d.]+)%', report.out)
        return {name: float(share) for name, share in nodes}
    if kind == "speedscope":
        data = json.loads(report.out)
        names = [frame["name"] for frame in data["shared"]["frames"]]
        return totals([([names[i] for i in stack], weight) for thread in data["profiles"]
                       for stack, weight in zip(thread["samples"], thread["weights"])])
    if kind == "folded":
        return totals(report.stacks)
    # A saved profile has been narrowed and folded, but its reader chooses the roots again.
    again = [word for flag, value in zip(flags, flags[1:]) for word in (flag, value)
             if flag == "--by" or (flag == "--weight" and kind == "recording")]
    if kind == "pprof" and "period" in flags:
        again += ["--weight", "period"]
    return totals(folded("-", *again, input=report.raw).stacks)


def check_formats(path, flags, stacks):
    """Without a --weight, some formats count samples and others their period."""
    expected, threads = totals(stacks), {frames[0] for frames, _ in stacks}
    flags = flags if "--weight" in flags else [*flags, "--weight", "samples"]
    flags = flags if "-e" in flags or path.name not in ("pprof", "recording") else [
        *flags, "-e", "cpu"]
    for kind in FORMATS:
        found = totals_in(kind, export(kind, path, *flags), flags)
        assert found, kind
        for name, share in found.items():
            assert share == pytest.approx(expected[name], abs=1), (kind, name)
        wanted = {name for name, share in expected.items() if share > 2}
        if kind == "speedscope":  # which has threads in place of these roots
            wanted -= threads
        if kind != "text":
            assert wanted <= set(found), kind


@pytest.mark.parametrize("source, flags", [
    *((source, flags) for source in ["pprof", "recording", "folded"] for flags in BY_NAME),
    *((source, flags) for source in ["pprof", "recording"] for flags in BY_LABEL)])
def test_filter_on_every_format(inputs, source, flags):
    report = folded(inputs / source, *flags.split())
    assert sorted(report.out.splitlines()) == sorted({**BY_NAME, **BY_LABEL}[flags])
    check_formats(inputs / source, flags.split(), report.stacks)


def test_filters_on_every_format_of_perf_data(tmp_path):
    need("perf")
    data = tmp_path / "perf.data"
    run = subprocess.run(["perf", "record", "-e", "cpu-clock:u", "-F", "2000", "--no-buildid-cache",
                          "--call-graph", "dwarf,2048", "-o", data,
                          workload("split.c", "-static"), "0.4"], capture_output=True)
    if run.returncode:
        pytest.skip(f"perf cannot record here: {run.stderr}")
    whole = folded(data)
    flags = ("--comm split --dso split --focus caller_[36]0 --hide caller_30 --no-kernel "
             "--own-code --from 0.1 --by tid").split()
    narrowed = folded(data, *flags)
    assert 0 < narrowed.weight() < whole.weight() * 0.9
    assert narrowed.weight("main", "leaf") and narrowed.weight("caller_60")
    assert not narrowed.weight("caller_10") and not narrowed.weight("caller_30")
    assert all(re.fullmatch(r"split-\d+", frames[0]) for frames, _ in narrowed.stacks)
    check_formats(data, flags, narrowed.stacks)


def test_text_has_callers_and_events_side_by_side(inputs):
    out = export("text", inputs / "recording").out
    assert re.search(r"cpu +faults\n +SELF +TOTAL +SELF +TOTAL  FUNCTION", out)
    assert re.search(r"12\.5% +68\.8% +100\.0% +100\.0%  store +app", out)
    assert re.search(r"ksys_write .*\n.*called by write .*\n.*called by store .*\n"
                     r".*called by main .*\n.*in beta", out)
    assert "inlined in parse" in out and "12.5% cut (copy ended)" in out
    assert "20.0% cut" in export("text", inputs / "recording", "--weight", "samples").out


def test_stacks_mark_joins_and_cuts(tmp_path):
    profile = Profile("hits/count")
    profile.add([MAIN, STORE, PARSE], 7, stack="joined", joined=2, comm="app")
    profile.add([STORE], 3, stack="max-stack")
    joined, cut = export("stacks", profile.save(tmp_path / "p")).out.split("\n\n")[1:]
    assert re.fullmatch(r"70\.0%, 7 samples, in app\n"
                        r"  #0   peek \[inlined\] at app\.c:10 from app\n"
                        r"  #1   parse at app\.c:11 from app\n"
                        r"  \[joined here\] .*--no-join.*\n"
                        r"  #2   store at app\.c:10 from app\n"
                        r"  #3   main at app\.c:10 from app", joined)
    assert re.search(r"#0   store .*\n  \[cut: max-stack\] .*raise --max-stack", cut)


def test_json_tree_adds_up(inputs):
    data = json.loads(export("json", inputs / "recording").out)
    assert data["version"] == 1 and data["statuses"]["copy ended"] == 20
    assert [(event["name"], event["unit"], event["weight"]) for event in data["events"]] == [
        ("cpu", "cpu-time", 160_000_000), ("faults", "events", 5)]
    assert {(row["pid"], row["tid"], row["comm"]) for row in data["threads"]} == {
        (10, 11, "alpha"), (20, 21, "beta")}
    for position, node in enumerate(data["tree"]):
        children = [child["total"] for child in data["tree"] if child["parent"] == position]
        assert node["total"] == [sum(column) for column in zip(node["self"], *children)]


def test_dot_prunes_and_counts_recursion_once():
    lines = "".join(f"app;main;tiny{i};sink 1\n" for i in range(200))
    lines += "app;main;ping;pong;ping;pong 800\n"
    out = export("dot", "-", input=lines.encode()).out
    ids = {name: node for node, name in re.findall(r'(n\d+) \[label="(\w+)\\n', out)}
    assert set(ids) == {"app", "main", "sink", "ping", "pong"}
    assert f'{ids["ping"]} -> {ids["pong"]} [label=" 80.0%"' in out
    assert re.search(rf'{ids["main"]} -> {ids["sink"]} \[label=" 20.0%".*dashed', out)


def test_svg_of_a_huge_profile_stays_small_enough_for_a_browser():
    lines = "".join(f"app;f{i};a;b;c;d;e {1 + i % 5}\n" for i in range(3000))
    report = export("svg", "-", input=lines.encode())
    assert 5000 < len(list(svg_frames(report))) <= 12_000 and "are left out" in report.out


HOSTILE = ['</text><script>alert(1)</script>', ']]><!--', '" onload="x', "a\\", "\\N\\l", "&amp;&",
           '"];evil [label="', "%s%n", "naïve→函数", "{a},<b>"]


def test_hostile_names_are_escaped(tmp_path):
    need("dot")
    profile = Profile("hits/count")
    for name in HOSTILE:
        profile.add([f"/lib/{name.replace('/', '')}!{name.replace('!', '')}"], 1, comm=name)
    profile.add(["/lib/x!a;b\nc 9\x1b[2J\udcff\u202e"], 1, comm="d;e\n")
    path = profile.save(tmp_path / "p")
    reports = {kind: export(kind, path) for kind in FORMATS}
    for kind in FORMATS[:-2]:
        assert not re.search("[\x00-\x08\x0b-\x1f\u202e]", reports[kind].raw.decode()), kind
    assert "d:e ;a:b c 9?[2J?? 1" in reports["folded"].out.splitlines()
    assert len(reports["folded"].stacks) == len(HOSTILE) + 1
    assert set(HOSTILE) <= {row["name"] for row in json.loads(reports["json"].out)["functions"]}
    assert set(HOSTILE) <= {name for name, _ in svg_frames(reports["svg"])}
    assert len(list(ElementTree.fromstring(reports["svg"].raw).iter(f"{SVG}script"))) == 1
    drawn = subprocess.run(["dot", "-Tsvg"], input=reports["dot"].raw, capture_output=True,
                           check=True)
    assert set(HOSTILE) <= {text.text for text in
                            ElementTree.fromstring(drawn.stdout).iter(f"{SVG}text")}
    for kind in FORMATS[-2:]:
        assert folded("-", input=reports[kind].raw).out == reports["folded"].out


@pytest.mark.parametrize("kind", FORMATS)
def test_very_deep_and_empty_profiles(kind):
    deep = ";".join(f"f{i}" for i in range(20_000)).encode() + b" 1\n"
    assert "f19999" in totals_in(kind, export(kind, "-", input=deep), [])
    assert not totals_in(kind, export(kind, "-", "--focus", "absent", input=b"a;b 1\n"), [])


def test_comparison_is_normalised(tmp_path):
    before, now = tmp_path / "before", tmp_path / "now"
    before.write_text("app;main;same 500\napp;main;shrinks 400\napp;main;gone 100\n")
    now.write_text("app;main;same 5\napp;main;shrinks 2\napp;main;new 3\n")
    out = export("text", now, "--base", before).out
    assert re.search(r"Grew, self\n.*\n +\+30\.0% +0\.0% +30\.0% +\+3 +0 +3  new\n\n", out)
    assert re.search(r"Shrank, self\n.*\n +-20\.0% +40\.0% +20\.0% +-398 +400 +2  shrinks\n"
                     r" +-10\.0% +10\.0% +0\.0% +-100 +100 +0  gone\n\n", out)
    assert "same" not in out
    assert "No function's share has changed" in export("text", now, "--base", now).out
    assert "--base is ignored" in export("dot", now, "--base", before).err

    frames = dict(svg_frames(export("svg", now, "--base", before)))
    colours = {name: bytes.fromhex(frame.find(f"{SVG}rect").get("fill")[1:])
               for name, frame in frames.items()}
    assert colours["new"][0] > colours["new"][2] and colours["gone"][0] < colours["gone"][2]
    assert len(set(colours["same"])) == 1
    assert "-20.00 points from 40.00%" in frames["shrinks"].find(f"{SVG}title").text


def test_comparison_matches_functions_across_builds(tmp_path):
    for name, flags in [("before", ["-no-pie"]), ("now", ["-O1", "-pie", "-fPIE"])]:
        stacktop("record", "-F", 4000, "-o", tmp_path / name, "--", workload("split.c", *flags),
                 0.2)
    data = json.loads(export("json", tmp_path / "now", "--base", tmp_path / "before").out)
    [caller] = [row for row in data["functions"] if row["name"] == "caller_60"]
    for total, event in zip(caller["total"], data["events"], strict=True):
        assert total / event["weight"] > 0.4


def test_output_is_private_and_failure_keeps_the_old(inputs, tmp_path):
    out = tmp_path / "out"
    out.write_text("old")
    export("svg", tmp_path / "absent", "-o", out, status=1)
    assert out.read_text() == "old"
    export("svg", inputs / "folded", "-o", out, umask=0)
    assert out.stat().st_mode & 0o777 == 0o600 and os.listdir(tmp_path) == ["out"]
    assert "No space left" in export("svg", inputs / "folded", "-o", "/dev/full", status=1).err
    assert A in export("folded", inputs / "folded", "-o", "/dev/stdout").out


def test_own_link_is_followed(inputs, tmp_path):
    (tmp_path / "link").symlink_to("real")
    export("folded", inputs / "folded", "-o", tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and A in (tmp_path / "real").read_text()


@needs_root
@pytest.mark.parametrize("target, path", [("safe/file", "planted"), ("safe", "planted/file")])
def test_another_users_link_is_refused(inputs, tmp_path, target, path):
    (tmp_path / "safe").mkdir()
    (tmp_path / "safe/file").write_text("precious")
    (tmp_path / "planted").symlink_to(target)
    os.lchown(tmp_path / "planted", NOBODY, NOBODY)
    record = ["record", "--duration", 0.1, "-p", os.getpid()]
    for command in [["report", inputs / "folded"], record]:
        assert "another user" in stacktop(*command, "-o", tmp_path / path, status=1).err
    assert (tmp_path / "safe/file").read_text() == "precious"


@pytest.mark.parametrize("frames", [
    ["f|each", "g|each", "spin"], ["f|g|f|h", "spin"], ["f|g|h|g", "f|k"], ["a|b|c|b|d", "c"]])
def test_recursion_through_inlined_calls_collapses_alike_in_every_format(frames, tmp_path):
    profile = Profile("samples/count")
    profile.add([MAIN, *(f"/opt/app!{frame}" for frame in frames)], 1)
    source = profile.save(tmp_path / "source")
    stacktop("report", source, "--collapse-recursion", "--format", "pprof", "-o", tmp_path / "out")
    collapsed = folded(source, "--collapse-recursion").out
    assert folded(tmp_path / "out").out.replace("_[i]", "") == collapsed.replace("_[i]", "")
    assert 0 < collapsed.count(";") < folded(source).out.count(";")


def test_an_event_that_is_left_out_does_not_read_as_zero(tmp_path):
    profile = Profile("first/count", "second/count", "third/count")
    profile.add([MAIN], 1, 2, 3)
    stacktop("report", profile.save(tmp_path / "source"), "-e", "third,second", "--format", "pprof",
             "-o", tmp_path / "out")
    assert "first" not in stacktop("report", tmp_path / "out").out
    assert [folded(tmp_path / "out", "-e", name).weight() for name in ["second", "third"]] == [2, 3]


def test_own_code_against_a_folded_baseline_warns_that_it_has_no_libraries(tmp_path):
    source = known_profile().save(tmp_path / "source")
    (tmp_path / "base").write_text(folded(source).out)
    report = stacktop("report", source, "--base", tmp_path / "base", "--own-code")
    assert "names no libraries" in report.err
