"""Levels in files, reports and on the screen, from recordings and targets with known figures."""
import contextlib
import gzip
import json
import re
import subprocess

import pytest

from harness import ROOT, STACKTOP, folded, running, stacktop, wait_until, workload
from pprof_file import Profile, field, message, read_fields, varint
from terminal import terminal
from test_pprof import go_pprof, go_totals, our_totals

MIB = 1 << 20
HOLDER, CHANGE = 120, 121
UNITS = {"heap": 3, "rss": 3, "alloc": 3, "cpu": 1}


class Recording(Profile):
    """Streamed as stacktop-profile(5) says: each thing comes before its first use."""

    def __init__(self, *events):
        super().__init__()
        self.events, self.holders, self.strings_written = events, 0, 0
        self.data = field(100, 1)
        for name in events:
            self.put(101, message(self.string(name), UNITS[name], f8=int(name in ("heap", "rss"))))

    def put(self, number, value):
        self.data += b"".join(field(6, text) for text in list(self.strings)[self.strings_written:])
        self.data += self.tables + field(number, value)
        self.strings_written, self.tables = len(self.strings), b""
        return self

    def stack(self, event, function):
        ids = varint(self.location(f"app!{function}")) + varint(self.location("app!main"))
        return (field(1, ids) + self.label("event", event) + self.label("comm", "app") +
                self.label("pid", 7) + self.label("tid", 7))

    def sample(self, event, function, weight, second=0):
        values = [1, *(weight * (name == event) for name in self.events)]
        return self.put(2, self.stack(event, function) + self.label("time", second * 1000) +
                        field(2, b"".join(map(varint, values))))

    def holder(self, function, event="heap", number=None):
        self.holders += 1
        return self.put(HOLDER, self.stack(event, function) + field(120, number or self.holders))

    def change(self, holder, second, weight):
        return self.put(CHANGE, message(holder, second * 1000, 1, abs(weight), int(weight < 0)))

    def until(self, second):
        return self.put(102, message(second * 10**9))

    def raw(self):
        return self.data + field(103, 1)


def leaking(*events, seconds=16):
    """`leak` keeps 1 MiB a second, `once` 8 MiB from the start, and `churn` nothing."""
    recording = Recording(*events)
    for event in {"heap", "rss", "alloc"} & set(events):
        recording.sample(event, "once", 8 * MIB)
        for second in range(seconds):
            recording.sample(event, "leak", MIB, second)
    for event in {"alloc", "cpu"} & set(events):
        recording.sample(event, "churn", 1000 * MIB)
    return recording.until(seconds)


@pytest.fixture
def leak(tmp_path):
    return leaking("heap", "alloc", "cpu").save(tmp_path / "leak.pb.gz")


def events_of(path, *flags):
    report = json.loads(stacktop("report", path, "--format", "json", *flags).out)
    return {event["name"]: event.get("gauge", False) for event in report["events"]}


@pytest.mark.parametrize("kind, types", [
    ("recording", {"heap": "inuse_space", "rss": "rss", "alloc": "alloc_space"}),
    ("pprof", {"rss": "inuse_space", "cpu": "cpu"})])
def test_go_agrees_under_the_usual_type_names(tmp_path, kind, types):
    saved = tmp_path / "saved.pb.gz"
    stacktop("report", leaking(*types).save(tmp_path / "in"), "--format", kind, "-o", saved)
    assert events_of(saved) == {name: name in ("heap", "rss") for name in types}
    for event in types.keys() - {"cpu"}:
        theirs = go_totals(saved, f"-sample_index={types[event]}", "-unit=B")
        assert theirs == our_totals(saved, "-e", event)
        assert theirs["leak"] == (16 * MIB, 16 * MIB)
    assert b"Type: inuse_space" in go_pprof("-top", saved)


def test_another_programs_heap_profile_has_gauges(tmp_path):
    types = ["alloc_objects/count", "alloc_space/bytes", "inuse_objects/count", "inuse_space/bytes"]
    path = Profile(*types).add(["app!main"], 9, 900, 2, 200).save(tmp_path / "heap")
    assert events_of(path) == {name.split("/")[0]: name.startswith("inuse") for name in types}
    assert "inuse_space: 2 samples, 200 B held" in stacktop("report", path).out


def test_reports_give_bytes_and_say_what_they_are(leak):
    text = stacktop("report", leak).out
    assert "heap: 17 samples, 24.0 MiB held\n" in text
    assert re.search(r"TOTAL +HELD +SELF +TOTAL +BYTES +SELF +TOTAL +FUNCTION", text)
    assert re.search(r"66.7% +66.7% +16.0 MiB +1.6% +1.6% +16.0 MiB +0.0% +0.0% +leak", text)
    assert folded(leak).weight("leak") == 16 * MIB
    for kind in "stacks", "svg", "dot":
        out = stacktop("report", leak, "--format", kind).out
        assert "24.0 MiB held" in out and "16.0 MiB" in out
    for flags, words in [(["--window", 4], "4.00 MiB allocated in the last 4 s"),
                         (["--from", 10], "6.00 MiB allocated after 10.0 s"),
                         (["--to", 2], "10.0 MiB allocated from 0.0 to 2.0 s")]:
        assert f"{words} and still held" in stacktop("report", leak, *flags).out


def test_a_baseline_shows_growth_in_bytes_though_no_share_changed(tmp_path):
    before, now = (Recording("heap").sample("heap", "small", size * MIB)
                   .sample("heap", "large", 3 * size * MIB).save(tmp_path / str(size))
                   for size in (1, 2))
    text = stacktop("report", now, "--base", before).out
    assert "+4.00 MiB since the baseline" in text
    assert re.search(r"\+3.00 MiB +3.00 MiB +6.00 MiB  large .*\n +\+1.00 MiB .* small", text)
    text = stacktop("report", before, "--base", now).out
    assert re.search(r"Shrank, self\n.*\n +-3.00 MiB", text)
    assert "+3.00 MiB from 3.00 MiB in the baseline" in stacktop(
        "report", now, "--base", before, "--format", "svg").out
    with terminal("view", now, "--base", before) as screen:
        screen.expect(r"8.00 MiB held \(\+4.00 MiB\)",
                      r"\+3.00 MiB .* large.*\n.*\+1.00 MiB .* small")


def test_a_streamed_level_counts_once_and_can_be_a_baseline(tmp_path):
    recording = Recording("heap").holder("kept").change(1, 0, 500).change(1, 1, 70)
    recording.holder("freed").change(2, 1, 9).change(2, 1, -9).change(1, 0, -200).until(2)
    cut = tmp_path / "cut"
    cut.write_bytes(recording.data)
    whole = recording.sample("heap", "kept", 300).sample("heap", "kept", 70, 1).save(tmp_path / "a")
    for path in cut, whole:
        assert folded(path).stacks == [(["app", "main", "kept"], 370)]
    assert folded(cut, "--from", 1).weight() == 70
    assert "No function holds more or less" in stacktop("report", whole, "--base", cut).out


def test_the_streamed_file_in_the_corpus_opens():
    path = ROOT / "tests/fuzz/corpus/pprof/streamed-gauge.pb"
    assert {HOLDER, CHANGE} <= {number for number, _ in read_fields(path.read_bytes())}
    assert folded(path).weight() == 370


@pytest.mark.parametrize("damage, words", [
    (lambda file: file.change(2, 0, 1), "no known holder"),
    (lambda file: file.change(1, 0, -10).change(1, 0, 1), "no known holder"),
    (lambda file: file.change(1, 0, -11), "more is released than was held"),
    (lambda file: file.change(1, 0, 2**63 - 5), "2^63 or more"),
    (lambda file: file.change(1, 2**50, 1), "a gauge's change"),
    (lambda file: file.holder("g", number=1), "missing or in use"),
    (lambda file: file.holder("f", "cpu"), "no known gauge")])
def test_a_bad_change_is_refused(tmp_path, damage, words):
    path = damage(Recording("heap", "cpu").holder("f").change(1, 0, 10)).save(tmp_path / "bad")
    assert words in stacktop("report", path, status=1).err


def test_a_gauge_that_holds_nothing_says_so(tmp_path):
    freed = Recording("heap").holder("f").change(1, 0, 9).change(1, 0, -9).until(1)
    report = stacktop("report", freed.save(tmp_path / "freed"), "--format", "recording", "-o", "-")
    assert "all the memory that it sampled was freed" in report.err
    assert HOLDER not in dict(read_fields(gzip.decompress(report.raw)))
    saved = stacktop("report", "-", input=report.raw)
    assert "heap holds nothing" in saved.err and "no samples" not in saved.err
    with terminal("view", tmp_path / "freed") as screen:
        screen.expect("Nothing held", "has been freed")


def test_the_screen_tells_a_leak_from_a_one_off(leak):
    with terminal("view", leak, size=(120, 24)) as screen:
        screen.expect("24.0 MiB held", r"HELD +alloc self +cpu self", r"16.0 MiB .* ▁.*▃.*▅ .*leak",
                      r"8.00 MiB .* (\S)\1{7} .*once", without="B/s")
        screen.press("[")
        screen.expect("10.0 MiB allocated in the last 10 s and still held", without="once.*MiB")
        screen.press("]", "6")
        screen.expect(r"▃+▄+▅+▆+▇+", "24.0 MiB allocated by then and still held", without="B/s")


@contextlib.contextmanager
def holding():
    """A target, and a function that gives it the commands of hold_pages.c."""
    with running(workload("hold_pages.c"), stdin=subprocess.PIPE, bufsize=0) as target:
        yield target, lambda commands: target.stdin.write(commands.encode())


def held_in(path):
    report = folded(path, status=None)
    return {name: round(report.weight(name) / MIB) for name in ("keep", "borrow")}


def test_live_all_that_is_held_shows_and_a_baseline_gives_its_growth():
    with holding() as (target, tell), terminal("-p", target.pid, "-e", "rss,cpu", size=(120, 24),
                                               config="window = 1\n") as screen:
        screen.expect(r"rss \+1 +all")
        tell("kb")
        screen.expect(r"all ([2-9]|\d\d)\.", r"1.00 MiB .* keep", r"1.00 MiB .* borrow")
        screen.press("b")
        screen.expect("ΔSELF")
        tell("kkf")
        screen.expect(r"\+2.00 MiB +3.00 MiB .* keep.*\n.*-1.00 MiB .* borrow")
        screen.press("B", "F2", "Down", "Enter")
        screen.expect(r"cpu .* last 1 s")


@pytest.mark.parametrize("ending", ["kill", pytest.param("rotate", marks=pytest.mark.slow)])
def test_a_recording_has_the_level_however_it_ends(tmp_path, ending):
    def latest():
        return max(tmp_path.glob("*.pb.gz"), default=None)

    flags = ["--rotate", 1] if ending == "rotate" else []
    with holding() as (target, tell), running(
            STACKTOP, "record", "-p", target.pid, "-e", "rss", "-o", tmp_path / "rss.pb.gz", *flags,
            stderr=subprocess.DEVNULL) as recorder:
        wait_until(latest)
        tell("kb")
        wait_until(lambda: held_in(latest()) == {"keep": 1, "borrow": 1})
        first = latest()
        wait_until(lambda: not flags or latest() != first)
        tell("kf")
        wait_until(lambda: held_in(latest()) == {"keep": 2, "borrow": 0})
        recorder.terminate() if flags else recorder.kill()
        recorder.wait()
    assert held_in(latest()) == {"keep": 2, "borrow": 0}
    if flags:
        assert go_totals(latest(), "-unit=B") == our_totals(latest())
