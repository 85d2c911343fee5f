"""Runs stacktop in a private tmux server or on a bare terminal, types keys, and reads it."""
import contextlib
import fcntl
import os
import re
import select
import shlex
import struct
import subprocess
import tempfile
import termios
import time
from pathlib import Path

from harness import STACKTOP, need, running, wait_until


class Terminal:
    """One pane. A shell outlives stacktop in it, to record how the terminal was left."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.folder / "tmux", *arguments]
        return subprocess.run(list(map(str, command)), check=True, capture_output=True,
                              encoding="utf-8", errors="replace").stdout

    def start(self, command, size, env):
        settings = {"TERM": "tmux-256color", "LC_ALL": "C.UTF-8", "NO_COLOR": "", "COLORFGBG": "",
                    "XDG_CONFIG_HOME": self.folder, **env}
        exports = " ".join(shlex.quote(f"{name}={value}") for name, value in settings.items())
        script = (f"unset LINES COLUMNS; export {exports}; ulimit -c 0; trap : INT; "
                  "stty -g >before; "
                  f"sh -c 'echo $$ >pid; exec \"$@\" 2>stderr' sh {shlex.join(map(str, command))}; "
                  "status=$?; stty -g >after; echo $status >status; read line")
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", self.folder,
                  "sh", "-c", script)

    def file(self, name):
        """A file's text, once its line has been written."""
        path = self.folder / name
        return wait_until(lambda: path.exists() and path.read_text()).strip()

    @property
    def pid(self):
        return int(self.file("pid"))

    @property
    def errors(self):
        path = self.folder / "stderr"
        return path.read_text(errors="replace") if path.exists() else ""

    def text(self, colours=False):
        return self.tmux("capture-pane", "-p", *(["-e", "-N"] if colours else []))

    def flag(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def press(self, *keys):
        """Keys, by tmux's names."""
        self.tmux("send-keys", "--", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def paste(self, text):
        """As a terminal does: between markers if the program has asked for them."""
        self.tmux("set-buffer", "--", text, ";", "paste-buffer", "-p")

    def mouse(self, x, y, button=0, final="M"):
        self.type(f"\x1b[<{button};{x + 1};{y + 1}{final}")

    def click(self, text):
        """Clicks where this text first appears."""
        lines = self.expect(re.escape(text)).splitlines()
        y = next(y for y, line in enumerate(lines) if text in line)
        self.mouse(lines[y].index(text), y)
        self.mouse(lines[y].index(text), y, final="m")

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def expect(self, *patterns, without=None, timeout=20):
        """Waits until the screen matches every pattern, and returns its text."""
        deadline = time.monotonic() + timeout
        while True:
            text = self.text()
            if (all(re.search(pattern, text, re.M) for pattern in patterns)
                    and not (without and re.search(without, text, re.M))):
                return text
            assert time.monotonic() < deadline, f"{patterns} without {without}\n{text}{self.errors}"
            time.sleep(0.01)

    def expect_detail(self, pattern):
        """The line above the function bar, which describes the selection."""
        return self.expect(rf"^ {pattern}.*\n.*F10.*\n\Z")

    def ended(self):
        """Waits for the exit, checks that the terminal is restored, and returns the status."""
        status = int(self.file("status"))
        assert self.file("after") == self.file("before")
        wait_until(lambda: [self.flag(name) for name in
                            ("alternate_on", "cursor_flag", "mouse_any_flag")] == ["0", "1", "0"])
        return status

    def quit(self):
        self.press("q")
        status = self.ended()
        assert "Sanitizer" not in self.errors and "runtime error:" not in self.errors, self.errors
        return status


@contextlib.contextmanager
def terminal(*arguments, size=(80, 24), env=None, config=None, program=STACKTOP):
    need("tmux")
    with tempfile.TemporaryDirectory() as folder:
        screen = Terminal(folder)
        if config is not None:
            os.mkdir(screen.folder / "stacktop")
            (screen.folder / "stacktop/config").write_text(config)
        screen.start([program, *arguments], size, env or {})
        try:
            yield screen
            assert "WARNING: ThreadSanitizer" not in screen.errors, screen.errors
        finally:
            with contextlib.suppress(subprocess.CalledProcessError):
                screen.tmux("kill-server")


class BareTerminal:
    """A pseudo-terminal whose output is read only on request."""

    def __init__(self, master, slave):
        self.master, self.slave = master, slave
        self.modes = termios.tcgetattr(slave)
        self.output = b""
        self.process = None

    def type(self, data):
        os.write(self.master, data)

    def read(self):
        """All the output so far."""
        while select.select([self.master], [], [], 0)[0]:
            self.output += os.read(self.master, 1 << 16)
        return self.output

    def expect(self, data):
        wait_until(lambda: data in self.read())

    def has_room(self):
        return bool(select.select([], [self.slave], [], 0)[1])

    def press_ctrl_s(self):
        self.type(b"\x13")
        wait_until(lambda: not self.has_room())

    def fill(self):
        """Leaves no room for output, as a frozen link does."""
        writer = os.open(os.ttyname(self.slave), os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
        while select.select([], [writer], [], 0.05)[1]:
            with contextlib.suppress(BlockingIOError):
                os.write(writer, b"." * 1000)
        os.close(writer)

    def ended(self):
        """Waits for the exit without reading, checks the modes, and returns the status."""
        status = self.process.wait(10)
        assert termios.tcgetattr(self.slave) == self.modes
        assert b"Sanitizer" not in self.read(), self.output
        return status


@contextlib.contextmanager
def bare_terminal(*arguments, program=STACKTOP, **options):
    master, slave = os.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    screen = BareTerminal(master, slave)
    settings = {"stdin": slave, "stdout": slave, "stderr": slave, **options}
    env = {**os.environ, "TERM": "xterm", "LC_ALL": "C.UTF-8", "XDG_CONFIG_HOME": "/nonexistent"}
    try:
        with running("setsid", "--ctty", program, *arguments, env=env, **settings) as process:
            screen.process = process
            yield screen
    finally:
        os.close(master)
        os.close(slave)
