"""Isolates the tests from the user's environment, and the `timed` tests from all others."""
import fcntl
import os
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

for name in list(os.environ):
    if name.startswith(("SUDO_", "DEBUGINFOD_")):
        del os.environ[name]

# A shell starts a background job with these ignored, which every process of a test would inherit.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def is_timed(item: pytest.Item) -> bool:
    return item.get_closest_marker("timed") is not None


@pytest.hookimpl(trylast=True)  # type: ignore[misc]
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Timed tests go last, so that no worker waits for the lock while others could run."""
    items.sort(key=is_timed)
    for item in items:
        if item.get_closest_marker("slow") and "STACKTOP_SLOW" not in os.environ:
            item.add_marker(pytest.mark.skip("it is slow, and runs in make check-slow"))


@pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
def pytest_runtest_protocol(item: pytest.Item) -> Iterator[None]:
    """A readers-writer lock among xdist's workers. It covers a test's fixtures too."""
    if not hasattr(item.config, "workerinput"):
        yield
        return
    with open(Path(item.config.option.basetemp).parent / "timed.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if is_timed(item) else fcntl.LOCK_SH)
        yield
