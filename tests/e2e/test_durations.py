"""Count, median, p99 and maximum of waits and calls, on recordings known by construction."""
import json
import re
import subprocess

import pytest

from harness import folded, need, stacktop
from pprof_file import Profile, field, message
from terminal import terminal
from test_figures import as_ours, per_call

US, MS = 10**3, 10**6
LIBC = "/lib/libc.so.6!"


class Recording(Profile):
    """Events are (name, unit), and a frame with no library is in `app`."""

    def __init__(self, *events):
        super().__init__()
        self.events = events
        self.samples = bytearray()

    def entry(self, table, number, key, make):
        name = {"f101": self.string(key.rpartition("/")[2])} if table is self.mappings else {}
        return super().entry(table, number, key, make, **name)

    def label(self, key, value):
        if key in ("duration", "wait_length", "call_duration"):
            return field(3, message(self.string(key), 0, value, self.string("nanoseconds")))
        return super().label(f"field:{key}" if key in ("state", "reason") else key, value)

    def put(self, event, stack, samples, weight, time=0, **labels):
        frames = [frame if "!" in frame else f"app!{frame}" for frame in stack.split(";")]
        values = [weight * (name == event) for name, _ in self.events]
        return self.add(frames, samples, *values, event=event, time=time, comm="app", **labels)

    def waits(self, stack, count, duration, reason="lock", state="blocked", **labels):
        return self.put("wall", stack, count, count * duration, state=state, reason=reason,
                        duration=duration, **labels)

    def calls(self, stack, count, duration):
        self.put("calls:handle", stack, count, count, call_duration=duration)
        return self.put("around:handle", stack, count, count * duration, duration=duration)

    def save(self, path):
        path.write_bytes(as_ours(self, self.events, 10))
        return path


def durations(*arguments):
    """The rows by (reason or "call", function, caller)."""
    report = json.loads(stacktop("report", *arguments, "--format", "json").out)
    names = {None: None, **{i: row["name"] for i, row in enumerate(report["functions"])}}
    return {(row["reason"] or row["kind"], names[row["function"]], names[row["caller"]]): row
            for row in report.get("durations", [])}


def figures(row):
    return [row[key] for key in ("count", "total", "median", "p99", "max")]


@pytest.fixture(scope="module")
def waits(tmp_path_factory):
    lock = f"update;{LIBC}pthread_mutex_lock;{LIBC}futex_wait"
    profile = Recording(("wall", 2))
    profile.waits(f"main;get;{lock}", 197, 100 * US).waits(f"main;get;{lock}", 2, 3 * MS)

    # One wait of 250 ms in three slices, and its last part is shared by two wakers.
    blocked = {"state": "blocked", "reason": "lock"}
    for time in 0, 100:
        profile.put("wall", f"main;put;{lock}", 1, 100 * MS, time, **blocked)
    profile.put("wall", f"main;put;{lock};[woken by a];main;unlock", 1, 30 * MS, 200,
                wait_length=250 * MS, **blocked)
    profile.put("wall", f"main;put;{lock};[woken by b];main;unlock", 1, 20 * MS, 200,
                wait_length=250 * MS, duration=250 * MS, continued=1, **blocked)
    profile.put("wall", f"main;get;{lock}", 500, 500 * MS, state="running", reason="running")
    profile.waits(f"main;get;{lock};[preempted]", 4, 8 * MS, "preempted", "preempted")
    profile.waits(f"main;nap;{LIBC}nanosleep", 30, 20 * MS, "sleep")
    profile.put("wall", f"main;stuck;{LIBC}read", 90, 9000 * MS, state="blocked", reason="pipe")
    return profile.save(tmp_path_factory.mktemp("durations") / "waits.pb")


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    profile = Recording(("around:handle", 2), ("calls:handle", 0))
    profile.calls("main;serve;handle", 399, 100 * US).calls("main;serve;handle", 1, 200 * MS)
    profile.calls("main;warm;handle", 10, 2 * MS)
    return profile.save(tmp_path_factory.mktemp("durations") / "calls.pb")


def test_a_row_is_the_call_that_blocked_with_its_caller_and_reason(waits):
    rows = durations(waits)
    assert [(key, figures(row)) for key, row in rows.items()] == [
        (("lock", "pthread_mutex_lock", "update"), [200, 275700 * US, 100 * US, 3 * MS, 250 * MS]),
        (("sleep", "nanosleep", "nap"), [30, 600 * MS, 20 * MS, 20 * MS, 20 * MS]),
        (("preempted", "[preempted]", None), [4, 32 * MS, 8 * MS, 8 * MS, 8 * MS]),
        (("pipe", "read", "stuck"), [0, 9000 * MS, None, None, None])]
    assert rows["lock", "pthread_mutex_lock", "update"]["histogram"] == [
        [100 * US, 197], [3 * MS, 2], [250 * MS, 1]]
    assert re.search(r"MAX +REASON +FUNCTION\n +200 +276 ms +100 us +3\.00 ms +250 ms +lock +"
                     r"pthread_mutex_lock in update\n", stacktop("report", waits).out)


@pytest.mark.parametrize("flags", [(), ("--wait-frames",)])
def test_rows_name_the_same_call_as_the_list_of_functions(tmp_path, flags):
    profile = Recording(("wall", 2)).waits(f"{LIBC}clone3;{LIBC}start_thread;{LIBC}pause", 1, MS)
    profile.waits(f"main;{LIBC}fread;{LIBC}memcpy", 1, 2 * MS, "page fault")
    profile.waits("main;sem_wait;__futex_abstimed_wait_common", 1, 3 * MS)
    path = profile.save(tmp_path / "saved")
    expected = [("sem_wait", "main"), ("memcpy", "fread"), ("pause", "start_thread")]
    assert [key[1:] for key in durations(path, *flags)] == expected
    table = stacktop("report", path, *flags).out.partition("Per wait")[2]
    assert re.findall(r"(\w+) in (\w+)\n", table) == expected


def test_a_slow_wait_keeps_its_whole_time_under_longer_than(tmp_path):
    profile = Recording(("wall", 2)).waits("main;read", 9, 1 * MS)
    profile.put("wall", "main;read", 2, 200 * MS, state="blocked", reason="lock")
    profile.put("wall", "main;read", 1, 50 * MS, 200, state="blocked", reason="lock",
                duration=250 * MS, continued=1)
    rows = durations(profile.save(tmp_path / "saved"), "--longer-than", "100ms")
    assert figures(rows["lock", "read", "main"]) == [1, *[250 * MS] * 4]


def test_waits_that_were_not_sampled_make_the_figures_estimates(tmp_path):
    profile = Recording(("wall", 2)).waits("main;read", 10, 50 * US).waits("main;read", 20, 9 * MS)
    profile.put("wall", "main;read", 9990, 9990 * 50 * US, state="blocked", reason="lock")
    profile.put("wall", "[short wait]", 700, 7 * MS, state="blocked")
    path = profile.save(tmp_path / "thinned")
    rows = durations(path)
    assert figures(rows["lock", "read", "main"]) == [10020, 680 * MS, 50 * US, 50 * US, 9 * MS]
    assert figures(rows["wait", "[short wait]", None]) == [700, 7 * MS, None, None, None]
    assert re.search(r"~10,020 +680 ms +~50\.0 us +~50\.0 us +9\.00 ms .*\n +~700 .*\n~ is an est",
                     stacktop("report", path).out)


def test_the_table_of_calls_shows_the_stall_that_the_mean_hides(calls):
    assert re.search(r"CALLS +MEAN +MEDIAN +P99 +MAX +FUNCTION.*\n"
                     r" +410 +634 us +100 us +2\.00 ms +200 ms +handle .*\n"
                     r" +400 +600 us +100 us +100 us +200 ms +called by serve .*\n"
                     r" +10( +2\.00 ms){4} +called by warm", stacktop("report", calls).out)


def test_only_the_most_called_functions_have_tables(tmp_path):
    profile = Recording(("around:handle", 2), ("calls:handle", 0))
    for count in range(1, 26):
        profile.calls(f"main;f{count}", count, MS)
    report = stacktop("report", profile.save(tmp_path / "saved")).out
    assert re.findall(r"Per call:\n.*\n +(\d+) ", report) == [str(n) for n in range(25, 5, -1)]
    assert "Only the 20 most called of 25 functions have a table" in report


def test_a_mean_has_the_samples_in_callees_and_is_absent_if_their_caller_is_unknown(tmp_path):
    profile = Recording(("around:handle", 2), ("calls:handle", 0), ("wall", 2), ("faults", 0))
    profile.calls("main;serve;handle", 10, 8 * MS).calls("main;warm;handle", 10, 2 * MS)
    inside = {"call_duration": 8 * MS}
    profile.put("faults", "main;serve;handle;parse;copy", 30, 30, **inside)
    profile.put("faults", "main;warm;handle", 10, 10, call_duration=2 * MS)
    profile.put("faults", "main;warm;handle;never_returned", 500, 500)
    profile.waits("main;serve;handle;lock;[woken by a];main;warm;handle", 10, 6 * MS, **inside)
    profile.waits("main;idle", 1, 900 * MS)

    def means():
        rows = per_call(stacktop("report", profile.save(tmp_path / "saved")).out)
        return {name: row[-2:] for name, row in rows.items()}

    assert means() == {"handle": [3, 2], "serve": [6, 3], "warm": [0, 1]}
    profile.waits("[short wait]", 20, 1 * MS, **inside)
    assert means() == {"handle": [4, 2], "serve": [None, 3], "warm": [None, 1]}


@pytest.mark.parametrize("kind", ["recording", "pprof"])
def test_durations_survive_saving(waits, calls, kind, tmp_path):
    for path in waits, calls:
        stacktop("report", path, "--format", kind, "-o", tmp_path / "copy")
        assert durations(tmp_path / "copy") == durations(path) != {}


@pytest.mark.slow
def test_go_selects_by_duration(calls, tmp_path):
    need("go")
    stacktop("report", calls, "--format", "pprof", "-o", tmp_path / "copy")
    top = subprocess.run(["go", "tool", "pprof", "-top", "-tagfocus=duration=100ms:",
                          tmp_path / "copy"], capture_output=True, text=True, check=True).stdout
    assert re.search(r"200ms .* handle", top) and "warm" not in top


def test_a_field_called_duration_is_only_a_field(tmp_path):
    foreign = Profile("wall/nanoseconds").add(["app!a"], 5, duration=7, state="blocked")
    ours = Recording(("wall", 2)).put("wall", "a", 1, 5, state="blocked", **{"field:duration": 7})
    for path in foreign.save(tmp_path / "foreign"), ours.save(tmp_path / "ours"):
        stacktop("report", path, "--format", "recording", "-o", tmp_path / "copy")
        assert durations(path) == durations(tmp_path / "copy") == {}
        assert "duration=7;a " in folded(tmp_path / "copy", "--by", "field:duration").out


def test_the_screen_opens_on_the_slowest_and_leads_to_its_callers(waits):
    with terminal("view", waits) as screen:
        screen.expect("1 Funcs .* 8 Durations")
        screen.press("8")
        screen.expect(r"MAX▾.*\n +200 +276 ms +100 us +3\.00 ms +250 ms lock +▸ pthread\S* in upd",
                      r"200 waits at pthread_mutex_lock in update\n"
                      r" +100 us to 150 us +197 +98\.5% +━+\n +150 us to +3 ms +0\n"
                      r" +3 ms to +5 ms +2 .*\n.*\n +200 ms to 300 ms +1 ")
        screen.press("Enter")
        screen.expect(r"^ +1( +250 ms){4} .*by put\n.*by main\n.*in app\n +199 .*3\.00 ms .*by get")
        screen.press("s")
        screen.type("total")
        screen.press("Enter")
        screen.expect(r"TOTAL▾.*\n +0 +9\.00 s +- +- +- pipe +▸ read in stuck", "No wait here has")
        for size in (30, 8), (50, 16), (200, 60):
            screen.resize(*size)
        screen.expect("called by put")
        assert screen.quit() == 0


def test_the_screen_says_how_to_get_durations(tmp_path):
    path = Profile("cpu/nanoseconds").add(["app!a"], 5).save(tmp_path / "cpu")
    with terminal("view", path, config="view = durations\n") as screen:
        screen.expect("No durations", r"-e\s+off-cpu\s+or\s+-e\s+wall", "--around")


@pytest.mark.slow
def test_the_memory_cap_keeps_durations_and_says_what_it_merged(tmp_path):
    profile = Recording(("wall", 2)).waits("main;rare;read", 1, 900 * MS)
    profile.waits("main;usual;read", 1, 40 * US)
    for i in range(40_000):
        profile.waits("main;usual;read", 1, 20 * US, time=i // 4, tid=i + 1)
        profile.waits(f"main;f{i % 200};g{i // 200};read", 1, 10 * US, time=i // 4, tid=i + 1)
    capped = profile.save(tmp_path / "large"), "--max-memory", "16M"
    rows = durations(*capped)
    assert sum(row["count"] for row in rows.values()) == 80_002
    assert rows["lock", "read", "rare"]["max"] == 900 * MS
    assert rows["lock", "read", "usual"]["histogram"] == [[20 * US, 40_000], [40 * US, 1]]
    assert "--max-memory merged" in stacktop("report", *capped).out
