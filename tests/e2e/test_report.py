"""What `report` makes of a file: choosing events, comparing, and saying why it shows nothing."""
import re
import shutil

import pytest

from harness import ROOT, folded, stacktop, workload
from pprof_file import Profile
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


def line_of(source, comment):
    lines = (ROOT / "tests/workloads" / source).read_text().splitlines()
    return f"{source}:{next(i for i, line in enumerate(lines, 1) if comment in line)}"


def test_text_and_svg_have_the_line_of_each_function_and_of_each_call(tmp_path):
    """`main` calls `dispatch` from two lines, and the lighter one leads to `edited`."""
    path, svg = tmp_path / "phases.pb.gz", tmp_path / "flame.SVG"
    stacktop("record", "-o", path, "-F", 4000, "--", workload("phases.c", "-g"), 0.06, 0.02)
    out = stacktop("report", path).out
    stacktop("report", path, "-o", svg)
    for name in "untouched", "edited":
        own, call = line_of("phases.c", f"{name}'s line"), line_of("phases.c", f"call for {name}")
        assert re.search(rf"%  {name} .* {own}\n.*by dispatch.*\n.*by main .* {call}\n", out), out
        assert re.search(rf"<title>{name}\n[^<]*/{own}</title>", svg.read_text())
    assert svg.read_text().count("<title>dispatch\n") == 1


def test_a_recursive_function_has_the_line_that_was_sampled():
    profile = Profile("hits/count").add(["app!walk|inner", "app!other|walk|walk"], 5)
    assert re.search(r"%  walk .* app.c:10\n", stacktop("report", "-", input=profile.raw()).out)


def test_limit_counts_the_rows_of_text_and_stacks():
    text = "".join(f"app;f{number} {100 - number}\n" for number in range(80)).encode()
    for flags, rows in ([], 50), (["--limit", 3], 3), (["--limit", 500], 80):
        assert len(re.findall(r"%  f\d", stacktop("report", "-", *flags, input=text).out)) == rows
    stacks = stacktop("report", "-", "--format", "stacks", "--limit", 2, input=text).out
    assert stacks.count("#0") == 2
    assert "every row" in stacktop("report", "-", "--limit", 2, "-o", "x.json", status=2).err


def test_text_under_a_pictures_name_gets_a_warning(recording, tmp_path):
    assert "as plain text" in stacktop("report", recording, "-o", tmp_path / "flame.html").err


def test_format_wins_over_the_extension(recording, tmp_path):
    stacktop("report", recording, "--format", "text", "-o", tmp_path / "a.svg")
    stacktop("report", recording, "-o", tmp_path / "b.out")
    assert (tmp_path / "a.svg").read_text() == (tmp_path / "b.out").read_text()
    assert "FUNCTION" in (tmp_path / "b.out").read_text()
