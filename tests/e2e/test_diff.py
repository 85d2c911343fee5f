"""`stacktop diff`: amounts, their noise, and the gate of --fail-above."""
import json
import random
import re
import subprocess
from xml.etree import ElementTree

import pytest

from harness import STACKTOP, folded, running, stacktop, unprivileged, workload
from pprof_file import Profile, field, message
from terminal import terminal
from test_durations import Recording

MS = 1_000_000
SVG = "{http://www.w3.org/2000/svg}"


def sampled(period, *types):
    """The period is in the unit of the last type."""
    profile = Profile(*types)
    profile.head += field(11, message(*map(profile.string, types[-1].split("/"))))
    profile.head += field(12, period)
    return profile


def cpu_profile(path, seconds=None, comm="app", **samples):
    """At 1,000 Hz. With `seconds`, its samples have times and it is so long."""
    profile = sampled(MS, "samples/count", "cpu/nanoseconds")
    labels = {"time": int(seconds * 1000)} if seconds else {}
    for name, count in samples.items():
        profile.add([f"/bin/{comm}!main", f"/bin/{comm}!{name}"], count, count * MS, comm=comm,
                    **labels)
    return profile.save(path)


def diff(*arguments, **options):
    data = json.loads(stacktop("diff", "--format", "json", *arguments, **options).out)
    return data["diff"], {row["name"]: row for row in data["changes"]}


@pytest.fixture
def fix(tmp_path):
    return (cpu_profile(tmp_path / "old", untouched=400, fixed=600, gone=50),
            cpu_profile(tmp_path / "new", comm="app2", untouched=410, fixed=100, added=80))


def test_a_fix_leads_and_the_untouched_function_is_noise(fix):
    out = stacktop("diff", *fix).out
    assert "In all: 1.05 s -> 590 ms: -460 ms (-43.8%), beyond the noise" in out
    assert re.search(r"Self\n.*\n +-500 ms +-83.3% +600 ms +100 ms +79.4 ms  fixed .* app.c:10\n"
                     r" +\+80.0 ms +new +0 +80.0 ms .* added .*\n +-50.0 ms +gone .* gone .*\n"
                     r"  1 more changed within the noise", out), out
    assert "untouched" not in out
    assert "and 2 more; --limit" in stacktop("diff", *fix, "--limit", 1).out

    summary, changes = diff(*fix)
    assert (summary["basis"], summary["total"]["change"]) == ("totals", -460 * MS)
    assert list(changes) == ["fixed", "added", "gone", "untouched", "main"]
    assert changes["untouched"]["self"] == {
        "old": 400 * MS, "new": 410 * MS, "change": 10 * MS, "percent": 2.5,
        "noise": pytest.approx(3 * 810**0.5 * MS), "beyond_noise": False}
    assert changes["added"]["self"]["percent"] is None


def test_the_flame_graph_matches_renamed_programs_and_greys_noise(fix, tmp_path):
    stacktop("diff", *fix, "-o", tmp_path / "diff.svg")
    frames = ElementTree.parse(tmp_path / "diff.svg").findall(f"{SVG}g")
    titles = [frame.find(f"{SVG}title").text for frame in frames]
    colours = {title.partition("\n")[0]: bytes.fromhex(frame.find(f"{SVG}rect").get("fill")[1:])
               for title, frame in zip(titles, frames)}
    assert len(frames) == len(colours) == 6
    assert len(set(colours["untouched"])) == 1
    assert colours["added"][0] > colours["added"][2] and colours["fixed"][0] < colours["fixed"][2]
    assert any("600 ms -> 100 ms: -500 ms (-83.3%)" in title for title in titles)


def test_the_screen_ranks_amounts_and_marks_noise(fix):
    with terminal("diff", *fix) as screen:
        screen.expect("Δ totals +1.05 s -> 590 ms",
                      r"ΔSELF▾ +OLD +NEW.*\n.* -500 ms +600 ms +100 ms .*fixed.*\n.*added.*\n"
                      r".*gone.*\n.* ~\+10.0 ms .*untouched")


def test_the_screen_says_when_it_can_only_compare_shares(fix, tmp_path):
    faults = Profile("faults/count").add(["app!main"], 5).save(tmp_path / "faults")
    with terminal("diff", faults, fix[1]) as screen:
        screen.expect("Δ shares +faults and cpu have no amounts in common")


def test_base_shows_amounts_beside_shares_and_keeps_its_json(fix):
    old, new = fix
    assert re.search(r"Grew, self\n.*\n +\+31.4% +38.1% +69.5% +\+10.0 ms +400 ms +410 ms  untou",
                     stacktop("report", new, "--base", old).out)
    data = json.loads(stacktop("report", new, "--base", old, "--format", "json").out)
    assert not {"diff", "changes"} & set(data)
    with terminal("view", new, "--base", old) as screen:
        screen.expect("ΔSELF▾ +ΔAMOUNT", r"\+31.4% +\+10.0 ms .*untouched")


def test_a_slower_run_only_grows(tmp_path):
    _, changes = diff(cpu_profile(tmp_path / "old", a=200, b=100),
                      cpu_profile(tmp_path / "new", a=600, b=300))
    assert [row["total"]["percent"] for row in changes.values()] == [200] * 3


def test_rates_can_be_asked_for_if_both_have_a_length(tmp_path):
    old, new = cpu_profile(tmp_path / "old", 2, a=1000), cpu_profile(tmp_path / "new", 8, a=2000)
    assert "for a service, add --compare rates" in stacktop("diff", old, new).out
    assert "add --compare rates" in stacktop("diff", old, new, "--fail-above", 10, status=3).err
    assert "500 ms/s -> 250 ms/s" in stacktop("diff", old, new, "--compare", "rates").out
    timeless = cpu_profile(tmp_path / "timeless", a=1)
    for flags, words in (["--compare", "rates"], "how long it is"), (["--to", 1], "have no times"):
        assert words in stacktop("diff", timeless, new, *flags, status=1).err
    assert "ends at 2.0 s" in stacktop("diff", old, new, "--from", 5, status=1).err

    # Go's profiles have a length, but no sample has a time.
    stated = sampled(MS, "samples/count", "cpu/nanoseconds").add(["app!a"], 3000, 3000 * MS)
    stated.head += field(10, 30_000 * MS)
    assert "100 ms/s -> 250 ms/s" in stacktop("diff", stated.save(tmp_path / "stated"), new,
                                              "--compare", "rates").out


def test_a_span_applies_to_both_files(tmp_path):
    for name, late in ("old", 100), ("new", 300):
        profile = Profile("hits/count").add(["app!start"], 5000, time=0)
        profile.add(["app!serve"], late, time=2000).save(tmp_path / name)
    summary, changes = diff(tmp_path / "old", tmp_path / "new", "--from", 1)
    assert (summary["total"]["old"], summary["total"]["new"]) == (100, 300)
    assert list(changes) == ["serve"]


@pytest.mark.parametrize("old, new, flags, status, words", [
    (4000, 5000, [], 3, "FAILED: the total grew by more than 10%: 5.00 s -> 6.00 s"),
    (4000, 4450, [], 0, "passed: the total grew by no more than 10%"),
    (4000, 4450, ["--focus", "edited"], 3, "(+11.2%)"),
    (4000, 5000, ["--ignore", "edited"], 0, "no change"),
    (4000, 0, ["--focus", "edited"], 0, "(gone)"),
    (0, 50, ["--focus", "edited"], 3, "(new)"),
    (8, 12, ["--focus", "edited"], 0, "so a smaller regression passes"),
    (4000, 5000, ["--focus", "typo"], 1, "nothing to judge"),
])
def test_the_gate(tmp_path, old, new, flags, status, words):
    files = [cpu_profile(tmp_path / name, other=1000, edited=count)
             for name, count in (("old", old), ("new", new))]
    assert words in stacktop("diff", *files, "--fail-above", "10%", *flags, status=status).err


def recording(path, event, progress={}, **samples):
    """Of ours, a whole run of 10 s. `event` is its name, unit, period and frequency."""
    profile = Recording(event[:2])
    for name, count in samples.items():
        profile.put(event[0], f"main;{name}", count, count * event[2])
    profile.events = [event]
    plain = field(102, message(10**10))
    path.write_bytes(profile.save(path).read_bytes().replace(
        plain, field(102, message(10**10, f9=1, **progress))))
    return path


@pytest.mark.parametrize("old, new, flags, status, words", [
    ((1000, 1000), (500, 1250), [], 3, "1.00 s -> 1.25 s"),
    ((500, 1000), (1000, 1000), [], 0, "goes by the kernel's own count"),
    ((1000, 1000), (500, 1250), ["--focus", "edited"], 1, "the new one 60%"),
    ((500, 1000), (1000, 1000), ["--focus", "edited"], 1, "cannot tell whether"),
    ((500, 1000), (500, 1000), ["--focus", "edited"], 0, "no change"),
    ((0, 0), (1000, 1000), [], 1, "no samples"),
    ((1000, 1000), (1250, 1250), ["--to", 60], 3, "1.00 s -> 1.25 s"),
])
def test_the_gate_allows_for_missed_time(tmp_path, old, new, flags, status, words):
    files = [recording(tmp_path / name, ("cpu", 1, MS, 1000), {"f6": counted * MS, "f7": seen * MS},
                       edited=seen - seen // 10, other=seen // 10)
             for name, (seen, counted) in (("old", old), ("new", new))]
    assert words in stacktop("diff", *files, "--fail-above", "10%", *flags, status=status).err


def test_lost_samples_do_not_pass_the_gate(tmp_path):
    old = recording(tmp_path / "old", ("faults", 0, 1), a=1000)
    new = recording(tmp_path / "new", ("faults", 0, 1), {"f2": 250}, a=1000)
    assert "new one 20%" in stacktop("diff", old, new, "--fail-above", "10%", status=1).err


def test_the_total_of_wall_is_exact_unless_it_is_another_programs(tmp_path):
    for name, count in ("old", 50), ("new", 60):
        recording(tmp_path / name, ("wall", 2, MS, 1000), a=count, b=count)
        sampled(MS, "wall/nanoseconds").add(["app!a"], count * MS).save(tmp_path / f"{name}.other")
    summary, changes = diff(tmp_path / "old", tmp_path / "new", "--fail-above", "10%", status=3)
    assert summary["total"]["noise"] == 0 and not changes["a"]["self"]["beyond_noise"]
    assert "allows for none" in stacktop("diff", tmp_path / "old.other", tmp_path / "new.other",
                                         "--fail-above", "10%", status=3).err


def test_heap_is_not_compared_with_rss(tmp_path):
    files = [recording(tmp_path / name, (name, 3, 4096, 0, 0, 0, 0, 1), a=5)
             for name in ("heap", "rss")]
    assert "cannot be compared" in stacktop("diff", *files, status=1).err


def test_the_verdict_survives_a_closed_pipe(fix):
    with running(STACKTOP, "diff", *reversed(fix), "--fail-above", "10", stdout=subprocess.PIPE,
                 stderr=subprocess.DEVNULL) as process:
        process.stdout.close()
        assert process.wait() == 3


def test_noise_is_rarely_taken_for_a_change(tmp_path):
    chance = random.Random(1)
    names = [f"f{number}" for number in range(1000)]
    for name in "old", "new":
        (tmp_path / name).write_text("".join(
            f"app;{drawn} 1\n" for drawn in chance.choices(names, range(1, 1001), k=50_000)))
    _, changes = diff(tmp_path / "old", tmp_path / "new")
    beyond = [row["self"]["beyond_noise"] for row in changes.values()]
    assert len(beyond) > 900 and sum(beyond) <= 8


def test_counted_events_have_no_noise_and_bare_weights_an_unknown_one(tmp_path):
    for name, count in ("old", 20), ("new", 25):
        sampled(1, "writes/count").add(["app!f"], count).save(tmp_path / name)
        Profile("space/bytes").add(["app!f"], count).save(tmp_path / f"{name}.bytes")
    assert diff(tmp_path / "old", tmp_path / "new", "--fail-above", "10%",
                status=3)[0]["total"]["noise"] == 0
    assert "noise is not known" in stacktop("diff", tmp_path / "old.bytes",
                                            tmp_path / "new.bytes").out


def test_unlike_events_are_refused_and_bare_counts_assumed(fix, tmp_path):
    faults = Profile("faults/count").add(["app!main"], 5).save(tmp_path / "faults")
    assert "cannot be compared" in stacktop("diff", faults, fix[1], status=1).err
    (tmp_path / "text").write_text(folded(fix[0]).out)
    report = stacktop("diff", tmp_path / "text", fix[1])
    assert "1.05 s -> 590 ms" in report.out and "sampled at the other's rate" in report.err


@pytest.mark.parametrize("arguments, words", [
    ("a", "needs two files"), ("a b c", "compares two files"), ("- -", "only one"),
    ("a b --fail-above ten", "not a percentage"), ("a b --fail-above -5%", "not a percentage"),
    ("a b -o out.folded", "text, json or svg"), ("a b -- true", "runs no command")])
def test_wrong_usage(arguments, words):
    assert words in stacktop("diff", *arguments.split(), status=2).err


def record(path, *arguments):
    stacktop("record", "-o", path, *arguments)
    return path


def test_runs_are_compared_by_totals_and_stretches_by_rates(tmp_path):
    program = workload("phases.c")
    run = record(tmp_path / "run", "--", program, 0.02, 0.02)
    with running(program, 100, 100) as service:
        stretch = record(tmp_path / "stretch", "-p", service.pid, "--duration", 0.1)
    stopped = record(tmp_path / "stopped", "--duration", 0.1, "--", program, 100, 100)
    stacktop("report", run, "-o", tmp_path / "copy.pb.gz")
    stacktop("report", stretch, "--format", "pprof", "-o", tmp_path / "merged")
    for old, new, words in [(tmp_path / "merged", stretch, "rates, since both are stretches"),
                            (run, tmp_path / "copy.pb.gz", "totals, since both are whole runs"),
                            (stretch, stopped, "rates, since both are stretches"),
                            (run, stopped, "rates, since only one is a whole run")]:
        assert words in stacktop("diff", old, new).out
    assert "before its end" in stacktop("diff", run, stopped, "--fail-above", "10%", status=1).err


@pytest.mark.slow
@pytest.mark.timed
@pytest.mark.parametrize("as_root", [True, False])
def test_the_gate_passes_equal_runs_and_catches_a_quarter_more(tmp_path, as_root):
    with unprivileged() as nobody:
        def run(name, *seconds):
            if as_root:
                return record(tmp_path / name, "--", workload("phases.c"), *seconds)
            report = stacktop("record", "-o", "-", "--", nobody.copy(workload("phases.c")),
                              *seconds, **nobody.options)
            (tmp_path / name).write_bytes(report.raw)
            return tmp_path / name

        for _ in range(20):
            old, same, slower = run("old", 0.1, 0.1), run("same", 0.1, 0.1), run("slow", 0.1, 0.15)
            for flags in [], ["--focus", "edited"]:
                stacktop("diff", old, same, "--fail-above", "10%", *flags)
                stacktop("diff", old, slower, "--fail-above", "10%", *flags, status=3)
