"""How soon the screen responds to a key, on a profile of very many distinct stacks."""
import os
import random
import select
import tempfile
import time
from pathlib import Path

from instruments import STACKTOP, Figures, Terminal

FUNCTIONS = 20000
QUIET = 2.0  # seconds without output, after which a frame is taken to be the last

# What is timed, the keys that prepare it, its key, and the keys that undo it.
STEPS = [
    ("move", "", "j", "k"),
    ("expand, many callers", "", "l", "h"),
    ("expand, few callers", "lj", "l", "hgh"),
    ("filter functions", "\\", "7", "\x1b"),
    ("hide a function", "g", "x", "\x7f"),
    ("zoom", "g", "\n", "\x7f"),
    ("Tree", "", "2", "1"),
    ("Flame", "", "3", "1"),
    ("Stacks", "", "7", "1"),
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


def measure(stack_count: int) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "many.folded")
        write_profile(path, stack_count)
        terminal = Terminal([STACKTOP, "view", path])
        try:
            figures = {"load": press(terminal.fd, "", quiet=4)[1]}
            for name, before, key, after in STEPS:
                press(terminal.fd, before, quiet=0.3)
                figures[f"{name}, first"], figures[f"{name}, last"] = press(terminal.fd, key)
                press(terminal.fd, after)
            return {**figures, "MB": terminal.peak_mb()}
        finally:
            terminal.quit()
