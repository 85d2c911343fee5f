"""Starting targets and profilers, and measuring what they use."""
import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import tempfile
import termios
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("STACKTOP_BUILD", "build")
STACKTOP = BUILD / "stacktop"
WORKLOADS = ROOT / "tests/workloads"

Command = Sequence[object]
Figures = dict[str, float]


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def compiled(name: str, compiler: str = "gcc") -> Path:
    output = BUILD / "bench" / name
    subprocess.run(words([compiler, "-O2", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT}",
                          WORKLOADS / f"{name}.c", "-o", output]), check=True)
    return output


@contextlib.contextmanager
def target(command: Command) -> Iterator[int]:
    """A process in a group of its own, which is ended afterwards."""
    process = subprocess.Popen(words(command), stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        yield process.pid
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@dataclass
class Usage:
    cpu: float
    peak_mb: float
    out: str
    err: str


def run(command: Command) -> Usage:
    """Runs a command to its end. GNU time gives the peak, which fork would inflate from here."""
    with tempfile.TemporaryDirectory() as folder:
        out, err, peak = (Path(folder, name) for name in ("out", "err", "peak"))
        with out.open("w") as out_file, err.open("w") as err_file:
            process = subprocess.Popen(words(["/usr/bin/time", "-f%M", "-o", peak, *command]),
                                       stdout=out_file, stderr=err_file, stdin=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{words(command)} failed:\n{err.read_text()}")
        return Usage(usage.ru_utime + usage.ru_stime, int(peak.read_text()) * 1024 / 1e6,
                     out.read_text(errors="replace"), err.read_text(errors="replace"))


def quality(text: str) -> Figures:
    """The figures in stacktop's closing line, to check that no samples or frames were dropped."""
    found = re.search(r"([\d,]+) samples, ([\d,]+) whole, ([\d,]+) joined.* ([\d,]+) lost", text)
    if not found:
        raise SystemExit(f"no summary in:\n{text[-2000:]}")
    samples, whole, joined, lost = (int(count.replace(",", "")) for count in found.groups())
    return {"samples": samples, "lost": lost,
            "whole or joined %": 100 * (whole + joined) / max(samples, 1)}


class Terminal:
    """A full-screen program on a terminal of 120 by 40, whose output is read and kept."""

    def __init__(self, command: Command) -> None:
        self.output = b""
        self.started = time.monotonic()
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
            environment = {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
            os.execvpe(str(command[0]), words(command), environment)

    def read(self, seconds: float, until: bytes = b"") -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if select.select([self.fd], [], [], left)[0]:
                try:
                    self.output += os.read(self.fd, 65536)
                except OSError:
                    return
            if until and re.search(until, self.output):
                return

    def age(self) -> float:
        return time.monotonic() - self.started

    def cpu(self) -> float:
        """All of its threads' CPU time, from the clock that clock_getcpuclockid(3) names."""
        return time.clock_gettime(~self.pid << 3 | 2)

    def percent_of_a_core(self, settle: float, seconds: float) -> float:
        self.read(settle)
        before = self.cpu()
        self.read(seconds)
        return 100 * (self.cpu() - before) / seconds

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    def quit(self) -> str:
        os.write(self.fd, b"q")
        self.read(3)
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.fd)
        return self.output.decode(errors="replace")
