"""Symbol servers: they are used only when configured, and never block a result."""
import contextlib
import http.server
import os
import signal
import socket
import threading

import pytest

from binaries import build_id, named, split_off
from causes import need_working
from harness import NOBODY, folded, needs_root, stacktop, unprivileged, wait_until
from sampling import profiling
from terminal import terminal

pytestmark = pytest.mark.threads
NAMED_CHAIN = ("main", "outer", "middle_[i]", "inner_[i]")


@contextlib.contextmanager
def server(files=None, stall_after=None, seconds=0):
    """A debuginfod server. It takes `seconds` to send a file, or stalls after some bytes."""
    ended = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.requests.append(self.path)
            content = (files or {}).get(self.path, b"")
            if stall_after != 0:
                self.send_response(200 if content else 404)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.send_slowly(content[:stall_after])
            if stall_after == 0 or (stall_after and content):
                ended.wait()

        def send_slowly(self, content):
            piece = len(content) // 20 + 1
            with contextlib.suppress(ConnectionError):
                for at in range(0, len(content), piece):
                    self.wfile.write(content[at:at + piece])
                    ended.wait(seconds / 20)

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.requests, httpd.url = [], f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=[0.02]).start()
        try:
            yield httpd
        finally:
            ended.set()
            httpd.shutdown()


class Stripped:
    """A workload whose names are only on a server."""

    def __init__(self, folder):
        self.binary = named(folder)
        self.path = f"/buildid/{build_id(self.binary)}/debuginfo"
        self.files = {
            self.path: split_off(self.binary, folder / "away/named.debug", link=False).read_bytes()}
        self.cache = folder / "cache"
        self.command = ["-F", 4000, "--", self.binary, 0.1]

    def env(self, *urls, **more):
        return {"PATH": os.environ["PATH"], "DEBUGINFOD_CACHE_PATH": str(self.cache),
                "DEBUGINFOD_URLS": " ".join(urls), **more}

    def profile(self, *urls, **more):
        return folded(*self.command, env=self.env(*urls, **more))


@pytest.fixture
def stripped(tmp_path):
    need_working("libdebuginfod")
    return Stripped(tmp_path)


def is_named(report):
    return report.share(*NAMED_CHAIN, of=["main"]) > 90


def is_unnamed(report):
    return report.weight("main") > 0 and report.weight("outer") == 0


def test_a_file_is_downloaded_only_with_a_server_set_and_only_once(stripped):
    with server(stripped.files) as good:
        assert is_unnamed(stripped.profile())
        assert is_named(stripped.profile(good.url))
        assert is_named(stripped.profile(good.url))
    assert good.requests.count(stripped.path) == 1


@pytest.mark.parametrize("stall_after", [0, 1000])
@pytest.mark.slow
def test_a_stalled_server_is_tried_once_and_the_next_is_used(stripped, stall_after):
    with server(stripped.files, stall_after) as stalled, server(stripped.files) as good:
        report = stripped.profile(stalled.url.replace("//", "//user:secret@"), good.url)
    assert is_named(report)
    assert stalled.requests[-1] == stripped.path if stall_after else len(stalled.requests) == 1
    assert f"{stalled.url} sent nothing for 4 s" in report.err and "secret" not in report.err
    assert "Ctrl-C skips" in report.err


def test_a_stall_is_not_cached_as_a_missing_file(stripped):
    with server(stall_after=0) as stalled, server() as empty, server(stripped.files) as good:
        report = stripped.profile(stalled.url, empty.url, DEBUGINFOD_TIMEOUT="1")
        assert "nothing for 1 s" in report.err and report.weight("main")
        assert len(stalled.requests) == 1
        assert is_named(stripped.profile(good.url))


def test_a_file_that_no_server_has_is_not_requested_again(stripped):
    with server() as first, server() as second:
        for _ in range(2):
            assert is_unnamed(stripped.profile(first.url, second.url))
    assert first.requests.count(stripped.path) == second.requests.count(stripped.path) == 1


def test_a_server_that_is_down_is_named_and_the_cache_still_serves(stripped):
    with socket.socket() as closed, server(stripped.files) as good:
        closed.bind(("127.0.0.1", 0))
        down = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert f"cannot download from the symbol server {down}" in stripped.profile(down).err
        assert is_named(stripped.profile(down, good.url))
        assert is_named(stripped.profile(down))


@pytest.mark.slow
def test_a_slow_download_goes_on_and_shows_its_progress(stripped):
    with server(stripped.files, seconds=7) as slow:
        report = stripped.profile(slow.url)
    assert is_named(report) and "sent nothing" not in report.err
    assert "downloading symbols of named, " in report.err


@pytest.mark.parametrize("behaviour", [{"stall_after": 0}, {"seconds": 600}], ids=str)
def test_an_interrupt_skips_the_rest_and_still_writes(stripped, behaviour):
    with server(stripped.files, **behaviour) as slow, profiling(
            *stripped.command, env=stripped.env(slow.url, DEBUGINFOD_TIMEOUT="600")) as run:
        wait_until(lambda: stripped.path in slow.requests or "stall_after" in behaviour
                   and slow.requests)
        report = run.interrupt()
    assert "downloads were skipped" in report.err and report.weight("main") > 100
    assert not [path for path in stripped.cache.rglob("debuginfo*") if path.stat().st_size]
    with server(stripped.files) as good:
        assert is_named(stripped.profile(good.url))


def test_sigterm_waits_for_no_download(stripped):
    with server(stripped.files, seconds=600) as slow, profiling(
            "--", stripped.binary, 600, env=stripped.env(slow.url, DEBUGINFOD_TIMEOUT="0")) as run:
        run.signal(signal.SIGTERM)
        assert "downloads were skipped" in run.finish().err


def test_one_interrupt_ends_a_rotation_that_waits_for_a_download(stripped):
    with server(stripped.files, seconds=600) as slow, terminal(
            "record", "--rotate", 1, "--", stripped.binary, 600,
            env=stripped.env(slow.url, DEBUGINFOD_TIMEOUT="0")) as screen:
        wait_until(lambda: stripped.path in slow.requests)
        os.kill(screen.pid, signal.SIGINT)
        assert screen.file("status") == "0" and "wrote" in screen.errors


def test_an_interrupted_recording_is_complete(stripped, tmp_path):
    saved = tmp_path / "saved.pb.gz"
    with server(stall_after=0) as stalled, terminal(
            "record", "-o", saved, *stripped.command,
            env=stripped.env(stalled.url, DEBUGINFOD_TIMEOUT="600")) as screen:
        wait_until(lambda: "Ctrl-C skips" in screen.errors)
        os.kill(screen.pid, signal.SIGINT)
        assert screen.file("status") == "0"
    report = folded(saved)
    assert report.weight("main") > 100 and "cut short" not in report.err


def test_the_screen_shows_progress_and_quits_at_once(stripped):
    with server(stripped.files, seconds=600) as slow, terminal(
            *stripped.command, env=stripped.env(slow.url, DEBUGINFOD_TIMEOUT="600")) as screen:
        screen.expect(r"downloading symbols of named, \S+ \S+ of ")
        assert screen.quit() == 0


def test_the_command_has_the_environment_as_it_was(stripped):
    with server() as first, server() as second:
        report = stacktop("report", "--", "sh", "-c", "env | grep DEBUGINFOD_[UT] >&2",
                          env=stripped.env(first.url, second.url))
    assert f"URLS={first.url} {second.url}\n" in report.err and "TIMEOUT" not in report.err


@needs_root
def test_under_sudo_the_callers_cache_stays_the_callers():
    need_working("libdebuginfod")
    with unprivileged() as user:
        os.chown(user.folder, NOBODY, NOBODY)
        stripped = Stripped(user.folder)
        with server(stripped.files) as good:
            assert is_named(stripped.profile(good.url, SUDO_UID=str(NOBODY), SUDO_GID=str(NOBODY)))
        assert {path.stat().st_uid for path in stripped.cache.rglob("*")} == {NOBODY}
