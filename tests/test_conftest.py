"""The `timed` marker, in a run of pytest with two workers."""
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
TESTS = """
import time
import pytest

@pytest.mark.parametrize("kind", [pytest.param("timed", marks=pytest.mark.timed), "plain"] * 4)
def test(kind):
    with open("log", "a") as log:
        log.write(f"+{kind} ")
        log.flush()
        time.sleep(0.05)
        log.write(f"-{kind} ")
"""


def test_nothing_runs_beside_a_timed_test(tmp_path):
    for name in ["conftest.py", "pytest.ini"]:
        shutil.copy(HERE / name, tmp_path)
    (tmp_path / "test_inner.py").write_text(TESTS)
    subprocess.run([sys.executable, "-m", "pytest", "-n", "2", "--basetemp", tmp_path / "inner"],
                   cwd=tmp_path, check=True, timeout=120)
    steps = (tmp_path / "log").read_text().split()
    assert len(steps) == 16
    for at, step in enumerate(steps):
        if step == "+timed":
            assert sum(1 if earlier[0] == "+" else -1 for earlier in steps[:at]) == 0, steps
            assert steps[at + 1] == "-timed", steps
