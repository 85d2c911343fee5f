"""Judges each sample of turns.py, and measures what each profiler costs it."""
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Optional

from instruments import BUILD, STACKTOP, WORKLOADS, Command, Figures, words

SECONDS = 3
TIME_TO_ATTACH = 0.7
NOBODY: dict[str, Any] = {"user": 65534, "group": 65534, "extra_groups": []}
CHAINS = {"spin_left": ["outer", "inner"], "spin_right": ["right_outer", "right_inner"]}


def find_py_spy() -> Optional[str]:
    """The one on the path, or else conda-forge's if micromamba is there to install it."""
    prefix = BUILD / "py-spy"
    if not shutil.which("py-spy") and not prefix.exists() and shutil.which("micromamba"):
        subprocess.run(words(["micromamba", "create", "-q", "-y", "-p", prefix, "-c",
                              "conda-forge", "py-spy"]), stdout=subprocess.DEVNULL)
    return shutil.which("py-spy") or shutil.which(f"{prefix}/bin/py-spy")


def judged(folded: str, depth: int) -> Figures:
    """Of the samples in the two C functions: those with the right Python chain, or another."""
    start = ["<module>", "main", *["descend"] * (depth + 1), "take_turns"]
    count = right = wrong = 0
    for line in folded.splitlines():
        stack, _, weight = line.rpartition(" ")
        chain = re.findall(r"([\w<>]+) \(turns\.py[:\d]*\)", stack)
        for function, end in CHAINS.items():
            if function in stack:
                count += int(weight)
                right += int(weight) * (chain == start + end)
                wrong += int(weight) * (chain not in ([], start + end))
    return {"right %": 100 * right / max(count, 1), "wrong %": 100 * wrong / max(count, 1),
            "samples": count}


def sampled(workload: Command, profiler: Optional[Callable[[int], Command]],
            options: dict[str, Any]) -> float:
    """The percentage of its time that the target lost."""
    with subprocess.Popen(words(workload), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          **options) as target:
        assert target.stdout and target.stdout.readline() == "ready\n"
        if not profiler:
            return float(target.communicate("\n")[0].split()[1])
        with subprocess.Popen(words(profiler(target.pid)), stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL, **options) as attached:
            time.sleep(TIME_TO_ATTACH)
            lost = float(target.communicate("\n")[0].split()[1])
            attached.send_signal(signal.SIGINT)
        return lost


def measure(idle_threads: int, depth: int) -> Figures:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        library, output = folder / "native_calls.so", folder / "folded"
        subprocess.run(words(["gcc", "-O2", "-shared", "-fPIC", WORKLOADS / "native_calls.c", "-o",
                              library]), check=True)
        workload = ["/usr/bin/python3", shutil.copy(WORKLOADS / "turns.py", folder), library,
                    SECONDS, idle_threads, depth]
        report = [shutil.copy(STACKTOP, folder), "report", "--format", "folded", "-o", output]
        profilers: dict[str, Callable[[int], Command]] = {
            "native": lambda pid: [*report, "--frames", "native", "-p", pid],
            "root": lambda pid: [*report, "-p", pid],
            "unprivileged": lambda pid: [*report, "-p", pid]}
        if py_spy := find_py_spy():
            profilers["py-spy"] = lambda pid: [py_spy, "record", "--native", "--rate", 999,
                                               "--format", "raw", "-o", output, "--pid", pid]
        else:
            print("    py-spy is left out: install it, or micromamba", flush=True)

        alone, figures = sampled(workload, None, {}), {}
        for who, profiler in profilers.items():
            options = {"cwd": folder, **(NOBODY if who == "unprivileged" else {})}
            figures[f"{who}: slowed %"] = sampled(workload, profiler, options) - alone
            if who != "native":
                found = judged(output.read_text(), depth)
                figures.update({f"{who}: {figure}": found[figure] for figure in found})
            output.unlink()
    figures["root, points over native"] = figures["root: slowed %"] - figures["native: slowed %"]
    return figures
