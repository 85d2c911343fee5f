"""How soon the screen answers a key, on a profile of a million distinct stacks.

Usage: screen_latency.py [STACKS]. It prints a Markdown table of medians.
"""
import os
import random
import select
import statistics
import sys
import tempfile
import time
from pathlib import Path

from instruments import STACKTOP, Terminal

FUNCTIONS = 20000
QUIET = 1.0  # seconds without output, after which a frame is taken to be the last
ROUNDS = 3

# What is timed, the keys that prepare it, its key, the keys that undo it, and the target in ms.
STEPS = [
    ("move", "", "j", "k", 16),
    ("expand callers", "", "l", "h", 16),
    ("filter functions", "\\", "7", "\x1b", 200),
    ("hide a function", "g", "x", "\x7f", 200),
    ("zoom", "g", "\n", "\x7f", 200),
    ("Tree", "", "2", "1", 200),
    ("Flame", "", "3", "1", 200),
    ("Stacks", "", "7", "1", 200),
]


def write_profile(path: Path, count: int) -> None:
    """A few dozen phases of six frames, each fanning out through four levels of ten or so."""
    generator = random.Random(1)
    with path.open("w") as file:
        for number in range(count):
            phase = number // 25000
            frames = [f"phase_{phase}_step_{step}" for step in range(6)]
            frames += [f"function_{number // size * 7919 % FUNCTIONS}" for size in (2500, 250, 25)]
            frames.append(f"leaf_{number % 25}_{int(generator.paretovariate(0.7)) % 400}")
            print(f"app;main;{';'.join(frames)} {generator.randint(1, 9)}", file=file)


def press(terminal: int, keys: str, quiet: float = QUIET) -> tuple[float, float]:
    """Milliseconds to the first byte that the keys cause, and to the last."""
    start = time.monotonic()
    times = []
    os.write(terminal, keys.encode())
    while select.select([terminal], [], [], quiet)[0]:
        os.read(terminal, 1 << 16)
        times.append((time.monotonic() - start) * 1000)
    return (times[0], times[-1]) if times else (0, 0)


def measure(terminal: int) -> None:
    print("| Step | First frame, ms | Final frame, ms | Target, ms |\n|---|---|---|---|")
    for name, before, key, after, target in STEPS:
        results = []
        for _ in range(ROUNDS):
            if before:
                press(terminal, before, quiet=0.3)
            results.append(press(terminal, key))
            press(terminal, after)
        first, final = (statistics.median(column) for column in zip(*results))
        print(f"| {name} | {first:.1f} | {final:.1f} | {target} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "many.folded")
        write_profile(path, int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
        terminal = Terminal([STACKTOP, "view", path])
        try:
            print(f"Loaded in {press(terminal.fd, '', quiet=4)[1] / 1000:.1f} s.\n")
            measure(terminal.fd)
            print(f"\nPeak memory: {terminal.peak_mb():.0f} MB.")
        finally:
            terminal.quit()


if __name__ == "__main__":
    main()
