"""Runs each cmocka program once, and reports each of its cases as a test."""
import fcntl
import json
import re
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, ROOT
from machine import KERNEL, kernel_allows

# The cases of each program, as its source defines them.
CASES = {path.stem: re.findall(r"^TEST\(\s*(\w+)", path.read_text(), re.M)
         for path in sorted((ROOT / "tests/unit").glob("*_test.c"))}

MARKS = {"queue_test": [pytest.mark.threads], "sampler_test": [pytest.mark.timed]}


def can_look_up_kernel_names():
    return (KERNEL >= (5, 15) and kernel_allows("BPF")
            and re.search(r"^(?!0+ )\w+ T vfs_read$", Path("/proc/kallsyms").read_text(), re.M))


def kernel_has_build_id():
    notes = Path("/sys/kernel/notes")
    return notes.exists() and b"\3\0\0\0GNU\0" in notes.read_bytes()


# These programs skip a case when the code under test fails. That is a failure on a machine that
# has what the case needs.
MUST_NOT_SKIP_IF = {"sampler_test": lambda: kernel_allows("sampling"),
                    "kernel_lookup_test": can_look_up_kernel_names,
                    "symbols_test": kernel_has_build_id}


@pytest.fixture
def run(program, request, tmp_path_factory):
    """The program's exit status and output, which xdist's workers share through a file."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if hasattr(request.config, "workerinput") else folder
    with open(folder / f"{program}.json", "a+") as saved:
        fcntl.flock(saved, fcntl.LOCK_EX)
        if not saved.seek(0, 2):
            result = subprocess.run([BUILD / "unit" / program], cwd=ROOT, stdout=subprocess.PIPE,
                                    stderr=subprocess.STDOUT, text=True, errors="replace",
                                    timeout=300)
            json.dump([result.returncode, result.stdout], saved)
        saved.seek(0)
        return json.load(saved)


def marked(program, *values):
    return pytest.param(program, *values, marks=MARKS.get(program, []))


def test_every_program_named_here_exists():
    assert {*MARKS, *MUST_NOT_SKIP_IF} <= set(CASES)


@pytest.mark.parametrize("program, case", [
    marked(program, case) for program, cases in CASES.items() for case in cases])
def test_case(program, case, run):
    _, output = run
    runs = re.findall(rf"\[ RUN +\] {case}\n(.*?)\[ +(OK|SKIPPED|FAILED) +\] {case}\n", output,
                      re.S)
    assert runs, f"{case} did not run to its end\n{output}"
    for message, outcome in runs:  # a program may run its cases under several settings
        if outcome == "SKIPPED" and not MUST_NOT_SKIP_IF.get(program, lambda: False)():
            pytest.skip(f"{case}: {message.strip()}")
        assert outcome == "OK", message


@pytest.mark.parametrize("program", map(marked, CASES))
def test_program(program, run):
    """Covers what no one case does: set-up, tear-down, and a sanitizer's report at the exit."""
    status, output = run
    assert status == 0, output
    assert set(re.findall(r"\[ RUN +\] (\w+)", output)) == set(CASES[program]) != set()
