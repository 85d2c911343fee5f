"""Rates, per-call figures and shares divide by the right thing, and no sum of weights wraps."""
import json
import platform
import re

import pytest

from causes import need_working
from harness import folded, running, stacktop, unprivileged, workload
from pprof_file import Profile, field, message
from terminal import terminal


def as_json(*arguments):
    return json.loads(stacktop("report", "--format", "json", *arguments).out)


def as_ours(profile, events, seconds):
    """A recording by the manual. Each event is its name and its other fields."""
    head = b"".join(field(101, message(profile.string(name), *rest)) for name, *rest in events)
    strings = b"".join(field(6, text) for text in profile.strings)
    return (field(100, 1) + strings + head + field(102, message(seconds * 10**9)) +
            profile.tables + profile.samples + field(103, 1))


def threads_waiting(text):
    return float(re.search(r"([\d.]+) threads", text.splitlines()[1])[1])


@pytest.mark.slow
def test_an_event_added_on_the_screen_counts_from_then(tmp_path):
    saved = tmp_path / "saved.pb.gz"
    with running(workload("idle_threads.c")) as target, terminal(
            "-p", target.pid, size=(130, 30)) as screen:
        screen.expect(r"\d,\d{3} samples")
        screen.press("e")
        screen.type("off-cpu")
        screen.press("Enter")
        text = screen.expect(r"\d threads .* ([3-9]\d\d|\d,\d{3}) samples")
        assert 16 <= threads_waiting(text) <= 21.1 and "added at" in text, text
        screen.press("w", "Enter", "C-u")
        screen.type(str(saved))
        screen.press("Enter")
        screen.expect("Saved")
        screen.quit()
    report = as_json(saved)
    cpu, waits = sorted(report["events"], key=lambda event: event["name"])
    assert cpu["from"] == 0 and waits["from"] >= 1
    assert 16 <= waits["weight"] / 1e9 / (report["to"] - waits["from"]) <= 21.1


@pytest.fixture
def late_event(tmp_path):
    """Of 10 s, `early` has half a core all along, and `late` has two cores from 8 s on."""
    profile = Profile()
    for time in range(0, 10_000, 100):
        profile.add(["app!work"], 1, 50_000_000, 0, event="early", time=time, pid=7, comm="app")
        if time >= 8000:
            profile.add(["app!work"], 1, 0, 200_000_000, event="late", time=time, pid=7, comm="app")
    path = tmp_path / "late.pb"
    path.write_bytes(as_ours(profile, [("early", 1), ("late", 1, 0, 0, 8 * 10**9)], 10))
    return path


@pytest.mark.parametrize("options", [[], ["--from", 5], ["--from", 9], ["-e", "late"]])
def test_a_late_event_has_its_own_load_in_reports_and_copies(late_event, options, tmp_path):
    copy = tmp_path / "copy"
    stacktop("report", late_event, *options, "--format", "recording", "-o", copy)
    for text in stacktop("report", late_event, *options).out, stacktop("report", copy).out:
        assert re.search(r"^late.* 2\.00 cores", text, re.M), text
        assert "late" in options or re.search(r"^early.* 0\.50 cores", text, re.M), text
    for name in "stacks", "svg", "dot":
        assert "2.00 cores" in stacktop("report", late_event, "-e", "late", "--format", name).out


def test_the_screen_plots_a_late_event_only_while_it_was_open(late_event):
    with terminal("view", late_event, "-e", "late", size=(130, 20)) as screen:
        screen.expect(r"2\.00 cores ([▁-█])\1{19}", r" ([▁-█])\1{7} .*work")
        screen.click("Processes")
        screen.expect(r"200(\.0)?% +7 ")
        screen.click("Timeline")
        screen.expect("▏8 s", r"app +([▁-█])\1{90}")


def per_call(text):
    """The cells of each row of the table, by function, with times in milliseconds."""
    table = text.partition("\nPer call")[2].partition("\n\n")[0]
    table = re.sub(r"([\d.]+) (us|ms|s) ", lambda time: "%f " % (
        float(time[1]) * {"us": 1e-3, "ms": 1, "s": 1e3}[time[2]]), table)
    rows = re.findall(r"^((?: +[-\d.]+)+) +(?:called by )?(\w+)", table, re.M)
    return {name: [None if cell == "-" else float(cell) for cell in cells.split()]
            for cells, name in rows}


def test_a_call_with_no_return_is_left_out_of_every_mean(tmp_path):
    need_working("uprobes")
    if platform.machine() == "x86_64":
        need_working("capstone")
    saved = tmp_path / "saved"
    stacktop("record", "-o", saved, "--around", "attempt", "-e", "page-faults,off-cpu", "--",
             workload("some_throw.cc", cc="g++"))
    rows = per_call(stacktop("report", saved).out)
    assert {name: row[:2] for name, row in rows.items()} == {
        "attempt": [120, 50], "steady": [40, 40], "flaky": [40, 10], "doomed": [40, 0]}
    for name in "attempt", "steady", "flaky":
        faults, waited, time, median, p99, longest = rows[name][2:]
        assert 2 <= median <= p99 <= longest, rows
        assert 4 <= faults < 4.5 and waited >= 1.5 and time >= 2, rows
    assert rows["doomed"][2] is None and rows["doomed"][4] is None

    # The count of timed calls does not depend on their column.
    chosen = per_call(stacktop("report", saved, "-e", "calls:*,page-faults").out)
    assert chosen["flaky"] == rows["flaky"][:3]

    # After each throw, 25 faults may be the call's, and 25 more are known to be its caller's.
    faults = folded(saved, "-e", "page-faults")
    assert faults.weight("doomed", "attempt") == faults.weight("doomed", "attempt",
                                                               "[no return seen]")
    assert 40 * 29 <= faults.weight("doomed") < 40 * 33


def test_an_older_profile_gives_the_time_of_a_call_but_no_mixed_mean(tmp_path):
    stack = ["app!main", "app!parse"]
    profile = Profile().add(stack, 20, 40_000_000, 0, 0, event="around:parse")
    profile.add(stack, 200, 0, 200, 0, event="calls:parse").add(stack, 9, 0, 0, 9, event="faults")
    old = as_ours(profile, [("around:parse", 2), ("calls:parse",), ("faults",)], 1)
    assert per_call(stacktop("report", "-", input=old).out)["main"] == [200, 20, 2, None]


@pytest.fixture
def brief_cuts(tmp_path):
    """Cut stacks have 68 % of the samples and 6 % of the time."""
    profile = Profile("samples/count", "off-cpu/nanoseconds")
    profile.add(["app!a"], 30, 84 * 10**7).add(["app!b"], 2, 10**8, stack="joined")
    profile.add(["app!c"], 68, 6 * 10**7, stack="no user stack")
    return profile.save(tmp_path / "cuts.pb.gz")


def test_shares_of_stacks_go_by_weight_and_counts_by_samples(brief_cuts):
    for name in "text", "stacks", "svg", "dot":
        report = stacktop("report", brief_cuts, "--format", name)
        assert "84.0% whole, 10.0% joined, 6.0% cut" in report.out
        assert "by weight: 84.0% whole, 10.0% joined, 6.0% cut" in report.err
        assert report.err.splitlines()[-1] == (
            "stacktop: 100 samples, 30 whole, 2 joined, 68 cut (no user stack: 68), 0 lost")
    assert "68.0% cut" in stacktop("report", brief_cuts, "--weight", "samples").out
    report = as_json(brief_cuts)
    assert report["statuses"]["no user stack"] == 68
    assert report["status_weights"]["no user stack"] == 6 * 10**7
    with terminal("view", brief_cuts, size=(120, 20)) as screen:
        screen.expect("84.0% whole, 10.0% joined, 6.0% cut")


def test_the_share_with_script_frames_goes_by_weight():
    profile = Profile().add(["app!a"], 1, 90, event="off-cpu", script="read")
    profile.add(["app!b"], 9, 10, event="off-cpu", script="lost")
    report = stacktop("report", "-", input=as_ours(profile, [("off-cpu", 2)], 1))
    assert "script frames: 90.0% read, 10.0% missing" in report.out


@pytest.fixture
def huge_field(tmp_path):
    """By the field, `big` has 300 * 2^63, `half` a third of that, and `small` 7."""
    profile = Profile("writes/count").add(["app!small"], 1, size=7)
    profile.add(["app!big"], 200, size=str(3 * 2**62)).add(["app!half"], 200, size=2**62)
    return profile.save(tmp_path / "huge.pb.gz"), "--weight", "field:size"


def test_huge_weights_keep_their_shares_and_amounts(huge_field):
    text = stacktop("report", *huge_field).out
    assert "3.69e+21 in all" in text and re.search(r"75\.0% +big\b[\s\S]*25\.0% +half\b", text)
    assert "75.00% (2.77e+21)" in stacktop("report", *huge_field, "--format", "svg").out
    assert "total 75.0%" in stacktop("report", *huge_field, "--format", "dot").out
    with terminal("view", *huge_field, size=(140, 20)) as screen:
        screen.expect(r"3\.69e\+21", r"75\.0% +2\.77e\+21 .*big[\s\S]*25\.0% +9\.22e\+20 .*half")


def test_exports_of_huge_weights_are_divided_and_say_so(huge_field, tmp_path):
    report = folded(*huge_field)
    assert "divided by 10^3" in report.err
    assert report.stacks == [(["big"], -(-300 * 2**63 // 1000)),
                             (["half"], -(-100 * 2**63 // 1000)), (["small"], 1)]
    merged = tmp_path / "merged"
    assert "divided by 10^3" in stacktop("report", *huge_field, "--format", "pprof", "-o",
                                         merged).err
    for event in as_json(*huge_field)["events"][0], as_json(merged)["events"][0]:
        assert (event["weight"], event["exponent"]) == (report.weight(), 3)
    assert "3.69e+21 in all" in stacktop("report", merged).out


def test_weights_that_fit_after_the_filters_are_exact(huge_field):
    report = folded(*huge_field, "--focus", "small")
    assert report.stacks == [(["small"], 7)] and "divided" not in report.err


def test_sample_types_of_one_name_share_the_limit():
    profile = Profile(*["size/bytes"] * 3).add(["app!a"], *[2**63 - 1] * 3)
    assert "add up to 2^63" in stacktop("report", "-", input=profile.raw(), status=1).err


def test_the_summary_saturates_with_a_notice():
    profile = Profile("a/count", "b/count", "c/count").add(["app!a"], *[2**63 - 1] * 3)
    report = stacktop("report", "-", input=profile.raw())
    assert report.summary["samples"] == 2**63 - 1 and "saturate" in report.err


def test_a_user_with_no_privilege_gets_shares_by_weight():
    with unprivileged() as user:
        program = user.copy(workload("idle_threads.c"))
        saved = user.folder / "saved"
        stacktop("record", "-o", saved, "-e", "wall", "--duration", 0.4, "--", program, status=None,
                 **user.options)
        report = as_json(saved)
        whole = 100 * report["status_weights"]["whole"] / report["events"][0]["weight"]
        assert f"{whole:.1f}% whole" in stacktop("report", saved).out


def with_events(path, *names, seconds=1):
    """In each event, `parse` has one count of its own, and calls `read`, which has three."""
    profile = Profile()
    for at, name in enumerate(names):
        for stack, count in (["app!parse"], 1), (["app!parse", "app!read"], 3):
            profile.add(stack, count, *(count * (i == at) for i in range(len(names))), event=name)
    path.write_bytes(as_ours(profile, [(name,) for name in names], seconds))
    return path


@pytest.mark.parametrize("names, titles", [
    ("around:libc.so.6:malloc calls:libc.so.6:malloc", "around:malloc calls:malloc"),
    ("around:handle_request calls:handle_request", "around calls"),
    ("syscalls:sys_enter_read syscalls:sys_exit_read", "sys_enter_read sys_exit_read"),
    ("cpu_core/branch-misses/P cpu_atom/branch-misses/P", "core/branch-mis atom/branch-mis")])
def test_long_events_have_headings_that_differ(tmp_path, names, titles):
    text = stacktop("report", with_events(tmp_path / "saved", *names.split())).out
    assert re.search(r"(.*)\n +SELF +TOTAL", text)[1].split() == titles.split()


def test_a_second_events_column_says_whether_it_is_self_or_total(tmp_path):
    saved = with_events(tmp_path / "saved", "cycles", "page-faults")
    with terminal("view", saved) as screen:
        screen.expect("TOTAL +page-faults self ", r"25.0% +100.0% +25.0% .*parse")
    with terminal("view", saved, config="sort = total") as screen:
        screen.expect("TOTAL▾ page-faults total ", r"25.0% +100.0% +100.0% .*parse")


def test_a_rare_event_has_a_rate_above_zero(tmp_path):
    with terminal("view", with_events(tmp_path / "saved", "faults", seconds=16)) as screen:
        screen.expect(r"^ 0\.25/s ")
