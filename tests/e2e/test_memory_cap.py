"""Reading a large file stays within --max-memory, with exact totals."""
import gzip
import os
import random
import resource
import sys

import pytest

from harness import STACKTOP, folded, stacktop
from perf_files import BASE, CALLCHAIN, ROUND, Event, chain, file_form

LINES = 100_000
CAP = ["--max-memory", "16M"]

# A child's peak starts from its parent's size, so the parent must be smaller than pytest.
PRINT_PEAK = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """In each format, one stack in ten is `hot`, and the others all differ."""
    folder = tmp_path_factory.mktemp("large")
    pick = random.Random(1).randrange
    (folder / "folded").write_text("".join(
        f"app;main;f{pick(999)};g{pick(999)};leaf{line} 1\n" if line % 10 else "app;main;hot 1\n"
        for line in range(LINES)))
    stacktop("report", folder / "folded", "--format", "recording", "-o", folder / "recording")

    # Without its version, it is read as another program's file.
    (folder / "pprof").write_bytes(gzip.decompress((folder / "recording").read_bytes())[3:])
    event = Event(more=CALLCHAIN)
    samples = [event.sample(10 + line, BASE, rest=chain(
        *(BASE + pick(1 << 20) * bool(line % 10) for _ in range(4)))) for line in range(LINES)]
    (folder / "perf").write_bytes(file_form(
        [event], [event.comm(1, "app"), event.mmap(2, "/missing/app", BASE, 1 << 20), *samples]))
    (folder / "tiny").write_text("app;main 1\n")
    return folder


def assert_within_cap(files, *arguments):
    """Returns the report. A sanitizer's own memory hides the program's."""
    def measure(*arguments):
        report = stacktop("-S", "-c", PRINT_PEAK, STACKTOP, "report", *arguments, *CAP,
                          program=sys.executable)
        return report, int(report.err.split()[-1]) / 1024

    report, peak = measure(*arguments)
    if b"san_init" not in STACKTOP.read_bytes():
        assert peak - measure(files / "tiny")[1] < 20
    assert "memory reached its cap" in report.err
    return report


@pytest.mark.parametrize("name", ["folded", "recording", "pprof", "perf"])
@pytest.mark.slow
def test_the_peak_follows_the_cap(files, name):
    report = assert_within_cap(files, files / name, "--format", "folded")
    assert report.weight() == report.summary["samples"] == LINES
    assert max(weight for frames, weight in report.stacks if frames[0] == "app") == LINES / 10


def test_a_baseline_counts_towards_the_cap(files):
    report = assert_within_cap(files, files / "tiny", "--base", files / "folded")
    assert f"baseline, samples: {LINES:,} samples" in report.out


@pytest.mark.parametrize("name", ["recording", pytest.param("pprof", marks=pytest.mark.slow)])
def test_names_are_right_after_the_temporary_file(files, name, tmp_path):
    lines = folded(files / name, *CAP, env={**os.environ, "TMPDIR": tmp_path}).out.splitlines()
    kept = {line for line in lines if "leaf" in line}
    assert len(kept) > 100 and kept <= set((files / "folded").read_text().splitlines())
    assert not list(tmp_path.iterdir())


def test_a_full_temporary_file_is_an_error(files):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    report = folded(files / "recording", *CAP, preexec_fn=limit, status=1)
    assert "cannot use a temporary file" in report.err and "damaged" not in report.err


def test_a_round_too_long_to_sort_is_reported():
    event = Event(more=CALLCHAIN)
    frames = chain(*[BASE] * 100)
    data = file_form([event], [*(event.sample(time, rest=frames) for _ in range(2)
                                 for time in range(1, 8000)), ROUND])
    assert "order" not in folded("-", input=data).err
    report = folded("-", *CAP, input=data)
    assert "to put them all in order" in report.err and report.weight() == 2 * 7999
