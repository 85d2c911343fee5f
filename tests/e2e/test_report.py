"""What `report` makes of a file: choosing events, comparing, and saying why it shows nothing."""
import shutil

import pytest

from harness import folded, stacktop, workload
from terminal import terminal


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "split.pb.gz"
    stacktop("record", "-o", path, "-e", "cpu,page-faults,off-cpu", "--", workload("split.c"), 0.3)
    return path


def test_text_keeps_every_function_of_a_mutual_recursion():
    out = stacktop("report", "-", input=b"p;main;eval;sorted;eval;leaf;leaf 9\n").out
    assert "called by sorted" in out and "called by leaf" not in out


def test_events_are_chosen_by_list_and_glob(recording):
    for choice in (["-e", "page*,cpu"], ["-e", "page-faults", "-e", "cpu"]):
        out = stacktop("report", recording, *choice).out
        assert out.index("page-faults") < out.index("cpu") and "off-cpu" not in out
    assert "no event 'nope'" in stacktop("report", recording, "-e", "nope,cpu", status=2).err


def test_the_screen_refuses_an_event_that_the_file_lacks(recording):
    with terminal("view", recording, "-e", "nope") as screen:
        assert screen.ended() == 2 and "no event 'nope'" in screen.errors


def test_a_profile_equals_its_own_folded_text(recording, tmp_path):
    (tmp_path / "text").write_text(folded(recording).out)
    for now, then in [(recording, tmp_path / "text"), (tmp_path / "text", recording)]:
        report = stacktop("report", now, "--base", then, "--focus", "^leaf$", "--no-kernel")
        assert "No function's share has changed" in report.out


def test_a_baseline_that_does_not_match_is_reported(recording, tmp_path):
    (tmp_path / "text").write_text("other;main 1\n")
    assert "no sample of the baseline" in stacktop(
        "report", recording, "--base", tmp_path / "text", "--focus", "leaf").err
    stacktop("report", recording, "-e", "page-faults", "--format", "pprof", "-o", tmp_path / "pf")
    assert "compared instead" in stacktop("report", recording, "--base", tmp_path / "pf").err


def test_the_input_is_never_overwritten(recording, tmp_path):
    copy = shutil.copy(recording, tmp_path)
    assert "would overwrite" in stacktop("report", copy, "-o", copy, status=2).err
    assert folded(copy).out == folded(recording).out


def test_a_span_shorter_than_a_slice_gives_that_slice(recording):
    short = folded(recording, "--from", 0.11, "--to", 0.14)
    assert short.out and short.out == folded(recording, "--from", 0.1, "--to", 0.2).out


def test_flags_that_leave_nothing_or_do_nothing_say_so(recording):
    assert "folded away" in folded(recording, "--own-code", "--dso", "libc", "--focus", "leaf").err
    assert "change nothing" in folded(recording, "--max-stack", 2).err


def test_missing_frame_pointers_are_reported():
    report = folded("--call-graph", "fp", "--", workload("split.c"), 0.1)
    assert report.share("[cut: bad frame]", of=["leaf"]) > 90
    assert report.summary["joined"] == 0
    assert "leave out --call-graph fp" in report.err
