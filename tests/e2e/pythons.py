"""The interpreters under test: the colon-separated paths in STACKTOP_PYTHONS, or Debian's."""
import functools
import os
import subprocess
from pathlib import Path

import pytest

PYTHONS = (os.environ.get("STACKTOP_PYTHONS") or "/usr/bin/python3").split(":")


def evaluate(python, expression):
    """The expression's value in that interpreter, as text. It may use sys and sysconfig."""
    return subprocess.run([python, "-c", f"import sys, sysconfig; print({expression})"],
                          check=True, capture_output=True, text=True).stdout.strip()


@functools.cache
def minor_version(python):
    return int(evaluate(python, "sys.version_info.minor"))


@functools.cache
def is_free_threaded(python):
    return "t" in evaluate(python, "sys.abiflags")


@pytest.fixture(params=PYTHONS, ids=lambda path: Path(path).absolute().parent.parent.name)
def python(request):
    """An interpreter's path. A test module imports this with `# noqa: F401`."""
    return request.param
