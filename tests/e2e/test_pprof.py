"""pprof in both directions, against Go's own runtime and `go tool pprof`."""
import gzip
import json
import re
import subprocess

import pytest

from harness import ROOT, WORKLOADS, folded, need, stacktop, workload
from pprof_file import Profile, field, message, read_fields, varint

VERSION_1 = ROOT / "tests/fuzz/corpus/pprof/version-1.pb.gz"
VERSION_2 = VERSION_1.with_name("version-2.pb.gz")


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
    assert gzip.decompress(path.read_bytes()).startswith(field(100, 1))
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


@pytest.mark.parametrize("kind", ["recording", "pprof"])
def test_go_keeps_names_apart(tmp_path, kind):
    names = ["<A as T>::f", "<B as T>::f", "sum<int>", "sum<long>", "a::operator()", "<module>",
             "(anonymous namespace)::g", "run::{lambda(int)#1}"]
    profile = Profile("hits/count")
    for weight, name in enumerate(names, 1):
        profile.add([f"/app!{name}"], weight)
    path = tmp_path / "saved"
    stacktop("report", profile.save(tmp_path / "p"), "--format", kind, "-o", path)
    expected = {name: (weight, weight) for weight, name in enumerate(names, 1)}
    assert go_totals(path) == our_totals(path) == expected


def go_program(path):
    return re.match(r"File: (.*)", go_pprof("-top", path).decode())[1]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["recording", "pprof"])
@pytest.mark.parametrize("busy, program", [("/opt/server!main", "server"),
                                           ("/lib/libjvm.so!run", "name")])
def test_go_names_the_busiest_program(tmp_path, kind, busy, program):
    profile = Profile("hits/count").add(["/lib/ld-linux-x86-64.so.2!_dl_start"], 9, comm="name")
    for time in range(4000):
        profile.add(["/bin/sh!main"], 1, comm="sh", time=100 * time)
    profile.add(["/lib/libc.so.6!clone", busy], 5000, comm="name", time=400_000)
    path = tmp_path / "saved"
    stacktop("report", profile.save(tmp_path / "p"), "--format", kind, "-o", path)
    assert go_program(path) == program


def test_go_names_the_program_of_a_recording_and_of_a_stream(tmp_path):
    """The first page faults are the dynamic loader's."""
    command = ["-e", "page-faults", "-c", 1, "--", workload("split.c", "-g"), 0.05]
    stacktop("record", "-o", tmp_path / "file", *command)
    (tmp_path / "stream").write_bytes(stacktop("record", "-o", "-", *command).raw)
    assert go_program(tmp_path / "file") == go_program(tmp_path / "stream") == "split"


def sample_types(data):
    fields = list(read_fields(gzip.decompress(data)))
    strings = [value.decode() for number, value in fields if number == 6]
    return [strings[dict(read_fields(value))[1]] for number, value in fields if number == 1]


def uncounted_profile(period):
    profile = Profile("cpu/nanoseconds")
    profile.add(["/app!slow"], 70_000_000).add(["/app!fast"], 30_000_000)
    kind = message(profile.string("cpu"), profile.string("nanoseconds"))
    return profile.raw() + field(11, kind) + field(12, period)


@pytest.mark.parametrize("period, stacks", [
    (10_000_000, "fast 3\nslow 7\n"),
    *((period, "fast 30000000\nslow 70000000\n") for period in [0, 1, 1_000_000_000])])
def test_no_count_or_rate_is_invented(period, stacks):
    foreign = uncounted_profile(period)
    saved = [stacktop("report", "-", "--format", kind, input=foreign).raw
             for kind in ["pprof", "recording"]]
    assert [sample_types(data) for data in saved] == [["cpu"], ["cpu"]]
    for data in [foreign, *saved]:
        assert folded("-", input=data).out == stacks
        by_samples = folded("-", "--weight", "samples", input=data)
        assert by_samples.out == stacks
        assert ("is ignored" in by_samples.err) == (period != 10_000_000)
        rates = re.findall(r"at (\d+) Hz", stacktop("report", "-", input=data).out)
        assert rates == (["100"] if period == 10_000_000 else [])


def test_an_uncounted_event_beside_a_counted_one(tmp_path):
    profile = Profile("delay/nanoseconds", "hits/count").add(["/app!main"], 9000, 4)
    path = tmp_path / "saved"
    stacktop("report", profile.save(tmp_path / "p"), "--format", "pprof", "-o", path)
    assert go_totals(path, "-sample_index=samples") == {"main": (4, 4)}
    assert go_totals(path, "-sample_index=delay", "-unit=ns") == {"main": (9000, 9000)}
    assert "is ignored" in folded(path, "-e", "delay", "--weight", "samples").err
    assert folded(path, "-e", "hits", "--weight", "samples").out == "main 4\n"


def test_a_count_may_follow_what_it_counts():
    data = Profile("cpu/nanoseconds", "samples/count").add(["/app!main"], 9000, 4).raw()
    assert folded("-", "-e", "cpu", input=data).out == "main 4\n"


def test_version_2_still_opens():
    assert folded(VERSION_2).out == "fast 30000000\nslow 70000000\n"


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
    newer = field(100, 3) + gzip.decompress(VERSION_1.read_bytes())[len(field(100, 1)):]
    report = folded("-", input=gzip.compress(newer), status=1)
    assert "version 3" in report.err and "newer stacktop" in report.err and not report.out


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
