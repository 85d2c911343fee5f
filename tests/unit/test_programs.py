"""Runs each cmocka program as one test."""
import subprocess

import pytest

from harness import BUILD, ROOT

THREADED = {"queue_test", "session_test"}


@pytest.mark.parametrize("name", [
    pytest.param(path.stem, marks=[pytest.mark.threads] * (path.stem in THREADED))
    for path in sorted((ROOT / "tests/unit").glob("*_test.c"))
])
def test_program(name):
    result = subprocess.run([BUILD / "unit" / name], cwd=ROOT, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, text=True, errors="replace", timeout=300)
    assert result.returncode == 0, result.stdout
    assert "[  PASSED  ]" in result.stdout
