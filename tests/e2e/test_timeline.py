"""The Timeline's states, clock, scale and jumps, on profiles that are known by construction."""
import re

import pytest

from harness import running, workload
from terminal import terminal
from timeline_file import MS, STARTED, UNIT_CPU_TIME, UNIT_WAIT_TIME, Recording

UTC = {"TZ": "UTC"}


@pytest.fixture(scope="module")
def stalls(tmp_path_factory):
    """Idle threads have the longest waits; the worker has three that matter."""
    run = Recording("wall", UNIT_WAIT_TIME, 55)
    time = 0
    for start, end, function, reason in [(10_000, 12_000, "take_lock", "lock"),
                                         (30_250, 30_450, "back_off", "sleep"),
                                         (40_000, 41_000, "sync_log", "disk")]:
        run.spend("worker", "compute", time, start)
        run.spend("worker", function, start, end, reason)
        time = end
    run.spend("worker", "compute", time, 55_000)
    run.spend("poller", "wait_for_events", 0, 50_000, "poll")
    run.spend("poller", "read_reply", 50_000, 55_000, "network")
    run.spend("spare", "wait_for_job", 0, 55_000, "condition")
    return run.save(tmp_path_factory.mktemp("timeline") / "stalls.pb")


@pytest.fixture(scope="module")
def bursts(tmp_path_factory):
    """One thread is always busy. Another has two bursts, and four share a third."""
    run = Recording("cpu", UNIT_CPU_TIME, 110)
    for time in range(0, 110_000, 100):
        run.charge("steady", "serve", time, 95)
    for time, length in (71_200, 90), (71_300, 90), (71_400, 60), (71_500, 10):
        run.charge("collector", "collect", time, length)
    run.charge("collector", "compact", 20_000, 40)
    for number in range(4):
        run.charge(f"helper{number}", "rehash", 90_000, 15)
    return run.save(tmp_path_factory.mktemp("timeline") / "bursts.pb")


def test_without_colour_states_are_letters_with_a_legend_and_shares(stalls):
    with terminal("view", stalls, env={**UTC, "NO_COLOR": "1", "LC_ALL": "C"}) as screen:
        screen.press("6")
        screen.expect(r"worker +R{10}LLR{28}DR{14}$", r"poller +\.{50}N{5}$", r"spare +\.{55}$",
                      r"^ R running  L lock  D disk  N net/pipe  \. idle +1\.00 s a cell",
                      r"THREAD +\|14:03:00 {21}\|14:03:30", "P peak  S slowest wait")
        screen.expect_detail(r"worker 100  running 94%, lock 4%, disk 2%, idle <1%$")
        screen.press(*["Right"] * 31)
        screen.expect_detail(r"worker 100  14:03:30\.0 \(30\.0 s\)  running 80%, idle 20%$")


@pytest.mark.parametrize("background", ["15;0", "0;15"])
def test_each_state_has_the_colour_that_the_legend_gives_it(stalls, background):
    with terminal("view", stalls, env={"COLORFGBG": background}) as screen:
        screen.press("6")
        screen.expect("worker +▇{30}▆▇{24}$", "▇ running")
        lines = screen.text(colours=True).splitlines()
    legend, lane = (re.findall(r"38;5;(\d+)m(?:\x1b\[\d+m)*([▆▇]+)",
                               next(line for line in lines if word in line))
                    for word in ("net/pipe", "worker"))
    running_, lock, disk, network = (colour for colour, _ in legend)
    assert len({running_, lock, disk, network}) == 4
    assert [(colour, len(cells)) for colour, cells in lane] == [
        (running_, 10), (lock, 2), (running_, 28), (disk, 1), (running_, 14)]


def test_the_slowest_wait_is_three_keys_away_and_idle_ones_come_last(stalls):
    with terminal("view", stalls, env=UTC) as screen:
        screen.expect("compute")
        screen.type("6S\n")
        screen.expect(r"span: 10\.0-12\.0 s", "tid: 100 worker", r"100\.0%.*take_lock",
                      without="compute|wait_for")
        screen.press("Escape")
        screen.expect_detail(r"Slowest 1: 2\.00 s lock  14:03:10\.0 \(10\.0-12\.0 s\)  worker")
        for detail in (r"2: 1\.00 s disk .*\(40\.0-41\.0 s\)  worker",
                       r"3: 200 ms sleep .*\(30\.2-30\.5 s\)  worker",
                       r"4: 55\.0 s condition \(idle\) .* spare", r"5: 50\.0 s poll \(idle\)",
                       r"6: 5\.00 s network \(idle\)", r"1: 2\.00 s lock"):
            screen.press("S")
            screen.expect_detail("Slowest " + detail)
        assert screen.quit() == 0


def test_a_thread_that_mostly_waits_can_still_have_a_slow_read(tmp_path):
    run = Recording("off-cpu", UNIT_WAIT_TIME, 3)
    run.spend("timer", "tick", 0, 2900, "sleep")
    for time in [*range(0, 1000, 10), *range(1300, 3000, 10)]:
        run.spend("client", "fetch", time, time + 8, "network")
    run.spend("client", "fetch_again", 1000, 1300, "network")
    with terminal("view", run.save(tmp_path / "client", started=0)) as screen:
        screen.type("6S")
        screen.expect_detail(r"Slowest 1: 300 ms network  1\.0-1\.3 s  client")
        screen.press("Home")
        screen.expect_detail(r"client 101  0\.0 s  net/pipe 80%$")


def test_waits_of_unknown_cause_hide_no_work_and_make_no_peak(tmp_path):
    run = Recording("wall", UNIT_WAIT_TIME, 11)
    run.spend("pool", "park", 0, 4000, "futex")
    run.spend("pool", "work", 4000, 4040)
    run.spend("pool", "park", 4040, 11_000, "futex")
    with terminal("view", run.save(tmp_path / "pool", started=0)) as screen:
        screen.type("6P")
        screen.expect("pool +─{20}▁─{34}$", "─ other")
        screen.expect_detail(r"Peak 1: 0\.40 threads, usually 0\.00 threads  4\.0-4\.1 s  pool")


def test_a_thread_that_is_idle_only_in_the_window_keeps_its_lane(tmp_path):
    run = Recording("wall", UNIT_WAIT_TIME, 6)
    run.spend("stalled", "take_lock", 0, 1000, "lock")
    run.spend("stalled", "park", 1000, 6000, "condition")
    run.spend("busy", "compute", 0, 6000)
    run.spend("spare", "park", 0, 6000, "condition")
    with terminal("view", run.save(tmp_path / "old"), "--from", "4", "--no-idle") as screen:
        screen.expect("2 idle dropped")
        screen.press("6")
        screen.expect("THREAD", "stalled +▇", without="spare")
        screen.press("S")
        screen.expect_detail(r"Slowest 1: 1\.00 s lock .* stalled")


def test_a_slow_wait_covers_its_whole_time_under_longer_than(stalls):
    with terminal("view", stalls, "--longer-than", "500ms",
                  env={**UTC, "NO_COLOR": "1", "LC_ALL": "C"}) as screen:
        screen.press("6")
        screen.expect(r"worker +LL {28}D$", r"poller +\.{50}N{5}$", r"spare +\.{55}$")
        screen.press("P")
        screen.expect_detail(r"Peak 1: 1\.00 threads.*\(10\.0-12\.0 s\)  worker")


def test_the_slowest_call_is_found(tmp_path):
    run = Recording("around:handle", UNIT_WAIT_TIME, 10)
    for time in range(0, 10_000, 100):
        run.charge("server", "usual", time, 2, duration=2 * MS)
    run.charge("server", "unlucky", 4250, 200, duration=200 * MS)
    with terminal("view", run.save(tmp_path / "calls")) as screen:
        screen.type("6S")
        screen.expect_detail(r"Slowest 1: 200 ms call .*\(4\.0-4\.3 s\)")
        screen.press("Enter")
        screen.expect(r"97\.1%.*unlucky")


def test_peaks_come_in_order_of_height_with_the_thread_that_caused_them(bursts):
    with terminal("view", bursts, env=UTC) as screen:
        screen.type("6P")
        screen.expect_detail(r"Peak 1: 1\.85 cores, usually 0\.95 cores  14:04:11\.2 "
                             r"\(71\.2-71\.5 s\)  collector")
        screen.press("Enter")
        screen.expect(r"span: 71\.2-71\.5 s", r"100\.0%.*collect$", without="serve")
        screen.press("Escape")
        screen.expect("THREAD")
        screen.type("P\n")
        screen.expect(r"span: 90\.0-90\.1 s", r"38\.7%.*rehash", "serve", without="tid:")
        screen.press("Escape")
        screen.expect("THREAD")
        screen.type("1P")
        screen.expect_detail(r"Peak 3: 1\.35 cores.*\(20\.0-20\.1 s\)")
        screen.press("P")
        screen.expect_detail("Peak 1")
        screen.press("S")
        screen.expect("No waits or calls are timed")


def test_magnifying_ends_at_one_slice_a_cell_and_pans(bursts):
    with terminal("view", bursts, env=UTC) as screen:
        screen.type("6P")
        screen.expect(r"2\.00 s a cell", "Peak 1")
        screen.type("++++")
        screen.expect("100 ms a cell, magnified", "▏14:04:10", r"collector {33}▇▇▄▁$")
        screen.type("+")
        screen.expect("no more to see")
        screen.press("Home")
        screen.expect("▏14:03:00", r"collector$")
        screen.type(">" * 7)
        screen.expect("▏14:03:20", r"collector +▃$")
        screen.press("End", "v", *["Left"] * 59, "Enter")
        screen.expect(r"span: 104\.0-110\.0 s")
        screen.type("----")
        screen.expect(r"2\.00 s a cell", without="magnified")
        assert screen.quit() == 0


@pytest.mark.parametrize("started, seconds", [(2**63 - 1, 5), (STARTED, 2**58 // 10**9)])
def test_extreme_times_break_nothing(tmp_path, started, seconds):
    run = Recording("wall", UNIT_WAIT_TIME, seconds)
    run.charge("a", "f", seconds * 1000 - 1, 1, duration=2**58, continued=1)
    run.spend("a", "g", 0, 300, "lock")
    with terminal("view", run.save(tmp_path / "odd", started)) as screen:
        screen.type("6S")
        screen.expect("Slowest 1")
        screen.type("+" * 40 + "G>>v<<g" + "-" * 40 + "P")
        screen.expect("Peak 1")
        assert screen.quit() == 0


@pytest.mark.slow
def test_a_magnified_live_axis_follows_the_present():
    with running(workload("idle_threads.c")) as target, terminal(
            "-p", target.pid, "-e", "wall", size=(60, 24), config="refresh = 0.2") as screen:
        screen.press("6")
        screen.expect(r"1[1-9]\d ms a cell", r"▏\d\d:\d\d:\d\d")
        screen.press("+")
        first = re.search(r"▏(\d\d:\d\d:\d\d)", screen.expect("100 ms a cell, magnified"))[1]
        screen.expect("magnified", "·{30}", without=first)
