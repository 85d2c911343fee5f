"""Several files add up: their events, time, processes and gauges."""
import json
import resource
import signal
import subprocess
import sys
from collections import Counter

import pytest

from harness import STACKTOP, folded, need, running, stacktop, wait_until, workload
from pprof_file import Profile, field, message
from terminal import terminal

MS, SECOND = 10**6, 10**9
NOON = 1_800_000_000 * SECOND + 123_456_789
COUNT, CPU_TIME, BYTES = 0, 1, 3


class Run(Profile):
    """A recording of one event. Its samples are of one process, and times are in milliseconds."""

    def __init__(self, started, seconds, event="cpu", unit=CPU_TIME, hertz=100, gauge=False,
                 lost=0, process=("app", "app --serve")):
        super().__init__("samples/count", f"{event}/count")
        self.event, self.name = event, process[0]
        self.ours = (field(9, started) +
                     field(101, message(self.string(event), unit, 0, hertz, f8=int(gauge))) +
                     field(102, message(seconds * SECOND, lost)) +
                     field(104, message(1, 77, f10=process[0].encode(), f11=process[1].encode())) +
                     field(105, 1))

    def spend(self, function, time, weight, samples=1):
        before, self.samples = self.samples, b""
        self.add(["app!main", f"app!{function}"], samples, weight, event=self.event, time=time,
                 pid=77, tid=77, comm=self.name)
        size = 3 if len(self.samples) > 129 else 2  # of the sample's key and length
        self.samples = before + field(2, self.samples[size:] + field(100, 1))
        return self

    def save(self, path):
        path.write_bytes(field(100, 1) + b"".join(field(6, text) for text in self.strings) +
                         self.head + self.ours + self.tables + self.samples + field(103, 1))
        return path


def saved(folder, *runs):
    return [run.save(folder / f"{number}.pb") for number, run in enumerate(runs)]


def leaves(*arguments):
    report = folded("--weight", "period", *arguments)
    return {frames[-1]: weight for frames, weight in report.stacks}


def busy(started, function, **options):
    """Two seconds on one core."""
    return Run(started, 2, **options).spend(function, 0, SECOND).spend(function, 1000, SECOND)


def test_rotated_files_make_one_timeline_in_any_order(tmp_path):
    files = saved(tmp_path, busy(NOON + 4 * SECOND, "third", lost=3), busy(NOON, "first", lost=4),
                  busy(NOON + 2 * SECOND, "second"))
    report = stacktop("report", *files)
    assert "3 files, 6.00 s" in report.out and "1.00 cores" in report.out
    assert report.summary["lost"] == 7 and len(report.err.splitlines()) == 2, report
    stacktop("report", "-o", tmp_path / "sum.pb.gz", *files)
    for inputs in files, [tmp_path / "sum.pb.gz"]:
        assert leaves("--from", 3, "--to", 5, *inputs) == {"second": SECOND, "third": SECOND}
        facts = json.loads(stacktop("report", "--format", "json", *inputs).out)
        assert facts["started"] == round(NOON / SECOND, 3)


@pytest.mark.parametrize("started, figures, notice", [
    (NOON + 7, ("2.00 s", "2.00 cores"), "renumbered"),
    (NOON + SECOND + 7, ("3.00 s", "1.33 cores"), "renumbered"),
    (NOON + 86_400 * SECOND + 7, ("4.00 s", "1.00 cores"), "no file covers is left out"),
    (0, ("4.00 s", "1.00 cores"), "1 of the 2 files do not say when they began"),
    (NOON + SECOND, ("3.00 s", "1.33 cores"), "cover the same time of one run")])
def test_rates_are_over_the_time_that_is_covered(tmp_path, started, figures, notice):
    report = stacktop("report", *saved(tmp_path, busy(NOON, "a"), busy(started, "b")))
    assert f"2 files, {figures[0]}" in report.out and figures[1] in report.out, report
    assert notice in report.err


def test_a_file_with_no_time_takes_away_the_rates(tmp_path):
    timed = saved(tmp_path, busy(NOON, "a"))
    untimed = Profile("cpu/nanoseconds").add(["app!b"], 5 * SECOND).save(tmp_path / "go.pb.gz")
    report = stacktop("report", *timed, untimed)
    assert "7.00 s in all" in report.out and "cores" not in report.out
    assert "go.pb.gz has no times" in report.err


def test_frequencies_add_by_time(tmp_path):
    files = saved(tmp_path, Run(NOON, 1).spend("slow", 0, SECOND, 100),
                  Run(NOON + 7, 1, hertz=1000).spend("fast", 0, SECOND, 1000))
    report = stacktop("report", *files)
    assert report.out.count("50.0%   50.0%") == 2 and "Hz" not in report.out, report
    assert "at different rates" in report.err
    uncounted = Profile("cpu/nanoseconds").add(["/app!main"], SECOND).save(tmp_path / "other")
    report = folded(uncounted, *files)
    assert report.weight() == 3 * SECOND and "counts samples" not in report.err


def test_unlike_units_are_not_added(tmp_path):
    files = saved(tmp_path, Run(NOON, 1, "io", COUNT).spend("f", 0, 3),
                  Run(NOON, 1, "io", BYTES).spend("f", 0, 4096),
                  Run(NOON, 1, "io", COUNT).spend("f", 0, 4))
    assert leaves("-e", "io", *files) == {"f": 7}
    assert leaves("-e", "io:bytes", *files) == {"f": 4096}
    err = folded(*files).err
    assert "io in different units" in err and "io is in only 2 of the 3 files" in err


def test_one_pid_on_two_hosts(tmp_path):
    files = saved(tmp_path, busy(NOON, "a"), busy(NOON + 7, "b", process=("db", "db -D /data")))
    stacktop("report", "-o", tmp_path / "sum.pb.gz", *files)
    for inputs in files, [tmp_path / "sum.pb.gz"]:
        assert folded("--by", "pid", *inputs).out == "app-77;main;a 2\ndb-10000077;main;b 2\n"
        assert folded("--by", "cmdline", *inputs).out == (
            "app --serve;main;a 2\ndb -D /data;main;b 2\n")


@pytest.mark.parametrize("cmdline, kept", [("app --serve", {"a", "b"}), ("app --other", {"a"})])
def test_a_process_that_is_recorded_again_keeps_its_pid(tmp_path, cmdline, kept):
    files = saved(tmp_path, busy(NOON, "a"),
                  busy(NOON + 60 * SECOND + 7, "b", process=("app", cmdline)))
    assert set(leaves("-p", 77, *files)) == kept


def level(started, size):
    return Run(started, 2, "heap", BYTES, 0, gauge=True).spend("leak", 0, size)


def test_gauges(tmp_path):
    late, early, other, other_late = saved(
        tmp_path, level(NOON + 10 * SECOND, 300), level(NOON, 100), level(NOON + 7, 4000),
        level(NOON + 7 + 2 * SECOND, 5000))
    for files, total, notice in [([late, early], 300, f"only the latest, {late}; what is older"),
                                 ([early, other], 4100, "taken to be of different hosts"),
                                 ([late, early, other_late, other], 5300, "levels of 2 runs")]:
        report = folded(*files)
        assert report.weight() == total and notice in report.err, report


def test_pipes_and_the_same_file_twice(tmp_path):
    (tmp_path / "a").write_text("app;main 3\n")
    (tmp_path / "link").symlink_to("a")
    report = folded("a", "-", "link", input=b"app;main 10\nweb;serve 1\n", cwd=tmp_path)
    assert report.out == "app;main 16\nweb;serve 1\n"
    assert "link is given more than once" in report.err


@pytest.mark.parametrize("content, cause", [
    (None, "No such file"), ("", "is empty"), ("app;main 1\nno weight\napp;main 1\n", "line 2"),
    (f"app;main {2**62 - 1}\n", "add up to 2^63")])
def test_a_bad_file_is_named(tmp_path, content, cause):
    for name in "a", "b":
        (tmp_path / name).write_text(f"app;main {2**61 + 5}\n")
    if content is not None:
        (tmp_path / "wrong").write_text(content)
    report = folded("a", "b", "wrong", cwd=tmp_path, status=1)
    assert "wrong" in report.err and cause in report.err and not report.out


def allow_few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))


def test_hundreds_of_files_need_few_descriptors(tmp_path):
    files = saved(tmp_path, *(busy(NOON + host, "f") for host in range(300)))
    report = folded("--by", "pid", *files, preexec_fn=allow_few_descriptors)
    assert len(report.stacks) == 300 and report.weight() == 600


def test_files_beyond_what_is_held_are_read_again(tmp_path):
    text = "".join(f"app;main;function_with_a_long_name_{number} 1\n" for number in range(3000))
    for number in range(12):
        (tmp_path / str(number)).write_text(text)
    report = folded("--max-memory", "16M", *tmp_path.iterdir())
    assert [weight for _, weight in report.stacks] == [12] * 3000


def test_ctrl_c_keeps_what_was_read(tmp_path):
    (tmp_path / "a").write_text("app;main 1.5\n")
    log = tmp_path / "log"
    with log.open("w") as err, running(STACKTOP, "report", "--format", "folded", "a", "-", "a",
                                       cwd=tmp_path, stdin=subprocess.PIPE, stderr=err,
                                       stdout=subprocess.PIPE) as reader:
        wait_until(lambda: "are rounded" in log.read_text())
        reader.send_signal(signal.SIGINT)
        assert reader.stdout.read() == b"app;main 2\n"
    assert "the sum of only a part of the files" in log.read_text()


@pytest.mark.slow
def test_the_screen(tmp_path):
    files = saved(tmp_path, busy(NOON, "first"), busy(NOON + 2 * SECOND, "second"))
    with terminal(*files) as screen:
        screen.expect("0.pb and 1 more", "all 4.0 s", "first", "second")


@pytest.mark.slow
def test_real_rotated_files(tmp_path):
    """The program holds 64 MiB throughout."""
    program = "import time\nheld = b'x' * 2**26\nwhile time.process_time() < 3.3: pass"
    stacktop("record", "-e", "cpu,rss", "--rotate", 1, "-o", tmp_path / "run.pb.gz", "--",
             sys.executable, "-c", program)
    files = sorted(tmp_path.iterdir())
    assert len(files) >= 3
    whole = folded("-e", "cpu", "--by", "pid", *reversed(files))
    assert whole.weight() == sum(folded("-e", "cpu", file).weight() for file in files) > 0
    assert len({frames[0].rpartition("-")[2] for frames, _ in whole.stacks}) == 1
    assert "renumbered" not in whole.err and "left out" not in whole.err
    assert 2**26 <= folded("-e", "rss", *files[:2]).weight() < 2**27
    assert folded("-e", "rss", *files[:2]).weight() == folded("-e", "rss", files[1]).weight()


@pytest.mark.slow
def test_perf_data_files_keep_their_names(tmp_path):
    need("perf")
    files = [tmp_path / "a.data", tmp_path / "b.data"]
    for file in files:
        subprocess.run(["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "500", "-o", file,
                        "--call-graph", "dwarf", workload("split.c"), "0.2"], check=True)
    expected = Counter()
    for file in files:
        expected.update({tuple(frames): 20 * weight for frames, weight in folded(file).stacks})
    report = folded(*files * 20, preexec_fn=allow_few_descriptors)
    assert {tuple(frames): weight for frames, weight in report.stacks} == expected
    assert report.weight("main") and "Too many open files" not in report.err
