"""What this machine and this build can do. Skips are decided here, and never from stacktop's own
output, so that a wrong fallback fails its test."""
import ctypes
import functools
import os
import re
import subprocess

import pytest

from harness import BUILD, workload

KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))

# Each optional library by its name in `stacktop doctor`, and the macro that the build defines.
LIBRARIES = {"libtraceevent": "HAVE_LIBTRACEEVENT", "libpfm4": "HAVE_LIBPFM",
             "capstone": "HAVE_CAPSTONE", "libbpf": "HAVE_LIBBPF", "libjansson": "HAVE_JANSSON",
             "libdebuginfod": "HAVE_LIBDEBUGINFOD", "libcurl": "HAVE_LIBCURL"}

# Those that stacktop loads only when it needs them.
LOADED = {"libdebuginfod": "libdebuginfod.so.1", "libcurl": "libcurl.so.4"}


def built_with(library):
    return f"-D{LIBRARIES[library]}" in (BUILD / "features.mk").read_text().split()


@functools.cache
def kernel_allows(feature, *wrapper):
    """One of machine_has.c's features. The wrapper is a command to run it under."""
    status = subprocess.run([*wrapper, workload("machine_has.c"), feature]).returncode
    assert status in (0, 1), f"machine_has {feature} ended with status {status}"
    return status == 0


def is_loadable(library):
    try:
        return bool(ctypes.CDLL(library))
    except OSError:
        return False


def is_available(feature):
    """Whether an optional library or a kernel feature should work in stacktop here."""
    if feature in LOADED:
        return built_with(feature) and is_loadable(LOADED[feature])
    if feature in LIBRARIES:
        return built_with(feature)
    return kernel_allows(feature) and (feature != "BPF" or built_with("libbpf"))


def need_working(*features):
    for feature in features:
        if not is_available(feature):
            pytest.skip(f"{feature} is not available on this machine or in this build")


def need_readable_memory(pid, **process_options):
    """Skips the test if a process that is not its ancestor may not read this one's memory."""
    if subprocess.run(["sh", "-c", f": </proc/{pid}/mem"], **process_options).returncode:
        pytest.skip("Yama or another security module forbids reading the target's memory")
