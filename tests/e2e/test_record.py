"""stacktop record: whole files, streams, rotation, and what is left after a bad end."""
import json
import os
import resource
import shutil
import signal
import subprocess

import pytest

from harness import (STACKTOP, folded, needs_root, running, stacktop, unprivileged, wait_until,
                     workload)
from terminal import terminal

pytestmark = pytest.mark.threads


@pytest.fixture
def busy():
    with running(workload("split.c", "-g"), 60) as process:
        yield process.pid


def described(path):
    return json.loads(stacktop("report", path, "--format", "json").out)


def seconds_in(path):
    report = stacktop("report", path, "--format", "json", status=None)
    return json.loads(report.out)["to"] if report.status == 0 else 0


def test_opens_without_the_binary(tmp_path):
    program = shutil.copy(workload("split.c", "-g"), tmp_path)
    recorded = stacktop("record", "--", program, 1, cwd=tmp_path, umask=0)
    os.remove(program)
    [path] = tmp_path.iterdir()
    assert path.name == "stacktop.pb.gz" and path.stat().st_mode & 0o777 == 0o600
    report = folded(path)
    assert report.summary == recorded.summary and "cut off" not in report.err
    assert report.share("main", "caller_60", "leaf") == pytest.approx(60, abs=8)
    assert "split.c:" in stacktop("report", path, "--format", "stacks").out
    assert path.stat().st_size <= 30 * report.weight()
    halves = [folded(path, flag, 0.5).weight() for flag in ["--to", "--from"]]
    assert all(halves) and sum(halves) == report.weight()


def test_the_commands_status_and_output(tmp_path):
    command = ["sh", "-c", "echo hello; exit 7"]
    assert stacktop("record", "-o", tmp_path / "p", "--", *command, status=7).out == "hello\n"
    streamed = stacktop("record", "-o", "-", "--", *command, status=7)
    assert "hello" in streamed.err
    assert "cut off" not in folded("-", input=streamed.raw).err


@pytest.mark.parametrize("target", [["--", "/no/such/program"], ["--", "./not-a-program"],
                                    ["-p", 2**22 + 1], ["-e", "no-such-event", "--", "true"]])
def test_failed_start_keeps_the_earlier_file(tmp_path, target):
    (tmp_path / "not-a-program").write_text("#!/no/such/interpreter\n")
    (tmp_path / "not-a-program").chmod(0o755)
    (tmp_path / "old").write_text("precious")
    assert stacktop("record", "-o", "old", *target, cwd=tmp_path, status=None).status != 0
    assert (tmp_path / "old").read_text() == "precious"
    assert sorted(os.listdir(tmp_path)) == ["not-a-program", "old"]


@pytest.mark.parametrize("path", ["absent/file", "/usr/file", "."])
def test_unwritable_path_is_reported_before_sampling(path):
    with unprivileged() as user:
        report = stacktop("record", "-o", path, "--", "touch", "ran", status=1, **user.options)
        assert f"cannot write {path}" in report.err and not (user.folder / "ran").exists()


def test_sigkill_loses_only_the_newest_samples(tmp_path, busy):
    path = tmp_path / "p"
    with running(STACKTOP, "record", "-p", busy, "-o", path):
        wait_until(lambda: seconds_in(path) > 1)
    report = folded(path)
    assert "cut off" in report.err and report.share("main", "caller_60", "leaf") > 40
    assert os.listdir(tmp_path) == ["p"]


def test_interrupt_ends_it_cleanly(tmp_path, busy):
    path = tmp_path / "p"
    with running(STACKTOP, "record", "-p", busy, "-o", path) as recorder:
        streamed = wait_until(lambda: seconds_in(path) and path.stat().st_ino)
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait(20) == 0
    assert path.stat().st_ino != streamed and "cut off" not in folded(path).err


def test_size_limit_ends_it_with_what_fitted(tmp_path, busy):
    path = tmp_path / "p"
    report = stacktop("record", "-F", 4000, "-p", busy, "-o", path, status=1, preexec_fn=lambda:
                      resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)))
    assert "ended early" in report.err and "File too large" in report.err
    assert "cut off" in folded(path).err and folded(path).weight("leaf")


@needs_root
def test_full_disk_ends_it_with_what_fitted(tmp_path, busy):
    script = ('mount -t tmpfs -o size=4k none "$1" || exit; '
              '"$0" record -F 10000 -p "$2" -o "$1/p"; echo "status $?" >&2; cat "$1/p"')
    run = subprocess.run(["unshare", "-m", "sh", "-c", script, STACKTOP, tmp_path, str(busy)],
                         capture_output=True, timeout=120)
    if b"status" not in run.stderr:
        pytest.skip(f"cannot mount a small disk: {run.stderr}")
    assert b"No space left" in run.stderr and b"status 1" in run.stderr
    report = folded("-", input=run.stdout)
    assert "cut off" in report.err and report.weight("leaf")


@pytest.mark.timed
def test_rotation_loses_nothing(tmp_path):
    recorded = stacktop("record", "--rotate", 0.3, "-o", tmp_path / "night.pb.gz", "--",
                        workload("split.c", "-g"), 1.2)
    paths = sorted(tmp_path.glob("night-*.pb.gz"))
    assert len(paths) == len(os.listdir(tmp_path)) >= 2
    files = [described(path) for path in paths]
    assert sum(file["samples"] for file in files) == recorded.summary["samples"]
    for earlier, later in zip(files, files[1:]):
        assert later["started"] == pytest.approx(earlier["started"] + earlier["to"], abs=0.11)


def test_keep_removes_only_its_own_oldest(tmp_path, busy):
    (tmp_path / "p-earlier").write_text("precious")
    with running(STACKTOP, "record", "--rotate", 0.1, "--keep", 2, "-p", busy, "-o",
                 tmp_path / "p") as recorder:
        wait_until(lambda: any(name[-6:].isdigit() and int(name[-6:]) >= 4
                               for name in os.listdir(tmp_path)))
        recorder.terminate()
        assert recorder.wait(20) == 0
    *kept, other = sorted(os.listdir(tmp_path))
    assert other == "p-earlier" and len(kept) == 2 and int(kept[0][-6:]) >= 3
    assert int(kept[1][-6:]) == int(kept[0][-6:]) + 1


def test_stream_is_readable_at_once_and_ends_when_its_reader_closes(busy):
    with running(STACKTOP, "record", "-p", busy, "-o", "-", stdout=subprocess.PIPE,
                 stderr=subprocess.PIPE) as recorder:
        received = bytearray()

        def has_samples():
            received.extend(os.read(recorder.stdout.fileno(), 1 << 16))
            return folded("-", input=bytes(received), status=None).weight("leaf")

        wait_until(has_samples)
        recorder.stdout.close()
        assert recorder.wait(20) == -signal.SIGPIPE and b"pipe" not in recorder.stderr.read()


def test_stream_makes_a_live_view(tmp_path, busy):
    os.mkfifo(tmp_path / "pipe")
    with running(STACKTOP, "record", "-p", busy, "-o", tmp_path / "pipe") as recorder:
        with terminal("view", tmp_path / "pipe") as screen:
            screen.expect("leaf", "caller_60")
            assert recorder.poll() is None


@pytest.mark.parametrize("name, warns", [("flame.svg", True), ("run.pprof", False)])
def test_a_name_that_suggests_a_report_still_gets_a_recording(tmp_path, name, warns):
    report = stacktop("record", "-o", tmp_path / name, "--", "true")
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b")
    assert (f"stacktop report -o {tmp_path / name}" in report.err) == warns
