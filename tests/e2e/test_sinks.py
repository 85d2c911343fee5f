"""Recording and saving never wait for a symbol server or a slow reader, and hide no failure."""
import contextlib
import os
import re
import signal
import subprocess
import threading

import pytest

from harness import STACKTOP, folded, running, wait_until, workload
from pprof_file import Profile
from terminal import terminal
from test_downloads import is_named, server, stripped  # noqa: F401 (a fixture)

pytestmark = pytest.mark.threads


class HeldFiles(dict):
    """Files for a server, which answers for none of them until `release` is called."""

    def __init__(self, files):
        super().__init__(files)
        self.released = threading.Event()
        self.release = self.released.set

    def get(self, path, default):
        if path in self:
            self.released.wait()
        return super().get(path, default)


@pytest.fixture
def held(stripped):  # noqa: F811
    """A stripped workload, whose debug file arrives only after `held.release()`."""
    files = HeldFiles(stripped.files)
    with server(files) as slow:
        stripped.release = files.release
        stripped.environment = stripped.env(slow.url, DEBUGINFOD_TIMEOUT="600")
        stripped.is_requested = lambda: stripped.path in slow.requests
        try:
            yield stripped
        finally:
            files.release()


@contextlib.contextmanager
def recording(held, *arguments):
    """Records the workload, from the time that its debug file is requested."""
    with running(held.binary, 600) as target, running(
            STACKTOP, "record", "-p", target.pid, *arguments, env=held.environment,
            stderr=subprocess.PIPE, text=True) as recorder, recorder.stderr:
        wait_until(held.is_requested)
        yield recorder


def finish(recorder):
    recorder.send_signal(signal.SIGINT)
    errors = recorder.communicate(timeout=60)[1]
    assert recorder.returncode == 0 and "Sanitizer" not in errors, errors
    return errors


def files_in(folder):
    return sorted(folder.glob("p-*"))


def test_rotation_goes_on_during_a_download_and_the_names_follow(held, tmp_path):
    with recording(held, "--rotate", 1, "-o", tmp_path / "p") as recorder:
        wait_until(lambda: len(files_in(tmp_path)) >= 3)
        first = files_in(tmp_path)[0]
        before = folded(first)
        assert "cut off" not in before.err and before.weight("main") and not before.weight("outer")
        held.release()
        wait_until(lambda: folded(first).weight("outer"))
        errors = finish(recorder)
    assert is_named(folded(first)) and folded(first).summary == before.summary
    total = sum(folded(path).summary["samples"] for path in files_in(tmp_path))
    assert f"{total:,} samples" in errors


def test_a_file_that_was_moved_is_not_written_again(held, tmp_path):
    with recording(held, "--rotate", 1, "-o", tmp_path / "p") as recorder:
        wait_until(lambda: len(files_in(tmp_path)) >= 3)
        first, second = files_in(tmp_path)[:2]
        first.rename(tmp_path / "collected")
        held.release()
        wait_until(lambda: folded(second).weight("outer"))
        assert f"{first} was moved or removed" in finish(recorder)
    assert not first.exists() and "cut off" not in folded(tmp_path / "collected").err


@pytest.mark.slow
def test_only_so_many_files_wait_for_names(held, tmp_path):
    with recording(held, "--rotate", 0.1, "-o", tmp_path / "p") as recorder:
        wait_until(lambda: len(files_in(tmp_path)) >= 24, timeout=60)
        held_open = [path for path in files_in(tmp_path) if is_open(recorder.pid, path)]
        assert len(held_open) <= 20
        assert "16 files were waiting" in finish(recorder)


def is_open(pid, path):
    for descriptor in os.listdir(f"/proc/{pid}/fd"):
        with contextlib.suppress(OSError):
            if os.path.samefile(f"/proc/{pid}/fd/{descriptor}", path):
                return True
    return False


@pytest.mark.slow
def test_final_names_do_not_depend_on_the_memory_cap(held, tmp_path):
    """The distinct stacks of the second process soon take more than an eighth of the cap."""
    path = tmp_path / "p"
    with running(workload("many_stacks.c"), 600) as filler, recording(
            held, "-p", filler.pid, "--max-memory", "16M", "-o", path) as recorder:
        wait_until(lambda: folded(path, status=None).out.count("\n") > 2000, timeout=100)
        held.release()
        wait_until(lambda: folded(path).weight("outer"), timeout=60)
        errors = finish(recorder)
    assert "--max-memory" not in errors
    assert is_named(folded(path, "--comm", "named", "--to", 1))


@pytest.mark.slow
def test_a_stalled_reader_loses_samples_that_the_recording_counts(tmp_path):
    log = tmp_path / "log"
    with running(workload("many_stacks.c"), 600) as target, log.open("w") as errors, running(
            STACKTOP, "record", "-F", 10000, "--max-memory", "16M", "-p", target.pid, "-o", "-",
            stdout=subprocess.PIPE, stderr=errors) as recorder:
        wait_until(lambda: "not keeping up" in log.read_text(), timeout=200)
        recorder.send_signal(signal.SIGINT)
        stream = recorder.communicate(timeout=60)[0]
    assert recorder.returncode == 0, log.read_text()
    dropped, taken, lost = (
        int(re.search(rf"([\d,]+) {words}", log.read_text())[1].replace(",", ""))
        for words in ["samples were left out", "samples, ", "lost"])
    report = folded("-", input=stream)
    assert "cut off" not in report.err
    assert report.summary["samples"] == taken - dropped
    assert report.summary["lost"] == lost + dropped


def test_a_save_during_a_download_has_the_names_so_far(held):
    with terminal("--", held.binary, 600, env=held.environment) as screen:
        screen.expect("for symbols of named", "main")
        screen.type("wfolded\n\x15out\n")
        screen.expect("Saved out.*names")
        assert "main" in screen.file("out") and "outer" not in screen.file("out")
        assert screen.quit() == 0


@pytest.fixture
def saved(tmp_path):
    return Profile("samples/count").add(["/opt/app!main"], 1).save(tmp_path / "saved")


def test_a_save_that_fails_after_quitting_is_reported(saved):
    with terminal("view", saved) as screen:
        screen.expect("main")
        screen.type("wfolded\n\x15missing/out\nq")
        assert screen.ended() == 1
        assert "cannot write missing/out" in screen.errors


def test_the_screen_works_while_a_save_is_blocked(saved):
    with terminal("view", saved) as screen:
        screen.expect("main")
        os.mkfifo(screen.folder / "pipe")
        screen.type("wfolded\n\x15pipe\n")
        screen.expect("exists")
        screen.type("\nb")
        screen.expect("Baseline taken")
        assert (screen.folder / "pipe").read_text().endswith("main 1\n")
        screen.expect("Saved")
        assert screen.quit() == 0
