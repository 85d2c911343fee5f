"""What the end-to-end tests share: building workloads, running stacktop, reading its output."""
import contextlib
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("STACKTOP_BUILD", "build")
STACKTOP = BUILD / "stacktop"
WORKLOADS = ROOT / "tests/workloads"
NOBODY = 65534

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def need(*programs):
    """Skips the test unless each program is installed."""
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def workload(source, *flags, cc="gcc", name=None):
    """Compiles tests/workloads/SOURCE at -O2 with no frame pointers, once, and returns its path."""
    need(cc)
    if "-m32" in flags and not Path("/usr/lib32/crt1.o").exists():
        pytest.skip("gcc-multilib is not installed")
    path = WORKLOADS / source
    command = [cc, "-O2", "-fomit-frame-pointer", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT}",
               str(path), *map(str, flags)]
    headers = [*sorted(WORKLOADS.glob("*.h")), ROOT / "core/source/perf_event/abi.h"]
    inputs = b"".join(file.read_bytes() for file in [path, *headers])
    key = hashlib.sha256(repr(command).encode() + inputs).hexdigest()[:16]
    output = ROOT / "build/workloads" / key / (name or path.stem)
    output.parent.mkdir(parents=True, exist_ok=True)
    with open(output.parent / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not output.exists():
            subprocess.run([*command, "-o", output], check=True, cwd=output.parent)
    return output


def with_compilers(kinds):
    """Each kind with gcc and with clang. One of the two, by turns, is left to check-slow."""
    return [pytest.param(kind, cc, marks=[pytest.mark.slow] if (i + j) % 2 else [])
            for i, kind in enumerate(kinds) for j, cc in enumerate(["gcc", "clang"])]


class Report:
    """A finished run of stacktop, in which no sanitizer found a fault."""

    def __init__(self, process):
        self.status = process.returncode
        self.raw = process.stdout
        self.out = process.stdout.decode(errors="replace")
        self.err = process.stderr.decode(errors="replace")
        assert "Sanitizer" not in self.err and "runtime error:" not in self.err, self.err

    def __repr__(self):
        return f"status {self.status}\n{self.err}\n{self.out[:4000]}"

    @property
    def stacks(self):
        """Folded output, as (frames, weight); the first frame is the comm."""
        lines = (line.rpartition(" ") for line in self.out.splitlines())
        return [(stack.split(";"), int(weight)) for stack, _, weight in lines]

    @property
    def summary(self):
        """The counts in the closing line: samples, whole, joined, cut and lost."""
        names = ["samples", "whole", "joined", "cut", "lost"]
        found = re.search(r".*?".join(rf"(\d[\d,]*) {name}" for name in names), self.err)
        assert found, self.err
        return {name: int(count.replace(",", "")) for name, count in zip(names, found.groups())}

    def weight(self, *chain):
        """The weight of the stacks that have these frames, adjacent and in this order."""
        wanted = ";" + ";".join(chain) + ";"
        return sum(weight for frames, weight in self.stacks
                   if not chain or wanted in ";" + ";".join(frames) + ";")

    def share(self, *chain, of=()):
        """weight(*chain) as a percentage of weight(*of), which by default is everything."""
        whole = self.weight(*of)
        assert whole > 0, self
        return 100 * self.weight(*chain) / whole


def stacktop(*arguments, status=0, program=STACKTOP, timeout=120, **options):
    """Runs stacktop to its end. A status of None accepts any."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    report = Report(subprocess.run([program, *map(str, arguments)], capture_output=True,
                                   timeout=timeout, **options))
    assert status is None or report.status == status, report
    return report


def folded(*arguments, **options):
    return stacktop("report", "--format", "folded", *arguments, **options)


@contextlib.contextmanager
def running(*command, **options):
    """A process of our own, which is ended by its pid afterwards."""
    process = subprocess.Popen(list(map(str, command)), **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_until(condition, timeout=20):
    """Polls until the condition is true, and returns its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


class Unprivileged:
    """A user with no privilege, and a folder that it can use. Pass **options to run as it."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.chmod(0o777)
        self.process_options = {"cwd": folder}
        if os.geteuid() == 0:
            self.process_options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        self.options = {"program": self.copy(STACKTOP), **self.process_options}

    def copy(self, program):
        return Path(shutil.copy(program, self.folder))


@contextlib.contextmanager
def unprivileged():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("perf_event_paranoid is above 2, so only root may sample")
    with tempfile.TemporaryDirectory() as folder:
        yield Unprivileged(folder)
