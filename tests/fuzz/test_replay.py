"""Every fuzz target passes on its seeds, which include each input that once crashed it."""
import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = ROOT / os.environ.get("STACKTOP_BUILD", "build")
NAMES = sorted(path.name.removesuffix("_fuzz.c") for path in HERE.glob("*_fuzz.c"))


@pytest.mark.parametrize("name", NAMES)
def test_seeds(name):
    seeds = sorted((HERE / "corpus" / name).glob("*"))
    assert seeds, f"tests/fuzz/corpus/{name} has no seeds"
    run = subprocess.run([BUILD / "replay" / name, *seeds], capture_output=True, text=True,
                         errors="replace", timeout=120, cwd=ROOT)
    assert run.returncode == 0, run.stdout + run.stderr
    assert str(seeds[-1]) in run.stdout
