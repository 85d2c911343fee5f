"""Resident sizes, the machine's meter, the Processes view, and whose each function is."""
import contextlib
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import needs_root, running, stacktop, unprivileged, workload
from pprof_file import Profile, field, message
from terminal import terminal
from test_screen_views import row, rows

MIB = 2**20
MACHINE = 2**32 - 1


@contextlib.contextmanager
def sized(mode, program=None, **options):
    with running(program or workload("known_sizes.c"), mode, stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE, bufsize=0, **options) as process:
        assert process.stdout.readline() == b"ready\n"
        yield process


def report(*arguments, **options):
    return json.loads(stacktop("report", "--format", "json", *arguments, **options).out)


def about(mebibytes, processes=1):
    """The C library and the stack add a little to each process."""
    return pytest.approx((mebibytes + processes) * MIB, abs=1.5 * processes * MIB)


def test_a_command_keeps_its_last_size_and_a_peak_at_its_very_end(tmp_path):
    stacktop("record", "-o", tmp_path / "run", "--", workload("known_sizes.c"), "spike")
    resident = report(tmp_path / "run")["resident"]
    assert resident["exited"] and resident["peak"] == about(96)
    assert 32 * MIB < resident["last"] <= resident["peak"]
    assert re.search(r"^resident: last [\d.]+ MiB, peak 9[6-8]\.\d MiB$",
                     stacktop("report", tmp_path / "run").out, re.M)
    with terminal("view", tmp_path / "run") as screen:
        screen.expect(r"RSS .*peak 9[6-8]\.\dM")


def test_the_size_of_several_is_their_sum_without_privilege():
    with unprivileged() as user:
        program = user.copy(workload("known_sizes.c"))
        with sized("family", program, **user.process_options) as family:
            found = report("-p", family.pid, "--duration", 0.2, **user.options)
    assert found["resident"]["processes"] == 4 and not found["resident"]["exited"]
    assert found["resident"]["last"] == about(160, 4)
    assert "machine" not in found


def test_the_header_follows_a_leak():
    with sized("leak") as leak, terminal("-p", leak.pid) as screen:
        screen.expect(r"RSS 3[2-4]\.\dM \+0")
        leak.stdin.write(b"abc")
        screen.expect(r"RSS 5[6-8]\.\dM \+24\.\dM")


@needs_root
def test_a_waker_outside_the_target_is_not_in_its_size():
    with sized("leak") as leak, running("sh", "-c", "while sleep 0.2; do echo; done",
                                        stdout=leak.stdin):
        found = report("-p", leak.pid, "-e", "off-cpu", "--wakers", "--duration", 0.5)
    assert found["resident"]["processes"] == 1


@needs_root
def test_the_whole_machine_has_a_meter_and_no_sum():
    with running("sh", "-c", "while :; do :; done"):
        found = report("-a", "--duration", 0.5)
    machine = found["machine"]
    total = int(re.search(r"MemTotal: *(\d+)", Path("/proc/meminfo").read_text())[1]) * 1024
    assert 0 < machine["memory"]["last"] < machine["memory"]["total"] == total
    assert 25 / os.cpu_count() < machine["user"] + machine["steal"]
    assert sum(machine[part] for part in ("user", "system", "io_wait", "steal")) < 100.5
    assert "resident" not in found


def made_profile(extra=b""):
    """Ten seconds of a machine. `leaky` gains 10 MiB a second, and `cache` has no samples."""
    profile = Profile("samples/count", "cpu/nanoseconds")
    usage = b""

    def reading(second, pid, mebibytes, state=0, name="", processes=0, **more):
        return field(110, message(second * 1000, pid, mebibytes * 1024, 0, processes,
                                  state and ord(state), profile.string(name), **more))

    def add(second, pid, name, function, count):
        profile.add(["/app!main", f"/app!{function}"], count, count * 10**6, time=second * 1000,
                    event="cpu", pid=pid, tid=pid, comm=name)

    for second in range(10):
        add(second, 10, "leaky", "parse", 500)
        add(second, 21, "cc1", "parse", 100)
        for pid, name in (21, "cc1"), (22, "cc1"), (23, "cc1"):
            add(second, pid, name, "optimise", 100)
        for pid, name in (10, "leaky"), (21, "cc1"), (30, "as"):
            add(second, pid, name, "copy", 50)
    for second in range(11):
        usage += reading(second, 10, 100 + 10 * second, "R", "leaky")
        usage += reading(second, 0, 1000 + 10 * second, processes=3)
        usage += reading(second, MACHINE, 2048, f8=8 * MIB, f9=2000 if second <= 5 else 6000,
                         f10=1000, f11=700, f12=100)
    usage += reading(0, 5, 850, "S", "cache\x1b[2J") + reading(0, 21, 50, "D", "cc1")
    event = field(101, message(profile.string("cpu"), 1))
    return (field(100, 1) + b"".join(field(6, text) for text in profile.strings) + profile.head +
            profile.tables + event + profile.samples + usage + extra +
            field(102, message(10 * 10**9)) + field(103, 1))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    path = tmp_path_factory.mktemp("usage") / "made.pb"
    path.write_bytes(made_profile())
    return path


def test_the_figures_follow_the_window_and_survive_saving(made, tmp_path):
    whole = stacktop("report", made).out
    assert "\nresident: 1.07 GiB (+100 MiB), the sum of 3 processes, peak 1.07 GiB\n" in whole
    assert ("\nmachine: 40% user, 10% system, 7% I/O wait, 1% steal, "
            "memory 2.00 GiB (+0 B) of 8.00 GiB\n") in whole
    window = "--from", 4, "--to", 8
    stacktop("report", made, *window, "--format", "recording", "-o", tmp_path / "part")
    for found in report(made, *window), report(tmp_path / "part"):
        assert [found["resident"][key] // MIB for key in ("first", "last", "peak")] == [
            1040, 1080, 1080]
        assert found["machine"]["user"] == 50


def test_a_long_series_keeps_its_ends_its_peak_and_its_average():
    more = b"".join(
        field(110, message(10_000 + tenth * 100, 0, 5000 + tenth, 9 * MIB if tenth == 77 else 0)) +
        field(110, message(10_000 + tenth * 100, MACHINE, 1, f8=8, f9=3000 + tenth % 2 * 2000))
        for tenth in range(1, 10_001))
    found = report("-", input=made_profile(more + field(102, message(1010 * 10**9))))
    assert [found["resident"][key] for key in ("first", "last", "peak")] == [
        1000 * MIB, 15_000 * 1024, 9 * 2**30]
    assert found["resident"]["trend"][3] == pytest.approx(9950 * 1024, rel=0.01)
    assert found["machine"]["user"] == pytest.approx(40, abs=0.2)


@pytest.mark.parametrize("record", [message(0, 1, 2**60), message(0, 1, 1, 0, 0, 27),
                                    message(0, MACHINE, f9=10001), message(2**62)])
def test_a_damaged_reading_is_refused(record):
    assert "a usage record" in stacktop("report", "-", input=made_profile(field(110, record)),
                                        status=1).err


def test_a_function_names_a_process_only_if_that_has_most_of_it(made):
    owners = {"parse": r"leaky\[10\] 83%", "optimise": "cc1 x3", "copy": "3 processes",
              "main": r"leaky\[10\] 52%"}
    patterns = [rf"%.* {function} .* {owner}( |$)" for function, owner in owners.items()]
    text = stacktop("report", made).out
    assert all(re.search(pattern, text, re.M) for pattern in patterns), text
    with terminal("view", made) as screen:
        screen.expect(*patterns, r"CPU 40% user 10% system  7% I/O wait  1% steal .*2\.0G of 8\.0G",
                      r"RSS sum 1\.1G \+100M")
        screen.press("4", "Enter")
        screen.expect("pid: 10", r"RSS 200M \+100M", "FUNCTION", without="PROCESS")


def test_processes_sort_and_group_and_leave_blank_what_is_not_known(made):
    with terminal("view", made) as screen:
        screen.expect("parse")
        screen.press("4")
        screen.expect(rows(("52.4%", "55.0%", "10", "R", "200M", "leaky", "parse"),
                           ("25.0%", "21", "D", "50.0M", "cc1"), ("22",), ("23",), ("30", "copy"),
                           ("5", "S", "850M", "cache?[2J")), r"10\.0% +22 +. cc1 +optimise")
        for order, first in ("rss", "5"), ("command", "30"), ("state", "10"), ("pid", "5"):
            screen.type(f"s{order}\n")
            screen.expect(r"PID.*\n" + row(first), without="Sort by")
        screen.press("F5", "F5")
        screen.expect("BY NAME", row("45.0%", "D", "50.0M", "cc1", "3 processes", "optimise"))
        screen.type("\\cc1\n")
        screen.expect("3 processes", without="leaky|cache")
        screen.press("Enter")
        screen.expect("pid: 21 and 2 more")


def test_the_tree_has_sums_and_a_process_with_no_samples_live_and_saved(tmp_path):
    def check(screen):
        screen.press("4")
        screen.type("srss\n")
        screen.expect(r"PID.*\n +- .* \S+ +S +9[6-8]\.\dM +. known_sizes family \(hoarder\)$",
                      r"known_sizes family \(worker\) +toil$")
        screen.press("F5")
        screen.expect(rf" {family.pid} .* 16\dM +▾ known_sizes family  4 processes +toil$",
                      r" 1[23]\dM +├─▾ known_sizes family \(worker\)  2 processes +toil$",
                      r" 9[6-8]\.\dM +│ └── known_sizes family \(hoarder\)$")

    with sized("family") as family:
        with terminal("-p", family.pid, size=(120, 24)) as screen:
            screen.expect(r"toil +worker")
            check(screen)
            screen.type("\\sizes fam\n")
            screen.expect("comm: sizes fam", "4 processes")
        stacktop("record", "-p", family.pid, "--duration", 0.5, "-o", tmp_path / "run")
    with terminal("view", tmp_path / "run", size=(120, 24)) as screen:
        screen.expect("toil")
        check(screen)
