"""Runs stacktop beside perf, and prints the median of each figure. README.md has the method."""
import argparse
import contextlib
import random
import re
import shutil
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Iterator

import screen_latency
import script_frames
from instruments import (BUILD, STACKTOP, WORKLOADS, Command, Figures, Terminal, compiled, quality,
                         run, target)
from mixed_load import mixed_load

SECONDS = 6
PYTHON: Command = ["/usr/bin/python3", WORKLOADS / "busy_script.py", 600]
COMPILE = f"clang++ -std=c++17 -O2 -c {WORKLOADS / 'templates.cc'} -o /dev/null"

# The pause lets a profiler attach to the shell before it starts its first child.
CLANG: Command = ["sh", "-c", f"sleep 0.3; while {COMPILE}; do :; done"]

ROWS: dict[str, Callable[[], Figures]] = {}


def row(function: Callable[[], Figures]) -> Callable[[], Figures]:
    ROWS[function.__name__] = function
    return function


@contextlib.contextmanager
def scratch_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "profile")


def printed(text: str) -> Figures:
    """An instrument's lines of a name and a number; the last of each name is used."""
    return {name: float(value) for name, value in re.findall(r"^(.+?):? +([\d.]+)$", text, re.M)}


def two_screens(scope: Command, flags: Command = (), settle: float = 3) -> Figures:
    ours = Terminal([STACKTOP, *flags, *scope])
    cost, peak = ours.percent_of_a_core(settle, 10), ours.peak_mb()
    summary = ours.quit()
    peer = Terminal(["perf", "top", "-e", "cpu-clock", "-F", 999, "--call-graph", "fp", *scope])
    peer_cost, peer_peak = peer.percent_of_a_core(settle, 10), peer.peak_mb()
    peer.quit()
    return {"stacktop % of a core": cost, "perf % of a core": peer_cost,
            "stacktop / perf": cost / peer_cost, "stacktop MB": peak, "perf MB": peer_peak,
            **quality(summary)}


def against_top(workload: Command, warm_up: float = 0, flags: Command = ()) -> Figures:
    with target(workload) as pid:
        time.sleep(warm_up)
        return two_screens(["-p", pid], flags)


@row
def screen() -> Figures:
    """The screen open on Python at 999 Hz, against perf top --call-graph fp."""
    return against_top(PYTHON)


@row
def screen_native() -> Figures:
    """The same with --frames native."""
    return against_top(PYTHON, flags=["--frames", "native"])


@row
def machine() -> Figures:
    """The screen on the whole machine, under a build, PostgreSQL, Python and Java."""
    with mixed_load():
        return two_screens(["-a"], settle=5)


def screen_on_java(scene: str) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        run(["javac", "-d", folder, WORKLOADS / "Scenes.java"])
        copy = shutil.copy(WORKLOADS / "Scenes.java", tempfile.mkdtemp(dir=folder))
        return against_top(["java", "-cp", folder, "Scenes", scene, 0, copy], warm_up=10)


@row
def screen_java() -> Figures:
    """The same on Java, in streams, collections and regular expressions."""
    return screen_on_java("library")


@row
def screen_javac() -> Figures:
    """The same on javac, which is still being compiled itself."""
    return screen_on_java("javac")


@row
def screen_node() -> Figures:
    """The same on Node, in streams and promises."""
    return against_top(["node", WORKLOADS / "scenes.js", "streams", 0], warm_up=3)


def against_record_and_report(workload: Command, call_graph: str) -> Figures:
    with target(workload) as pid:
        ours = run([STACKTOP, "report", "--no-inline", "--duration", SECONDS, "-p", pid])
    with scratch_file() as data:
        with target(workload) as pid:
            record = run(["perf", "record", "-N", "-e", "cpu-clock", "-F", 999, "--call-graph",
                          call_graph, "-o", data, "-p", pid, "--", "sleep", SECONDS])
        report = run(["perf", "report", "--stdio", "--no-inline", "-i", data])
        reread = run([STACKTOP, "report", "--no-inline", data])
    peer = record.cpu + report.cpu
    return {"stacktop s": ours.cpu, "perf s": peer, "perf / stacktop": peer / ours.cpu,
            "stacktop MB": ours.peak_mb, "perf MB": report.peak_mb, **quality(ours.err),
            "perf.data: stacktop s": reread.cpu, "perf.data: perf report s": report.cpu,
            "perf.data: perf / stacktop": report.cpu / reread.cpu}


@row
def python() -> Figures:
    """6 s of Python, whole process, against perf record --call-graph dwarf and perf report."""
    return against_record_and_report(PYTHON, "dwarf")


@row
def clang() -> Figures:
    """6 s of clang, likewise, against dwarf,65528."""
    return against_record_and_report(CLANG, "dwarf,65528")


@row
def walk() -> Figures:
    """One warm frame on stacks captured from Python, against libunwind's cached step."""
    figures = printed(run([BUILD / "bench/walk", "--", *PYTHON[:2], 2]).out)
    return {name: figures[name] for name in figures if not re.search("join|wrong|cut|copy", name)}


@row
def joins() -> Figures:
    """Wrong joins on clang, when the copies of whole stacks are shrunk to 16 KB."""
    figures = printed(run([BUILD / "bench/walk", "-q", "-s", 16384, *COMPILE.split()]).out)
    return {name: figures[name] for name in figures if re.match("live|remembered", name)}


@row
def no_tables() -> Figures:
    """Libraries whose hot code has no usable unwind tables, against perf with DWARF."""
    calls, libc = compiled("library_calls"), compiled("libc_calls", "musl-gcc")
    figures: Figures = {}
    with scratch_file() as file:
        video = file.with_suffix(".yuv")
        video.write_bytes(random.Random(1).randbytes(60 * 640 * 360 * 3 // 2))
        commands: dict[str, Command] = {
            "OpenSSL": "openssl speed -seconds 2 -bytes 16384 -evp aes-128-gcm".split(),
            "GMP": [calls, 2, "multiply_numbers"],
            "OpenBLAS": ["env", "OPENBLAS_NUM_THREADS=1", calls, 2, "multiply_matrices"],
            "x264": ["x264", "--threads", 1, "--input-res", "640x360", "-o", "/dev/null", video],
            "musl": [libc, 2, "prints"],
            "PCRE2": [calls, 2, "match_pattern"]}
        for name, command in commands.items():
            ours = run([STACKTOP, "report", "--no-inline", "--", *command])
            run(["perf", "record", "-q", "-N", "-F", 999, "--call-graph", "dwarf,65528", "-o", file,
                 "--", *command])
            stacks = run(["perf", "script", "-i", file, "-F", "ip,sym", "--no-inline"]).out
            rooted = [bool(re.search(r" (main|__libc_start_\w+)$", stack, re.M))
                      for stack in stacks.strip().split("\n\n")]
            figures[f"{name} whole or joined %"] = quality(ours.err)["whole or joined %"]
            figures[f"{name} perf to main %"] = 100 * statistics.mean(rooted)
    return figures


@row
def hidden_tables() -> Figures:
    """Frames inferred at every eleventh instruction of a file, against the file's own tables."""
    figures: Figures = {}
    for name in ("libc.so.6", "libstdc++.so.6", "/usr/bin/python3"):
        path = run(["gcc", f"-print-file-name={name}"]).out.strip() if ".so" in name else name
        out = run([BUILD / "bench/hidden_tables", 11, path]).out
        right, wrong, missing, other, nanoseconds = (
            sum(map(int, re.findall(rf"{key}=(\d+)", out)))
            for key in ("right", "wrong", "missing", "other_base", "nanoseconds"))
        total = right + wrong + missing + other
        figures |= {f"{name} places": total, f"{name} wrong %": 100 * wrong / total,
                    f"{name} missing %": 100 * missing / total,
                    f"{name} µs": nanoseconds / total / 1000}
    return figures


@row
def slowdown() -> Figures:
    """What one sample costs a target with a 40 KB stack, against perf's 8 KB copy."""
    workload = [compiled("interrupted"), 4]
    ours = run([STACKTOP, "report", "-F", 4000, "--", *workload])
    with scratch_file() as data:
        peer = run(["perf", "record", "-N", "-e", "cpu-clock", "-F", 4000, "--call-graph", "dwarf",
                    "-o", data, "--", *workload])
    cost, peer_cost = printed(ours.err)["gap"], printed(peer.out)["gap"]
    return {"stacktop us": cost, "perf us": peer_cost, "stacktop / perf": cost / peer_cost,
            **quality(ours.err)}


@row
def waits() -> Figures:
    """How much slower two threads pass a byte, against the switch records alone."""
    workload = [compiled("waits"), "pass", 3]
    with scratch_file() as data:
        floor = printed(run(["perf", "record", "-N", "-e", "dummy", "--switch-events", "-o", data,
                             "--", *workload]).err)["rounds"]
    figures = {"perf / alone": printed(run(workload).err)["rounds"] / floor}
    for flags in ["-e off-cpu", "-e wall", "--wakers"]:
        ours = run([STACKTOP, "report", "--no-inline", *flags.split(), "--", *workload])
        figures[f"{flags} / perf"] = floor / printed(ours.err)["rounds"]
        figures[f"{flags} lost"] = quality(ours.err)["lost"]
    return figures


def pair_cost(prefix: Command, program: Path, size: int) -> float:
    return printed(run([*prefix, program, "pairs", 1_000_000, size]).err)["nanoseconds"] / 1000


@row
def heap() -> Figures:
    """What a malloc and a free cost the target, in microseconds, beside heaptrack."""
    musl = compiled("allocations", "musl-gcc").rename(BUILD / "bench/allocations-musl")
    glibc = compiled("allocations")
    ours: Command = [STACKTOP, "report", "--no-inline", "-e", "heap", "--"]
    with scratch_file() as data:
        peer = pair_cost(["heaptrack", "-o", data], glibc, 100)
    small = pair_cost(ours, glibc, 100)
    return {"us": small, "/ heaptrack": small / peer, "heaptrack us": peer,
            "20 KB us": pair_cost(ours, glibc, 20_000),
            "musl us": pair_cost(ours, musl, 100),
            "jemalloc us": pair_cost(["env", "LD_PRELOAD=libjemalloc.so.2", *ours], glibc, 100)}


@row
def heap_long() -> Figures:
    """Our memory after ten million and after a hundred million allocations, 2 % of them kept."""
    figures = {}
    for name, rounds in [("10 M", 1_000), ("100 M", 10_000)]:
        command = f"sleep 1; exec {compiled('allocations')} leak {rounds} 100 </dev/null 2>&1"
        with target(["sh", "-c", command]) as pid:
            figures[f"{name} MB"] = run([STACKTOP, "report", "-e", "heap", "-p", pid]).peak_mb
    return figures


@row
def dump() -> Figures:
    """The elapsed time of a dump: 14 threads of C, and 1,000 of Python."""
    script = ("import threading, time\n"
              "for _ in range(999): threading.Thread(target=time.sleep, args=[600]).start()\n"
              "while True: pass")
    targets: dict[str, Command] = {"C": [compiled("waits"), "queue", 600],
                                   "Python": [PYTHON[0], "-c", script]}
    figures = {}
    for name, command in targets.items():
        with target(command) as pid:
            time.sleep(1)
            started = time.monotonic()
            missing = run([STACKTOP, "dump", pid]).out.count("[no stack]")
            figures[f"{name} s"] = time.monotonic() - started
            figures[f"{name} groups with no stack"] = missing
    return figures


@row
def scripts() -> Figures:
    """Two Python chains that take turns every 100 us, at 999 Hz, against py-spy --native."""
    return script_frames.measure(idle_threads=0, depth=0)


@row
def scripts_threads() -> Figures:
    """The same, beside 100 idle threads."""
    return script_frames.measure(idle_threads=100, depth=0)


@row
def scripts_deep() -> Figures:
    """The same, 400 frames deep."""
    return script_frames.measure(idle_threads=0, depth=400)


@row
def fast() -> Figures:
    """Python at 20 kHz."""
    with target(PYTHON) as pid:
        ours = run([STACKTOP, "report", "-F", 20000, "--duration", 3, "-p", pid])
    return {"% of a core": 100 * ours.cpu / 3, "rate lowered": "lowered" in ours.err,
            **quality(ours.err)}


def replay(cpus: float, processes: int, seconds: int, lifetime: int, cap: int) -> str:
    return run([BUILD / "bench/replay", cpus, processes, seconds, lifetime, cap, "--", *PYTHON]).out


def replayed(figures: Figures) -> Figures:
    return {"samples": figures["counted"], "lost": figures["sent"] - figures["counted"],
            "whole or joined %": 100 * figures["whole"] / figures["counted"]}


@row
def many_cpus() -> Figures:
    """A replay of 256 CPUs at 999 Hz and 2,000 processes, through the real queue."""
    figures = printed(replay(256, 2000, 15, 0, 512))
    return {"% of a core": 100 * figures["cpu_seconds"] / 15,
            "analyser and profile %": 100 * figures["analyser_seconds"] / 15, **replayed(figures)}


@row
def day() -> Figures:
    """A replay of 24 hours in which five processes start each second, with --max-memory 64M."""
    text = replay(0.05, 50, 24 * 3600, 10, 64)
    resident = [int(kib) * 1024 / 1e6 for kib in re.findall(r"resident_kib (\d+)", text)]
    descriptors = [int(count) for count in re.findall(r"descriptors (\d+)", text)]
    return {"most MB in the first 12 h": max(resident[:4]), "most MB after": max(resident[4:]),
            "descriptors gained": descriptors[-1] - descriptors[0], **replayed(printed(text))}


@row
def tenfold() -> Figures:
    """A replay with ten times the samples and processes: how much more time and memory."""
    small, large = (printed(replay(4 * size, 200 * size, 30, 0, 4096)) for size in (1, 10))
    return {"time": large["cpu_seconds"] / small["cpu_seconds"],
            "memory": large["resident_kib"] / small["resident_kib"], **replayed(large)}


@row
def first_names() -> Figures:
    """From starting stacktop on a running clang to a function's name on the screen."""
    with target(["sh", "-c", f"while {COMPILE}; do :; done"]) as pid:
        run(["sleep", 1])
        ours = Terminal([STACKTOP, "-p", pid])
        ours.read(5, until=rb"clang::|llvm::")
        waited = ours.age()
        ours.read(2)
        return {"ms": 1000 * waited, **quality(ours.quit())}


@row
def idle() -> Figures:
    """The screen open on a process that sleeps."""
    with target(["sleep", 600]) as pid:
        ours = Terminal([STACKTOP, "-p", pid])
        cost = ours.percent_of_a_core(3, 10)
        ours.quit()
    return {"% of a core": cost}


@row
def identities() -> Figures:
    """Reading /proc on the whole machine, with 2,000 processes that all run every 5 s."""
    with target([compiled("titles"), "crowd", 2000]):
        time.sleep(3)
        ours = Terminal([STACKTOP, "-a"])
        ours.read(7)
        with ThreadPoolExecutor() as pool:
            profile = pool.submit(run, [STACKTOP, "report", "-p", ours.pid, "--duration", 20,
                                        "--format", "folded"])
            ours.read(21)
        ours.quit()
    stacks = [line.rpartition(" ") for line in profile.result().out.splitlines()]
    parts = {"identities": "^identity;|;identity_watch", "sizes": "read_processes|machine_meter"}
    return {f"{name}, % of a core":
            sum(int(count) for stack, _, count in stacks if re.search(pattern, stack)) / 200
            for name, pattern in {**parts, "both": "|".join(parts.values())}.items()}


@row
def build() -> Figures:
    """A parallel build: 500 runs of gcc, which are 1,500 short processes."""
    script = "seq 500 | xargs -P 4 -I{} gcc -c -x c /dev/null -o /dev/null"
    with target(["sh", "-c", f"sleep 0.3; {script}"]) as pid:
        ours = run([STACKTOP, "report", "--no-inline", "-p", pid])
    return {"stacktop s": ours.cpu, "MB": ours.peak_mb, **quality(ours.err)}


@row
def threads() -> Figures:
    """An attach for 3 s to a Python process with 2,000 threads, one of them busy."""
    script = ("import threading, time\n"
              "for _ in range(1999): threading.Thread(target=time.sleep, args=[600]).start()\n"
              "while True: pass")
    with target([PYTHON[0], "-c", script]) as pid:
        run(["sleep", 2])
        ours = run([STACKTOP, "report", "--no-inline", "--duration", 3, "-p", pid])
    return {"stacktop s": ours.cpu, "MB": ours.peak_mb, **quality(ours.err)}


@row
def saved_size() -> Figures:
    """Bytes that stacktop record writes for each sample, over 6 s."""
    figures = {}
    for name, workload in [("simple", [compiled("split"), 600]), ("clang", CLANG)]:
        with scratch_file() as path, target(workload) as pid:
            ours = run([STACKTOP, "record", "-o", path, "--duration", SECONDS, "-p", pid])
            figures[name] = path.stat().st_size / quality(ours.err)["samples"]
    return figures


@row
def keys() -> Figures:
    """Milliseconds from a key to the first frame, and to the last, on a million distinct stacks."""
    return screen_latency.measure(1_000_000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no row {', '.join(unknown)}; the rows are {', '.join(ROWS)}")
    for name in arguments.rows or ROWS:
        print(f"{name}: {ROWS[name].__doc__}", flush=True)
        runs = [ROWS[name]() for _ in range(arguments.runs)]
        for figure in runs[0]:
            values = [figures[figure] for figures in runs]
            print(f"    {figure:<36}{statistics.median(values):>14,.3f}"
                  f"   ({min(values):,.3f} to {max(values):,.3f})", flush=True)


if __name__ == "__main__":
    main()
