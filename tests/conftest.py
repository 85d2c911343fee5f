"""Isolates the tests from the user's environment, and the `timed` tests from all others."""
import fcntl
import os
from pathlib import Path

import pytest

for name in list(os.environ):
    if name.startswith(("SUDO_", "DEBUGINFOD_")):
        del os.environ[name]


def is_timed(item):
    return item.get_closest_marker("timed") is not None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Timed tests go last, so that no worker waits for the lock while others could run."""
    items.sort(key=is_timed)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    """A readers-writer lock among xdist's workers. It covers a test's fixtures too."""
    if not hasattr(item.config, "workerinput"):
        yield
        return
    with open(Path(item.config.option.basetemp).parent / "timed.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if is_timed(item) else fcntl.LOCK_SH)
        yield
