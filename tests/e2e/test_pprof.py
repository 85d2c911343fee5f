"""pprof in both directions, against Go's own runtime and `go tool pprof`."""
import gzip
import json
import re
import subprocess

import pytest

from harness import ROOT, WORKLOADS, folded, need, stacktop, workload
from pprof_file import Profile, field, message, varint

VERSION_1 = ROOT / "tests/fuzz/corpus/pprof/version-1.pb.gz"


def go_pprof(*arguments):
    need("go")
    run = subprocess.run(["go", "tool", "pprof", *map(str, arguments)], capture_output=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


def go_totals(path, *flags):
    """Each function's flat and cumulative value."""
    out = go_pprof("-top", "-nodefraction=0", "-nodecount=100000", *flags, path).decode()
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.+?)(?: \(\S*inline\))?$",
                      out, re.M)
    assert rows, out
    return {name: (int(flat), int(total)) for flat, total, name in rows}


def our_totals(path, *flags):
    data = json.loads(stacktop("report", path, "--format", "json", *flags).out)
    return {row["name"]: (row["self"][0], row["total"][0]) for row in data["functions"]
            if row["kind"] != "root" and row["total"][0]}


@pytest.fixture(scope="module")
def go_profiles(tmp_path_factory):
    need("go")
    folder = tmp_path_factory.mktemp("go")
    subprocess.run(["go", "run", WORKLOADS / "go_profiles.go", folder / "cpu", folder / "heap"],
                   check=True)
    return folder


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "split.pb.gz"
    stacktop("record", "-F", 4000, "-e", "cpu,page-faults", "-o", path, "--",
             workload("split.c", "-g"), 0.3)
    return path


def test_go_cpu_profile(go_profiles):
    path = go_profiles / "cpu"
    assert our_totals(path) == go_totals(path, "-unit=ns")
    assert our_totals(path, "--weight", "samples") == go_totals(path, "-sample_index=samples")
    report = folded(path, "--by", "field:tenant")
    assert report.share("tenant=blue", "runtime.main", "main.main") > 50


def test_go_heap_profile(go_profiles):
    path = go_profiles / "heap"
    assert our_totals(path) == go_totals(path, "-unit=B")
    assert our_totals(path)["main.hoard"][0] >= 64 << 16
    assert our_totals(path, "-e", "alloc_objects") == go_totals(path, "-alloc_objects")


@pytest.mark.parametrize("kind", ["recording", "pprof"])
def test_go_reads_ours(recording, tmp_path, kind):
    path = tmp_path / "saved"
    stacktop("report", recording, "--format", kind, "-o", path)
    ours, theirs = our_totals(recording), go_totals(path, "-unit=ns")
    for name in ["main", "caller_60", "caller_30", "caller_10", "leaf"]:
        assert ours[name] == theirs[name]
    raw = go_pprof("-raw", path).decode()
    assert re.search(r"leaf \S*split\.c:\d+", raw) and re.search(r"/split [0-9a-f]{16}", raw)
    for label in ["comm:[split]", "event:[cpu]", "stack:[whole]", "pid:[", "tid:["]:
        assert label in raw
    assert "page-faults/count" in raw
    assert ("time:[" in raw) == (kind == "recording")


def test_ours_survives_a_rewrite_by_go(recording):
    rewritten = go_pprof("-proto", recording)
    flags = ["--by", "tid", "--from", 0.1, "--focus", "leaf", "--no-kernel"]
    assert folded("-", *flags, input=rewritten).out == folded(recording, *flags).out != ""


def test_go_keeps_cpu_0(tmp_path):
    profile = Profile("events/count").add(["/app!first"], 3, cpu=0).add(["/app!second"], 5, cpu=1)
    path = tmp_path / "saved"
    stacktop("report", profile.save(tmp_path / "p"), "--format", "recording", "-o", path)
    assert go_totals(path, "-tagfocus=cpu=0") == {"first": (3, 3)}
    rewritten = go_pprof("-proto", path)
    assert folded("-", "--by", "cpu", input=rewritten).out == folded(path, "--by", "cpu").out


def test_more_events_than_columns(tmp_path):
    profile = Profile(*(f"e{i}/bytes" for i in range(40)))
    profile.add(["/app!main"], *range(100, 140))
    saved = stacktop("report", profile.save(tmp_path / "p"), "--format", "recording").raw
    for event in [0, 20, 38, 39]:
        assert folded("-", "-e", f"e{event}", input=saved).out == f"main {100 + event}\n"
    (tmp_path / "saved").write_bytes(saved)
    assert go_totals(tmp_path / "saved", "-unit=B") == {"main": (139, 139)}


def test_version_1_still_opens():
    assert folded(VERSION_1, "--by", "tid").out.splitlines() == [
        "helper-43;[cut: copy ended];script_[j] 2",
        "server-42;main;parse;peek_[i] 6",
        "server-42;main;write;ksys_write_[k] 3"]
    assert folded(VERSION_1, "-e", "off-cpu", "--by", "field:fd").out == (
        "fd=3;main;write;[preempted] 250000\n")
    assert folded(VERSION_1, "--from", 1, "--by", "capture", "--focus", "__libc_write").out == (
        "select 1;main;write;ksys_write_[k] 3\n")
    assert folded(VERSION_1).summary == dict(samples=12, whole=7, joined=3, cut=2, lost=7)


def test_newer_version_is_refused():
    newer = field(100, 2) + gzip.decompress(VERSION_1.read_bytes())[len(field(100, 1)):]
    report = folded("-", input=gzip.compress(newer), status=1)
    assert "version 2" in report.err and "newer stacktop" in report.err and not report.out


def test_nameless_code_units_and_negative_values():
    profile = Profile("delay/milliseconds").add(["/lib/libz.so.1!0x403910"], 3)
    report = folded("-", input=profile.add(["/app!main"], -4).raw())
    assert report.out == "libz.so.1+0x4910 3000\n" and "negative" in report.err


def test_mangled_names_are_demangled():
    data = Profile("hits/count").add(["/app!_ZN5shape4areaEi"], 1).raw()
    report = stacktop("report", "-", "--format", "json", input=data)
    [function] = json.loads(report.out)["functions"]
    assert (function["name"], function["signature"]) == ("shape::area", "shape::area(int)")


def test_cut_off_recording_keeps_its_complete_records(recording):
    whole, weights = folded(recording), []
    for data in [recording.read_bytes(), gzip.decompress(recording.read_bytes())]:
        for part in [0.7, 0.9, 0.99]:
            report = folded("-", input=data[:int(len(data) * part)])
            assert "cut off" in report.err
            assert all(whole.weight(*frames) >= weight for frames, weight in report.stacks)
            weights.append(report.weight())
    for growing in [weights[:3], weights[3:]]:
        assert growing == sorted(growing) and growing[2] > whole.weight() / 2


def test_cut_off_foreign_profile():
    data = Profile("hits/count").add(["/app!early"], 1).add(["/app!late"], 2).raw()
    report = folded("-", input=data[:-2])
    assert report.out == "early 1\n" and "cut off" in report.err
    assert "cut off" in folded("-", input=data[:25], status=1).err


def with_sample(sample):
    return Profile("hits/count").add(["/app!main"], 1).raw() + field(2, sample)


@pytest.mark.parametrize("make, cause", [
    (lambda: with_sample(message(77, 1)), "location 77"),
    (lambda: with_sample(message(1001, b"\1\2")), "2 values"),
    (lambda: with_sample(message(1001, 1, message(99, 1))), "string 99"),
    (lambda: with_sample(b"\x0a\x7f"), "a sample is malformed"),
    (lambda: with_sample(message(1001, 1)) + b"\x0f" * 40, "a field is malformed"),
    (lambda: with_sample(message(1001, 1)) + field(4, message(1001)), "another's id"),
    (lambda: with_sample(message(varint(1001) * 65537, 1)), "65,536 frames"),
    (lambda: with_sample(message(1001, 2**63 - 1)), "2\\^63"),
    (lambda: with_sample(message(1001, 1)) + b"\x32" + varint(2**40), "bytes in one record"),
    (lambda: gzip.decompress(VERSION_1.read_bytes()) * 2, "follows the profile's end"),
])
def test_damage_has_a_file_a_place_and_a_cause(tmp_path, make, cause):
    (tmp_path / "bad").write_bytes(gzip.compress(make()))
    assert re.search(rf"bad: at byte [\d,]+.*{cause}", folded(tmp_path / "bad", status=1).err)
